// One step of a swarm: move and compact the living, add the newborn, count the dead.
#import bevy_motes::workgroup::{
    GROUP_SIZE, Extent, Group, Lane, extend, group_extent, group_scan, index_of_group, index_of_lane,
}
#import bevy_motes::octree::types::{is_in_range, is_measure}
#import bevy_motes::particle::{NO_PLANE, Particle, Planes, pack, source_word, target_word, velocity_of}
#import bevy_motes::birth::{Emission, Spawn, emit, lifetime_of}
#import bevy_motes::ledger::{Ledger, PAGE, add_wide}

struct Params {
    emission: Emission,
    gravity: vec3<f32>,
    drag: f32,
    // How many particles ask to be born, in 64 bits.
    requested: vec2<u32>,
    // This step's rows of `spawns`.
    first_spawn: u32,
    spawn_count: u32,
    dt: f32,
    // The pages of the ledger that may be in use.
    pages: u32,
    // If not 0, the octree reorders the living after each pass, which leaves no gaps.
    has_tree: u32,
}

const PER_LANE = 4u;
const TILE = PER_LANE * GROUP_SIZE;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<uniform> planes: Planes;
@group(0) @binding(2) var<storage, read_write> ledger: Ledger;
@group(0) @binding(3) var<storage, read> source: array<Particle>;
@group(0) @binding(4) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(5) var<storage, read_write> attributes: array<u32>;
@group(0) @binding(6) var<storage, read> spawns: array<Spawn>;
@group(0) @binding(7) var<storage, read> accelerations: array<f32>;

// The box around the living particles that this thread has stored.
var<private> extent: Extent;

// The exact motion under uniform gravity and drag, over some time.
struct Drift {
    time: f32,
    decay: f32,
    // The integral of the decay over that time, and the integral of that.
    once: f32,
    twice: f32,
}

fn drift_over(time: f32) -> Drift {
    let z = params.drag * time;
    if z < 0.25 {
        // The closed forms lose their digits here.
        let twice = 0.5 - z * (1.0 / 6.0 - z * (1.0 / 24.0 - z * (1.0 / 120.0 - z * (1.0 / 720.0 - z / 5040.0))));
        let once = 1.0 - z * twice;
        return Drift(time, 1.0 - z * once, once * time, twice * time * time);
    }
    let decay = exp(-min(z, 80.0));
    let once = (1.0 - decay) / params.drag;
    return Drift(time, decay, once, (time - once) / params.drag);
}

fn moved(particle: Particle, velocity: vec3<f32>, drift: Drift) -> Particle {
    return pack(
        particle.place.xyz + (velocity * drift.once + params.gravity * drift.twice),
        particle.place.w + drift.time,
        velocity * drift.decay + params.gravity * drift.once,
        particle.motion.w,
    );
}

fn is_sound(particle: Particle) -> bool {
    return is_in_range(particle.place.xyz) && is_in_range(velocity_of(particle));
}

fn store(slot: u32, particle: Particle, sound: bool) {
    var stored = particle;
    // The margin lets a life of a whole number of steps end on that step, despite rounding.
    let is_old = params.emission.is_mortal != 0u
        && particle.place.w >= lifetime_of(params.emission, particle.motion.w) - 0.01 * params.dt;
    if sound && !is_old {
        extent = extend(extent, particle.place.xyz);
    } else {
        stored.place.w = -1.0;
        atomicOr(&ledger.words[slot / 32u].dying, 1u << (slot % 32u));
    }
    particles[slot] = stored;
}

fn carry_over(index: u32, particle: Particle, drift: Drift) {
    if particle.place.w < 0.0 {
        return;
    }
    var slot = index;
    if params.has_tree == 0u {
        let word = index / 32u;
        let earlier = ledger.words[word].dead & ((1u << (index % 32u)) - 1u);
        slot -= ledger.words[word / PAGE * PAGE].page + ledger.words[word].before + countOneBits(earlier);
    }
    var next = particle;
    if params.dt > 0.0 {
        var velocity = velocity_of(particle);
#ifdef KICK
        let at = 3u * index;
        velocity += 0.5 * params.dt * vec3(accelerations[at], accelerations[at + 1u], accelerations[at + 2u]);
#endif
        next = moved(particle, velocity, drift);
    }
    let sound = is_sound(next);
    if !sound {
        atomicAdd(&ledger.diverging, 1u);
    }
    store(slot, next, sound);
    for (var plane = 0u; plane < planes.count; plane++) {
        attributes[target_word(planes, plane, slot)] = attributes[source_word(planes, plane, index)];
    }
}

// How many of those who ask get a place.
fn accepted() -> u32 {
    let room = planes.capacity - ledger.alive;
    return select(room, min(params.requested.x, room), params.requested.y == 0u);
}

fn serial_of(birth: u32) -> vec2<u32> {
    return add_wide(ledger.serial, vec2(birth, 0u));
}

fn store_newborn(birth: u32, particle: Particle, mass: f32) {
    let slot = ledger.alive + birth;
    let sound = is_sound(particle) && is_measure(mass);
    if !sound {
        atomicAdd(&ledger.stillborn, 1u);
    }
    store(slot, particle, sound);
    if planes.mass != NO_PLANE {
        attributes[target_word(planes, planes.mass, slot)] = bitcast<u32>(mass);
    }
    if planes.high_serial != NO_PLANE {
        attributes[target_word(planes, planes.high_serial, slot)] = serial_of(birth).y;
    }
}

fn give_birth(birth: u32) {
    var row = params.first_spawn;
    for (var count = params.spawn_count; count > 1u; count -= count / 2u) {
        row += select(0u, count / 2u, spawns[row + count / 2u].before <= birth);
    }
    let serial = serial_of(birth).x;
    let born = emit(params.emission, spawns[row], birth - spawns[row].before, serial);
    let particle = pack(born.position, 0.0, born.velocity, serial);
    store_newborn(birth, moved(particle, born.velocity, drift_over(born.remaining * params.dt)), params.emission.mass);
}

// The first `ledger.len` work items are the old slots, and the rest are births.
fn advance_tile(tile: u32, own: u32) {
    let len = ledger.len;
    let first = tile * TILE + own;
    if first < len {
        let drift = drift_over(params.dt);
        var held: array<Particle, PER_LANE>;
        for (var k = 0u; k < PER_LANE; k++) {
            held[k] = source[min(first + k * GROUP_SIZE, len - 1u)];
        }
        for (var k = 0u; k < PER_LANE; k++) {
            if first + k * GROUP_SIZE < len {
                carry_over(first + k * GROUP_SIZE, held[k], drift);
            }
        }
    }
    for (var item = first; item < min(first + TILE, len + accepted()); item += GROUP_SIZE) {
        if item >= len {
            give_birth(item - len);
        }
    }
}

fn merge_extent(lane: Lane) {
    let word = group_extent(lane, extent);
    if index_of_lane(lane) < 6u && word != 0u {
        atomicMax(&ledger.growing[index_of_lane(lane)], word);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn advance(group: Group, lane: Lane) {
    extent = Extent();
    advance_tile(index_of_group(group), index_of_lane(lane));
    merge_extent(lane);
}

// Gives birth to points from data, which `source` holds with their masses in place of ages.
@compute @workgroup_size(GROUP_SIZE)
fn append(group: Group, lane: Lane) {
    extent = Extent();
    let birth = index_of_group(group) * GROUP_SIZE + index_of_lane(lane);
    if birth < accepted() {
        let point = source[birth];
        let particle = Particle(vec4(point.place.xyz, 0.0), vec4(point.motion.xyz, serial_of(birth).x));
        store_newborn(birth, particle, point.place.w);
    }
    merge_extent(lane);
}

// Returns the dead in the page.
fn count_page(page: u32, lane: Lane) -> u32 {
    let word = page * PAGE + index_of_lane(lane);
    let exists = word * 32u < planes.capacity;
    var dead = 0u;
    if exists {
        dead = atomicExchange(&ledger.words[word].dying, 0u);
    }
    let sums = group_scan(lane, countOneBits(dead));
    if exists {
        ledger.words[word].dead = dead;
        ledger.words[word].before = sums.before;
    }
    return sums.total;
}

@compute @workgroup_size(GROUP_SIZE)
fn count_dead(group: Group, lane: Lane) {
    let total = count_page(group.id.x, lane);
    if index_of_lane(lane) == 0u {
        ledger.words[group.id.x * PAGE].page = total;
    }
}

// One thread.
fn close_books(dead: u32) {
    let born = accepted();
    ledger.first_born = ledger.alive;
    ledger.filled = ledger.alive + born;
    ledger.alive = ledger.filled - dead;
    ledger.len = select(ledger.filled, ledger.alive, params.has_tree != 0u);
    ledger.draw = vec4(6u * ledger.len, 1u, 0u, 0u);
    ledger.serial = add_wide(ledger.serial, params.requested);
    ledger.spawned = add_wide(ledger.spawned, vec2(born - atomicExchange(&ledger.stillborn, 0u), 0u));
    ledger.diverged = add_wide(ledger.diverged, vec2(atomicExchange(&ledger.diverging, 0u), 0u));
    for (var i = 0u; i < 6u; i++) {
        ledger.bounds[i] = atomicExchange(&ledger.growing[i], 0u);
    }
}

// One workgroup.
@compute @workgroup_size(GROUP_SIZE)
fn tally(lane: Lane) {
    let share = params.pages / GROUP_SIZE + 1u;
    let first = index_of_lane(lane) * share;
    let end = min(first + share, params.pages);
    var sum = 0u;
    for (var page = first; page < end; page++) {
        sum += ledger.words[page * PAGE].page;
    }
    let sums = group_scan(lane, sum);
    var before = sums.before;
    for (var page = first; page < end; page++) {
        let total = ledger.words[page * PAGE].page;
        ledger.words[page * PAGE].page = before;
        before += total;
    }
    if index_of_lane(lane) == 0u {
        close_books(sums.total);
    }
}

// The whole step in one workgroup, for a swarm that fits one page. The dispatches of many such
// swarms then need no barriers between them, and overlap.
@compute @workgroup_size(GROUP_SIZE)
fn advance_small(lane: Lane) {
    extent = Extent();
    for (var tile = 0u; tile * TILE < ledger.len + accepted(); tile++) {
        advance_tile(tile, index_of_lane(lane));
    }
    merge_extent(lane);
    storageBarrier();
    let dead = count_page(0u, lane);
    if index_of_lane(lane) == 0u {
        close_books(dead);
    }
}
