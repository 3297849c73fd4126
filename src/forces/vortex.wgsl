// A swirl around an axis.
#define_import_path bevy_motes::forces::vortex
#import bevy_motes::maths::unit_or
#import bevy_motes::force_sample::ForceSample

struct VortexParams {
    axis: vec3<f32>,
    swirl: f32,
    pull: f32,
}

fn evaluate(vortex: VortexParams, particle: ForceSample) -> vec4<f32> {
    let outward = unit_or(particle.offset - vortex.axis * dot(particle.offset, vortex.axis), vec3(0.0));
    return vec4(vortex.swirl * cross(vortex.axis, outward) - vortex.pull * outward, 0.0);
}
