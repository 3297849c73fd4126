//! What a physics engine tells about a rigid body, and what it is told.

use bevy::prelude::*;

use super::spatial::Spatial;

/// A rigid body as its engine has it before a step. All vectors are along the world's axes.
///
/// In 2D, let Z be the axis of all turns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BodyState {
    /// A body whose mass is not positive and finite is not pushed.
    pub mass: f32,
    /// The tensor of inertia about its centre of mass.
    pub inertia: Mat3,
    /// The way from its entity's origin to its centre of mass.
    pub center_of_mass: Vec3,
    /// That of its centre of mass.
    pub velocity: Vec3,
    /// In radians a second.
    pub angular_velocity: Vec3,
    /// The acceleration with which it falls.
    pub gravity: Vec3,
    /// If it is asleep, the speed below which its engine would let it sleep on.
    pub sleeps_below: Option<f32>,
    /// The engine's seconds in one of `Time<Virtual>`. It is 1 unless the engine has a slow motion of its own.
    pub time_scale: f32,
}

impl Default for BodyState {
    fn default() -> Self {
        Self {
            mass: 1.0,
            inertia: Mat3::IDENTITY,
            center_of_mass: Vec3::ZERO,
            velocity: Vec3::ZERO,
            angular_velocity: Vec3::ZERO,
            gravity: Vec3::ZERO,
            sleeps_below: None,
            time_scale: 1.0,
        }
    }
}

impl BodyState {
    pub(super) fn motion(&self) -> Spatial {
        Spatial { linear: self.velocity, angular: self.angular_velocity }
    }

    pub(super) fn weight(&self) -> Spatial {
        Spatial { linear: self.mass * self.gravity, angular: Vec3::ZERO }
    }

    pub(super) fn momentum_of(&self, motion: Spatial) -> Spatial {
        Spatial { linear: self.mass * motion.linear, angular: self.inertia * motion.angular }
    }

    /// About its largest radius of gyration. It is infinite if the body cannot turn.
    pub(super) fn size(&self) -> f32 {
        let inertia = self.inertia.diagonal().max_element();
        if inertia > 0.0 { (inertia / self.mass).sqrt() } else { f32::INFINITY }
    }

    /// The length of an impulse, with its angular part counted as an impulse at the body's [size](Self::size).
    pub(super) fn length_of(&self, impulse: Spatial) -> f32 {
        impulse.linear.length().hypot(impulse.angular.length() / self.size())
    }
}

/// What particles do to a rigid body throughout one step of its engine.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BodyPush {
    /// It acts at the centre of mass.
    pub force: Vec3,
    /// It is about the centre of mass.
    pub torque: Vec3,
    /// Whether the body must be woken or kept awake. That is so if particles bear it, or if their push has changed
    /// enough to move it since it fell asleep. If it stays asleep, drop the push.
    pub wakes: bool,
}
