// Walks a bounding volume hierarchy. `bvh.rs` describes it, and appends `BVH_NODE_ENTRIES` and `node_at`.
#define_import_path bevy_motes::bvh
#import bevy_motes::particle::NONE
#import bevy_motes::scene::{scene_at, work_left}

struct BvhNode {
    low: vec3<f32>,
    subtree_end: u32,
    high: vec3<f32>,
    item: u32,
}

// Walks on from the node at `*cursor`, and returns the next item whose box meets the one from `low` to `high`.
// Returns NONE when the walk reaches `end`, or when the thread has spent its `work_left`.
fn next_item(cursor: ptr<function, u32>, end: u32, low: vec3<f32>, high: vec3<f32>) -> u32 {
    while *cursor < end {
        work_left -= 1;
        if work_left < 0 {
            break;
        }
        let node = node_at(*cursor);
        let meets = all(node.low <= high) && all(node.high >= low);
        *cursor = select(node.subtree_end, *cursor + BVH_NODE_ENTRIES, meets);
        if meets && node.item != NONE {
            return node.item;
        }
    }
    return NONE;
}
