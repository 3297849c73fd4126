// The kernels in which particles meet those of other swarms: a behaviour's `think`, and hits.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::particle::{DOOMED, NONE, StoredParticle, from_stored, pack, to_stored, velocity_of}
#import bevy_motes::maths::unit_or
#import bevy_motes::attributes::{channels, high_serial_of, instance_of, load_number, save, tag_of}
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::job::begin_step_job
#import bevy_motes::instance::{INSTANCE_AWAKE, activity_of}
#import bevy_motes::body::Body
#import bevy_motes::local::{anchor, effect_scale, enter_frame, leave_frame, own_layers}
#import bevy_motes::feedback::{EVENT_RECORD_WORDS, EVENT_STRIKE, CurrentParticle, EventRecord, current_particle, room_for_event, set_word, write_attributes, write_event, write_record}
#import bevy_motes::behaviour::Hit
#import bevy_motes::host::{from_behaviour_particle, to_behaviour_particle}
#import bevy_motes::hooks::{hook_hit, hook_think, hook_was_hit}
#import bevy_motes::way::{WAY_HITS, WAY_IS_KILLED, WAY_IS_SPENT, WAY_ONE_HIT, WAY_STATE_CHANNEL, Way, meeting, position_on, way_of, way_state}
#import bevy_motes::targets::{HIT_RECORD_ENTRIES, MOST_TESTS, SLOT_BITS, TARGET_ROW_ENTRIES, axes_of, concerns, hit_record_at, next_target, number_in_row, target_at, target_row_at, tests_left, tree_list, walk_along}
#import bevy_motes::params::{motion_params, params}

// One list of hits.
struct HitParams {
    // The packed address of each number of the attributes of the particles that hit, and how many there are.
    addresses: array<vec4<u32>, 16>,
    numbers: u32,
    // The slots of those particles, the places that each has in the list, and the entries of a place.
    first_slot: u32,
    slots: u32,
    each: u32,
    stride: u32,
    // These three are their effect's. A piercing of NONE is endless.
    radius: f32,
    piercing: u32,
    has_events: u32,
    // For `take_hits`, the index that its swarm's tree had.
    tree: u32,
}

@group(0) @binding(4) var<storage, read_write> particles: array<StoredParticle>;
@group(0) @binding(5) var<uniform> hitting: HitParams;
@group(0) @binding(6) var<storage, read_write> hits: array<vec4<u32>>;
@group(0) @binding(7) var<storage, read_write> hit_order: array<u32>;
@group(0) @binding(8) var<storage, read_write> keys: array<u32>;

fn body_in(slot: u32) -> Body {
    let particle = from_stored(particles[place.first_particle + slot]);
    return Body(particle.position_age.xyz, particle.position_age.w, velocity_of(particle), particle.velocity_serial.w, slot);
}

fn store(body: Body, age: f32) {
    particles[place.first_particle + body.slot] = to_stored(pack(body.position, age, body.velocity, body.serial));
}

fn count_if_crowded() {
    if tests_left < 0 && atomicAdd(&counters.swarms[place.swarm].crowded[0], 1u) == 0xffffffffu {
        atomicAdd(&counters.swarms[place.swarm].crowded[1], 1u);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn think(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_step_job(group) * GROUP_SIZE + lane;
    if slot >= counters.swarms[place.swarm].len || body_in(slot).age < 0.0 || activity_of(params.first_activity, instance_of(slot)) != INSTANCE_AWAKE {
        return;
    }
    tests_left = MOST_TESTS;
    var body = enter_frame(body_in(slot));
    body = leave_frame(from_behaviour_particle(body, hook_think(to_behaviour_particle(body, params.whole_dt, motion_params.time), slot)));
    store(body, select(DOOMED, body.age, body.age >= 0.0));
    count_if_crowded();
}

// One particle that another meets. Those that are met at the same time are in the order of their trees and serial numbers.
struct Meeting {
    share: f32,
    tree: u32,
    serial: u32,
    index: u32,
}

fn is_before(one: Meeting, other: Meeting) -> bool {
    return one.share < other.share || (one.share == other.share && (one.tree < other.tree || (one.tree == other.tree && one.serial < other.serial)));
}

// The first meeting on a way after another one. Its share is 2 if there is none.
fn next_meeting(way: Way, radius: f32, serial: u32, last: Meeting) -> Meeting {
    var first = Meeting(2.0, 0u, 0u, 0u);
    var walk = walk_along(way.start, way.end, radius);
    loop {
        let index = next_target(&walk);
        if index == NONE {
            break;
        }
        let other = target_at(walk.tree, index);
        let share = meeting(way, other.way, radius + other.radius, axes_of(walk.tree));
        if share <= min(first.share, 1.0) && other.way.share <= 1.0 && concerns(walk.tree, other.row, serial, own_layers) {
            let found = Meeting(share, walk.tree, target_row_at(other.row).serial.x, index);
            if is_before(last, found) && is_before(found, first) {
                first = found;
            }
        }
    }
    return first;
}

// Writes a hit into the list for its target, with the row of the particle that makes it.
fn list_hit(at: u32, body: Body, hit: Hit, key: u32) {
    let slot = body.slot;
    hits[at] = vec4(bitcast<vec3<u32>>(hit.position), key);
    hits[at + 1u] = bitcast<vec4<u32>>(vec4(hit.normal, hit.speed));
    let row = at + HIT_RECORD_ENTRIES;
    hits[row] = vec4(bitcast<vec3<u32>>(body.velocity), own_layers);
    hits[row + 1u] = vec4(body.serial, high_serial_of(slot), tag_of(slot), slot);
    for (var entry = 0u; 4u * entry < hitting.numbers; entry++) {
        let own = hitting.addresses[entry];
        hits[row + TARGET_ROW_ENTRIES + entry] = vec4(load_number(own.x, slot), load_number(own.y, slot), load_number(own.z, slot), load_number(own.w, slot));
    }
}

fn report_hit(hit: Hit, tree: u32, row: u32) {
    let at = room_for_event(EVENT_STRIKE, 2u);
    if at != 0u {
        write_event(at, EVENT_STRIKE, hit.position, vec4(hit.normal, hit.speed), 0u);
        write_attributes(at);
        let other = target_row_at(row);
        let next = at + motion_params.event_stride;
        write_record(next, EventRecord(hit.position, EVENT_STRIKE, vec4(0.0), other.serial, tree_list.trees[tree].source, 0u, other.instance, other.tag));
        let numbers = 4u * (tree_list.trees[tree].row_entries - TARGET_ROW_ENTRIES);
        for (var n = 0u; n < min(numbers, motion_params.event_stride - EVENT_RECORD_WORDS); n++) {
            set_word(next + EVENT_RECORD_WORDS + n, number_in_row(row, n));
        }
    }
}

// Makes the hits of one particle, and returns how many there were.
fn hit_targets(stored: Body, first_place: u32) -> u32 {
    let slot = stored.slot;
    let way = way_of(slot, stored.position, true);
    var state = way_state(slot);
    if stored.age <= 0.0 || (state & WAY_IS_SPENT) != 0u {
        return 0u;
    }
    var body = enter_frame(stored);
    current_particle = CurrentParticle(slot, body.serial);
    tests_left = MOST_TESTS;
    let radius = hitting.radius * effect_scale;
    var last = Meeting(-1.0, 0u, 0u, 0u);
    var count = 0u;
    var stops = false;
    while !stops {
        last = next_meeting(way, radius, body.serial, last);
        if last.share > 1.0 || count == hitting.each {
            tests_left = select(tests_left, -1, last.share <= 1.0);
            break;
        }
        let other = target_at(last.tree, last.index);
        let row = target_row_at(other.row);
        let here = position_on(way, last.share);
        let offset = (here - position_on(other.way, last.share)) * axes_of(last.tree);
        let normal = unit_or(offset, unit_or((row.velocity - body.velocity) * axes_of(last.tree), vec3(0.0, 1.0, 0.0)));
        let point = here - offset * (radius / max(radius + other.radius, 1e-30));
        let hit = Hit(point, normal, dot(row.velocity - body.velocity, normal), row.velocity, row.serial.x, row.tag, row.layers);
        list_hit(hitting.stride * (first_place + count), body, hit, (last.tree << SLOT_BITS) | row.slot);
        count++;
        if hitting.has_events != 0u {
            report_hit(hit, last.tree, other.row);
        }
        var particle = to_behaviour_particle(body, params.whole_dt, motion_params.time);
        particle.position = here;
        particle.alive = (state & WAY_HITS) / WAY_ONE_HIT < hitting.piercing;
        particle = hook_hit(particle, slot, hit, last.tree, other.row);
        state += select(0u, WAY_ONE_HIT, (state & WAY_HITS) != WAY_HITS);
        // It goes on along its way unless it is over, has been moved, or is turned back.
        stops = !particle.alive || any(particle.position != here) || (any(particle.velocity != body.velocity) && dot(particle.velocity - row.velocity, normal) > 0.0);
        state |= select(WAY_IS_SPENT, 0u, particle.alive);
        body.velocity = particle.velocity;
        body.position = select(body.position, particle.position - anchor, stops);
    }
    if count > 0u {
        save(channels.way + WAY_STATE_CHANNEL, slot, state);
        store(leave_frame(body), stored.age);
    }
    count_if_crowded();
    return count;
}

@compute @workgroup_size(GROUP_SIZE)
fn find_hits(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = begin_step_job(group) * GROUP_SIZE + lane;
    if index >= hitting.slots {
        return;
    }
    var count = 0u;
    if hitting.first_slot + index < counters.swarms[place.swarm].len {
        count = hit_targets(body_in(hitting.first_slot + index), hitting.each * index);
    }
    for (; count < hitting.each; count++) {
        hits[hitting.stride * (hitting.each * index + count)] = vec4(NONE);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn key_hits(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    if index < hitting.slots * hitting.each {
        keys[index] = hits[hitting.stride * index].w;
        hit_order[index] = index;
    }
}

// The first entry of the `index`th hit in the order of their targets.
fn sorted_hit(index: u32) -> u32 {
    return hitting.stride * hit_order[index];
}

// The thread of a target's first hit takes all its hits.
@compute @workgroup_size(GROUP_SIZE)
fn take_hits(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let first = begin_step_job(group) * GROUP_SIZE + lane;
    let places = hitting.slots * hitting.each;
    if first >= places {
        return;
    }
    let key = hit_record_at(sorted_hit(first)).key;
    if key >> SLOT_BITS != hitting.tree || (first > 0u && hit_record_at(sorted_hit(max(first, 1u) - 1u)).key == key) {
        return;
    }
    let slot = key % (1u << SLOT_BITS);
    let state = way_state(slot);
    var body = enter_frame(body_in(slot));
    var particle = to_behaviour_particle(body, params.whole_dt, motion_params.time);
    particle.alive = (state & WAY_IS_KILLED) == 0u;
    for (var index = first; index < places; index++) {
        let at = sorted_hit(index);
        let record = hit_record_at(at);
        if record.key != key {
            break;
        }
        let row = target_row_at(at + HIT_RECORD_ENTRIES);
        particle = hook_was_hit(particle, slot, Hit(record.position, -record.normal, record.speed, row.velocity, row.serial.x, row.tag, row.layers), 0u, at + HIT_RECORD_ENTRIES);
    }
    store(leave_frame(from_behaviour_particle(body, particle)), body.age);
    save(channels.way + WAY_STATE_CHANNEL, slot, state | select(WAY_IS_KILLED, 0u, particle.alive));
}
