//! Entities and poses as saved swarms hold them.

use bevy::prelude::*;
use serde::{Deserialize, Serialize};

/// An entity of the world that a swarm was saved in.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SavedEntity(u64);

impl From<Entity> for SavedEntity {
    fn from(entity: Entity) -> Self {
        Self(entity.to_bits())
    }
}

impl SavedEntity {
    pub fn entity(self) -> Entity {
        Entity::try_from_bits(self.0).unwrap_or(Entity::PLACEHOLDER)
    }
}

/// Gives the entity that stands for a saved one.
pub(crate) type EntityMap<'a> = dyn FnMut(SavedEntity) -> Entity + 'a;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedPose(Vec3A, Quat);

impl SavedPose {
    pub fn shift(&mut self, offset: Vec3) {
        self.0 += Vec3A::from(offset);
    }
}

impl From<Isometry3d> for SavedPose {
    fn from(pose: Isometry3d) -> Self {
        Self(pose.translation, pose.rotation)
    }
}

impl From<SavedPose> for Isometry3d {
    fn from(SavedPose(translation, rotation): SavedPose) -> Self {
        Self { rotation, translation }
    }
}
