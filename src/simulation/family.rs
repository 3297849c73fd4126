//! Gives each swarm a child swarm for each of its sub-emitters.

use bevy::{
    camera::visibility::{NoFrustumCulling, RenderLayers},
    platform::collections::HashSet,
    prelude::*,
};

use super::{
    runtime::Runtime,
    swarm::{Swarm, SwarmStatus, name_after},
};
use crate::effect::{
    Effect,
    check::{SettingError, require},
};

/// Each generation can have eight times as many swarms as the last.
const MAX_GENERATIONS: usize = 4;

/// Refuses an effect that may not have sub-emitters where it stands in its family.
pub(super) fn check_descent(
    runtime: &Runtime,
    swarm: &Swarm,
    has_children: bool,
) -> Result<(), SettingError> {
    let is_cycle = runtime.ancestors.contains(&swarm.effect().id());
    require(
        !is_cycle,
        "the effect of `SubEmitter`",
        format_args!("one of its own parents"),
        "another effect",
    )?;
    let generations = runtime.ancestors.len() + usize::from(has_children);
    require(generations <= MAX_GENERATIONS, "the nesting of `SubEmitter`", generations, "at most 4")
}

/// Whether `holds` for an effect, or for any loaded one that descends from it.
pub(super) fn any_in_family(
    effect: &Effect,
    effects: &Assets<Effect>,
    holds: fn(&Effect) -> bool,
) -> bool {
    let (mut next, mut waiting, mut seen) = (Some(effect), Vec::new(), HashSet::new());
    while let Some(effect) = next {
        if holds(effect) {
            return true;
        }
        let children = effect.sub_emitters.iter().map(|sub| sub.effect.id());
        waiting.extend(children.filter(|&id| seen.insert(id)).filter_map(|id| effects.get(id)));
        next = waiting.pop();
    }
    false
}

/// Whether a swarm and its descendants are known to have no particles, and none are waiting.
pub(super) fn is_spent(world: &World, swarm: Entity) -> bool {
    let Some(runtime) = world.get::<Runtime>(swarm) else {
        return true;
    };
    let is_empty = runtime.inbox.is_empty()
        && runtime.live.as_ref().is_none_or(|live| live.streams.is_empty_since(live.last_birth));
    let has_failed = matches!(world.get(swarm), Some(SwarmStatus::Failed(_)));
    (is_empty || has_failed) && runtime.children.iter().all(|&child| is_spent(world, child))
}

pub(super) fn raise_children(world: &mut World, swarms: &mut QueryState<(Entity, &Runtime)>) {
    let is_parent = |runtime: &Runtime| {
        !runtime.children.is_empty()
            || runtime.live.as_ref().is_some_and(|live| !live.loaded.effect.sub_emitters.is_empty())
    };
    let mut parents: Vec<_> = swarms
        .iter(world)
        .filter(|(_, runtime)| is_parent(runtime))
        .map(|(entity, runtime)| (runtime.ancestors.len(), entity))
        .collect();
    parents.sort();
    for (_, parent) in parents {
        raise(world, parent);
    }
}

fn raise(world: &mut World, parent: Entity) -> Option<()> {
    let (runtime, swarm) = (world.get::<Runtime>(parent)?, world.get::<Swarm>(parent)?.clone());
    let wanted: Vec<_> = runtime
        .live
        .iter()
        .flat_map(|live| &live.loaded.effect.sub_emitters)
        .map(|sub| sub.effect.clone())
        .collect();
    let (mut old, ancestors) = (
        runtime.children.clone().into_iter(),
        [&runtime.ancestors[..], &[swarm.effect().id()]].concat(),
    );
    let layers = world.get::<RenderLayers>(parent).cloned().unwrap_or_default();

    let backend = runtime.live.as_ref().map(|live| live.pool.backend());
    let is_never_culled = world.get::<NoFrustumCulling>(parent).is_some();
    let mut children = Vec::new();
    for (index, effect) in (1..).zip(wanted) {
        let known = old.next();
        let child = known
            .filter(|&child| {
                world.get::<Swarm>(child).is_some_and(|child| *child.effect() == effect)
            })
            .unwrap_or_else(|| {
                known.map(|child| world.try_despawn(child));
                let name = name_after(&effect);
                let own =
                    Swarm::new(effect).with_seed(swarm.seed().wrapping_mul(9).wrapping_add(index));
                let runtime = Runtime { ancestors: ancestors.clone(), ..default() };
                world.spawn((name, own, runtime, ChildOf(parent))).id()
            });
        let mut entity = world.get_entity_mut(child).ok()?;
        if entity.get::<RenderLayers>() != Some(&layers) {
            entity.insert(layers.clone());
        }
        match (is_never_culled, entity.contains::<NoFrustumCulling>()) {
            (true, false) => _ = entity.insert(NoFrustumCulling),
            (false, true) => _ = entity.remove::<NoFrustumCulling>(),
            _ => {}
        }
        entity.get_mut::<Runtime>()?.parent_backend = backend;
        let mut own = entity.get_mut::<Swarm>()?;
        if (own.paused, own.time_scale.to_bits(), own.clears)
            != (swarm.paused, swarm.time_scale.to_bits(), swarm.clears)
        {
            (own.paused, own.time_scale, own.clears) =
                (swarm.paused, swarm.time_scale, swarm.clears);
        }
        children.push(child);
    }
    old.for_each(|child| _ = world.try_despawn(child));
    world.get_mut::<Runtime>(parent)?.children = children;
    Some(())
}
