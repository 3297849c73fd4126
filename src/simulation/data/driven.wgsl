// What an instance's parameters come to. `driven.rs` describes it, and appends `DRIVEN_RECORD_ENTRIES` and a function
// `driven_<field>` that reads each field from the block's first entry.
#define_import_path bevy_motes::driven
#import bevy_motes::attributes::instance_of
#import bevy_motes::params::params
#import bevy_motes::tables::table_at

struct DrivenRecord {
    stretch: vec3<f32>,
    speed: f32,
    direction: vec3<f32>,
    spread: f32,
    gravity: vec3<f32>,
    drag: f32,
    lifetime: f32,
    forces: f32,
    event_factor: f32,
}

// The first entry of an instance's block.
fn block_of(instance: u32) -> u32 {
    return params.first_block + params.block_stride * instance;
}

// The range of lifetimes that a particle takes its own from. It is zero if it never dies of age.
fn lifetimes_of(slot: u32) -> vec2<f32> {
    if params.is_driven == 0u {
        return params.emission.lifetime;
    }
    return params.emission.lifetime * driven_lifetime(block_of(instance_of(slot)));
}
