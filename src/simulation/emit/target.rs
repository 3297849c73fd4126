//! How an emitter, a burst or a question names its swarm.

use bevy::{ecs::entity::MapEntities, prelude::*};

use crate::effect::Effect;

/// The swarm of an [`Emitter`](crate::Emitter), a [`Burst`](crate::Burst), [`SpawnPoints`](crate::SpawnPoints)
/// or a question. An effect's handle and a swarm's entity both convert to it.
#[derive(Clone, Debug, PartialEq, Reflect)]
#[non_exhaustive]
#[type_path = "bevy_motes::simulation::swarm"]
pub enum SwarmTarget {
    /// The shared swarm of this effect. If there are some on several `RenderLayers`, a question goes
    /// to one alone: that on the default layers if it exists.
    Shared(Handle<Effect>),
    /// The [`Swarm`](crate::Swarm) on this entity.
    Entity(Entity),
}

/// A clone or a scene of a swarm with its emitters feeds the new swarm.
impl MapEntities for SwarmTarget {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        if let Self::Entity(swarm) = self {
            *swarm = mapper.get_mapped(*swarm);
        }
    }
}

impl From<Handle<Effect>> for SwarmTarget {
    fn from(effect: Handle<Effect>) -> Self {
        Self::Shared(effect)
    }
}

impl From<&Handle<Effect>> for SwarmTarget {
    fn from(effect: &Handle<Effect>) -> Self {
        Self::Shared(effect.clone())
    }
}

impl From<Entity> for SwarmTarget {
    fn from(swarm: Entity) -> Self {
        Self::Entity(swarm)
    }
}
