//! The triangles or points that particles are born on.

use bevy::{mesh::PrimitiveTopology, prelude::*};

use super::loaded::{Delay, Stores, unusable};
use crate::{effect::shape::ShapeKind, points::PointCloud};

#[derive(Default)]
pub(crate) struct ShapeTable {
    /// As `birth.wgsl` reads them.
    pub entries: Vec<Vec4>,
    pub items: u32,
    /// No particle is born farther from the emitter, or gets more speed from the shape.
    pub radius: f32,
    pub top_speed: f32,
}

impl ShapeTable {
    pub(super) fn new(shape: &ShapeKind, stores: &Stores) -> Result<Self, Delay> {
        let plain = |radius| Self { radius, ..default() };
        Ok(match shape {
            ShapeKind::Point => plain(0.0),
            ShapeKind::Sphere(radius) | ShapeKind::Circle(radius) => plain(*radius),
            ShapeKind::Cuboid(half) => plain(half.length()),
            ShapeKind::Cone { radius, height } => plain(radius.hypot(*height)),
            ShapeKind::Mesh(mesh) => {
                Self::of_mesh(stores.fetch(&stores.meshes, mesh, "shape's mesh")?)
                    .map_err(|cause| unusable("shape's mesh", cause))?
            }
            ShapeKind::Points(points) => {
                match stores.fetch(&stores.clouds, points, "shape's points")? {
                    cloud if cloud.points().is_empty() => {
                        Err(unusable("shape's points", "there are none"))?
                    }
                    cloud => Self::of_points(cloud),
                }
            }
        })
    }

    fn of_mesh(mesh: &Mesh) -> Result<Self, &'static str> {
        let kept = "its data is not in the main world; add `MAIN_WORLD` to its `asset_usage`";
        let positions = mesh.try_attribute_option(Mesh::ATTRIBUTE_POSITION).map_err(|_| kept)?;
        let positions = positions
            .and_then(|values| values.as_float3())
            .filter(|_| mesh.primitive_topology() == PrimitiveTopology::TriangleList);
        let positions = positions.ok_or("it must be a list of triangles, with positions")?;
        let indices: Vec<_> = mesh
            .try_indices_option()
            .map_err(|_| kept)?
            .map_or_else(|| (0..positions.len()).collect(), |indices| indices.iter().collect());

        let (mut table, mut area) = (Self::default(), 0.0);
        let mut areas = Vec::new();
        for corners in indices.as_chunks::<3>().0 {
            let [a, b, c] = corners
                .map(|index| positions.get(index).map_or(Vec3::NAN, |&position| position.into()));
            let own = f64::from(Triangle3d::new(a, b, c).area());
            if own.is_normal() {
                areas.push(area);
                area += own;
                table.entries.extend([a, b, c].map(|corner| corner.extend(0.0)));
                table.radius = [a, b, c].map(Vec3::length).into_iter().fold(table.radius, f32::max);
            }
        }
        table.items = areas.len() as u32;
        table
            .entries
            .iter_mut()
            .step_by(3)
            .zip(areas)
            .for_each(|(first, before)| first.w = (before / area) as f32);
        if table.items == 0 { Err("it has no triangle with any area") } else { Ok(table) }
    }

    fn of_points(cloud: &PointCloud) -> Self {
        let mut points: Vec<_> = (0_u32..).zip(cloud.points()).collect();
        // Multiples of the golden ratio scatter neighbours far apart.
        points.sort_by_key(|(index, _)| index.wrapping_mul(0x9e37_79b9));
        let most = |measure: fn(&crate::Point) -> Vec3| {
            cloud.points().iter().map(|point| measure(point).length()).fold(0.0, f32::max)
        };
        Self {
            entries: points
                .iter()
                .flat_map(|(_, point)| [point.position.extend(0.0), point.velocity.extend(0.0)])
                .collect(),
            items: points.len() as u32,
            radius: most(|point| point.position),
            top_speed: most(|point| point.velocity),
        }
    }
}
