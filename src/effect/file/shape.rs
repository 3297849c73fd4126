//! The setting of a file for where particles are born.

use serde::{Deserialize, Serialize};

use crate::{
    effect::shape::ShapeKind,
    setting::{
        decimal::{degrees, radians},
        file::{Maybe, Path, Paths, SaveError, Vector, forms, unless},
    },
};

/// The form of [`Shape`](crate::Shape) in a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Shape {
    /// At the emitter itself.
    #[default]
    Point,
    /// Within a sphere.
    Sphere(SphereShape),
    /// Within a box.
    Box(BoxShape),
    /// Within a disc.
    Circle(CircleShape),
    /// Within a cone.
    Cone(ConeShape),
    /// Over the triangles of a mesh.
    Mesh(Path),
    /// At the points of a file.
    Points(Path),
    /// Along a straight line.
    Line(LineShape),
    /// Between two circles.
    Ring(RingShape),
    /// At the pixels of an image.
    Image(ImageShape),
    /// Over the meshes of the emitter's entity, as they move.
    AnimatedMesh,
}

forms! {
    /// The parts of [`Shape::Sphere`].
    SphereShape {
        /// Its radius.
        radius: f32 = 1.0,
        optional:
        /// Whether only its shell is used.
        surface: bool,
    }

    /// The parts of [`Shape::Box`].
    BoxShape {
        /// The lengths of its sides.
        size: Vector = Vector(1.0, 1.0, 1.0),
        optional:
        /// Whether only its faces are used.
        surface: bool,
    }

    /// The parts of [`Shape::Circle`].
    CircleShape {
        /// Its radius.
        radius: f32 = 1.0,
        optional:
        /// Whether only its rim is used.
        surface: bool,
        /// The angle that is used, in degrees: all of it by default.
        arc: Option<f64>,
    }

    /// The parts of [`Shape::Cone`].
    ConeShape {
        /// Its radius at its wide end.
        radius: f32 = 1.0,
        /// Its height along +Y.
        height: f32 = 1.0,
        optional:
        /// Its radius at the emitter: 0 by default.
        base: Option<f32>,
        /// Whether only its side is used.
        surface: bool,
    }

    /// The parts of [`Shape::Line`].
    LineShape {
        /// One end.
        start: Vector = Vector(-0.5, 0.0, 0.0),
        /// The other end.
        end: Vector = Vector(0.5, 0.0, 0.0),
    }

    /// The parts of [`Shape::Ring`].
    RingShape {
        /// Its inner radius.
        inner: f32 = 0.5,
        /// Its outer radius.
        outer: f32 = 1.0,
        optional:
        /// Whether only its rims are used.
        surface: bool,
        /// The angle that is used, in degrees: all of it by default.
        arc: Option<f64>,
    }

    /// The parts of [`Shape::Image`].
    ImageShape {
        /// The image.
        image: Path = Path::default(),
        /// Its width in the world.
        width: f32 = 1.0,
    }
}

impl Shape {
    pub(super) fn build(&self, paths: &mut Paths) -> crate::Shape {
        use crate::Shape as Built;
        let part = |shape: Built, surface: bool, arc: Option<f64>| {
            shape.when(surface, Built::surface).maybe(arc.map(radians), Built::arc)
        };
        match self {
            Self::Point => Built::POINT,
            Self::Sphere(it) => part(Built::sphere(it.radius), it.surface, None),
            Self::Box(it) => part(Built::cuboid(it.size.get()), it.surface, None),
            Self::Circle(it) => part(Built::circle(it.radius), it.surface, it.arc),
            Self::Cone(it) => {
                part(Built::frustum(it.base.unwrap_or(0.0), it.radius, it.height), it.surface, None)
            }
            Self::Mesh(path) => Built::mesh(paths.load(path)),
            Self::Points(path) => Built::points(paths.load(path)),
            Self::Line(it) => Built::line(it.start.get(), it.end.get()),
            Self::Ring(it) => part(Built::ring(it.inner, it.outer), it.surface, it.arc),
            // The simulation reads this image, so a server needs it too.
            Self::Image(it) => Built::image(paths.load(&it.image), it.width),
            Self::AnimatedMesh => Built::ANIMATED_MESH,
        }
    }

    /// `surface` is left out where it changes nothing.
    pub(super) fn of(shape: &crate::Shape) -> Result<Self, SaveError> {
        let crate::Shape { ref kind, is_surface: surface, arc } = *shape;
        let arc = arc.map(degrees);
        Ok(match *kind {
            ShapeKind::Point => Self::Point,
            ShapeKind::Sphere(radius) => Self::Sphere(SphereShape { radius, surface }),
            ShapeKind::Cuboid(half) => Self::Box(BoxShape { size: (2.0 * half).into(), surface }),
            ShapeKind::Circle(radius) => Self::Circle(CircleShape { radius, surface, arc }),
            ShapeKind::Cone { radius, height, base } => {
                Self::Cone(ConeShape { radius, height, base: unless(base, 0.0), surface })
            }
            ShapeKind::Mesh(ref mesh) => {
                Self::Mesh(Path::of(mesh.path(), "the mesh of the shape")?)
            }
            ShapeKind::Points(ref points) => {
                Self::Points(Path::of(points.path(), "the point cloud of the shape")?)
            }
            ShapeKind::Line(start, end) => {
                Self::Line(LineShape { start: start.into(), end: end.into() })
            }
            ShapeKind::Ring { inner, outer } => {
                Self::Ring(RingShape { inner, outer, surface, arc })
            }
            ShapeKind::Image { ref image, width } => Self::Image(ImageShape {
                image: Path::of(image.path(), "the image of the shape")?,
                width,
            }),
            ShapeKind::AnimatedMesh => Self::AnimatedMesh,
        })
    }
}
