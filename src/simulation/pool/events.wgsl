// Lists the particles that set off one sub-emitter in the last pass, in the order of their slots.
#import bevy_motes::workgroup::{GROUP_SIZE, group_scan, index_of_group}
#import bevy_motes::particle::{DIED, NONE, VANISHED, Stored, unpacked, velocity_of}
#import bevy_motes::maths::{EVENT_STREAM, TINT_STREAM, dice, hash}
#import bevy_motes::attributes::{color_in, load, load_vector, pack_color, planes, row_of}
#import bevy_motes::tables::{between_keys, row_at}
#import bevy_motes::ledger::ledger

struct Listener {
    tint_keys: vec4<u32>,
    occasion: u32,
    interval: f32,
    chance: f32,
    seed: u32,
    // Which of the effect's sub-emitters it is.
    index: u32,
    dt: f32,
    inherits_tint: u32,
    // The entry of the emitters' rows, or NONE.
    rows: u32,
    tiles: u32,
    first_tile: u32,
}

const BIRTH = 0u;
const DEATH = 1u;
const COLLISION = 2u;

const PER_LANE = 16u;
const TILE = PER_LANE * GROUP_SIZE;
// +Y, packed as a normal.
const UP = 0x7f00u;

@group(0) @binding(0) var<uniform> listener: Listener;
@group(0) @binding(4) var<storage, read> particles: array<Stored>;
// After the events come the counts of the tiles.
@group(0) @binding(6) var<storage, read_write> outbox: array<vec4<u32>>;

fn sets_off(slot: u32) -> bool {
    let age = particles[slot].place[3];
    let is_newborn = slot >= ledger.first_born;
    if age == VANISHED || (is_newborn && age > 1.001 * listener.dt) {
        return false;
    }
    // The margin keeps an interval of a whole number of steps off the edges of steps.
    let beats = floor((vec2(age, max(age - listener.dt, 0.0)) + 0.01 * listener.dt) / listener.interval);
    var happens = age >= 0.0 && beats.x > beats.y;
    if listener.occasion == BIRTH {
        happens = is_newborn;
    } else if listener.occasion == DEATH {
        happens = age == DIED;
    } else if listener.occasion == COLLISION {
        happens = load(planes.hit + 3u, slot) != 0u;
    }
    let seed = listener.seed ^ hash(bitcast<u32>(age));
    return happens && dice(seed, unpacked(particles[slot]).motion.w, EVENT_STREAM + listener.index) < listener.chance;
}

// A bit for each of the lane's slots.
fn events_from(first: u32) -> u32 {
    var mask = 0u;
    for (var slot = first; slot < min(first + PER_LANE, ledger.filled); slot++) {
        mask |= u32(sets_off(slot)) << (slot - first);
    }
    return mask;
}

@compute @workgroup_size(GROUP_SIZE)
fn count_events(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = index_of_group(group);
    let total = group_scan(lane, countOneBits(events_from(tile * TILE + lane * PER_LANE))).total;
    if lane == 0u {
        outbox[listener.first_tile + tile].x = total;
    }
}

fn write_event(at: u32, slot: u32) {
    let particle = unpacked(particles[slot]);
    var position = particle.place.xyz;
    var normal = UP;
    if listener.occasion == COLLISION {
        position = load_vector(planes.hit, slot);
        normal = load(planes.hit + 3u, slot);
    } else if listener.occasion == BIRTH {
        position -= velocity_of(particle) * max(particle.place.w, 0.0);
    }
    var stamp = vec3(0u);
    if listener.inherits_tint != 0u {
        let roll = dice(listener.seed, particle.motion.w, TINT_STREAM);
        var tint = between_keys(listener.tint_keys.x, listener.tint_keys.y, roll) * color_in(planes.stamp, slot) * color_in(planes.paint, slot);
        if listener.rows != NONE {
            tint *= row_at(listener.rows, row_of(slot)).tint;
        }
        stamp = vec3(pack_color(tint), 0u);
    }
    outbox[at] = vec4(bitcast<vec3<u32>>(position), normal);
    outbox[at + 1u] = particle.motion;
    outbox[at + 2u] = vec4(stamp, 0u);
}

// The last tile needs no count, so a swarm of one tile needs only this.
@compute @workgroup_size(GROUP_SIZE)
fn list_events(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = index_of_group(group);
    var earlier = 0u;
    for (var other = lane; other < tile; other += GROUP_SIZE) {
        earlier += outbox[listener.first_tile + other].x;
    }
    let start = group_scan(lane, earlier).total;
    let first = tile * TILE + lane * PER_LANE;
    var mask = events_from(first);
    let sums = group_scan(lane, countOneBits(mask));
    // Those that do not fit here would not fit the child swarm either. They are counted all the same.
    for (var at = 1u + 3u * (start + sums.before); mask != 0u && at < listener.first_tile; at += 3u) {
        write_event(at, first + firstTrailingBit(mask));
        mask &= mask - 1u;
    }
    if tile == listener.tiles - 1u && lane == 0u {
        outbox[0] = vec4(start + sums.total);
    }
}
