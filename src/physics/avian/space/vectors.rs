//! Converts from and to Avian's vectors, which in 3D are ours.

pub(super) use std::convert::{
    identity as angular_from, identity as angular_to, identity as linear_from,
    identity as linear_to,
};

use avian3d::prelude::{ComputedAngularInertia, Rotation};
use bevy::prelude::*;

pub(super) const UNSCALED_AXES: Vec3 = Vec3::ZERO;

pub(super) fn world_inertia(inertia: &ComputedAngularInertia, rotation: &Rotation) -> Mat3 {
    inertia.rotated(rotation.0).value().to_mat3()
}
