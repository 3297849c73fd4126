//! Keeps a body calm although the particles' answer to its motion comes late.
//!
//! To particles, a collider cannot be moved. Their late answer would make a body shake ever harder in two ways, each of which
//! has its remedy here. Neither remedy changes where the body comes to rest.
//!
//! - If more mass moves with a body than it has itself, each answer is larger than the motion that caused it. So such a
//!   body shares all changes of its velocity with a virtual mass.
//! - Buoyancy that comes late is a spring with negative damping, of its stiffness times the delay. So a damper of a few
//!   times that holds the body against its own mean motion. Other springs, such as drops that are squeezed under the body, are
//!   found by the energy that the delay makes up.

use bevy::prelude::*;

use super::{approach, body::BodyState, handover::Handover, load::Load, spatial::Spatial};

/// The damper is this many times as strong as the negative damping.
const DAMPING: f32 = 3.0;
/// It fades in this many delays, so that a light body does not leap from the surface.
const DAMPING_MEMORY: f32 = 1.5;
/// The motion that it holds a body against is a mean over this many.
const MEAN_MOTION: f32 = 60.0;
/// The negative damping is measured over this many.
const POWER_MEMORY: f32 = 5.0;
/// It cannot be measured in motion that is slower than gravity makes a body in this share of the delay.
const NOISE: f32 = 0.15;

#[derive(Clone, Copy, Debug)]
struct LastStep {
    motion: Spatial,
    force: Spatial,
    dt: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Steadier {
    /// The damper's force for each unit of speed and of the body's mass.
    damping: f32,
    mean_motion: Spatial,
    /// Recent means of the power that the delay has made up, and of twice the body's kinetic energy.
    made_up_power: f32,
    energy: f32,
    last_step: Option<LastStep>,
}

impl Steadier {
    /// Sets the damper for a step.
    pub fn adjust(
        &mut self,
        body: &BodyState,
        load: &Load,
        handover: &Handover,
        dt: f32,
        delay: f32,
    ) {
        let share = approach(dt, POWER_MEMORY * delay);
        self.made_up_power = self.made_up_power.lerp(handover.made_up_power, share);
        self.energy = self.energy.lerp(body.momentum_of(body.motion()).dot(body.motion()), share);

        let inertia = load.seeming_mass(body.mass) / body.mass;
        let mut needed = 0.0;
        if inertia > 1.0 {
            // A body that is wholly under has no spring yet. It must still not rise by much of its size within the delay.
            let excess_lift = -(handover.expected_force() + body.weight().linear)
                .dot(body.gravity.normalize_or_zero());
            needed = DAMPING * load.stiffness().max(excess_lift / body.size()) * delay / body.mass;
        }
        if load.can_throw(body.mass) {
            let noise = body.mass * (NOISE * delay).powi(2) * body.gravity.length_squared();
            let measured = self.made_up_power / (self.energy + noise).max(f32::MIN_POSITIVE);
            needed = needed.max(DAMPING * measured.min(inertia / delay));
        }
        self.damping = needed.max(self.damping * (1.0 - approach(dt, DAMPING_MEMORY * delay)));
        let goal = if needed > 0.0 { body.motion() } else { default() };
        self.mean_motion = self.mean_motion.lerp(goal, approach(dt, MEAN_MOTION * delay));
    }

    /// Adds the forces of the virtual mass and of the damper to that which particles have `given`. Both are solved for the
    /// end of the step, so they are stable however light the body is.
    pub fn steady(
        &mut self,
        given: Spatial,
        body: &BodyState,
        seeming_mass: f32,
        dt: f32,
    ) -> Spatial {
        // Gravity, contacts and all else are taken to go on as in the last step.
        let others = self.last_step.map_or(body.weight(), |last| {
            body.momentum_of(body.motion() - last.motion) * last.dt.recip() - last.force
        });
        let momentum = body.momentum_of(body.motion() - self.mean_motion);
        let with_damping = |rate: f32| {
            let own_share = (seeming_mass / body.mass + rate * dt).recip();
            (given - momentum * rate) * own_share - others * (1.0 - own_share)
        };
        // Buoyancy has no spring sideways, where a damper would only hold the body back in a current.
        let (damped, free, up) = (
            with_damping(self.damping),
            with_damping(0.0).linear,
            body.gravity.normalize_or_zero(),
        );
        let force = Spatial { linear: free + up * (damped.linear - free).dot(up), ..damped };
        self.last_step = Some(LastStep { motion: body.motion(), force, dt });
        force
    }
}
