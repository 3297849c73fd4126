//! Finds the swarm for each emitter and burst, and makes and frees the shared ones.

use bevy::{camera::visibility::RenderLayers, prelude::*};
use std::collections::BTreeMap;

use super::{
    burst::{Burst, SpawnPoints},
    emitter::{Emitter, FeedsSwarm, Nozzle},
    error::{SwarmError, fault},
    family::is_spent,
    feed::finish,
    runtime::Runtime,
    swarm::{Swarm, SwarmTarget, name_after},
};
use crate::effect::Effect;

/// A shared swarm is kept for this many frames once empty and unused, so that a gun that fires now
/// and then does not allocate for each shot.
const LINGER_FRAMES: u32 = 60;

/// What was triggered since the last routing.
#[derive(Resource, Default)]
pub(super) struct Post {
    bursts: Vec<Burst>,
    points: Vec<SpawnPoints>,
}

pub(super) fn post_burst(burst: On<Burst>, mut post: ResMut<Post>) {
    post.bursts.push(burst.clone());
}

pub(super) fn post_points(points: On<SpawnPoints>, mut post: ResMut<Post>) {
    post.points.push(points.clone());
}

struct Shared {
    entity: Entity,
    idle_frames: u32,
}

/// The shared swarms.
#[derive(Resource, Default)]
pub(crate) struct Directory {
    swarms: BTreeMap<(AssetId<Effect>, RenderLayers), Shared>,
    /// It seeds new swarms, so that bursts far apart in time do not look alike.
    retired: u32,
}

impl Directory {
    /// The entity that a target names at present. It makes no shared swarm.
    pub fn find(&self, target: &SwarmTarget) -> Option<Entity> {
        match target {
            SwarmTarget::Entity(entity) => Some(*entity),
            SwarmTarget::Shared(effect) => {
                let on_default_layers = self.swarms.get_key_value(&(effect.id(), default()));
                let on_any = || self.swarms.iter().find(|((id, _), _)| *id == effect.id());
                on_default_layers.or_else(on_any).map(|(_, shared)| shared.entity)
            }
        }
    }

    fn resolve(
        &mut self,
        world: &mut World,
        target: &SwarmTarget,
        layers: &RenderLayers,
    ) -> Result<Entity, Entity> {
        let effect = match target {
            SwarmTarget::Entity(entity) if world.get::<Runtime>(*entity).is_some() => {
                return Ok(*entity);
            }
            SwarmTarget::Entity(entity) => return Err(*entity),
            SwarmTarget::Shared(effect) => effect,
        };
        let shared = self.swarms.entry((effect.id(), layers.clone())).or_insert_with(|| Shared {
            entity: world
                .spawn((
                    name_after(effect),
                    Swarm::new(effect.clone()).with_seed(self.retired),
                    layers.clone(),
                ))
                .id(),
            idle_frames: 0,
        });
        shared.idle_frames = 0;
        Ok(shared.entity)
    }

    /// Forgets the swarms that the game despawned, and despawns those that have lingered.
    fn retire(&mut self, world: &mut World) {
        let before = self.swarms.len();
        self.swarms.retain(|_, shared| {
            if world.get::<Runtime>(shared.entity).is_none() {
                return false;
            }
            let is_empty = is_spent(world, shared.entity);
            shared.idle_frames = if is_empty { shared.idle_frames + 1 } else { 0 };
            shared.idle_frames <= LINGER_FRAMES || !world.despawn(shared.entity)
        });
        self.retired = self.retired.wrapping_add((before - self.swarms.len()) as u32);
    }
}

type Emitters = QueryState<(Entity, &'static Emitter, Option<&'static RenderLayers>)>;

pub(super) fn route(
    world: &mut World,
    emitters: &mut Emitters,
    orphans: &mut QueryState<Entity, (With<Nozzle>, Without<Emitter>)>,
) {
    // Observers of the swarms that come and go here may look at the directory, so it stays a resource.
    let mut directory = std::mem::take(&mut *world.resource_mut::<Directory>());
    directory.retire(world);
    for entity in orphans.iter(world).collect::<Vec<_>>() {
        world.entity_mut(entity).remove::<(Nozzle, FeedsSwarm)>();
    }

    let mut missing = Vec::new();
    let wanted: Vec<_> = (emitters.iter(world))
        .map(|(entity, emitter, layers)| {
            (entity, emitter.target.clone(), layers.cloned().unwrap_or_default())
        })
        .collect();
    for (entity, target, layers) in wanted {
        let found = directory.resolve(world, &target, &layers);
        let Ok(mut emitter) = world.get_entity_mut(entity) else {
            continue;
        };
        match found {
            Ok(swarm) if emitter.get() == Some(&FeedsSwarm(swarm)) => {}
            Ok(swarm) => _ = emitter.insert(FeedsSwarm(swarm)),
            Err(_) => _ = emitter.remove::<FeedsSwarm>(),
        }
        if let Some(mut nozzle) = emitter.get_mut::<Nozzle>()
            && std::mem::replace(&mut nozzle.missing_swarm, found.err()) != found.err()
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

    let post = std::mem::take(&mut *world.resource_mut::<Post>());
    let mut deliver = |target, layers, put: &dyn Fn(&mut Runtime)| match directory
        .resolve(world, target, layers)
    {
        Ok(swarm) => {
            world.get_mut::<Runtime>(swarm).into_iter().for_each(|mut runtime| put(&mut runtime))
        }
        Err(entity) => missing.push(entity),
    };
    let default_layers = RenderLayers::default();
    for spawn in &post.points {
        deliver(&spawn.target, &default_layers, &|runtime| {
            runtime.inbox.points.push(spawn.points.clone())
        });
    }
    for burst in &post.bursts {
        deliver(&burst.target, &burst.layers, &|runtime| runtime.inbox.add_burst(burst));
    }

    *world.resource_mut::<Directory>() = directory;
    world.flush();
    missing.sort();
    missing.dedup();
    for entity in missing {
        fault(entity, SwarmError::NotASwarm)(world);
    }
}
