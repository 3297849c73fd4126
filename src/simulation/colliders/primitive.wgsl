// A collider shape of any kind. `primitive.rs` appends these functions, with a branch for each kind:
//
//     fn nearest_on(shape: ShapeRecord, position: vec3<f32>) -> vec4<f32>    for the convex kinds
//     fn sweep_shape(shape: ShapeRecord, sphere: SweptSphere) -> SweepHit
//     fn half_space_shape(normal: vec3<f32>) -> ShapeRecord
//     fn has_triangles(shape: ShapeRecord) -> bool
//     fn is_surface(shape: ShapeRecord) -> bool    whether particles can be on both sides of those triangles
//
// Without the shader def `TRIANGLES`, which makes a kernel much larger, sweeps miss all triangles.
#define_import_path bevy_motes::shape
#import bevy_motes::sweep::{SweepHit, SweptSphere, missed, skin_along}

struct ShapeRecord {
    kind: u32,
    // The record of its kind.
    params: vec4<u32>,
    more_params: vec4<u32>,
}

// Conservative advancement: the distance to a convex shape is convex along a line, so
// Newton's method never oversteps.
fn sweep_convex(shape: ShapeRecord, sphere: SweptSphere) -> SweepHit {
    var hit = SweepHit(0.0, vec3(0.0), 0.0, 0.0);
    for (var round = 0u; round < 16u; round++) {
        let nearest = nearest_on(shape, sphere.start + sphere.delta * hit.at);
        hit.normal = nearest.xyz;
        hit.gap = nearest.w - sphere.radius;
        hit.skin = skin_along(sphere, hit.normal);
        let closing = -dot(hit.normal, sphere.delta);
        if hit.gap < 0.0 || (hit.gap <= 0.5 * hit.skin && closing > 0.0) {
            return hit;
        }
        if hit.gap - 0.25 * hit.skin >= closing * (1.0 - hit.at) || closing <= 0.0 {
            return missed();
        }
        hit.at += (hit.gap - 0.25 * hit.skin) / closing;
    }
    return hit;
}
