// Where particles are born. `spawn.rs` describes these records, and appends their lengths and loaders.
#define_import_path bevy_motes::spawn
#import bevy_motes::tables::table_at

struct Spawn {
    start: vec3<f32>,
    first_birth: u32,
    end: vec3<f32>,
    first_time: f32,
    start_rotation: vec4<f32>,
    end_rotation: vec4<f32>,
    stretch: vec3<f32>,
    interval: f32,
    velocity: vec3<f32>,
    speed: f32,
    tint: vec3<u32>,
    instance: u32,
    count: u32,
    rationed: u32,
    scale: f32,
    scatter: f32,
    strand: u32,
    distance: f32,
    normal: vec2<u32>,
    labels: vec2<u32>,
    attributes: u32,
}

struct ShapeTriangle {
    a: vec3<f32>,
    area_before: f32,
    b: vec3<f32>,
    c: vec3<f32>,
}

struct ShapePoint {
    position: vec3<f32>,
    red_green: u32,
    velocity: vec3<f32>,
    blue_alpha: u32,
}

struct SpawnEvent {
    position: vec3<f32>,
    scale: f32,
    velocity: vec3<f32>,
    instance: u32,
    tint: vec3<u32>,
    first_birth: u32,
    rotation: vec4<f32>,
    age: f32,
    labels: vec2<u32>,
}
