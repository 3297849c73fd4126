// The passes that only count or kill.
#import bevy_motes::workgroup::{GROUP_SIZE, group_scan, index_of_group, index_of_thread}
#import bevy_motes::particle::{VANISHED, Stored, unpacked}
#import bevy_motes::attributes::{planes, row_of}
#import bevy_motes::step::params
#import bevy_motes::ledger::{PAGE, PAGE_LANE, lane_of, ledger, mark_dead, rank_among_living, set_lane}
#import bevy_motes::books::{close_books, close_trails, count_page, free_trail, wanted}

@group(0) @binding(3) var<uniform> bound: u32;
@group(0) @binding(4) var<storage, read_write> particles: array<Stored>;
@group(0) @binding(5) var<storage, read_write> keys: array<u32>;
@group(0) @binding(6) var<storage, read_write> order: array<u32>;
@group(0) @binding(7) var<storage, read_write> seen: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn count_dead(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let page = index_of_group(group);
    let total = count_page(page, lane);
    if lane == 0u {
        set_lane(page * PAGE, PAGE_LANE, total);
    }
}

// One workgroup.
@compute @workgroup_size(GROUP_SIZE)
fn tally(@builtin(local_invocation_index) lane: u32) {
    let share = params.pages / GROUP_SIZE + 1u;
    let first = lane * share;
    let end = min(first + share, params.pages);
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
        ledger.alive = ledger.len - sums.total;
        close_trails(0u);
#else
        close_books(sums.total);
#endif
    }
}

// Keys that put the oldest particles first, for a swarm that is in its octree's order.
@compute @workgroup_size(GROUP_SIZE)
fn key_by_age(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot < bound {
        keys[slot] = select(0xffffffffu, unpacked(particles[slot]).motion.w - ledger.serial.x, slot < ledger.len);
        order[slot] = slot;
    }
}

// Kills as many of the oldest as the step's births need the places of.
@compute @workgroup_size(GROUP_SIZE)
fn evict(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    if index >= ledger.len {
        return;
    }
#ifdef SORTED
    let slot = order[index];
    let rank = index;
#else
    let slot = index;
    let rank = rank_among_living(index);
#endif
    if particles[slot].place[3] < 0.0 {
        // The dead are about to be counted again.
        mark_dead(slot);
    } else if rank + planes.capacity < ledger.alive + wanted() {
        particles[slot].place[3] = VANISHED;
        mark_dead(slot);
        free_trail(slot);
    }
}

@compute @workgroup_size(1)
fn clear() {
    ledger.filled = 0u;
    ledger.len = 0u;
    ledger.alive = 0u;
    ledger.first_born = 0u;
    ledger.free_count = 0u;
    ledger.trails_used = 0u;
}

// Marks the emitters that still have a particle.
@compute @workgroup_size(GROUP_SIZE)
fn take_census(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot < ledger.len && particles[slot].place[3] >= 0.0 {
        seen[row_of(slot)] = 1u;
    }
}
