//! Which effects are hit or searched by others. Their swarms get ready for that before any particle meets them.

use bevy::{platform::collections::HashSet, prelude::*};

use crate::effect::Effect;

#[derive(Resource, Default, PartialEq)]
pub(super) struct TargetedEffects(pub HashSet<AssetId<Effect>>);

pub(super) fn list_targeted(effects: Res<Assets<Effect>>, mut targeted: ResMut<TargetedEffects>) {
    if !effects.is_changed() {
        return;
    }
    let named = effects
        .iter()
        .flat_map(|(_, effect)| effect.hit_effects().iter().chain(effect.searched_effects()));
    let (mut waiting, mut all): (Vec<_>, _) = (named.map(Handle::id).collect(), HashSet::new());
    while let Some(id) = waiting.pop() {
        if let (true, Some(effect)) = (all.insert(id), effects.get(id)) {
            waiting.extend(effect.children().filter(|_| effect.has_layers()).map(Handle::id));
        }
    }
    targeted.set_if_neq(TargetedEffects(all));
}
