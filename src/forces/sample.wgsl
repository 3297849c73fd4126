#define_import_path bevy_motes::force_sample

// The particle that a force acts on, during one move. `force_type.rs` describes the fields.
struct ForceSample {
    offset: vec3<f32>,
    velocity: vec3<f32>,
    time: f32,
    dt: f32,
    substep: f32,
    is_planar: bool,
    seed: u32,
    serial: u32,
}
