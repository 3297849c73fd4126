#define_import_path bevy_motes::particle

// Two vectors, so that it moves in two 16-byte loads.
struct Particle {
    // The position, and the age in seconds. One that died in the last step has one of the ages below.
    place: vec4<f32>,
    // The bits of the velocity, and the low word of the serial number.
    motion: vec4<u32>,
}

const DIED: f32 = -1.0;
// It is gone with no event.
const VANISHED: f32 = -2.0;

// It was killed earlier in this step, whose last pass will bury it.
const DOOMED: f32 = -3.0;

// In place of an index.
const NONE: u32 = 0xffffffffu;

fn pack(position: vec3<f32>, age: f32, velocity: vec3<f32>, serial: u32) -> Particle {
    return Particle(vec4(position, age), vec4(bitcast<vec3<u32>>(velocity), serial));
}

fn velocity_of(particle: Particle) -> vec3<f32> {
    return bitcast<vec3<f32>>(particle.motion.xyz);
}
