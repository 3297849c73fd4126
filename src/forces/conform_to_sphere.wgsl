// A critically damped spring onto the surface of a sphere. `conform_to_sphere.rs` explains its terms.
#define_import_path bevy_motes::forces::conform_to_sphere
#import bevy_motes::maths::unit_or
#import bevy_motes::force_sample::ForceSample

struct ConformToSphereParams {
    radius: f32,
    grip: f32,
}

fn evaluate(sphere: ConformToSphereParams, particle: ForceSample) -> vec4<f32> {
    let dt = particle.dt;
    let outward = unit_or(particle.offset, vec3(0.0, 1.0, 0.0));
    let start = particle.offset - 0.5 * dt * particle.velocity;
    let outward_at_start = unit_or(start, outward);
    let height = length(start) - sphere.radius;
    let rise = dot(particle.velocity, outward_at_start);
    let sliding = particle.velocity - rise * outward_at_start;

    let z = sphere.grip * dt;
    var rate = sphere.grip * (1.0 - z * (0.5 - z / 6.0));
    if z >= 0.02 {
        rate = (1.0 - exp(-min(z, 80.0))) / dt;
    }
    let spring = rate * (rate * height + (2.0 - 0.5 * rate * dt) * rise);
    let centripetal = dot(sliding, sliding) / max(max(length(particle.offset), sphere.radius), 1e-18);
    return vec4(-(spring + centripetal) * outward, 0.0);
}
