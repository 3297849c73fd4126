// The passes that only count or kill.
#import bevy_motes::workgroup::{GROUP_SIZE, group_scan, index_of_group, index_of_thread}
#import bevy_motes::particle::{VANISHED, StoredParticle, from_stored}
#import bevy_motes::attributes::{channels, instance_of}
#import bevy_motes::counters::{PAGE, PAGE_LANE, counters, lane_of, mark_dead, rank_among_living, set_lane}
#import bevy_motes::compaction::{births_within_capacity, count_page, free_trail, update_counters, update_free_trails}
#import bevy_motes::params::params

// No more slots than this are in use.
@group(0) @binding(3) var<uniform> bound: u32;
@group(0) @binding(4) var<storage, read_write> particles: array<StoredParticle>;
@group(0) @binding(5) var<storage, read_write> keys: array<u32>;
@group(0) @binding(6) var<storage, read_write> order: array<u32>;
// A word for each emitter instance.
@group(0) @binding(7) var<storage, read_write> live_instances: array<u32>;

// The first level of the prefix sum over the dead mask, with one workgroup for each page.
@compute @workgroup_size(GROUP_SIZE)
fn count_dead(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let page = index_of_group(group);
    let total = count_page(page, lane);
    if lane == 0u {
        set_lane(page * PAGE, PAGE_LANE, total);
    }
}

// The second level, in one workgroup: the prefix sum of the pages' totals. It then updates the counters.
@compute @workgroup_size(GROUP_SIZE)
fn scan_pages(@builtin(local_invocation_index) lane: u32) {
    let pages_per_lane = params.pages / GROUP_SIZE + 1u;
    let first = lane * pages_per_lane;
    let end = min(first + pages_per_lane, params.pages);
    var sum = 0u;
    for (var page = first; page < end; page++) {
        sum += lane_of(page * PAGE, PAGE_LANE);
    }
    let sums = group_scan(lane, sum);
    var before = sums.before;
    for (var page = first; page < end; page++) {
        let total = lane_of(page * PAGE, PAGE_LANE);
        set_lane(page * PAGE, PAGE_LANE, before);
        before += total;
    }
    if lane == 0u {
#ifdef EVICTION
        counters.alive = counters.len - sums.total;
        update_free_trails(0u);
#else
        update_counters(sums.total);
#endif
    }
}

// Keys that put the oldest particles first, for a swarm that is in its octree's order.
@compute @workgroup_size(GROUP_SIZE)
fn key_by_age(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot < bound {
        keys[slot] = select(0xffffffffu, from_stored(particles[slot]).velocity_serial.w - counters.serial.x, slot < counters.len);
        order[slot] = slot;
    }
}

// Removes as many of the oldest particles as the step's births need slots.
@compute @workgroup_size(GROUP_SIZE)
fn evict(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    if index >= counters.len {
        return;
    }
#ifdef SORTED
    let slot = order[index];
    let rank = index;
#else
    let slot = index;
    let rank = rank_among_living(index);
#endif
    if particles[slot].position_age[3] < 0.0 {
        // The dead are about to be counted again.
        mark_dead(slot);
    } else if rank + channels.capacity < counters.alive + births_within_capacity() {
        particles[slot].position_age[3] = VANISHED;
        mark_dead(slot);
        free_trail(slot);
    }
}

@compute @workgroup_size(1)
fn clear() {
    counters.filled = 0u;
    counters.len = 0u;
    counters.alive = 0u;
    counters.first_born = 0u;
    counters.free_count = 0u;
    counters.trails_used = 0u;
}

// Marks the emitter instances that still have a living particle.
@compute @workgroup_size(GROUP_SIZE)
fn mark_live_instances(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot < counters.len && particles[slot].position_age[3] >= 0.0 {
        live_instances[instance_of(slot)] = 1u;
    }
}
