//! The entity that owns a pool of particles.

use bevy::prelude::*;

use super::{error::SwarmError, pace::SwarmLoad, results::SwarmStats, runtime::Runtime};
use crate::effect::Effect;

/// Owns one pool of particles, and carries their [`SwarmStats`]. Despawning it frees them.
///
/// You need not spawn one: all emitters and bursts of one effect on the same `RenderLayers` feed a
/// shared swarm, which is made on demand and despawned after 60 frames empty and unused. Spawn your
/// own to hold on to its entity, or to keep some particles apart.
///
/// Particles live in world space. `Visibility`, `RenderLayers` and `NoFrustumCulling` on this entity
/// apply to all of them. The swarms of its sub-emitters are its children, and follow its backend,
/// pause, time scale, budget, sleep, culling and clearing.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands, mut effects: ResMut<Assets<Effect>>) {
///     let swarm = commands.spawn(Swarm::new(effects.add(Effect::new(1_000)))).id();
///     commands.trigger(Burst::new(swarm, 100));
/// }
/// ```
#[derive(Component, Clone, Debug, Reflect)]
#[reflect(Component)]
#[require(Transform, Visibility, SwarmStatus, SwarmStats, SwarmLoad, Runtime)]
pub struct Swarm {
    /// While it is paused, its particles stand still and its emitters and bursts wait.
    pub paused: bool,
    /// Multiplies the length of its steps: from 0 to 100.
    pub time_scale: f32,
    effect: Handle<Effect>,
    seed: u32,
    pub(super) clears: u32,
}

impl Swarm {
    /// An empty swarm of this effect.
    pub fn new(effect: Handle<Effect>) -> Self {
        Self { paused: false, time_scale: 1.0, effect, seed: 0, clears: 0 }
    }

    /// Varies the effect's [`Seed`](crate::Seed), so that two swarms of it do not look alike.
    #[must_use]
    pub fn with_seed(mut self, seed: u32) -> Self {
        self.seed = seed;
        self
    }

    /// Removes all particles before its next step, with no sub-emitters set off. They count as died.
    /// Bursts that are still waiting for that step are kept.
    pub fn clear(&mut self) {
        self.clears = self.clears.wrapping_add(1);
    }

    /// Its effect.
    pub fn effect(&self) -> &Handle<Effect> {
        &self.effect
    }

    pub(super) fn seed(&self) -> u32 {
        self.seed
    }
}

/// The name of an effect's file, without its folder and ending.
pub(crate) fn file_name_of(effect: &Handle<Effect>) -> Option<String> {
    let file = effect.path()?.path().file_name()?.to_str()?;
    Some(file.trim_end_matches(".motes.ron").to_owned())
}

/// For a swarm that the plugin spawns.
pub(super) fn name_after(effect: &Handle<Effect>) -> Name {
    Name::new(file_name_of(effect).unwrap_or_else(|| match effect.id() {
        AssetId::Index { index, .. } => format!("effect {}", index.to_bits() as u32),
        AssetId::Uuid { uuid } => format!("effect {uuid}"),
    }))
}

/// Whether a [`Swarm`] is taking steps.
#[derive(Component, Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum SwarmStatus {
    /// Its effect or what that needs is loading, or its kernels are compiling. Its time and that of
    /// its emitters stand still, and its bursts are kept for its first step.
    #[default]
    Waiting,
    /// It steps with the [`SimulationClock`](crate::SimulationClock).
    Running,
    /// It cannot run, and ignores bursts. It tries again when its effect changes.
    Failed(SwarmError),
}

/// The swarm of an [`Emitter`](crate::Emitter), a [`Burst`](crate::Burst), [`SpawnPoints`](crate::SpawnPoints)
/// or a question. An effect's handle and a swarm's entity both convert to it.
#[derive(Clone, Debug, PartialEq, Reflect)]
#[non_exhaustive]
pub enum SwarmTarget {
    /// The shared swarm of this effect. If there are some on several `RenderLayers`, a question goes
    /// to one alone: that on the default layers if it exists.
    Shared(Handle<Effect>),
    /// The [`Swarm`] on this entity.
    Entity(Entity),
}

impl From<Handle<Effect>> for SwarmTarget {
    fn from(effect: Handle<Effect>) -> Self {
        Self::Shared(effect)
    }
}

impl From<&Handle<Effect>> for SwarmTarget {
    fn from(effect: &Handle<Effect>) -> Self {
        Self::Shared(effect.clone())
    }
}

impl From<Entity> for SwarmTarget {
    fn from(swarm: Entity) -> Self {
        Self::Entity(swarm)
    }
}
