// Counts the dead after a pass, and brings the ledger up to date.
#define_import_path bevy_motes::books
#import bevy_motes::workgroup::group_scan
#import bevy_motes::attributes::{attributes, load, planes}
#import bevy_motes::step::params
#import bevy_motes::ledger::{BEFORE_LANE, DEAD_LANE, PAGE, add_wide, ledger, set_lane, take_dying}
#ifdef ANNEX
#import bevy_motes::ledger::{annex, annexed}
#endif

#ifndef ANNEX
@group(0) @binding(8) var<storage, read> inbox: array<vec4<u32>>;
#endif

// The number of the parent's events, and then three entries for each, as `events.wgsl` writes them.
fn inbox_at(index: u32) -> vec4<u32> {
#ifdef ANNEX
    return annexed(annex.z + index);
#else
    return inbox[index];
#endif
}

// How many particles ask to be born, in 64 bits.
fn requested() -> vec2<u32> {
#ifdef FED
    let events = inbox_at(0u).x;
    let upper = (events >> 16u) * params.per_event;
    return add_wide(add_wide(params.requested, vec2((events & 0xffffu) * params.per_event, 0u)), vec2(upper << 16u, upper >> 16u));
#else
    return params.requested;
#endif
}

// How many of them would fit in an empty swarm.
fn wanted() -> u32 {
    let asking = requested();
    return select(planes.capacity, min(asking.x, planes.capacity), asking.y == 0u);
}

// How many of them get a place.
fn accepted() -> u32 {
    return min(wanted(), planes.capacity - ledger.alive);
}

// Which trail a particle gets changes no result, so they may be freed in any order.
fn free_trail(slot: u32) {
    if planes.trail_points > 0u {
        let place = ledger.first_free + ledger.free_count + atomicAdd(&ledger.freeing, 1u);
        attributes[place % (2u * planes.capacity)] = load(planes.trail, slot);
    }
}

// It takes only from those that earlier passes have freed.
fn trail_for(birth: u32) -> u32 {
    if birth < ledger.free_count {
        return attributes[(ledger.first_free + birth) % (2u * planes.capacity)];
    }
    return ledger.trails_used + birth - ledger.free_count;
}

// Returns the dead in the page.
fn count_page(page: u32, lane: u32) -> u32 {
    let word = page * PAGE + lane;
    let exists = word * 32u < planes.capacity;
    var dead = 0u;
    if exists {
        dead = take_dying(word);
    }
    let sums = group_scan(lane, countOneBits(dead));
    if exists {
        set_lane(word, DEAD_LANE, dead);
        set_lane(word, BEFORE_LANE, sums.before);
    }
    return sums.total;
}

// One thread.
fn close_trails(born: u32) {
    let reused = min(born, ledger.free_count);
    ledger.first_free = (ledger.first_free + reused) % (2u * planes.capacity);
    ledger.free_count += atomicExchange(&ledger.freeing, 0u) - reused;
    ledger.trails_used += born - reused;
}

// One thread.
fn close_books(dead: u32) {
    let born = accepted();
    close_trails(born);
    // FXC's optimiser never ends if these four words are read back between the writes.
    let survivors = ledger.alive;
    let filled = survivors + born;
    let alive = filled - dead;
    ledger.filled = filled;
    ledger.len = select(filled, alive, params.has_tree != 0u);
    ledger.alive = alive;
    ledger.first_born = survivors;
    ledger.serial = add_wide(ledger.serial, requested());
    ledger.spawned = add_wide(ledger.spawned, vec2(born - atomicExchange(&ledger.stillborn, 0u), 0u));
    ledger.diverged = add_wide(ledger.diverged, vec2(atomicExchange(&ledger.diverging, 0u), 0u));
    for (var i = 0u; i < 7u; i++) {
        ledger.bounds[i] = atomicExchange(&ledger.growing[i], 0u);
    }
}
