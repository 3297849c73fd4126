// A moving sphere, and where it first touches a collider. `sweep.rs` describes the fields.
#define_import_path bevy_motes::sweep

struct SweptSphere {
    start: vec3<f32>,
    delta: vec3<f32>,
    radius: f32,
    skins: vec3<f32>,
    remoteness: f32,
    push: vec3<f32>,
}

// `position` is the start in the world, and `rotation` is the collider's.
fn swept_sphere(start: vec3<f32>, delta: vec3<f32>, radius: f32, position: vec3<f32>, rotation: vec4<f32>) -> SweptSphere {
    let sizes = abs(position) + abs(start) + abs(delta);
    let axis = abs(rotation.xyz);
    let mixed = saturate(2.0 * (axis.yzx + axis.zxy)) * max(sizes.x, max(sizes.y, sizes.z));
    return SweptSphere(start, delta, radius, 1e-6 * (max(sizes, mixed) + 4.0), max(abs(position.x), max(abs(position.y), abs(position.z))), vec3(0.0));
}

fn skin_along(sphere: SweptSphere, normal: vec3<f32>) -> f32 {
    return dot(abs(normal), sphere.skins);
}

// The `at` of a sweep that touches nothing.
const MISS: f32 = 2.0;

struct SweepHit {
    at: f32,
    normal: vec3<f32>,
    gap: f32,
    skin: f32,
}

fn missed() -> SweepHit {
    return SweepHit(MISS, vec3(0.0), 0.0, 0.0);
}

// Multiplies by an upper triangular matrix, which has `scale` on its diagonal and `shear` above that.
fn stretched(scale: vec3<f32>, shear: vec3<f32>, point: vec3<f32>) -> vec3<f32> {
    return scale * point + vec3(dot(shear.xy, point.yz), shear.z * point.z, 0.0);
}

fn unstretched(scale: vec3<f32>, shear: vec3<f32>, point: vec3<f32>) -> vec3<f32> {
    let z = point.z / scale.z;
    let y = (point.y - shear.z * z) / scale.y;
    return vec3((point.x - shear.x * y - shear.y * z) / scale.x, y, z);
}
