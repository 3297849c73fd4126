// A particle in a buffer. `particle.rs` appends `NONE`, and the ages of the dead: `DIED`, `VANISHED` and `DOOMED`.
#define_import_path bevy_motes::particle

// A particle is two vectors, so that it moves in two 16-byte loads.
struct Particle {
    // The position, and the age in seconds. The age of a dead one is negative.
    position_age: vec4<f32>,
    // The bits of the velocity, and the low word of the serial number.
    velocity_serial: vec4<u32>,
}

fn pack(position: vec3<f32>, age: f32, velocity: vec3<f32>, serial: u32) -> Particle {
    return Particle(vec4(position, age), vec4(bitcast<vec3<u32>>(velocity), serial));
}

fn velocity_of(particle: Particle) -> vec3<f32> {
    return bitcast<vec3<f32>>(particle.velocity_serial.xyz);
}

// A particle as it lies in a buffer. `position_age[3]` is its age in both forms.
#ifdef HALF_PRECISION
struct StoredParticle {
    position_age: array<f32, 4>,
    // Three narrow floats, and the serial number.
    velocity_serial: array<u32, 3>,
}

fn to_stored(particle: Particle) -> StoredParticle {
    let words = narrowed(particle.velocity_serial.xyz);
    let place = particle.position_age;
    return StoredParticle(array(place.x, place.y, place.z, place.w), array(words.x, words.y, particle.velocity_serial.w));
}

fn from_stored(stored: StoredParticle) -> Particle {
    let place = vec4(stored.position_age[0], stored.position_age[1], stored.position_age[2], stored.position_age[3]);
    return Particle(place, vec4(widened(vec2(stored.velocity_serial[0], stored.velocity_serial[1])), stored.velocity_serial[2]));
}
#else
struct StoredParticle {
    position_age: vec4<f32>,
    velocity_serial: vec4<u32>,
}

fn to_stored(particle: Particle) -> StoredParticle {
    return StoredParticle(particle.position_age, particle.velocity_serial);
}

fn from_stored(stored: StoredParticle) -> Particle {
    return Particle(stored.position_age, stored.velocity_serial);
}
#endif

// A narrow float has a sign, 6 bits of exponent from 2^-31 on, and 14 of mantissa.
const LEAST_MAGNITUDE: u32 = 96u << 23u;

// Rounds the bits of three `f32`s to narrow floats, and packs those into two words.
fn narrowed(bits: vec3<u32>) -> vec2<u32> {
    let magnitude = (clamp(bits & vec3(0x7fffffffu), vec3(LEAST_MAGNITUDE), vec3((160u << 23u) - 512u)) - LEAST_MAGNITUDE + 256u) >> vec3(9u);
    let code = magnitude | ((bits >> vec3(31u)) << vec3(20u));
    return vec2(code.x | (code.y << 21u), (code.y >> 11u) | (code.z << 10u));
}

// Unpacks three narrow floats into the bits of `f32`s.
fn widened(words: vec2<u32>) -> vec3<u32> {
    let code = vec3(words.x, (words.x >> 21u) | (words.y << 11u), words.y >> 10u);
    let magnitude = code & vec3(0xfffffu);
    // WebGL2 cannot select by component among integers.
    return (((magnitude << vec3(9u)) + LEAST_MAGNITUDE) | ((code >> vec3(20u)) << vec3(31u))) * min(magnitude, vec3(1u));
}
