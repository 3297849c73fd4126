// Converts between a `Body` and the `Particle` that a behaviour's functions take.
#define_import_path bevy_motes::host
#import bevy_motes::particle::DIED
#import bevy_motes::maths::{LIFE_STREAM, hash_random, in_range}
#import bevy_motes::local::{anchor, effect_scale, own_layers, own_origin}
#import bevy_motes::attributes::tag_of
#import bevy_motes::feedback::{CurrentParticle, current_particle}
#import bevy_motes::behaviour::Particle
#import bevy_motes::body::Body
#import bevy_motes::driven::lifetimes_of
#import bevy_motes::params::{motion_params, params}
#import bevy_motes::way::{JUMP_RADII, begin_new_way}

// It also makes this the particle that any event raised by the behaviour is about.
fn to_behaviour_particle(body: Body, dt: f32, time: f32) -> Particle {
    let emission = params.emission;
    let lifetime = in_range(lifetimes_of(body.slot), hash_random(emission.seed, body.serial, LIFE_STREAM));
    current_particle = CurrentParticle(body.slot, body.serial);
    let alive = body.age >= 0.0;
    return Particle(body.position + anchor, body.velocity, alive, body.age, select(lifetime, 1e30, lifetime == 0.0), body.serial, own_origin + anchor, effect_scale, dt, time, emission.seed, tag_of(body.slot), own_layers);
}

// Copies back the only fields that a behaviour may change: position, velocity and whether it is alive.
fn from_behaviour_particle(body: Body, particle: Particle) -> Body {
    let position = select(particle.position - anchor, body.position, particle.position == body.position + anchor);
    if length(position - body.position) > JUMP_RADII * motion_params.radius * effect_scale + 2.0 * length(particle.velocity) * params.whole_dt {
        begin_new_way(body.slot, particle.position, 0.0);
    }
    return Body(position, select(DIED, body.age, particle.alive), particle.velocity, body.serial, body.slot);
}
