// Fragments that need no more of the view than its own uniform.
//
// With MATERIAL, the glue of a user's material is appended, which defines `hook_fragment`.
#import bevy_render::view::View
#import bevy_motes::look::VertexOutput
#import bevy_motes::surface::{eye_at, output_color, surface_of, visible_color}
#ifdef MATERIAL
#import bevy_motes::material_host::{blended_particle, from_fragment, handed_words, to_fragment}
#endif

@group(0) @binding(0) var<uniform> view: View;

@fragment
fn fragment(
    in: VertexOutput,
#ifdef ONE_SIDED
    @builtin(front_facing) is_front: bool,
#endif
) -> @location(0) vec4<f32> {
#ifndef ONE_SIDED
    let is_front = true;
#endif
    let eye = eye_at(in.clip_position.xy, view.view_from_clip, view.world_from_view, view.main_pass_viewport);
    var surface = surface_of(in, eye);
#ifdef MATERIAL
    surface = from_fragment(surface, hook_fragment(to_fragment(in, surface, eye), blended_particle(in), handed_words(in)));
#endif
    return output_color(visible_color(in, surface.color + vec4(surface.emissive, 0.0), is_front, eye), in.clip_position.xy, view.color_grading);
}
