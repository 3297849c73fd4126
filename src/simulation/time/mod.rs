//! The clock that cuts frames into steps, and where moving entities are at each step.

pub(crate) mod carriers;
pub(crate) mod clock;
pub(crate) mod fixed_motion;
pub(crate) mod pose_history;
mod steadiness;
pub(crate) mod step_cost;

use bevy::prelude::*;

use crate::simulation::schedule::StepPhase;

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<clock::SimulationClock>()
        .init_resource::<step_cost::StepCost>()
        .init_resource::<carriers::Carriers>()
        .add_systems(
            PostUpdate,
            (
                (step_cost::take_in_last_frame.pipe(clock::tick), pose_history::spread_teleports)
                    .in_set(StepPhase::Begin),
                (pose_history::forget_teleports, carriers::Carriers::end_frame)
                    .in_set(StepPhase::End),
            ),
        );
}
