//! Where particles are born.

use bevy::prelude::*;

use crate::points::PointCloud;
use crate::setting::check::{SettingError, amount};

/// Where particles are born, around the emitter and turned and scaled with it.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let ring = Effect::new(500).with(Shape::circle(2.0).surface()).with(Launch::outward(1.0));
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct Shape {
    pub(crate) kind: ShapeKind,
    pub(crate) is_surface: bool,
}

#[derive(Clone, Debug, PartialEq, Reflect)]
pub(crate) enum ShapeKind {
    Point,
    Sphere(f32),
    /// Its half size.
    Cuboid(Vec3),
    Circle(f32),
    Cone {
        radius: f32,
        height: f32,
    },
    Mesh(Handle<Mesh>),
    Points(Handle<PointCloud>),
}

impl Shape {
    /// At the emitter itself. This is the default.
    pub const POINT: Self = Self::of(ShapeKind::Point);

    const fn of(kind: ShapeKind) -> Self {
        Self { kind, is_surface: false }
    }

    /// Evenly within a sphere.
    pub const fn sphere(radius: f32) -> Self {
        Self::of(ShapeKind::Sphere(radius))
    }

    /// Evenly within a box with sides of these lengths.
    pub fn cuboid(size: Vec3) -> Self {
        Self::of(ShapeKind::Cuboid(size / 2.0))
    }

    /// Evenly within a disc that faces +Y, or that lies in the plane of a [`Planar`](crate::Planar) effect.
    pub const fn circle(radius: f32) -> Self {
        Self::of(ShapeKind::Circle(radius))
    }

    /// Evenly within a cone that has its tip at the emitter, and `radius` at `height` along +Y.
    pub const fn cone(radius: f32, height: f32) -> Self {
        Self::of(ShapeKind::Cone { radius, height })
    }

    /// Evenly over the triangles of a mesh, which must keep its data in the main world.
    pub const fn mesh(mesh: Handle<Mesh>) -> Self {
        Self::of(ShapeKind::Mesh(mesh))
    }

    /// At the points of a file, each once in turn, in a shuffled order. Their velocities are added.
    /// The cloud's [`origin`](PointCloud::origin) is at the emitter.
    pub const fn points(points: Handle<PointCloud>) -> Self {
        Self::of(ShapeKind::Points(points))
    }

    /// Only on the outside: a sphere's shell, a box's faces, a circle's rim, a cone's side.
    #[must_use]
    pub fn surface(mut self) -> Self {
        self.is_surface = true;
        self
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        match self.kind {
            ShapeKind::Sphere(radius) | ShapeKind::Circle(radius) => {
                amount("the radius of `Shape`", radius)
            }
            ShapeKind::Cuboid(half) => half
                .to_array()
                .into_iter()
                .try_for_each(|half| amount("a side of `Shape`", 2.0 * half)),
            ShapeKind::Cone { radius, height } => {
                amount("the radius of `Shape`", radius).and(amount("the height of `Shape`", height))
            }
            ShapeKind::Point | ShapeKind::Mesh(_) | ShapeKind::Points(_) => Ok(()),
        }
    }
}

impl From<Sphere> for Shape {
    fn from(sphere: Sphere) -> Self {
        Self::sphere(sphere.radius)
    }
}

impl From<Cuboid> for Shape {
    fn from(cuboid: Cuboid) -> Self {
        Self::cuboid(cuboid.size())
    }
}

impl From<Circle> for Shape {
    fn from(circle: Circle) -> Self {
        Self::circle(circle.radius)
    }
}
