// Counts the dead after a pass, and brings the counters up to date.
#define_import_path bevy_motes::compaction
#import bevy_motes::workgroup::group_scan
#import bevy_motes::particle::NONE
#import bevy_motes::attributes::{attributes, channels, load}
#import bevy_motes::counters::{BEFORE_LANE, BOUNDS_WORDS, DEAD_LANE, PAGE, add_wide, counters, set_lane, take_dying}
#import bevy_motes::place::place
#import bevy_motes::spawn::SpawnEvent
#import bevy_motes::params::params
#ifdef PACKED_BINDINGS
#import bevy_motes::counters::{packed_offsets, packed_entry}
#endif

#ifndef PACKED_BINDINGS
@group(0) @binding(8) var<storage, read> parent_events: array<vec4<u32>>;
#endif

// The list that `events.wgsl` writes: the counts of the parent swarm's events, and then their records.
// `kernels.rs` appends `parent_event_at`, which reads one of those.
fn parent_event_entry(index: u32) -> vec4<u32> {
#ifdef PACKED_BINDINGS
    return packed_entry(packed_offsets.parent_events + index);
#else
    return parent_events[params.first_parent_event + index];
#endif
}

// How many particles ask to be born, in 64 bits.
fn requested() -> vec2<u32> {
#ifdef SUB_EMITTER
    let events = parent_event_entry(0u).x;
    let upper = (events >> 16u) * params.per_event;
    // What `admit` has found that the instances' parameters add, with its sign.
    let surplus = parent_event_entry(0u).z;
    let others = add_wide(params.requested, vec2(surplus, 0u - (surplus >> 31u)));
    return add_wide(add_wide(others, vec2((events & 0xffffu) * params.per_event, 0u)), vec2(upper << 16u, upper >> 16u));
#else
    return params.requested;
#endif
}

// How many births the spawns and the listed events hold, less those that their instances have no room for.
fn wanted_births() -> u32 {
    if params.instance_capacity != NONE {
        return counters.swarms[place.swarm].admitted;
    }
#ifdef SUB_EMITTER
    return params.wanted + parent_event_entry(0u).y * params.per_event;
#else
    return params.wanted;
#endif
}

// A swarm has fewer slots than its limit only if it needs no more, or the device has refused them.
fn most_particles() -> u32 {
    return min(params.limit, channels.capacity);
}

// How many of the wanted births would fit in an empty swarm.
fn births_within_capacity() -> u32 {
    return min(wanted_births(), most_particles());
}

// How many of those get a slot.
fn accepted_births() -> u32 {
    return min(wanted_births(), most_particles() - min(counters.swarms[place.swarm].alive, most_particles()));
}

// Puts a dead particle's trail in the queue of free ones. Which trail a particle gets changes no result, so they
// may be freed in any order.
fn free_trail(slot: u32) {
    if channels.trail_points > 0u {
        let position = counters.swarms[place.swarm].first_free + counters.swarms[place.swarm].free_count + atomicAdd(&counters.swarms[place.swarm].freeing, 1u);
        attributes[place.first_attribute + position % (2u * channels.capacity)] = load(channels.trail, slot);
    }
}

// The trail for the step's `birth`th particle: one that an earlier pass has freed, or else a new one.
fn trail_for(birth: u32) -> u32 {
    if birth < counters.swarms[place.swarm].free_count {
        return attributes[place.first_attribute + (counters.swarms[place.swarm].first_free + birth) % (2u * channels.capacity)];
    }
    return counters.swarms[place.swarm].trails_used + birth - counters.swarms[place.swarm].free_count;
}

// Moves a page's dying bits to its dead bits, and stores their prefix sums. Returns the number of dead in the
// page. All threads of the workgroup must call it.
fn count_page(page: u32, lane: u32) -> u32 {
    let word = page * PAGE + lane;
    let exists = word * 32u < channels.capacity;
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

// Takes the trails of the newborn off the queue, and adds those that the pass has freed. Only one thread may call it.
fn update_free_trails(born: u32) {
    let reused = min(born, counters.swarms[place.swarm].free_count);
    counters.swarms[place.swarm].first_free = (counters.swarms[place.swarm].first_free + reused) % (2u * channels.capacity);
    counters.swarms[place.swarm].free_count += atomicExchange(&counters.swarms[place.swarm].freeing, 0u) - reused;
    counters.swarms[place.swarm].trails_used += born - reused;
}

// Ends a pass in which `dead` particles died. Only one thread may call it.
fn update_counters(dead: u32) {
    let born = accepted_births();
    update_free_trails(born);
    // FXC's optimiser never ends if these four words are read back between the writes.
    let survivors = counters.swarms[place.swarm].alive;
    let filled = survivors + born;
    let alive = filled - dead;
    counters.swarms[place.swarm].filled = filled;
    counters.swarms[place.swarm].len = select(filled, alive, params.has_tree != 0u);
    counters.swarms[place.swarm].alive = alive;
    counters.swarms[place.swarm].first_born = survivors;
    // The particles that were dropped would have died as fast as the others.
    counters.swarms[place.swarm].demand *= f32(alive) / f32(max(filled, 1u));
    counters.swarms[place.swarm].was_full |= u32(any(requested() != vec2(born, 0u)));
    counters.swarms[place.swarm].serial = add_wide(counters.swarms[place.swarm].serial, requested());
    counters.swarms[place.swarm].spawned = add_wide(counters.swarms[place.swarm].spawned, vec2(born - atomicExchange(&counters.swarms[place.swarm].invalid_births, 0u), 0u));
    counters.swarms[place.swarm].diverged = add_wide(counters.swarms[place.swarm].diverged, vec2(atomicExchange(&counters.swarms[place.swarm].diverging, 0u), 0u));
    for (var i = 0u; i < BOUNDS_WORDS; i++) {
        counters.swarms[place.swarm].bounds[i] = atomicExchange(&counters.swarms[place.swarm].next_bounds[i], 0u);
    }
}
