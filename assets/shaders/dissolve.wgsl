// Burns holes into a sheet as it ages, with a glowing edge.
#import bevy_motes::material::{Fragment, Particle, random}

struct Params { glow: vec3<f32> }

fn fragment(own: ptr<function, Fragment>, particle: Particle, params: Params, noise: texture_2d<f32>, noise_sampler: sampler) {
    let uv = (*own).uv;
    let corner = vec2(random(particle, 0u), random(particle, 1u));
    let fuel = textureSample(noise, noise_sampler, 0.5 * (uv + corner)).r - 0.5 * distance(uv, vec2(0.5));
    let left = fuel + 0.15 - 0.85 * particle.life;
    if left < 0.0 {
        discard;
    }
    (*own).color = vec4((*own).color.rgb * smoothstep(0.03, 0.2, left), 1.0);
    (*own).emissive = params.glow * (1.0 - smoothstep(0.0, 0.05, left));
}
