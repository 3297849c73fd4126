//! Where particles are born.

use std::f32::consts::TAU;

use bevy::prelude::*;

use crate::points::PointCloud;
use crate::setting::check::{SettingError, amount, positive, require, vector};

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
    /// The angle of a circle or a ring that is used, unless that is all of it.
    #[reflect(default)]
    pub(crate) arc: Option<f32>,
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
        /// Its radius at the emitter.
        #[reflect(default)]
        base: f32,
    },
    Mesh(Handle<Mesh>),
    Points(Handle<PointCloud>),
    Line(Vec3, Vec3),
    Ring {
        inner: f32,
        outer: f32,
    },
    Image {
        image: Handle<Image>,
        width: f32,
    },
    AnimatedMesh,
}

impl Shape {
    /// At the emitter itself. This is the default.
    pub const POINT: Self = Self::of(ShapeKind::Point);

    /// Evenly over the meshes of the emitter's entity and its descendants, as their skins and transforms move them. If
    /// it has none, those of its parent are used.
    ///
    /// [`Launch::outward`](crate::Launch::outward) is along their normals, and
    /// [`Launch::inherit`](crate::Launch::inherit) takes the velocity of their surface. The meshes must keep their data in
    /// the main world. Morph targets play no part. A burst or a sub-emitter has no meshes, and emits from a point.
    pub const ANIMATED_MESH: Self = Self::of(ShapeKind::AnimatedMesh);

    const fn of(kind: ShapeKind) -> Self {
        Self { kind, is_surface: false, arc: None }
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

    /// Evenly between two circles, which lie as [`circle`](Self::circle) does.
    pub const fn ring(inner: f32, outer: f32) -> Self {
        Self::of(ShapeKind::Ring { inner, outer })
    }

    /// Evenly along a straight line. Outward is at right angles to it.
    pub const fn line(start: Vec3, end: Vec3) -> Self {
        Self::of(ShapeKind::Line(start, end))
    }

    /// At the pixels of an image that are at least half opaque, each once in turn, in a shuffled order. Their colours
    /// multiply the tint.
    ///
    /// The image is this wide, lies in the XY plane with its middle at the emitter, and must keep its data in the main
    /// world. It may have 1,048,576 such pixels. Outward is away from its middle.
    pub const fn image(image: Handle<Image>, width: f32) -> Self {
        Self::of(ShapeKind::Image { image, width })
    }

    /// Evenly within a cone that has its tip at the emitter, and `radius` at `height` along +Y.
    pub const fn cone(radius: f32, height: f32) -> Self {
        Self::frustum(0.0, radius, height)
    }

    /// As [`cone`](Self::cone), but with the radius `base` at the emitter, which is at most `radius`. If they are equal, it is a cylinder.
    pub const fn frustum(base: f32, radius: f32, height: f32) -> Self {
        Self::of(ShapeKind::Cone { radius, height, base })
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

    /// Only on the outside: a sphere's shell, a box's faces, a circle's or a ring's rims, a cone's side.
    #[must_use]
    pub fn surface(mut self) -> Self {
        self.is_surface = true;
        self
    }

    /// Only this angle of a circle or a ring, with +X at its middle.
    #[must_use]
    pub fn arc(mut self, radians: f32) -> Self {
        self.arc = Some(radians);
        self
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        let is_round = matches!(self.kind, ShapeKind::Circle(_) | ShapeKind::Ring { .. });
        require(
            self.arc.is_none_or(|arc| is_round && (0.0..=TAU).contains(&arc)),
            "the arc of `Shape`",
            format_args!("{:.1} degrees", self.arc.unwrap_or_default().to_degrees()),
            "from 0 to 360 degrees, on a circle or a ring",
        )?;
        match self.kind {
            ShapeKind::Line(start, end) => {
                [start, end].into_iter().try_for_each(|end| vector("an end of `Shape`", end))
            }
            ShapeKind::Ring { inner, outer } => {
                amount("the radius of `Shape`", outer)?;
                require(
                    (0.0..=outer).contains(&inner),
                    "the inner radius of `Shape`",
                    inner,
                    "from 0 to the outer one",
                )
            }
            ShapeKind::Image { width, .. } => positive("the width of `Shape`", width),
            ShapeKind::Sphere(radius) | ShapeKind::Circle(radius) => {
                amount("the radius of `Shape`", radius)
            }
            ShapeKind::Cuboid(half) => half
                .to_array()
                .into_iter()
                .try_for_each(|half| amount("a side of `Shape`", 2.0 * half)),
            ShapeKind::Cone { radius, height, base } => {
                amount("the radius of `Shape`", radius)
                    .and(amount("the height of `Shape`", height))?;
                require(
                    (0.0..=radius).contains(&base),
                    "the base of `Shape`",
                    base,
                    "from 0 to its radius",
                )
            }
            ShapeKind::Point
            | ShapeKind::Mesh(_)
            | ShapeKind::Points(_)
            | ShapeKind::AnimatedMesh => Ok(()),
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

impl From<Annulus> for Shape {
    fn from(ring: Annulus) -> Self {
        Self::ring(ring.inner_circle.radius, ring.outer_circle.radius)
    }
}

impl From<Segment3d> for Shape {
    fn from(segment: Segment3d) -> Self {
        Self::line(segment.point1(), segment.point2())
    }
}

impl From<Circle> for Shape {
    fn from(circle: Circle) -> Self {
        Self::circle(circle.radius)
    }
}
