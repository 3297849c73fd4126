// Flies a bird level, along its velocity, and beats its wings.
#import bevy_motes::material::{Particle, Vertex, random}

fn vertex(own: ptr<function, Vertex>, bird: Particle) {
    let local = (*own).local;
    let span = abs(local.x);
    // The beat runs out along the wing. Now and then the bird glides.
    let effort = smoothstep(-0.7, -0.2, sin(1.3 * bird.age + 6.3 * random(bird, 0u)));
    let lift = span * (0.25 + 0.7 * effort * sin(16.0 * bird.age + 6.3 * random(bird, 1u) - 1.5 * span));

    let ahead = normalize(bird.velocity + vec3(1e-3, 0.0, 0.0));
    let side = normalize(cross(ahead, vec3(random(bird, 2u) - 0.5, 1.0, random(bird, 3u) - 0.5)));
    (*own).position = bird.position + mat3x3(side, ahead, cross(side, ahead)) * (local + vec3(0.0, 0.0, lift)) * bird.size;
}
