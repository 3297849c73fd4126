// Finds particles by their serial numbers or by where they are, to change them or to say what they are.
//
// `id.rs` and `edit.rs` describe the records. `kernels.rs` appends their word offsets, and the `EDIT_*` and `VOLUME_*` constants.
#import bevy_motes::workgroup::{GROUP_SIZE}
#import bevy_motes::particle::{DOOMED, StoredParticle, from_stored, pack, to_stored, velocity_of}
#import bevy_motes::maths::unrotate
#import bevy_motes::attributes::{channels, high_serial_of, instance_of, layers_of, load, load_number, save_number, tag_of}
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::job::begin_job

struct ParticleRef {
    serial: vec2<u32>,
    kills: u32,
    velocity: vec3<f32>,
}

struct Sighting {
    serial: vec2<u32>,
    is_found: u32,
    instance: u32,
    position: vec3<f32>,
    tag: u32,
    velocity: vec3<f32>,
}

struct EditRow {
    serial: vec2<u32>,
    order: u32,
    address: u32,
    op: u32,
    value: u32,
    layers: u32,
    count: u32,
}

struct VolumeRecord {
    origin: vec3<f32>,
    reach: f32,
    turn: vec4<f32>,
    half_size: vec3<f32>,
    kind: u32,
    depth: f32,
    layers: u32,
    first_edit: u32,
    edits: u32,
    count: u32,
}

struct ListParams {
    // The words of all rows together, and of one.
    end: u32,
    stride: u32,
    volumes: u32,
    // The effect's mask of layers.
    layers: u32,
}

@group(0) @binding(0) var<uniform> list_params: ListParams;
@group(0) @binding(3) var<storage, read_write> list: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> particles: array<StoredParticle>;

fn word(at: u32) -> u32 {
    return atomicLoad(&list[at]);
}

fn vector(at: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(vec3(word(at), word(at + 1u), word(at + 2u)));
}

fn set_vector(at: u32, value: vec3<f32>) {
    atomicStore(&list[at], bitcast<u32>(value.x));
    atomicStore(&list[at + 1u], bitcast<u32>(value.y));
    atomicStore(&list[at + 2u], bitcast<u32>(value.z));
}

fn is_alive(slot: u32) -> bool {
    return slot < counters.swarms[place.swarm].len && particles[place.first_particle + slot].position_age[3] >= 0.0;
}

fn serial_in(slot: u32) -> vec2<u32> {
    return vec2(from_stored(particles[place.first_particle + slot]).velocity_serial.w, high_serial_of(slot));
}

// The first word of the first row whose serial number is this one or a later one, by a binary search.
fn first_row_from(serial: vec2<u32>) -> u32 {
    var first = 0u;
    for (var end = list_params.end / list_params.stride; first < end;) {
        let middle = (first + end) / 2u;
        let high = word(middle * list_params.stride + 1u);
        if high < serial.y || (high == serial.y && word(middle * list_params.stride) < serial.x) {
            first = middle + 1u;
        } else {
            end = middle;
        }
    }
    return first * list_params.stride;
}

fn is_row_of(row: u32, serial: vec2<u32>) -> bool {
    return row < list_params.end && word(row) == serial.x && word(row + 1u) == serial.y;
}

@compute @workgroup_size(GROUP_SIZE)
fn apply_commands(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    if !is_alive(slot) {
        return;
    }
    let row = first_row_from(serial_in(slot));
    if is_row_of(row, serial_in(slot)) {
        let particle = from_stored(particles[place.first_particle + slot]);
        let age = select(particle.position_age.w, DOOMED, word(row + PARTICLE_REF_KILLS) != 0u);
        let velocity = velocity_of(particle) + vector(row + PARTICLE_REF_VELOCITY);
        particles[place.first_particle + slot] = to_stored(pack(particle.position_age.xyz, age, velocity, particle.velocity_serial.w));
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn locate(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    if !is_alive(slot) {
        return;
    }
    let row = first_row_from(serial_in(slot));
    if is_row_of(row, serial_in(slot)) {
        let particle = from_stored(particles[place.first_particle + slot]);
        atomicStore(&list[row + SIGHTING_IS_FOUND], 1u);
        atomicStore(&list[row + SIGHTING_INSTANCE], instance_of(slot));
        atomicStore(&list[row + SIGHTING_TAG], tag_of(slot));
        set_vector(row + SIGHTING_POSITION, particle.position_age.xyz);
        set_vector(row + SIGHTING_VELOCITY, velocity_of(particle));
        for (var channel = 0u; channel < list_params.stride - SIGHTING_WORDS; channel++) {
            atomicStore(&list[row + SIGHTING_WORDS + channel], load(channels.custom + channel, slot));
        }
    }
}

fn edited(old: u32, op: u32, value: u32) -> u32 {
    let sum = old + value;
    if op == EDIT_ADD_FLOAT {
        return bitcast<u32>(bitcast<f32>(old) + bitcast<f32>(value));
    } else if op == EDIT_ADD_SIGNED {
        // It has overflowed if its sign differs from those of both terms.
        return select(sum, 0x7fffffffu + (old >> 31u), ((sum ^ old) & (sum ^ value)) >> 31u != 0u);
    } else if op == EDIT_ADD_UNSIGNED {
        return select(sum, 0xffffffffu, sum < old);
    } else if op == EDIT_SUBTRACT_UNSIGNED {
        return old - min(old, value);
    }
    return value;
}

fn apply_edit(row: u32, slot: u32) {
    let address = word(row + EDIT_ROW_ADDRESS);
    save_number(address, slot, edited(load_number(address, slot), word(row + EDIT_ROW_OP), word(row + EDIT_ROW_VALUE)));
}

fn is_for_layers(layers: u32, own: u32) -> bool {
    return layers == 0xffffffffu || (layers & own) != 0u;
}

fn contains(volume: u32, position: vec3<f32>) -> bool {
    let offset = (position - vector(volume + VOLUME_RECORD_ORIGIN)) * vec3(1.0, 1.0, bitcast<f32>(word(volume + VOLUME_RECORD_DEPTH)));
    let reach = bitcast<f32>(word(volume + VOLUME_RECORD_REACH));
    if dot(offset, offset) > reach * reach {
        return false;
    }
    let kind = word(volume + VOLUME_RECORD_KIND);
    let turn = vec4(vector(volume + VOLUME_RECORD_TURN), bitcast<f32>(word(volume + VOLUME_RECORD_TURN + 3u)));
    if kind == VOLUME_CUBOID {
        return all(abs(unrotate(turn, offset)) <= vector(volume + VOLUME_RECORD_HALF_SIZE));
    }
    return kind == VOLUME_SPHERE || dot(offset, turn.xyz) >= turn.w * length(offset);
}

// Gives each particle its own edits and those of the volumes that it is in, in the order in which they were asked for.
@compute @workgroup_size(GROUP_SIZE)
fn apply_edits(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    if !is_alive(slot) {
        return;
    }
    let position = from_stored(particles[place.first_particle + slot]).position_age.xyz;
    let layers = layers_of(slot, list_params.layers);
    let serial = serial_in(slot);
    var row = first_row_from(serial);
    for (var index = 0u; index <= list_params.volumes; index++) {
        for (; is_row_of(row, serial) && word(row + EDIT_ROW_ORDER) <= index; row += EDIT_ROW_WORDS) {
            if is_for_layers(word(row + EDIT_ROW_LAYERS), layers) {
                apply_edit(row, slot);
                atomicStore(&list[row + EDIT_ROW_COUNT], 1u);
            }
        }
        let volume = list_params.end + VOLUME_RECORD_WORDS * index;
        if index < list_params.volumes && contains(volume, position) && is_for_layers(word(volume + VOLUME_RECORD_LAYERS), layers) {
            for (var edit = 0u; edit < word(volume + VOLUME_RECORD_EDITS); edit++) {
                apply_edit(word(volume + VOLUME_RECORD_FIRST_EDIT) + EDIT_ROW_WORDS * edit, slot);
            }
            atomicAdd(&list[volume + VOLUME_RECORD_COUNT], 1u);
        }
    }
}
