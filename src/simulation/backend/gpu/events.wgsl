// Lists the particles that triggered one sub-emitter in the last pass, in the order of their slots.
#import bevy_motes::workgroup::{GROUP_SIZE, group_scan}
#import bevy_motes::particle::{DIED, NONE, VANISHED, StoredParticle, from_stored, velocity_of}
#import bevy_motes::maths::{EVENT_STREAM, TINT_STREAM, Orientation, around, from_up, hash, hash_random, orient, unorient}
#import bevy_motes::attributes::{HIT_NORMAL_CHANNEL, TINT_SIZE_CHANNEL, channels, color_in, instance_of, load, load_vector, tag_of, pack_color}
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::job::begin_job
#ifdef IN_SLAB
#import bevy_motes::job::{job_entry, job_records}
#endif
#import bevy_motes::curve::{KeyframeCurve, interpolate_keys}
#import bevy_motes::spawn::{FIRST_EVENT_ENTRY, SPAWN_EVENT_ENTRIES, SpawnEvent, spawn_event_words}
#import bevy_motes::instance::{INSTANCE_AWAKE, activity_of, nth_instance}
#import bevy_motes::frame::{frame_of_slot, world_orientation}

struct SubEmitterParams {
    tint: KeyframeCurve,
    // Where the new particles start, within the orientation of their parent.
    rotation: vec4<f32>,
    offset: vec3<f32>,
    scale: f32,
    // One of the `OCCASION_*` constants, which `kernels.rs` appends.
    occasion: u32,
    // The seconds between the events of one particle, for `OCCASION_EVERY`.
    interval: f32,
    chance: f32,
    seed: u32,
    // Which of the effect's sub-emitters it is.
    index: u32,
    dt: f32,
    inherits_tint: u32,
    // The first entry of the emitter instances in the tables, or NONE.
    first_instance: u32,
    // The same if any instance is not awake, or else NONE.
    first_activity: u32,
    // So many events fill the sub-emitter's swarm. Of twice as many or more, only some are listed, at even intervals.
    enough: u32,
    tiles: u32,
    // The entries of `spawn_events` at which the list and the counts of the tiles start.
    first_entry: u32,
    first_tile: u32,
    // The first entry of the instances' frames, or NONE in world space.
    first_frame: u32,
    // The length of a step when the game is not slowed.
    usual_dt: f32,
    // If not 0, no time went by in the pass, so only the newborn and the killed can have events.
    holds_survivors: u32,
    // The age from which the intervals count, and the most events of one particle.
    start: f32,
    most_events: f32,
    padding: vec2<u32>,
}

const PER_LANE = 16u;
const TILE = PER_LANE * GROUP_SIZE;

#ifdef IN_SLAB
var<private> sub_emitter: SubEmitterParams;
#else
@group(0) @binding(0) var<uniform> sub_emitter: SubEmitterParams;
#endif
@group(0) @binding(4) var<storage, read> particles: array<StoredParticle>;
// The counts of events, their records, and then the count of each tile.
@group(0) @binding(6) var<storage, read_write> spawn_events: array<vec4<u32>>;

fn begin_event_job(group: vec3<u32>) -> u32 {
    let tile = begin_job(group);
#ifdef IN_SLAB
    sub_emitter = sub_emitter_params_at(job_records);
#endif
    return tile;
}

fn has_event(slot: u32) -> bool {
    let age = particles[place.first_particle + slot].position_age[3];
    let is_newborn = slot >= counters.swarms[place.swarm].first_born;
    if age == VANISHED || select(sub_emitter.holds_survivors != 0u && age != DIED, age > 1.001 * sub_emitter.dt, is_newborn) {
        return false;
    }
    // The margin keeps an interval of a whole number of steps off the edges of steps.
    let ages = vec2(age, max(age - sub_emitter.dt, 0.0)) - sub_emitter.start + 0.01 * sub_emitter.usual_dt;
    let periods = clamp(floor(ages / sub_emitter.interval), vec2(0.0), vec2(sub_emitter.most_events));
    var happens = age >= 0.0 && periods.x > periods.y;
    if sub_emitter.occasion == OCCASION_EVERY {
        happens = happens && activity_of(sub_emitter.first_activity, instance_of(slot)) == INSTANCE_AWAKE;
    } else if sub_emitter.occasion == OCCASION_BIRTH {
        happens = is_newborn;
    } else if sub_emitter.occasion == OCCASION_DEATH {
        happens = age == DIED;
    } else if sub_emitter.occasion == OCCASION_COLLISION {
        happens = load(channels.hit + HIT_NORMAL_CHANNEL, slot) != 0u;
    }
    let seed = sub_emitter.seed ^ hash(bitcast<u32>(age));
    return happens && hash_random(seed, from_stored(particles[place.first_particle + slot]).velocity_serial.w, EVENT_STREAM + sub_emitter.index) < sub_emitter.chance;
}

// A bit for each of a thread's slots from `first` on, which is set if that slot has an event.
fn events_from(first: u32) -> u32 {
    var mask = 0u;
    for (var slot = first; slot < min(first + PER_LANE, counters.swarms[place.swarm].filled); slot++) {
        mask |= u32(has_event(slot)) << (slot - first);
    }
    return mask;
}

@compute @workgroup_size(GROUP_SIZE)
fn count_events(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = begin_event_job(group);
    let total = group_scan(lane, countOneBits(events_from(tile * TILE + lane * PER_LANE))).total;
    if lane == 0u {
        spawn_events[sub_emitter.first_tile + tile].x = total;
    }
}

fn write_event(at: u32, slot: u32) {
    let particle = from_stored(particles[place.first_particle + slot]);
    var position = particle.position_age.xyz;
    var age = 0.0;
    var orientation = world_orientation(frame_of_slot(sub_emitter.first_frame, slot), slot);
    if sub_emitter.occasion == OCCASION_COLLISION {
        position = load_vector(channels.hit, slot);
        let normal = unpack4x8snorm(load(channels.hit + HIT_NORMAL_CHANNEL, slot)).xyz;
        orientation = around(orientation, Orientation(from_up(normalize(unorient(orientation, normal))), 1.0));
    } else if sub_emitter.occasion == OCCASION_BIRTH {
        age = max(particle.position_age.w, 0.0);
        position -= velocity_of(particle) * age;
    }
    position += orient(orientation, sub_emitter.offset);
    orientation = around(orientation, Orientation(sub_emitter.rotation, sub_emitter.scale));
    var packed_tint = vec3(0u);
    if sub_emitter.inherits_tint != 0u {
        let random = hash_random(sub_emitter.seed, particle.velocity_serial.w, TINT_STREAM);
        var tint = interpolate_keys(sub_emitter.tint.first_key, sub_emitter.tint.random_keys, random) * color_in(channels.spawn_tint, slot) * color_in(channels.behaviour_tint, slot);
        if sub_emitter.first_instance != NONE {
            tint *= nth_instance(sub_emitter.first_instance, instance_of(slot)).tint;
        }
        packed_tint = vec3(pack_color(tint), 0u);
    }
    if channels.spawn_tint != NONE {
        packed_tint.z = load(channels.spawn_tint + TINT_SIZE_CHANNEL, slot);
    }
    var labels = vec2(tag_of(slot), 0u);
    if channels.layers != NONE {
        labels.y = load(channels.layers, slot);
    }
    let words = spawn_event_words(SpawnEvent(position, orientation.scale, velocity_of(particle), instance_of(slot), packed_tint, 0u, orientation.rotation, age, labels));
    for (var entry = 0u; entry < SPAWN_EVENT_ENTRIES; entry++) {
        spawn_events[at + entry] = vec4(words[4u * entry], words[4u * entry + 1u], words[4u * entry + 2u], words[4u * entry + 3u]);
    }
}

// Writes the events at the places that a prefix sum gives them. A swarm of one tile needs only this kernel.
@compute @workgroup_size(GROUP_SIZE)
fn list_events(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = begin_event_job(group);
    var earlier = 0u;
    var later = 0u;
    for (var other = lane; other < sub_emitter.tiles; other += GROUP_SIZE) {
        let count = spawn_events[sub_emitter.first_tile + other].x;
        earlier += select(0u, count, other < tile);
        later += select(0u, count, other > tile);
    }
    let start = group_scan(lane, earlier).total;
    let first = tile * TILE + lane * PER_LANE;
    var mask = events_from(first);
    let sums = group_scan(lane, countOneBits(mask));
    let total = start + sums.total + group_scan(lane, later).total;
    let stride = max(total / sub_emitter.enough, 1u);
    let phase = hash(counters.swarms[place.swarm].serial.x ^ total) % stride;
    for (var event = start + sums.before; mask != 0u; event++) {
        if event % stride == phase {
            write_event(sub_emitter.first_entry + FIRST_EVENT_ENTRY + SPAWN_EVENT_ENTRIES * (event / stride), first + firstTrailingBit(mask));
        }
        mask &= mask - 1u;
    }
    if tile == 0u && lane == 0u {
        spawn_events[sub_emitter.first_entry] = vec4(total, (total + stride - 1u - phase) / stride, 0u, 0u);
    }
}
