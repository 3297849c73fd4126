//! Keeps the scene up to date with its entities.

use bevy::{ecs::entity::EntityHashSet, prelude::*};

use super::{
    PlacedCollider, PlacedField, SLOT_BITS, Scene, collider::ParticleCollider, force::ForceField,
};
use crate::{
    effect::{check::require, force::ForceKind},
    simulation::{
        clock::SimulationClock,
        error::{SwarmError, fault},
        hearing::{hits::Hits, reports::Listener, sensor::ParticleSensor},
        interact::{FlockTarget, MAX_TARGETS},
        loaded::{Delay, Stores},
        runtime::Runtime,
        track::{Teleported, Track, pose_and_scale},
    },
};

const MAX_COLLIDERS: usize = (1 << SLOT_BITS) - 1;
/// Every particle may have to visit each of those that reach it.
const MAX_FIELDS: usize = 4096;

/// Reports the fault of an entity once, and says whether it is sound.
fn vet(
    commands: &mut Commands,
    faulty: (&EntityHashSet, &mut EntityHashSet),
    entity: Entity,
    outcome: Result<(), SwarmError>,
) -> bool {
    let Err(error) = outcome else {
        return true;
    };
    if !faulty.0.contains(&entity) {
        commands.queue(fault(entity, error));
    }
    faulty.1.insert(entity);
    false
}

/// A consuming sensor is a collider that kills.
pub(in crate::simulation) fn follow_colliders(
    mut commands: Commands,
    clock: Res<SimulationClock>,
    scene: ResMut<Scene>,
    colliders: Query<(Entity, &ParticleCollider, &GlobalTransform, Has<Teleported>, Option<&Hits>)>,
    sensors: Query<(Entity, &ParticleSensor, &GlobalTransform, Has<Teleported>)>,
) {
    let Scene { slots, slot_of, layers, faulty: [faulty, _], .. } = scene.into_inner();
    let was_faulty = std::mem::take(faulty);
    slot_of.retain(|&(entity, is_sensor), slot| {
        let exists = if is_sensor {
            sensors.get(entity).is_ok_and(|(_, sensor, ..)| sensor.consumes)
        } else {
            colliders.contains(entity)
        };
        let stays = exists && !was_faulty.contains(&entity);
        slots[*slot].0.take_if(|_| !stays);
        stays
    });
    let mut vacant: Vec<_> =
        (0..slots.len()).rev().filter(|&slot| slots[slot].0.is_none()).collect();
    let solid = colliders.iter().map(|(entity, collider, transform, has_jumped, hits)| {
        (
            entity,
            collider,
            transform,
            has_jumped,
            hits.map(|hits| (Listener { entity, is_sensor: false }, hits.has_events)),
            true,
        )
    });
    let sensing = sensors.iter().map(|(entity, sensor, transform, has_jumped)| {
        (
            entity,
            &sensor.shape,
            transform,
            has_jumped,
            Some((Listener { entity, is_sensor: true }, false)),
            sensor.consumes,
        )
    });
    layers.sinks = 0;
    for (entity, collider, transform, has_jumped, listener, stops_particles) in solid.chain(sensing)
    {
        let ((pose, scale), key) = (
            pose_and_scale(transform),
            (entity, listener.is_some_and(|(listener, _)| listener.is_sensor)),
        );
        let has_room = slot_of.len() < MAX_COLLIDERS || slot_of.contains_key(&key);
        let outcome = collider.check(pose, scale).and(require(
            has_room,
            "the number of colliders",
            slot_of.len() + 1,
            "under 1,048,576",
        ));
        if !vet(
            &mut commands,
            (&was_faulty, faulty),
            entity,
            outcome.map_err(SwarmError::Component),
        ) || !stops_particles
        {
            continue;
        }
        let slot = *slot_of.entry(key).or_insert_with(|| {
            let slot = vacant.pop().unwrap_or(slots.len());
            slots.resize_with(slots.len().max(slot + 1), default);
            slot
        });
        let (placed, uses) = &mut slots[slot];
        // A new tag lets go of the particles that were stuck to it.
        *uses = uses.wrapping_add(u32::from(placed.is_none() || has_jumped));
        let mut track = placed.as_ref().map_or_else(Track::default, |placed| placed.track);
        track.begin_frame(pose, &clock, has_jumped);
        *placed = Some(PlacedCollider { collider: collider.clone(), listener, track, scale });
        layers.sinks |= if key.1 { collider.layers.0 } else { 0 };
    }
}

pub(in crate::simulation) fn follow_targets(
    mut scene: ResMut<Scene>,
    targets: Query<(&FlockTarget, &GlobalTransform)>,
) {
    let places =
        targets.iter().map(|(target, transform)| (transform.translation(), target.layers.0));
    scene.targets = places.filter(|(place, _)| place.is_finite()).collect();
    if (0..32).any(|bit| {
        scene.targets.iter().filter(|(_, layers)| layers >> bit & 1 == 1).count() > MAX_TARGETS
    }) {
        warn_once!(
            "more than {MAX_TARGETS} entities on one layer have `FlockTarget`, and the rest are ignored; part them by layers"
        );
    }
}

pub(in crate::simulation) fn follow_fields(
    mut commands: Commands,
    (clock, stores): (Res<SimulationClock>, Stores),
    scene: ResMut<Scene>,
    entities: Query<(Entity, &ForceField, &GlobalTransform, Has<Teleported>)>,
    swarms: Query<&Runtime>,
) {
    let Scene { fields, field_of, fields_made, layers, images, faulty: [_, faulty], .. } =
        scene.into_inner();
    let (was_faulty, old) = (std::mem::take(faulty), std::mem::take(fields));
    field_of.retain(|&entity, _| entities.contains(entity));
    (layers.fields, layers.images, *images) = default();
    swarms
        .iter()
        .flat_map(|runtime| &runtime.live)
        .for_each(|live| images.reserve(&live.loaded.field_images));
    for (entity, field, transform, has_jumped) in &entities {
        let (pose, scale) = pose_and_scale(transform);
        let checked = field.check(pose, scale).and(require(
            fields.len() < MAX_FIELDS,
            "the number of force fields",
            fields.len() + 1,
            "at most 4,096",
        ));
        let image = match (&field.force.0, checked.map_err(SwarmError::Component)) {
            (ForceKind::VectorField(vectors), Ok(())) => match stores.field_image(&vectors.image) {
                Ok(image) => images.add_from_start(image).map(Some),
                Err(Delay::Fault(error)) => Err(error),
                Err(Delay::Loading) => continue,
            },
            (_, checked) => checked.map(|()| None),
        };
        if vet(&mut commands, (&was_faulty, faulty), entity, image.clone().map(drop)) {
            let image = image.unwrap_or_default();
            *fields_made += 1;
            let order = *field_of.entry(entity).or_insert(*fields_made);
            let mut track = old.get(&order).map_or_else(Track::default, |placed| placed.track);
            track.begin_frame(pose, &clock, has_jumped);
            fields.insert(order, PlacedField { field: field.clone(), track, scale, image });
            layers.fields |= field.layers.0;
            layers.images |= if image.is_some() { field.layers.0 } else { 0 };
        }
    }
}
