// Copies the depth buffer into an image that can be read while the buffer is being drawn to.

#ifdef MULTISAMPLED
@group(0) @binding(0) var depth: texture_depth_multisampled_2d;
#else
@group(0) @binding(0) var depth: texture_depth_2d;
#endif

@fragment
fn fragment(@builtin(position) pixel: vec4<f32>) -> @location(0) vec4<f32> {
    let first = textureLoad(depth, vec2<u32>(pixel.xy), 0);
#ifdef MULTISAMPLED
    // On one surface, the mean of the samples is the depth in the middle of the pixel.
    var mean = 0.0;
    for (var index = 0u; index < textureNumSamples(depth); index++) {
        let other = textureLoad(depth, vec2<u32>(pixel.xy), index);
        if abs(other - first) > 0.05 * first {
            return vec4(first);
        }
        mean += other / f32(textureNumSamples(depth));
    }
    return vec4(mean);
#else
    return vec4(first);
#endif
}
