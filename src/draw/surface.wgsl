// A fragment's unlit colour, and the tonemapping and blending that follow lighting.
#define_import_path bevy_motes::surface
#import bevy_render::{view::ColorGrading, maths::powsafe, color_operations::{linear_rgb_to_oklab, linear_to_srgb}}
#ifdef TONEMAP_IN_SHADER
#import bevy_core_pipeline::tonemapping::{screen_space_dither, tone_mapping}
#endif
#import bevy_motes::look::{BLEND_ADDITIVE, BLEND_COVER, BLEND_PREMULTIPLIED, VertexOutput, faded, look}

@group(2) @binding(7) var color_texture: texture_2d<f32>;
@group(2) @binding(8) var color_sampler: sampler;
@group(2) @binding(9) var scene_depth: texture_2d<f32>;

// Samples one frame of the flipbook.
fn sample_frame(frame: f32, uv: vec2<f32>) -> vec4<f32> {
    let texels = vec2<f32>(textureDimensions(color_texture)) / look.grid;
    let across = dpdx(uv);
    let down = dpdy(uv);
    // Filtering must not reach into the next frame, in the coarser of the two mip levels that it reads. Nor may it
    // read a level in which a frame is less than a texel.
    let wanted = max(max(length(across * texels), length(down * texels)), 1.0);
    let footprint = min(wanted, exp2(floor(log2(min(texels.x, texels.y)))));
    let margin = min(0.5 * exp2(ceil(log2(footprint) - 0.01)) / texels, vec2(0.5));
    let within = select(clamp(uv, margin, 1.0 - margin), uv, look.grid == vec2(1.0));
    let row = floor((frame + 0.5) / look.grid.x);
    let shrink = footprint / wanted / look.grid;
    return textureSampleGrad(color_texture, color_sampler, (vec2(frame - row * look.grid.x, row % look.grid.y) + within) / look.grid, across * shrink, down * shrink);
}

// Fades from one frame to the next. The colour of what is transparent must not show.
fn mix_frames(one: vec4<f32>, next: vec4<f32>, share: f32) -> vec4<f32> {
    let alpha = mix(one.a, next.a, share);
    let is_straight = look.blend != BLEND_PREMULTIPLIED && alpha > 0.0;
    return vec4(mix(one.rgb, next.rgb, select(share, share * next.a / max(alpha, 1e-20), is_straight)), alpha);
}

// The particle's tint times its texture or, if it has none, times the falloff of a round spot.
fn textured_color(in: VertexOutput) -> vec4<f32> {
#ifdef TEXTURED
#ifdef TRAILS
    return in.color * textureSample(color_texture, color_sampler, in.uv);
#else
    if all(look.grid == vec2(1.0)) {
        return in.color * textureSample(color_texture, color_sampler, in.uv);
    }
    var texel = sample_frame(floor(in.frame), in.uv);
    if look.blends_frames != 0u {
        texel = mix_frames(texel, sample_frame(floor(in.frame) + 1.0, in.uv), fract(in.frame));
    }
    return in.color * texel;
#endif
#else
#ifdef MESHES
    return in.color;
#else
    var offset = 2.0 * in.uv - 1.0;
#ifdef TRAILS
    offset.x = 0.0;
#endif
    let falloff = max(1.0 - dot(offset, offset), 0.0);
#ifdef SOLID
    return vec4(in.color.rgb, select(-1.0, in.color.a, falloff > 0.0));
#else
    return faded(in.color, falloff * falloff);
#endif
#endif
#endif
}

// Turns a value of the depth buffer into the distance in front of the camera.
fn depth_in_view(depth: f32, pixel: vec2<f32>, view_from_clip: mat4x4<f32>, viewport: vec4<f32>) -> f32 {
    let point = view_from_clip * vec4(vec2(2.0, -2.0) * ((pixel - viewport.xy) / viewport.zw - 0.5), depth, 1.0);
    return -point.z / point.w;
}

// The depth of the opaque scene in a pixel.
fn depth_behind(pixel: vec2<f32>) -> f32 {
    return textureLoad(scene_depth, min(vec2<u32>(pixel), textureDimensions(scene_depth) - 1u), 0).x;
}

// The unlit colour, after the alpha mask and soft edges.
fn surface_color(in: VertexOutput, is_front: bool, view_from_clip: mat4x4<f32>, viewport: vec4<f32>) -> vec4<f32> {
    var color = textured_color(in);
#ifdef MASKED
    if color.a < look.cutoff {
        discard;
    }
#endif
#ifdef ONE_SIDED
    if in.side == select(1.0, -1.0, is_front) {
        discard;
    }
#endif
#ifdef BEHIND_GLASS
    // The depth buffer of this pass has only the glass in it.
    if in.clip_position.z < depth_behind(in.clip_position.xy) {
        discard;
    }
#endif
#ifdef SOFT
    let pixel = in.clip_position.xy;
    let behind = depth_behind(pixel);
    let gap = depth_in_view(max(behind, 1e-20), pixel, view_from_clip, viewport) - depth_in_view(in.clip_position.z, pixel, view_from_clip, viewport);
    color = faded(color, select(1.0, saturate(gap / look.softness), behind > 0.0));
#endif
    return color;
}

// Tonemaps a colour if the view has no HDR, and converts it for the pipeline's premultiplied alpha blending.
fn output_color(color: vec4<f32>, pixel: vec2<f32>, grading: ColorGrading) -> vec4<f32> {
    var light = color.rgb;
#ifdef TONEMAP_IN_SHADER
    light = tone_mapping(color, grading).rgb;
    // Some curves lift black, which must still add nothing.
    if look.blend != BLEND_COVER {
        light = max(light - tone_mapping(vec4(0.0), grading).rgb, vec3(0.0));
    }
#ifdef DEBAND_DITHER
    if look.blend == BLEND_COVER {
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
    if look.blend == BLEND_ADDITIVE {
        return vec4(light * color.a, 0.0);
    }
    let alpha = saturate(color.a);
    return vec4(light * select(alpha, 1.0, look.blend == BLEND_PREMULTIPLIED), alpha);
#endif
}
