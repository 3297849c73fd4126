// Reads a view's depth buffer, which has SAMPLES samples in each pixel.
//
// It is bound as a texture of floats, because OpenGL can neither load from a depth texture nor count samples.
#define_import_path bevy_motes::depth_buffer

#ifdef MULTISAMPLED
@group(#{DEPTH_GROUP}) @binding(2) var depth: texture_multisampled_2d<f32>;
#else
@group(#{DEPTH_GROUP}) @binding(2) var depth: texture_2d<f32>;
#endif

const SAMPLE_COUNT: u32 = #{SAMPLES}u;

fn depth_at(pixel: vec2<u32>, sample: u32) -> f32 {
    return textureLoad(depth, pixel, i32(sample)).x;
}
