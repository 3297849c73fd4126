// Builds one level of the pyramid of summaries from the level below, or from the points.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::octree::types::KeySpace
#import bevy_motes::octree::summary::{FAN_OUT, begin_at, finish, pyramid, with_blocks, with_points}

struct PyramidLevel {
    // The number of points that each entry of this level covers.
    block_size: u32,
    // The indices in the pyramid at which this level and the level below start.
    start: u32,
    below_start: u32,
}

@group(0) @binding(0) var<uniform> level: PyramidLevel;
@group(0) @binding(1) var<storage, read> key_space: KeySpace;

@compute @workgroup_size(GROUP_SIZE)
fn build_pyramid_level(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let i = index_of_thread(group, lane);
    if i >= key_space.count / level.block_size {
        return;
    }
    let start = begin_at(i * level.block_size + level.block_size / 2u);
    if level.block_size == FAN_OUT {
        pyramid[i] = finish(with_points(start, i * FAN_OUT, (i + 1u) * FAN_OUT));
    } else {
        pyramid[level.start + i] = finish(with_blocks(start, level.below_start + i * FAN_OUT, level.below_start + (i + 1u) * FAN_OUT));
    }
}
