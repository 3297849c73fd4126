// The end of an instance's ribbon or beams. `strip.rs` describes it, and appends its length and `strip_end_at`.
#define_import_path bevy_motes::strip_end
#import bevy_motes::tables::table_at

struct StripEnd {
    position: vec3<f32>,
    strand: u32,
    rotation: vec4<f32>,
    distance: f32,
}
