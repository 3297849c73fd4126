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
    list::{Viewer, audience},
    look::{Form, Pass, Variant},
    sort,
};
use crate::{
    gpu::lock,
    simulation::{runtime::Runtime, swarm::SwarmStatus},
};

/// A camera that never renders must not stop the simulation.
const LONGEST_HOLD: Duration = Duration::from_secs(3);

/// The variants that each camera has pipelines for. Both worlds share it.
#[derive(Resource, Clone, Default)]
pub(super) struct Compiled(pub Arc<Mutex<HashSet<(Entity, Variant)>>>);

pub(super) fn hold_new_swarms(
    (compiled, time): (Res<Compiled>, Res<Time<Real>>),
    mut deadlines: Local<EntityHashMap<Duration>>,
    cameras: Query<Viewer>,
    mut swarms: Query<(Entity, &mut Runtime, Option<&RenderLayers>)>,
) {
    let mut compiled = lock(&compiled.0);
    compiled.retain(|(camera, _)| cameras.contains(*camera));
    deadlines.retain(|&swarm, _| swarms.contains(swarm));
    for (entity, mut runtime, layers) in &mut swarms {
        let Some(live) = runtime.live.as_ref().filter(|_| runtime.status == SwarmStatus::Running)
        else {
            continue;
        };
        let deadline = deadlines.entry(entity).or_insert(time.elapsed() + LONGEST_HOLD);
        if time.elapsed() >= *deadline {
            continue;
        }
        let effect = &live.loaded.effect;
        let can_sort = || {
            !effect.blend.needs_sorting()
                || live.pool.gpu().is_none_or(|pool| sort::is_ready(pool) != Ok(false))
        };
        let can_draw = |camera| {
            can_sort()
                && Pass::all_of(effect, Form::of(&live.pool))
                    .all(|pass| compiled.contains(&(camera, pass.variant)))
        };
        if audience(&cameras, effect, layers).iter().all(|viewer| can_draw(viewer.entity)) {
            *deadline = Duration::ZERO;
        } else {
            runtime.status = SwarmStatus::Waiting;
        }
    }
}
