// The optional attributes of a swarm's particles. Each takes channels of one word a slot, and a channel has two
// sides that swap when the particle buffers do. Before the channels lie a queue of free trails, the trails, the
// accelerations of gravity and the neighbour forces.
//
// `attributes.rs` appends the `*_CHANNEL`, `*_CHANNELS` and `PART_*` constants, `EFFECT_LAYERS` and `ADDRESS_PART_BIT`.
#define_import_path bevy_motes::attributes
#import bevy_motes::particle::NONE
#import bevy_motes::maths::{NO_ROTATION, Orientation}
#ifdef TEXELS
#import bevy_motes::texels::word_at
#endif

struct Channels {
    capacity: u32,
    // The number of channels.
    count: u32,
    // The first word of channel 0, on the side of the particle buffer that is written or, if none is, read.
    first_word: u32,
    // The same on the other side.
    first_other_word: u32,
    // Strides are in words.
    channel_stride: u32,
    // The slot stride is 1 unless the CPU laid the words out, in a row for each particle.
    slot_stride: u32,
    first_trail: u32,
    trail_stride: u32,
    // The first channel of each attribute, or NONE. `attributes.rs` says what they hold.
    mass: u32,
    high_serial: u32,
    instance: u32,
    spawn_tint: u32,
    behaviour_tint: u32,
    origin: u32,
    rotation: u32,
    scale: u32,
    local: u32,
    heading: u32,
    deflection: u32,
    lateness: u32,
    ground: u32,
    stuck: u32,
    hit: u32,
    trail: u32,
    strand: u32,
    custom: u32,
    // How many channels the attributes of a behaviour take, and the first channels of three more.
    custom_count: u32,
    tag: u32,
    layers: u32,
    way: u32,
    // The number of points in each trail.
    trail_points: u32,
    // The first word of gravity's accelerations and that of the neighbour forces, or NONE.
    accelerations: u32,
    neighbour_forces: u32,
    is_half_precision: u32,
    // In a data texture, the texel that holds the number of slots, and that of the first particle.
    count_texel: u32,
    particle_texel: u32,
    // The first channels of more attributes, or NONE.
    compression: u32,
    ground_tag: u32,
    after_wait: u32,
    owed_way: u32,
    padding: vec3<u32>,
    stuck_anchor: u32,
}

#ifdef DRAWING
// `find_place` copies it out of the look.
var<private> channels: Channels;
#else ifdef IN_SLAB
// `begin_job` loads it.
var<private> channels: Channels;
#else
@group(2) @binding(1) var<uniform> channels: Channels;
#endif
#ifndef TEXELS
#ifdef DRAWING
@group(2) @binding(2) var<storage, read> attributes: array<u32>;
#else
@group(2) @binding(2) var<storage, read_write> attributes: array<u32>;
#endif

fn word_at(index: u32) -> u32 {
    return attributes[index];
}
#endif

fn word_of(channel: u32, slot: u32) -> u32 {
#ifdef TEXELS
    return channels.first_word + channel * channels.channel_stride + slot * channels.slot_stride;
#else
    return channels.first_word + channel * channels.channel_stride + slot;
#endif
}

// As `word_of`, on the other side: the source of a pass, which is free for scratch data between passes.
fn other_word_of(channel: u32, slot: u32) -> u32 {
    return channels.first_other_word + channel * channels.channel_stride + slot;
}

fn vector_at(word: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(vec3(word_at(word), word_at(word + 1u), word_at(word + 2u)));
}

// The acceleration that a particle's neighbours give it in this substep, and in `w` a drag.
fn neighbour_force_of(slot: u32) -> vec4<f32> {
    return vec4(vector_at(channels.neighbour_forces + 4u * slot), bitcast<f32>(word_at(channels.neighbour_forces + 4u * slot + 3u)));
}

fn load(channel: u32, slot: u32) -> u32 {
    return word_at(word_of(channel, slot));
}

fn load_vector(channel: u32, slot: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(vec3(load(channel, slot), load(channel + 1u, slot), load(channel + 2u, slot)));
}

// The index of a particle's emitter instance. With no channel for it, all particles have the first.
fn instance_of(slot: u32) -> u32 {
    if channels.instance == NONE {
        return 0u;
    }
    return load(channels.instance, slot);
}

fn tag_of(slot: u32) -> u32 {
    if channels.tag == NONE {
        return 0u;
    }
    return load(channels.tag, slot);
}

// A particle's mask of layers, in an effect whose own is `of_effect`.
fn layers_of(slot: u32, of_effect: u32) -> u32 {
    if channels.layers == NONE {
        return of_effect;
    }
    let word = load(channels.layers, slot);
    return select(word ^ EFFECT_LAYERS, of_effect, word == 0u);
}

// The bits of one number of a behaviour's attributes. `stored_attributes.rs` describes the address.
fn load_number(address: u32, slot: u32) -> u32 {
    let word = load(channels.custom + address % (1u << ADDRESS_PART_BIT), slot);
    let part = address >> ADDRESS_PART_BIT;
    let halves = unpack2x16float(word);
    return select(bitcast<u32>(select(halves.x, halves.y, part == PART_HIGH)), word, part == PART_WHOLE);
}

fn lateness_of(slot: u32) -> f32 {
    if channels.lateness == NONE {
        return 0.0;
    }
    return bitcast<f32>(load(channels.lateness, slot));
}

fn high_serial_of(slot: u32) -> u32 {
    if channels.high_serial == NONE {
        return 0u;
    }
    return load(channels.high_serial, slot);
}

// Colours and sizes are stored XOR the bits of 1.0, so that a new channel's zeros stand for ones.
const HALF_ONES: u32 = 0x3c003c00u;
const ONE: u32 = 0x3f800000u;

fn pack_color(color: vec4<f32>) -> vec2<u32> {
    let clamped = clamp(color, vec4(0.0), vec4(65504.0));
    return vec2(pack2x16float(clamped.rg), pack2x16float(clamped.ba)) ^ vec2(HALF_ONES);
}

fn unpack_color(words: vec2<u32>) -> vec4<f32> {
    return vec4(unpack2x16float(words.x ^ HALF_ONES), unpack2x16float(words.y ^ HALF_ONES));
}

// The colour of the tint whose first channel is `channel`, which may be NONE.
fn color_in(channel: u32, slot: u32) -> vec4<f32> {
    if channel == NONE {
        return vec4(1.0);
    }
    return unpack_color(vec2(load(channel, slot), load(channel + 1u, slot)));
}

// The factor on size of the tint whose first channel is `channel`, which may be NONE.
fn size_in(channel: u32, slot: u32) -> f32 {
    if channel == NONE {
        return 1.0;
    }
    return bitcast<f32>(load(channel + TINT_SIZE_CHANNEL, slot) ^ ONE);
}

// A rotation is stored XOR the bits of none, so that a new channel's zeros stand for that.
const PACKED_NO_ROTATION: u32 = 0x7fff0000u;

fn pack_rotation(rotation: vec4<f32>) -> vec2<u32> {
    return vec2(pack2x16snorm(rotation.xy), pack2x16snorm(rotation.zw) ^ PACKED_NO_ROTATION);
}

fn unpack_rotation(words: vec2<u32>) -> vec4<f32> {
    return normalize(vec4(unpack2x16snorm(words.x), unpack2x16snorm(words.y ^ PACKED_NO_ROTATION)));
}

// The scale of the orientation that a particle was born with.
fn spawn_scale(slot: u32) -> f32 {
    if channels.scale == NONE {
        return 1.0;
    }
    return bitcast<f32>(load(channels.scale, slot) ^ ONE);
}

fn spawn_orientation(slot: u32) -> Orientation {
    var rotation = NO_ROTATION;
    if channels.rotation != NONE {
        rotation = unpack_rotation(vec2(load(channels.rotation, slot), load(channels.rotation + 1u, slot)));
    }
    return Orientation(rotation, spawn_scale(slot));
}

// The index of a particle's trail. With no channel for it, that is the particle's slot.
fn trail_of(slot: u32) -> u32 {
    if channels.trail == NONE {
        return slot;
    }
    return load(channels.trail, slot);
}

fn trail_word(trail: u32, point: u32) -> u32 {
    return channels.first_trail + trail * channels.trail_stride + 3u * point;
}

fn trail_point(trail: u32, point: u32) -> vec3<f32> {
    return vector_at(trail_word(trail, point));
}

#ifndef DRAWING
fn save(channel: u32, slot: u32, value: u32) {
    attributes[word_of(channel, slot)] = value;
}

fn save_number(address: u32, slot: u32, bits: u32) {
    let channel = channels.custom + address % (1u << ADDRESS_PART_BIT);
    let part = address >> ADDRESS_PART_BIT;
    let halves = pack2x16float(vec2(clamp(bitcast<f32>(bits), -65504.0, 65504.0)));
    let mask = select(0xffffu, 0xffff0000u, part == PART_HIGH);
    save(channel, slot, select((load(channel, slot) & ~mask) | (halves & mask), bits, part == PART_WHOLE));
}

fn save_vector(channel: u32, slot: u32, value: vec3<f32>) {
    let word = word_of(channel, slot);
    attributes[word] = bitcast<u32>(value.x);
    attributes[word + channels.channel_stride] = bitcast<u32>(value.y);
    attributes[word + 2u * channels.channel_stride] = bitcast<u32>(value.z);
}

fn save_rotation(slot: u32, rotation: vec4<f32>) {
    let words = pack_rotation(rotation);
    save(channels.rotation, slot, words.x);
    save(channels.rotation + 1u, slot, words.y);
}

fn save_tint(channel: u32, slot: u32, color: vec4<f32>, size: f32) {
    save(channel, slot, pack_color(color).x);
    save(channel + 1u, slot, pack_color(color).y);
    save(channel + TINT_SIZE_CHANNEL, slot, bitcast<u32>(clamp(size, 0.0, 1e9)) ^ ONE);
}

fn save_trail_point(trail: u32, point: u32, position: vec3<f32>) {
    let word = trail_word(trail, point);
    attributes[word] = bitcast<u32>(position.x);
    attributes[word + 1u] = bitcast<u32>(position.y);
    attributes[word + 2u] = bitcast<u32>(position.z);
}

// Copies all of a particle's attributes from the slot `index` of the other side to `slot` of this one.
fn move_attributes(index: u32, slot: u32) {
    for (var channel = 0u; channel < channels.count; channel++) {
        save(channel, slot, attributes[other_word_of(channel, index)]);
    }
}
#endif
