//! Follows an entity from step to step, between the poses that it has in frames.

use bevy::prelude::*;

use super::clock::SimulationClock;

/// Insert it on an emitter, a collider or an ancestor of those, in the frame in which it jumps. It removes itself.
///
/// The emitter then leaves no particles along the way, and the collider sweeps none up.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
#[type_path = "bevy_motes::simulation::track"]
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

/// The recent poses of one entity.
#[derive(Clone, Copy, Default)]
pub(crate) struct PoseHistory {
    /// The pose in the frame before.
    last_frame: Isometry3d,
    /// The pose in this frame.
    pub now: Isometry3d,
    /// The pose at the end of the last step.
    last_step: Isometry3d,
    pub velocity: Vec3,
    /// For how many frames the entity has been followed, up to two. Its velocity is known from the second.
    frames: u8,
}

impl PoseHistory {
    /// Takes in this frame's pose. After a jump, the steps do not pass through the poses in between.
    pub fn begin_frame(&mut self, pose: Isometry3d, clock: &SimulationClock, has_jumped: bool) {
        let span = clock.frame_span();
        let is_valid = self.now.translation.is_finite() && self.last_step.translation.is_finite();
        self.last_frame = std::mem::replace(&mut self.now, pose);
        if self.frames == 0 || has_jumped || span == 0.0 || !is_valid {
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

    /// Whether another frame at the same pose would change nothing.
    pub fn is_still(&self) -> bool {
        self.knows_velocity() && self.velocity == Vec3::ZERO && self.last_step == self.now
    }

    /// Lets all steps of the frame go by.
    pub fn skip_steps(&mut self, clock: &SimulationClock) {
        clock.step_ends().last().inspect(|&&end| _ = self.step(end));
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
