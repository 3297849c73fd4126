// Picks the positions and masses out of a user's records.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::octree::types::{is_in_range, is_measure}

struct PickParams {
    len: u32,
    // The size of a record, and the offsets of its position and mass, in 32-bit words.
    stride: u32,
    position: u32,
    // It is NONE if the records have no mass, and each then weighs 1.
    mass: u32,
    // The offset of its radius, or NONE.
    radius: u32,
}

const NONE = 0xffffffffu;

@group(0) @binding(0) var<uniform> params: PickParams;
@group(0) @binding(1) var<storage, read> records: array<u32>;
@group(0) @binding(2) var<storage, read_write> picked: array<vec4<u32>>;

@compute @workgroup_size(GROUP_SIZE)
fn pick_points(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let i = index_of_thread(group, lane);
    if i < params.len {
        let first = i * params.stride;
        var mass = bitcast<u32>(1f);
        if params.mass != NONE {
            mass = records[first + params.mass];
        }
        if params.radius != NONE {
            let radius = bitcast<f32>(records[first + params.radius]);
            // A negative mass leaves the point out of the tree.
            mass = select(bitcast<u32>(-1f), mass, is_measure(radius) && is_in_range(vec3(radius)));
        }
        let at = first + params.position;
        picked[i] = vec4(records[at], records[at + 1u], records[at + 2u], mass);
    }
}
