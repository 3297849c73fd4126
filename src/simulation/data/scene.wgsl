// The buffer of colliders and force fields that all swarms share. `scene.rs` describes it, and appends the
// `*_WORK` constants.
#define_import_path bevy_motes::scene
#ifdef PACKED_BINDINGS
#import bevy_motes::counters::{packed_offsets, packed_entry}
#endif

struct SceneIndex {
    first_collider_node: u32,
    end_collider_node: u32,
    first_field_node: u32,
    end_field_node: u32,
    first_slot: u32,
    collider_slots: u32,
}

@group(1) @binding(0) var<uniform> scene_index: SceneIndex;
#ifndef PACKED_BINDINGS
@group(1) @binding(1) var<storage, read> scene: array<vec4<u32>>;
#endif

fn scene_at(index: u32) -> vec4<u32> {
#ifdef PACKED_BINDINGS
    return packed_entry(packed_offsets.scene + index);
#else
    return scene[index];
#endif
}

// What is left of the thread's budget of work, in tests of a box. It is negative once a collider or a field had
// to be left out.
var<private> work_left: i32;
