//! An effect made ready to run: its assets fetched, its settings laid out as tables, its WGSL composed.

pub(crate) mod behaviour;
pub(crate) mod carrier;
pub(crate) mod effect;
pub(crate) mod material;
pub(crate) mod params;
pub(crate) mod shape;
#[cfg(feature = "pbr")]
mod standard;
pub(crate) mod user_fields;
mod user_functions;

use bevy::prelude::*;

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<behaviour::twin::Twins>()
        .init_resource::<behaviour::Behaviours>()
        .init_resource::<material::Materials>();
}
