//! Whether a swarm can take steps. [`update_status`] is the only system that writes a [`SwarmStatus`].

use bevy::{
    ecs::{entity::EntityHashSet, query::QueryData},
    prelude::*,
};

use super::{dormancy::Awake, family::Family, prepare::Preparation, state::CurrentState};
use crate::simulation::fault::{SwarmError, fault};

/// Whether a [`Swarm`](crate::Swarm) is taking steps.
#[derive(Component, Clone, Debug, Default, PartialEq)]
#[component(clone_behavior = Ignore)]
#[non_exhaustive]
pub enum SwarmStatus {
    /// Its effect or what that needs is loading, or its kernels are compiling. Its time and that of
    /// its emitters stand still, and its bursts are kept for its first step. A swarm that has had particles does not
    /// come back here for anything new: it runs on as it was until that is ready.
    #[default]
    Waiting,
    /// It steps with the [`SimulationClock`](crate::SimulationClock).
    Running,
    /// It cannot run, and ignores bursts. It tries again when its effect changes, and from time to time if it
    /// lacked memory.
    Failed(SwarmError),
}

/// The faults of one swarm that have been reported.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct FaultState {
    /// Why its latest effect was not taken in, or its particles were given up.
    pub latest: Option<SwarmError>,
    /// The frames until it tries again, after a fault that may pass.
    retry_in: Option<u32>,
    retries: u32,
    /// The latest faults of its steps that did not stop it, and how many of those have yet to be reported.
    recurring: Vec<SwarmError>,
    unreported: usize,
}

impl FaultState {
    /// The frames before the first new try. Each later wait is twice as long, up to an hour or so.
    const FIRST_WAIT: u32 = 120;

    pub(super) fn retry_later(&mut self) {
        self.retry_in.get_or_insert(Self::FIRST_WAIT << self.retries.min(11));
    }

    /// Notes a fault that may come again in every step or with every burst. It is reported once, unless 16 others come between.
    pub(super) fn note(&mut self, error: impl Into<SwarmError>) {
        const REMEMBERED: usize = 16;
        let error = error.into();
        if !self.recurring.contains(&error) {
            self.recurring.insert(0, error);
            self.recurring.truncate(REMEMBERED);
            self.unreported = REMEMBERED.min(self.unreported + 1);
        }
    }

    /// Reports the faults that were noted since the last call. It leaves the component unchanged if there are none.
    pub(super) fn report(faults: &mut Mut<Self>, commands: &mut Commands, swarm: Entity) {
        if faults.unreported > 0 {
            let count = std::mem::take(&mut faults.unreported);
            faults.recurring[..count]
                .iter()
                .rev()
                .for_each(|error| commands.queue(fault(swarm, error.clone())));
        }
    }

    /// Counts a frame, and says whether it is time to try again.
    pub(super) fn is_retry_due(&mut self) -> bool {
        let is_due = self.retry_in == Some(0);
        self.retry_in = self.retry_in.and_then(|frames| frames.checked_sub(1));
        self.retries += u32::from(is_due);
        is_due
    }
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
    // Its first events would be lost on a child that is not there yet, or that waits, and its layers must start together.
    let children = current.as_ref().map_or(0, |state| state.compiled.effect.children().count());
    let is_settled =
        |child: &&Entity| status_of(**child, swarms, undrawable) != SwarmStatus::Waiting;
    let has_children = family.has_started(current)
        || family.children.iter().filter(is_settled).count() >= children;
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
