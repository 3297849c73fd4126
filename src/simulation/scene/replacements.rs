//! Keeps a collider that is gone until those that came in the same round can take over, so that what rests on it does not fall.

use bevy::{ecs::entity::EntityHashSet, prelude::*};

use super::{intake::Intake, slots::ColliderKey, solids::Solids};

struct Replacement {
    gone: EntityHashSet,
    /// The new colliders that swarms cannot meet yet.
    heirs: Vec<Entity>,
}

#[derive(Default)]
pub(super) struct Replacements(Vec<Replacement>);

fn key_of(entity: Entity) -> ColliderKey {
    ColliderKey { entity, is_sensor: false }
}

impl Replacements {
    /// Frees the slots of those `changed` entities that have lost their shapes, now or in a later round. Call it before any is placed.
    pub fn remove_gone(&mut self, changed: &[Entity], solids: &Solids, intake: &mut Intake) {
        let is_gone = |entity: &Entity| solids.shape_of(*entity).is_none();
        let has_slot = |entity: &Entity| intake.slots.find(key_of(*entity)).is_some();
        let is_kept = |entity: &Entity| self.0.iter().any(|own| own.gone.contains(entity));
        let gone: EntityHashSet = changed
            .iter()
            .copied()
            .filter(|own| is_gone(own) && has_slot(own) && !is_kept(own))
            .collect();
        if !gone.is_empty() {
            let heirs = changed.iter().copied().filter(|own| !has_slot(own)).collect();
            self.0.push(Replacement { gone, heirs });
        }
        self.0.retain_mut(|Replacement { gone, heirs }| {
            gone.retain(is_gone);
            heirs.retain(|&heir| {
                solids.shape_of(heir).is_some_and(|own| intake.is_awaited(own.collider))
            });
            // The order of the listeners must not depend on that of a hash set.
            let mut slots: Vec<_> =
                gone.iter().filter_map(|&own| intake.slots.find(key_of(own))).collect();
            slots.sort_unstable();
            for slot in slots {
                match heirs.is_empty() {
                    true => intake.slots.remove(intake.slots.get(slot).key),
                    false => intake.slots.set_listener(slot, None),
                }
            }
            !heirs.is_empty()
        });
    }
}
