// A pull towards a point, with Plummer softening.
#define_import_path bevy_motes::forces::attractor
#import bevy_motes::force_sample::ForceSample

struct AttractorParams {
    strength: f32,
    softening: f32,
    is_inverse_square: u32,
}

fn evaluate(attractor: AttractorParams, particle: ForceSample) -> vec4<f32> {
    let offset = particle.offset;
    let inverse = inverseSqrt(max(dot(offset, offset) + attractor.softening * attractor.softening, 1e-12));
    let falloff = select(1.0, inverse * inverse, attractor.is_inverse_square != 0u);
    return vec4(-offset * inverse * attractor.strength * falloff, 0.0);
}
