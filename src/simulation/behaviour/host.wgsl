// Lends a particle to a user's function, and takes it back.
#define_import_path bevy_motes::host
#import bevy_motes::particle::{DIED, NONE}
#import bevy_motes::maths::{LIFE_STREAM, dice, in_range}
#import bevy_motes::attributes::{load_vector, planes}
#import bevy_motes::step::{Body, params}
#import bevy_motes::reports::speaker
#import bevy_motes::behaviour::Particle

fn shown(body: Body, dt: f32, time: f32) -> Particle {
    let emission = params.emission;
    let lifetime = in_range(emission.lifetime, dice(emission.seed, body.serial, LIFE_STREAM));
    var origin = vec3(0.0);
    if planes.anchor != NONE {
        origin = load_vector(planes.anchor, body.slot);
    }
    speaker = vec2(body.slot, body.serial);
    let alive = body.age >= 0.0;
    return Particle(body.position, body.velocity, alive, body.age, select(lifetime, 1e30, lifetime == 0.0), body.serial, origin, dt, time, emission.seed);
}

fn taken_back(body: Body, particle: Particle) -> Body {
    return Body(particle.position, select(DIED, body.age, particle.alive), particle.velocity, body.serial, body.slot);
}
