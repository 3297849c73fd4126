//! Finds the swarm for each emitter and burst, and makes and frees the shared ones.

use std::{collections::BTreeMap, sync::Arc};

use bevy::{
    camera::visibility::RenderLayers,
    ecs::{entity::EntityHashSet, entity_disabling::Disabled},
    prelude::*,
};

use super::{
    component::{MadeByPlugin, Swarm, name_after},
    emitters::finish,
    family::{Family, is_spent, note_layers},
    save::pending::PendingRestore,
    spawn_queue::SpawnQueue,
    stand_in::{MOST_STAND_INS, StandIn},
};
use crate::{
    effect::Effect,
    gpu::journal::Journal,
    simulation::{
        emit::{
            burst::{Burst, SpawnPoints},
            emitter::{Emitter, FeedsSwarm},
            emitter_state::EmitterState,
            labels::Labels,
            target::SwarmTarget,
        },
        fault::{SwarmError, fault},
        time::clock::{Round, SimulationClock},
    },
};

/// A shared swarm is kept for this many frames once empty and unused, so that a gun that fires now
/// and then does not allocate for each shot.
const LINGER_FRAMES: u32 = 60;
/// The entities that were reported not to be swarms are forgotten once they are this many.
const MOST_REPORTED: usize = 4096;

/// What was triggered since the last routing.
#[derive(Resource, Default)]
pub(super) struct PendingSpawns {
    bursts: Vec<Burst>,
    points: Vec<SpawnPoints>,
    /// The emitters that came and went before any frame saw them.
    pub(super) missed: Vec<(SwarmTarget, RenderLayers, StandIn)>,
}

pub(super) fn queue_burst(burst: On<Burst>, mut pending: ResMut<PendingSpawns>) {
    pending.bursts.push(burst.clone());
}

pub(super) fn queue_points(points: On<SpawnPoints>, mut pending: ResMut<PendingSpawns>) {
    pending.points.push(points.clone());
}

/// What the emitters and bursts of one shared swarm have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct SharedKey {
    effect: AssetId<Effect>,
    layers: RenderLayers,
}

/// Marks a shared swarm.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
pub(super) struct Shared {
    key: SharedKey,
    /// The handle of its effect, as it was first given.
    handle: Handle<Effect>,
    /// The frames since an emitter or a burst last named it, or it last had particles.
    idle_frames: u32,
}

impl Shared {
    fn is_of(&self, effect: &Handle<Effect>) -> bool {
        // Reading a handle's id takes a trip to memory, and most handles are clones of one.
        matches!((&self.handle, effect), (Handle::Strong(own), Handle::Strong(other)) if Arc::ptr_eq(own, other))
            || self.key.effect == effect.id()
    }
}

/// The shared swarms.
#[derive(Resource, Default)]
pub(crate) struct SharedSwarms {
    swarms: BTreeMap<SharedKey, Entity>,
    /// The number of shared swarms that have gone. It seeds new ones, so that bursts far apart in time do not look
    /// alike.
    retired: u32,
}

impl SharedSwarms {
    /// The entity that a target names at present. It makes no shared swarm.
    pub fn find(&self, target: &SwarmTarget) -> Option<Entity> {
        match target {
            SwarmTarget::Entity(entity) => Some(*entity),
            SwarmTarget::Shared(effect) => {
                let on_default_layers = self
                    .swarms
                    .get_key_value(&SharedKey { effect: effect.id(), layers: default() });
                let on_any = || self.swarms.iter().find(|(key, _)| key.effect == effect.id());
                on_default_layers.or_else(on_any).map(|(_, &swarm)| swarm)
            }
        }
    }

    /// Finds or makes the swarm of a target. The error is a target entity that is not a swarm.
    fn resolve(
        &mut self,
        world: &mut World,
        target: &SwarmTarget,
        layers: &RenderLayers,
    ) -> Result<Entity, Entity> {
        let effect = match target {
            SwarmTarget::Entity(entity) if world.get::<SpawnQueue>(*entity).is_some() => {
                return Ok(*entity);
            }
            SwarmTarget::Entity(entity) => return Err(*entity),
            SwarmTarget::Shared(effect) => effect,
        };
        let key = SharedKey { effect: effect.id(), layers: layers.clone() };
        let swarm = *self.swarms.entry(key).or_insert_with_key(|key| {
            let swarm = Swarm::new(effect.clone()).preferring_seed(self.retired, false);
            let shared = Shared { key: key.clone(), handle: effect.clone(), idle_frames: 0 };
            let own = (swarm, shared, Family::shared(), MadeByPlugin);
            world.spawn((name_after(effect), own, layers.clone())).id()
        });
        world.get_mut::<Shared>(swarm).into_iter().for_each(|mut shared| shared.idle_frames = 0);
        Ok(swarm)
    }

    /// Despawns those of the unused swarms that have lingered, and forgets those that are gone.
    fn retire(&mut self, world: &mut World, unused: &[Entity], mut remaining: usize) {
        for &swarm in unused {
            let is_empty = is_spent(world, swarm)
                && world.get::<Family>(swarm).is_none_or(|family| !family.is_kept)
                && world.get::<PendingRestore>(swarm).is_none();
            let Some(mut shared) = world.get_mut::<Shared>(swarm) else {
                continue;
            };
            shared.idle_frames = if is_empty { shared.idle_frames } else { 0 };
            if shared.idle_frames > LINGER_FRAMES {
                remaining -= usize::from(world.despawn(swarm));
            }
        }
        let before = self.swarms.len();
        if remaining < before {
            self.swarms.retain(|_, &mut swarm| world.get::<SpawnQueue>(swarm).is_some());
        }
        self.retired = self.retired.wrapping_add((before - self.swarms.len()) as u32);
    }
}

/// The swarm of a target. A shared one is made if there is none.
pub(super) fn find_or_make(world: &mut World, target: &SwarmTarget) -> Entity {
    let mut shared_swarms = std::mem::take(&mut *world.resource_mut::<SharedSwarms>());
    let found = shared_swarms
        .find(target)
        .map_or_else(|| shared_swarms.resolve(world, target, &default()), Ok);
    *world.resource_mut::<SharedSwarms>() = shared_swarms;
    found.unwrap_or_else(|entity| entity)
}

/// What [`route`] has to do in this frame.
pub(super) struct Unrouted {
    /// Each emitter that does not feed the swarm that it names, with its target and its layers.
    emitters: Vec<(Entity, SwarmTarget, RenderLayers)>,
    /// The shared swarms that no emitter feeds, and the number of all shared swarms.
    unused: Vec<Entity>,
    shared_swarms: usize,
}

pub(super) fn find_unrouted(
    mut last_frame: Local<u64>,
    journal: Res<Journal>,
    emitters: Query<(Entity, &Emitter, Option<&RenderLayers>, Option<&FeedsSwarm>)>,
    swarms: Query<(), With<SpawnQueue>>,
    mut shared: Query<(Entity, &mut Shared), With<SpawnQueue>>,
) -> Unrouted {
    let is_new_frame = std::mem::replace(&mut *last_frame, journal.stamp().frame) != *last_frame;
    shared.iter_mut().for_each(|(_, mut shared)| shared.idle_frames += u32::from(is_new_frame));
    let mut unrouted = Vec::new();
    for (entity, Emitter { target, .. }, layers, feeds) in &emitters {
        let layers = layers.unwrap_or_default();
        let is_routed = feeds.is_some_and(|&FeedsSwarm(fed)| match target {
            SwarmTarget::Entity(swarm) => *swarm == fed && swarms.contains(fed),
            SwarmTarget::Shared(effect) => shared.get_mut(fed).is_ok_and(|(_, mut shared)| {
                let is_right = shared.is_of(effect) && shared.key.layers == *layers;
                shared.idle_frames = if is_right { 0 } else { shared.idle_frames };
                is_right
            }),
        });
        if !is_routed {
            unrouted.push((entity, target.clone(), layers.clone()));
        }
    }
    let unused = shared
        .iter()
        .filter(|(_, shared)| shared.idle_frames > 0)
        .map(|(swarm, _)| swarm)
        .collect();
    Unrouted { emitters: unrouted, unused, shared_swarms: shared.iter().len() }
}

pub(super) fn route(
    In(unrouted): In<Unrouted>,
    world: &mut World,
    orphans: &mut QueryState<Entity, (With<EmitterState>, Without<Emitter>)>,
    mut reported: Local<EntityHashSet>,
) {
    // Observers of the swarms that come and go here may look at `SharedSwarms`, so the resource stays in the world.
    let mut shared_swarms = std::mem::take(&mut *world.resource_mut::<SharedSwarms>());
    shared_swarms.retire(world, &unrouted.unused, unrouted.shared_swarms);
    for entity in orphans.iter(world).collect::<Vec<_>>() {
        world.entity_mut(entity).remove::<(EmitterState, FeedsSwarm)>();
    }

    let mut missing = Vec::new();
    for (entity, target, layers) in unrouted.emitters {
        let found = shared_swarms.resolve(world, &target, &layers);
        let Ok(mut emitter) = world.get_entity_mut(entity) else {
            continue;
        };
        match found {
            Ok(swarm) if emitter.get() == Some(&FeedsSwarm(swarm)) => {}
            Ok(swarm) => _ = emitter.insert(FeedsSwarm(swarm)),
            Err(_) => _ = emitter.remove::<FeedsSwarm>(),
        }
        if let Some(mut state) = emitter.get_mut::<EmitterState>()
            && std::mem::replace(&mut state.missing_swarm, found.err()) != found.err()
        {
            missing.extend(found.err());
        }
        if found.is_err()
            && let Some(emitter) =
                emitter.get::<Emitter>().filter(|emitter| emitter.despawns_when_finished).cloned()
        {
            finish(&mut world.commands(), entity, &emitter);
        }
    }

    let pending = std::mem::take(&mut *world.resource_mut::<PendingSpawns>());
    let clock = world.resource::<SimulationClock>();
    let is_of_frame = clock.round() != Round::Step && !clock.is_paused();
    let mut deliver =
        |target, layers, labels: &Labels, put: &dyn Fn(&mut SpawnQueue, bool)| match shared_swarms
            .resolve(world, target, layers)
        {
            Ok(swarm) => {
                let is_enabled = world.get::<Disabled>(swarm).is_none();
                world
                    .get_mut(swarm)
                    .into_iter()
                    .for_each(|family| note_layers(family, labels.layers));
                match world.get_mut::<PendingRestore>(swarm) {
                    Some(mut pending) => put(&mut pending.spawns, is_enabled),
                    None => world
                        .get_mut(swarm)
                        .into_iter()
                        .for_each(|mut queue| put(&mut queue, is_enabled)),
                }
            }
            Err(entity) => missing.push(entity),
        };
    let default_layers = RenderLayers::default();
    for spawn in &pending.points {
        deliver(&spawn.target, &default_layers, &spawn.labels, &|queue, _| {
            queue.points.push(spawn.clone())
        });
    }
    for (target, layers, missed) in &pending.missed {
        deliver(target, layers, &missed.state.labels, &|queue, is_enabled| {
            queue.stand_ins.extend(
                (is_enabled && queue.stand_ins.len() < MOST_STAND_INS).then(|| missed.clone()),
            )
        });
    }
    for burst in &pending.bursts {
        deliver(&burst.target, &burst.layers, &burst.labels, &|queue, is_enabled| {
            queue.add_burst(burst, is_enabled, is_of_frame)
        });
    }

    *world.resource_mut::<SharedSwarms>() = shared_swarms;
    world.flush();
    if reported.len() > MOST_REPORTED {
        reported.clear();
    }
    for entity in missing.into_iter().filter(|&entity| reported.insert(entity)) {
        fault(entity, SwarmError::NotASwarm)(world);
    }
}
