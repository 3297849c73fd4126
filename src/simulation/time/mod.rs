//! The clock that cuts frames into steps, and where moving entities are at each step.

pub(crate) mod carriers;
pub(crate) mod clock;
pub(crate) mod fixed_motion;
pub(crate) mod origin;
pub(crate) mod pose_history;
pub(crate) mod rounds;
pub(crate) mod saved;
mod steadiness;
pub(crate) mod step_cost;
pub(crate) mod step_motion;

use bevy::prelude::*;

use crate::simulation::schedule::{StepPhase, StepSwarms};

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<clock::SimulationClock>()
        .init_resource::<step_cost::StepCost>()
        .init_resource::<carriers::Carriers>()
        .init_resource::<origin::Origin>()
        .init_resource::<step_motion::StepMotion>()
        .add_plugins(rounds::plugin)
        .add_systems(
            StepSwarms,
            (
                pose_history::spread_teleports.in_set(StepPhase::Begin),
                (pose_history::forget_teleports, carriers::Carriers::end_round)
                    .in_set(StepPhase::End),
            ),
        );
}
