// Builds the tree that other swarms search: `list_points`, a sort by Morton keys, `copy_targets`, and `link_level` for each level.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::particle::{DOOMED, NONE, StoredParticle, from_stored, velocity_of}
#import bevy_motes::attributes::{channels, high_serial_of, instance_of, layers_of, load_number, save, save_vector, spawn_scale, tag_of}
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::job::begin_job
#import bevy_motes::frame::{frame_of_slot, frame_scale}
#import bevy_motes::way::{WAY_HAS_START, WAY_HITS, WAY_IS_KILLED, WAY_IS_OLD, WAY_IS_SPENT, WAY_STATE_CHANNEL, way_of, way_state}
#import bevy_motes::targets::{TARGET_ROW_ENTRIES, corners, level_len}

struct CopyParams {
    // The packed address of each number of the behaviour's attributes, and how many there are.
    addresses: array<vec4<u32>, 16>,
    numbers: u32,
    // Three parts of the tree's `TreeShape`.
    slots: u32,
    first_row: u32,
    row_entries: u32,
    // The effect's radius and its mask of layers.
    radius: f32,
    layers: u32,
    // The first entry of the instances' frames, or NONE in world space.
    first_frame: u32,
    // If not 0, the ways of the particles are those of the present step.
    has_moved: u32,
}

// One level of boxes: its number, the slots of the tree, and the first entries of the level below and of this one.
struct LevelParams {
    level: u32,
    slots: u32,
    below: u32,
    first: u32,
}

@group(0) @binding(0) var<uniform> copying: CopyParams;
@group(0) @binding(1) var<uniform> linking: LevelParams;
@group(0) @binding(4) var<storage, read_write> particles: array<StoredParticle>;
@group(0) @binding(5) var<storage, read_write> points: array<vec4<f32>>;
@group(0) @binding(6) var<storage, read_write> points_len: array<u32>;
@group(0) @binding(7) var<storage, read> order: array<u32>;
@group(0) @binding(8) var<storage, read_write> tree: array<vec4<u32>>;

// Starts the ways of a step. It is here because only swarms that meet others or sensors need it.
@compute @workgroup_size(GROUP_SIZE)
fn begin_ways(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    if slot >= counters.swarms[place.swarm].len {
        return;
    }
    let position_age = from_stored(particles[place.first_particle + slot]).position_age;
    let old = way_state(slot);
    let is_over = position_age.w < 0.0 || (old & (WAY_IS_KILLED | WAY_IS_SPENT)) != 0u;
    if is_over && position_age.w >= 0.0 {
        particles[place.first_particle + slot].position_age[3] = DOOMED;
    }
    save_vector(channels.way, slot, position_age.xyz);
    save(channels.way + WAY_STATE_CHANNEL, slot, (old & WAY_HITS) | WAY_HAS_START | select(0u, WAY_IS_OLD, position_age.w > 0.0) | select(0u, WAY_IS_SPENT, is_over));
}

fn is_target(slot: u32) -> bool {
    return slot < counters.swarms[place.swarm].len && particles[place.first_particle + slot].position_age[3] >= 0.0 && (way_state(slot) & (WAY_IS_KILLED | WAY_IS_SPENT)) == 0u;
}

// Gives the sort its input.
@compute @workgroup_size(GROUP_SIZE)
fn list_points(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    if slot == 0u {
        points_len[0] = counters.swarms[place.swarm].len;
    }
    if slot < copying.slots {
        points[slot] = vec4(from_stored(particles[place.first_particle + slot]).position_age.xyz, select(-1.0, 1.0, is_target(slot)));
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn copy_targets(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = begin_job(group) * GROUP_SIZE + lane;
    if index >= level_len(copying.slots, 0u) {
        return;
    }
    let slot = order[min(index, copying.slots - 1u)];
    if index >= copying.slots || !is_target(slot) {
        tree[2u * index] = bitcast<vec4<u32>>(vec4(-1.0));
        return;
    }
    let particle = from_stored(particles[place.first_particle + slot]);
    let way = way_of(slot, particle.position_age.xyz, copying.has_moved != 0u);
    var radius = copying.radius * abs(spawn_scale(slot));
    if copying.first_frame != NONE {
        radius *= abs(frame_scale(frame_of_slot(copying.first_frame, slot)));
    }
    let share = select(select(way.share, 2.0, particle.position_age.w == 0.0), -1.0, way.is_old);
    tree[2u * index] = bitcast<vec4<u32>>(vec4(way.end, radius));
    tree[2u * index + 1u] = bitcast<vec4<u32>>(vec4(way.start, share));
    let row = copying.first_row + copying.row_entries * index;
    tree[row] = vec4(particle.velocity_serial.xyz, layers_of(slot, copying.layers));
    tree[row + 1u] = vec4(particle.velocity_serial.w, high_serial_of(slot), tag_of(slot), slot);
    tree[row + 2u] = vec4(instance_of(slot));
    for (var entry = 0u; 4u * entry < copying.numbers; entry++) {
        let own = copying.addresses[entry];
        tree[row + TARGET_ROW_ENTRIES + entry] = vec4(load_number(own.x, slot), load_number(own.y, slot), load_number(own.z, slot), load_number(own.w, slot));
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn link_level(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    if index >= level_len(linking.slots, linking.level) {
        return;
    }
    var low = vec3(1e37);
    var high = vec3(-1e37);
    for (var child = 8u * index; child < min(8u * index + 8u, level_len(linking.slots, linking.level - 1u)); child++) {
        let box = corners(tree[linking.below + 2u * child], tree[linking.below + 2u * child + 1u], linking.level == 1u);
        low = min(low, box[0]);
        high = max(high, box[1]);
    }
    tree[linking.first + 2u * index] = bitcast<vec4<u32>>(vec4(low, 0.0));
    tree[linking.first + 2u * index + 1u] = bitcast<vec4<u32>>(vec4(high, 0.0));
}
