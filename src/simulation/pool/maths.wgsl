// Random numbers and rotations.
#define_import_path bevy_motes::maths

// Each use of randomness has its own stream. Those of users start at USER_STREAM.
const LIFE_STREAM: u32 = 0u;
const SHAPE_STREAM: u32 = 1u;
const LAUNCH_STREAM: u32 = 5u;
const DRAG_STREAM: u32 = 8u;
const SIZE_STREAM: u32 = 9u;
const TINT_STREAM: u32 = 10u;
const SPIN_STREAM: u32 = 11u;
const FRAME_STREAM: u32 = 15u;
const TRAIL_STREAM: u32 = 16u;
const EVENT_STREAM: u32 = 32u;
const USER_STREAM: u32 = 256u;

const UNTURNED: vec4<f32> = vec4(0.0, 0.0, 0.0, 1.0);

// A permutation of the PCG family.
fn hash(value: u32) -> u32 {
    let state = value * 747796405u + 2891336453u;
    let word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return (word >> 22u) ^ word;
}

// The `stream`th number of a particle, in [0, 1).
fn dice(seed: u32, serial: u32, stream: u32) -> f32 {
    return f32(hash(hash(serial ^ hash(seed + 0x9e3779b9u * stream)) + seed) >> 8u) / 16777216.0;
}

fn in_range(range: vec2<f32>, fraction: f32) -> f32 {
    return range.x + (range.y - range.x) * fraction;
}

// `range` is zero for particles that never die of age, and so is their share of life.
fn share_of_life(range: vec2<f32>, seed: u32, serial: u32, age: f32) -> f32 {
    if range.y == 0.0 {
        return 0.0;
    }
    return min(age / in_range(range, dice(seed, serial, LIFE_STREAM)), 1.0);
}

fn unit_or(vector: vec3<f32>, fallback: vec3<f32>) -> vec3<f32> {
    let squared = dot(vector, vector);
    return select(fallback, vector * inverseSqrt(max(squared, 1e-36)), squared > 1e-36);
}

fn rotate(rotation: vec4<f32>, vector: vec3<f32>) -> vec3<f32> {
    return vector + turning(rotation, vector);
}

// What a rotation adds to a vector. It is exactly zero for no rotation.
fn turning(rotation: vec4<f32>, vector: vec3<f32>) -> vec3<f32> {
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

// The shortest rotation that takes +Y to a unit vector.
fn from_up(direction: vec3<f32>) -> vec4<f32> {
    if direction.y < -0.999999 {
        return vec4(0.0, 0.0, 1.0, 0.0);
    }
    return normalize(vec4(direction.z, 0.0, -direction.x, 1.0 + direction.y));
}

// A direction within a cone about the unit vector `axis`, even over the solid angle. `cone` is one
// less the cosine of the spread.
fn in_cone(axis: vec3<f32>, cone: f32, rolls: vec2<f32>) -> vec3<f32> {
    let drop = cone * rolls.x;
    let side = normalize(cross(axis, select(vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), abs(axis.x) > 0.5)));
    let turn = 6.2831853 * rolls.y - 3.1415927;
    let across = side * cos(turn) + cross(axis, side) * sin(turn);
    return axis * (1.0 - drop) + across * sqrt(max(drop * (2.0 - drop), 0.0));
}
