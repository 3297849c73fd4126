//! A part of the world whose particles the game changes.

use std::f32::consts::PI;

use bevy::prelude::*;

use crate::{
    effect::collision::Layers,
    gpu::record::GpuEnum,
    setting::check::{SettingError, amount, require, vector},
    simulation::data::edit::{VolumeKind, VolumeRecord},
};

/// A sphere, a box or a cone in the world, for [`ChangeAttributes::within`](crate::ChangeAttributes::within).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Volume {
    origin: Vec3,
    form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Sphere { radius: f32 },
    Cuboid { rotation: Quat, size: Vec3 },
    Cone { direction: Dir3, half_angle: f32, range: f32 },
}

impl Volume {
    /// All within `radius` of a point.
    pub const fn sphere(centre: Vec3, radius: f32) -> Self {
        Self { origin: centre, form: Form::Sphere { radius } }
    }

    /// A box with sides of these lengths. `pose` is its centre as a `Vec3`, or an `Isometry3d` for a box that is turned.
    pub fn cuboid(pose: impl Into<Isometry3d>, size: Vec3) -> Self {
        let Isometry3d { rotation, translation } = pose.into();
        Self { origin: translation.into(), form: Form::Cuboid { rotation, size } }
    }

    /// All within `range` of the apex, and within `half_angle` radians of the direction from there.
    pub const fn cone(apex: Vec3, direction: Dir3, half_angle: f32, range: f32) -> Self {
        Self { origin: apex, form: Form::Cone { direction, half_angle, range } }
    }

    pub(super) fn shift(&mut self, offset: Vec3) {
        self.origin += offset;
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        vector("the position of `Volume`", self.origin)?;
        match self.form {
            Form::Sphere { radius } => amount("the radius of `Volume`", radius),
            Form::Cuboid { rotation, size } => {
                require(
                    rotation.normalize().is_finite(),
                    "the rotation of `Volume`",
                    rotation,
                    "finite and not zero",
                )?;
                size.to_array().into_iter().try_for_each(|side| amount("a side of `Volume`", side))
            }
            Form::Cone { half_angle, range, .. } => {
                require(
                    (0.0..=PI).contains(&half_angle),
                    "the half angle of `Volume`",
                    half_angle,
                    "from 0 to π radians",
                )?;
                amount("the range of `Volume`", range)
            }
        }
    }

    /// Its record, with no edits.
    pub(super) fn record(&self, layers: Layers, is_planar: bool) -> VolumeRecord {
        let (kind, reach, turn, half_size) = match self.form {
            Form::Sphere { radius } => (VolumeKind::Sphere, radius, Vec4::ZERO, Vec3::ZERO),
            // The reach of a box only spares the test of its sides, and must cut off no corner.
            Form::Cuboid { rotation, size } => {
                let half_size =
                    0.5 * if is_planar { size.with_z(size.max_element()) } else { size };
                (
                    VolumeKind::Cuboid,
                    1.001 * half_size.length(),
                    rotation.normalize().into(),
                    half_size,
                )
            }
            Form::Cone { half_angle: PI, range, .. } => {
                (VolumeKind::Sphere, range, Vec4::ZERO, Vec3::ZERO)
            }
            Form::Cone { direction, half_angle, range } => {
                let axis = if is_planar {
                    direction.with_z(0.0).normalize_or(*direction)
                } else {
                    *direction
                };
                (VolumeKind::Cone, range, axis.extend(half_angle.cos()), Vec3::ZERO)
            }
        };
        let depth = f32::from(!is_planar);
        VolumeRecord {
            origin: self.origin,
            reach,
            turn,
            half_size,
            kind: kind.id(),
            depth,
            layers: layers.0,
            ..bytemuck::Zeroable::zeroed()
        }
    }
}
