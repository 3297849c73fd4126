//! What the game can do to one particle.

use std::collections::BTreeMap;

use bevy::{platform::collections::HashMap, prelude::*};

use super::{save::pending::PendingRestore, state::CurrentState};
use crate::simulation::data::id::{ParticleId, ParticleRef};

/// Trigger it to kill a particle in this frame, or when its swarm is no longer paused. It dies as of age, with its events.
///
/// Nothing happens if it is dead already: an id never comes to name another particle.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn shoot(mut commands: Commands, probe: Single<&SwarmProbe>) {
///     if let Some(target) = probe.answer().and_then(|answer| answer.first()) {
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
    /// The command for one particle.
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
    /// The command for one particle. [`Swarms::ask`](crate::Swarms::ask) has an example.
    pub const fn new(particle: ParticleId, velocity: Vec3) -> Self {
        Self { particle, velocity }
    }
}

/// The kills and pushes that wait for a step: by the generation of a swarm's particles, and then by serial number.
#[derive(Resource, Default)]
pub(super) struct ParticleCommands(HashMap<u64, BTreeMap<u64, ParticleRef>>);

impl ParticleCommands {
    fn of(&mut self, generation: u64, serial: u64) -> &mut ParticleRef {
        self.0
            .entry(generation)
            .or_default()
            .entry(serial)
            .or_insert_with(|| ParticleRef::new(serial))
    }

    /// The commands for one generation of particles.
    pub fn of_generation(&self, generation: u64) -> Vec<ParticleRef> {
        self.0.get(&generation).into_iter().flat_map(BTreeMap::values).copied().collect()
    }

    pub fn replace(&mut self, generation: u64, commands: &[ParticleRef]) {
        self.0.remove(&generation);
        self.0.extend(
            (!commands.is_empty())
                .then(|| (generation, commands.iter().map(|own| (own.serial(), *own)).collect())),
        );
    }

    /// Adds later commands to those that wait.
    pub fn add(&mut self, generation: u64, later: Vec<ParticleRef>) {
        for command in later {
            let own = self.of(generation, command.serial());
            own.kills |= command.kills;
            own.velocity += command.velocity;
        }
    }

    pub fn are_for(&self, generation: u64) -> bool {
        self.0.contains_key(&generation)
    }

    pub fn has_kills(&self, generation: u64) -> bool {
        self.0.get(&generation).is_some_and(|own| own.values().any(|command| command.kills != 0))
    }

    /// As [`take`](Self::take), but leaves the pushes. With no time for them to act in, they would make a particle jump.
    pub fn take_kills(&mut self, generation: u64) -> Vec<ParticleRef> {
        let (kills, pushes): (Vec<_>, Vec<_>) =
            self.take(generation).into_iter().partition(|command| command.kills != 0);
        if !pushes.is_empty() {
            self.0
                .insert(generation, pushes.into_iter().map(|push| (push.serial(), push)).collect());
        }
        kills
    }

    /// Removes the commands for one generation of particles, and returns them in the order of their serial numbers.
    pub fn take(&mut self, generation: u64) -> Vec<ParticleRef> {
        self.0.remove(&generation).into_iter().flat_map(BTreeMap::into_values).collect()
    }
}

pub(super) fn queue_kill(kill: On<KillParticle>, mut pending: ResMut<ParticleCommands>) {
    pending.of(kill.particle.generation(), kill.particle.serial()).kills = 1;
}

pub(super) fn queue_push(push: On<PushParticle>, mut pending: ResMut<ParticleCommands>) {
    if push.velocity.is_finite() {
        pending.of(push.particle.generation(), push.particle.serial()).velocity += push.velocity;
    } else {
        error_once!(
            "`PushParticle` has the velocity {}, and is ignored; it must be finite",
            push.velocity
        );
    }
}

pub(super) fn forget_gone_swarms(
    mut pending: ResMut<ParticleCommands>,
    swarms: Query<&CurrentState>,
    restores: Query<&PendingRestore>,
) {
    pending.0.retain(|&generation, _| {
        swarms.iter().flat_map(|current| &current.0).any(|state| state.generation == generation)
            || restores.iter().flat_map(PendingRestore::generations).any(|own| own == generation)
    });
}
