// Orders a swarm's slots from far to near for one view. Equal depths keep the order of their slots.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::particle::{StoredParticle, from_stored}

// Keys and slots together fill WebGPU's 16 KiB of workgroup memory. Downlevel devices have a little less.
#ifdef PACKED_BINDINGS
const SMALL = 1024u;
#else
const SMALL = 2048u;
#endif

struct Sorting {
    // The unit vector towards the viewer.
    back: vec3<f32>,
    // An upper bound on the slots in use.
    slots: u32,
    // The seconds by which positions are extrapolated.
    overstep: f32,
    // `exchange` compares each index with that index XOR this mask.
    partner: u32,
}

@group(0) @binding(0) var<uniform> sorting: Sorting;
@group(0) @binding(1) var<storage, read> particles: array<StoredParticle>;
@group(0) @binding(2) var<storage, read_write> keys: array<u32>;
@group(0) @binding(3) var<storage, read_write> order: array<u32>;

var<workgroup> pairs: array<vec2<u32>, SMALL>;

// A slot's depth, as an integer that sorts as the float does. Slots that are not drawn may end up anywhere.
fn key_of(slot: u32) -> u32 {
    let particle = from_stored(particles[slot]);
    let depth = dot(particle.position_age.xyz + bitcast<vec3<f32>>(particle.velocity_serial.xyz) * sorting.overstep, sorting.back);
    // Both zeros are one depth.
    let bits = select(bitcast<u32>(depth), 0u, depth == 0.0);
    return bits ^ select(0x80000000u, 0xffffffffu, bits >= 0x80000000u);
}

fn comes_after(first: vec2<u32>, second: vec2<u32>) -> bool {
    return first.x > second.x || (first.x == second.x && first.y > second.y);
}

@compute @workgroup_size(GROUP_SIZE)
fn key_by_depth(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot < sorting.slots {
        keys[slot] = key_of(slot);
        order[slot] = slot;
    }
}

// One round of a bitonic sort whose runs all ascend, so that it needs no padding.
@compute @workgroup_size(GROUP_SIZE)
fn exchange(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let low = index_of_thread(group, lane);
    let high = low ^ sorting.partner;
    if low < high && high < sorting.slots {
        let first = vec2(keys[low], order[low]);
        let second = vec2(keys[high], order[high]);
        if comes_after(first, second) {
            keys[low] = second.x;
            order[low] = second.y;
            keys[high] = first.x;
            order[high] = first.y;
        }
    }
}

// A bitonic sort in one workgroup, so that the sorts of many small swarms overlap.
@compute @workgroup_size(GROUP_SIZE)
fn sort_small(@builtin(local_invocation_index) lane: u32) {
    let len = 2u << firstLeadingBit(max(sorting.slots, 2u) - 1u);
    for (var slot = lane; slot < len; slot += GROUP_SIZE) {
        pairs[slot] = vec2(select(0xffffffffu, key_of(min(slot, sorting.slots - 1u)), slot < sorting.slots), slot);
    }
    for (var run = 2u; run <= len; run *= 2u) {
        for (var distance = run / 2u; distance > 0u; distance /= 2u) {
            workgroupBarrier();
            for (var pair = lane; pair < len / 2u; pair += GROUP_SIZE) {
                let low = 2u * pair - (pair & (distance - 1u));
                let first = pairs[low];
                let second = pairs[low + distance];
                if comes_after(first, second) == ((low & run) == 0u) {
                    pairs[low] = second;
                    pairs[low + distance] = first;
                }
            }
        }
    }
    workgroupBarrier();
    for (var slot = lane; slot < sorting.slots; slot += GROUP_SIZE) {
        order[slot] = pairs[slot].y;
    }
}
