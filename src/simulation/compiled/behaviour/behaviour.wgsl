// What a user's functions work with.
#define_import_path bevy_motes::behaviour
#import bevy_motes::maths::{USER_STREAM, hash_random, in_cone}
#import bevy_motes::feedback::report_raised

// Fields may be added, so take this as a parameter and do not construct it.
struct Particle {
    // These three can be changed. They are in world space.
    position: vec3<f32>,
    velocity: vec3<f32>,
    alive: bool,
    // In seconds. The lifetime is 1e30 for a particle that never dies of age.
    age: f32,
    lifetime: f32,
    // The low 32 bits of its serial number.
    id: u32,
    // Where its emitter or burst was when it was born. In local space this moves with the emitter.
    origin: vec3<f32>,
    // How much its emitter or burst scales the whole effect. Multiply your own lengths and speeds by it.
    scale: f32,
    // The length of the step, and the swarm's time at its end.
    dt: f32,
    time: f32,
    seed: u32,
    // The tag of its emitter or burst, and its mask of layers.
    tag: u32,
    layers: u32,
}

// A particle's hit on a collider, for `collide`.
struct Contact {
    // On the collider's surface, and out of it.
    position: vec3<f32>,
    normal: vec3<f32>,
    // The speed at which the two closed along the normal.
    speed: f32,
    // The collider's mask of layers. The depth of a camera has none.
    layers: u32,
}

// A hit between two particles, for `hit` and `was_hit`.
struct Hit {
    // Where the two touched, and the direction out of the other particle there.
    position: vec3<f32>,
    normal: vec3<f32>,
    // The speed at which the two closed along the normal.
    speed: f32,
    // The rest is the other particle's.
    velocity: vec3<f32>,
    id: u32,
    tag: u32,
    layers: u32,
}

// A number in [0, 1) that one particle keeps for each `stream`.
fn random(particle: Particle, stream: u32) -> f32 {
    return hash_random(particle.seed, particle.id, USER_STREAM + 2u * stream);
}

// A unit vector that one particle keeps for each `stream`.
fn random_direction(particle: Particle, stream: u32) -> vec3<f32> {
    let numbers = vec2(random(particle, stream), hash_random(particle.seed, particle.id, USER_STREAM + 2u * stream + 1u));
    return in_cone(vec3(0.0, 1.0, 0.0), 2.0, numbers);
}

// Triggers a `ParticleEvent` on the swarm's entity, a frame or two later.
fn raise(particle: Particle, tag: u32, value: vec4<f32>) {
    report_raised(particle.position, value, tag);
}

// The colour of a texture at `uv`, from (0, 0) at its top left to (1, 1). It is smoothed, and its edges go on for ever.
fn sample_texture(image: texture_2d<f32>, uv: vec2<f32>) -> vec4<f32> {
    let last = textureDimensions(image) - 1u;
    let place = clamp(uv * vec2<f32>(last + 1u) - 0.5, vec2(0.0), vec2<f32>(last));
    let low = min(vec2<u32>(place), last);
    let high = min(low + 1u, last);
    let upper = mix(textureLoad(image, low, 0), textureLoad(image, vec2(high.x, low.y), 0), fract(place.x));
    let lower = mix(textureLoad(image, vec2(low.x, high.y), 0), textureLoad(image, high, 0), fract(place.x));
    return mix(upper, lower, fract(place.y));
}
