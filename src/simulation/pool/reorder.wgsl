// Puts the living particles in the octree's order, and gives them the second half of their kick.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::particle::{Particle, pack, velocity_of}
#import bevy_motes::attributes::{move_attributes, planes, vector_at}
#import bevy_motes::ledger::ledger

@group(0) @binding(0) var<uniform> dt: f32;
@group(0) @binding(3) var<storage, read> source: array<Particle>;
@group(0) @binding(4) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(6) var<storage, read> order: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn reorder(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot >= ledger.alive {
        return;
    }
    let index = order[slot];
    var particle = source[index];
#ifdef KICK
    if dt > 0.0 {
        // The newborn had no first half, so theirs covers all of their life.
        let time = select(0.5 * dt, min(particle.place.w, dt), index >= ledger.first_born);
        let kick = time * vector_at(planes.accelerations + 3u * slot);
        particle = pack(particle.place.xyz, particle.place.w, velocity_of(particle) + kick, particle.motion.w);
    }
#endif
    particles[slot] = particle;
    move_attributes(index, slot);
}
