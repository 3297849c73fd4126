//! Tells the scene what the swarms need of it.

use bevy::prelude::*;

use super::{
    prepare::Preparation,
    state::{CurrentState, SwarmState},
};
use crate::{
    backend::Backend,
    simulation::{backend::gpu::GpuParticles, scene::needs::SceneNeeds},
};

/// What one swarm needs of the scene. It changes only when the swarm is prepared.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct SwarmNeeds {
    has_soft_edges: bool,
    collides_with_depth: bool,
    has_images: bool,
    is_on_cpu: bool,
    lacking_triangles: u32,
}

impl SwarmNeeds {
    fn of(SwarmState { compiled, particles, .. }: &SwarmState) -> Self {
        let misses_triangles = compiled.effect.collision.is_some()
            && particles.gpu().is_some_and(GpuParticles::misses_triangles);
        Self {
            has_soft_edges: compiled.reads_depth(),
            collides_with_depth: compiled.effect.collides_with_depth(),
            has_images: compiled.field_images.0.iter().any(Option::is_some),
            is_on_cpu: particles.backend() == Backend::Cpu,
            lacking_triangles: if misses_triangles { compiled.layers_in_use } else { 0 },
        }
    }
}

pub(super) fn reserve_images(
    mut needs: ResMut<SceneNeeds>,
    swarms: Query<(&SwarmNeeds, &CurrentState)>,
) {
    needs.reserved_images = default();
    for state in swarms.iter().filter(|(own, _)| own.has_images).flat_map(|(_, current)| &current.0)
    {
        needs.reserved_images.reserve(&state.compiled.field_images);
    }
}

/// Runs once the swarms have taken in this frame's effects.
pub(super) fn list_needs(
    needs: ResMut<SceneNeeds>,
    mut swarms: Query<(Entity, &mut SwarmNeeds, Ref<Preparation>, &CurrentState)>,
) {
    let needs = needs.into_inner();
    needs.cpu_swarms.clear();
    needs.lacking_triangles = 0;
    (needs.has_soft_edges, needs.collides_with_depth) = (false, false);
    for (entity, mut own, preparation, current) in &mut swarms {
        if preparation.is_changed() {
            *own = current.as_ref().map_or_else(default, SwarmNeeds::of);
        }
        needs.has_soft_edges |= own.has_soft_edges;
        needs.collides_with_depth |= own.collides_with_depth;
        needs.lacking_triangles |= own.lacking_triangles;
        if own.is_on_cpu
            && let Some(state) = &current.0
        {
            needs.cpu_swarms.push((entity, state.compiled.field_images.clone()));
        }
    }
}
