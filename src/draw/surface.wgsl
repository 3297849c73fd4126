// A fragment's own colour, and what becomes of it once it is lit.
#define_import_path bevy_motes::surface
#import bevy_render::{view::ColorGrading, maths::powsafe, color_operations::{linear_rgb_to_oklab, linear_to_srgb}}
#ifdef TONEMAP_IN_SHADER
#import bevy_core_pipeline::tonemapping::{screen_space_dither, tone_mapping}
#endif
#import bevy_motes::look::{ADDITIVE, Corner, PREMULTIPLIED, faded, look}

@group(2) @binding(7) var picture: texture_2d<f32>;
@group(2) @binding(8) var picture_sampler: sampler;
@group(2) @binding(9) var scene_depth: texture_2d<f32>;

fn sample_frame(frame: f32, uv: vec2<f32>) -> vec4<f32> {
    let row = floor((frame + 0.5) / look.grid.x);
    // Filtering must not reach into the next frame.
    let margin = 0.5 * look.grid / vec2<f32>(textureDimensions(picture));
    let within = select(clamp(uv, margin, 1.0 - margin), uv, look.grid == vec2(1.0));
    return textureSample(picture, picture_sampler, (vec2(frame - row * look.grid.x, row % look.grid.y) + within) / look.grid);
}

fn painted(corner: Corner) -> vec4<f32> {
#ifdef TEXTURED
#ifdef TRAILS
    return corner.color * textureSample(picture, picture_sampler, corner.uv);
#else
    var texel = sample_frame(floor(corner.frame), corner.uv);
    if look.blends_frames != 0u {
        texel = mix(texel, sample_frame(floor(corner.frame) + 1.0, corner.uv), fract(corner.frame));
    }
    return corner.color * texel;
#endif
#else
#ifdef MESHES
    return corner.color;
#else
    var offset = 2.0 * corner.uv - 1.0;
#ifdef TRAILS
    offset.x = 0.0;
#endif
    let falloff = max(1.0 - dot(offset, offset), 0.0);
#ifdef SOLID
    return vec4(corner.color.rgb, select(-1.0, corner.color.a, falloff > 0.0));
#else
    return faded(corner.color, falloff * falloff);
#endif
#endif
#endif
}

fn depth_in_view(depth: f32, pixel: vec2<f32>, view_from_clip: mat4x4<f32>, viewport: vec4<f32>) -> f32 {
    let point = view_from_clip * vec4(vec2(2.0, -2.0) * ((pixel - viewport.xy) / viewport.zw - 0.5), depth, 1.0);
    return -point.z / point.w;
}

fn surface_color(corner: Corner, view_from_clip: mat4x4<f32>, viewport: vec4<f32>) -> vec4<f32> {
    var color = painted(corner);
#ifdef MASKED
    if color.a < look.cutoff {
        discard;
    }
#endif
#ifdef SOFT
    let pixel = corner.clip.xy;
    let behind = textureLoad(scene_depth, min(vec2<u32>(pixel), textureDimensions(scene_depth) - 1u), 0).x;
    let gap = depth_in_view(max(behind, 1e-20), pixel, view_from_clip, viewport) - depth_in_view(corner.clip.z, pixel, view_from_clip, viewport);
    color = faded(color, select(1.0, saturate(gap / look.softness), behind > 0.0));
#endif
    return color;
}

// For a blend that adds the colour, and keeps what is behind by one less the alpha.
fn finished(color: vec4<f32>, pixel: vec2<f32>, grading: ColorGrading) -> vec4<f32> {
    var light = color.rgb;
#ifdef TONEMAP_IN_SHADER
    light = tone_mapping(color, grading).rgb;
    // Some curves lift black, which must still add nothing.
    if look.blend <= PREMULTIPLIED {
        light = max(light - tone_mapping(vec4(0.0), grading).rgb, vec3(0.0));
    }
#ifdef DEBAND_DITHER
    if look.blend > PREMULTIPLIED {
        light = powsafe(powsafe(light, 1.0 / 2.2) + screen_space_dither(pixel), 2.2);
    }
#endif
#endif
#ifdef SRGB_OUTPUT
    light = linear_to_srgb(light);
#endif
#ifdef OKLAB_OUTPUT
    light = linear_rgb_to_oklab(light);
#endif
#ifdef SOLID
    return vec4(light, 1.0);
#else
    if look.blend == ADDITIVE {
        return vec4(light * color.a, 0.0);
    }
    let alpha = saturate(color.a);
    return vec4(light * select(alpha, 1.0, look.blend == PREMULTIPLIED), alpha);
#endif
}
