//! The clock that cuts frames into steps, and where moving entities are at each step.

pub(crate) mod clock;
pub(crate) mod pose_history;

use bevy::prelude::*;

use crate::simulation::schedule::StepPhase;

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<clock::SimulationClock>().add_systems(
        PostUpdate,
        (
            (clock::tick, pose_history::spread_teleports).in_set(StepPhase::Begin),
            pose_history::forget_teleports.in_set(StepPhase::End),
        ),
    );
}
