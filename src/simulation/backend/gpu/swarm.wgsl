// A swarm's particles, for users' kernels. `SwarmParticles` binds it.
#define_import_path bevy_motes::swarm
#import bevy_motes::particle::{narrowed, widened}

@group(91) @binding(900) var<storage, read_write> motes_particles: array<u32>;
// The swarm's counters, as bare words.
@group(91) @binding(901) var<storage, read> motes_counters: array<u32>;
// The words of a particle: 8, or 7 in half precision. Words 0 to 2 are its position and word 3 is its age. The
// velocity starts at word 4, and the last word is the serial number.
@group(91) @binding(902) var<uniform> motes_stride: u32;
// The first word of the first particle.
@group(91) @binding(903) var<uniform> motes_first_word: u32;

fn words_of(slot: u32, first: u32) -> vec3<u32> {
    let at = motes_first_word + slot * motes_stride + first;
    return vec3(motes_particles[at], motes_particles[at + 1u], motes_particles[at + 2u]);
}

// Ask this first: the other functions are for slots that hold a living particle.
fn is_alive(slot: u32) -> bool {
    return slot < motes_counters[COUNTERS_LEN_WORD] && age_of(slot) >= 0.0;
}

fn position_of(slot: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(words_of(slot, 0u));
}

fn velocity_of(slot: u32) -> vec3<f32> {
    let words = words_of(slot, 4u);
    return bitcast<vec3<f32>>(select(words, widened(words.xy), motes_stride == 7u));
}

fn age_of(slot: u32) -> f32 {
    return bitcast<f32>(motes_particles[motes_first_word + slot * motes_stride + 3u]);
}

fn set_velocity(slot: u32, velocity: vec3<f32>) {
    let bits = bitcast<vec3<u32>>(velocity);
    let words = select(bits, vec3(narrowed(bits), 0u), motes_stride == 7u);
    for (var word = 4u; word < motes_stride - 1u; word++) {
        motes_particles[motes_first_word + slot * motes_stride + word] = words[word - 4u];
    }
}
