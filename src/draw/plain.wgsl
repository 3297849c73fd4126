// Fragments that need no more of the view than its own uniform.
#import bevy_render::view::View
#import bevy_motes::look::VertexOutput
#import bevy_motes::surface::{output_color, surface_color}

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
    return output_color(surface_color(in, is_front, view.view_from_clip, view.main_pass_viewport), in.clip_position.xy, view.color_grading);
}
