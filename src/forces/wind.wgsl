// Drag towards the velocity of the air.
#define_import_path bevy_motes::forces::wind
#import bevy_motes::force_sample::ForceSample

struct WindParams {
    acceleration: vec3<f32>,
    drag: f32,
}

fn evaluate(wind: WindParams, particle: ForceSample) -> vec4<f32> {
    return vec4(wind.acceleration, wind.drag);
}
