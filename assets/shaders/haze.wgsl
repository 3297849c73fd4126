// Shows the scene behind, shifted by rising noise.
#import bevy_motes::material::{Fragment, Particle, random, scene_color}

struct Params { strength: f32 }

fn fragment(own: Fragment, particle: Particle, params: Params, noise: texture_2d<f32>, noise_sampler: sampler) -> vec4<f32> {
    let drift = vec2(random(particle, 0u), particle.life);
    let shift = textureSample(noise, noise_sampler, 0.5 * (own.uv + drift)).gb - 0.5;
    return vec4(scene_color(own.screen + shift * params.strength * own.color.a / own.distance), saturate(4.0 * own.color.a));
}
