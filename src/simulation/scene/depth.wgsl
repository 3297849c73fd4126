// What one camera saw in the frame before, as a plane near a particle.
#define_import_path bevy_motes::depth
#import bevy_motes::maths::unit_or

struct DepthView {
    view_from_world: mat4x4<f32>,
    world_from_view: mat4x4<f32>,
    clip_from_view: mat4x4<f32>,
    view_from_clip: mat4x4<f32>,
    // The viewport's corner and size, in pixels.
    viewport: vec4<f32>,
}

@group(1) @binding(20) var<uniform> depth_view: DepthView;
@group(1) @binding(21) var scene_depth: texture_2d<f32>;

// The view-space position of the surface in a pixel. `w` is 0 where there is only sky.
fn seen_at(wanted: vec2<f32>) -> vec4<f32> {
    let viewport = depth_view.viewport;
    let pixel = clamp(wanted, viewport.xy, viewport.xy + viewport.zw - 1.0);
    let depth = textureLoad(scene_depth, min(vec2<u32>(pixel), textureDimensions(scene_depth) - 1u), 0).x;
    let unit = (pixel + 0.5 - viewport.xy) / viewport.zw;
    let point = depth_view.view_from_clip * vec4(2.0 * unit.x - 1.0, 1.0 - 2.0 * unit.y, max(depth, 1e-9), 1.0);
    return vec4(point.xyz / point.w, f32(depth > 0.0));
}

// The surface's change in position over one pixel. Of the two neighbours, the nearer in depth is the more likely
// to be on the same surface.
fn slope_at(pixel: vec2<f32>, here: vec3<f32>, step: vec2<f32>) -> vec3<f32> {
    let ahead = seen_at(pixel + step).xyz - here;
    let behind = here - seen_at(pixel - step).xyz;
    return select(behind, ahead, all(behind == vec3(0.0)) || (abs(ahead.z) < abs(behind.z) && any(ahead != vec3(0.0))));
}

struct Surface {
    point: vec3<f32>,
    // It is zero if there is no surface.
    normal: vec3<f32>,
}

// The surface that a sphere at `position` is within `thickness` of, in front or behind.
fn surface_near(position: vec3<f32>, radius: f32, thickness: f32) -> Surface {
    let in_view = (depth_view.view_from_world * vec4(position, 1.0)).xyz;
    let clip = depth_view.clip_from_view * vec4(in_view, 1.0);
    if clip.w <= 0.0 || any(abs(clip.xy) >= vec2(clip.w)) {
        return Surface();
    }
    let pixel = floor(depth_view.viewport.xy + (vec2(0.5, -0.5) * clip.xy / clip.w + 0.5) * depth_view.viewport.zw);
    let seen = seen_at(pixel);
    let normal = unit_or(cross(slope_at(pixel, seen.xyz, vec2(0.0, 1.0)), slope_at(pixel, seen.xyz, vec2(1.0, 0.0))), vec3(0.0, 0.0, 1.0));
    let gap = dot(in_view - seen.xyz, normal);
    // A plane is a fair approximation only near the point that was seen.
    if seen.w == 0.0 || gap > radius + thickness || gap < -thickness || abs(in_view.z - seen.z) > 8.0 * (thickness + radius) {
        return Surface();
    }
    return Surface((depth_view.world_from_view * vec4(seen.xyz, 1.0)).xyz, normalize((depth_view.world_from_view * vec4(normal, 0.0)).xyz));
}

// The side of a surface that a particle from `start` meets. One that comes from well behind it, as rain does to a
// ceiling, meets a back just behind the front, where the scene hides it. What presses on the front, as on a floor, is
// always lifted out to there.
fn facing_side(surface: Surface, start: vec3<f32>, acceleration: vec3<f32>, thickness: f32) -> Surface {
    let is_pressed_in = dot(acceleration, surface.normal) < -0.3 * length(acceleration);
    if dot(start - surface.point, surface.normal) < -0.25 * thickness && !is_pressed_in {
        return Surface(surface.point - 0.3 * thickness * surface.normal, -surface.normal);
    }
    return surface;
}
