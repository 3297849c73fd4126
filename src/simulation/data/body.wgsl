// A particle while it moves, and the motion that has a closed form.
#define_import_path bevy_motes::body
#import bevy_motes::params::{motion_params, params}

struct Body {
    position: vec3<f32>,
    // In seconds, or DIED if something has killed the particle.
    age: f32,
    velocity: vec3<f32>,
    // The low word of its serial number.
    serial: u32,
    slot: u32,
}

// The coefficients of the exact motion under a constant acceleration and linear drag, over some time.
struct Drift {
    // The share of the velocity that drag leaves: exp(-drag * time).
    decay: f32,
    // The integral of the decay over that time, and the integral of that.
    integral: f32,
    double_integral: f32,
}

fn drift_over(time: f32, drag: f32) -> Drift {
    let z = drag * time;
    if z < 0.25 {
        // A Taylor series, since the closed forms lose their digits here.
        let double_integral = 0.5 - z * (1.0 / 6.0 - z * (1.0 / 24.0 - z * (1.0 / 120.0 - z * (1.0 / 720.0 - z / 5040.0))));
        let integral = 1.0 - z * double_integral;
        return Drift(1.0 - z * integral, integral * time, double_integral * time * time);
    }
    let decay = exp(-min(z, 80.0));
    let integral = (1.0 - decay) / drag;
    return Drift(decay, integral, (time - integral) / drag);
}

// The way that a body goes in a drift.
fn travel(body: Body, acceleration: vec3<f32>, drift: Drift) -> vec3<f32> {
    return body.velocity * drift.integral + acceleration * drift.double_integral;
}

// A short way far from the origin would be rounded alike in every step, or lost. Dithering makes those errors cancel.
fn displaced(position: vec3<f32>, way: vec3<f32>) -> vec3<f32> {
    let last_place = bitcast<vec3<f32>>(bitcast<vec3<u32>>(position) & vec3(0x7f800000u)) * 1.1920929e-7;
    return position + (way + select(vec3(0.0), sign(way) * params.dither * last_place, abs(way) < 256.0 * last_place));
}

fn drifted(body: Body, acceleration: vec3<f32>, drift: Drift) -> Body {
    var next = body;
    next.position = displaced(body.position, travel(body, acceleration, drift));
    // Drag leaves a trace of the velocity, so that what is drawn along it keeps its direction.
    let decay = select(drift.decay, 1.0, dot(body.velocity, body.velocity) < 1e-16);
    next.velocity = body.velocity * decay + acceleration * drift.integral;
    return next;
}

// An age after `dt` more seconds. A great age would be rounded alike in every step too. So it grows by whole units of
// its last place, as the swarm's time passes them.
fn aged(age: f32, dt: f32) -> f32 {
    if age < 64.0 || dt != params.dt || dt > 1024.0 {
        return age + dt;
    }
    let passed = params.ticks & vec2(0xffffffffu << min((bitcast<u32>(age) >> 23u) - 130u, 31u));
    return age + f32(passed.y - passed.x) / 1048576.0;
}

// The acceleration of `forces`, less what would take the body past the speed limit in `dt`. The drag is in `w`, and
// `scale` is that of the whole effect.
fn within_speed_limit(body: Body, forces: vec4<f32>, dt: f32, scale: f32) -> vec3<f32> {
    let drift = drift_over(dt, forces.w);
    let unlimited = drifted(body, forces.xyz, drift).velocity;
    let speed = length(unlimited) / scale;
    var acceleration = forces.xyz;
    if speed > motion_params.speed_limit {
        acceleration -= unlimited * (1.0 - motion_params.speed_limit / speed) / max(drift.integral, 1e-20);
    }
    return acceleration;
}
