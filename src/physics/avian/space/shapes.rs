//! Converts the shapes of Avian in 3D.

use avian3d::parry::shape::{self as parry, SharedShape, TypedShape};
use bevy::prelude::*;

use super::super::shape_cache::{Geometry, ShapeCache, between, placed};
use crate::ParticleCollider;

/// A convex shape of the user's own becomes the hull of its farthest points in this many directions.
const DIRECTIONS: u32 = 256;

/// A shape with the `scale` that Avian has given it. One of many points is made from the `plain` shape, so that copies of any scale
/// share their data. Avian has its own rules for scaling the others, so those are made from the `scaled` one.
pub(super) fn convert(
    plain: &SharedShape,
    scaled: &SharedShape,
    scale: Vec3,
    cache: &mut ShapeCache,
) -> Option<ParticleCollider> {
    if let Some(shared) = of_many_points(plain, cache) {
        return Some(placed(Transform::from_scale(scale), shared));
    }
    let triangle =
        |own: &parry::Triangle| ParticleCollider::from(Triangle3d::new(own.a, own.b, own.c));
    let cuboid =
        |own: &parry::Cuboid| ParticleCollider::from(Cuboid { half_size: own.half_extents });
    let cylinder = |own: &parry::Cylinder| {
        ParticleCollider::from(Cylinder::new(own.radius, 2.0 * own.half_height))
    };
    let cone =
        |own: &parry::Cone| ParticleCollider::from(Cone::new(own.radius, 2.0 * own.half_height));
    Some(match scaled.as_typed_shape() {
        TypedShape::Ball(own) => Sphere::new(own.radius).into(),
        TypedShape::Cuboid(own) => cuboid(own),
        TypedShape::Cylinder(own) => cylinder(own),
        TypedShape::Cone(own) => cone(own),
        TypedShape::Triangle(own) => triangle(own),
        TypedShape::RoundCuboid(own) => cuboid(&own.inner_shape).rounded(own.border_radius),
        TypedShape::RoundCylinder(own) => cylinder(&own.inner_shape).rounded(own.border_radius),
        TypedShape::RoundCone(own) => cone(&own.inner_shape).rounded(own.border_radius),
        TypedShape::RoundTriangle(own) => triangle(&own.inner_shape).rounded(own.border_radius),
        TypedShape::RoundConvexPolyhedron(own) => {
            hull(scaled, own.inner_shape.points(), cache).rounded(own.border_radius)
        }
        TypedShape::Segment(own) => Segment3d::new(own.a, own.b).into(),
        TypedShape::Polyline(own) => ParticleCollider::compound(
            own.segments().map(|own| (Transform::IDENTITY, Segment3d::new(own.a, own.b).into())),
        ),
        TypedShape::Capsule(own) => {
            let parry::Segment { a, b } = own.segment;
            placed(between(a, b), Capsule3d::new(own.radius, a.distance(b)).into())
        }
        TypedShape::HalfSpace(own) => {
            InfinitePlane3d { normal: Dir3::new(own.normal).ok()? }.into()
        }
        TypedShape::Compound(own) => {
            let parts = plain.as_compound()?.shapes().iter().zip(own.shapes());
            ParticleCollider::compound(parts.filter_map(|((_, plain), (pose, scaled))| {
                let transform =
                    Transform::from_translation(pose.translation).with_rotation(pose.rotation);
                Some((transform, convert(plain, scaled, scale, cache)?))
            }))
        }
        // A round shape that is stretched becomes a hull.
        TypedShape::ConvexPolyhedron(_)
        | TypedShape::TriMesh(_)
        | TypedShape::HeightField(_)
        | TypedShape::Voxels(_) => of_many_points(scaled, cache)?,
        TypedShape::Custom(own) => {
            let Some(convex) = own.as_support_map() else {
                warn_once!(
                    "particles pass through a custom shape of Avian that is not convex; give its entity a `ParticleCollider`"
                );
                return None;
            };
            let points: Vec<_> = directions().map(|way| convex.local_support_point(way)).collect();
            hull(scaled, &points, cache)
        }
    })
}

fn of_many_points(shape: &SharedShape, cache: &mut ShapeCache) -> Option<ParticleCollider> {
    let mut triangles = |mesh: &dyn Fn() -> (Vec<Vec3>, Vec<[u32; 3]>)| {
        let geometry = || {
            let (vertices, indices) = mesh();
            Geometry { vertices, indices }
        };
        cache.get(&shape.0, geometry, ParticleCollider::triangles)
    };
    Some(match shape.as_typed_shape() {
        TypedShape::TriMesh(own) => {
            triangles(&|| (own.vertices().to_vec(), own.indices().to_vec()))
        }
        // Its cells are two flat triangles or a hole, which those of a `Heightfield` are not.
        TypedShape::HeightField(own) => triangles(&|| own.to_trimesh()),
        TypedShape::Voxels(own) => triangles(&|| {
            let ((mut vertices, indices), size) = (own.to_trimesh(), own.voxel_size());
            // Each voxel rounds a shared corner in its own way, which would leave cracks.
            vertices.iter_mut().for_each(|vertex| *vertex = (*vertex / size).round() * size);
            (vertices, indices)
        }),
        TypedShape::ConvexPolyhedron(own) => hull(shape, own.points(), cache),
        _ => return None,
    })
}

fn hull(shape: &SharedShape, points: &[Vec3], cache: &mut ShapeCache) -> ParticleCollider {
    let geometry = || Geometry { vertices: points.to_vec(), indices: Vec::<u32>::new() };
    cache.get(&shape.0, geometry, |points, _| ParticleCollider::convex_hull(points))
}

/// They are spread evenly over the sphere, along a spiral of golden angles.
fn directions() -> impl Iterator<Item = Vec3> {
    (0..DIRECTIONS).map(|index| {
        let z = 1.0 - (2 * index + 1) as f32 / DIRECTIONS as f32;
        (Vec2::from_angle(2.399_963 * index as f32) * (1.0 - z * z).sqrt()).extend(z)
    })
}
