// Adds a swarm's particles to the totals of the sensors that they are in, or lists them. `kernels.rs` appends `DEPTH_ROUNDS`.
#import bevy_motes::workgroup::{GROUP_SIZE}
#import bevy_motes::particle::{DIED, NONE, StoredParticle, from_stored, velocity_of}
#import bevy_motes::maths::{NO_ROTATION, unrotate}
#import bevy_motes::attributes::{channels, high_serial_of, instance_of, layers_of, load, tag_of}
#import bevy_motes::way::way_of
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::job::begin_job
#ifdef IN_SLAB
#import bevy_motes::job::{job_entry, job_records}
#endif
#import bevy_motes::scene::{MOST_WORK, SWEEP_WORK, scene_at, work_left}
#import bevy_motes::bvh::next_item
#import bevy_motes::sweep::{MISS, swept_sphere}
#import bevy_motes::shape::{ShapeRecord, has_triangles, nearest_on, sweep_shape}
#import bevy_motes::collider::{COLLIDER_RECORD_ENTRIES, collider_layers, collider_listener, collider_motion, collider_start_position, collider_start_rotation, pose_at, shape_of}
#import bevy_motes::feedback::{EVENT_RECORD_WORDS, SENSOR_TOTALS_COUNT, SENSOR_TOTALS_OFFSETS, SENSOR_TOTALS_VELOCITIES, SENSOR_TOTALS_WORDS, EventRecord, add_vector, add_word, set_word, write_record}

struct SenseParams {
    // The entries of the part of the sensors' tree that this dispatch walks.
    first_node: u32,
    end_node: u32,
    // A mask of the effect's layers.
    layers: u32,
    // The entry of the scene that holds the swarm's number of slots, if the kernel is not given its counters.
    len_entry: u32,
    // For a list: the records that it has room for, the words of each, and the number that marks them as this swarm's.
    room: u32,
    stride: u32,
    source: u32,
    // If not 0, the ways of the particles are those of the present step.
    has_moved: u32,
}

#ifdef IN_SLAB
var<private> sensing: SenseParams;
#else
@group(0) @binding(0) var<uniform> sensing: SenseParams;
#endif
@group(0) @binding(4) var<storage, read> particles: array<StoredParticle>;

// The thread's slot, or NONE if that is not in use.
fn begin_sensing(group: vec3<u32>, lane: u32) -> u32 {
    let slot = begin_job(group) * GROUP_SIZE + lane;
#ifdef IN_SLAB
    sensing = sense_params_at(job_records);
#endif
    // The CPU bounds the walk, by giving each dispatch a part of the tree. The budget is for compounds and triangles.
    work_left = i32(sensing.end_node - sensing.first_node) + MOST_WORK;
#ifdef LEN_IN_SCENE
    return select(NONE, slot, slot < scene_at(sensing.len_entry).x);
#else
    return select(NONE, slot, slot < counters.swarms[place.swarm].len);
#endif
}

#ifdef TRIANGLES
// Whether a line of a part's own frame starts in its triangles or passes through them.
fn meets_triangles(shape: ShapeRecord, start: vec3<f32>, end: vec3<f32>) -> bool {
    return sweep_shape(shape, swept_sphere(start, end - start, 0.0, vec3(0.0), NO_ROTATION)).at != MISS;
}
#endif

// The part that follows another of a sensor, or NONE.
fn next_part(part: u32) -> u32 {
    let next = part + COLLIDER_RECORD_ENTRIES;
    if collider_listener(next) != collider_listener(part) || work_left < 0 {
        return NONE;
    }
    work_left -= SWEEP_WORK;
    return next;
}

// Whether a position is in any part of a sensor.
fn holds(item: u32, position: vec3<f32>) -> bool {
    var is_inside = false;
    for (var part = item; part != NONE && !is_inside; part = next_part(part)) {
        let shape = shape_of(part);
        let own = unrotate(collider_start_rotation(part), position - collider_start_position(part));
#ifdef TRIANGLES
        if has_triangles(shape) {
            is_inside = meets_triangles(shape, own, own);
            continue;
        }
#endif
        is_inside = nearest_on(shape, own).w <= 0.0;
    }
    return is_inside;
}

@compute @workgroup_size(GROUP_SIZE)
fn sense(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_sensing(group, lane);
    if slot == NONE || particles[place.first_particle + slot].position_age[3] < 0.0 {
        return;
    }
    let position = from_stored(particles[place.first_particle + slot]).position_age.xyz;
    let layers = layers_of(slot, sensing.layers);
    var cursor = sensing.first_node;
    for (var item = next_item(&cursor, sensing.end_node, position, position); item != NONE; item = next_item(&cursor, sensing.end_node, position, position)) {
        let offset = position - collider_start_position(item);
        if (collider_layers(item) & layers) != 0u && holds(item, position) {
            let totals = SENSOR_TOTALS_WORDS * collider_listener(item);
            add_word(totals + SENSOR_TOTALS_COUNT, 1u);
            add_vector(totals + SENSOR_TOTALS_OFFSETS, offset);
            add_vector(totals + SENSOR_TOTALS_VELOCITIES, velocity_of(from_stored(particles[place.first_particle + slot])));
        }
    }
}

// Whether a line of a part's own frame starts inside it, dips into it, and ends inside it.
fn passage(item: u32, start: vec3<f32>, end: vec3<f32>) -> vec3<bool> {
    let shape = shape_of(item);
    var inside = vec3(false);
#ifdef TRIANGLES
    if has_triangles(shape) {
        for (var round = 0u; round < 3u; round++) {
            let meets = meets_triangles(shape, select(start, end, round == 2u), select(end, start, round == 0u));
            inside = vec3(inside.yz, meets);
        }
        return inside;
    }
#endif
    var span = vec2(0.0, 1.0);
    // The distance from a convex shape has one lowest point. The first round looks at the ends.
    for (var round = 0u; round <= DEPTH_ROUNDS && !any(inside); round++) {
        let shares = select(mix(span.xx, span.yy, vec2(1.0, 2.0) / 3.0), span, round == 0u);
        let distances = vec2(nearest_on(shape, start + (end - start) * shares.x).w, nearest_on(shape, select(start + (end - start) * shares.y, end, round == 0u)).w);
        inside = select(vec3(false, any(distances < vec2(0.0)), false), vec3(distances.x <= 0.0, false, distances.y <= 0.0), round == 0u);
        span = select(select(vec2(shares.x, span.y), vec2(span.x, shares.y), distances.x < distances.y), span, round == 0u);
    }
    return inside;
}

// Lists the particles that are inside a sensor, or have been in this step without being there at its start. The list's first
// word counts them. `sensor_events.rs` describes the records.
@compute @workgroup_size(GROUP_SIZE)
fn watch(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_sensing(group, lane);
    if slot == NONE {
        return;
    }
    let particle = from_stored(particles[place.first_particle + slot]);
    let is_alive = particle.position_age.w >= 0.0;
    if !is_alive && (particle.position_age.w != DIED || sensing.has_moved == 0u) {
        return;
    }
    let way = way_of(slot, particle.position_age.xyz, sensing.has_moved != 0u);
    let layers = layers_of(slot, sensing.layers);
    var cursor = sensing.first_node;
    loop {
        let item = next_item(&cursor, sensing.end_node, min(way.start, way.end), max(way.start, way.end));
        if item == NONE {
            break;
        }
        var inside = vec3(false);
        for (var part = item; part != NONE; part = next_part(part)) {
            let first = pose_at(collider_motion(part), way.share);
            let last = pose_at(collider_motion(part), 1.0);
            inside |= passage(part, unrotate(first.rotation, way.start - first.position), unrotate(last.rotation, way.end - last.position));
        }
        let stays = inside.z && is_alive;
        if (collider_layers(item) & layers) != 0u && (stays || (any(inside) && !(inside.x && way.is_old))) {
            let index = add_word(0u, 1u);
            if index < sensing.room {
                let at = 1u + sensing.stride * index;
                let serial = vec2(particle.velocity_serial.w, high_serial_of(slot));
                write_record(at, EventRecord(way.end, 0u, vec4(f32(stays)), serial, sensing.source, collider_listener(item), instance_of(slot), tag_of(slot)));
                for (var channel = 0u; channel < channels.custom_count; channel++) {
                    set_word(at + EVENT_RECORD_WORDS + channel, load(channels.custom + channel, slot));
                }
            }
        }
    }
}
