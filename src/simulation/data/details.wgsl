// The settings of a look that few effects have. `details.rs` describes them, and appends a function `detail_<field>`
// that reads each field from the record's first entry.
#define_import_path bevy_motes::details
#import bevy_motes::curve::KeyframeCurve
#import bevy_motes::tables::table_at

struct LookDetails {
    size_x: KeyframeCurve,
    size_y: KeyframeCurve,
    size_z: KeyframeCurve,
    emissive: KeyframeCurve,
    spin_x: vec4<f32>,
    spin_y: vec4<f32>,
    spin_z: vec4<f32>,
    pivot: vec3<f32>,
    snap: f32,
    flip: vec2<f32>,
    near_fade: vec2<f32>,
    uv_axes: vec4<f32>,
    uv_offset: vec2<f32>,
    is_in_pixels: u32,
    tile: f32,
    beam: vec4<f32>,
    beam_widths: vec4<f32>,
    liquid_color: vec3<f32>,
    liquid_depth: f32,
    liquid_cloudiness: f32,
    liquid_roughness: f32,
    liquid_ior: f32,
    liquid_is_fogged: u32,
    liquid_foam: f32,
}
