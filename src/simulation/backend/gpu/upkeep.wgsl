// The passes that let a swarm's memory shrink or move, and that which moves its particles with the world's origin.
#import bevy_motes::workgroup::{GROUP_SIZE, from_ordered, to_ordered}
#import bevy_motes::particle::{NONE, StoredParticle}
#import bevy_motes::attributes::{attributes, channels, instance_of, load, load_vector, save, save_trail_point, save_vector, trail_point, trail_word}
#import bevy_motes::counters::{counters, rank_among_living}
#import bevy_motes::place::place
#import bevy_motes::job::begin_job

// If not 0, the swarm has dead slots, which the dead mask marks.
@group(0) @binding(0) var<uniform> has_gaps: u32;
@group(0) @binding(4) var<storage, read_write> particles: array<StoredParticle>;
@group(0) @binding(5) var<storage, read_write> packed_trails: array<u32>;
// The new index of each instance.
@group(0) @binding(6) var<storage, read> new_indices: array<u32>;

// What is added to all positions, and for each instance whether its frame has moved by that too.
@group(0) @binding(1) var<uniform> offset: vec4<f32>;
@group(0) @binding(7) var<storage, read> are_carried: array<u32>;

fn is_alive(slot: u32) -> bool {
    return slot < counters.swarms[place.swarm].len && particles[place.first_particle + slot].position_age[3] >= 0.0;
}

// Copies the trails of the living end to end into `packed_trails`, and gives the particles their indices there.
@compute @workgroup_size(GROUP_SIZE)
fn pack_trails(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    if slot == 0u {
        counters.swarms[place.swarm].first_free = 0u;
        counters.swarms[place.swarm].free_count = 0u;
        counters.swarms[place.swarm].trails_used = counters.swarms[place.swarm].alive;
    }
    if !is_alive(slot) {
        return;
    }
    var trail = slot;
    if has_gaps != 0u {
        trail = rank_among_living(slot);
    }
    let first = trail_word(load(channels.trail, slot), 0u);
    for (var word = 0u; word < channels.trail_stride; word++) {
        packed_trails[trail * channels.trail_stride + word] = attributes[first + word];
    }
    save(channels.trail, slot, trail);
}

@compute @workgroup_size(GROUP_SIZE)
fn renumber_instances(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    if is_alive(slot) {
        save(channels.instance, slot, new_indices[load(channels.instance, slot)]);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn shift(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    if slot < 6u {
        // The words of the lowest corner are inverted.
        let flip = select(0u, 0xffffffffu, slot < 3u);
        let bound = from_ordered(vec3(counters.swarms[place.swarm].bounds[slot] ^ flip)) + offset[slot % 3u];
        counters.swarms[place.swarm].bounds[slot] = to_ordered(bound).x ^ flip;
    }
    if !is_alive(slot) {
        return;
    }
    particles[place.first_particle + slot].position_age[0] += offset.x;
    particles[place.first_particle + slot].position_age[1] += offset.y;
    particles[place.first_particle + slot].position_age[2] += offset.z;
    for (var point = 0u; point < channels.trail_points; point++) {
        save_trail_point(load(channels.trail, slot), point, trail_point(load(channels.trail, slot), point) + offset.xyz);
    }
    if are_carried[instance_of(slot)] == 0u {
        if channels.origin != NONE {
            save_vector(channels.origin, slot, load_vector(channels.origin, slot) + offset.xyz);
        }
        if channels.local != NONE {
            save_vector(channels.local, slot, load_vector(channels.local, slot) + offset.xyz);
        }
    }
}
