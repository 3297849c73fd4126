// A moving sphere, and where it first touches a collider. `sweep.rs` describes the fields.
#define_import_path bevy_motes::sweep

struct SweptSphere {
    start: vec3<f32>,
    delta: vec3<f32>,
    radius: f32,
    skin: f32,
}

// The `at` of a sweep that touches nothing.
const MISS: f32 = 2.0;

struct SweepHit {
    at: f32,
    normal: vec3<f32>,
    gap: f32,
}

fn missed() -> SweepHit {
    return SweepHit(MISS, vec3(0.0), 0.0);
}
