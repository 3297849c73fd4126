// The passes that only count or kill.
#import bevy_motes::workgroup::{GROUP_SIZE, group_scan}
#import bevy_motes::particle::{VANISHED, StoredParticle, from_stored}
#import bevy_motes::attributes::channels
#import bevy_motes::counters::{PAGE, PAGE_LANE, counters, lane_of, mark_dead, rank_among_living, set_lane}
#import bevy_motes::place::place
#import bevy_motes::job::{begin_job, begin_step_job}
#import bevy_motes::compaction::{births_within_capacity, count_page, free_trail, update_counters, update_free_trails}
#import bevy_motes::params::params

// No more slots than this are in use.
@group(0) @binding(3) var<uniform> bound: u32;
@group(0) @binding(4) var<storage, read_write> particles: array<StoredParticle>;
@group(0) @binding(5) var<storage, read_write> keys: array<u32>;
@group(0) @binding(6) var<storage, read_write> order: array<u32>;

// The first level of the prefix sum over the dead mask, with one workgroup for each page.
@compute @workgroup_size(GROUP_SIZE)
fn count_dead(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let page = begin_step_job(group);
    let total = count_page(page, lane);
    if lane == 0u {
        set_lane(page * PAGE, PAGE_LANE, total);
    }
}

// The second level, in one workgroup: the prefix sum of the pages' totals. It then updates the counters.
@compute @workgroup_size(GROUP_SIZE)
fn scan_pages(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    begin_step_job(group);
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
        counters.swarms[place.swarm].alive = counters.swarms[place.swarm].len - sums.total;
        update_free_trails(0u);
#else
        update_counters(sums.total);
#endif
    }
}

// Keys that put the oldest particles first, for a swarm that is in its octree's order.
@compute @workgroup_size(GROUP_SIZE)
fn key_by_age(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_step_job(group) * GROUP_SIZE + lane;
    if slot < bound {
        keys[slot] = select(0xffffffffu, from_stored(particles[place.first_particle + slot]).velocity_serial.w - counters.swarms[place.swarm].serial.x, slot < counters.swarms[place.swarm].len);
        order[slot] = slot;
    }
}

// Removes as many of the oldest particles as the step's births need slots.
@compute @workgroup_size(GROUP_SIZE)
fn evict(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = begin_step_job(group) * GROUP_SIZE + lane;
    if index >= counters.swarms[place.swarm].len {
        return;
    }
#ifdef SORTED
    let slot = order[index];
    let rank = index;
#else
    let slot = index;
    let rank = rank_among_living(index);
#endif
    if particles[place.first_particle + slot].position_age[3] < 0.0 {
        // The dead are about to be counted again.
        mark_dead(slot);
    } else if rank + channels.capacity < counters.swarms[place.swarm].alive + births_within_capacity() {
        particles[place.first_particle + slot].position_age[3] = VANISHED;
        mark_dead(slot);
        free_trail(slot);
    }
}

@compute @workgroup_size(1)
fn clear(@builtin(workgroup_id) group: vec3<u32>) {
    begin_job(group);
    counters.swarms[place.swarm].filled = 0u;
    counters.swarms[place.swarm].len = 0u;
    counters.swarms[place.swarm].alive = 0u;
    counters.swarms[place.swarm].first_born = 0u;
    counters.swarms[place.swarm].free_count = 0u;
    counters.swarms[place.swarm].trails_used = 0u;
    counters.swarms[place.swarm].demand = 0.0;
    counters.swarms[place.swarm].peak_demand = 0.0;
    counters.swarms[place.swarm].earlier_peak = 0.0;
}
