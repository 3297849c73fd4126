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

pub(in crate::simulation) fn follow_colliders(
    mut commands: Commands,
    clock: Res<SimulationClock>,
    scene: ResMut<Scene>,
    colliders: Query<(Entity, &ParticleCollider, &GlobalTransform, Has<Teleported>)>,
) {
    let Scene { slots, slot_of, faulty: [faulty, _], .. } = scene.into_inner();
    let was_faulty = std::mem::take(faulty);
    slot_of.retain(|&entity, slot| {
        let stays = colliders.contains(entity) && !was_faulty.contains(&entity);
        slots[*slot].0.take_if(|_| !stays);
        stays
    });
    let mut vacant: Vec<_> =
        (0..slots.len()).rev().filter(|&slot| slots[slot].0.is_none()).collect();
    for (entity, collider, transform, has_jumped) in &colliders {
        let (pose, scale) = pose_and_scale(transform);
        let has_room = slot_of.len() < MAX_COLLIDERS || slot_of.contains_key(&entity);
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
        ) {
            continue;
        }
        let slot = *slot_of.entry(entity).or_insert_with(|| {
            let slot = vacant.pop().unwrap_or(slots.len());
            slots.resize_with(slots.len().max(slot + 1), default);
            slots[slot].1 = slots[slot].1.wrapping_add(1);
            slot
        });
        let mut track = slots[slot].0.as_ref().map_or_else(Track::default, |placed| placed.track);
        track.begin_frame(pose, &clock, has_jumped);
        slots[slot].0 = Some(PlacedCollider { collider: collider.clone(), track, scale });
    }
}

pub(in crate::simulation) fn follow_fields(
    mut commands: Commands,
    (clock, stores): (Res<SimulationClock>, Stores),
    scene: ResMut<Scene>,
    entities: Query<(Entity, &ForceField, &GlobalTransform, Has<Teleported>)>,
    swarms: Query<&Runtime>,
) {
    let Scene { fields, field_of, fields_made, field_layers, images, faulty: [_, faulty], .. } =
        scene.into_inner();
    let (was_faulty, old) = (std::mem::take(faulty), std::mem::take(fields));
    field_of.retain(|&entity, _| entities.contains(entity));
    (*field_layers, *images) = default();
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
            field_layers.0[0] |= field.layers;
            field_layers.0[1] |= if image.is_some() { field.layers } else { 0 };
        }
    }
}
