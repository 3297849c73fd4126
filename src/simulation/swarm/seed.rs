//! Gives the swarms of one effect different seeds, unless the user has given them.

use bevy::{platform::collections::HashSet, prelude::*};

use super::{component::Swarm, family::Family, state::CurrentState};
use crate::effect::Effect;

/// The seed that a swarm runs with.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct SwarmSeed {
    pub(super) value: u32,
    /// The effect and the seed of its [`Swarm`] when the value was chosen, and whether that seed was given.
    chosen_for: Option<(AssetId<Effect>, u32, bool)>,
    /// It came with a save, and stays whatever other swarms have, until the game gives another.
    pub(super) is_restored: bool,
}

/// A swarm with no given seed takes the first that is free, from the one that it prefers on. It gives that up to a
/// swarm that is given the same, unless it has had particles.
pub(super) fn choose_seeds(
    changed: Query<Entity, Changed<Swarm>>,
    families: Query<&Family>,
    mut swarms: Query<(Entity, &Swarm, &mut SwarmSeed, &CurrentState)>,
) {
    let wish = |swarm: &Swarm| (swarm.effect().id(), swarm.seed, swarm.is_seed_given);
    // A child's wish follows the seed of its parent, which was restored with it.
    let is_stale = |entity: Entity, swarm: &Swarm, seed: &SwarmSeed| {
        seed.chosen_for != Some(wish(swarm))
            && !(seed.is_restored && families.get(entity).is_ok_and(Family::is_child))
    };
    if !swarms.iter_many(changed).any(|(entity, swarm, seed, _)| is_stale(entity, swarm, seed)) {
        return;
    }
    let given = swarms.iter().filter(|(_, swarm, ..)| swarm.is_seed_given);
    let mut taken: HashSet<_> =
        given.map(|(_, swarm, ..)| (swarm.effect().id(), swarm.seed)).collect();
    let mut stale = Vec::new();
    for (entity, swarm, seed, current) in &swarms {
        let is_unused = current.as_ref().is_none_or(|state| state.last_birth == 0);
        if is_stale(entity, swarm, seed)
            || (!swarm.is_seed_given
                && !taken.insert((swarm.effect().id(), seed.value))
                && is_unused
                && !seed.is_restored)
        {
            stale.push(entity);
        }
    }
    stale.sort_by_key(|entity| entity.index());
    let mut stale = swarms.iter_many_mut(stale);
    while let Some((_, swarm, mut seed, _)) = stale.fetch_next() {
        *seed = SwarmSeed { value: swarm.seed, chosen_for: Some(wish(swarm)), is_restored: false };
        while !swarm.is_seed_given && !taken.insert((swarm.effect().id(), seed.value)) {
            seed.value = seed.value.wrapping_add(1);
        }
    }
}
