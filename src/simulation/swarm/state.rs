//! A swarm's particles, and all that lives and dies with them.

use std::sync::{
    Arc, LazyLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use bevy::{asset::uuid::Uuid, prelude::*};

use super::readback_state::ReadbackState;
use crate::simulation::{
    backend::particles::Particles,
    compiled::effect::CompiledEffect,
    data::particle_data::Legend,
    emit::{frame_input::Demand, instances::Instances},
    feedback::step_feedback::EventSource,
};

/// The state that a swarm runs with. It is `None` until the swarm's first effect is ready, and after its memory is
/// lost.
#[derive(Component, Default, Deref, DerefMut)]
#[component(clone_behavior = Ignore)]
pub(in crate::simulation) struct CurrentState(pub Option<SwarmState>);

impl CurrentState {
    /// The state that a result was asked of, if the entity still has it.
    pub fn of<'a>(swarm: &'a mut EntityWorldMut, generation: u64) -> Option<&'a mut SwarmState> {
        let state = swarm.get_mut::<Self>()?.into_inner().as_mut();
        state.filter(|state| state.generation == generation)
    }
}

/// Generations count up from a random number, so that those which a save brings from another run of the program are unused.
pub(super) fn new_generation() -> u64 {
    static NEXT: LazyLock<AtomicU64> =
        LazyLock::new(|| (Uuid::new_v4().as_u64_pair().1 >> 2).into());
    NEXT.fetch_add(1, Relaxed)
}

/// A set of particles, and the effect that they run.
pub(crate) struct SwarmState {
    pub compiled: CompiledEffect,
    pub particles: Particles,
    pub instances: Instances,
    pub demand: Demand,
    /// The most particles that it may hold.
    pub limit: u32,
    pub reads: ReadbackState,
    /// A number that is unique among all sets of particles, so that a late result or an old id never reaches a new
    /// set.
    pub generation: u64,
    /// Counts the steps, clears, placings of points and renumberings of instances. The last lean on readbacks, so no
    /// result may depend on it.
    pub version: u64,
    /// The version in which particles last asked to be born.
    pub last_birth: u64,
    /// The version in which the particles last changed. Steps with no particles and no births change nothing.
    pub last_change: u64,
    /// It had no particles and nothing to make any, in the last frame in which it ran.
    pub is_idle: bool,
    /// It is replaced when a save is restored, and the events that are on their way then never arrive.
    pub run: Arc<()>,
}

impl SwarmState {
    pub(super) fn new(compiled: CompiledEffect, particles: Particles) -> Self {
        Self {
            limit: compiled.effect.capacity,
            compiled,
            particles,
            instances: default(),
            demand: default(),
            reads: default(),
            generation: new_generation(),
            version: 0,
            last_birth: 0,
            last_change: 0,
            is_idle: false,
            run: default(),
        }
    }

    /// Whether a count has been read back that shows it empty since its last births.
    pub(super) fn is_known_empty(&self) -> bool {
        self.reads.seen_empty >= self.last_birth
    }

    /// It, as the events of one step name it.
    pub(super) fn event_source(&self, entity: Entity, step: u64) -> EventSource {
        EventSource { entity, legend: self.legend(), run: Arc::downgrade(&self.run), step }
    }

    /// What the words of its particles mean at present.
    pub fn legend(&self) -> Legend {
        Legend {
            generation: self.generation,
            emitters: self.instances.emitters(),
            attributes: self.compiled.attributes.clone(),
        }
    }

    /// Counts a change to the particles.
    pub(super) fn change(&mut self) {
        self.version += 1;
        self.last_change = self.version;
    }

    /// The most particles that its present instances can have together.
    pub fn capacity(&self) -> u32 {
        self.compiled.effect.capacity.saturating_mul(self.instances.len().max(1)).min(self.limit)
    }
}

/// Questions hold a weak reference to it, and are cancelled if it is gone when their answers arrive.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct QueryToken(pub Arc<()>);
