//! Finds the entities whose colliders have changed.

use bevy::{
    ecs::{
        entity::{EntityHashMap, EntityHashSet},
        query::QueryData,
        system::SystemParam,
    },
    prelude::*,
};

use super::{intake::ShapeOnEntity, slots::ColliderKey};
use crate::simulation::{
    colliders::{collider::ParticleCollider, inherited::InheritedCollider},
    feedback::{contact_force::ContactForce, hits::Hits, step_feedback::HitListener},
    time::pose_history::Teleported,
};

/// The entities with colliders that have been looked at.
#[derive(Default)]
pub(super) struct KnownColliders {
    entities: EntityHashSet,
    /// The sum of their hashes. Bevy does not tell when an entity is disabled or enabled, but this then differs from that of a query.
    checksum: u64,
    /// The listener of each that takes meshes.
    roots: EntityHashMap<Option<HitListener>>,
    /// Those to look at in the next round, whether or not they change.
    pub unsettled: EntityHashSet,
}

fn hash_of(entity: Entity) -> u64 {
    let product = entity.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 32
}

impl KnownColliders {
    pub fn contains(&self, entity: Entity) -> bool {
        self.entities.contains(&entity)
    }

    fn insert(&mut self, entity: Entity) {
        if self.entities.insert(entity) {
            self.checksum = self.checksum.wrapping_add(hash_of(entity));
        }
    }

    fn remove(&mut self, entity: Entity) {
        self.roots.remove(&entity);
        if self.entities.remove(&entity) {
            self.checksum = self.checksum.wrapping_sub(hash_of(entity));
        }
    }
}

#[derive(QueryData)]
pub(super) struct Solid {
    entity: Entity,
    colliders: AnyOf<(Ref<'static, ParticleCollider>, Ref<'static, InheritedCollider>)>,
    transform: Ref<'static, GlobalTransform>,
    is_teleported: Has<Teleported>,
    hits: Option<Ref<'static, Hits>>,
    force: Option<Ref<'static, ContactForce>>,
}

impl SolidItem<'_, '_> {
    fn has_changed(&self) -> bool {
        self.transform.is_changed()
            || self.is_teleported
            || self.colliders.0.as_ref().is_some_and(Ref::is_changed)
            || self.colliders.1.as_ref().is_some_and(Ref::is_changed)
            || self.hits.as_ref().is_some_and(Ref::is_changed)
            || self.force.as_ref().is_some_and(Ref::is_added)
    }

    fn listener(&self) -> Option<HitListener> {
        HitListener::of_collider(self.entity, self.hits.as_deref(), self.force.is_some())
    }
}

#[derive(SystemParam)]
pub(super) struct Solids<'w, 's> {
    all: Query<'w, 's, Solid>,
    lost_colliders:
        (RemovedComponents<'w, 's, ParticleCollider>, RemovedComponents<'w, 's, InheritedCollider>),
    lost_listeners: (RemovedComponents<'w, 's, Hits>, RemovedComponents<'w, 's, ContactForce>),
}

impl Solids<'_, '_> {
    /// The entities to look at, those that are gone first. Notes them as known, or forgets them.
    pub fn changed(&mut self, known: &mut KnownColliders) -> Vec<Entity> {
        let ((own, inherited), (hits, forces)) =
            (&mut self.lost_colliders, &mut self.lost_listeners);
        let lost = own.read().chain(inherited.read()).chain(hits.read()).chain(forces.read());
        let mut others: Vec<_> = lost.chain(known.unsettled.drain()).collect();
        others.sort_by_key(|entity| entity.index_u32());
        let (present, mut changed): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|&entity| self.all.contains(entity));
        changed.iter().for_each(|&entity| known.remove(entity));

        let (gone, mut checksum) = (changed.len(), 0_u64);
        self.all.iter().for_each(|solid| {
            checksum = checksum.wrapping_add(hash_of(solid.entity));
            if solid.has_changed() {
                changed.push(solid.entity);
            }
        });
        changed.extend(present);
        let mut has_new_listener = false;
        for solid in self.all.iter_many(&changed[gone..]) {
            known.insert(solid.entity);
            if solid.colliders.0.as_ref().is_some_and(|own| own.takes_meshes()) {
                let listener = solid.listener();
                has_new_listener |=
                    known.roots.insert(solid.entity, listener).is_some_and(|old| old != listener);
            }
        }
        if has_new_listener || checksum != known.checksum {
            changed.truncate(gone);
            changed.extend(known.entities.iter().filter(|&&entity| !self.all.contains(entity)));
            changed.iter().for_each(|&entity| known.remove(entity));
            self.all.iter().for_each(|solid| known.insert(*changed.push_mut(solid.entity)));
        }
        changed
    }

    /// The layers of an entity's collider if that takes meshes, which may be yet to come.
    pub fn layers_of_root(&self, entity: Entity) -> u32 {
        let own = self.all.get(entity).ok().and_then(|solid| solid.colliders.0);
        own.filter(|own| own.takes_meshes()).map_or(0, |own| own.layers.0)
    }

    /// The shape that an entity has by itself or from an ancestor.
    pub fn shape_of(&self, entity: Entity) -> Option<ShapeOnEntity<'_>> {
        let solid = self.all.get(entity).ok()?;
        let (own_listener, transform) = (solid.listener(), solid.transform.into_inner());
        let (collider, listener) = match solid.colliders {
            (Some(own), _) if !own.takes_meshes() => (own.into_inner(), own_listener),
            (_, inherited) => {
                let InheritedCollider { collider, root } = inherited?.into_inner();
                let of_root = |root: SolidItem| {
                    let lever = transform.translation() - root.transform.translation();
                    Some(HitListener { lever, ..root.listener()? })
                };
                (collider, self.all.get(*root).ok().and_then(of_root))
            }
        };
        let key = ColliderKey { entity, is_sensor: false };
        Some(ShapeOnEntity {
            key,
            collider,
            transform,
            is_teleported: solid.is_teleported,
            listener,
        })
    }
}
