//! What neighbours do to each other, as in `contact.wgsl`, `fluid.wgsl` and `flock.wgsl`.
//!
//! Each push is an acceleration and a drag, and comes with whether its search met the bound on work.

use bevy::prelude::*;

use super::{
    grid::CpuGrid,
    maths::{saturate, unit_or},
};
use crate::simulation::interact::{Balls, Flock, Liquid};

const BALL_STIFFNESS: f32 = 0.2;
const LIQUID_STIFFNESS: f32 = 0.12;
const BULK_DAMPING: f32 = 0.25;

impl CpuGrid {
    pub fn count_contacts(&self, index: usize, balls: &Balls) -> f32 {
        let mut count = 0.0;
        self.visit(index, |_, _, distance| {
            count += ((self.settings.radius - distance) / balls.onset).min(1.0)
        });
        count
    }

    /// `crowds` has the contacts and the mass of each.
    pub fn push_apart(&self, index: usize, balls: &Balls, crowds: &[Vec2]) -> (Vec4, bool) {
        let (grid, velocity, own) = (&self.settings, self.members[index].velocity, crowds[index]);
        let mut sum = Vec3::ZERO;
        let is_crowded = own.x > 0.0
            && self.visit(index, |other, offset, distance| {
                let normal = -self.direction_to(offset, distance, index, other);
                let relative = self.flattened(self.members[other].velocity - velocity);
                let (closing, depth) = (relative.dot(normal), (grid.radius - distance) / grid.dt);
                let (crowd, mass) = (own.x.max(crowds[other].x).max(1.0), crowds[other].y);
                let damping = 1.0 / (1.0 + crowd);
                let stiffness =
                    BALL_STIFFNESS * (0.45 * crowd - 0.4).min(1.0).min(100.0 / (crowd * crowd));
                let light_share = mass / mass.max(own.y);
                let mut push = (stiffness * depth + damping * closing).max(0.0) * light_share;
                if depth < 1.5 * closing {
                    push = push.max(
                        (1.0 + balls.restitution) * closing * damping * 2.0 * mass / (mass + own.y),
                    );
                }
                let slip = relative - closing * normal;
                let grip = (balls.friction * push / slip.length().max(1e-30))
                    .min(damping * (0.5 + 0.5 / crowd) * light_share);
                sum += push * normal + grip * slip;
            });
        let (acceleration, weight) = (sum / grid.dt, balls.gravity.length());
        if weight == 0.0 {
            return (acceleration.extend(0.0), is_crowded);
        }
        let down = balls.gravity / weight;
        let support = saturate(-acceleration.dot(down) / weight);
        let speed = velocity.length() / (weight * grid.radius).sqrt();
        let drag = (3.0 + balls.friction.min(1.0) / (speed + 1e-3))
            * (weight / grid.radius).sqrt()
            * support
            * saturate(1.0 - speed)
            * saturate(own.x - 1.0);
        let upright = (drag * (1.0 - balls.hold)).min(0.25 / grid.dt) * velocity.dot(down);
        ((acceleration - upright * down).extend(drag * balls.hold), is_crowded)
    }

    pub fn density(&self, index: usize, liquid: &Liquid) -> f32 {
        let mut sum = 0.0;
        self.visit(index, |_, _, distance| sum += (1.0 - distance / self.settings.radius).powi(2));
        (sum / liquid.rest).max(1.0)
    }

    pub fn flow(&self, index: usize, liquid: &Liquid, densities: &[f32]) -> (Vec4, bool) {
        let pressure_of = |density: f32| (density - 1.0).min(0.5) / (density * density);
        let (grid, velocity, density) =
            (&self.settings, self.members[index].velocity, densities[index]);
        let (pressure, pace, mut change) =
            (pressure_of(density), grid.radius / grid.dt, Vec3::ZERO);
        let is_crowded = self.visit(index, |other, offset, gap| {
            let (towards, nearness) =
                (self.direction_to(offset, gap, index, other), 1.0 - gap / grid.radius);
            let (relative, share) =
                (self.members[other].velocity - velocity, 1.0 / density.max(densities[other]));
            let crush = 0.1 * (0.7 * liquid.spacing - gap).max(0.0) / grid.dt * share * share;
            let push = 2.0
                * LIQUID_STIFFNESS
                * pace
                * nearness
                * (pressure + pressure_of(densities[other]))
                + crush;
            let drag =
                relative * liquid.blend + towards * relative.dot(towards).min(0.0) * BULK_DAMPING;
            change += drag * nearness * nearness * share - towards * push;
        });
        ((change / (liquid.rest * grid.dt)).extend(0.0), is_crowded)
    }

    pub fn steer(&self, index: usize, flock: &Flock) -> (Vec4, bool) {
        let (radius, position) = (self.settings.radius, Vec3::from(self.places[index]));
        let velocity = self.flattened(self.members[index].velocity);
        let (mut seen, mut offsets, mut velocities, mut away) =
            (0.0, Vec3::ZERO, Vec3::ZERO, Vec3::ZERO);
        let is_crowded = self.visit(index, |other, offset, gap| {
            seen += 1.0;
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
                / f32::max(seen, 1.0)
            + flock.cruise * (flock.speed - velocity.length()) * heading
            + flock.seek * unit_or(nearest.unwrap_or_default(), Vec3::ZERO);
        (acceleration.extend(0.0), is_crowded)
    }
}
