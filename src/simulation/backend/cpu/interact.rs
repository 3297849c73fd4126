//! The forces between neighbours, as in `contact.wgsl` and `flock.wgsl`, whose comments explain them.

use bevy::prelude::*;

use super::grid::CpuGrid;
use crate::{
    maths::{saturate, unit_or},
    simulation::backend::interact::{CONTACT_STIFFNESS, ContactParams, FlockParams},
};

/// What one interaction does to one particle.
pub(super) struct NeighbourForce {
    pub acceleration: Vec3,
    /// How fast it is damped against the ground, per second.
    pub drag: f32,
    /// The search for neighbours met the bound on work.
    pub is_crowded: bool,
}

/// What the first pass over colliding particles finds for the second.
#[derive(Clone, Copy, Default)]
pub(super) struct Ball {
    /// Shallow contacts count as fractions.
    pub contacts: f32,
    pub mass: f32,
    /// The velocity of the collider below it.
    pub ground: Vec3,
}

impl CpuGrid {
    pub fn count_contacts(&self, index: usize, contact: &ContactParams) -> f32 {
        let mut count = 0.0;
        self.for_each_neighbour(index, |_, _, distance| {
            count += ((self.settings.radius - distance) / contact.full_overlap).min(1.0)
        });
        count
    }

    /// `balls` is in the order of the sorted particles.
    pub fn push_apart(
        &self,
        index: usize,
        contact: &ContactParams,
        balls: &[Ball],
    ) -> NeighbourForce {
        let grid = &self.settings;
        let velocity = self.members[index].velocity;
        let own = balls[index];
        let mut sum = Vec3::ZERO;
        let is_crowded = own.contacts > 0.0
            && self.for_each_neighbour(index, |other, offset, distance| {
                let normal = -self.direction_to(offset, distance, index, other);
                let relative = self.flattened(self.members[other].velocity - velocity);
                let closing = relative.dot(normal);
                let depth = (grid.radius - distance) / grid.dt;
                let crowd = own.contacts.max(balls[other].contacts).max(1.0);
                let mass = balls[other].mass;
                let damping = 1.0 / (0.4 + 1.6 * crowd);
                let stiffness = (0.135 * crowd - 0.125)
                    .min(CONTACT_STIFFNESS)
                    .min((20.0 / crowd).min(2.0) / crowd);
                let light_share = mass / mass.max(own.mass);
                let mut normal_impulse =
                    (stiffness * depth + damping * closing).max(0.0) * light_share;
                if depth < 1.5 * closing {
                    normal_impulse = normal_impulse.max(
                        (1.0 + contact.restitution) * closing * 2.0 * mass
                            / ((mass + own.mass) * (1.0 + crowd)),
                    );
                }
                let slip = relative - closing * normal;
                let friction_share = (contact.friction * normal_impulse / slip.length().max(1e-30))
                    .min(damping * (0.5 + 0.5 / crowd) * light_share);
                sum += normal_impulse * normal + friction_share * slip;
            });
        let acceleration = sum / grid.dt;
        let weight = contact.gravity.length();
        if weight == 0.0 {
            return NeighbourForce { acceleration, drag: 0.0, is_crowded };
        }
        let down = contact.gravity / weight;
        let support = saturate(-acceleration.dot(down) / weight);
        let velocity = velocity - own.ground;
        let speed = velocity.length() / (weight * grid.radius).sqrt();
        let drag = (3.0 + contact.friction.min(1.0) / (speed + 1e-3))
            * (weight / grid.radius).sqrt()
            * support
            * saturate(1.0 - speed)
            * saturate(own.contacts - 1.0);
        NeighbourForce { acceleration, drag, is_crowded }
    }

    pub fn steer(&self, index: usize, flock: &FlockParams) -> NeighbourForce {
        let radius = self.settings.radius;
        let position = Vec3::from(self.positions[index]);
        let velocity = self.flattened(self.members[index].velocity);
        let mut neighbour_count = 0.0;
        let mut offsets = Vec3::ZERO;
        let mut velocities = Vec3::ZERO;
        let mut away = Vec3::ZERO;
        let is_crowded = self.for_each_neighbour(index, |other, offset, gap| {
            neighbour_count += 1.0;
            offsets += offset;
            velocities += self.members[other].velocity - velocity;
            away -=
                self.direction_to(offset, gap, index, other) * (1.0 - 2.0 * gap / radius).max(0.0);
        });
        let targets = flock.targets[..flock.target_count as usize]
            .iter()
            .map(|target| self.flattened(target.xyz() - position));
        let nearest =
            targets.min_by(|one, other| one.length_squared().total_cmp(&other.length_squared()));
        let heading = Some(unit_or(velocity, Vec3::ZERO)).filter(|&heading| heading != Vec3::ZERO);
        let heading =
            heading.unwrap_or_else(|| self.direction_to(Vec3::ZERO, 0.0, index, self.len()));
        let acceleration = flock.separation * away / (away.length() / 3.0).max(1.0)
            + (flock.alignment * velocities + flock.cohesion * offsets / radius)
                / f32::max(neighbour_count, 1.0)
            + flock.cruise * (flock.speed - velocity.length()) * heading
            + flock.seek * unit_or(nearest.unwrap_or_default(), Vec3::ZERO);
        NeighbourForce { acceleration, drag: 0.0, is_crowded }
    }
}
