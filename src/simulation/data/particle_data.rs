//! What a particle carries for the game: who made it, its tag and its attributes.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    attribute_fields::AttributeValues, id::ParticleId, stored_attributes::StoredAttributes,
};

/// Who made a particle, and its attributes.
///
/// Snapshots and answers give it. An entity with [`FollowParticle`](crate::FollowParticle) gets it as a component, which is a
/// frame or two old and is kept up to date while the swarm is paused too.
#[derive(Component, Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ParticleData {
    /// The [`Emitter`](crate::Emitter) that made it or its first ancestor, or what its burst was
    /// [fired by](crate::Burst::fired_by). That entity may be gone by now.
    pub emitter: Option<Entity>,
    /// The tag that the emitter, the burst or the points had at its birth.
    pub tag: u32,
    /// Its behaviour's `Attributes`.
    pub attributes: AttributeValues,
}

/// All that it takes to understand the words of a swarm's particles, as of one moment.
#[derive(Clone, Default)]
pub(crate) struct Legend {
    pub generation: u64,
    /// The entity behind each instance, by its index.
    pub emitters: Arc<[Option<Entity>]>,
    pub attributes: StoredAttributes,
}

impl Legend {
    pub fn id(&self, serial: u64) -> ParticleId {
        ParticleId::new(self.generation, serial)
    }

    pub fn emitter(&self, instance: u32) -> Option<Entity> {
        self.emitters.get(instance as usize).copied().flatten()
    }

    /// `channels` begins with those of the behaviour's attributes.
    pub fn data(&self, instance: u32, tag: u32, channels: &[u32]) -> ParticleData {
        ParticleData {
            emitter: self.emitter(instance),
            tag,
            attributes: self.attributes.decode(channels),
        }
    }
}
