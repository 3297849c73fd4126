//! How large a shared swarm may grow.

use bevy::prelude::*;

use super::state::SwarmState;
use crate::effect::Effect;

/// The most particles that one shared swarm grows to, over all its emitters and bursts: 4,194,304 by default.
///
/// A limit below an effect's capacity counts as that capacity. A swarm never grows past [`Effect::MAX_CAPACITY`] or
/// what its device holds. At the limit all its emitters are thinned alike, and lowering it removes no particle.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::GrowthLimit;
/// App::new().insert_resource(GrowthLimit(500_000));
/// ```
#[derive(Resource, Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[reflect(Resource, Default)]
pub struct GrowthLimit(pub u32);

impl Default for GrowthLimit {
    fn default() -> Self {
        Self(1 << 22)
    }
}

impl GrowthLimit {
    /// The most particles that a swarm may hold.
    pub(super) fn of(self, SwarmState { compiled, particles, .. }: &SwarmState) -> u32 {
        let effect = &compiled.effect;
        match particles.layout().grows {
            true => effect
                .bearable_particles(self.0.min(Effect::MAX_CAPACITY))
                .min(particles.most_slots(effect)),
            false => effect.capacity,
        }
    }
}
