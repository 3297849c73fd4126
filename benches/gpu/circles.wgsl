// The "Circles" benchmark of FLAME GPU: each agent sums a force over those within a radius of 2.
#import bevy_motes::behaviour::Particle
#import bevy_motes::neighbours::{neighbours, next_neighbour}

fn interact(particle: ptr<function, Particle>) {
    var force = vec3(0.0);
    var other = neighbours();
    while next_neighbour(&other) {
        if other.distance > 0.0 {
            force += other.offset * (sin(-3.14159265 * other.distance) * 0.05 / other.distance);
        }
    }
    (*particle).velocity = force;
}
