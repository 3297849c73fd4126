//! Tells the overlay which faults still stand.

use bevy::prelude::*;

use super::{emitter::Nozzle, runtime::Runtime, scene::Scene};

/// Whether a component of an entity was out of range when it was last looked at.
pub(crate) fn is_faulty(world: &World, entity: Entity) -> bool {
    world.get::<Nozzle>(entity).is_some_and(|nozzle| nozzle.is_faulty)
        || world.get::<Runtime>(entity).is_some_and(|runtime| runtime.is_scale_faulty)
        || world.resource::<Scene>().is_faulty(entity)
}
