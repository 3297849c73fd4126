//! What the game can do to one particle.

use std::collections::BTreeMap;

use bevy::{platform::collections::HashMap, prelude::*};

use super::{pool::named::Named, runtime::Runtime, snapshot::ParticleId};

/// Trigger it to kill a particle in its swarm's next step. It dies as of age, with its events.
///
/// Nothing happens if it is dead already: an id never comes to name another particle.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn shoot(mut commands: Commands, sight: Single<&SwarmProbe>) {
///     if let Some(target) = sight.answer().and_then(|answer| answer.first()) {
///         commands.trigger(KillParticle::new(target.id));
///     }
/// }
/// ```
#[derive(Event, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct KillParticle {
    /// Which one.
    pub particle: ParticleId,
}

impl KillParticle {
    /// The order for one particle.
    pub const fn new(particle: ParticleId) -> Self {
        Self { particle }
    }
}

/// Trigger it to add to a particle's velocity before its swarm's next step, if it is still alive.
///
/// One that is stuck to a collider stays there.
#[derive(Event, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PushParticle {
    /// Which one.
    pub particle: ParticleId,
    /// What to add.
    pub velocity: Vec3,
}

impl PushParticle {
    /// The order for one particle. [`Swarms::ask`](crate::Swarms::ask) has an example.
    pub const fn new(particle: ParticleId, velocity: Vec3) -> Self {
        Self { particle, velocity }
    }
}

/// By the generation of a pool and a serial number: whether to kill, and what to add.
#[derive(Resource, Default)]
pub(super) struct Orders(HashMap<u64, BTreeMap<u64, (bool, Vec3)>>);

impl Orders {
    fn of(&mut self, particle: ParticleId) -> &mut (bool, Vec3) {
        self.0.entry(particle.generation()).or_default().entry(particle.serial()).or_default()
    }

    pub fn are_for(&self, generation: u64) -> bool {
        self.0.contains_key(&generation)
    }

    pub fn take(&mut self, generation: u64) -> Vec<Named> {
        self.0
            .remove(&generation)
            .into_iter()
            .flatten()
            .map(|(serial, (kills, push))| Named::new(serial, kills, push))
            .collect()
    }
}

pub(super) fn post_kill(kill: On<KillParticle>, mut orders: ResMut<Orders>) {
    orders.of(kill.particle).0 = true;
}

pub(super) fn post_push(push: On<PushParticle>, mut orders: ResMut<Orders>) {
    if push.velocity.is_finite() {
        orders.of(push.particle).1 += push.velocity;
    } else {
        error_once!(
            "`PushParticle` has the velocity {}, and is ignored; it must be finite",
            push.velocity
        );
    }
}

pub(super) fn forget_gone_swarms(mut orders: ResMut<Orders>, swarms: Query<&Runtime>) {
    orders.0.retain(|&generation, _| {
        swarms.iter().flat_map(|runtime| &runtime.live).any(|live| live.generation == generation)
    });
}
