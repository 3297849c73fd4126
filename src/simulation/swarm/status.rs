//! Whether a swarm can take steps. [`update_status`] is the only system that writes a [`SwarmStatus`].

use bevy::{
    ecs::{entity::EntityHashSet, query::QueryData},
    prelude::*,
};

use super::{dormancy::Awake, family::Family, prepare::Preparation, state::CurrentState};
use crate::simulation::{
    emit::emitter::{Emitter, EmitterState, FeedsSwarm},
    fault::{SwarmError, warning},
};

/// Whether a [`Swarm`](crate::Swarm) is taking steps.
#[derive(Component, Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum SwarmStatus {
    /// Its effect or what that needs is loading, or its kernels are compiling. Its time and that of
    /// its emitters stand still, and its bursts are kept for its first step.
    #[default]
    Waiting,
    /// It steps with the [`SimulationClock`](crate::SimulationClock).
    Running,
    /// It cannot run, and ignores bursts. It tries again when its effect changes.
    Failed(SwarmError),
}

/// The faults of one swarm that have been reported.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct FaultState {
    /// Why its latest effect was not taken in, or its particles were given up.
    pub latest: Option<SwarmError>,
    /// It has warned that an emitter came and went while it waited.
    has_missed_emitter: bool,
}

/// The swarms that could run, but must not start until they can be drawn. Drawing fills it in
/// [`StepPhase::CheckPipelines`](crate::simulation::schedule::StepPhase).
#[derive(Resource, Default)]
pub(crate) struct WaitingForPipelines(pub EntityHashSet);

/// All that a swarm's status follows from.
#[derive(QueryData)]
pub(super) struct Readiness {
    current: &'static CurrentState,
    preparation: &'static Preparation,
    faults: &'static FaultState,
    family: &'static Family,
}

fn status_of(entity: Entity, swarms: &Query<Readiness>, undrawable: &EntityHashSet) -> SwarmStatus {
    let Ok(ReadinessItem { current, preparation, faults, family }) = swarms.get(entity) else {
        return SwarmStatus::Waiting;
    };
    if let Some(error) = preparation.failure(current, faults) {
        return SwarmStatus::Failed(error.clone());
    }
    // Its events would be lost on a child that is not there yet, or that waits.
    let sub_emitters = current.as_ref().map_or(0, |state| state.compiled.effect.sub_emitters.len());
    let is_settled =
        |child: &&Entity| status_of(**child, swarms, undrawable) != SwarmStatus::Waiting;
    let has_children = family.children.iter().filter(is_settled).count() >= sub_emitters;
    if preparation.is_ready && has_children && !undrawable.contains(&entity) {
        SwarmStatus::Running
    } else {
        SwarmStatus::Waiting
    }
}

pub(super) fn update_status(
    undrawable: Res<WaitingForPipelines>,
    swarms: Query<Readiness>,
    mut statuses: Query<(Entity, &mut SwarmStatus), Awake>,
) {
    for (entity, mut status) in &mut statuses {
        status.set_if_neq(status_of(entity, &swarms, &undrawable.0));
    }
}

/// An emitter's time stands still while its swarm waits, so a short-lived one may never emit.
pub(super) fn report_missed_emitter(
    removed: On<Remove, Emitter>,
    mut commands: Commands,
    emitters: Query<(&EmitterState, &FeedsSwarm)>,
    mut swarms: Query<(&SwarmStatus, &mut FaultState)>,
) {
    if let Ok((state, &FeedsSwarm(swarm))) = emitters.get(removed.entity)
        && swarm != removed.entity
        && state.owes_event
        && state.timeline.is_new()
        && let Ok((SwarmStatus::Waiting, mut faults)) = swarms.get_mut(swarm)
        && !std::mem::replace(&mut faults.has_missed_emitter, true)
    {
        let cause = "it was removed while its swarm was still loading or compiling; keep a `Swarm` \
                     of its effect from the start, and begin once `Swarms::are_ready`";
        commands.queue(warning(swarm, SwarmError::Ignored { setting: "an `Emitter`", cause }));
    }
}
