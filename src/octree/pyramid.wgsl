// Builds one storey of the pyramid from the one below.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::octree::types::Frame
#import bevy_motes::octree::summary::{FAN, begin_at, finish, pyramid, with_blocks, with_points}

struct Storey {
    // The points in each of its blocks.
    block: u32,
    // Where it and the storey below start in the pyramid.
    start: u32,
    below: u32,
}

@group(0) @binding(0) var<uniform> storey: Storey;
@group(0) @binding(1) var<storage, read> frame: Frame;

@compute @workgroup_size(GROUP_SIZE)
fn build_storey(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let i = index_of_thread(group, lane);
    if i >= frame.count / storey.block {
        return;
    }
    let start = begin_at(i * storey.block + storey.block / 2u);
    if storey.block == FAN {
        pyramid[i] = finish(with_points(start, i * FAN, (i + 1u) * FAN));
    } else {
        pyramid[storey.start + i] = finish(with_blocks(start, storey.below + i * FAN, storey.below + (i + 1u) * FAN));
    }
}
