// A fragment's surface before lighting, and the tonemapping and blending that follow lighting.
#define_import_path bevy_motes::surface
#import bevy_render::{view::ColorGrading, maths::powsafe, color_operations::{linear_rgb_to_oklab, linear_to_srgb}}
#ifdef TONEMAP_IN_SHADER
#import bevy_core_pipeline::tonemapping::{screen_space_dither, tone_mapping}
#endif
#import bevy_motes::maths::unit_or
#import bevy_motes::look::{BLEND_ADDITIVE, BLEND_COVER, BLEND_PREMULTIPLIED, VertexOutput, faded, look}
#import bevy_motes::texturing::{color_sampler, color_texture, sample_image}

@group(2) @binding(9) var scene_depth: texture_2d<f32>;
// A variant's layout has only the maps that it uses.
@group(3) @binding(0) var normal_texture: texture_2d<f32>;
@group(3) @binding(1) var normal_sampler: sampler;
@group(3) @binding(2) var emissive_texture: texture_2d<f32>;
@group(3) @binding(3) var emissive_sampler: sampler;
@group(3) @binding(4) var metallic_roughness_texture: texture_2d<f32>;
@group(3) @binding(5) var metallic_roughness_sampler: sampler;
@group(3) @binding(6) var occlusion_texture: texture_2d<f32>;
@group(3) @binding(7) var occlusion_sampler: sampler;

// What a fragment needs of its view.
struct Eye {
    view_from_clip: mat4x4<f32>,
    viewport: vec4<f32>,
    // The unit vector from the fragment to the viewer, in the world.
    towards: vec3<f32>,
}

fn eye_at(pixel: vec2<f32>, view_from_clip: mat4x4<f32>, world_from_view: mat4x4<f32>, viewport: vec4<f32>) -> Eye {
    var eye = Eye(view_from_clip, viewport, vec3(0.0));
#ifdef NORMALS
    let near = view_from_clip * vec4(vec2(2.0, -2.0) * ((pixel - viewport.xy) / viewport.zw - 0.5), 1.0, 1.0);
    let ray = select(near.xyz / near.w, vec3(0.0, 0.0, -1.0), view_from_clip[2].w == 0.0);
    eye.towards = -normalize((world_from_view * vec4(ray, 0.0)).xyz);
#endif
    return eye;
}

// A fragment before lighting. Its normal is a unit vector on the viewer's side, if the variant has normals.
struct Surface {
    color: vec4<f32>,
    emissive: vec3<f32>,
    normal: vec3<f32>,
    roughness: f32,
    metallic: f32,
    occlusion: f32,
}

// The particle's tint times its texture or, if it has none and is flat, times the falloff of a round spot.
fn textured_color(in: VertexOutput) -> vec4<f32> {
#ifdef TEXTURED
    var texel = sample_image(color_texture, color_sampler, in);
#ifndef TRAILS
    texel = select(texel, faded(vec4(1.0), texel.r * texel.a), look.is_grayscale_mask != 0u);
#endif
    return in.color * texel;
#else
#ifdef VOLUME
    return in.color;
#else
    var offset = 2.0 * in.uv - 1.0;
#ifdef STRIPS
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

#ifdef NORMAL_MAP
// The tangents follow from how the position and the texture coordinates change between pixels.
fn mapped_normal(in: VertexOutput, normal: vec3<f32>) -> vec3<f32> {
    let texel = sample_image(normal_texture, normal_sampler, in).rgb;
    let tilt = (2.0 * select(texel, linear_to_srgb(texel), look.has_srgb_normals != 0u).xy - 1.0) * vec2(1.0, -look.normal_y);
    let ways = mat2x3(dpdx(in.world_position), dpdy(in.world_position));
    let across = dpdx(in.uv);
    let down = dpdy(in.uv);
    let axes = ways * mat2x2(down.y, -across.y, -down.x, across.x) * sign(across.x * down.y - across.y * down.x);
    let tangent = unit_or(axes[0] - normal * dot(axes[0], normal), vec3(0.0));
    let bitangent = cross(normal, tangent) * sign(dot(cross(normal, tangent), axes[1]));
    return normalize(tangent * tilt.x + bitangent * tilt.y + normal * sqrt(max(1.0 - dot(tilt, tilt), 1e-4)));
}
#endif

fn surface_of(in: VertexOutput, eye: Eye) -> Surface {
    var surface = Surface(textured_color(in), vec3(0.0), vec3(0.0), look.roughness, look.metallic, 1.0);
#ifdef NORMALS
    surface.normal = normalize(faceForward(in.normal, -eye.towards, in.normal) + 1e-6 * eye.towards);
#endif
#ifdef NORMAL_MAP
    surface.normal = mapped_normal(in, surface.normal);
#endif
#ifdef EMISSIVE
    surface.emissive = in.emissive * select(1.0, surface.color.a, look.blend == BLEND_PREMULTIPLIED);
#endif
#ifdef EMISSIVE_MAP
    surface.emissive *= sample_image(emissive_texture, emissive_sampler, in).rgb;
#endif
#ifdef METALLIC_ROUGHNESS_MAP
    let finish = sample_image(metallic_roughness_texture, metallic_roughness_sampler, in);
    surface.roughness *= finish.g;
    surface.metallic *= finish.b;
#endif
#ifdef OCCLUSION_MAP
    surface.occlusion = sample_image(occlusion_texture, occlusion_sampler, in).r;
#endif
    return surface;
}

// Turns a value of the depth buffer into the distance in front of the camera.
fn depth_in_view(depth: f32, pixel: vec2<f32>, eye: Eye) -> f32 {
    let point = eye.view_from_clip * vec4(vec2(2.0, -2.0) * ((pixel - eye.viewport.xy) / eye.viewport.zw - 0.5), depth, 1.0);
    return -point.z / point.w;
}

// The depth of the opaque scene in a pixel.
fn depth_behind(pixel: vec2<f32>) -> f32 {
    return textureLoad(scene_depth, min(vec2<u32>(pixel), textureDimensions(scene_depth) - 1u), 0).x;
}

// A colour after the alpha mask and soft edges. It discards what is not to be seen.
fn visible_color(in: VertexOutput, whole: vec4<f32>, is_front: bool, eye: Eye) -> vec4<f32> {
    var color = whole;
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
    let gap = depth_in_view(max(behind, 1e-20), pixel, eye) - depth_in_view(in.clip_position.z, pixel, eye);
    color = faded(color, select(1.0, saturate(gap / look.softness), behind > 0.0));
#endif
    return color;
}

// Tonemaps a colour if the view has no HDR, and converts it for the pipeline's premultiplied alpha blending.
fn output_color(color: vec4<f32>, pixel: vec2<f32>, grading: ColorGrading) -> vec4<f32> {
    var light = color.rgb;
    // The scene's own colour has been through all this already, and a factor on it is no light to be tonemapped.
#ifndef OVER_SCENE
#ifndef MULTIPLIED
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
#endif
#ifdef SRGB_OUTPUT
    light = linear_to_srgb(light);
#endif
#ifdef OKLAB_OUTPUT
    light = linear_rgb_to_oklab(light);
#endif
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
