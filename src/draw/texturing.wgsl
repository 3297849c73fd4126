// Samples a particle's images: whole, or as one frame of a flipbook or an atlas.
#define_import_path bevy_motes::texturing
#import bevy_motes::look::{BLEND_PREMULTIPLIED, VertexOutput, look}

@group(2) @binding(7) var color_texture: texture_2d<f32>;
@group(2) @binding(8) var color_sampler: sampler;

#ifdef FRAMES
// The corner and the size of the particle's frame in texture coordinates, or with `later` at 1 those of the next frame.
fn frame_rect(in: VertexOutput, later: f32) -> vec4<f32> {
#ifdef ATLAS
    var words = in.atlas_frames.xy;
    if later > 0.0 {
        words = in.atlas_frames.zw;
    }
    let corners = vec4<f32>(vec4(words.x & 0xffffu, words.x >> 16u, words.y & 0xffffu, words.y >> 16u));
    return vec4(corners.xy, corners.zw - corners.xy) / vec2<f32>(textureDimensions(color_texture)).xyxy;
#else
    let played = floor(in.frame) + later;
    let frame = look.first_played + select(played, 0.0, played >= look.played_frames);
    let row = floor((frame + 0.5) / look.grid.x);
    return vec4(frame - row * look.grid.x, row, 1.0, 1.0) / look.grid.xyxy;
#endif
}

fn sample_frame(image: texture_2d<f32>, own_sampler: sampler, rect: vec4<f32>, unwrapped: vec2<f32>) -> vec4<f32> {
    let texels = vec2<f32>(textureDimensions(image)) * rect.zw;
    let across = dpdx(unwrapped);
    let down = dpdy(unwrapped);
    let uv = vec2(select(unwrapped.x, fract(unwrapped.x), look.is_tiled != 0u), unwrapped.y);
    // Filtering must not reach into the next frame, in the coarser of the two mip levels that it reads. Nor may it
    // read a level in which a frame is less than a texel.
    let wanted = max(max(length(across * texels), length(down * texels)), 1.0);
    let footprint = min(wanted, exp2(floor(log2(min(texels.x, texels.y)) + 1e-4)));
    let margin = min(0.5 * exp2(ceil(log2(footprint) - 0.01)) / texels, vec2(0.5));
    let within = select(clamp(uv, margin, 1.0 - margin), uv, rect.zw == vec2(1.0));
    let shrink = footprint / wanted * rect.zw;
    return textureSampleGrad(image, own_sampler, rect.xy + within * rect.zw, across * shrink, down * shrink);
}

// Fades from one frame to the next. The colour of what is transparent must not show.
fn mix_frames(one: vec4<f32>, next: vec4<f32>, share: f32) -> vec4<f32> {
    let alpha = mix(one.a, next.a, share);
    let is_straight = look.blend != BLEND_PREMULTIPLIED && alpha > 0.0;
    return vec4(mix(one.rgb, next.rgb, select(share, share * next.a / max(alpha, 1e-20), is_straight)), alpha);
}

fn sample_image(image: texture_2d<f32>, own_sampler: sampler, in: VertexOutput) -> vec4<f32> {
#ifndef ATLAS
    if all(look.grid == vec2(1.0)) && look.is_tiled == 0u {
        return textureSample(image, own_sampler, in.uv);
    }
#endif
    var texel = sample_frame(image, own_sampler, frame_rect(in, 0.0), in.uv);
    if look.blends_frames != 0u {
        texel = mix_frames(texel, sample_frame(image, own_sampler, frame_rect(in, 1.0), in.uv), fract(in.frame));
    }
    return texel;
}
#else
fn sample_image(image: texture_2d<f32>, own_sampler: sampler, in: VertexOutput) -> vec4<f32> {
    return textureSample(image, own_sampler, in.uv);
}
#endif
