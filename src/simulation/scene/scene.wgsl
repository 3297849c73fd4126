// The colliders and force fields of all swarms, each kind in a tree of boxes. `mod.rs` lays it out.
#define_import_path bevy_motes::scene
#import bevy_motes::particle::NONE
#ifdef ANNEX
#import bevy_motes::ledger::{annex, annexed}
#endif

struct SceneIndex {
    // The entries of each tree: the first, and one past the last.
    colliders: vec2<u32>,
    fields: vec2<u32>,
    // Colliders keep their slots, which start at this entry.
    first_slot: u32,
    slots: u32,
}

@group(1) @binding(0) var<uniform> scene_index: SceneIndex;
#ifndef ANNEX
@group(1) @binding(1) var<storage, read> scene: array<vec4<u32>>;
#endif

fn scene_at(index: u32) -> vec4<u32> {
#ifdef ANNEX
    return annexed(annex.x + index);
#else
    return scene[index];
#endif
}

fn scene_entry(index: u32) -> vec4<f32> {
    return bitcast<vec4<f32>>(scene_at(index));
}

// What one particle may do among colliders and fields in one dispatch, counted in tests of a box. No
// workgroup can then take so long that the system resets the GPU. `work.rs` has the same numbers.
const MOST_WORK: i32 = 262144;
const SWEEP_WORK: i32 = 24;
const CELL_WORK: i32 = 12;
const FIELD_WORK: i32 = 32;

// The work that the thread has left. It is negative once something had to be left out.
var<private> work_left: i32;

// Finds the next item whose box meets the given one, from the node at `*cursor` on, or NONE. It is also
// NONE once the thread has no work left.
//
// A node is two entries: its minimum and the node after its last descendant; its maximum and its item.
fn next_item(cursor: ptr<function, u32>, end: u32, low: vec3<f32>, high: vec3<f32>) -> u32 {
    while *cursor < end {
        work_left -= 1;
        if work_left < 0 {
            break;
        }
        let first = scene_at(*cursor);
        let second = scene_at(*cursor + 1u);
        let meets = all(bitcast<vec3<f32>>(first.xyz) <= high) && all(bitcast<vec3<f32>>(second.xyz) >= low);
        *cursor = select(first.w, *cursor + 2u, meets);
        if meets && second.w != NONE {
            return second.w;
        }
    }
    return NONE;
}
