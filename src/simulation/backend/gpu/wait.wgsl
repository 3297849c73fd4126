// A particle that hits others does so along a straight way. So one that would get far after a bounce waits where it has bounced, and
// owes the rest of its move. `kernels.rs` appends `MOST_OWED_MOVES`.
//
// All this is kept in a particle's channels, since each variable that outlives a search for contacts slows all effects.
#define_import_path bevy_motes::wait
#import bevy_motes::particle::NONE
#import bevy_motes::attributes::{channels, load_vector, save_vector}
#import bevy_motes::body::{Body, drift_over, travel}
#import bevy_motes::local::effect_scale
#import bevy_motes::params::motion_params

fn take_vector(channel: u32, slot: u32) -> vec3<f32> {
    let vector = load_vector(channel, slot);
    save_vector(channel, slot, vec3(0.0));
    return vector;
}

fn take_owed_way(slot: u32) -> vec3<f32> {
    if channels.owed_way == NONE {
        return vec3(0.0);
    }
    return take_vector(channels.owed_way, slot);
}

// Whether a particle waits, which would else get this far from the surface.
fn must_wait(distance: f32) -> bool {
    return channels.owed_way != NONE && motion_params.makes_hits != 0u && distance > motion_params.radius * effect_scale;
}

// Puts off the rest of a move, and a `push`. The velocity of `leaving` is that beyond the collider's.
fn put_off(leaving: Body, forces: vec4<f32>, seconds: f32, push: vec3<f32>) {
    let slot = leaving.slot;
    let drift = drift_over(seconds, forces.w);
    save_vector(channels.owed_way, slot, load_vector(channels.owed_way, slot) + (travel(leaving, forces.xyz, drift) + push));
    save_vector(channels.after_wait, slot, load_vector(channels.after_wait, slot) + (leaving.velocity * drift.decay + forces.xyz * drift.integral));
}

// The velocity that a particle gets back when a move of `dt` is over. This also limits what it owes.
fn end_wait(slot: u32, dt: f32) -> vec3<f32> {
    if channels.owed_way == NONE {
        return vec3(0.0);
    }
    let owed_way = load_vector(channels.owed_way, slot);
    let velocity = take_vector(channels.after_wait, slot);
    save_vector(channels.owed_way, slot, owed_way * min(MOST_OWED_MOVES * dt * length(velocity) / max(length(owed_way), 1e-20), 1.0));
    return velocity;
}
