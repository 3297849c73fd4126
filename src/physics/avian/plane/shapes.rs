//! Converts the shapes of Avian in 2D.

use std::{collections::HashSet, f32::consts::TAU};

use avian2d::parry::shape::{self as parry, SharedShape, TypedShape};
use bevy::prelude::*;

use super::super::shape_cache::{Geometry, ShapeCache, between, placed};
use crate::ParticleCollider;

/// An ellipse, or a convex shape of the user's own, becomes the polygon of its farthest points in this many directions.
const DIRECTIONS: u32 = 96;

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
        |own: &parry::Triangle| ParticleCollider::from(Triangle2d::new(own.a, own.b, own.c));
    let rectangle =
        |own: &parry::Cuboid| ParticleCollider::from(Rectangle { half_size: own.half_extents });
    Some(match scaled.as_typed_shape() {
        TypedShape::Ball(own) => Circle::new(own.radius).into(),
        TypedShape::Cuboid(own) => rectangle(own),
        TypedShape::Triangle(own) => triangle(own),
        TypedShape::RoundCuboid(own) => rectangle(&own.inner_shape).rounded(own.border_radius),
        TypedShape::RoundTriangle(own) => triangle(&own.inner_shape).rounded(own.border_radius),
        TypedShape::RoundConvexPolygon(own) => {
            polygon(scaled, own.inner_shape.points(), cache).rounded(own.border_radius)
        }
        TypedShape::Segment(own) => Segment2d::new(own.a, own.b).into(),
        TypedShape::Capsule(own) => {
            let parry::Segment { a, b } = own.segment;
            placed(
                between(a.extend(0.0), b.extend(0.0)),
                Capsule2d::new(own.radius, a.distance(b)).into(),
            )
        }
        TypedShape::HalfSpace(own) => Plane2d { normal: Dir2::new(own.normal).ok()? }.into(),
        TypedShape::Compound(own) => {
            let parts = plain.as_compound()?.shapes().iter().zip(own.shapes());
            ParticleCollider::compound(parts.filter_map(|((_, plain), (pose, scaled))| {
                let transform = Transform::from_translation(pose.translation.extend(0.0))
                    .with_rotation(Quat::from_rotation_z(pose.rotation.angle()));
                Some((transform, convert(plain, scaled, scale, cache)?))
            }))
        }
        // A capsule that is stretched becomes a polygon.
        TypedShape::ConvexPolygon(_)
        | TypedShape::TriMesh(_)
        | TypedShape::HeightField(_)
        | TypedShape::Voxels(_)
        | TypedShape::Polyline(_) => of_many_points(scaled, cache)?,
        TypedShape::Custom(own) => {
            let Some(convex) = own.as_support_map() else {
                warn_once!(
                    "particles pass through a custom shape of Avian that is not convex; give its entity a `ParticleCollider`"
                );
                return None;
            };
            let ways = (0..DIRECTIONS)
                .map(|index| Vec2::from_angle(TAU * index as f32 / DIRECTIONS as f32));
            let mut points: Vec<_> = ways.map(|way| convex.local_support_point(way)).collect();
            points.dedup();
            let first = points[0];
            points.pop_if(|last| *last == first);
            polygon(scaled, &points, cache)
        }
    })
}

fn of_many_points(shape: &SharedShape, cache: &mut ShapeCache) -> Option<ParticleCollider> {
    let mut lines = |segments: &dyn Fn() -> Vec<[Vec2; 2]>| {
        let geometry = || {
            let segments = segments();
            let indices =
                (0..segments.len() as u32).map(|index| [2 * index, 2 * index + 1]).collect();
            Geometry { vertices: segments.into_flattened(), indices }
        };
        cache.get(&shape.0, geometry, ParticleCollider::segments)
    };
    Some(match shape.as_typed_shape() {
        TypedShape::Polyline(own) => lines(&|| own.segments().map(|own| [own.a, own.b]).collect()),
        TypedShape::HeightField(own) => {
            lines(&|| own.segments().map(|own| [own.a, own.b]).collect())
        }
        TypedShape::TriMesh(own) => lines(&|| {
            outline(own.triangles().map(|own| {
                if (own.b - own.a).perp_dot(own.c - own.a) < 0.0 {
                    [own.a, own.c, own.b]
                } else {
                    [own.a, own.b, own.c]
                }
            }))
        }),
        TypedShape::Voxels(own) => lines(&|| {
            outline(own.voxels().filter(|voxel| !voxel.state.is_empty()).map(|voxel| {
                [IVec2::ZERO, IVec2::X, IVec2::ONE, IVec2::Y]
                    .map(|corner| (voxel.grid_coords + corner).as_vec2() * own.voxel_size())
            }))
        }),
        TypedShape::ConvexPolygon(own) => polygon(shape, own.points(), cache),
        _ => return None,
    })
}

/// The sides of some polygons that no other has too. All must run the same way round.
fn outline<const N: usize>(polygons: impl Iterator<Item = [Vec2; N]>) -> Vec<[Vec2; 2]> {
    let mut sides: Vec<_> = polygons
        .flat_map(|corners| (0..N).map(move |index| [corners[index], corners[(index + 1) % N]]))
        .collect();
    let key = |side: [Vec2; 2]| side.map(|end| end.to_array().map(f32::to_bits));
    let all: HashSet<_> = sides.iter().copied().map(key).collect();
    sides.retain(|&[start, end]| !all.contains(&key([end, start])));
    sides
}

fn polygon(shape: &SharedShape, corners: &[Vec2], cache: &mut ShapeCache) -> ParticleCollider {
    let geometry = || Geometry { vertices: corners.to_vec(), indices: Vec::<u32>::new() };
    cache.get(&shape.0, geometry, |corners, _| ConvexPolygon::new_unchecked(corners).into())
}
