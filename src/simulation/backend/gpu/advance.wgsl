// One step of a swarm: move and compact the living, add the newborn, mark the dead.
#import bevy_motes::workgroup::{GROUP_SIZE, Extent, extend, group_extent}
#import bevy_motes::octree::types::{is_in_range, is_measure}
#import bevy_motes::particle::{DIED, DOOMED, NONE, VANISHED, Particle, StoredParticle, from_stored, pack, to_stored, velocity_of}
#import bevy_motes::maths::{LIFE_STREAM, NO_ROTATION, THINNING_STREAM, Orientation, around, hash_random, in_range, inverse_of}
#import bevy_motes::attributes::{ONE, TINT_CHANNELS, channels, instance_of, move_attributes, pack_color, save, save_rotation, spawn_scale, unpack_color, vector_at}
#import bevy_motes::birth::{Newborn, emit}
#import bevy_motes::counters::{BOUNDS_WORDS, add_wide, counters, mark_dead, rank_among_living}
#import bevy_motes::place::place
#import bevy_motes::job::begin_step_job
#import bevy_motes::compaction::{accepted_births, free_trail, parent_event_at, parent_event_entry, trail_for, wanted_births}
#import bevy_motes::feedback::{EVENT_DIED, CurrentParticle, current_particle, is_silent, report}
#import bevy_motes::motion::{MovePlan, clear_hit, integrate, plan_newborn, plan_survivor, stand_still}
#import bevy_motes::body::{Body, Drift, aged, drift_over, drifted}
#import bevy_motes::frame::{FRAME_RECORD_ENTRIES, frame_orientation, frame_origin, to_local}
#import bevy_motes::spawn::{FIRST_EVENT_ENTRY, SPAWN_ENTRIES, SPAWN_EVENT_ENTRIES, Spawn, spawn_at, spawn_attributes, spawn_first_birth, spawn_labels}
#import bevy_motes::instance::{INSTANCE_AWAKE, INSTANCE_REMOVED, activity_of}
#import bevy_motes::driven::{block_of, driven_direction, driven_speed, driven_spread, driven_stretch, lifetimes_of}
#import bevy_motes::tables::table_at
#import bevy_motes::way::put_off_death
#import bevy_motes::params::{motion_params, params}

// The plain kernel is bound by memory, so each lane loads two particles at once. It leaves out the rarer kinds of birth,
// which would slow all of it by a tenth.
#ifdef GENERAL
const PER_LANE = 1u;
#else
const PER_LANE = 2u;
#endif
const TILE = PER_LANE * GROUP_SIZE;

#ifndef IN_SLAB
@group(0) @binding(3) var<storage, read> source: array<StoredParticle>;
#endif
@group(0) @binding(4) var<storage, read_write> particles: array<StoredParticle>;

// The bounds and the top speed of the living particles that this thread has stored.
var<private> extent: Extent;

// A slab keeps both sides of its particles in one buffer.
fn source_at(slot: u32) -> Particle {
#ifdef IN_SLAB
    return from_stored(particles[place.first_source + slot]);
#else
    return from_stored(source[slot]);
#endif
}

// What becomes of the particle in a slot, as one of the `INSTANCE_*` constants.
fn activity_in(slot: u32) -> u32 {
    if params.first_activity == NONE {
        return INSTANCE_AWAKE;
    }
    return activity_of(params.first_activity, instance_of(slot));
}

fn is_valid(body: Body) -> bool {
    return is_in_range(body.position) && is_in_range(body.velocity);
}

// Writes a particle to its slot, and adds it to the bounds or marks it as dead. `death_age` is the age to give it if
// it dies of age or was killed. One that is not `valid` vanishes. `first_age` is what it had before the substep.
fn store(body: Body, valid: bool, death_age: f32, has_aged: bool, first_age: f32) {
    var age = body.age;
#ifdef GENERAL
    let lifetimes = lifetimes_of(body.slot);
#else
    let lifetimes = params.emission.lifetime;
#endif
    // The margin lets a life of a whole number of steps end on that step, despite rounding.
    var is_old = has_aged && lifetimes.y != 0.0
        && age >= in_range(lifetimes, hash_random(params.emission.seed, body.serial, LIFE_STREAM)) - 0.01 * params.dt;
#ifdef GENERAL
    if motion_params.makes_hits != 0u && valid && has_aged && death_age == DIED && (is_old || age < 0.0) && put_off_death(body.slot, body.position) {
        is_old = false;
        age = select(age, max(first_age, 0.0) + params.whole_dt, age < 0.0);
    }
#endif
    if valid && !is_old && age >= 0.0 {
        let speed = abs(body.velocity);
        extent = extend(extent, body.position);
        extent.speed = max(extent.speed, bitcast<u32>(max(speed.x, max(speed.y, speed.z))));
    } else {
        age = select(VANISHED, death_age, valid);
        mark_dead(body.slot);
#ifdef GENERAL
        free_trail(body.slot);
        if age == DIED && motion_params.reports_deaths != 0u {
            current_particle = CurrentParticle(body.slot, body.serial);
            report(EVENT_DIED, body.position, vec4(body.velocity, 0.0), 0u);
        }
#endif
    }
    particles[place.first_particle + body.slot] = to_stored(pack(body.position, age, body.velocity, body.serial));
}

// One particle on its way through the substep. In the plain kernel it has moved already. The general kernel only
// plans the move, so that survivors and newborns share one call of `integrate`.
struct WorkItem {
#ifdef GENERAL
    plan: MovePlan,
    moves: bool,
#endif
    body: Body,
    // False for a dead slot, and for a thread past the last birth.
    is_present: bool,
    is_newborn: bool,
    // A newborn's mass is negative or not finite.
    has_invalid_mass: bool,
    // The age to give it if it dies of age or is killed.
    death_age: f32,
}

fn work_item_of(body: Body) -> WorkItem {
    var work: WorkItem;
    work.body = body;
    work.is_present = true;
    work.death_age = DIED;
    return work;
}

// Gives a living particle its kicks, and then moves it or plans its move. `index` is the slot that it had when the
// substep began.
fn begin_move(start: Body, index: u32, drift: Drift) -> WorkItem {
    var work = work_item_of(start);
    let has_time = params.holds_survivors == 0u;
#ifdef KICK
    if params.span.x == 0.0 && has_time {
        work.body.velocity += 0.5 * params.whole_dt * vector_at(channels.accelerations + 3u * index);
    }
#endif
    if params.span.x == 0.0 && params.first_kick != NONE {
        work.body.velocity += bitcast<vec3<f32>>(table_at(params.first_kick + instance_of(start.slot)).xyz);
    }
#ifdef GENERAL
    is_silent = !has_time;
    work.moves = is_valid(work.body);
    if work.moves {
        work.plan = plan_survivor(work.body, index);
    }
#else
    if has_time {
        work.body = drifted(work.body, params.gravity * abs(spawn_scale(start.slot)), drift);
        work.body.age = aged(start.age, params.dt);
    }
#endif
    return work;
}

// The particle at the end of the substep.
fn moved_body(work: WorkItem) -> Body {
#ifdef GENERAL
    if work.moves {
        return integrate(work.plan);
    }
#endif
    return work.body;
}

// Completes a particle's move, and stores it.
fn finish(work: WorkItem) {
    if !work.is_present {
        return;
    }
    let body = moved_body(work);
    let valid = is_valid(body) && !work.has_invalid_mass;
    if !valid {
        if work.is_newborn {
            atomicAdd(&counters.swarms[place.swarm].invalid_births, 1u);
        } else {
            atomicAdd(&counters.swarms[place.swarm].diverging, 1u);
        }
    }
    store(body, valid, work.death_age, work.is_newborn || params.holds_survivors == 0u, work.body.age);
}

// The slot that compaction gives to the particle in the slot `index`.
fn new_slot(index: u32) -> u32 {
    if params.has_gaps == 0u {
        return index;
    }
    return rank_among_living(index);
}

// Starts the substep of a particle from the source buffer, which goes from the slot `index` to `slot`.
fn begin_survivor(index: u32, slot: u32, particle: Particle, drift: Drift) -> WorkItem {
    if particle.position_age.w < 0.0 && particle.position_age.w != DOOMED {
        return WorkItem();
    }
    let body = Body(particle.position_age.xyz, particle.position_age.w, velocity_of(particle), particle.velocity_serial.w, slot);
    move_attributes(index, body.slot);
#ifdef GENERAL
    is_silent = false;
    if body.age == DOOMED && params.span.x == 0.0 {
        clear_hit(body.slot);
    }
#endif
    var work = work_item_of(body);
    if body.age < 0.0 {
        return work;
    }
    let activity = activity_in(body.slot);
    if activity == INSTANCE_AWAKE {
        return begin_move(body, index, drift);
    }
    if activity == INSTANCE_REMOVED {
        work.body.age = VANISHED;
        work.death_age = VANISHED;
    }
#ifdef GENERAL
    stand_still(body);
#endif
    return work;
}

// The 64-bit serial number of the step's `birth`th particle.
fn serial_of(birth: u32) -> vec2<u32> {
    return add_wide(counters.swarms[place.swarm].serial, vec2(birth, 0u));
}

// Gives a newborn its slot and its attributes, and starts its move from its birth to the end of the step. `labels` has
// the words of its tag and its layers, and the `attributes` of its spawn.
fn begin_newborn(birth: u32, born: Newborn, tint: vec3<u32>, instance: u32, mass: f32, labels: vec3<u32>) -> WorkItem {
    let body = Body(born.position, 0.0, born.velocity, serial_of(birth).x, counters.swarms[place.swarm].alive + birth);
    for (var channel = 0u; channel < channels.count; channel++) {
        var word = select(0u, bitcast<u32>(mass), channel == channels.mass);
        word = select(word, serial_of(birth).y, channel == channels.high_serial);
        word = select(word, instance, channel == channels.instance);
        word = select(word, labels.x, channel == channels.tag);
        word = select(word, labels.y, channel == channels.layers);
#ifdef BEHAVIOUR
        let own = channel - channels.custom;
        if labels.z != 0u && own < channels.custom_count {
            word = table_at(params.first_spawn + labels.z + own / 4u)[own % 4u];
        }
#endif
        word = select(word, bitcast<u32>(born.orientation.scale) ^ ONE, channel == channels.scale);
        if channels.spawn_tint != NONE && channel - channels.spawn_tint < TINT_CHANNELS {
            word = tint[channel - channels.spawn_tint];
        }
        if channel == channels.trail {
            word = trail_for(birth);
        }
        save(channel, body.slot, word);
    }
    if channels.rotation != NONE {
        save_rotation(body.slot, born.orientation.rotation);
    }
#ifdef GENERAL
    if channels.strand != NONE {
        save(channels.strand, body.slot, born.strand.x);
        save(channels.strand + 1u, body.slot, born.strand.y);
    }
#endif
    var work = work_item_of(body);
    work.is_newborn = true;
    work.has_invalid_mass = !is_measure(mass);
    work.death_age = select(DIED, VANISHED, born.steps > 1.0);
    if is_valid(body) {
#ifdef GENERAL
        is_silent = born.steps > 1.0;
        work.moves = true;
        work.plan = plan_newborn(body, born.origin, born.scatter, born.steps, born.lateness);
#else
        work.body.age = born.steps * params.whole_dt;
        if work.body.age > 0.0 {
            work.body = drifted(work.body, params.gravity * abs(born.orientation.scale), drift_over(work.body.age, params.drag));
        }
#endif
    }
    return work;
}

#ifdef SUB_EMITTER
fn event_entry(event: u32) -> u32 {
    return FIRST_EVENT_ENTRY + SPAWN_EVENT_ENTRIES * event;
}

// The spawn that one of the parent's events stands for.
fn spawn_of_event(index: u32, first_birth: u32) -> Spawn {
    var event = parent_event_at(event_entry(index));
    var own = Orientation(event.rotation, event.scale);
    let instance = table_at(params.parent_instances + event.instance / 4u)[event.instance % 4u];
#ifdef GENERAL
    if motion_params.first_frame != NONE {
        let frame = motion_params.first_frame + FRAME_RECORD_ENTRIES * instance;
        event.position = to_local(frame, event.position - frame_origin(frame));
        event.velocity = to_local(frame, event.velocity);
        own = around(inverse_of(frame_orientation(frame)), own);
    }
#endif
    let scale = abs(own.scale);
    var time = max(1.0 - event.age / params.whole_dt, 0.0);
#ifdef GENERAL
    time += motion_params.lateness / params.whole_dt;
#endif
    return Spawn(
        event.position, first_birth, event.position, time, own.rotation, own.rotation, vec3(own.scale, scale, scale), 0.0,
        event.velocity, scale, event.tint, instance, 1u, 0u, own.scale, params.event_scatter, 0u, 0.0, vec2(0u),
        event.labels, 0u,
        );
}
#endif

// How many of the wanted births come before those of a request. The requests are the spawns of the tables, and
// then the parent swarm's events.
fn first_birth_of(request: u32) -> u32 {
#ifdef SUB_EMITTER
    if request >= params.spawn_count {
        if params.instance_capacity == NONE {
            return params.wanted + (request - params.spawn_count) * params.per_event;
        }
        return parent_event_at(event_entry(request - params.spawn_count)).first_birth;
    }
#endif
    return spawn_first_birth(params.first_spawn + SPAWN_ENTRIES * request);
}

// Finds the spawn of one of the wanted births, with a binary search.
fn spawn_of(wanted: u32) -> Spawn {
    var count = params.spawn_count;
#ifdef SUB_EMITTER
    count += parent_event_entry(0u).y;
#endif
    var request = 0u;
    for (; count > 1u; count -= count / 2u) {
        request += select(0u, count / 2u, first_birth_of(request + count / 2u) <= wanted);
    }
#ifdef SUB_EMITTER
    if request >= params.spawn_count {
        return spawn_of_event(request - params.spawn_count, wanted);
    }
#endif
    return spawn_at(params.first_spawn + SPAWN_ENTRIES * request);
}

// Which of the wanted births the step's `birth`th particle is. If not all fit, they are picked at even intervals from
// a start that differs from step to step, so that all emitters are thinned alike.
fn wanted_index_of(birth: u32) -> u32 {
    let wanted = wanted_births();
    let accepted = accepted_births();
    if accepted == wanted {
        return birth;
    }
    let start = hash_random(params.emission.seed, counters.swarms[place.swarm].serial.x, THINNING_STREAM);
    return min(u32((f32(birth) + start) * (f32(wanted) / f32(accepted))), wanted - 1u);
}

fn give_birth(birth: u32) -> WorkItem {
    let wanted = wanted_index_of(birth);
    var spawn = spawn_of(wanted);
    var emission = params.emission;
#ifdef GENERAL
    if params.is_driven != 0u {
        let block = block_of(spawn.instance);
        spawn.stretch *= driven_stretch(block);
        spawn.speed *= driven_speed(block);
        emission.direction = driven_direction(block);
        emission.spread = driven_spread(block);
    }
#endif
    let born = emit(emission, spawn, wanted - spawn.first_birth, serial_of(birth).x);
#ifdef GENERAL
    if any(born.color != vec2(0u)) {
        spawn.tint = vec3(pack_color(unpack_color(spawn.tint.xy) * unpack_color(born.color)), spawn.tint.z);
    }
#endif
    return begin_newborn(birth, born, spawn.tint, spawn.instance, params.emission.mass, vec3(spawn.labels, spawn.attributes));
}

// The first `counters.len` work items are the old slots, and the rest are births.
fn advance_tile(tile: u32, lane: u32) {
    let len = counters.swarms[place.swarm].len;
    let first = tile * TILE + lane;
#ifdef GENERAL
    var work: WorkItem;
    if first < len {
        work = begin_survivor(first, new_slot(first), source_at(first), Drift());
    } else if first < len + accepted_births() {
        work = give_birth(first - len);
    }
    finish(work);
#else
    if first < len {
        let drift = drift_over(params.dt, params.drag);
        let second = min(first + GROUP_SIZE, len - 1u);
        let one = source_at(first);
        let other = source_at(second);
        let slots = vec2(new_slot(first), new_slot(second));
        finish(begin_survivor(first, slots.x, one, drift));
        if first + GROUP_SIZE < len {
            finish(begin_survivor(second, slots.y, other, drift));
        }
    }
    for (var item = first; item < min(first + TILE, len + accepted_births()); item += GROUP_SIZE) {
        if item >= len {
            finish(give_birth(item - len));
        }
    }
#endif
}

// Reduces the threads' extents over the workgroup, and adds the result to the counters.
fn merge_extent(lane: u32) {
    let word = group_extent(lane, extent);
    if lane < BOUNDS_WORDS && word != 0u {
        atomicMax(&counters.swarms[place.swarm].next_bounds[lane], word);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn advance(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    extent = Extent();
    advance_tile(begin_step_job(group), lane);
    merge_extent(lane);
}

// A substep before the last. No particle is born or removed, so all stay in their slots.
@compute @workgroup_size(GROUP_SIZE)
fn move_in_place(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_step_job(group) * GROUP_SIZE + lane;
    if slot >= counters.swarms[place.swarm].len {
        return;
    }
    let particle = from_stored(particles[place.first_particle + slot]);
    if particle.position_age.w >= 0.0 && activity_in(slot) == INSTANCE_AWAKE {
        let start = Body(particle.position_age.xyz, particle.position_age.w, velocity_of(particle), particle.velocity_serial.w, slot);
        let body = moved_body(begin_move(start, slot, drift_over(params.dt, params.drag)));
        particles[place.first_particle + slot] = to_stored(pack(body.position, select(DOOMED, body.age, body.age >= 0.0), body.velocity, body.serial));
    } else if params.span.x == 0.0 {
        clear_hit(slot);
    }
}

// Gives birth to points from data, which the source side holds with their masses in place of ages.
@compute @workgroup_size(GROUP_SIZE)
fn append(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    extent = Extent();
    let birth = begin_step_job(group) * GROUP_SIZE + lane;
    if birth < accepted_births() {
        let point = source_at(birth);
        let born = Newborn(point.position_age.xyz, velocity_of(point), vec3(0.0), Orientation(NO_ROTATION, 1.0), vec3(0.0), 0.0, 0.0, vec2(0u), vec2(0u));
        // The points share one spawn, but each has attributes of its own.
        let first = spawn_attributes(params.first_spawn);
        let labels = vec3(spawn_labels(params.first_spawn), select(0u, first + birth * ((channels.custom_count + 3u) / 4u), first != 0u));
        var work = begin_newborn(birth, born, vec3(0u), params.points_instance, point.position_age.w, labels);
#ifdef GENERAL
        // A point makes no move. As a constant, that spares compilers all the code for one.
        work.plan.seconds = 0.0;
#endif
        finish(work);
    }
    merge_extent(lane);
}
