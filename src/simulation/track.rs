//! Follows an entity from step to step, between the poses that it has in frames.

use bevy::prelude::*;

use super::clock::SimulationClock;

/// Insert it on an emitter, a collider or an ancestor of those, in the frame in which it jumps. It removes itself.
///
/// The emitter then leaves no particles along the way, and the collider sweeps none up.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct Teleported;

pub(super) fn spread_teleports(
    mut commands: Commands,
    jumped: Query<Entity, With<Teleported>>,
    children: Query<&Children>,
) {
    jumped
        .iter()
        .flat_map(|entity| children.iter_descendants(entity))
        .for_each(|entity| _ = commands.entity(entity).try_insert(Teleported));
}

pub(super) fn forget_teleports(mut commands: Commands, jumped: Query<Entity, With<Teleported>>) {
    jumped.iter().for_each(|entity| _ = commands.entity(entity).try_remove::<Teleported>());
}

/// A mirror shows as a negative scale along X. With two scales of zero there is no rotation to find.
pub(crate) fn pose_and_scale(transform: &GlobalTransform) -> (Isometry3d, Vec3) {
    let matrix = transform.affine().matrix3;
    let mirror = if matrix.determinant() < 0.0 { -1.0 } else { 1.0 };
    let scale =
        Vec3::new(mirror * matrix.x_axis.length(), matrix.y_axis.length(), matrix.z_axis.length());
    let [x, y, z] =
        [mirror * matrix.x_axis, matrix.y_axis, matrix.z_axis].map(Vec3A::normalize_or_zero);
    let axes = [(x, y.cross(z)), (y, z.cross(x)), (z, x.cross(y))]
        .map(|(axis, across)| if axis == Vec3A::ZERO { across } else { axis });
    let rotation = if axes.iter().all(|axis| axis.is_normalized()) {
        Quat::from_mat3a(&Mat3A::from_cols(axes[0], axes[1], axes[2])).normalize()
    } else {
        Quat::IDENTITY
    };
    (Isometry3d::new(transform.translation(), rotation), scale)
}

#[derive(Clone, Copy, Default)]
pub(super) struct Track {
    /// Its poses in the frame before and in this one, and at the end of the last step.
    last_frame: Isometry3d,
    pub now: Isometry3d,
    last_step: Isometry3d,
    pub velocity: Vec3,
    /// The frames in a row, up to two, in which it was followed while time went by.
    frames: u8,
}

impl Track {
    pub fn begin_frame(&mut self, pose: Isometry3d, clock: &SimulationClock, has_jumped: bool) {
        let span = clock.frame_span();
        let is_sound = self.now.translation.is_finite() && self.last_step.translation.is_finite();
        self.last_frame = std::mem::replace(&mut self.now, pose);
        if self.frames == 0 || has_jumped || span == 0.0 || !is_sound {
            (self.last_frame, self.last_step, self.frames) = (pose, pose, self.frames.max(1));
        } else {
            self.velocity =
                Vec3::from(pose.translation - self.last_frame.translation) / span as f32;
            self.frames = 2;
        }
    }

    pub fn knows_velocity(&self) -> bool {
        self.frames > 1
    }

    /// Its poses when a step starts and ends. The step ends `end` of the way through the frame.
    pub fn step(&mut self, end: f32) -> [Isometry3d; 2] {
        let (from, to) = (self.last_frame, self.now);
        let pose = match end >= 1.0 || from == to {
            true => to,
            false => Isometry3d::new(
                from.translation + (to.translation - from.translation) * end,
                from.rotation.slerp(to.rotation, end),
            ),
        };
        [std::mem::replace(&mut self.last_step, pose), pose]
    }
}
