//! The setting of a file for what is drawn at each particle.

use serde::{Deserialize, Serialize};

use super::Color;
use crate::{
    Billboard, LiquidSurface, ParticleMesh,
    effect::look::{DrawnBody, Facing},
    setting::file::{Direction, Maybe, Path, Paths, SaveError, forms, unless},
};

/// What is drawn at each particle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Body {
    /// A [`Billboard`] that faces the camera.
    Facing(FacingBody),
    /// A billboard that points along the velocity.
    Stretched(StretchedBody),
    /// A billboard that turns about an axis to face the camera.
    Upright(UprightBody),
    /// A billboard that faces one way.
    Flat(FlatBody),
    /// A [`ParticleMesh`].
    Mesh(MeshBody),
    /// Nothing, which leaves only the trail.
    Invisible,
    /// One [`Ribbon`](crate::Ribbon) through all particles of an emitter.
    Ribbon(RibbonBody),
    /// A [`Beam`](crate::Beam) from each particle to a target.
    Beam(BeamBody),
    /// One [`LiquidSurface`] around all particles.
    Liquid(LiquidBody),
}

/// A square that faces the camera.
impl Default for Body {
    fn default() -> Self {
        Self::Facing(FacingBody::default())
    }
}

forms! {
    /// The parts of [`Body::Facing`].
    FacingBody {
        optional:
        /// Its height over its width: 1 by default.
        aspect: Option<f32>,
    }

    /// The parts of [`Body::Stretched`].
    StretchedBody {
        /// It reaches back by the way covered in this time.
        seconds: f32 = 0.05,
        optional:
        /// Its height over its width: 1 by default.
        aspect: Option<f32>,
    }

    /// The parts of [`Body::Upright`].
    UprightBody {
        optional:
        /// Where its top points: +Y by default.
        axis: Option<Direction>,
        /// Its height over its width: 1 by default.
        aspect: Option<f32>,
    }

    /// The parts of [`Body::Flat`].
    FlatBody {
        optional:
        /// Where it faces: +Y by default.
        normal: Option<Direction>,
        /// Its height over its width: 1 by default.
        aspect: Option<f32>,
    }

    /// The parts of [`Body::Mesh`].
    MeshBody {
        /// The mesh.
        mesh: Path = Path::default(),
        optional:
        /// Whether its +Y points along the velocity.
        along_velocity: bool,
        /// Whether the back faces of a see-through mesh are drawn.
        double_sided: bool,
        /// The `StandardMaterial` that it is drawn with.
        material: Option<Path>,
    }

    /// The parts of [`Body::Ribbon`].
    RibbonBody {
        optional:
        /// The axis that its width lies along. Without one it faces the camera.
        across: Option<Direction>,
        /// The straight parts between two particles: 4 by default.
        segments: Option<u32>,
        /// The length after which its texture repeats.
        tile: Option<f32>,
    }

    /// The parts of [`Body::Beam`].
    BeamBody {
        optional:
        /// Its straight parts: 64 by default.
        segments: Option<u32>,
        /// How far it reaches with no target: 1 by default.
        length: Option<f32>,
        /// How far it bends aside.
        noise: Option<f32>,
        /// About how far apart its kinks are: 1 by default.
        noise_size: Option<f32>,
        /// How often in a second the noise takes a new shape.
        pace: Option<f32>,
        /// The factors on its width at its start, its middle and its end.
        widths: Option<(f32, f32, f32)>,
        /// The length after which its texture repeats.
        tile: Option<f32>,
    }

    /// The parts of [`Body::Liquid`]. Those that are left out are as in [`LiquidSurface::WATER`].
    LiquidBody {
        optional:
        /// The colour that white light has after its depth.
        color: Option<Color>,
        /// The distance over which its colour and its cloudiness build up.
        depth: Option<f32>,
        /// From 0 for a clear liquid to 1 for an opaque one.
        cloudiness: Option<f32>,
        /// From 0 for a sharp gloss to 1 for none.
        roughness: Option<f32>,
        /// The index of refraction.
        ior: Option<f32>,
        /// From 0 to 1, how white it turns in spray.
        foam: Option<f32>,
    }
}

impl Body {
    pub(super) fn build(&self, paths: &mut Paths) -> DrawnBody {
        use crate::{Beam, Ribbon};
        let quad =
            |quad: Billboard, aspect| DrawnBody::Billboard(quad.maybe(aspect, Billboard::aspect));
        match self {
            Self::Facing(it) => quad(Billboard::FACING, it.aspect),
            Self::Stretched(it) => quad(Billboard::stretched(it.seconds), it.aspect),
            Self::Upright(it) => quad(Billboard::upright(Direction::or_up(it.axis)), it.aspect),
            Self::Flat(it) => quad(Billboard::flat(Direction::or_up(it.normal)), it.aspect),
            Self::Mesh(it) => DrawnBody::Mesh(ParticleMesh {
                material: it.material.as_ref().and_then(|path| paths.material(path)),
                ..ParticleMesh::new(paths.load(&it.mesh))
                    .when(it.along_velocity, ParticleMesh::along_velocity)
                    .when(it.double_sided, ParticleMesh::double_sided)
            }),
            Self::Invisible => DrawnBody::Invisible,
            Self::Ribbon(it) => DrawnBody::Ribbon(
                (it.across.and_then(Direction::get).map_or(Ribbon::FACING, Ribbon::across))
                    .maybe(it.segments, Ribbon::segments)
                    .maybe(it.tile, Ribbon::tiled),
            ),
            Self::Beam(it) => DrawnBody::Beam(
                Beam::default()
                    .maybe(it.segments, Beam::segments)
                    .maybe(it.length, Beam::length)
                    .noise(it.noise.unwrap_or(0.0), it.noise_size.unwrap_or(1.0))
                    .maybe(it.pace, Beam::pace)
                    .maybe(it.widths, |beam, (start, middle, end)| beam.widths(start, middle, end))
                    .maybe(it.tile, Beam::tiled),
            ),
            Self::Liquid(it) => DrawnBody::Liquid(
                LiquidSurface::WATER
                    .maybe(it.color.as_ref().and_then(Color::get), LiquidSurface::color)
                    .maybe(it.depth, LiquidSurface::depth)
                    .maybe(it.cloudiness, LiquidSurface::cloudiness)
                    .maybe(it.roughness, LiquidSurface::roughness)
                    .maybe(it.ior, LiquidSurface::ior)
                    .maybe(it.foam, LiquidSurface::foam),
            ),
        }
    }

    pub(super) fn of(body: &DrawnBody) -> Result<Self, SaveError> {
        Ok(match *body {
            DrawnBody::Billboard(billboard) => Self::of_billboard(billboard),
            DrawnBody::Mesh(ref body) => {
                let ParticleMesh { mesh, follows_velocity, is_double_sided, material } = body;
                Self::Mesh(MeshBody {
                    mesh: Path::of(mesh.path(), "the mesh")?,
                    along_velocity: *follows_velocity,
                    double_sided: *is_double_sided,
                    material: (material.as_ref())
                        .map(|material| Path::of(material.path(), "the material of the mesh"))
                        .transpose()?,
                })
            }
            DrawnBody::Invisible => Self::Invisible,
            DrawnBody::Ribbon(crate::Ribbon { axis, segments, tile }) => Self::Ribbon(RibbonBody {
                across: axis.map(Direction::of),
                segments: unless(segments, crate::Ribbon::FACING.segments),
                tile,
            }),
            DrawnBody::Beam(beam) => {
                let crate::Beam { segments, length, amplitude, wavelength, pace, widths, tile } =
                    beam;
                let usual = crate::Beam::default();
                Self::Beam(BeamBody {
                    segments: unless(segments, usual.segments),
                    length: unless(length, usual.length),
                    noise: unless(amplitude, 0.0),
                    widths: unless(widths, usual.widths).map(Into::into),
                    noise_size: unless(wavelength, 1.0),
                    pace: unless(pace, usual.pace),
                    tile,
                })
            }
            DrawnBody::Liquid(LiquidSurface { color, depth, cloudiness, roughness, ior, foam }) => {
                let usual = LiquidSurface::WATER;
                Self::Liquid(LiquidBody {
                    color: unless(color, usual.color).map(Into::into),
                    depth,
                    cloudiness: unless(cloudiness, usual.cloudiness),
                    roughness: unless(roughness, usual.roughness),
                    ior: unless(ior, usual.ior),
                    foam: unless(foam, usual.foam),
                })
            }
        })
    }

    fn of_billboard(Billboard { facing, aspect }: Billboard) -> Self {
        let (aspect, unless_up) = (unless(aspect, 1.0), Direction::unless_up);
        match facing {
            Facing::Camera => Self::Facing(FacingBody { aspect }),
            Facing::Stretched(seconds) => Self::Stretched(StretchedBody { seconds, aspect }),
            Facing::Upright(axis) => Self::Upright(UprightBody { axis: unless_up(axis), aspect }),
            Facing::Flat(normal) => Self::Flat(FlatBody { normal: unless_up(normal), aspect }),
        }
    }
}
