// The pull of far masses on a small ball of bodies, as a Taylor series of second order about its centre.
//
// Lengths within the ball count in radii, so that no term is far larger than the pull itself.
#define_import_path bevy_motes::octree::tide

// The terms of a symmetric tensor are named by their axes.
struct Tide {
    // In `w`, the term xyz of the second order.
    pull: vec4<f32>,
    // The first order: xx, yy, zz and xy, yz, zx.
    squares: vec3<f32>,
    pairs: vec3<f32>,
    // The second order: xxx, yyy, zzz, then xxy, yyz, zzx, then xxz, yyx, zzy.
    cubes: vec3<f32>,
    to_next: vec3<f32>,
    to_last: vec3<f32>,
}

// Adds a mass at `offset` from the centre. `spread` is the square of the softening.
fn with_mass(tide: Tide, offset: vec3<f32>, mass: f32, radius: f32, spread: f32) -> Tide {
    let inverse = inverseSqrt(dot(offset, offset) + spread);
    let unit = offset * inverse;
    let strength = min(mass * inverse * inverse, 1e33);
    let first = strength * (radius * inverse);
    let second = first * (radius * inverse) * unit;
    let bend = 7.5 * unit * unit - 1.5;
    return Tide(
        tide.pull + vec4(strength * unit, 7.5 * second.x * unit.y * unit.z),
        tide.squares + first * (3.0 * unit * unit - 1.0),
        tide.pairs + 3.0 * first * unit * unit.yzx,
        tide.cubes + (bend - 3.0) * second,
        tide.to_next + bend * second.yzx,
        tide.to_last + bend * second.zxy,
    );
}

// `at` is from the centre, in radii.
fn pull_at(tide: Tide, at: vec3<f32>) -> vec3<f32> {
    let next = at.yzx;
    let last = at.zxy;
    let first = tide.squares * at + tide.pairs * next + tide.pairs.zxy * last;
    let squares = tide.cubes * at * at + tide.to_last.yzx * next * next + tide.to_next.zxy * last * last;
    let pairs = at * (tide.to_next * next + tide.to_last * last) + tide.pull.w * next * last;
    return tide.pull.xyz + first + squares + 2.0 * pairs;
}
