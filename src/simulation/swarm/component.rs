//! The entity that owns a set of particles.

use bevy::{
    ecs::{entity_disabling::Disabled, system::entity_command},
    prelude::*,
};

use super::{
    backend_choice::SwarmBackend,
    dormancy::Dormant,
    family::Family,
    prepare::Preparation,
    scene_needs::SwarmNeeds,
    seed::SwarmSeed,
    significance::InstanceThrottles,
    spawn_queue::SpawnQueue,
    state::{CurrentState, QueryToken},
    stats::SwarmStats,
    status::{FaultState, SwarmStatus},
    stepping::ClearsDone,
    throttle::{SwarmLoad, Throttle},
    time::SwarmTime,
    view::DrawnState,
};
use crate::effect::Effect;

/// Owns one set of particles, and carries their [`SwarmStats`]. Despawning it frees them.
///
/// You need not spawn one: all emitters and bursts of one effect on the same `RenderLayers` feed a
/// shared swarm, which is made on demand and despawned after 60 frames empty and unused. It grows,
/// so that each of them has the effect's capacity. Spawn your own to hold on to its entity, to keep some particles
/// apart, or to have all its emitters and bursts share one fixed capacity.
///
/// Particles live in world space. `Visibility`, `RenderLayers` and `NoFrustumCulling` on this entity
/// apply to all of them. The swarms of its sub-emitters are its children, and follow its backend, growth,
/// pause, time scale, budget, sleep, culling and clearing. So do those of its layers, which each choose their backend.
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
#[require(Transform, Visibility, SwarmStatus, SwarmStats, SwarmLoad, SwarmInternals)]
#[type_path = "bevy_motes::simulation::swarm"]
pub struct Swarm {
    /// While it is paused, its particles stand still and its emitters and bursts wait.
    pub paused: bool,
    /// Multiplies the speed of its time: from 0 to 100. Its steps get longer or shorter by that. Balls and liquids
    /// take more or fewer steps of the usual length instead.
    pub time_scale: f32,
    effect: Handle<Effect>,
    /// The seed that it was given, or else the first that it tries.
    pub(super) seed: u32,
    #[reflect(default)]
    pub(super) is_seed_given: bool,
    /// Counts the calls of [`clear`](Self::clear).
    pub(super) clears: u32,
}

impl Swarm {
    /// An empty swarm of this effect.
    pub fn new(effect: Handle<Effect>) -> Self {
        Self { paused: false, time_scale: 1.0, effect, seed: 0, is_seed_given: false, clears: 0 }
    }

    /// Varies the effect's [`Seed`](crate::Seed) by this number.
    ///
    /// Without one, a swarm takes a number that no other living swarm of its effect has.
    #[must_use]
    pub fn with_seed(mut self, seed: u32) -> Self {
        (self.seed, self.is_seed_given) = (seed, true);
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

    /// As [`with_seed`](Self::with_seed) if `is_given`. Otherwise it takes another if this one is in use.
    pub(super) fn preferring_seed(self, seed: u32, is_given: bool) -> Self {
        Self { seed, is_seed_given: is_given, ..self }
    }
}

/// Brings each job's state with it, so that all of that comes and goes with the [`Swarm`].
#[derive(Component, Default)]
#[require(CurrentState, Preparation, FaultState, SpawnQueue, SwarmTime, Throttle, Family)]
#[require(InstanceThrottles, SwarmSeed, ClearsDone, DrawnState, QueryToken, SwarmNeeds)]
struct SwarmInternals;

/// Marks a shared swarm, or that of a layer or a sub-emitter. Clones and scenes copy it.
#[derive(Component, Clone, Copy, Default, Reflect)]
#[reflect(Component, Default)]
#[type_path = "bevy_motes::simulation::swarm"]
pub(super) struct MadeByPlugin;

/// Despawns copies of the swarms that the plugin has made, since it makes new ones for whatever needs them.
pub(super) fn despawn_copies(
    mut commands: Commands,
    swarms: Query<(Entity, &Family), Added<MadeByPlugin>>,
) {
    let copies = swarms.iter().filter(|(_, family)| !family.is_child() && !family.is_shared);
    copies.for_each(|(copy, _)| commands.entity(copy).try_despawn());
}

pub(super) fn remove_with_swarm(
    removed: On<Remove, Swarm>,
    mut commands: Commands,
    families: Query<&Family, Allow<Disabled>>,
) {
    let children = families.get(removed.entity).into_iter().flat_map(|family| &family.children);
    children.for_each(|&child| commands.entity(child).try_despawn());
    commands
        .entity(removed.entity)
        .try_remove::<(SwarmStatus, SwarmStats, SwarmLoad, SwarmBackend, Dormant)>()
        .queue_silenced(entity_command::remove_with_requires::<SwarmInternals>());
}

/// The name of an effect's file, without its folder and ending.
pub(crate) fn file_name_of(effect: &Handle<Effect>) -> Option<String> {
    let file = effect.path()?.path().file_name()?.to_str()?;
    Some(file.trim_end_matches(".motes.ron").to_owned())
}

/// The name of a swarm that the plugin spawns for this effect.
pub(crate) fn name_after(effect: &Handle<Effect>) -> Name {
    Name::new(file_name_of(effect).unwrap_or_else(|| match effect.id() {
        AssetId::Index { index, .. } => format!("effect {}", index.to_bits() as u32),
        AssetId::Uuid { uuid } => format!("effect {uuid}"),
    }))
}
