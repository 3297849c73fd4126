// A swarm's particles, for users' kernels. `SwarmParticles` binds it. `bevy_motes::other_swarm` is a copy of it, for a second swarm.
#define_import_path bevy_motes::swarm
#import bevy_motes::particle::{DOOMED, NONE, narrowed, widened}

struct SwarmLayout {
    // The packed address of each number of a behaviour's attributes, and how many there are.
    addresses: array<vec4<u32>, 16>,
    numbers: u32,
    // The words of a particle: 8, or 7 in half precision. Words 0 to 2 are its position and word 3 is its age. The
    // velocity starts at word 4, and the last word is the serial number.
    stride: u32,
    // The first word of the first particle.
    first_word: u32,
    // The words from one channel of attributes to the next, and the first word of each of three, or NONE.
    channel_stride: u32,
    custom: u32,
    high_serial: u32,
    tag: u32,
}

@group(91) @binding(900) var<storage, read_write> motes_particles: array<u32>;
// The swarm's counters, as bare words.
@group(91) @binding(901) var<storage, read> motes_counters: array<u32>;
@group(91) @binding(902) var<uniform> motes_layout: SwarmLayout;
@group(91) @binding(903) var<storage, read_write> motes_attributes: array<u32>;

fn word_index(slot: u32, word: u32) -> u32 {
    return motes_layout.first_word + slot * motes_layout.stride + word;
}

fn words_of(slot: u32, first: u32) -> vec3<u32> {
    let at = word_index(slot, first);
    return vec3(motes_particles[at], motes_particles[at + 1u], motes_particles[at + 2u]);
}

// The word of an attribute that the swarm may not have.
fn optional_word(first: u32, slot: u32) -> u32 {
    if first == NONE {
        return 0u;
    }
    return motes_attributes[first + slot];
}

// Ask this first: the other functions are for slots that hold a living particle.
fn is_alive(slot: u32) -> bool {
    return slot < motes_counters[COUNTERS_LEN_WORD] && age_of(slot) >= 0.0;
}

// Its serial number, low word first. `SwarmParticles::ids` makes a `ParticleId` of that.
fn id_of(slot: u32) -> vec2<u32> {
    return vec2(motes_particles[word_index(slot, motes_layout.stride - 1u)], optional_word(motes_layout.high_serial, slot));
}

fn tag_of(slot: u32) -> u32 {
    return optional_word(motes_layout.tag, slot);
}

fn position_of(slot: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(words_of(slot, 0u));
}

// In local space a particle keeps its place within its emitter's frame, so this does not last there.
fn set_position(slot: u32, position: vec3<f32>) {
    for (var axis = 0u; axis < 3u; axis++) {
        motes_particles[word_index(slot, axis)] = bitcast<u32>(position[axis]);
    }
}

fn velocity_of(slot: u32) -> vec3<f32> {
    let words = words_of(slot, 4u);
    return bitcast<vec3<f32>>(select(words, widened(words.xy), motes_layout.stride == 7u));
}

fn set_velocity(slot: u32, velocity: vec3<f32>) {
    let bits = bitcast<vec3<u32>>(velocity);
    let words = select(bits, vec3(narrowed(bits), 0u), motes_layout.stride == 7u);
    for (var word = 4u; word < motes_layout.stride - 1u; word++) {
        motes_particles[word_index(slot, word)] = words[word - 4u];
    }
}

fn age_of(slot: u32) -> f32 {
    return bitcast<f32>(motes_particles[word_index(slot, 3u)]);
}

// A particle dies when its age reaches its lifetime, so this makes its life longer or shorter.
fn set_age(slot: u32, seconds: f32) {
    motes_particles[word_index(slot, 3u)] = bitcast<u32>(select(0.0, seconds, seconds > 0.0));
}

// It is no longer alive or drawn, and has its events in the next step.
fn kill(slot: u32) {
    motes_particles[word_index(slot, 3u)] = bitcast<u32>(DOOMED);
}

// The index of the word that holds the `n`th number of its attributes, and which part of that it is.
fn number_at(slot: u32, n: u32) -> vec2<u32> {
    let address = motes_layout.addresses[n / 4u][n % 4u];
    return vec2(motes_layout.custom + address % (1u << ADDRESS_PART_BIT) * motes_layout.channel_stride + slot, address >> ADDRESS_PART_BIT);
}

// The `n`th number of its behaviour's `Attributes`, counting each lane of a vector, or 0 if there is none. `bitcast` gives an integer.
fn attribute_of(slot: u32, n: u32) -> f32 {
    if n >= motes_layout.numbers {
        return 0.0;
    }
    let at = number_at(slot, n);
    let halves = unpack2x16float(motes_attributes[at.x]);
    return bitcast<f32>(select(bitcast<u32>(select(halves.x, halves.y, at.y == PART_HIGH)), motes_attributes[at.x], at.y == PART_WHOLE));
}

fn set_attribute(slot: u32, n: u32, value: f32) {
    if n < motes_layout.numbers {
        let at = number_at(slot, n);
        let mask = select(0xffffu, 0xffff0000u, at.y == PART_HIGH);
        let halves = (motes_attributes[at.x] & ~mask) | (pack2x16float(vec2(clamp(value, -65504.0, 65504.0))) & mask);
        motes_attributes[at.x] = select(halves, bitcast<u32>(value), at.y == PART_WHOLE);
    }
}
