//! The frame that particles in local space are kept in: the whole transform of their emitter.

use bevy::{platform::collections::HashMap, prelude::*};
use serde::{Deserialize, Serialize};

use super::{emitter::LEAST_SCALE, instances::Owner};
use crate::{
    gpu::record::GpuEnum,
    maths::Placement,
    simulation::{
        data::frame::{FrameMotion, FrameRecord},
        time::pose_history::FramePath,
    },
};

/// An axis is never shorter than this share of the longest, so that a frame can always be undone.
const LEAST_SHARE: f32 = 1e-4;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub origin: Vec3A,
    pub axes: Mat3A,
    /// The [`Orientation`](crate::maths::Orientation) that is nearest to those axes.
    rotation: Quat,
    pub scale: f32,
}

/// A scale with no part that is zero or nearly so.
fn invertible(scale: Vec3) -> Vec3 {
    let least = (LEAST_SHARE * scale.abs().max_element()).max(LEAST_SCALE);
    scale.abs().max(Vec3::splat(least)).copysign(scale)
}

impl Frame {
    /// That of bursts and points, which have no emitter to follow.
    pub const WORLD: Self =
        Self { origin: Vec3A::ZERO, axes: Mat3A::IDENTITY, rotation: Quat::IDENTITY, scale: 1.0 };

    /// Gives `None` if the transform is not finite. A planar effect takes its scale from X and Y alone.
    pub fn of(
        transform: &GlobalTransform,
        Placement { pose, scale }: Placement,
        is_planar: bool,
    ) -> Option<Self> {
        let (mut axes, safe) = (transform.affine().matrix3, invertible(scale));
        let unsheared = Mat3A::from_quat(pose.rotation) * Mat3A::from_diagonal(safe);
        (0..3)
            .filter(|&axis| safe[axis] != scale[axis])
            .for_each(|axis| *axes.col_mut(axis) = unsheared.col(axis));
        // A parent that is scaled flat leaves a turned child's axes long, but in one plane.
        if (axes * Mat3A::from_diagonal(safe.recip())).determinant().abs() < LEAST_SHARE {
            axes += unsheared * LEAST_SHARE;
        }
        let largest =
            if is_planar { safe.xy().abs().max_element() } else { safe.abs().max_element() };
        let frame = Self {
            origin: pose.translation,
            axes,
            rotation: pose.rotation,
            scale: largest.copysign(scale.x),
        };
        (frame.origin.is_finite() && frame.inverse_axes().is_finite()).then_some(frame)
    }

    /// A vector of the world, in the axes of an entity with this rotation and scale.
    pub(super) fn undo(rotation: Quat, scale: Vec3, vector: Vec3) -> Vec3 {
        rotation.inverse() * vector / invertible(scale)
    }

    fn with_pose(self, pose: Isometry3d) -> Self {
        let axes = match pose.rotation == self.rotation {
            true => self.axes,
            false => Mat3A::from_quat(pose.rotation * self.rotation.inverse()) * self.axes,
        };
        Self { origin: pose.translation, axes, rotation: pose.rotation, ..self }
    }

    /// The frame at some share of the way to another. It has that one's scale throughout.
    pub(super) fn towards(&self, other: Self, share: f32) -> Self {
        let rotation = self.rotation.slerp(other.rotation, share);
        other.with_pose(Isometry3d::new(self.origin.lerp(other.origin, share), rotation))
    }

    fn inverse_axes(&self) -> Mat3A {
        (self.axes / self.scale).inverse() / self.scale
    }

    /// The matrix that takes a vector along from this frame to another.
    pub(super) fn carry_to(&self, other: &Self) -> Mat3A {
        if self.axes == other.axes { Mat3A::IDENTITY } else { other.axes * self.inverse_axes() }
    }

    /// Its record, for particles that were last moved in the frame `earlier`.
    pub(super) fn record(&self, earlier: &Self) -> FrameRecord {
        let columns = |matrix: Mat3A| [0, 1, 2].map(|axis| matrix.col(axis).extend(0.0));
        let ([x_axis, y_axis, z_axis], [x_carry, y_carry, z_carry]) =
            (columns(self.axes), columns(earlier.carry_to(self)));
        FrameRecord {
            origin: self.origin.into(),
            scale: self.scale,
            x_axis,
            y_axis,
            z_axis,
            rotation: self.rotation,
            x_carry,
            y_carry,
            z_carry,
            earlier_origin: earlier.origin.into(),
            motion: if self == earlier { FrameMotion::Still } else { FrameMotion::Moved }.id(),
        }
    }
}

/// What the instances of one emitter follow in one frame of the game.
#[derive(Default)]
pub(crate) struct Leader {
    /// It is `None` while the emitter's transform is not finite.
    pub shown: Option<Frame>,
    pub path: FramePath,
    /// Its pose at the end of the last step before this frame.
    pub last_step: Isometry3d,
    /// See [`PoseHistory::lag`](crate::simulation::time::pose_history::PoseHistory::lag).
    pub lag: f32,
    pub has_jumped: bool,
    pub is_riding: bool,
    pub is_hidden: bool,
    /// The emitter has been removed, and only a stand-in is left. That leads no instance that has a frame already.
    pub is_gone: bool,
}

/// The emitters of a swarm that has particles in local space, or whose sub-emitters have.
pub(crate) type Leaders = HashMap<Owner, Leader>;

impl Leader {
    /// Its frame at some share of the game's frame, or else after the last step before that. It has the scale that it is
    /// shown with throughout.
    pub(super) fn at(&self, share: Option<f32>) -> Option<Frame> {
        Some(self.shown?.with_pose(share.map_or(self.last_step, |share| self.path.at(share))))
    }
}
