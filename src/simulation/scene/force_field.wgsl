// The scene's force fields. `force_field.rs` appends a function `field_<name>` that reads each part of a
// field from its first entry.
#define_import_path bevy_motes::force_field
#import bevy_motes::particle::NONE
#import bevy_motes::params::params
#import bevy_motes::local::own_layers
#import bevy_motes::scene::{FIELD_WORK, scene_at, scene_index, work_left}
#import bevy_motes::bvh::next_item
#import bevy_motes::force::ForceRecord

struct FieldRecord {
    force: ForceRecord,
    centre: vec3<f32>,
    range: f32,
    fade: f32,
    layers: u32,
}

// How much of a field's force a particle at `position` feels, from 0 to 1.
fn field_weight(at: u32, position: vec3<f32>) -> f32 {
    let offset = position - field_centre(at);
    let inside = field_range(at) - length(select(offset, vec3(offset.xy, 0.0), params.emission.is_planar != 0u));
    return select(0.0, saturate(inside / max(field_fade(at), 1e-6)), (field_layers(at) & own_layers) != 0u);
}

// The first entry of the next field that may reach `position`, or NONE.
fn next_field(cursor: ptr<function, u32>, position: vec3<f32>) -> u32 {
    let half_extent = vec3(0.0, 0.0, select(0.0, 1e30, params.emission.is_planar != 0u));
    let at = next_item(cursor, scene_index.end_field_node, position - half_extent, position + half_extent);
    work_left -= select(FIELD_WORK, 0, at == NONE);
    return at;
}
