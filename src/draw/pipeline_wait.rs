//! Keeps a new swarm from starting until it can be drawn, so that a first short flash is seen.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use bevy::{
    camera::visibility::RenderLayers, ecs::entity::EntityHashMap, platform::collections::HashMap,
    prelude::*,
};

use super::{
    appearance::Appearance,
    cameras::{DrawCamera, cameras_for},
    order::gpu::gather_build,
    pass::DrawVariant,
    state::{StateImage, state_build},
};
use crate::{
    gpu::lock,
    simulation::swarm::{
        dormancy::Awake,
        status::{SwarmStatus, WaitingForPipelines},
        view::SwarmView,
    },
};

/// A swarm waits no longer than this for render pipelines that are not being compiled, since a camera that never renders
/// must not stop the simulation.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub(super) enum Wait {
    /// The real time at which the swarm stops waiting for its render pipelines.
    Until(Duration),
    /// It has started, and does not wait here again while it stays awake.
    Over,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum PipelineState {
    Ready,
    Compiling,
    /// It has only just been asked for, lacks a shader, or has failed.
    Stalled,
}

/// How far the pipeline of each variant has got, for each camera. The render world fills it, and the main world reads
/// it.
#[derive(Resource, Clone, Default)]
pub(super) struct PipelineStates(pub Arc<Mutex<HashMap<CameraVariant, PipelineState>>>);

#[derive(PartialEq, Eq, Hash)]
pub(super) struct CameraVariant {
    /// The camera's entity in the main world.
    pub camera: Entity,
    pub variant: DrawVariant,
}

/// Lists the new swarms that some camera cannot draw or list yet, or whose [`StateImage`] cannot be filled yet.
pub(super) fn list_waiting_swarms(
    states: Res<PipelineStates>,
    time: Res<Time<Real>>,
    mut waiting: ResMut<WaitingForPipelines>,
    mut waits: Local<EntityHashMap<Wait>>,
    cameras: Query<DrawCamera>,
    swarms: Query<(SwarmView, &SwarmStatus, Option<&RenderLayers>, Has<StateImage>), Awake>,
) {
    let mut states = lock(&states.0);
    states.retain(|own, _| cameras.contains(own.camera));
    waits.retain(|&swarm, _| swarms.contains(swarm));
    waiting.0.clear();
    let mut cameras: Vec<_> = cameras.iter().collect();

    for (swarm, _, layers, has_state_image) in
        swarms.iter().filter(|(_, status, ..)| **status != SwarmStatus::Running)
    {
        let Some(state) = swarm.state().filter(|_| swarm.is_prepared()) else {
            continue;
        };
        let wait = waits.entry(swarm.entity).or_insert(Wait::Until(time.elapsed() + LONGEST_WAIT));
        let Wait::Until(deadline) = *wait else {
            continue;
        };
        let passes = Appearance::new(state).passes;
        let needed: Vec<_> =
            cameras_for(&mut cameras, |camera| camera, &state.compiled.effect, layers)
                .flat_map(|camera| {
                    let camera = camera.entity;
                    passes.iter().map(move |pass| CameraVariant { camera, variant: pass.variant })
                })
                .collect();
        let lacks_pipeline =
            needed.iter().any(|own| states.get(own) != Some(&PipelineState::Ready));
        let compiles_pipeline =
            needed.iter().any(|own| states.get(own) == Some(&PipelineState::Compiling));
        let is_compiling = state.particles.gpu().is_some_and(|gpu| {
            let gather = (!needed.is_empty()).then(|| gather_build(gpu));
            let image = has_state_image.then(|| state_build(gpu));
            [gather, image].iter().any(|build| matches!(build, Some(Ok(None))))
        });
        if compiles_pipeline {
            *wait = Wait::Until(time.elapsed() + LONGEST_WAIT);
        }
        if is_compiling || compiles_pipeline || (lacks_pipeline && time.elapsed() < deadline) {
            waiting.0.insert(swarm.entity);
        } else {
            *wait = Wait::Over;
        }
    }
    // The render world says so again in each frame in which that is still true.
    states.retain(|_, state| *state == PipelineState::Ready);
}
