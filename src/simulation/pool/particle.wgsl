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

// A particle as it lies in a buffer. `place[3]` is its age in both forms.
#ifdef COMPACT
struct Stored {
    place: array<f32, 4>,
    // Three narrow floats, and the serial number.
    motion: array<u32, 3>,
}

fn packed(particle: Particle) -> Stored {
    let words = narrowed(particle.motion.xyz);
    let place = particle.place;
    return Stored(array(place.x, place.y, place.z, place.w), array(words.x, words.y, particle.motion.w));
}

fn unpacked(stored: Stored) -> Particle {
    let place = vec4(stored.place[0], stored.place[1], stored.place[2], stored.place[3]);
    return Particle(place, vec4(widened(vec2(stored.motion[0], stored.motion[1])), stored.motion[2]));
}
#else
struct Stored {
    place: vec4<f32>,
    motion: vec4<u32>,
}

fn packed(particle: Particle) -> Stored {
    return Stored(particle.place, particle.motion);
}

fn unpacked(stored: Stored) -> Particle {
    return Particle(stored.place, stored.motion);
}
#endif

// A narrow float has a sign, 6 bits of exponent from 2^-31 on, and 14 of mantissa.
const LEAST: u32 = 96u << 23u;

// From the bits of three floats.
fn narrowed(bits: vec3<u32>) -> vec2<u32> {
    let size = (clamp(bits & vec3(0x7fffffffu), vec3(LEAST), vec3((160u << 23u) - 512u)) - LEAST + 256u) >> vec3(9u);
    let code = size | ((bits >> vec3(31u)) << vec3(20u));
    return vec2(code.x | (code.y << 21u), (code.y >> 11u) | (code.z << 10u));
}

fn widened(words: vec2<u32>) -> vec3<u32> {
    let code = vec3(words.x, (words.x >> 21u) | (words.y << 11u), words.y >> 10u);
    let size = code & vec3(0xfffffu);
    // WebGL2 cannot select by component among integers.
    return (((size << vec3(9u)) + LEAST) | ((code >> vec3(20u)) << vec3(31u))) * min(size, vec3(1u));
}
