// A local expansion, as in the fast multipole method: the pull of far masses on a small ball of
// bodies, as a Taylor series of second order about the ball's centre.
//
// Lengths within the ball count in radii, so that no term is far larger than the pull itself.
#define_import_path bevy_motes::octree::local_expansion
#import bevy_motes::octree::moments::{Moments, scaled, times, trace_of}

// The coefficients of the series. The terms of its symmetric tensors are named by their axes.
struct LocalExpansion {
    // The pull at the centre, and in `w` the term xyz of the second order.
    pull: vec4<f32>,
    // The first order: xx, yy, zz and xy, yz, zx.
    squares: vec3<f32>,
    pairs: vec3<f32>,
    // The second order: xxx, yyy, zzz, then xxy, yyz, zzx, then xxz, yyx, zzy.
    cubes: vec3<f32>,
    to_next: vec3<f32>,
    to_last: vec3<f32>,
}

// Adds a node at `offset` from the centre of a ball of this radius. Its quadrupole is itself of second
// order, and goes only into the first two terms.
fn with_node(expansion: LocalExpansion, offset: vec3<f32>, mass: f32, moments: Moments, radius: f32, softening_squared: f32) -> LocalExpansion {
    let inverse = inverseSqrt(dot(offset, offset) + softening_squared);
    let unit = offset * inverse;
    let strength = min(mass * inverse * inverse, 1e33);
    let first = strength * (radius * inverse);
    let second = first * (radius * inverse) * unit;
    let bend = 7.5 * unit * unit - 1.5;
    // The quadrupole changes the pull towards the node, and adds one along `skew`.
    let spread = scaled(moments, inverse * inverse);
    let skew = times(spread, unit);
    let along = dot(skew, unit);
    let radial = 1.0 + 7.5 * along - 1.5 * trace_of(spread);
    let stretch = (1.5 + 26.25 * along - 3.75 * trace_of(spread)) * unit - 15.0 * skew;
    return LocalExpansion(
        expansion.pull + vec4(strength * (radial * unit - 3.0 * skew), 7.5 * second.x * unit.y * unit.z),
        expansion.squares + first * (2.0 * stretch * unit + 3.0 * spread.squares - radial),
        expansion.pairs + first * (stretch * unit.yzx + unit * stretch.yzx + 3.0 * spread.pairs),
        expansion.cubes + (bend - 3.0) * second,
        expansion.to_next + bend * second.yzx,
        expansion.to_last + bend * second.zxy,
    );
}

// Evaluates the series. `at` is the offset from the centre, in radii.
fn pull_at(expansion: LocalExpansion, at: vec3<f32>) -> vec3<f32> {
    let next = at.yzx;
    let last = at.zxy;
    let first = expansion.squares * at + expansion.pairs * next + expansion.pairs.zxy * last;
    let squares = expansion.cubes * at * at + expansion.to_last.yzx * next * next + expansion.to_next.zxy * last * last;
    let pairs = at * (expansion.to_next * next + expansion.to_last * last) + expansion.pull.w * next * last;
    return expansion.pull.xyz + first + squares + 2.0 * pairs;
}
