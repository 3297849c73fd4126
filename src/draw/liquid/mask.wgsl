// Writes a depth buffer that confines transparent things to where they are seen through a liquid.
//
// The triangle 0 writes the depth of the liquid, for particles to be behind. The triangle 1 writes that of the opaque
// scene behind the liquid, for meshes to be in front of.
#import bevy_render::view::View
#import bevy_motes::lens::use_lens
#import bevy_motes::optics::{liquid_at, scene_depth_at}

@group(0) @binding(0) var<uniform> view: View;

@fragment
fn fragment(@builtin(position) pixel: vec4<f32>, @location(0) @interpolate(flat) index: u32) -> @builtin(frag_depth) f32 {
    use_lens(view.clip_from_view, view.view_from_clip, view.main_pass_viewport);
    let liquid = liquid_at(pixel.xy);
    let scene = scene_depth_at(liquid.pixel);
    if liquid.cover <= 0.0 || liquid.depth < scene {
        discard;
    }
    return select(scene, liquid.depth, index == 0u);
}
