//! Particles of one effect hitting those of another.

use bevy::prelude::*;

use super::Effect;
use crate::setting::check::{SettingError, require};

/// Makes this effect's particles hit those of others, as bullets hit enemies.
///
/// Both are spheres of their [`Radius`](crate::Radius), swept along the ways that they have gone in each step, so none is too fast. A
/// pair that shares a [layer](crate::Layers) hits once when it comes to touch, however long it then overlaps. Each hit calls `hit`
/// in this effect's [`Behaviour`](crate::Behaviour) and `was_hit` in the target's. `docs/game-objects.md` describes them.
///
/// A particle stops at its first hit, and dies there in its next step.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// # let enemies = Handle::<Effect>::default();
/// let bullets = Effect::new(1_000).with(Radius(0.1)).with(HitParticles::of(&enemies).piercing(2).with_events());
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct HitParticles {
    pub(crate) targets: Vec<Handle<Effect>>,
    pub(crate) piercing: u32,
    pub(crate) has_events: bool,
}

impl HitParticles {
    /// With a piercing above this, hits are not counted and none stops a particle.
    pub(crate) const MOST_PIERCING: u32 = 8_000;
    /// The most hits of one particle in one step.
    pub(crate) const MOST_IN_STEP: u32 = 64;

    /// They hit the particles in all swarms of this effect, or of its layers. It may be their own effect.
    pub fn of(target: &Handle<Effect>) -> Self {
        Self { targets: vec![target.clone()], piercing: 0, has_events: false }
    }

    /// They hit the particles of this effect too. There can be 16.
    #[must_use]
    pub fn and(mut self, target: &Handle<Effect>) -> Self {
        self.targets.push(target.clone());
        self
    }

    /// Each passes through this many targets, and stops at the next. With more than 8,000 it never stops.
    ///
    /// One particle makes up to 64 hits in a step. [`SwarmStats::crowded`](crate::SwarmStats::crowded) counts those that had more.
    #[must_use]
    pub fn piercing(mut self, targets: u32) -> Self {
        self.piercing = targets;
        self
    }

    /// Triggers a [`SwarmHit`](crate::SwarmHit) for each hit.
    #[must_use]
    pub fn with_events(mut self) -> Self {
        self.has_events = true;
        self
    }

    /// The most hits that one particle makes in one step.
    pub(crate) fn most_in_step(&self) -> u32 {
        self.piercing.saturating_add(1).min(Self::MOST_IN_STEP)
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        let count = self.targets.len();
        require(
            (1..=16).contains(&count),
            "the number of targets of `HitParticles`",
            count,
            "from 1 to 16",
        )
    }
}
