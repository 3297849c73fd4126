// The second moments of a set of points about their centre of mass, divided by their mass. Gravity
// gets a node's quadrupole from them. They keep their trace, which a softened pull needs.
#define_import_path bevy_motes::octree::moments

// A symmetric tensor: xx, yy, zz and xy, yz, zx.
struct Moments {
    squares: vec3<f32>,
    pairs: vec3<f32>,
}

// Packed moments have ten bits each, in this unit. No moment exceeds a quarter of the square of the
// longest side of the points' box. The rounding is far below the terms that a quadrupole leaves out.
const SQUARE_UNIT: f32 = 0.25 / 1023.0;
const PAIR_UNIT: f32 = 0.25 / 511.0;
const SHIFTS = vec3(0u, 10u, 20u);

// The moments of a point at `offset` from the centre.
fn moments_of(offset: vec3<f32>) -> Moments {
    return Moments(offset * offset, offset * offset.yzx);
}

fn scaled(moments: Moments, factor: f32) -> Moments {
    return Moments(moments.squares * factor, moments.pairs * factor);
}

fn added(one: Moments, other: Moments) -> Moments {
    return Moments(one.squares + other.squares, one.pairs + other.pairs);
}

fn trace_of(moments: Moments) -> f32 {
    return moments.squares.x + moments.squares.y + moments.squares.z;
}

fn determinant_of(moments: Moments) -> f32 {
    let squares = moments.squares;
    let pairs = moments.pairs;
    return squares.x * squares.y * squares.z + 2.0 * pairs.x * pairs.y * pairs.z - dot(squares.zxy, pairs * pairs);
}

// The product of the tensor and a vector.
fn times(moments: Moments, vector: vec3<f32>) -> vec3<f32> {
    return moments.squares * vector + moments.pairs * vector.yzx + moments.pairs.zxy * vector.zxy;
}

// `side` is the longest side of the points' box.
fn pack_moments(moments: Moments, side: f32) -> vec2<u32> {
    let relative = scaled(moments, 1.0 / max(side * side, 1e-37));
    let squares = vec3<u32>(clamp(relative.squares / SQUARE_UNIT + 0.5, vec3(0.0), vec3(1023.0))) << SHIFTS;
    let pairs = vec3<u32>(clamp(relative.pairs / PAIR_UNIT + 511.5, vec3(0.0), vec3(1022.0))) << SHIFTS;
    return vec2(squares.x | squares.y | squares.z, pairs.x | pairs.y | pairs.z);
}

fn unpack_moments(words: vec2<u32>, side: f32) -> Moments {
    let squares = vec3<f32>((vec3(words.x) >> SHIFTS) & vec3(1023u));
    let pairs = vec3<f32>((vec3(words.y) >> SHIFTS) & vec3(1023u)) - 511.0;
    return Moments(squares * (SQUARE_UNIT * side * side), pairs * (PAIR_UNIT * side * side));
}
