// A constant acceleration.
#define_import_path bevy_motes::forces::gravity
#import bevy_motes::force_sample::ForceSample

struct GravityParams {
    acceleration: vec3<f32>,
}

fn evaluate(gravity: GravityParams, particle: ForceSample) -> vec4<f32> {
    return vec4(gravity.acceleration, 0.0);
}
