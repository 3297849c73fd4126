//! Tells a collider that has a [`ContactForce`](crate::ContactForce) what a particle gives it, as `contact_force.wgsl` does.

use bevy::prelude::*;

use super::motion::{ParticleContext, Substep};
use crate::{
    gpu::record::GpuEnum,
    maths::unit_or,
    simulation::{
        colliders::record::ColliderRecord,
        data::NONE,
        feedback::records::{ContactRecord, Wish},
    },
};

/// How a particle is on the collider that it pushes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Touch {
    /// It is a ball that pushes the ground through others.
    None,
    Brief,
    Lasting,
}

pub(super) fn feels_forces(collider: &ColliderRecord) -> bool {
    collider.wishes & Wish::Forces.id() != 0
}

impl ParticleContext<'_> {
    /// The collider whose tag is in one of its channels, unless that is gone.
    pub fn tagged_collider(&self, channel: u32) -> Option<ColliderRecord> {
        let [tag] = self.load(channel);
        self.substep.step.scene.collider_with_tag(tag)
    }

    pub fn mass(&self) -> f32 {
        match self.substep.channels.mass {
            NONE => self.substep.params.emission.mass,
            channel => f32::from_bits(self.load::<1>(channel)[0]),
        }
    }

    /// Gives a collider the momentum of a `lost_velocity`, if it feels forces. The particle is at `position` at this
    /// `share` of the step.
    pub fn push_collider(
        &mut self,
        collider: &ColliderRecord,
        position: Vec3,
        share: f32,
        lost_velocity: Vec3,
        touch: Touch,
    ) {
        let Substep { params, motion_params, is_planar, step, .. } = self.substep;
        if !feels_forces(collider) || self.is_silent || step.sink.is_none() {
            return;
        }
        let mass =
            Some(self.mass()).filter(|&own| own != 1.0).unwrap_or(motion_params.default_mass);
        let (way, impulse) =
            (collider.end_position - collider.start_position, mass * lost_velocity);
        let turn = 2.0 * (collider.end_rotation * collider.start_rotation.conjugate()).xyz();
        let angular_impulse = ((position - collider.start_position) - way * share).cross(impulse);
        let work =
            (impulse.dot(way) + angular_impulse.dot(turn)) * motion_params.pace / params.whole_dt;
        let mut contact = ContactRecord { impulse, angular_impulse, work, ..default() };
        let is_packed = motion_params.spacing > 0.0;
        if touch == Touch::Brief && !is_packed {
            contact.struck_mass = mass;
        } else if touch != Touch::None && params.span.y == 1.0 {
            contact.resting_mass = mass * params.whole_dt;
            if is_packed {
                contact.packed_count = if *is_planar { 0.0 } else { params.whole_dt };
                contact.packed_planar_count = params.whole_dt - contact.packed_count;
                contact.stiffness = -contact.resting_mass
                    * params.gravity.dot(unit_or(lost_velocity, Vec3::ZERO))
                    / motion_params.spacing;
            }
        }
        self.counts.feedback.add_contact(collider.listener, contact);
    }
}
