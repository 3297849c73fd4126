//! Keeps a [`ParticleCollider`] beside each of Avian's colliders.

use bevy::{
    ecs::{
        entity::EntityHashSet, entity_disabling::Disabled, query::QueryData, system::SystemParam,
    },
    prelude::*,
};

use super::{
    super::{NoParticleCollider, NoParticlePush, shape_cache::ShapeCache},
    avian::prelude::{
        Collider, ColliderDisabled, ColliderOf, CollisionLayers, RigidBody, RigidBodyColliders,
        Sensor,
    },
    shapes, vectors,
};
use crate::{CoupledTo, Layers, ParticleCollider};

/// What the plugin has put on an entity. Anything else is the user's, and is left alone.
#[derive(Component, Clone, Default)]
pub(super) struct Inserted {
    collider: Option<ParticleCollider>,
    is_coupled: bool,
}

/// Finds the entities that may need other components than they have.
#[derive(SystemParam)]
pub(super) struct Changes<'w, 's> {
    colliders: Query<
        'w,
        's,
        Entity,
        (
            With<Collider>,
            Or<(
                Changed<Collider>,
                Changed<CollisionLayers>,
                Changed<ColliderOf>,
                Added<Sensor>,
                Added<ColliderDisabled>,
            )>,
        ),
    >,
    /// These may be bodies too.
    marked: Query<
        'w,
        's,
        Entity,
        Or<(
            Changed<RigidBody>,
            Added<NoParticleCollider>,
            Added<NoParticlePush>,
            Added<ParticleCollider>,
        )>,
    >,
    bodies: Query<'w, 's, &'static RigidBodyColliders>,
    lost_shape: RemovedComponents<'w, 's, Collider>,
    lost_body: RemovedComponents<'w, 's, ColliderOf>,
    lost_own: RemovedComponents<'w, 's, ParticleCollider>,
    solid: RemovedComponents<'w, 's, Sensor>,
    enabled: RemovedComponents<'w, 's, ColliderDisabled>,
    visible: RemovedComponents<'w, 's, Disabled>,
    stopping: RemovedComponents<'w, 's, NoParticleCollider>,
    pushed: RemovedComponents<'w, 's, NoParticlePush>,
}

impl Changes<'_, '_> {
    fn entities(&mut self) -> EntityHashSet {
        let mut all: EntityHashSet = self.colliders.iter().collect();
        all.extend(self.lost_shape.read().chain(self.lost_body.read()).chain(self.lost_own.read()));
        all.extend(self.solid.read().chain(self.enabled.read()));
        let unmarked = self.visible.read().chain(self.stopping.read()).chain(self.pushed.read());
        for entity in self.marked.iter().chain(unmarked) {
            all.insert(entity);
            all.extend(self.bodies.get(entity).into_iter().flatten());
        }
        all
    }
}

#[derive(QueryData)]
pub(super) struct ColliderEntity {
    shape: Option<&'static Collider>,
    layers: Option<&'static CollisionLayers>,
    of: Option<&'static ColliderOf>,
    is_sensor: Has<Sensor>,
    is_disabled: Has<ColliderDisabled>,
    particle_collider: Option<&'static ParticleCollider>,
    coupled_to: Option<&'static CoupledTo>,
    inserted: Option<&'static Inserted>,
}

pub(super) fn sync_colliders(
    mut commands: Commands,
    mut changes: Changes,
    mut cache: Local<ShapeCache>,
    entities: Query<ColliderEntity, Or<(With<Collider>, With<Inserted>)>>,
    bodies: Query<&RigidBody>,
    (passed, unpushed): (Query<(), With<NoParticleCollider>>, Query<(), With<NoParticlePush>>),
) {
    let changed = changes.entities();
    for (entity, own) in
        changed.iter().filter_map(|&entity| Some((entity, entities.get(entity).ok()?)))
    {
        let mut commands = commands.entity(entity);
        let mut inserted = own.inserted.cloned().unwrap_or_default();
        let body = own.of.map_or(entity, |of| of.body);
        let solid = own.shape.filter(|_| !own.is_sensor && !own.is_disabled);

        let is_users = own
            .particle_collider
            .is_some_and(|present| inserted.collider.as_ref() != Some(present));
        inserted.collider = solid
            .filter(|_| !is_users && !passed.contains(entity) && !passed.contains(body))
            // Avian never lets a scale get quite to 0.
            .filter(|shape| shape.scale().abs().max_element() > f32::EPSILON)
            .and_then(|shape| {
                let scale = vectors::linear_from(shape.scale().abs()).max(vectors::UNSCALED_AXES);
                let layers = Layers(own.layers.map_or(1, |own| own.memberships.0));
                let collider =
                    shapes::convert(shape.shape(), shape.shape_scaled(), scale, &mut cache)?;
                Some(collider.prescaled(scale).on_layers(layers))
            });
        match &inserted.collider {
            collider if is_users || collider.as_ref() == own.particle_collider => {}
            Some(collider) => _ = commands.try_insert(collider.clone()),
            None => _ = commands.try_remove::<ParticleCollider>(),
        }

        if inserted.is_coupled || own.coupled_to.is_none() {
            inserted.is_coupled = solid.is_some()
                && (is_users || inserted.collider.is_some())
                && bodies.get(body).is_ok_and(RigidBody::is_dynamic)
                && !unpushed.contains(entity)
                && !unpushed.contains(body);
            match (inserted.is_coupled, own.coupled_to) {
                (true, present) if present != Some(&CoupledTo(body)) => {
                    _ = commands.try_insert(CoupledTo(body))
                }
                (false, Some(_)) => _ = commands.try_remove::<CoupledTo>(),
                _ => {}
            }
        }
        match own.shape {
            Some(_) => commands.try_insert(inserted),
            None => commands.try_remove::<Inserted>(),
        };
    }
    if !changed.is_empty() {
        cache.prune();
    }
}
