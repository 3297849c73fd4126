// How a particle leaves a surface that it has touched. All velocities are relative to that.
#define_import_path bevy_motes::rebound
#import bevy_motes::maths::shortened
#import bevy_motes::params::motion_params

struct Rebound {
    // The speeds with which it comes and leaves, and its velocity along the surface after that.
    inward: f32,
    outward: f32,
    sliding: vec3<f32>,
    // A bounce too low to outlast a step or to clear the skin is rest.
    rests: bool,
    // A contact at no more than this speed is no hit, since a particle comes to rest again in each step.
    quiet_speed: f32,
}

// Whether a particle rests or hits must not depend on how short its move is.
fn rest_time(dt: f32) -> f32 {
    return max(dt, motion_params.usual_dt);
}

// `pressing` is its acceleration into the surface.
fn rebound_from(velocity: vec3<f32>, normal: vec3<f32>, skin: f32, pressing: f32, dt: f32) -> Rebound {
    let inward = -dot(velocity, normal);
    let settling_speed = max(pressing * rest_time(dt), 2.0 * sqrt(pressing * skin));
    let bounce = max(-inward, motion_params.restitution * inward);
    let rests = bounce <= settling_speed;
    let outward = select(bounce, 0.0, rests);
    let sliding = shortened(velocity + inward * normal, motion_params.friction * max(inward + outward, 0.0));
    return Rebound(inward, outward, sliding, rests, 2.0 * settling_speed + 1e-4 * (length(velocity) + 1.0));
}

// The acceleration with which the surface holds up and brakes a particle that rests on it for some `seconds`.
fn support_at_rest(sliding: vec3<f32>, acceleration: vec3<f32>, normal: vec3<f32>, pressing: f32, seconds: f32) -> vec3<f32> {
    let ahead = sliding + (acceleration - normal * dot(acceleration, normal)) * seconds;
    return pressing * normal - (ahead - shortened(ahead, motion_params.friction * pressing * seconds)) / seconds;
}
