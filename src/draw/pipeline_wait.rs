//! Keeps a new swarm from starting until it can be drawn, so that a first short flash is seen.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use bevy::{
    camera::visibility::RenderLayers, ecs::entity::EntityHashMap, platform::collections::HashSet,
    prelude::*,
};

use super::{
    appearance::Appearance,
    cameras::{DrawCamera, cameras_for},
    look::DrawVariant,
    order::gpu::gather_build,
};
use crate::{
    gpu::lock,
    simulation::swarm::{
        dormancy::Awake,
        status::{SwarmStatus, WaitingForPipelines},
        view::SwarmView,
    },
};

/// A swarm starts after this long in any case, since a camera that never renders must not stop the simulation.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// The variants whose pipelines have compiled, for each camera. The render world fills it, and the main world reads
/// it.
#[derive(Resource, Clone, Default)]
pub(super) struct ReadyVariants(pub Arc<Mutex<HashSet<CameraVariant>>>);

#[derive(PartialEq, Eq, Hash)]
pub(super) struct CameraVariant {
    /// The camera's entity in the main world.
    pub camera: Entity,
    pub variant: DrawVariant,
}

/// Lists the new swarms that some camera cannot draw or list yet.
pub(super) fn list_waiting_swarms(
    ready_variants: Res<ReadyVariants>,
    time: Res<Time<Real>>,
    mut waiting: ResMut<WaitingForPipelines>,
    mut deadlines: Local<EntityHashMap<Duration>>,
    cameras: Query<DrawCamera>,
    swarms: Query<(SwarmView, &SwarmStatus, Option<&RenderLayers>), Awake>,
) {
    let mut ready_variants = lock(&ready_variants.0);
    ready_variants.retain(|ready| cameras.contains(ready.camera));
    deadlines.retain(|&swarm, _| swarms.contains(swarm));
    waiting.0.clear();
    let mut cameras: Vec<_> = cameras.iter().collect();

    for (swarm, _, layers) in
        swarms.iter().filter(|(_, status, _)| **status != SwarmStatus::Running)
    {
        let Some(state) = swarm.state().filter(|_| swarm.is_prepared()) else {
            continue;
        };
        let deadline = deadlines.entry(swarm.entity).or_insert(time.elapsed() + LONGEST_WAIT);
        if time.elapsed() >= *deadline {
            continue;
        }
        let effect = &state.compiled.effect;
        let can_list = || {
            state
                .particles
                .gpu()
                .is_none_or(|particles| !matches!(gather_build(particles), Ok(None)))
        };
        let passes = Appearance::new(state).passes;
        let can_draw = |camera| {
            passes.is_empty()
                || can_list()
                    && passes.iter().all(|pass| {
                        ready_variants.contains(&CameraVariant { camera, variant: pass.variant })
                    })
        };
        if cameras_for(&mut cameras, |camera| camera, effect, layers)
            .all(|camera| can_draw(camera.entity))
        {
            // A swarm that could be drawn once never waits again.
            *deadline = Duration::ZERO;
        } else {
            waiting.0.insert(swarm.entity);
        }
    }
}
