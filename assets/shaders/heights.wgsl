// Colours points by their height.
#import bevy_motes::behaviour::Particle

struct Params {
    up: vec3<f32>,
    // The heights at which the colours begin and end.
    range: vec2<f32>,
}

fn color(particle: Particle, params: Params) -> vec4<f32> {
    let height = saturate((dot(particle.position, params.up) - params.range.x) / max(params.range.y - params.range.x, 1e-30));
    let low = mix(vec3(0.02, 0.08, 0.4), vec3(0.02, 0.5, 0.3), saturate(3.0 * height));
    return vec4(mix(low, vec3(1.6, 1.1, 0.3), saturate(1.5 * height - 0.5)), 1.0);
}
