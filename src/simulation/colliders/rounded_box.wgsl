// All that lies within a radius of a box.
#define_import_path bevy_motes::colliders::rounded_box

struct RoundedBoxParams {
    half_size: vec3<f32>,
    radius: f32,
}

fn nearest(shape: RoundedBoxParams, position: vec3<f32>) -> vec4<f32> {
    let side = select(vec3(-1.0), vec3(1.0), position >= vec3(0.0));
    let past = abs(position) - shape.half_size;
    let outside = max(past, vec3(0.0));
    let distance = length(outside);
    if distance > 1e-18 {
        return vec4(side * outside / distance, distance - shape.radius);
    }
    // Inside the box, the nearest face counts.
    let least = max(past.x, max(past.y, past.z));
    let is_face = vec3(past.y < least && past.x == least, past.y == least, past.y < least && past.x < least);
    return vec4(select(vec3(0.0), side, is_face), least - shape.radius);
}
