//! What an emitter, a burst or some points give their particles for the game's sake.

use std::sync::Arc;

use bevy::prelude::*;

use crate::{
    effect::collision::Layers,
    simulation::data::{attribute_fields::AttributeValues, attributes::pack_layers},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Labels {
    /// The entity that events name as their emitter.
    pub source: Option<Entity>,
    pub tag: u32,
    /// They take the place of the effect's.
    pub layers: Option<Layers>,
    /// The first attributes of each particle.
    pub attributes: Option<Arc<AttributeValues>>,
}

impl Labels {
    /// See [`Spawn::labels`](crate::simulation::data::spawn::Spawn::labels).
    pub fn words(&self) -> UVec2 {
        UVec2::new(self.tag, pack_layers(self.layers))
    }
}
