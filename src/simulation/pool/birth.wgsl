// Makes an emitted particle from its serial number alone.
#define_import_path bevy_motes::birth

struct Emission {
    // A radius in x, or a box's half size.
    extent: vec3<f32>,
    shape: u32,
    direction: vec3<f32>,
    // One less the cosine of the spread.
    cone: f32,
    speed: vec2<f32>,
    lifetime: vec2<f32>,
    mass: f32,
    seed: u32,
    is_mortal: u32,
}

const SPHERE: u32 = 1u;
const CUBOID: u32 = 2u;

// The particles of one emitter or burst in one step.
struct Spawn {
    // The emitter's position when the step starts and when it ends.
    start: vec3<f32>,
    // How many of the step's particles come before these.
    before: u32,
    end: vec3<f32>,
    // When the first is born, and the time between births, as fractions of the step.
    first_time: f32,
    rotation: vec4<f32>,
    interval: f32,
}

// A permutation of the PCG family.
fn hash(value: u32) -> u32 {
    let state = value * 747796405u + 2891336453u;
    let word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return (word >> 22u) ^ word;
}

// The `stream`th number of a particle, in [0, 1).
fn random(seed: u32, serial: u32, stream: u32) -> f32 {
    return f32(hash(hash(serial ^ hash(seed + 0x9e3779b9u * stream)) + seed) >> 8u) / 16777216.0;
}

fn in_range(range: vec2<f32>, fraction: f32) -> f32 {
    return range.x + (range.y - range.x) * fraction;
}

fn lifetime_of(emission: Emission, serial: u32) -> f32 {
    return in_range(emission.lifetime, random(emission.seed, serial, 0u));
}

fn rotate(rotation: vec4<f32>, vector: vec3<f32>) -> vec3<f32> {
    return vector + 2.0 * cross(rotation.xyz, cross(rotation.xyz, vector) + rotation.w * vector);
}

// A direction within a cone about the unit vector `axis`, even over the solid angle.
fn in_cone(axis: vec3<f32>, cone: f32, dice: vec2<f32>) -> vec3<f32> {
    let drop = cone * dice.x;
    let side = normalize(cross(axis, select(vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), abs(axis.x) > 0.5)));
    let turn = 6.2831853 * dice.y - 3.1415927;
    let across = side * cos(turn) + cross(axis, side) * sin(turn);
    return axis * (1.0 - drop) + across * sqrt(max(drop * (2.0 - drop), 0.0));
}

struct Newborn {
    position: vec3<f32>,
    velocity: vec3<f32>,
    // The fraction of the step that is left.
    remaining: f32,
}

// The `index`th particle of a spawn.
fn emit(emission: Emission, spawn: Spawn, index: u32, serial: u32) -> Newborn {
    let seed = emission.seed;
    let dice = vec3(random(seed, serial, 1u), random(seed, serial, 2u), random(seed, serial, 3u));
    var offset = vec3(0.0);
    if emission.shape == SPHERE {
        offset = in_cone(vec3(0.0, 1.0, 0.0), 2.0, dice.xy) * emission.extent.x * pow(1.0 - dice.z, 1.0 / 3.0);
    } else if emission.shape == CUBOID {
        offset = (2.0 * dice - 1.0) * emission.extent;
    }
    let heading = in_cone(emission.direction, emission.cone, vec2(random(seed, serial, 4u), random(seed, serial, 5u)));
    let time = clamp(spawn.first_time + f32(index) * spawn.interval, 0.0, 1.0);
    return Newborn(
        spawn.start + (spawn.end - spawn.start) * time + rotate(spawn.rotation, offset),
        rotate(spawn.rotation, heading) * in_range(emission.speed, random(seed, serial, 6u)),
        1.0 - time,
    );
}
