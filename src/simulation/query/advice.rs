//! Logs, once each, the problems that a swarm's statistics show.

use bevy::{platform::collections::HashSet, prelude::*};

use crate::{
    effect::Effect,
    simulation::swarm::{component::Swarm, state::SwarmState, stats::SwarmStats},
};

/// The effects of which particles were dropped. Shared swarms come and go, and the log says it once for all of them.
#[derive(Resource, Default)]
pub(super) struct WarnedOfDrops(HashSet<AssetId<Effect>>);

/// Why a swarm has dropped particles, and the fix.
pub(super) fn cause_of_drops(state: &SwarmState, stats: &SwarmStats) -> String {
    let (capacity, limit) = (state.compiled.effect.capacity, state.limit);
    if !state.particles.layout().grows {
        format!(
            "all its emitters and bursts share a capacity of {capacity}, and are thinned alike; raise the capacity"
        )
    } else if stats.capacity < limit || limit == capacity {
        format!(
            "an emitter or a burst wants more than the capacity of {capacity}; raise the capacity"
        )
    } else {
        format!(
            "an emitter or a burst wants more than the capacity of {capacity}, or all together more than {limit}; \
             raise the capacity or the `GrowthLimit`"
        )
    }
}

pub(super) fn warn_of_drops(swarm: &mut EntityWorldMut, cause: &str) {
    let Some(effect) = swarm.get::<Swarm>().map(|swarm| swarm.effect().clone()) else {
        return;
    };
    if swarm.resource_mut::<WarnedOfDrops>().0.insert(effect.id()) {
        let file = effect.path().map_or(String::new(), |path| format!(" ({path})"));
        warn!("swarm {}{file}: particles were dropped, since {cause}", swarm.id());
    }
}

pub(super) fn warn_once(entity: Entity, stats: &SwarmStats, given: &mut HashSet<&'static str>) {
    let tree = stats.octree.unwrap_or_default();
    let conditions = [
        (
            stats.crowded > 0,
            "particles are so crowded that some neighbours are missed; spread their births, or shorten the radius",
        ),
        (
            stats.cut_short > 0,
            "particles met so many colliders and force fields in one step that they stopped short; use fewer where they overlap, or more `Substeps`",
        ),
        (
            stats.diverged > 0,
            "particles flew past ±1e18 or stopped being numbers, and were removed; check its behaviour, or use more softening or shorter steps",
        ),
        (
            tree.missing_levels > 0,
            "its octree has more nodes than fit, so its leaves are larger; raise the capacity",
        ),
        (
            tree.approximated > 0,
            "gravity met its bound on work and is coarser than asked; spread the bodies, soften it, or raise theta",
        ),
    ];
    for (holds, advice) in conditions {
        if holds && given.insert(advice) {
            warn!("swarm {entity}: {advice}");
        }
    }
}
