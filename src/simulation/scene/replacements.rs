//! Keeps a collider that is gone until those that came to its place in the same round can take over, so that what rests on it does not fall.

use bevy::{
    ecs::entity::EntityHashSet,
    math::bounding::{Aabb3d, BoundingVolume, IntersectsVolume},
    prelude::*,
};

use super::{
    intake::{Intake, ShapeOnEntity},
    slots::ColliderKey,
    solids::Solids,
};

/// A new collider is in the place of an old one if it is no farther from that than this share of its own size.
const NEARNESS: f32 = 0.05;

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

fn surroundings(bounds: Aabb3d) -> Aabb3d {
    // A 2D shape has no end along Z.
    let half = bounds.half_size();
    bounds.grow(Vec3A::splat(2.0 * NEARNESS * half.x.max(half.y)))
}

impl Replacements {
    /// Frees the slots of the `shapeless` entities, now or in a later round. Call it before any of the round's `shapes` is placed.
    pub fn remove_gone(
        &mut self,
        shapeless: &[Entity],
        shapes: &[ShapeOnEntity],
        solids: &Solids,
        intake: &mut Intake,
    ) {
        let has_slot = |entity: &Entity| intake.slots.find(key_of(*entity)).is_some();
        let is_kept = |entity: &Entity| self.0.iter().any(|own| own.gone.contains(entity));
        let gone: EntityHashSet =
            shapeless.iter().copied().filter(|own| has_slot(own) && !is_kept(own)).collect();
        if !gone.is_empty() {
            let heirs =
                shapes.iter().map(|own| own.key.entity).filter(|own| !has_slot(own)).collect();
            self.0.push(Replacement { gone, heirs });
        }
        self.0.retain_mut(|Replacement { gone, heirs }| {
            gone.retain(|&own| solids.shape_of(own).is_none());
            let mut places = Vec::new();
            heirs.retain(|&heir| {
                let place = solids.shape_of(heir).and_then(|own| {
                    Some((own.collider.layers.0, surroundings(intake.awaited_bounds(&own)?)))
                });
                places.extend(place);
                place.is_some()
            });
            // The order of the listeners must not depend on that of a hash set.
            let mut slots: Vec<_> =
                gone.drain().filter_map(|own| intake.slots.find(key_of(own))).collect();
            slots.sort_unstable();
            for slot in slots {
                let own = intake.slots.get(slot);
                let (key, bounds) = (own.key, (!places.is_empty()).then(|| own.bounds()).flatten());
                let is_here = |(layers, place): &(u32, Aabb3d)| {
                    layers & own.layers != 0 && bounds.is_some_and(|own| own.intersects(place))
                };
                if places.iter().any(is_here) {
                    gone.insert(key.entity);
                    intake.slots.set_listener(slot, None);
                } else {
                    intake.slots.remove(key);
                }
            }
            !gone.is_empty()
        });
    }
}
