//! What makes particles: emitters and bursts, and the records of births that they come to in each step.

pub(crate) mod beam;
pub(crate) mod bounds;
pub(crate) mod burst;
pub(crate) mod emitter;
pub(crate) mod emitter_state;
pub(crate) mod frame;
pub(crate) mod frame_input;
pub(crate) mod instances;
pub(crate) mod labels;
pub(crate) mod parent;
mod prewarm;
pub(crate) mod requests;
mod ribbon;
pub(crate) mod round;
pub(crate) mod saved;
pub(crate) mod schedule;
pub(crate) mod sight;
mod singles;
pub(crate) mod surface;
mod tap;
pub(crate) mod target;
pub(crate) mod timeline;
mod travel;

use bevy::prelude::*;

pub(super) fn plugin(app: &mut App) {
    app.add_observer(emitter_state::note_insertion)
        .add_systems(FixedLast, emitter_state::count_restarts);
}
