// Accelerations from an image that fills a box.
#define_import_path bevy_motes::forces::vector_field
#import bevy_motes::maths::{rotate, unrotate}
#import bevy_motes::field_images::{ImageBinding, sample_field}
#import bevy_motes::force_sample::ForceSample

struct VectorFieldParams {
    rotation: vec4<f32>,
    size: vec3<f32>,
    strength: f32,
    image: ImageBinding,
    drag: f32,
}

fn evaluate(field: VectorFieldParams, particle: ForceSample) -> vec4<f32> {
    let uvw = unrotate(field.rotation, particle.offset) / field.size + 0.5;
#ifdef TEXTURES
    if !(any(uvw < vec3(0.0)) || any(uvw > vec3(1.0))) {
        return vec4(rotate(field.rotation, sample_field(field.image, uvw)) * field.strength, field.drag);
    }
#endif
    return vec4(0.0);
}
