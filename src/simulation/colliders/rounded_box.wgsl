// All that lies within a radius of a box.
#define_import_path bevy_motes::colliders::rounded_box
#import bevy_motes::sweep::{stretched, unstretched}

struct RoundedBoxParams {
    half_size: vec3<f32>,
    radius: f32,
    shear: vec3<f32>,
}

// The nearest point of a box that leans is on the face that is farthest from the position, or else on one of the twelve edges.
fn nearest_sheared(shape: RoundedBoxParams, position: vec3<f32>) -> vec4<f32> {
    let half = shape.half_size;
    let shear = shape.shear;
    let own = unstretched(vec3(1.0), shear, position);
    let normals = mat3x3(vec3(1.0, -shear.x, shear.x * shear.z - shear.y), vec3(0.0, 1.0, -shear.z), vec3(0.0, 0.0, 1.0));
    let past = (abs(own) - half) / vec3(length(normals[0]), length(normals[1]), 1.0);
    let height = max(past.x, max(past.y, past.z));
    var axis = vec3<f32>(vec3(past.x == height, past.x < height && past.y == height, max(past.x, past.y) < height));
    let normal = normalize(normals * axis) * select(-1.0, 1.0, dot(own, axis) >= 0.0);
    let foot = unstretched(vec3(1.0), shear, position - normal * height) * (1.0 - axis);
    if height <= 0.0 || all(abs(foot) <= half) {
        return vec4(normal, height - shape.radius);
    }
    var least = vec3(1e18);
    for (var edge = 0u; edge < 12u; edge++) {
        let sides = vec2(f32(edge / 3u % 2u), f32(edge / 6u)) * 2.0 - 1.0;
        let from_middle = position - stretched(vec3(1.0), shear, half * (sides.x * axis.zxy + sides.y * axis.yzx));
        let way = stretched(vec3(1.0), shear, axis);
        let reach = dot(half, axis);
        let offset = from_middle - way * clamp(dot(from_middle, way) / dot(way, way), -reach, reach);
        least = select(least, offset, dot(offset, offset) < dot(least, least));
        axis = axis.zxy;
    }
    return vec4(select(normal, least / length(least), length(least) > 1e-18), length(least) - shape.radius);
}

fn nearest(shape: RoundedBoxParams, position: vec3<f32>) -> vec4<f32> {
    if any(shape.shear != vec3(0.0)) {
        return nearest_sheared(shape, position);
    }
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
