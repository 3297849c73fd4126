//! Turns what particles gave a body some frames ago into its force now.

use bevy::prelude::*;

use super::{
    approach,
    body::{BodyPush, BodyState},
    handover::Handover,
    load::{Arrived, Load},
    spatial::Spatial,
    steadier::Steadier,
};
use crate::simulation::feedback::contact_log::ArrivalTiming;

/// An engine that has taken no step for this many seconds, and for three of its steps, is paused.
const PAUSE: f32 = 0.1;
/// A coupling is removed after it has had no contact for a second and this many delays.
const LINGERING: f32 = 12.0;
/// A change of force wakes a body if it would make it fast enough in this many seconds.
const WAKING_TIME: f32 = 0.5;
/// A body is kept awake if particles bear this share of its weight.
const BORNE_SHARE: f32 = 0.75;

/// Hands what particles give the colliders that are [`CoupledTo`](crate::CoupledTo) a rigid body on to its engine.
///
/// It is put on the body's entity when particles touch it, and is removed soon after they have left. An adapter calls
/// [`step`](Self::step) once before each step of its engine, and applies the result. See the manual's page on physics.
///
/// A body gets exactly the momentum that lone particles lose, as long as those that touch it within a few frames have under
/// half its mass. Beyond that, and in a liquid or a pile, it is made more sluggish, so that it stays calm although their answer comes late.
#[derive(Component, Clone, Debug, Default)]
#[component(storage = "SparseSet", clone_behavior = Ignore)]
pub struct BodyCoupling {
    load: Load,
    handover: Handover,
    steadier: Steadier,
    /// The seconds from a motion of the body to the arrival of the answer, apart from the engine's own step.
    delay: f32,
    /// The body's mass in the last step, and the game's seconds that this took.
    mass: f32,
    dt: f32,
    /// The seconds since the last step, and since the last contact.
    unstepped: f32,
    untouched: f32,
    /// Its mean force while it was last awake, and the recent impulse that has differed from that.
    usual_force: Spatial,
    unrest: Spatial,
}

impl BodyCoupling {
    /// Notes that a frame of this length begins.
    pub(super) fn wait(&mut self, seconds: f32) {
        if self.unstepped > PAUSE.max(3.0 * self.dt) {
            // What happens while the engine is paused must not all come at once afterwards.
            self.handover = default();
        }
        self.unstepped += seconds;
    }

    pub(super) fn receive(&mut self, arrived: &Arrived, timing: ArrivalTiming) {
        let earlier_mass = self.load.seeming_mass(self.mass);
        self.load.update(arrived, timing);
        self.handover.add(arrived, timing);
        self.delay = timing.delay;
        self.untouched =
            if arrived.is_empty() { self.untouched + timing.game_seconds } else { 0.0 };
        let mass = self.load.seeming_mass(self.mass);
        if !arrived.is_lasting() && mass < earlier_mass {
            // The virtual mass that leaves takes its share along, which would fling a light body away.
            self.handover.shrink(mass / earlier_mass);
        }
    }

    /// Whether nothing has touched the body for so long that nothing is left to hand over.
    pub(super) fn is_spent(&self) -> bool {
        self.untouched > 1.0 + LINGERING * self.delay
    }

    /// The push for a step of `dt` of the engine's seconds. Call it for a body that is asleep too.
    pub fn step(&mut self, body: &BodyState, dt: f32) -> BodyPush {
        let game_dt = dt / body.time_scale;
        if ![body.mass, dt, game_dt].iter().all(|own| own.is_finite() && *own > 0.0) {
            return default();
        }
        (self.mass, self.dt, self.unstepped) = (body.mass, game_dt, 0.0);
        let delay = self.delay + game_dt;
        let given = self.handover.take(body, &self.load, game_dt, delay);
        self.load.shed(body, dt);
        self.steadier.adjust(body, &self.load, &self.handover, dt, delay * body.time_scale);
        let force = self.steadier.steady(given, body, self.load.seeming_mass(body.mass), dt);
        if !force.is_finite() {
            *self = default();
            return default();
        }
        BodyPush { force: force.linear, torque: force.angular, wakes: self.wakes(force, body, dt) }
    }

    fn wakes(&mut self, force: Spatial, body: &BodyState, dt: f32) -> bool {
        let weight = body.weight();
        let is_borne = force != default() && -force.dot(weight) >= BORNE_SHARE * weight.dot(weight);
        let Some(least_speed) = body.sleeps_below else {
            self.usual_force = self.usual_force.lerp(force, approach(dt, 0.25 * WAKING_TIME));
            self.unrest = default();
            return is_borne;
        };
        self.unrest =
            self.unrest * (1.0 - approach(dt, WAKING_TIME)) + (force - self.usual_force) * dt;
        is_borne || body.length_of(self.unrest) > body.mass * least_speed
    }
}
