#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::complete_octree::{CompleteOctree, OctreeCell, cell_of, node_count}

@group(0) @binding(0) var<uniform> tree: CompleteOctree;
@group(0) @binding(1) var<storage, read_write> cells: array<OctreeCell>;

@compute @workgroup_size(GROUP_SIZE)
fn fill_cells(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let node = index_of_thread(group, lane);
    if node < node_count(tree) {
        cells[node] = cell_of(tree, node);
    }
}
