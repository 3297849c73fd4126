//! Forces, for an effect or for an entity.

use bevy::prelude::*;

use super::check::{SettingError, amount, positive, require, signed, vector};

/// Drags particles towards the velocity of the air.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let snow = Effect::new(5_000).with(Wind::new(Vec3::X * 3.0).grip(0.5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Wind {
    pub(crate) velocity: Vec3,
    pub(crate) grip: f32,
}

impl Wind {
    /// Air at this velocity, with a grip of 1.
    pub const fn new(velocity: Vec3) -> Self {
        Self { velocity, grip: 1.0 }
    }

    /// With a grip of `k`, the difference in velocity falls by a factor of `e^k` each second.
    #[must_use]
    pub const fn grip(mut self, grip: f32) -> Self {
        self.grip = grip;
        self
    }
}

/// Turbulence that stirs particles without gathering them anywhere.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let smoke = Effect::new(5_000).with(CurlNoise::new(1.5, 2.0).octaves(2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct CurlNoise {
    pub(crate) strength: f32,
    pub(crate) size: f32,
    pub(crate) pace: f32,
    pub(crate) octaves: u32,
}

impl CurlNoise {
    /// Accelerations of about `strength`, in eddies about `size` wide.
    pub const fn new(strength: f32, size: f32) -> Self {
        Self { strength, size, pace: 0.3, octaves: 1 }
    }

    /// How often in a second the pattern changes: 0.3 by default.
    #[must_use]
    pub const fn pace(mut self, pace: f32) -> Self {
        self.pace = pace;
        self
    }

    /// From 1 to 4 layers, each half as wide and half as strong as the last.
    #[must_use]
    pub const fn octaves(mut self, octaves: u32) -> Self {
        self.octaves = octaves;
        self
    }
}

/// Accelerates particles around an axis. With [`Drag`](crate::Drag) they reach a steady speed.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let tornado = ForceField::new(Vortex::new(Dir3::Y, 8.0).pull(4.0)).within(5.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Vortex {
    pub(crate) axis: Vec3,
    pub(crate) swirl: f32,
    pub(crate) pull: f32,
    pub(crate) at: Vec3,
}

impl Vortex {
    /// An acceleration of `swirl`, anticlockwise when `axis` points at the viewer.
    pub fn new(axis: Dir3, swirl: f32) -> Self {
        Self { axis: *axis, swirl, pull: 0.0, at: Vec3::ZERO }
    }

    /// Adds an acceleration towards the axis.
    #[must_use]
    pub const fn pull(mut self, pull: f32) -> Self {
        self.pull = pull;
        self
    }

    /// Moves it away from the emitter or the entity.
    #[must_use]
    pub const fn at(mut self, offset: Vec3) -> Self {
        self.at = offset;
        self
    }
}

/// Accelerates particles towards a point, or away from it if its strength is negative.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let magnet = ForceField::new(Attractor::inverse_square(20.0).softening(0.5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Attractor {
    pub(crate) strength: f32,
    pub(crate) is_inverse_square: bool,
    pub(crate) softening: f32,
    pub(crate) at: Vec3,
}

impl Attractor {
    /// An acceleration of `strength` at any distance.
    pub const fn new(strength: f32) -> Self {
        Self { strength, is_inverse_square: false, softening: 0.1, at: Vec3::ZERO }
    }

    /// An acceleration of `strength` over the square of the distance.
    pub const fn inverse_square(strength: f32) -> Self {
        Self { is_inverse_square: true, ..Self::new(strength) }
    }

    /// Within about this distance the pull fades to nothing: 0.1 by default.
    #[must_use]
    pub const fn softening(mut self, length: f32) -> Self {
        self.softening = length;
        self
    }

    /// Moves it away from the emitter or the entity.
    #[must_use]
    pub const fn at(mut self, offset: Vec3) -> Self {
        self.at = offset;
        self
    }
}

/// Accelerations from the red, green and blue of a 3D or 2D image that fills a box.
///
/// Its first texel is at the minimum corner, but a 2D image has its top row at +Y, and is the same
/// at any Z. In a `Unorm` format 0 stands for -1 and the middle for 0. A kernel may write it. One
/// swarm can feel up to four 3D and four 2D images.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn river(flow: Handle<Image>) -> ForceField {
///     ForceField::new(VectorField::new(flow, Vec3::new(40.0, 2.0, 10.0)).grip(2.0))
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct VectorField {
    pub(crate) image: Handle<Image>,
    pub(crate) size: Vec3,
    pub(crate) strength: f32,
    pub(crate) grip: Option<f32>,
    pub(crate) at: Vec3,
}

impl VectorField {
    /// A box with sides of these lengths. Outside it there is no force.
    pub const fn new(image: Handle<Image>, size: Vec3) -> Self {
        Self { image, size, strength: 1.0, grip: None, at: Vec3::ZERO }
    }

    /// Multiplies the vectors.
    #[must_use]
    pub fn strength(mut self, strength: f32) -> Self {
        self.strength = strength;
        self
    }

    /// Takes the vectors as velocities of the air, as for a [`Wind`] with this grip.
    #[must_use]
    pub fn grip(mut self, grip: f32) -> Self {
        self.grip = Some(grip);
        self
    }

    /// Moves its middle away from the emitter or the entity.
    #[must_use]
    pub fn at(mut self, offset: Vec3) -> Self {
        self.at = offset;
        self
    }
}

/// Any force, for a [`ForceField`](crate::ForceField). [`Gravity`](crate::Gravity), a constant
/// [`Drag`](crate::Drag), [`Wind`], [`CurlNoise`], [`Vortex`], [`Attractor`] and [`VectorField`] convert to it.
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct Force(pub(crate) ForceKind);

#[derive(Clone, Debug, PartialEq, Reflect)]
pub(crate) enum ForceKind {
    Gravity(Vec3),
    Wind(Wind),
    CurlNoise(CurlNoise),
    Vortex(Vortex),
    Attractor(Attractor),
    VectorField(VectorField),
}

macro_rules! forces {
    ($($force:ident),*) => {$(
        impl From<$force> for Force {
            fn from(force: $force) -> Self {
                Self(ForceKind::$force(force))
            }
        }
    )*};
}
forces!(Wind, CurlNoise, Vortex, Attractor, VectorField);

impl From<super::motion::Gravity> for Force {
    fn from(gravity: super::motion::Gravity) -> Self {
        Self(ForceKind::Gravity(gravity.0))
    }
}

impl From<super::motion::Drag<f32>> for Force {
    fn from(drag: super::motion::Drag<f32>) -> Self {
        Wind::new(Vec3::ZERO).grip(drag.0).into()
    }
}

impl Force {
    /// Whether it has a place, which in an effect is relative to where each particle was emitted.
    pub(crate) fn is_placed(&self) -> bool {
        matches!(self.0, ForceKind::Vortex(_) | ForceKind::Attractor(_) | ForceKind::VectorField(_))
    }

    /// About the most that it accelerates a particle at rest, for culling.
    pub(crate) fn typical_acceleration(&self) -> f32 {
        match &self.0 {
            ForceKind::Gravity(acceleration) => acceleration.length(),
            ForceKind::Wind(wind) => wind.velocity.length() * wind.grip,
            ForceKind::CurlNoise(noise) => 3.0 * noise.strength.abs(),
            ForceKind::Vortex(vortex) => vortex.swirl.hypot(vortex.pull),
            ForceKind::Attractor(attractor) => attractor.strength.abs(),
            ForceKind::VectorField(field) => field.strength.abs() * field.grip.unwrap_or(1.0),
        }
    }

    pub(crate) fn check(&self) -> Result<(), SettingError> {
        match &self.0 {
            ForceKind::Gravity(acceleration) => vector("`Gravity`", *acceleration),
            ForceKind::Wind(wind) => vector("the velocity of `Wind`", wind.velocity)
                .and(amount("the grip of `Wind` or `Drag`", wind.grip)),
            ForceKind::CurlNoise(noise) => signed("the strength of `CurlNoise`", noise.strength)
                .and(positive("the size of `CurlNoise`", noise.size))
                .and(amount("the pace of `CurlNoise`", noise.pace))
                .and(require(
                    (1..=4).contains(&noise.octaves),
                    "the octaves of `CurlNoise`",
                    noise.octaves,
                    "from 1 to 4",
                )),
            ForceKind::Vortex(vortex) => require(
                vortex.axis.is_normalized(),
                "the axis of `Vortex`",
                vortex.axis.to_array(),
                "a direction",
            )
            .and(signed("the swirl of `Vortex`", vortex.swirl))
            .and(signed("the pull of `Vortex`", vortex.pull))
            .and(vector("the place of `Vortex`", vortex.at)),
            ForceKind::Attractor(attractor) => {
                signed("the strength of `Attractor`", attractor.strength)
                    .and(amount("the softening of `Attractor`", attractor.softening))
                    .and(vector("the place of `Attractor`", attractor.at))
            }
            ForceKind::VectorField(field) => (field.size.to_array().into_iter())
                .try_for_each(|side| positive("a side of `VectorField`", side))
                .and(signed("the strength of `VectorField`", field.strength))
                .and(amount("the grip of `VectorField`", field.grip.unwrap_or(0.0)))
                .and(vector("the place of `VectorField`", field.at)),
        }
    }
}
