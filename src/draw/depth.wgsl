// Copies the depth buffer into an image that can be read while the buffer is being drawn to.
#import bevy_motes::depth_buffer::{SAMPLE_COUNT, depth_at}

@fragment
fn fragment(@builtin(position) pixel: vec4<f32>) -> @location(0) vec4<f32> {
    let first = depth_at(vec2<u32>(pixel.xy), 0u);
    // On one surface, the mean of the samples is the depth in the middle of the pixel.
    var mean = 0.0;
    for (var index = 0u; index < SAMPLE_COUNT; index++) {
        let other = depth_at(vec2<u32>(pixel.xy), index);
        if abs(other - first) > 0.05 * first {
            return vec4(first);
        }
        mean += other / f32(SAMPLE_COUNT);
    }
    return vec4(mean);
}
