// Puts the living particles in the octree's order, and gives them the second half of their kick.
#import bevy_motes::workgroup::{GROUP_SIZE, Group, Lane, index_of_thread}
#import bevy_motes::particle::{Particle, Planes, pack, source_word, target_word, velocity_of}
#import bevy_motes::ledger::Ledger

@group(0) @binding(0) var<uniform> dt: f32;
@group(0) @binding(1) var<uniform> planes: Planes;
@group(0) @binding(2) var<storage, read_write> ledger: Ledger;
@group(0) @binding(3) var<storage, read> source: array<Particle>;
@group(0) @binding(4) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(5) var<storage, read_write> attributes: array<u32>;
@group(0) @binding(6) var<storage, read> order: array<u32>;
@group(0) @binding(7) var<storage, read> accelerations: array<f32>;

@compute @workgroup_size(GROUP_SIZE)
fn reorder(group: Group, lane: Lane) {
    let slot = index_of_thread(group, lane);
    if slot >= ledger.alive {
        return;
    }
    let index = order[slot];
    var particle = source[index];
#ifdef KICK
    if dt > 0.0 {
        // The newborn had no first half, so theirs covers all of their life.
        let time = select(0.5 * dt, particle.place.w, index >= ledger.first_born);
        let at = 3u * slot;
        let kick = time * vec3(accelerations[at], accelerations[at + 1u], accelerations[at + 2u]);
        particle = pack(particle.place.xyz, particle.place.w, velocity_of(particle) + kick, particle.motion.w);
    }
#endif
    particles[slot] = particle;
    for (var plane = 0u; plane < planes.count; plane++) {
        attributes[target_word(planes, plane, slot)] = attributes[source_word(planes, plane, index)];
    }
}
