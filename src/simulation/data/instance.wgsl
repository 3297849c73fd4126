// What the particles of one instance share. `instance.rs` describes it, and appends its length, its loaders and
// the `INSTANCE_*` constants.
#define_import_path bevy_motes::instance
#import bevy_motes::particle::NONE
#import bevy_motes::tables::table_at

struct InstanceRecord {
    tint: vec4<f32>,
    size: f32,
    activity: u32,
    lifetime: f32,
}

fn nth_instance(first: u32, index: u32) -> InstanceRecord {
    return instance_at(first + INSTANCE_RECORD_ENTRIES * index);
}

// One of the `INSTANCE_*` constants. `first` may be NONE, if all instances are awake.
fn activity_of(first: u32, index: u32) -> u32 {
    if first == NONE {
        return INSTANCE_AWAKE;
    }
    return instance_activity(first + INSTANCE_RECORD_ENTRIES * index);
}
