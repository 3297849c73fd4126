//! Where colliders and sensors were when a swarm was saved, so that its next step sweeps them from there.

use std::{borrow::Cow, sync::Arc};

use bevy::{platform::collections::HashMap, prelude::*};
use serde::{Deserialize, Serialize};

use super::{
    slots::{ColliderKey, Slots},
    state::Scene,
};
use crate::{
    maths::Placement,
    simulation::{
        colliders::{
            collider::ParticleCollider,
            inherited::InheritedCollider,
            record::{SLOT_MASK, tag_of_slot},
            sensor::ParticleSensor,
        },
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

impl Slots {
    fn save(&self, slot: usize) -> SavedPart {
        let own = self.get(slot);
        let part = if own.key.is_sensor { Part::ConsumingSensor } else { Part::Collider };
        SavedPart {
            entity: own.key.entity.into(),
            name: None,
            part,
            poses: own.poses.save(),
            slot: (slot as u32, self.all[slot].uses),
        }
    }
}

/// All parts at one time, with no names. Copies share the colliders that sleep, for as long as the same ones do.
#[derive(Default)]
pub(crate) struct KeptParts {
    sleeping: Arc<[SavedPart]>,
    others: Vec<SavedPart>,
}

impl KeptParts {
    pub fn new(world: &mut World) -> Self {
        let slots = &mut world.resource_mut::<Scene>().into_inner().slots;
        let saved = slots
            .saved_sleepers
            .take()
            .unwrap_or_else(|| slots.sleeping().map(|slot| slots.save(slot)).collect());
        Self {
            sleeping: slots.saved_sleepers.insert(saved).clone(),
            others: waking_parts(world).collect(),
        }
    }

    pub fn to_vec(&self) -> Vec<SavedPart> {
        [&self.sleeping[..], &self.others].concat()
    }
}

/// All but the colliders that sleep.
fn waking_parts(world: &World) -> impl Iterator<Item = SavedPart> {
    let scene = world.resource::<Scene>();
    let watchers = scene
        .sensors
        .iter()
        .filter(|own| own.room > 0)
        .map(|own| (own.entity, Part::WatchingSensor, &own.poses));
    let carriers = world
        .resource::<Carriers>()
        .0
        .iter()
        .map(|(&entity, poses)| (entity, Part::Carrier, poses));
    let others = watchers.chain(carriers).map(|(entity, part, poses)| SavedPart {
        entity: entity.into(),
        name: None,
        part,
        poses: poses.save(),
        slot: (0, 0),
    });
    scene.slots.awake().map(|slot| scene.slots.save(slot)).chain(others)
}

/// All parts, with their names.
pub(crate) fn save_parts(world: &World) -> Vec<SavedPart> {
    let slots = &world.resource::<Scene>().slots;
    let mut saved: Vec<_> =
        slots.sleeping().map(|slot| slots.save(slot)).chain(waking_parts(world)).collect();
    for part in &mut saved {
        part.name = world.get::<Name>(part.entity.entity()).map(|name| name.as_str().to_owned());
    }
    saved.sort_by_key(|own| own.slot.0);
    saved
}

impl Scene {
    /// Moves all poses with the world's origin.
    pub fn shift(&mut self, offset: Vec3) {
        self.slots.shift(offset);
        self.known.unsettled.extend(self.slots.keys().map(|key| key.entity));
        let fields = self.fields.values_mut().map(|own| &mut own.poses);
        fields
            .chain(self.sensors.iter_mut().map(|own| &mut own.poses))
            .for_each(|poses| poses.shift(offset));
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
        let poses = |world: &World| {
            let present = present_transform(world, entity).map(|own| Placement::of(&own));
            PoseHistory::restored(&saved.poses, present, is_rewind)
        };
        let exists = match saved.part {
            Part::Collider => {
                world.get::<ParticleCollider>(entity).is_some()
                    || world.get::<InheritedCollider>(entity).is_some()
            }
            Part::ConsumingSensor => world.get::<ParticleSensor>(entity).is_some(),
            Part::WatchingSensor => {
                let poses = poses(world);
                let sensors = &mut world.resource_mut::<Scene>().into_inner().sensors;
                sensors
                    .iter_mut()
                    .filter(|own| own.entity == entity)
                    .for_each(|own| own.poses = poses.clone());
                continue;
            }
            Part::Carrier => {
                let poses = poses(world);
                world.resource_mut::<Carriers>().0.insert(entity, poses);
                continue;
            }
        };
        if !exists {
            continue;
        }
        let slots = &mut world.resource_mut::<Scene>().into_inner().slots;
        // One that the scene has yet to see gets its slot now.
        let slot =
            slots.find_or_add(ColliderKey { entity, is_sensor: saved.part != Part::Collider });
        if is_rewind && slot as u32 == saved.slot.0 {
            slots.set_uses(slot, saved.slot.1);
        }
        tags.insert(saved.tag(), tag_of_slot(slot as u32, slots.all[slot].uses));
        if slots.is_awake(slot) || slots.get(slot).poses.save() != saved.poses {
            let poses = poses(world);
            let Scene { slots, known, .. } = world.resource_mut::<Scene>().into_inner();
            let own = slots.get_mut(slot);
            (own.poses, own.stepped_stretch) = (poses, None);
            slots.wake(slot);
            known.unsettled.insert(entity);
        }
    }
    tags
}
