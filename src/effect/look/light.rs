//! What particles do to the light of the scene.

use bevy::prelude::*;

use crate::setting::check::{SettingError, amount, positive, require};

/// Whether `Opaque` and `Mask` particles cast shadows, which by default they do. It needs the cargo feature `pbr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct CastShadows(pub bool);

impl Default for CastShadows {
    fn default() -> Self {
        Self(true)
    }
}

/// Puts one of Bevy's point lights at some of the particles. It needs the cargo feature `pbr`.
///
/// A light has the colour of its particle's [`Tint`](crate::Tint), and fades with its alpha. The lights are shared
/// evenly among the emitters and bursts, and go to the particles that are brightest as the cameras see them.
///
/// Lights are entities, so the effect and its parents are simulated on the CPU. Give it a small
/// [layer](crate::EffectLayer) of its own.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let flash = Effect::new(1).with(Pulse::of(1)).with(Lifetime::seconds(0.2)).with(ParticleLight::new(2e6, 15.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct ParticleLight {
    pub(crate) intensity: f32,
    pub(crate) range: f32,
    pub(crate) radius: f32,
    pub(crate) most: u32,
}

impl ParticleLight {
    /// A white particle gives `intensity` lumens, up to the distance `range`. Both follow the scale of the whole effect.
    pub const fn new(intensity: f32, range: f32) -> Self {
        Self { intensity, range, radius: 0.0, most: 8 }
    }

    /// Gives each light this radius, which softens its highlights.
    #[must_use]
    pub const fn radius(self, radius: f32) -> Self {
        Self { radius, ..self }
    }

    /// The most lights of all the swarm's emitters and bursts together, from 1 to 128. There are 8 by default.
    #[must_use]
    pub const fn at_most(self, lights: u32) -> Self {
        Self { most: lights, ..self }
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        amount("the intensity of `ParticleLight`", self.intensity)?;
        positive("the range of `ParticleLight`", self.range)?;
        amount("the radius of `ParticleLight`", self.radius)?;
        require(
            (1..=128).contains(&self.most),
            "the most lights of `ParticleLight`",
            self.most,
            "from 1 to 128",
        )
    }
}
