// What the functions of a user's material work with. Fields may be added to these structs, so do not construct them.
#define_import_path bevy_motes::material
#import bevy_motes::maths::{USER_STREAM, hash_random}

// A particle as it is drawn in this frame. Along a ribbon, the first three numbers blend from one particle to the next.
struct Particle {
    // In seconds, and as a share of its lifetime from 0 to 1.
    age: f32,
    life: f32,
    size: f32,
    // The swarm's time in seconds. It starts again from 0 after each hour.
    time: f32,
    // These two are in world space.
    position: vec3<f32>,
    velocity: vec3<f32>,
    // Its tint, before any texture.
    color: vec4<f32>,
    // The low 32 bits of its serial number.
    id: u32,
    seed: u32,
}

struct Vertex {
    // These four can be changed. The first two are in world space.
    position: vec3<f32>,
    normal: vec3<f32>,
    uv: vec2<f32>,
    color: vec4<f32>,
    // Its position in its mesh. A billboard reaches from -0.5 to 0.5, and a strip has its share of the way in x.
    local: vec3<f32>,
}

struct Fragment {
    // These five can be changed. The colour starts as the tint times the texture.
    color: vec4<f32>,
    emissive: vec3<f32>,
    normal: vec3<f32>,
    roughness: f32,
    metallic: f32,
    // The colour before the texture, or before the falloff of a round spot.
    tint: vec4<f32>,
    uv: vec2<f32>,
    // These two are in world space, and the second is the unit vector to the viewer.
    position: vec3<f32>,
    to_viewer: vec3<f32>,
    // Its place in the camera's viewport, from (0, 0) at the top left to (1, 1).
    screen: vec2<f32>,
    // How far it is in front of the camera.
    distance: f32,
}

@group(3) @binding(8) var scene_color_texture: texture_2d<f32>;
@group(3) @binding(9) var scene_color_sampler: sampler;
@group(3) @binding(10) var scene_depth_texture: texture_2d<f32>;

// The fragment stage sets them before it calls the material.
var<private> host_viewport: vec4<f32>;
var<private> host_view_from_clip: mat4x4<f32>;

// A number in [0, 1) that one particle keeps for each `stream`. It is the one that a behaviour gets.
fn random(particle: Particle, stream: u32) -> f32 {
    return hash_random(particle.seed, particle.id, USER_STREAM + 2u * stream);
}

fn pixel_of(screen: vec2<f32>) -> vec2<f32> {
    return host_viewport.xy + clamp(screen * host_viewport.zw, vec2(0.5), host_viewport.zw - 0.5);
}

// The colour of the scene at a place of the viewport, with all that is transparent in it.
fn scene_color(screen: vec2<f32>) -> vec3<f32> {
    let uv = pixel_of(screen) / vec2<f32>(textureDimensions(scene_color_texture));
    return textureSampleLevel(scene_color_texture, scene_color_sampler, uv, 0.0).rgb;
}

// How far the opaque scene is in front of the camera at a place of the viewport. It is 1e30 where there is none.
fn scene_distance(screen: vec2<f32>) -> f32 {
    let depth = textureLoad(scene_depth_texture, min(vec2<u32>(pixel_of(screen)), textureDimensions(scene_depth_texture) - 1u), 0).x;
    let point = host_view_from_clip * vec4(vec2(2.0, -2.0) * (screen - 0.5), max(depth, 1e-20), 1.0);
    return select(1e30, -point.z / point.w, depth > 0.0);
}
