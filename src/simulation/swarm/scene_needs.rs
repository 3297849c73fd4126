//! Tells the scene what the swarms need of it.

use bevy::prelude::*;

use super::state::{CurrentState, SwarmState};
use crate::{backend::Backend, simulation::scene::needs::SceneNeeds};

pub(super) fn reserve_images(mut needs: ResMut<SceneNeeds>, swarms: Query<&CurrentState>) {
    needs.reserved_images = default();
    for state in swarms.iter().flat_map(|current| &current.0) {
        needs.reserved_images.reserve(&state.compiled.field_images);
    }
}

/// Runs once the swarms have taken in this frame's effects.
pub(super) fn list_needs(needs: ResMut<SceneNeeds>, swarms: Query<(Entity, &CurrentState)>) {
    let needs = needs.into_inner();
    needs.cpu_swarms.clear();
    (needs.has_soft_edges, needs.collides_with_depth) = (false, false);
    for (entity, current) in &swarms {
        let Some(SwarmState { compiled, particles, .. }) = &current.0 else {
            continue;
        };
        needs.has_soft_edges |= compiled.effect.look.is_soft();
        needs.collides_with_depth |= compiled.effect.collides_with_depth();
        if particles.backend() == Backend::Cpu {
            needs.cpu_swarms.push((entity, compiled.field_images.clone()));
        }
    }
}
