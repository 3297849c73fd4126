// Damps the balls of a pile against the ground below them, which feels that in turn. `contact.wgsl` finds the rate.
#define_import_path bevy_motes::pile
#import bevy_motes::particle::NONE
#import bevy_motes::maths::unit_or
#import bevy_motes::attributes::{channels, load, load_vector}
#import bevy_motes::body::{Body, drift_over}
#import bevy_motes::local::anchor
#import bevy_motes::collider::collider_with_tag
#import bevy_motes::contact_force::{TOUCH_NONE, feels_forces, push_collider}
#import bevy_motes::params::{motion_params, params}

// The acceleration, and in `w` the drag, that damp a ball at some `rate`. A slippery ground damps only up and down.
fn pile_damping(ball: Body, rate: f32) -> vec4<f32> {
    var ground = vec3(0.0);
    if channels.ground != NONE {
        ground = load_vector(channels.ground, ball.slot);
    }
    let down = unit_or(params.gravity, vec3(0.0));
    let drag = rate * motion_params.ground_grip;
    let upright = min(rate - drag, 0.25 / params.dt) * dot(ball.velocity - ground, down);
    return vec4(drag * ground - upright * down, drag);
}

// Gives the ground what the damping has taken from a ball in a move of `dt`, which ends at this `share` of the step.
fn push_ground(start: Body, end: Body, rate: f32, dt: f32, share: f32) {
    let item = collider_with_tag(load(channels.ground_tag, start.slot));
    if feels_forces(item) {
        let damping = pile_damping(start, rate);
        // The way follows from the velocities, since positions are rounded and pushed out of colliders.
        let drift = drift_over(dt, damping.w);
        let way = start.velocity * drift.integral + (end.velocity - start.velocity * drift.decay) * (drift.double_integral / drift.integral);
        push_collider(item, start.slot, end.position + anchor, share, damping.w * way - damping.xyz * dt, TOUCH_NONE);
    }
}
