// The normals and motion vectors of solid particles, as Bevy's prepass has them for meshes.
#import bevy_render::view::View
#import bevy_motes::look::VertexOutput
#import bevy_motes::surface::surface_color

@group(0) @binding(0) var<uniform> view: View;

#ifdef PREPASS_TARGETS
struct Targets {
#ifdef NORMALS
    @location(0) normal: vec4<f32>,
#endif
#ifdef MOTION_VECTORS
    @location(1) motion: vec2<f32>,
#endif
}

@fragment
fn fragment(in: VertexOutput) -> Targets {
#ifdef MASKED
    _ = surface_color(in, true, view.view_from_clip, view.main_pass_viewport);
#endif
    var out: Targets;
#ifdef NORMALS
    let unit = (in.clip_position.xy - view.main_pass_viewport.xy) / view.main_pass_viewport.zw;
    let near = view.view_from_clip * vec4(vec2(2.0, -2.0) * (unit - 0.5), 1.0, 1.0);
    let ray = select(near.xyz / near.w, vec3(0.0, 0.0, -1.0), view.clip_from_view[3].w == 1.0);
    let away = normalize((view.world_from_view * vec4(ray, 0.0)).xyz);
    out.normal = vec4(0.5 + 0.5 * normalize(faceForward(in.normal, away, in.normal) - 1e-6 * away), 1.0);
#endif
#ifdef MOTION_VECTORS
    out.motion = (in.clip_now.xy / in.clip_now.z - in.clip_before.xy / in.clip_before.z) * vec2(0.5, -0.5);
#endif
    return out;
}
#else
@fragment
fn fragment(in: VertexOutput) {
    _ = surface_color(in, true, view.view_from_clip, view.main_pass_viewport);
}
#endif
