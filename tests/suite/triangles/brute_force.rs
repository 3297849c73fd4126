//! Answers about triangles in `f64`, by trying each of them.

use bevy::{
    math::{DAffine3, DVec3},
    prelude::*,
};

pub struct Soup(pub Vec<[DVec3; 3]>);

fn distance_to_segment(point: DVec3, start: DVec3, end: DVec3) -> f64 {
    let along = (point - start).dot(end - start) / (end - start).length_squared();
    point.distance(start.lerp(end, along.clamp(0.0, 1.0)))
}

fn distance_to_triangle(point: DVec3, [a, b, c]: [DVec3; 3]) -> f64 {
    let (normal, edges) = ((b - a).cross(c - a).normalize(), [(a, b), (b, c), (c, a)]);
    if edges.iter().all(|&(start, end)| (end - start).cross(point - start).dot(normal) >= 0.0) {
        return (point - a).dot(normal).abs();
    }
    edges
        .iter()
        .map(|&(start, end)| distance_to_segment(point, start, end))
        .fold(f64::MAX, f64::min)
}

impl Soup {
    pub fn of(mesh: &Mesh, place: GlobalTransform) -> Self {
        let place = DAffine3::from_cols_array(&place.affine().to_cols_array().map(f64::from));
        let vertices = mesh.attribute(Mesh::ATTRIBUTE_POSITION).unwrap().as_float3().unwrap();
        let indices: Vec<_> = mesh
            .indices()
            .map_or_else(|| (0..vertices.len()).collect(), |own| own.iter().collect());
        let corner = |index: usize| place.transform_point3(Vec3::from(vertices[index]).as_dvec3());
        Self(indices.as_chunks().0.iter().map(|own| own.map(corner)).collect())
    }

    pub fn distance(&self, point: Vec3) -> f64 {
        self.0
            .iter()
            .map(|&own| distance_to_triangle(point.as_dvec3(), own))
            .fold(f64::MAX, f64::min)
    }

    /// Whether a point is inside, if they are closed: the solid angles of all triangles then add up to a whole sphere.
    pub fn holds(&self, point: Vec3) -> bool {
        let angle = |corners: &[DVec3; 3]| {
            let [a, b, c] = corners.map(|own| (own - point.as_dvec3()).normalize());
            2.0 * a.dot(b.cross(c)).atan2(1.0 + a.dot(b) + b.dot(c) + c.dot(a))
        };
        self.0.iter().map(angle).sum::<f64>().abs() > std::f64::consts::TAU
    }

    /// The share of a line at which it first comes within `reach` of a triangle, or else 1. The distance from one triangle has one lowest point.
    pub fn first_within(&self, [start, way]: [Vec3; 2], reach: f64) -> f64 {
        let (start, way) = (start.as_dvec3(), way.as_dvec3());
        let mut first = 1.0_f64;
        for &own @ [a, b, c] in &self.0 {
            if distance_to_segment(a, start, start + way) > reach + a.distance(b).max(a.distance(c))
            {
                continue;
            }
            let distance = |share: f64| distance_to_triangle(start + way * share, own);
            let (mut low, mut high) = (0.0, first);
            for _ in 0..48 {
                let (one, other) = (low.lerp(high, 0.49), low.lerp(high, 0.51));
                (low, high) =
                    if distance(one) < distance(other) { (low, other) } else { (one, high) };
                if distance(high) <= reach {
                    break;
                }
            }
            if distance(high) <= reach {
                low = 0.0;
                for _ in 0..32 {
                    let middle = low.midpoint(high);
                    (low, high) =
                        if distance(middle) <= reach { (low, middle) } else { (middle, high) };
                }
                first = high;
            }
        }
        first
    }
}
