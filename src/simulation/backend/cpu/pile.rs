//! Damps the balls of a pile against the ground below them, as `pile.wgsl` does.

use bevy::prelude::*;

use super::{
    columns::Body,
    contact_force::Touch,
    motion::{Move, ParticleContext, Substep},
};
use crate::maths::unit_or;

impl ParticleContext<'_> {
    /// The acceleration, and in `w` the drag, that damp a ball at some `rate`.
    pub fn pile_damping(&self, velocity: Vec3, rate: f32) -> Vec4 {
        let Substep { params, motion_params, channels, .. } = self.substep;
        let (ground, down) =
            (self.load_vector(channels.ground), unit_or(params.gravity, Vec3::ZERO));
        let drag = rate * motion_params.ground_grip;
        let upright = (rate - drag).min(0.25 / params.dt) * (velocity - ground).dot(down);
        (drag * ground - upright * down).extend(drag)
    }

    /// Gives the ground what the damping has taken from a ball in a move, which it began with `start_velocity`.
    pub fn push_ground(
        &mut self,
        start_velocity: Vec3,
        end: &Body,
        rate: f32,
        Move { dt, span, .. }: Move,
    ) {
        if let Some(ground) = self.tagged_collider(self.substep.channels.ground_tag) {
            let damping = self.pile_damping(start_velocity, rate);
            let way =
                self.substep.drift_over(dt, damping.w).travel_between(start_velocity, end.velocity);
            let lost_velocity = damping.w * way - damping.xyz() * dt;
            self.push_collider(
                &ground,
                end.position + self.anchor,
                span.y,
                lost_velocity,
                Touch::None,
            );
        }
    }
}
