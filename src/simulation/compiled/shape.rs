//! The triangles or points that particles are born on.

use bevy::prelude::*;

use crate::{
    effect::shape::ShapeKind,
    gpu::record::Record,
    points::Point,
    simulation::{
        assets::{AssetStores, NotReady},
        data::{
            packing::pack_tint,
            spawn::{ShapePoint, ShapeTriangle},
        },
        fault::unusable,
        mesh::triangles_of,
    },
};

/// The most opaque pixels of an image that particles are born on.
const MOST_PIXELS: usize = 1 << 20;

/// An emission shape's entries of the tables. Only meshes, point clouds, images and lines have any.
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
            ShapeKind::Point | ShapeKind::AnimatedMesh => plain(0.0),
            ShapeKind::Ring { outer, .. } => plain(*outer),
            ShapeKind::Line(start, end) => {
                Self::of_points([*start, *end].map(|position| ShapePoint { position, ..default() }))
            }
            ShapeKind::Image { image, width } => {
                Self::of_image(stores.fetch(&stores.images, image, "shape's image")?, *width)
                    .map_err(|cause| unusable("shape's image", cause))?
            }
            ShapeKind::Sphere(radius) | ShapeKind::Circle(radius) => plain(*radius),
            ShapeKind::Cuboid(half) => plain(half.length()),
            ShapeKind::Cone { radius, height, .. } => plain(radius.hypot(*height)),
            ShapeKind::Mesh(mesh) => {
                Self::of_mesh(stores.fetch(&stores.meshes, mesh, "shape's mesh")?)
                    .map_err(|cause| unusable("shape's mesh", cause))?
            }
            ShapeKind::Points(points) => {
                match stores.fetch(&stores.clouds, points, "shape's points")? {
                    cloud if cloud.points().is_empty() => {
                        Err(unusable("shape's points", "there are none"))?
                    }
                    cloud => Self::shuffled(cloud.points().iter().map(
                        |&Point { position, velocity, .. }| ShapePoint {
                            position,
                            velocity,
                            ..default()
                        },
                    )),
                }
            }
        })
    }

    fn of_mesh(mesh: &Mesh) -> Result<Self, &'static str> {
        let Triangles { positions, triangles, .. } = Triangles::of(mesh)?;
        let mut table = Self { items: triangles.len() as u32, ..default() };
        for (vertices, area_before) in triangles {
            let [a, b, c] = vertices.map(|vertex| positions[vertex as usize]);
            table.radius = [a, b, c].map(Vec3::length).into_iter().fold(table.radius, f32::max);
            ShapeTriangle { a, b, c, area_before, ..default() }.append_to(&mut table.entries);
        }
        Ok(table)
    }

    fn of_image(image: &Image, width: f32) -> Result<Self, &'static str> {
        let (size, mut pixels) = (image.size(), Vec::new());
        let unreadable = "its pixels cannot be read; use one flat, uncompressed image with `MAIN_WORLD` in its `asset_usage`";
        for (x, y) in (0..size.y).flat_map(|y| (0..size.x).map(move |x| (x, y))) {
            let color = image.get_color_at(x, y).map_err(|_| unreadable)?.to_linear();
            if color.alpha >= 0.5 {
                let from_middle = UVec2::new(x, y).as_vec2() + 0.5 - 0.5 * size.as_vec2();
                let position =
                    (from_middle * Vec2::new(1.0, -1.0) * width / size.x as f32).extend(0.0);
                let [red_green, blue_alpha, _] = pack_tint(color.to_vec4(), 1.0);
                pixels.push(ShapePoint { position, red_green, blue_alpha, ..default() });
            }
            if pixels.len() > MOST_PIXELS {
                return Err("it has more than 1,048,576 opaque pixels; scale it down");
            }
        }
        if pixels.is_empty() {
            Err("it has no pixel that is at least half opaque")
        } else {
            Ok(Self::shuffled(pixels))
        }
    }

    fn shuffled(points: impl IntoIterator<Item = ShapePoint>) -> Self {
        let mut points: Vec<_> = (0_u32..).zip(points).collect();
        // Multiples of the golden ratio scatter neighbours far apart.
        points.sort_by_key(|(index, _)| index.wrapping_mul(0x9e37_79b9));
        Self::of_points(points.into_iter().map(|(_, point)| point))
    }

    fn of_points(points: impl IntoIterator<Item = ShapePoint>) -> Self {
        let mut table = Self::default();
        for point in points {
            point.append_to(&mut table.entries);
            table.items += 1;
            table.radius = table.radius.max(point.position.length());
            table.top_speed = table.top_speed.max(point.velocity.length());
        }
        table
    }
}

/// The triangles of a mesh that have any area.
pub(crate) struct Triangles {
    pub positions: Vec<Vec3>,
    /// The vertices of each, and the share of the whole area that those before it have. There is one at least.
    triangles: Vec<([u32; 3], f32)>,
    pub area: f32,
}

impl Triangles {
    pub fn of(mesh: &Mesh) -> Result<Self, &'static str> {
        let (positions, indices) = triangles_of(mesh)?;
        let (mut triangles, mut total_area) = (Vec::new(), 0.0);
        for corners in indices {
            let [a, b, c] =
                corners.map(|index| positions.get(index as usize).copied().unwrap_or(Vec3::NAN));
            let area = f64::from(Triangle3d::new(a, b, c).area());
            if area.is_normal() {
                triangles.push((corners, total_area));
                total_area += area;
            }
        }
        if triangles.is_empty() {
            return Err("it has no triangle with any area");
        }
        let shares = triangles
            .into_iter()
            .map(|(vertices, before)| (vertices, (before / total_area) as f32));
        Ok(Self { positions, triangles: shares.collect(), area: total_area as f32 })
    }

    /// The vertices of the triangle at this share of the whole area.
    pub fn pick(&self, share: f32) -> [u32; 3] {
        self.triangles[self.triangles.partition_point(|(_, before)| *before <= share).max(1) - 1].0
    }
}

/// A point of a triangle, which is spread evenly over it if the two numbers are in [0, 1).
pub(crate) fn in_triangle([a, b, c]: [Vec3; 3], random: Vec2) -> Vec3 {
    let within = if random.x + random.y > 1.0 { 1.0 - random } else { random };
    a + ((b - a) * within.x + (c - a) * within.y)
}
