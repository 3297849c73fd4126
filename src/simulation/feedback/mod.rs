//! What particles tell the game: hits, forces, births, deaths, and what sensors have found.

pub(crate) mod contact_force;
pub(crate) mod contact_log;
pub(crate) mod events;
pub(crate) mod hits;
pub(crate) mod records;
pub(crate) mod sensor_events;
pub(crate) mod sensor_reading;
pub(crate) mod step_feedback;
mod trigger;
pub(crate) mod undo;

use bevy::prelude::*;

use crate::{readback::Deliver, simulation::schedule::MotesSystems};

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<events::EventBudget>()
        .init_resource::<undo::UndoLog>()
        .init_resource::<contact_log::ContactLog>()
        .add_systems(
            PreUpdate,
            (
                (hits::begin_frame, sensor_reading::begin_frame).before(Deliver),
                contact_log::update_forces.after(Deliver),
            )
                .in_set(MotesSystems::Receive),
        );
}
