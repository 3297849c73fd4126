// Lists all slots of a swarm with their depths, for the radix sort. Slots that are not drawn may end up anywhere.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::particle::{StoredParticle, from_stored}
#import bevy_motes::depth_key::{depth_of, key_of_depth}

struct Keying {
    back: vec3<f32>,
    overstep: f32,
    // An upper bound on the slots in use.
    slots: u32,
}

@group(0) @binding(0) var<uniform> keying: Keying;
@group(0) @binding(1) var<storage, read> particles: array<StoredParticle>;
@group(0) @binding(2) var<storage, read_write> keys: array<u32>;
@group(0) @binding(3) var<storage, read_write> list: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn key_by_depth(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot < keying.slots {
        keys[slot] = key_of_depth(depth_of(from_stored(particles[slot]), keying.back, keying.overstep));
        list[slot] = slot + 1u;
    }
}
