//! Converts from and to Avian's vectors in 2D, where all turns are about Z.

use avian2d::prelude::{ComputedAngularInertia, Rotation};
use bevy::prelude::*;

/// It is 1 along each axis that Avian has no scale for.
pub(super) const UNSCALED_AXES: Vec3 = Vec3::Z;

pub(super) fn linear_from(vector: Vec2) -> Vec3 {
    vector.extend(0.0)
}

pub(super) fn linear_to(vector: Vec3) -> Vec2 {
    vector.xy()
}

pub(super) fn angular_from(turn: f32) -> Vec3 {
    Vec3::Z * turn
}

pub(super) fn angular_to(turn: Vec3) -> f32 {
    turn.z
}

pub(super) fn world_inertia(inertia: &ComputedAngularInertia, _: &Rotation) -> Mat3 {
    Mat3::from_diagonal(Vec3::Z * inertia.value())
}
