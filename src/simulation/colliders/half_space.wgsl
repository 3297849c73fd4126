// All that lies behind a plane through the origin.
#define_import_path bevy_motes::colliders::half_space

struct HalfSpace {
    normal: vec3<f32>,
    margin: f32,
}

fn nearest(plane: HalfSpace, position: vec3<f32>) -> vec4<f32> {
    return vec4(plane.normal, dot(plane.normal, position) - plane.margin);
}
