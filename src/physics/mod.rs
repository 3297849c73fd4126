//! Lets particles push the rigid bodies of a physics engine.

#[cfg(any(feature = "avian2d", feature = "avian3d"))]
pub(crate) mod avian;
pub(crate) mod body;
pub(crate) mod coupling;
mod handover;
mod load;
pub(crate) mod receive;
mod spatial;
mod steadier;

use bevy::prelude::*;

use crate::simulation::{feedback::contact_log::update_forces, schedule::MotesSystems};

pub(crate) fn plugin(app: &mut App) {
    app.add_systems(
        PreUpdate,
        receive::pass_to_bodies.in_set(MotesSystems::Receive).after(update_forces),
    );
}

/// The share of the way to its goal that something with this time constant goes in `seconds`.
fn approach(seconds: f32, time_constant: f32) -> f32 {
    -(-seconds / time_constant).exp_m1()
}
