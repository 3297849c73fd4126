//! Gives the swarms of one effect different seeds, unless the user has given them.

use bevy::{platform::collections::HashSet, prelude::*};

use super::component::Swarm;
use crate::effect::Effect;

/// The seed that a swarm runs with.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct SwarmSeed {
    pub(super) value: u32,
    /// The effect and the seed of its [`Swarm`] when the value was chosen, and whether that seed was given.
    chosen_for: Option<(AssetId<Effect>, u32, bool)>,
}

/// A swarm with no given seed takes the first that is free, from the one that it prefers on.
pub(super) fn choose_seeds(
    changed: Query<Entity, Changed<Swarm>>,
    mut swarms: Query<(&Swarm, &mut SwarmSeed)>,
) {
    let wish = |swarm: &Swarm| (swarm.effect().id(), swarm.seed, swarm.is_seed_given);
    let is_stale = |(swarm, seed): (&Swarm, &SwarmSeed)| seed.chosen_for != Some(wish(swarm));
    let mut stale: Vec<_> =
        changed.iter().filter(|&entity| swarms.get(entity).is_ok_and(is_stale)).collect();
    if stale.is_empty() {
        return;
    }
    let held = |(swarm, seed): (&Swarm, &SwarmSeed)| match is_stale((swarm, seed)) {
        true => swarm.is_seed_given.then_some((swarm.effect().id(), swarm.seed)),
        false => Some((swarm.effect().id(), seed.value)),
    };
    let mut taken: HashSet<_> = swarms.iter().filter_map(held).collect();
    stale.sort_by_key(|entity| entity.index());
    let mut stale = swarms.iter_many_mut(stale);
    while let Some((swarm, mut seed)) = stale.fetch_next() {
        *seed = SwarmSeed { value: swarm.seed, chosen_for: Some(wish(swarm)) };
        while !swarm.is_seed_given && !taken.insert((swarm.effect().id(), seed.value)) {
            seed.value = seed.value.wrapping_add(1);
        }
    }
}
