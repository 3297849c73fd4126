// What the vertex and the fragment stage share.
#define_import_path bevy_motes::look
#import bevy_motes::attributes::Planes

struct Look {
    // They share this uniform because Bevy's view may take seven of the eight dynamic ones that a device allows.
    planes: Planes,
    size_keys: vec4<u32>,
    tint_keys: vec4<u32>,
    trail_width_keys: vec4<u32>,
    trail_tint_keys: vec4<u32>,
    // That of a billboard, or the one that meshes spin about: zero for one at random.
    axis: vec3<f32>,
    facing: u32,
    lifetime: vec2<f32>,
    spin_angle: vec2<f32>,
    spin_speed: vec2<f32>,
    // The flipbook's columns and rows.
    grid: vec2<f32>,
    seed: u32,
    // The entry of the emitters' rows, or NONE.
    rows: u32,
    // The seconds by which the frame is ahead of the last step.
    overstep: f32,
    aspect: f32,
    stretch: f32,
    // Negative if the frames play once over each life.
    frame_rate: f32,
    starts_at_random: u32,
    blends_frames: u32,
    blend: u32,
    cutoff: f32,
    softness: f32,
    translucency: f32,
    roughness: f32,
    trail_seconds: f32,
    // The point that was written last, the seconds since, and those between points.
    trail_newest: u32,
    trail_since: f32,
    trail_interval: f32,
}

const ALONG_VELOCITY: u32 = 1u;
const UPRIGHT: u32 = 2u;
const FLAT: u32 = 3u;

const ADDITIVE: u32 = 0u;
const PREMULTIPLIED: u32 = 1u;

@group(2) @binding(0) var<uniform> look: Look;

// It is kept small, since the rasteriser bounds the drawing of tiny quads.
struct Corner {
    @builtin(position) clip: vec4<f32>,
    @location(0) uv: vec2<f32>,
#ifdef BILLBOARDS
    @location(1) @interpolate(flat) color: vec4<f32>,
#else
    @location(1) color: vec4<f32>,
#endif
#ifdef TEXTURED
    @location(2) @interpolate(flat) frame: f32,
#endif
#ifdef SCENE
    @location(3) position: vec3<f32>,
#endif
#ifdef LIT
    @location(4) normal: vec3<f32>,
#endif
}

// A colour that shows `share` as much.
fn faded(color: vec4<f32>, share: f32) -> vec4<f32> {
    return color * vec4(vec3(select(1.0, share, look.blend == PREMULTIPLIED)), share);
}
