//! A restore that waits for its swarm, with all that the game does to the swarm meanwhile. That acts after the restore.

use bevy::prelude::*;

use super::{conclude, file::SwarmSave, restore};
use crate::simulation::{
    colliders::{
        collider::ParticleCollider,
        inherited::{InheritedCollider, inherit_colliders},
    },
    scene::state::Scene,
    swarm::{
        commands::ParticleCommands,
        component::Swarm,
        edits::{ChangeAttributes, PendingEdits},
        family::members_of,
        spawn_queue::SpawnQueue,
        status::SwarmStatus,
        stepping::ClearsDone,
    },
    time::origin::Origin,
};

/// A save that waits for its swarm to be running, or for colliders to be built.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
pub(in crate::simulation::swarm) struct PendingRestore {
    save: SwarmSave,
    /// The origin and the swarm's count of clears at the moment at which it was asked for.
    origin: Origin,
    clears: u32,
    pub spawns: SpawnQueue,
    pub changes: Vec<ChangeAttributes>,
}

impl PendingRestore {
    pub(super) fn new(world: &World, root: Entity, save: SwarmSave) -> Self {
        let clears = world.get::<Swarm>(root).map_or(0, |swarm| swarm.clears);
        Self { save, origin: *world.resource(), clears, spawns: default(), changes: Vec::new() }
    }

    /// The generations of the particles that it brings.
    pub fn generations(&self) -> impl Iterator<Item = u64> {
        self.save.contents().checkpoint.swarms.iter().map(|own| own.generation)
    }

    pub fn shift(&mut self, offset: Vec3) {
        self.spawns.shift(offset);
        self.changes.iter_mut().for_each(|change| change.shift(offset));
    }
}

/// Whether some collider's first tree may be yet to come. Restored particles would fall through it.
pub(super) fn has_loading_colliders(world: &mut World) -> bool {
    _ = world.run_system_cached(inherit_colliders);
    let mut all = world.query::<(Entity, AnyOf<(&ParticleCollider, &InheritedCollider)>)>();
    let with_trees =
        all.iter(world).filter(|(_, (own, _))| own.is_none_or(ParticleCollider::may_load));
    !world.resource::<Scene>().has_built(with_trees.map(|(entity, _)| entity))
}

pub(super) fn restore_pending(
    world: &mut World,
    all: &mut QueryState<(Entity, &SwarmStatus), With<PendingRestore>>,
) {
    let has_colliders = all.iter(world).next().is_none() || !has_loading_colliders(world);
    let ready: Vec<_> = all
        .iter(world)
        .filter(|(_, status)| **status != SwarmStatus::Waiting && has_colliders)
        .map(|(root, _)| root)
        .collect();
    for root in ready {
        let Some(pending) =
            world.get_entity_mut(root).ok().and_then(|mut swarm| swarm.take::<PendingRestore>())
        else {
            continue;
        };
        let mut commands = world.resource_mut::<ParticleCommands>();
        let later: Vec<_> = pending
            .generations()
            .map(|generation| (generation, commands.take(generation)))
            .collect();
        let outcome = restore(world, root, &pending.save, pending.origin.offset_since(world));
        let mut commands = world.resource_mut::<ParticleCommands>();
        later.into_iter().for_each(|(generation, own)| commands.add(generation, own));
        world.resource_mut::<PendingEdits>().0.splice(..0, pending.changes);
        if let Some(mut queue) = world.get_mut::<SpawnQueue>(root) {
            queue.append(pending.spawns);
        }
        for member in members_of(world, root).into_iter().filter(|_| outcome.is_ok()) {
            world.entity_mut(member).insert(ClearsDone(pending.clears));
        }
        conclude(outcome, world, root);
    }
}
