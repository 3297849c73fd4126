// A bullet of the `survivors` example. It tells the game of the damage that it deals.
#import bevy_motes::behaviour::{Particle, raise}

struct Attributes { damage: i32 }

fn hit(particle: Particle, own: Attributes) {
    raise(particle, 0u, vec4(f32(own.damage)));
}
