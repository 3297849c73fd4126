// Puts the living particles in the octree's order, and gives them the second half of their kick.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::particle::{Particle, pack, velocity_of}
#import bevy_motes::attributes::{channels, move_attributes, vector_at}
#import bevy_motes::counters::counters

@group(0) @binding(0) var<uniform> dt: f32;
@group(0) @binding(3) var<storage, read> source: array<Particle>;
@group(0) @binding(4) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(6) var<storage, read> order: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn reorder(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot >= counters.swarms[0].alive {
        return;
    }
    let index = order[slot];
    var particle = source[index];
#ifdef KICK
    if dt > 0.0 {
        // The newborn had no first half kick, so this one covers all of their life.
        let time = select(0.5 * dt, min(particle.position_age.w, dt), index >= counters.swarms[0].first_born);
        let kick = time * vector_at(channels.accelerations + 3u * slot);
        particle = pack(particle.position_age.xyz, particle.position_age.w, velocity_of(particle) + kick, particle.velocity_serial.w);
    }
#endif
    particles[slot] = particle;
    move_attributes(index, slot);
}
