//! What is drawn for each particle, and how it is turned.

use bevy::prelude::*;

use super::{Beam, LiquidSurface, Ribbon};
use crate::setting::check::{SettingError, amount, positive, require, signed};

/// Draws each particle as a quad: a soft round spot, unless it has a [`ParticleTexture`](crate::ParticleTexture).
///
/// A blended one that would be narrower than two pixels is drawn that wide and fainter, so that it does
/// not flicker. One with a nearest-sampled texture may be one pixel wide.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let rain = Effect::new(5_000).with(Billboard::stretched(0.03));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
pub struct Billboard {
    pub(crate) facing: Facing,
    pub(crate) aspect: f32,
}

/// How a billboard is turned. The constructors of [`Billboard`] describe the variants.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
pub(crate) enum Facing {
    Camera,
    Stretched(f32),
    Upright(Vec3),
    Flat(Vec3),
}

impl Billboard {
    /// It faces the camera. This is the default.
    pub const FACING: Self = Self::of(Facing::Camera);

    const fn of(facing: Facing) -> Self {
        Self { facing, aspect: 1.0 }
    }

    /// Its top points along the velocity, and it reaches back by the way covered in this many seconds.
    pub const fn stretched(seconds: f32) -> Self {
        Self::of(Facing::Stretched(seconds))
    }

    /// Its top points along `axis`, and it turns about that to face the camera.
    pub fn upright(axis: Dir3) -> Self {
        Self::of(Facing::Upright(*axis))
    }

    /// It faces along `normal` wherever the camera is, as a ripple or a decal does.
    pub fn flat(normal: Dir3) -> Self {
        Self::of(Facing::Flat(*normal))
    }

    /// Makes it this many times as tall as it is wide.
    #[must_use]
    pub const fn aspect(mut self, aspect: f32) -> Self {
        self.aspect = aspect;
        self
    }
}

/// Draws each particle as an instance of a mesh of triangles, in place of a [`Billboard`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn rubble(meshes: &mut Assets<Mesh>) -> Effect {
///     Effect::new(500).with(ParticleMesh::new(meshes.add(Cuboid::default()))).with(Blend::Opaque).with(Lit::SOLID)
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
pub struct ParticleMesh {
    pub(crate) mesh: Handle<Mesh>,
    pub(crate) follows_velocity: bool,
    #[reflect(default)]
    pub(crate) is_double_sided: bool,
    /// A `StandardMaterial`, whose type is known only with the cargo feature `pbr`.
    #[reflect(default)]
    pub(crate) material: Option<UntypedHandle>,
}

impl ParticleMesh {
    /// A [`Spin`] turns each instance about a random axis of its own.
    pub const fn new(mesh: Handle<Mesh>) -> Self {
        Self { mesh, follows_velocity: false, is_double_sided: false, material: None }
    }

    /// Draws it as Bevy draws a mesh with this material, times the effect's [`Tint`](crate::Tint).
    ///
    /// The material replaces the effect's texture, maps, [`Blend`](crate::Blend), [`Lit`](crate::Lit) and
    /// [`Fog`](crate::Fog), and changes to it are seen at once. Its clearcoat, anisotropy, specular transmission and
    /// parallax are left out, with a warning.
    #[cfg(feature = "pbr")]
    #[must_use]
    pub fn with_material(mut self, material: Handle<StandardMaterial>) -> Self {
        self.material = Some(material.untyped());
        self
    }

    /// Draws the back faces of a see-through mesh too. Those of a flat or a solid one are always drawn.
    #[must_use]
    pub fn double_sided(mut self) -> Self {
        self.is_double_sided = true;
        self
    }

    /// Points the mesh's +Y along the velocity, or at rest along the way that it came. A [`Spin`] turns it about that.
    #[must_use]
    pub fn along_velocity(mut self) -> Self {
        self.follows_velocity = true;
        self
    }
}

/// Whose axes meshes, flat and upright billboards, and the sprites of a [`Planar`](crate::Planar) effect are drawn in.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// // Flames stand upright however the torch is held.
/// let flames = Effect::new(100).with(Billboard::upright(Dir3::Y)).with(Alignment::World);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[non_exhaustive]
pub enum Alignment {
    /// Those that their emitter or burst had when they were born, or in local space has now. This is the default.
    #[default]
    Emitter,
    /// Those of the world. Sprites face the camera.
    World,
}

/// Draws nothing for the particles themselves, which leaves only their [`Trail`](crate::Trail), if any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
pub struct Invisible;

/// What is drawn at each particle, apart from its trail.
#[derive(Clone, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
#[type_name = "Body"]
pub(crate) enum DrawnBody {
    Billboard(Billboard),
    Mesh(ParticleMesh),
    Invisible,
    Ribbon(Ribbon),
    Beam(Beam),
    Liquid(LiquidSurface),
}

impl DrawnBody {
    pub(super) fn check(&self) -> Result<(), SettingError> {
        let Billboard { facing, aspect } = match *self {
            Self::Billboard(billboard) => billboard,
            Self::Ribbon(ribbon) => return ribbon.check(),
            Self::Beam(beam) => return beam.check(),
            Self::Liquid(liquid) => return liquid.check(),
            Self::Mesh(_) | Self::Invisible => return Ok(()),
        };
        positive("the aspect of `Billboard`", aspect)?;
        match facing {
            Facing::Camera => Ok(()),
            Facing::Stretched(seconds) => amount("the stretch of `Billboard`", seconds),
            Facing::Upright(axis) | Facing::Flat(axis) => require(
                axis.is_normalized(),
                "the axis of `Billboard`",
                axis.to_array(),
                "a direction",
            ),
        }
    }
}

/// Turns billboards anticlockwise in their plane, and meshes about an axis. Angles are in radians.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
pub struct Spin {
    /// The least and the most of the starting angle.
    pub(crate) angle: Vec2,
    /// The least and the most of the angular speed, in radians a second.
    pub(crate) speed: Vec2,
}

impl Spin {
    /// Each particle starts at any angle.
    pub const RANDOM: Self = Self::between(0.0, std::f32::consts::TAU);

    /// Each particle starts at a random angle in this range.
    pub const fn between(least: f32, most: f32) -> Self {
        Self { angle: Vec2::new(least, most), speed: Vec2::ZERO }
    }

    /// Each particle keeps turning, at a random speed in this range.
    #[must_use]
    pub const fn speed_between(mut self, least: f32, most: f32) -> Self {
        self.speed = Vec2::new(least, most);
        self
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        [self.angle, self.speed]
            .into_iter()
            .flat_map(<[f32; 2]>::from)
            .try_for_each(|value| signed("an angle or speed of `Spin`", value))
    }
}
