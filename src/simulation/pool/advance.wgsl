// One step of a swarm: move and compact the living, add the newborn, mark the dead.
#import bevy_motes::workgroup::{GROUP_SIZE, Extent, extend, group_extent, index_of_group, index_of_thread}
#import bevy_motes::octree::types::{is_in_range, is_measure}
#import bevy_motes::particle::{DIED, DOOMED, NONE, VANISHED, Particle, Stored, pack, packed, unpacked, velocity_of}
#import bevy_motes::maths::{LIFE_STREAM, UNTURNED, dice, from_up, in_range}
#import bevy_motes::attributes::{move_attributes, planes, save, vector_at}
#import bevy_motes::tables::table_at
#import bevy_motes::birth::{Newborn, SPAWN_ENTRIES, Spawn, emit, spawn_at}
#import bevy_motes::step::{Body, Drift, drift_over, drifted, extras, params}
#import bevy_motes::ledger::{add_wide, ledger, mark_dead, rank_among_living}
#import bevy_motes::books::{accepted, close_books, count_page, free_trail, inbox_at, trail_for}
#import bevy_motes::reports::{DEAD, is_silent, report, speaker}
#import bevy_motes::motion::{Flight, fly, forget_hit, plan_newborn, plan_survivor}

// The plain kernel is bound by memory, so each lane loads two particles at once.
#ifdef GENERAL
const PER_LANE = 1u;
#else
const PER_LANE = 2u;
#endif
const TILE = PER_LANE * GROUP_SIZE;

@group(0) @binding(3) var<storage, read> source: array<Stored>;
@group(0) @binding(4) var<storage, read_write> particles: array<Stored>;

// Around the living particles that this thread has stored.
var<private> extent: Extent;

fn is_sound(body: Body) -> bool {
    return is_in_range(body.position) && is_in_range(body.velocity);
}

// `death` is the age to give it if it dies of age or was killed.
fn store(body: Body, sound: bool, death: f32) {
    var age = body.age;
    let emission = params.emission;
    // The margin lets a life of a whole number of steps end on that step, despite rounding.
    let is_old = emission.lifetime.y != 0.0
        && age >= in_range(emission.lifetime, dice(emission.seed, body.serial, LIFE_STREAM)) - 0.01 * params.dt;
    if sound && !is_old && age >= 0.0 {
        let speed = abs(body.velocity);
        extent = extend(extent, body.position);
        extent.speed = max(extent.speed, bitcast<u32>(max(speed.x, max(speed.y, speed.z))));
    } else {
        age = select(VANISHED, death, sound);
        mark_dead(body.slot);
#ifdef GENERAL
        free_trail(body.slot);
        if age == DIED && extras.reports_deaths != 0u {
            speaker = vec2(body.slot, body.serial);
            report(DEAD, body.position, vec4(body.velocity, 0.0), 0u);
        }
#endif
    }
    particles[body.slot] = packed(pack(body.position, age, body.velocity, body.serial));
}

// A particle on its way through the substep. With plain motion it has moved already.
struct Task {
#ifdef GENERAL
    flight: Flight,
    flies: bool,
#endif
    body: Body,
    is_present: bool,
    is_newborn: bool,
    lacks_mass: bool,
    // The age to give it if it dies of age or is killed.
    death: f32,
}

fn task_of(body: Body) -> Task {
    var task: Task;
    task.body = body;
    task.is_present = true;
    task.death = DIED;
    return task;
}

// `index` is the slot that it had when the substep began.
fn set_off(start: Body, index: u32, drift: Drift) -> Task {
    var task = task_of(start);
#ifdef KICK
    if params.span.x == 0.0 {
        task.body.velocity += 0.5 * params.whole_dt * vector_at(planes.accelerations + 3u * index);
    }
#endif
#ifdef GENERAL
    is_silent = false;
    task.flies = is_sound(task.body);
    if task.flies {
        task.flight = plan_survivor(task.body, index);
    }
#else
    task.body = drifted(task.body, params.gravity, drift);
    task.body.age += params.dt;
#endif
    return task;
}

fn moved(task: Task) -> Body {
#ifdef GENERAL
    if task.flies {
        return fly(task.flight);
    }
#endif
    return task.body;
}

fn finish(task: Task) {
    if !task.is_present {
        return;
    }
    let body = moved(task);
    let sound = is_sound(body) && !task.lacks_mass;
    if !sound {
        if task.is_newborn {
            atomicAdd(&ledger.stillborn, 1u);
        } else {
            atomicAdd(&ledger.diverging, 1u);
        }
    }
    store(body, sound, task.death);
}

// Where a slot's particle goes as the gaps close.
fn new_slot(index: u32) -> u32 {
    if params.has_gaps == 0u {
        return index;
    }
    return rank_among_living(index);
}

fn carry_over(index: u32, slot: u32, particle: Particle, drift: Drift) -> Task {
    if particle.place.w < 0.0 && particle.place.w != DOOMED {
        return Task();
    }
    let body = Body(particle.place.xyz, particle.place.w, velocity_of(particle), particle.motion.w, slot);
    move_attributes(index, body.slot);
#ifdef GENERAL
    is_silent = false;
    if body.age == DOOMED && params.span.x == 0.0 {
        forget_hit(body.slot);
    }
#endif
    if params.dt > 0.0 && body.age >= 0.0 {
        return set_off(body, index, drift);
    }
    return task_of(body);
}

fn serial_of(birth: u32) -> vec2<u32> {
    return add_wide(ledger.serial, vec2(birth, 0u));
}

fn admit(birth: u32, born: Newborn, rotation: vec4<f32>, marks: vec4<u32>, mass: f32) -> Task {
    let body = Body(born.position, 0.0, born.velocity, serial_of(birth).x, ledger.alive + birth);
    for (var plane = 0u; plane < planes.count; plane++) {
        var word = select(0u, bitcast<u32>(mass), plane == planes.mass);
        word = select(word, serial_of(birth).y, plane == planes.high_serial);
        word = select(word, marks.w, plane == planes.row);
        if planes.stamp != NONE && plane - planes.stamp < 3u {
            word = marks[plane - planes.stamp];
        }
        if plane == planes.trail {
            word = trail_for(birth);
        }
        save(plane, body.slot, word);
    }
    var task = task_of(body);
    task.is_newborn = true;
    task.lacks_mass = !is_measure(mass);
    task.death = select(DIED, VANISHED, born.steps > 1.0);
    if is_sound(body) {
#ifdef GENERAL
        is_silent = born.steps > 1.0;
        task.flies = true;
        task.flight = plan_newborn(body, born.origin, rotation, born.steps);
#else
        task.body.age = born.steps * params.whole_dt;
        if task.body.age > 0.0 {
            task.body = drifted(task.body, params.gravity, drift_over(task.body.age, params.drag));
        }
#endif
    }
    return task;
}

fn spawn_of(birth: u32) -> Spawn {
#ifdef FED
    if params.requested.y == 0u && birth >= params.requested.x {
        let at = 1u + 3u * ((birth - params.requested.x) / params.per_event);
        let position = bitcast<vec3<f32>>(inbox_at(at).xyz);
        let rotation = from_up(normalize(unpack4x8snorm(inbox_at(at).w).xyz));
        let marks = vec4(inbox_at(at + 2u).xyz, params.shared_row);
        return Spawn(position, birth, position, 1.0, rotation, vec3(1.0), 0.0, bitcast<vec3<f32>>(inbox_at(at + 1u).xyz), 1.0, marks);
    }
#endif
    var at = params.first_spawn;
    for (var count = params.spawn_count; count > 1u; count -= count / 2u) {
        let reach = SPAWN_ENTRIES * (count / 2u);
        at += select(0u, reach, table_at(at + reach).w <= birth);
    }
    return spawn_at(at);
}

fn give_birth(birth: u32) -> Task {
    let spawn = spawn_of(birth);
    let born = emit(params.emission, spawn, birth - spawn.before, serial_of(birth).x);
    return admit(birth, born, spawn.rotation, spawn.marks, params.emission.mass);
}

// The first `ledger.len` work items are the old slots, and the rest are births.
fn advance_tile(tile: u32, own: u32) {
    let len = ledger.len;
    let first = tile * TILE + own;
#ifdef GENERAL
    var task: Task;
    if first < len {
        task = carry_over(first, new_slot(first), unpacked(source[first]), Drift());
    } else if first < len + accepted() {
        task = give_birth(first - len);
    }
    finish(task);
#else
    if first < len {
        let drift = drift_over(params.dt, params.drag);
        let second = min(first + GROUP_SIZE, len - 1u);
        let one = unpacked(source[first]);
        let other = unpacked(source[second]);
        let slots = vec2(new_slot(first), new_slot(second));
        finish(carry_over(first, slots.x, one, drift));
        if first + GROUP_SIZE < len {
            finish(carry_over(second, slots.y, other, drift));
        }
    }
    for (var item = first; item < min(first + TILE, len + accepted()); item += GROUP_SIZE) {
        if item >= len {
            finish(give_birth(item - len));
        }
    }
#endif
}

fn merge_extent(lane: u32) {
    let word = group_extent(lane, extent);
    if lane < 7u && word != 0u {
        atomicMax(&ledger.growing[lane], word);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn advance(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    extent = Extent();
    advance_tile(index_of_group(group), lane);
    merge_extent(lane);
}

// A substep before the last. Nothing is born or buried, so particles stay in their slots.
@compute @workgroup_size(GROUP_SIZE)
fn move_in_place(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot >= ledger.len {
        return;
    }
    let particle = unpacked(particles[slot]);
    if particle.place.w >= 0.0 {
        let start = Body(particle.place.xyz, particle.place.w, velocity_of(particle), particle.motion.w, slot);
        let body = moved(set_off(start, slot, drift_over(params.dt, params.drag)));
        particles[slot] = packed(pack(body.position, select(DOOMED, body.age, body.age >= 0.0), body.velocity, body.serial));
    } else if params.span.x == 0.0 {
        forget_hit(slot);
    }
}

// Gives birth to points from data, which `source` holds with their masses in place of ages.
@compute @workgroup_size(GROUP_SIZE)
fn append(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    extent = Extent();
    let birth = index_of_thread(group, lane);
    if birth < accepted() {
        let point = unpacked(source[birth]);
        let born = Newborn(point.place.xyz, velocity_of(point), vec3(0.0), 0.0);
        finish(admit(birth, born, UNTURNED, vec4(0u, 0u, 0u, params.shared_row), point.place.w));
    }
    merge_extent(lane);
}

// The whole step in one workgroup, for a swarm that fits one page. The dispatches of many such
// swarms then need no barriers between them, and overlap. Slow tiles are shared among several dispatches.
@compute @workgroup_size(GROUP_SIZE)
fn advance_small(@builtin(local_invocation_index) lane: u32) {
    extent = Extent();
    let end_tile = min(params.end_tile, (ledger.len + accepted() + TILE - 1u) / TILE);
    for (var tile = params.first_tile; tile < end_tile; tile++) {
        advance_tile(tile, lane);
    }
    merge_extent(lane);
    if params.end_tile != NONE {
        return;
    }
    storageBarrier();
    let dead = count_page(0u, lane);
    if lane == 0u {
        close_books(dead);
    }
}
