// A swarm's optional words. Each is a plane of one word a slot, with two sides that swap when the
// particle buffers do. Before them lie a queue of free trails, the trails, the accelerations of gravity and the pushes.
#define_import_path bevy_motes::attributes
#import bevy_motes::particle::NONE
#ifdef TEXELS
#import bevy_motes::texels::word_at
#endif

struct Planes {
    capacity: u32,
    count: u32,
    // Of the side that belongs to the buffer that is written or, if none is, read; and of the other.
    first_word: u32,
    first_spare: u32,
    plane_stride: u32,
    // It is 1 unless the CPU laid the words out.
    slot_stride: u32,
    first_trail: u32,
    trail_stride: u32,
    // The first plane of each attribute, or NONE. `attributes.rs` says what they hold.
    mass: u32,
    high_serial: u32,
    row: u32,
    stamp: u32,
    paint: u32,
    anchor: u32,
    stuck: u32,
    hit: u32,
    trail: u32,
    custom: u32,
    // The points that each trail remembers.
    trail_points: u32,
    // The first word of each, or NONE.
    accelerations: u32,
    pushes: u32,
    is_compact: u32,
    // The texels of the number of slots, and of the first particle.
    count_texel: u32,
    particle_texel: u32,
}

#ifdef DRAWING
// `mote_at` copies it out of the look.
var<private> planes: Planes;
#else
@group(2) @binding(1) var<uniform> planes: Planes;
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

fn word_of(plane: u32, slot: u32) -> u32 {
#ifdef TEXELS
    return planes.first_word + plane * planes.plane_stride + slot * planes.slot_stride;
#else
    return planes.first_word + plane * planes.plane_stride + slot;
#endif
}

// On the other side, which is idle between passes.
fn spare_word_of(plane: u32, slot: u32) -> u32 {
    return planes.first_spare + plane * planes.plane_stride + slot;
}

fn vector_at(word: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(vec3(word_at(word), word_at(word + 1u), word_at(word + 2u)));
}

// The acceleration from its neighbours in this substep, and a drag.
fn push_of(slot: u32) -> vec4<f32> {
    return vec4(vector_at(planes.pushes + 4u * slot), bitcast<f32>(word_at(planes.pushes + 4u * slot + 3u)));
}

fn load(plane: u32, slot: u32) -> u32 {
    return word_at(word_of(plane, slot));
}

fn load_vector(plane: u32, slot: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(vec3(load(plane, slot), load(plane + 1u, slot), load(plane + 2u, slot)));
}

// The emitter's row. With no plane, all particles have the first.
fn row_of(slot: u32) -> u32 {
    if planes.row == NONE {
        return 0u;
    }
    return load(planes.row, slot);
}

fn high_serial_of(slot: u32) -> u32 {
    if planes.high_serial == NONE {
        return 0u;
    }
    return load(planes.high_serial, slot);
}

// Colours and sizes are stored so that a new plane's zeros stand for ones.
const HALF_ONES: u32 = 0x3c003c00u;
const ONE: u32 = 0x3f800000u;

fn pack_color(color: vec4<f32>) -> vec2<u32> {
    let held = clamp(color, vec4(0.0), vec4(65504.0));
    return vec2(pack2x16float(held.rg), pack2x16float(held.ba)) ^ vec2(HALF_ONES);
}

fn color_in(plane: u32, slot: u32) -> vec4<f32> {
    if plane == NONE {
        return vec4(1.0);
    }
    return vec4(unpack2x16float(load(plane, slot) ^ HALF_ONES), unpack2x16float(load(plane + 1u, slot) ^ HALF_ONES));
}

// It follows the colour.
fn size_in(plane: u32, slot: u32) -> f32 {
    if plane == NONE {
        return 1.0;
    }
    return bitcast<f32>(load(plane + 2u, slot) ^ ONE);
}

// With no plane for it, each slot has its own.
fn trail_of(slot: u32) -> u32 {
    if planes.trail == NONE {
        return slot;
    }
    return load(planes.trail, slot);
}

fn trail_word(trail: u32, point: u32) -> u32 {
    return planes.first_trail + trail * planes.trail_stride + 3u * point;
}

fn trail_point(trail: u32, point: u32) -> vec3<f32> {
    return vector_at(trail_word(trail, point));
}

#ifndef DRAWING
fn save(plane: u32, slot: u32, value: u32) {
    attributes[word_of(plane, slot)] = value;
}

fn save_vector(plane: u32, slot: u32, value: vec3<f32>) {
    let word = word_of(plane, slot);
    attributes[word] = bitcast<u32>(value.x);
    attributes[word + planes.plane_stride] = bitcast<u32>(value.y);
    attributes[word + 2u * planes.plane_stride] = bitcast<u32>(value.z);
}

fn save_look(plane: u32, slot: u32, color: vec4<f32>, size: f32) {
    save(plane, slot, pack_color(color).x);
    save(plane + 1u, slot, pack_color(color).y);
    save(plane + 2u, slot, bitcast<u32>(clamp(size, 0.0, 1e9)) ^ ONE);
}

fn save_trail_point(trail: u32, point: u32, position: vec3<f32>) {
    let word = trail_word(trail, point);
    attributes[word] = bitcast<u32>(position.x);
    attributes[word + 1u] = bitcast<u32>(position.y);
    attributes[word + 2u] = bitcast<u32>(position.z);
}

// Brings a particle's words over from the other side.
fn move_attributes(index: u32, slot: u32) {
    for (var plane = 0u; plane < planes.count; plane++) {
        save(plane, slot, attributes[spare_word_of(plane, index)]);
    }
}
#endif
