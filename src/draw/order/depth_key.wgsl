// The depth by which particles are sorted. It grows towards the viewer.
#define_import_path bevy_motes::depth_key
#import bevy_motes::particle::{Particle, velocity_of}

// `back` is the unit vector towards the viewer, and `overstep` the seconds by which positions are extrapolated.
fn depth_of(particle: Particle, back: vec3<f32>, overstep: f32) -> f32 {
    return dot(particle.position_age.xyz + velocity_of(particle) * overstep, back);
}

// An integer that sorts as the float does. Both zeros are one depth.
fn key_of_depth(depth: f32) -> u32 {
    let bits = select(bitcast<u32>(depth), 0u, depth == 0.0);
    return bits ^ select(0x80000000u, 0xffffffffu, bits >= 0x80000000u);
}
