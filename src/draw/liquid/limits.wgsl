// Finds what the sums of drops need to know of each block of 2 by 2 pixels: the distances of the near plane, of the
// liquid's surface and of the opaque scene, and the optical depth of one drop at that surface.
#import bevy_render::view::View
#import bevy_motes::lens::{NOTHING, distance_of, texel_of, use_lens}

@group(0) @binding(0) var<uniform> view: View;
@group(1) @binding(0) var distances: texture_2d<f32>;
@group(1) @binding(1) var finishes: texture_2d<f32>;
@group(1) @binding(2) var scene_depth: texture_2d<f32>;

// Drops further back show at least as well as through this optical depth for each drop, so that their colours blend.
const MOST_OPTICAL_DEPTH: f32 = 1.5;

@fragment
fn fragment(@builtin(position) block: vec4<f32>) -> @location(0) vec4<f32> {
    use_lens(view.clip_from_view, view.view_from_clip, view.main_pass_viewport);
    var limits = vec4(distance_of(2.0 * block.xy, 1.0), NOTHING, -NOTHING, 0.0);
    for (var corner = 0u; corner < 4u; corner++) {
        let pixel = 2.0 * block.xy + vec2(f32(corner & 1u), f32(corner >> 1u)) - 0.5;
        let texel = texel_of(pixel, textureDimensions(distances));
        let surface = textureLoad(distances, texel, 0).x;
        let finish = textureLoad(finishes, texel, 0);
        let depth = textureLoad(scene_depth, texel_of(pixel + view.main_pass_viewport.xy, textureDimensions(scene_depth)), 0).x;
        let scene = distance_of(pixel, depth);
        // What stands in front of a liquid must not thin it, or that would show as a pale line around the thing.
        limits.z = max(limits.z, select(scene, NOTHING, scene < surface - finish.x));
        if surface < limits.y {
            limits.y = surface;
            limits.w = min(finish.w, MOST_OPTICAL_DEPTH);
        }
    }
    return limits;
}
