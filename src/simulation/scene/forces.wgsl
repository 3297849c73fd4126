// Each force gives an acceleration, and in `w` a drag.
#define_import_path bevy_motes::forces
#import bevy_motes::particle::NONE
#import bevy_motes::maths::{rotate, unit_or, unrotate}
#import bevy_motes::tables::{entry, table_at}
#import bevy_motes::step::{extras, params}
#import bevy_motes::scene::{FIELD_WORK, next_item, scene_at, scene_entry, scene_index, work_left}
#import bevy_motes::noise::curl

// As in `force.rs`, which says what the numbers of each kind are.
struct Force {
    position: vec3<f32>,
    kind: u32,
    rotation: vec4<f32>,
    vector: vec3<f32>,
    strength: f32,
    numbers: vec4<f32>,
}

// A field has two more.
const FORCE_ENTRIES: u32 = 4u;

const GRAVITY: u32 = 0u;
const WIND: u32 = 1u;
const NOISE: u32 = 2u;
const VORTEX: u32 = 3u;
const ATTRACTOR: u32 = 4u;

fn force_from(first: vec4<u32>, rotation: vec4<f32>, third: vec4<f32>, numbers: vec4<f32>) -> Force {
    return Force(bitcast<vec3<f32>>(first.xyz), first.w, rotation, third.xyz, third.w, numbers);
}

fn effect_force(at: u32) -> Force {
    return force_from(table_at(at), entry(at + 1u), entry(at + 2u), entry(at + 3u));
}

fn is_placed(force: Force) -> bool {
    return force.kind >= VORTEX;
}

#ifdef TEXTURES
@group(1) @binding(10) var volume_a: texture_3d<f32>;
@group(1) @binding(11) var volume_b: texture_3d<f32>;
@group(1) @binding(12) var volume_c: texture_3d<f32>;
@group(1) @binding(13) var volume_d: texture_3d<f32>;
@group(1) @binding(14) var sheet_a: texture_2d<f32>;
@group(1) @binding(15) var sheet_b: texture_2d<f32>;
@group(1) @binding(16) var sheet_c: texture_2d<f32>;
@group(1) @binding(17) var sheet_d: texture_2d<f32>;

fn size_of_image(slot: u32) -> vec3<u32> {
    switch slot {
        case 0u: { return textureDimensions(volume_a); }
        case 1u: { return textureDimensions(volume_b); }
        case 2u: { return textureDimensions(volume_c); }
        case 3u: { return textureDimensions(volume_d); }
        case 4u: { return vec3(textureDimensions(sheet_a), 1u); }
        case 5u: { return vec3(textureDimensions(sheet_b), 1u); }
        case 6u: { return vec3(textureDimensions(sheet_c), 1u); }
        default: { return vec3(textureDimensions(sheet_d), 1u); }
    }
}

fn texel_of_image(slot: u32, at: vec3<u32>) -> vec3<f32> {
    switch slot {
        case 0u: { return textureLoad(volume_a, at, 0).xyz; }
        case 1u: { return textureLoad(volume_b, at, 0).xyz; }
        case 2u: { return textureLoad(volume_c, at, 0).xyz; }
        case 3u: { return textureLoad(volume_d, at, 0).xyz; }
        case 4u: { return textureLoad(sheet_a, at.xy, 0).xyz; }
        case 5u: { return textureLoad(sheet_b, at.xy, 0).xyz; }
        case 6u: { return textureLoad(sheet_c, at.xy, 0).xyz; }
        default: { return textureLoad(sheet_d, at.xy, 0).xyz; }
    }
}

// Filtered by hand, since not every device filters 32-bit floats.
fn vector_field(force: Force, offset: vec3<f32>) -> vec4<f32> {
    let slot = u32(force.numbers.y);
    var unit = unrotate(force.rotation, offset) / force.vector + 0.5;
    if any(unit < vec3(0.0)) || any(unit > vec3(1.0)) {
        return vec4(0.0);
    }
    unit.y = select(unit.y, 1.0 - unit.y, slot >= 4u);
    let size = size_of_image(slot);
    let place = max(unit * vec3<f32>(size) - 0.5, vec3(0.0));
    var sum = vec3(0.0);
    for (var corner = 0u; corner < 8u; corner++) {
        let is_upper = (vec3(corner) & vec3(1u, 2u, 4u)) != vec3(0u);
        let weight = select(1.0 - fract(place), fract(place), is_upper);
        var texel = texel_of_image(slot, min(vec3<u32>(place) + vec3<u32>(is_upper), size - 1u));
        if force.numbers.z == 2.0 {
            // Loading has taken the bytes for sRGB, which this undoes.
            texel = select(1.055 * pow(texel, vec3(1.0 / 2.4)) - 0.055, 12.92 * texel, texel <= vec3(0.0031308));
        }
        sum += weight.x * weight.y * weight.z * texel;
    }
    if force.numbers.z != 0.0 {
        sum = select(vec3(0.0), 2.0 * sum - 1.0, vec3(0.0, 1.0, 2.0) < vec3(force.numbers.w));
    }
    return vec4(rotate(force.rotation, sum) * force.strength, force.numbers.x);
}
#endif

fn turbulence(force: Force, offset: vec3<f32>, time: f32) -> vec3<f32> {
    let is_planar = params.emission.is_planar != 0u;
    var sum = vec3(0.0);
    var scale = 1.0;
    for (var octave = 0.0; octave < force.numbers.z; octave += 1.0) {
        // Each layer slides its own way. A planar one slides through the plane.
        let slide = select(vec3(cos(2.4 * octave + 1.0), 0.6, sin(2.4 * octave + 1.0)), vec3(0.0, 0.0, 1.0), is_planar);
        let place = select(offset, vec3(offset.xy, 0.0), is_planar) * scale / force.numbers.x;
        sum += curl(place + slide * force.numbers.y * time + 17.31 * (octave + 1.0), is_planar) / scale;
        scale *= 2.0;
    }
    return force.strength * sum;
}

fn force_of(force: Force, position: vec3<f32>, time: f32) -> vec4<f32> {
    var offset = position - force.position;
    offset.z = select(offset.z, 0.0, params.emission.is_planar != 0u);
    if force.kind == GRAVITY || force.kind == WIND {
        return vec4(force.vector, force.strength);
    }
    if force.kind == NOISE {
        return vec4(turbulence(force, offset, time), 0.0);
    }
    if force.kind == VORTEX {
        let outward = unit_or(offset - force.vector * dot(offset, force.vector), vec3(0.0));
        return vec4(force.strength * cross(force.vector, outward) - force.numbers.x * outward, 0.0);
    }
    if force.kind == ATTRACTOR {
        let inverse = inverseSqrt(max(dot(offset, offset) + force.numbers.x * force.numbers.x, 1e-12));
        return vec4(-offset * inverse * force.strength * select(1.0, inverse * inverse, force.numbers.y != 0.0), 0.0);
    }
#ifdef TEXTURES
    return vector_field(force, offset);
#else
    return vec4(0.0);
#endif
}

// The force of the field whose first entry is `at`.
fn field_force(at: u32) -> Force {
    return force_from(scene_at(at), scene_entry(at + 1u), scene_entry(at + 2u), scene_entry(at + 3u));
}

// How much of that force a place feels, from 0 to 1.
fn field_share(at: u32, position: vec3<f32>) -> f32 {
    // Its middle and its range, then the width over which it fades and its layers.
    let ball = scene_entry(at + 4u);
    let edge = scene_at(at + 5u);
    let offset = position - ball.xyz;
    let inside = ball.w - length(select(offset, vec3(offset.xy, 0.0), params.emission.is_planar != 0u));
    return select(0.0, saturate(inside / max(bitcast<f32>(edge.x), 1e-6)), (edge.y & extras.layers) != 0u);
}

// The next field that may reach a place, as `next_item` finds it.
fn next_field(cursor: ptr<function, u32>, position: vec3<f32>) -> u32 {
    let reach = vec3(0.0, 0.0, select(0.0, 1e30, params.emission.is_planar != 0u));
    let at = next_item(cursor, scene_index.fields.y, position - reach, position + reach);
    work_left -= select(FIELD_WORK, 0, at == NONE);
    return at;
}
