// Converts between pixels, distances in front of the camera, and positions in the space of the view.
//
// Pixels count from the corner of the viewport. An entry point calls `use_lens` first, since the view's uniform is
// Bevy's in a lit pass and this crate's in any other.
#define_import_path bevy_motes::lens

// The distance in a pixel that has no liquid, or nothing opaque.
const NOTHING: f32 = 1e30;

struct Lens {
    clip_from_view: mat4x4<f32>,
    view_from_clip: mat4x4<f32>,
    viewport: vec4<f32>,
}

var<private> lens: Lens;

fn use_lens(clip_from_view: mat4x4<f32>, view_from_clip: mat4x4<f32>, viewport: vec4<f32>) {
    lens = Lens(clip_from_view, view_from_clip, viewport);
}

fn is_orthographic() -> bool {
    return lens.clip_from_view[3].w == 1.0;
}

fn ndc_of(pixel: vec2<f32>) -> vec2<f32> {
    return vec2(2.0, -2.0) * (pixel / lens.viewport.zw - 0.5);
}

fn position_at(pixel: vec2<f32>, distance: f32) -> vec3<f32> {
    let on_axis = lens.clip_from_view[3] - lens.clip_from_view[2] * distance;
    return vec3((ndc_of(pixel) * on_axis.w - on_axis.xy) / vec2(lens.clip_from_view[0].x, lens.clip_from_view[1].y), -distance);
}

// It is far outside the viewport for a point behind the camera.
fn pixel_of(position: vec3<f32>) -> vec2<f32> {
    let clip = lens.clip_from_view * vec4(position, 1.0);
    return select(vec2(-1e6), (vec2(0.5, -0.5) * clip.xy / clip.w + 0.5) * lens.viewport.zw, clip.w > 0.0);
}

// The width and the height of a pixel at some distance.
fn pixel_size(distance: f32) -> vec2<f32> {
    let w = lens.clip_from_view[3].w - lens.clip_from_view[2].w * distance;
    return 2.0 * w / abs(vec2(lens.clip_from_view[0].x, lens.clip_from_view[1].y) * lens.viewport.zw);
}

// The unit vector from a position to the viewer.
fn towards_eye(position: vec3<f32>) -> vec3<f32> {
    return select(normalize(-position), vec3(0.0, 0.0, 1.0), is_orthographic());
}

// The value that a point has in the depth buffer.
fn depth_of(pixel: vec2<f32>, distance: f32) -> f32 {
    let clip = lens.clip_from_view * vec4(position_at(pixel, distance), 1.0);
    return saturate(clip.z / clip.w);
}

fn distance_of(pixel: vec2<f32>, depth: f32) -> f32 {
    let point = lens.view_from_clip * vec4(ndc_of(pixel), depth, 1.0);
    return select(NOTHING, -point.z / point.w, depth > 0.0);
}

// The texel of a pixel, in an image that may end before it.
fn texel_of(pixel: vec2<f32>, size: vec2<u32>) -> vec2<i32> {
    return vec2<i32>(clamp(pixel, vec2(0.0), vec2<f32>(size) - 1.0));
}
