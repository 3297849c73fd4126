//! An effect made ready to run: its assets fetched, its settings laid out as tables, its behaviour composed.

pub(crate) mod behaviour;
pub(crate) mod effect;
pub(crate) mod shape;

use bevy::prelude::*;

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<behaviour::twin::Twins>().init_resource::<behaviour::Behaviours>();
}
