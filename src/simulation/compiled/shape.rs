//! The triangles or points that particles are born on.

use bevy::{mesh::PrimitiveTopology, prelude::*};

use crate::{
    effect::shape::ShapeKind,
    gpu::record::Record,
    points::{Point, PointCloud},
    simulation::{
        assets::{AssetStores, NotReady},
        data::spawn::{ShapePoint, ShapeTriangle},
        fault::unusable,
    },
};

/// An emission shape's entries of the tables. Only meshes and point clouds have any.
#[derive(Default)]
pub(crate) struct ShapeTable {
    /// A [`ShapeTriangle`] or a [`ShapePoint`] for each of `items`.
    pub entries: Vec<UVec4>,
    /// The number of triangles or points.
    pub items: u32,
    /// No particle is born farther than this from the emitter.
    pub radius: f32,
    /// No particle gets more speed than this from the shape's points.
    pub top_speed: f32,
}

impl ShapeTable {
    pub(super) fn new(shape: &ShapeKind, stores: &AssetStores) -> Result<Self, NotReady> {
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
        let not_in_main_world =
            "its data is not in the main world; add `MAIN_WORLD` to its `asset_usage`";
        let positions =
            mesh.try_attribute_option(Mesh::ATTRIBUTE_POSITION).map_err(|_| not_in_main_world)?;
        let positions = positions
            .and_then(|values| values.as_float3())
            .filter(|_| mesh.primitive_topology() == PrimitiveTopology::TriangleList);
        let positions = positions.ok_or("it must be a list of triangles, with positions")?;
        let indices: Vec<_> = mesh
            .try_indices_option()
            .map_err(|_| not_in_main_world)?
            .map_or_else(|| (0..positions.len()).collect(), |indices| indices.iter().collect());

        let mut table = Self::default();
        let mut total_area = 0.0;
        // The corners of each triangle, and the total area of the triangles before it.
        let mut triangles = Vec::new();
        for corners in indices.as_chunks::<3>().0 {
            let [a, b, c] = corners
                .map(|index| positions.get(index).map_or(Vec3::NAN, |&position| position.into()));
            let area = f64::from(Triangle3d::new(a, b, c).area());
            if area.is_normal() {
                triangles.push(([a, b, c], total_area));
                total_area += area;
                table.radius = [a, b, c].map(Vec3::length).into_iter().fold(table.radius, f32::max);
            }
        }
        table.items = triangles.len() as u32;
        for ([a, b, c], before) in triangles {
            let area_before = (before / total_area) as f32;
            ShapeTriangle { a, b, c, area_before, ..default() }.append_to(&mut table.entries);
        }
        if table.items == 0 { Err("it has no triangle with any area") } else { Ok(table) }
    }

    fn of_points(cloud: &PointCloud) -> Self {
        let mut points: Vec<_> = (0_u32..).zip(cloud.points()).collect();
        // Multiples of the golden ratio scatter neighbours far apart.
        points.sort_by_key(|(index, _)| index.wrapping_mul(0x9e37_79b9));
        let longest = |measure: fn(&Point) -> Vec3| {
            cloud.points().iter().map(|point| measure(point).length()).fold(0.0, f32::max)
        };
        let mut entries = Vec::new();
        for &(_, &Point { position, velocity, .. }) in &points {
            ShapePoint { position, velocity, ..default() }.append_to(&mut entries);
        }
        Self {
            entries,
            items: points.len() as u32,
            radius: longest(|point| point.position),
            top_speed: longest(|point| point.velocity),
        }
    }
}
