//! Where colliders and sensors were when a swarm was saved, so that its next step sweeps them from there.

use std::borrow::Cow;

use bevy::{platform::collections::HashMap, prelude::*};
use serde::{Deserialize, Serialize};

use super::state::{ColliderKey, ColliderSlot, PlacedCollider, Scene};
use crate::{
    maths::Placement,
    simulation::{
        colliders::{
            collider::ParticleCollider,
            record::{SLOT_MASK, tag_of_slot},
            sensor::ParticleSensor,
        },
        data::NONE,
        time::{
            carriers::{Carriers, MOST_ANCESTORS},
            pose_history::{PoseHistory, saved::SavedPoses},
            saved::SavedEntity,
        },
    },
};

/// Why the scene follows an entity.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Part {
    Collider,
    ConsumingSensor,
    WatchingSensor,
    Carrier,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedPart {
    pub entity: SavedEntity,
    /// Its `Name`, by which another world can find it.
    pub name: Option<String>,
    pub part: Part,
    pub poses: SavedPoses,
    /// The slot of a collider, and the uses of that.
    slot: (u32, u32),
}

impl SavedPart {
    /// What stuck particles knew it by.
    pub fn tag(&self) -> u32 {
        tag_of_slot(self.slot.0 & SLOT_MASK, self.slot.1)
    }
}

/// The same parts in a world whose origin has moved all things by `offset` since.
pub(crate) fn shifted_parts(parts: &[SavedPart], offset: Vec3) -> Cow<'_, [SavedPart]> {
    let mut parts = Cow::Borrowed(parts);
    if offset != Vec3::ZERO {
        parts.to_mut().iter_mut().for_each(|part| part.poses.shift(offset));
    }
    parts
}

/// An entity's transform in the world as of this moment, which its `GlobalTransform` may not have yet.
pub(crate) fn present_transform(world: &World, entity: Entity) -> Option<GlobalTransform> {
    let ancestors =
        std::iter::successors(Some(entity), |&own| Some(world.get::<ChildOf>(own)?.parent()));
    let mut transforms: Vec<_> =
        ancestors.take(MOST_ANCESTORS).map_while(|own| world.get::<Transform>(own)).collect();
    let root = GlobalTransform::from(*transforms.pop()?);
    Some(transforms.into_iter().rev().fold(root, |parent, own| parent.mul_transform(*own)))
}

pub(crate) fn save_parts(world: &World, with_names: bool) -> Vec<SavedPart> {
    let scene = world.resource::<Scene>();
    let colliders = scene.slot_of.iter().filter_map(|(key, &slot)| {
        let (part, own) = (
            if key.is_sensor { Part::ConsumingSensor } else { Part::Collider },
            &scene.slots[slot],
        );
        Some((key.entity, part, &own.placed.as_ref()?.poses, (slot as u32, own.uses)))
    });
    let watchers =
        scene.watchers.iter().map(|own| (own.entity, Part::WatchingSensor, &own.poses, (0, 0)));
    let carriers = world
        .resource::<Carriers>()
        .0
        .iter()
        .map(|(&entity, poses)| (entity, Part::Carrier, poses, (0, 0)));
    let saved = colliders.chain(watchers).chain(carriers).map(|(entity, part, poses, slot)| {
        let name = with_names
            .then(|| world.get::<Name>(entity))
            .flatten()
            .map(|name| name.as_str().to_owned());
        SavedPart { entity: entity.into(), name, part, poses: poses.save(), slot }
    });
    let mut saved: Vec<_> = saved.collect();
    saved.sort_by_key(|own| own.slot.0);
    saved
}

impl Scene {
    /// The slot of a collider. One that the scene has yet to see gets it now.
    fn slot_for(&mut self, key: ColliderKey, collider: ParticleCollider) -> usize {
        *self.slot_of.entry(key).or_insert_with(|| {
            let (poses, step_start) = default();
            let placed = PlacedCollider {
                collider,
                listener: None,
                listener_index: NONE,
                poses,
                step_start,
                scale: Vec3::ONE,
            };
            self.slots.push(ColliderSlot { placed: Some(placed), uses: 0 });
            self.slots.len() - 1
        })
    }

    /// Moves all poses with the world's origin.
    pub fn shift(&mut self, offset: Vec3) {
        let colliders =
            self.slots.iter_mut().flat_map(|slot| &mut slot.placed).map(|own| &mut own.poses);
        let others = self
            .fields
            .values_mut()
            .map(|own| &mut own.poses)
            .chain(self.watchers.iter_mut().map(|own| &mut own.poses));
        colliders.chain(others).for_each(|poses| poses.shift(offset));
    }
}

/// Gives entities the poses of saved parts. Returns the present tag for each saved one. In a rewind, tags stay as they were.
pub(crate) fn restore_parts<'a>(
    world: &mut World,
    parts: impl Iterator<Item = (&'a SavedPart, Entity)>,
    is_rewind: bool,
) -> HashMap<u32, u32> {
    let mut tags = HashMap::new();
    for (saved, entity) in parts {
        let poses = PoseHistory::restored(
            &saved.poses,
            present_transform(world, entity).map(|own| Placement::of(&own)),
            is_rewind,
        );
        let collider = match saved.part {
            Part::Collider => world.get::<ParticleCollider>(entity).cloned(),
            Part::ConsumingSensor => {
                world.get::<ParticleSensor>(entity).map(|sensor| sensor.shape.clone())
            }
            Part::WatchingSensor => {
                let watchers = &mut world.resource_mut::<Scene>().into_inner().watchers;
                watchers
                    .iter_mut()
                    .filter(|own| own.entity == entity)
                    .for_each(|own| own.poses = poses.clone());
                continue;
            }
            Part::Carrier => {
                world.resource_mut::<Carriers>().0.insert(entity, poses);
                continue;
            }
        };
        if let Some(collider) = collider {
            let scene = world.resource_mut::<Scene>().into_inner();
            let index = scene.slot_for(
                ColliderKey { entity, is_sensor: saved.part != Part::Collider },
                collider,
            );
            let slot = &mut scene.slots[index];
            if is_rewind && index as u32 == saved.slot.0 {
                slot.uses = saved.slot.1;
            }
            slot.placed.iter_mut().for_each(|placed| placed.poses = poses.clone());
            tags.insert(saved.tag(), tag_of_slot(index as u32, slot.uses));
        }
    }
    tags
}
