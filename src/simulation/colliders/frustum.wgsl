// All that lies within a radius of a conical frustum around the Y axis.
#define_import_path bevy_motes::colliders::frustum

struct FrustumParams {
    // The radius at the bottom, and that at the top.
    radii: vec2<f32>,
    half_height: f32,
    margin: f32,
}

// It works on the outline in the plane through the axis and the position.
fn nearest(shape: FrustumParams, position: vec3<f32>) -> vec4<f32> {
    let radial = length(position.xz);
    let point = vec2(radial - shape.radii.x, position.y + shape.half_height);
    let slope = vec2(shape.radii.y - shape.radii.x, max(2.0 * shape.half_height, 1e-18));
    let along = dot(point, slope) / dot(slope, slope);
    let past_cap = abs(position.y) - shape.half_height;
    var normal = normalize(vec2(slope.y, -slope.x));
    var distance = dot(point, normal);
    let is_inside = past_cap <= 0.0 && distance <= 0.0;
    let is_over_cap = past_cap > 0.0 && radial <= select(shape.radii.x, shape.radii.y, position.y > 0.0);
    let from_rim = point - slope * saturate(along);
    if is_over_cap || (is_inside && past_cap > distance) {
        normal = vec2(0.0, select(-1.0, 1.0, position.y > 0.0));
        distance = past_cap;
    } else if !is_inside && along != saturate(along) && length(from_rim) > 1e-18 {
        normal = normalize(from_rim);
        distance = length(from_rim);
    }
    let outward = select(vec2(1.0, 0.0), position.xz / radial, radial > 1e-18);
    return vec4(outward.x * normal.x, normal.y, outward.y * normal.x, distance - shape.margin);
}
