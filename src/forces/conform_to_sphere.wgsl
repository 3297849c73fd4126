// A critically damped spring onto the surface of a sphere. `conform_to_sphere.rs` explains its terms.
#define_import_path bevy_motes::forces::conform_to_sphere
#import bevy_motes::maths::{SCATTER_STREAM, hash_random, in_cone, unit_or}
#import bevy_motes::force_sample::ForceSample

struct ConformToSphereParams {
    radius: f32,
    grip: f32,
}

fn evaluate(sphere: ConformToSphereParams, particle: ForceSample) -> vec4<f32> {
    let dt = particle.dt;
    var outward = unit_or(particle.offset, vec3(0.0));
    if all(outward == vec3(0.0)) {
        let height = select(hash_random(particle.seed, particle.serial, SCATTER_STREAM), 0.5, particle.is_planar);
        outward = in_cone(vec3(0.0, 0.0, 1.0), 2.0, vec2(height, hash_random(particle.seed, particle.serial, SCATTER_STREAM + 1u)));
    }
    let start = particle.offset - 0.5 * dt * particle.velocity;
    let outward_at_start = unit_or(start, outward);
    let height = length(start) - sphere.radius;
    let rise = dot(particle.velocity, outward_at_start);
    let sliding = particle.velocity - rise * outward_at_start;

    let grip = min(sphere.grip, 0.5 / max(dt, particle.substep));
    let z = grip * dt;
    let rate = select((1.0 - exp(-z)) / dt, grip * (1.0 - z * (0.5 - z / 6.0)), z < 0.02);
    let spring = rate * (rate * height + (2.0 - 0.5 * rate * dt) * rise);

    let distance = max(max(length(particle.offset), sphere.radius), 1e-18);
    let centripetal = dot(sliding, sliding) / distance;
    let fall = max(0.5 * dt * spring - rise, 0.0);
    let braking = min(fall / distance, 1.0 / dt) * (particle.velocity - dot(particle.velocity, outward) * outward);
    return vec4(-(spring + centripetal) * outward - braking, 0.0);
}
