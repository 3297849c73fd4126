// Random numbers and rotations. `mod.rs` has the same in Rust, and appends the `*_STREAM` constants.
#define_import_path bevy_motes::maths

const NO_ROTATION: vec4<f32> = vec4(0.0, 0.0, 0.0, 1.0);

// The PCG hash, which is a permutation of the 32-bit words.
fn hash(value: u32) -> u32 {
    let state = value * 747796405u + 2891336453u;
    let word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return (word >> 22u) ^ word;
}

// A particle's random number in [0, 1) for one `stream`. It depends on nothing but the arguments.
fn hash_random(seed: u32, serial: u32, stream: u32) -> f32 {
    return f32(hash(hash(serial ^ hash(seed + 0x9e3779b9u * stream)) + seed) >> 8u) / 16777216.0;
}

fn in_range(range: vec2<f32>, fraction: f32) -> f32 {
    return range.x + (range.y - range.x) * fraction;
}

// A particle's age over its lifetime, up to 1. `range` is that of the lifetimes, in seconds. It is zero for
// particles that never die of age, and so is the result.
fn share_of_life(range: vec2<f32>, seed: u32, serial: u32, age: f32) -> f32 {
    if range.y == 0.0 {
        return 0.0;
    }
    return min(age / in_range(range, hash_random(seed, serial, LIFE_STREAM)), 1.0);
}

// Normalises a vector, or gives `fallback` if it is too short to have a direction.
fn unit_or(vector: vec3<f32>, fallback: vec3<f32>) -> vec3<f32> {
    let squared = dot(vector, vector);
    return select(fallback, vector * inverseSqrt(max(squared, 1e-36)), squared > 1e-36);
}

fn rotate(rotation: vec4<f32>, vector: vec3<f32>) -> vec3<f32> {
    return vector + rotation_offset(rotation, vector);
}

// What a rotation adds to a vector. It is exactly zero for no rotation.
fn rotation_offset(rotation: vec4<f32>, vector: vec3<f32>) -> vec3<f32> {
    return 2.0 * cross(rotation.xyz, cross(rotation.xyz, vector) + rotation.w * vector);
}

fn unrotate(rotation: vec4<f32>, vector: vec3<f32>) -> vec3<f32> {
    return rotate(vec4(-rotation.xyz, rotation.w), vector);
}

// The rotation `first` and then `second`.
fn and_then(first: vec4<f32>, second: vec4<f32>) -> vec4<f32> {
    let axis = second.w * first.xyz + first.w * second.xyz + cross(second.xyz, first.xyz);
    return vec4(axis, first.w * second.w - dot(first.xyz, second.xyz));
}

// How an effect is turned, mirrored and scaled as a whole. A negative scale mirrors along X, before the rotation.
struct Orientation {
    rotation: vec4<f32>,
    scale: f32,
}

fn mirror_of(orientation: Orientation) -> vec3<f32> {
    return vec3(select(1.0, -1.0, orientation.scale < 0.0), 1.0, 1.0);
}

// The orientation of something that has `inner` within `outer`.
fn around(outer: Orientation, inner: Orientation) -> Orientation {
    return Orientation(and_then(inner.rotation * mirror_of(outer).yxxy, outer.rotation), outer.scale * inner.scale);
}

fn inverse_of(orientation: Orientation) -> Orientation {
    return Orientation(vec4(-orientation.rotation.xyz, orientation.rotation.w) * mirror_of(orientation).yxxy, 1.0 / orientation.scale);
}

fn orient(orientation: Orientation, vector: vec3<f32>) -> vec3<f32> {
    return rotate(orientation.rotation, vector * mirror_of(orientation)) * abs(orientation.scale);
}

fn unorient(orientation: Orientation, vector: vec3<f32>) -> vec3<f32> {
    return unrotate(orientation.rotation, vector) * mirror_of(orientation) / abs(orientation.scale);
}

// The transpose of a matrix's inverse, times its determinant. It takes normals where the matrix takes surfaces.
fn cofactors(axes: mat3x3<f32>) -> mat3x3<f32> {
    return mat3x3(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
}

// The shortest rotation that takes +Y to a unit vector.
fn from_up(direction: vec3<f32>) -> vec4<f32> {
    if direction.y < -0.999999 {
        return vec4(0.0, 0.0, 1.0, 0.0);
    }
    return normalize(vec4(direction.z, 0.0, -direction.x, 1.0 + direction.y));
}

// A direction within a cone about the unit vector `axis`, uniform over the solid angle. `cone` is one less the
// cosine of the spread, so 2 is the whole sphere. `random` has two numbers in [0, 1).
fn in_cone(axis: vec3<f32>, cone: f32, random: vec2<f32>) -> vec3<f32> {
    let versine = cone * random.x;
    let side = normalize(cross(axis, select(vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), abs(axis.x) > 0.5)));
    let azimuth = 6.2831853 * random.y - 3.1415927;
    let across = side * cos(azimuth) + cross(axis, side) * sin(azimuth);
    return axis * (1.0 - versine) + across * sqrt(max(versine * (2.0 - versine), 0.0));
}

// Takes up to `most` off the length of a vector.
fn shortened(vector: vec3<f32>, most: f32) -> vec3<f32> {
    return vector * max(1.0 - most / max(length(vector), 1e-30), 0.0);
}
