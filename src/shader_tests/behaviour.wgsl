// A behaviour that uses every hook, and all that hooks can call.
#import bevy_motes::behaviour::{Contact, Hit, Particle, raise, random, random_direction, sample_texture}
#import bevy_motes::neighbours::{attribute_of, neighbours, next_neighbour}
#import bevy_motes::others::{nearest_other, other_attribute}

struct Params {
    lift: f32,
    wind: vec3<f32>,
}

struct Attributes {
    heat: f32,
    axis: vec3<f32>,
}

struct Other {
    heat: f32,
}

fn spawn(particle: Particle, own: ptr<function, Attributes>) {
    *own = Attributes(random(particle, 0u), random_direction(particle, 1u));
}

fn update(particle: ptr<function, Particle>, own: Attributes, params: Params) {
    var swirl = vec3(0.0);
    for (var size = 1.0; size < params.lift; size *= 2.0) {
        swirl += cross(own.axis, (*particle).position - (*particle).origin) / size;
    }
    (*particle).velocity += (swirl + params.wind * sin(own.heat + (*particle).age)) * params.lift * (*particle).dt;
    if (*particle).position.y < 0.0 {
        raise(*particle, 7u, vec4((*particle).velocity, own.heat));
        (*particle).alive = false;
    }
}

fn interact(particle: ptr<function, Particle>, own: ptr<function, Attributes>) {
    var other = neighbours();
    while next_neighbour(&other) {
        (*particle).velocity -= other.offset * (*particle).dt;
        (*own).heat = max((*own).heat, attribute_of(other, 0u));
    }
}

fn think(particle: ptr<function, Particle>) {
    let prey = nearest_other((*particle).position, 5.0);
    if prey.is_found {
        (*particle).velocity += prey.offset * other_attribute(prey, 0u);
    }
}

fn collide(own: ptr<function, Attributes>, contact: Contact) {
    (*own).heat += contact.speed;
}

fn hit(particle: ptr<function, Particle>, hit: Hit, other: Other) {
    (*particle).velocity += hit.normal * other.heat;
}

fn was_hit(particle: Particle, own: ptr<function, Attributes>, other: Other) {
    (*own).heat += other.heat;
    raise(particle, 1u, vec4(0.0));
}

fn color(own: Attributes, ramp: texture_2d<f32>) -> vec4<f32> {
    return sample_texture(ramp, vec2(own.heat));
}

fn size(particle: Particle) -> f32 {
    return 1.0 - particle.age / particle.lifetime;
}
