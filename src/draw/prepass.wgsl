// The normals and motion vectors of solid particles, as Bevy's prepass has them for meshes. Shadow maps need neither.
//
// With MATERIAL, the glue of a user's material is appended, which defines `hook_fragment`.
#import bevy_render::view::View
#import bevy_motes::look::VertexOutput
#import bevy_motes::surface::{Surface, eye_at, surface_of, visible_color}
#ifdef MATERIAL
#import bevy_motes::material_host::{blended_particle, from_fragment, handed_words, to_fragment}
#endif

@group(0) @binding(0) var<uniform> view: View;

// It discards what the main pass will.
fn visible_surface(in: VertexOutput) -> Surface {
    let eye = eye_at(in.clip_position.xy, view.view_from_clip, view.world_from_view, view.main_pass_viewport);
    var surface = surface_of(in, eye);
#ifdef MATERIAL
    surface = from_fragment(surface, hook_fragment(to_fragment(in, surface, eye), blended_particle(in), handed_words(in)));
#endif
    _ = visible_color(in, surface.color, true, eye);
    return surface;
}

#ifdef PREPASS_TARGETS
struct Targets {
#ifdef NORMAL_TARGET
    @location(0) normal: vec4<f32>,
#endif
#ifdef MOTION_VECTORS
    @location(1) motion: vec2<f32>,
#endif
}

@fragment
fn fragment(in: VertexOutput) -> Targets {
    let surface = visible_surface(in);
    var out: Targets;
#ifdef NORMAL_TARGET
    out.normal = vec4(0.5 + 0.5 * surface.normal, 1.0);
#endif
#ifdef MOTION_VECTORS
    out.motion = (in.clip_now.xy / in.clip_now.z - in.clip_before.xy / in.clip_before.z) * vec2(0.5, -0.5);
#endif
    return out;
}
#else
@fragment
fn fragment(in: VertexOutput) {
    _ = visible_surface(in);
}
#endif
