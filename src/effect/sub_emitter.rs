//! Particles that make particles.

use bevy::prelude::*;

use super::{
    Effect,
    layer::{Inherited, LayerPose},
};
use crate::setting::check::{SettingError, duration, require};

/// Each particle bursts into particles of another effect, on the GPU and in the same step.
///
/// Those live in a child of the swarm's entity, and take their velocity from
/// [`Launch::inherit`](crate::Launch::inherit). Their effect's own rates, pulses and cycle play no
/// part. It is turned, mirrored, scaled and sized as the parent particle's was. An effect can have up to 8 sub-emitters.
///
/// An effect with [layers](crate::EffectLayer) is played once for each of the `count`, with their delays, pulses and rates.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// # let stars = Handle::<Effect>::default();
/// let rocket = Effect::new(20).with(Lifetime::seconds(1.5)).with(SubEmitter::on_death(stars, 300));
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct SubEmitter {
    pub(crate) effect: Handle<Effect>,
    pub(crate) occasion: Occasion,
    pub(crate) count: u32,
    pub(crate) chance: f32,
    pub(crate) inherits_tint: bool,
    #[reflect(ignore)]
    pub(crate) layer: Option<CarriedLayer>,
}

/// What makes a sub-emitter one pulse or rate of a layer, in an effect that is a sub-emitter itself.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CarriedLayer {
    pub name: Option<String>,
    pub inherited: Inherited,
    pub pose: LayerPose,
    /// The particle's age at its first event, and how many it has.
    pub first: f32,
    pub times: u32,
}

/// What sets off a sub-emitter.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub(crate) enum Occasion {
    Birth,
    Death,
    Collision,
    Every(f32),
}

impl SubEmitter {
    fn new(occasion: Occasion, effect: Handle<Effect>, count: u32) -> Self {
        Self { effect, occasion, count, chance: 1.0, inherits_tint: false, layer: None }
    }

    /// When a particle is emitted.
    pub fn on_birth(effect: Handle<Effect>, count: u32) -> Self {
        Self::new(Occasion::Birth, effect, count)
    }

    /// When a particle dies, unless it is cleared or recycled.
    pub fn on_death(effect: Handle<Effect>, count: u32) -> Self {
        Self::new(Occasion::Death, effect, count)
    }

    /// At a particle's first hit in a step, with the effect's +Y along the surface's normal.
    pub fn on_collision(effect: Handle<Effect>, count: u32) -> Self {
        Self::new(Occasion::Collision, effect, count)
    }

    /// This often in a particle's life, but at most once in a step.
    pub fn every(seconds: f32, effect: Handle<Effect>, count: u32) -> Self {
        Self::new(Occasion::Every(seconds), effect, count)
    }

    /// Lets it happen only with this probability.
    #[must_use]
    pub fn chance(mut self, chance: f32) -> Self {
        self.chance = chance;
        self
    }

    /// Multiplies the new particles' colour by the parent's, with its behaviour's `color` but without its change over life or speed.
    #[must_use]
    pub fn inherit_tint(mut self) -> Self {
        self.inherits_tint = true;
        self
    }

    /// Where its particles start, within the orientation of their parent.
    pub(crate) fn pose(&self) -> LayerPose {
        self.layer.as_ref().map_or(LayerPose::IDENTITY, |layer| layer.pose)
    }

    /// For events that are `interval` apart: the age from which those intervals count, and the most events.
    pub(crate) fn series(&self, interval: f32) -> (f32, f32) {
        self.layer
            .as_ref()
            .map_or((0.0, f32::MAX), |layer| (layer.first - interval, layer.times as f32))
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        require(
            (1..=65_535).contains(&self.count),
            "the count of `SubEmitter`",
            self.count,
            "from 1 to 65,535",
        )?;
        require(
            (0.0..=1.0).contains(&self.chance),
            "the chance of `SubEmitter`",
            self.chance,
            "from 0 to 1",
        )?;
        match self.occasion {
            Occasion::Every(seconds) => duration("the interval of `SubEmitter`", seconds),
            _ => Ok(()),
        }
    }
}
