// A swarm's particles, for users' kernels. `SwarmParticles` binds it.
#define_import_path bevy_motes::swarm
#import bevy_motes::particle::Particle

@group(91) @binding(900) var<storage, read_write> motes_particles: array<Particle>;
// The words of the ledger.
@group(91) @binding(901) var<storage, read> motes_ledger: array<u32>;

// Ask this first: the other functions are for slots that hold a living particle.
fn is_alive(slot: u32) -> bool {
    return slot < motes_ledger[1] && motes_particles[slot].place.w >= 0.0;
}

fn position_of(slot: u32) -> vec3<f32> {
    return motes_particles[slot].place.xyz;
}

fn velocity_of(slot: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(motes_particles[slot].motion.xyz);
}

fn age_of(slot: u32) -> f32 {
    return motes_particles[slot].place.w;
}

fn set_velocity(slot: u32, velocity: vec3<f32>) {
    motes_particles[slot].motion = vec4(bitcast<vec3<u32>>(velocity), motes_particles[slot].motion.w);
}
