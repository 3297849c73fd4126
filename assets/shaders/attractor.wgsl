// Thomas' cyclically symmetric attractor.
#import bevy_motes::behaviour::{Particle, random}

// The same for all particles. Rust gives each field its value by name.
struct Params {
    friction: f32,
    cool: vec4<f32>,
    warm: vec4<f32>,
}

// Each particle keeps its own.
struct Attributes {
    pace: f32,
    heat: f32,
}

fn flow(place: vec3<f32>, friction: f32) -> vec3<f32> {
    return sin(place.yzx) - friction * place;
}

fn spawn(particle: Particle, own: ptr<function, Attributes>) {
    (*own).pace = 2.5 + 2.0 * random(particle, 0u);
}

fn update(particle: ptr<function, Particle>, own: ptr<function, Attributes>, params: Params) {
    let here = (*particle).position;
    let halfway = here + flow(here, params.friction) * (*own).pace * 0.5 * (*particle).dt;
    let current = flow(halfway, params.friction);
    (*particle).velocity = current * (*own).pace;
    (*own).heat = mix((*own).heat, smoothstep(0.5, 1.3, length(current)), 8.0 * (*particle).dt);
}

fn color(own: Attributes, params: Params) -> vec4<f32> {
    return mix(params.cool, params.warm, own.heat);
}
