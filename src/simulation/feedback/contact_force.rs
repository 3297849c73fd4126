//! The force and the torque that particles put on one collider.

use bevy::{math::DVec3, prelude::*};

use super::records::ContactRecord;

/// Put it beside a [`ParticleCollider`](crate::ParticleCollider) to measure how particles push it.
///
/// All contact counts: hits, particles that rest or slide with their friction, the weight of those that stick, and the
/// pressure of piles and liquids. Like [`Hits`](crate::Hits), it arrives a frame or two late. Vectors are along the world's
/// axes, and torques are about the collider's own origin, so they keep their digits far from the world's.
///
/// Particles push by their [`Mass`](crate::Mass), and the drops of a liquid by its [density](crate::Fluid::density).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn weigh(scales: Query<&ContactForce>) {
///     for scale in &scales {
///         info!("{} kg", -scale.force().y / 9.8);
///     }
/// }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct ContactForce {
    force: Vec3,
    torque: Vec3,
    total_impulse: DVec3,
    total_angular_impulse: DVec3,
}

impl ContactForce {
    /// The mean force in the latest steps that have arrived. It stays as it is in a frame in which none do.
    pub fn force(&self) -> Vec3 {
        self.force
    }

    /// The mean torque in those steps.
    pub fn torque(&self) -> Vec3 {
        self.torque
    }

    /// All the momentum that particles have given it. Differences of this lose nothing and count nothing twice, at any
    /// frame rate.
    pub fn total_impulse(&self) -> DVec3 {
        self.total_impulse
    }

    /// All the angular momentum that they have given it, each part about where its origin then was.
    pub fn total_angular_impulse(&self) -> DVec3 {
        self.total_angular_impulse
    }

    pub(super) fn add(&mut self, contact: &ContactRecord) {
        self.total_impulse += contact.impulse.as_dvec3();
        self.total_angular_impulse += contact.angular_impulse.as_dvec3();
    }

    pub(super) fn take_back(&mut self, contact: &ContactRecord) {
        self.total_impulse -= contact.impulse.as_dvec3();
        self.total_angular_impulse -= contact.angular_impulse.as_dvec3();
    }

    /// `mean` is the contact of one second.
    pub(super) fn set_mean(&mut self, mean: &ContactRecord) {
        (self.force, self.torque) = (mean.impulse, mean.angular_impulse);
    }
}
