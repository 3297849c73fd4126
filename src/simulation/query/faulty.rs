//! Tells the overlay which faults still stand.

use bevy::prelude::*;

use crate::simulation::{
    emit::emitter_state::EmitterState, scene::state::Scene, swarm::time::SwarmTime,
};

/// Whether a component of an entity was out of range when it was last looked at.
pub(crate) fn is_faulty(world: &World, entity: Entity) -> bool {
    world.get::<EmitterState>(entity).is_some_and(|state| state.is_faulty)
        || world.get::<SwarmTime>(entity).is_some_and(|time| time.is_scale_faulty)
        || world.resource::<Scene>().is_faulty(entity)
}
