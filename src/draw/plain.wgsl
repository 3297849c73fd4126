// Fragments that need no more of the view than its own uniform.
#import bevy_render::view::View
#import bevy_motes::look::Corner
#import bevy_motes::surface::{finished, surface_color}

@group(0) @binding(0) var<uniform> view: View;

@fragment
fn fragment(corner: Corner) -> @location(0) vec4<f32> {
    return finished(surface_color(corner, view.view_from_clip, view.main_pass_viewport), corner.clip.xy, view.color_grading);
}
