//! Which effects are hit or searched by others. Their swarms get ready for that before any particle meets them.

use bevy::{platform::collections::HashSet, prelude::*};

use super::{dormancy::Awake, state::CurrentState, status::FaultState};
use crate::{
    effect::Effect,
    simulation::assets::{AssetStores, NotReady},
};

#[derive(Resource, Default, PartialEq)]
pub(super) struct TargetedEffects(pub HashSet<AssetId<Effect>>);

fn targets_of(effect: &Effect) -> impl Iterator<Item = &Handle<Effect>> {
    effect.hit_effects().iter().chain(effect.searched_effects())
}

pub(super) fn list_targeted(effects: Res<Assets<Effect>>, mut targeted: ResMut<TargetedEffects>) {
    if !effects.is_changed() {
        return;
    }
    let named = effects.iter().flat_map(|(_, effect)| targets_of(effect));
    let (mut waiting, mut all): (Vec<_>, _) = (named.map(Handle::id).collect(), HashSet::new());
    while let Some(id) = waiting.pop() {
        if let (true, Some(effect)) = (all.insert(id), effects.get(id)) {
            waiting.extend(effect.children().filter(|_| effect.has_layers()).map(Handle::id));
        }
    }
    targeted.set_if_neq(TargetedEffects(all));
}

/// Tells each swarm of the targets whose files could not be loaded. It runs on without them.
pub(super) fn report_missing(
    mut commands: Commands,
    (stores, targeted): (AssetStores, Res<TargetedEffects>),
    mut swarms: Query<(Entity, &CurrentState, &mut FaultState), Awake>,
) {
    if targeted.0.iter().all(|&id| stores.effects.contains(id)) {
        return;
    }
    for (swarm, current, mut faults) in &mut swarms {
        for target in current.0.iter().flat_map(|state| targets_of(&state.compiled.effect)) {
            if let Err(NotReady::Fault(error)) = stores.fetch(&stores.effects, target, "target") {
                faults.note(error);
            }
        }
        FaultState::report(&mut faults, &mut commands, swarm);
    }
}
