// All that lies within a radius of a box.
#define_import_path bevy_motes::colliders::rounded_box
#import bevy_motes::sweep::{stretched, unstretched}

struct RoundedBoxParams {
    half_size: vec3<f32>,
    radius: f32,
    shear: vec3<f32>,
}

fn shorter(one: vec3<f32>, other: vec3<f32>) -> vec3<f32> {
    return select(one, other, dot(other, other) < dot(one, one));
}

// The shortest way to a position from the four edges along an axis.
fn from_edges(shape: RoundedBoxParams, at: vec3<f32>, axis: vec3<f32>) -> vec3<f32> {
    let way = stretched(vec3(1.0), shape.shear, axis);
    let a = stretched(vec3(1.0), shape.shear, shape.half_size * axis.zxy);
    let b = stretched(vec3(1.0), shape.shear, shape.half_size * axis.yzx);
    let to = mat4x3(at + a + b, at + a - b, at - a + b, at - a - b);
    let reach = vec4(dot(shape.half_size, axis));
    let t = clamp(way * to / dot(way, way), -reach, reach);
    return shorter(shorter(to[0] - way * t.x, to[1] - way * t.y), shorter(to[2] - way * t.z, to[3] - way * t.w));
}

// The nearest point of a box that leans is on the face that is farthest from the position, or else on one of the twelve edges.
// This has no loop, since a software driver allows a thread only 65,535 rounds of all its loops, and counts one that is not entered.
fn nearest_sheared(shape: RoundedBoxParams, position: vec3<f32>) -> vec4<f32> {
    let half = shape.half_size;
    let shear = shape.shear;
    let own = unstretched(vec3(1.0), shear, position);
    let normals = mat3x3(vec3(1.0, -shear.x, shear.x * shear.z - shear.y), vec3(0.0, 1.0, -shear.z), vec3(0.0, 0.0, 1.0));
    let past = (abs(own) - half) / vec3(length(normals[0]), length(normals[1]), 1.0);
    let height = max(past.x, max(past.y, past.z));
    let axis = vec3<f32>(vec3(past.x == height, past.x < height && past.y == height, max(past.x, past.y) < height));
    let normal = normalize(normals * axis) * select(-1.0, 1.0, dot(own, axis) >= 0.0);
    let foot = unstretched(vec3(1.0), shear, position - normal * height) * (1.0 - axis);
    if height <= 0.0 || all(abs(foot) <= half) {
        return vec4(normal, height - shape.radius);
    }
    let x = vec3(1.0, 0.0, 0.0);
    let least = shorter(from_edges(shape, position, x), shorter(from_edges(shape, position, x.zxy), from_edges(shape, position, x.yzx)));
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
