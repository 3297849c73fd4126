//! Spreads the impulses that arrive in frames over the steps of a physics engine.

use bevy::prelude::*;

use super::{
    approach,
    body::BodyState,
    load::{Arrived, Load},
    spatial::Spatial,
};
use crate::simulation::feedback::contact_log::ArrivalTiming;

/// The impulse of lasting contact is spread over about this many delays, which keeps the sound in a liquid from the body.
const SMOOTHING: f32 = 0.8;
/// The force that is expected is a mean over this many.
const EXPECTATION: f32 = 5.0;
/// It is handed over for at most this many seconds in which nothing arrives, as in a hitch.
const MOST_LEAD: f32 = 0.35;
/// A lead that lasts, as while the particles are paused, fades in this many seconds.
const LEAD_MEMORY: f32 = 2.0;
/// A body has run into particles if it went faster than gravity makes it in this share of the delay.
const LEAST_PLUNGE: f32 = 0.15;

/// What a body has yet to get. All is about the origin of its entity.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Handover {
    /// The impulse of brief hits, which it gets at once.
    of_hits: Spatial,
    /// That of lasting contact, with the work that this has done on its colliders.
    lasting: Spatial,
    work: f32,
    /// The force that lasting contact is expected to go on with.
    expected: Spatial,
    /// How many seconds of that are handed over ahead of their arrival, beyond the delay.
    lead: f32,
    /// The impulse that has so been added, and is taken back as the true one comes.
    advanced: Spatial,
    /// The power that the body got in the last step beyond what its colliders did, because it has moved on since.
    pub made_up_power: f32,
}

impl Handover {
    pub fn add(
        &mut self,
        arrived: &Arrived,
        ArrivalTiming { seconds, game_seconds, delay }: ArrivalTiming,
    ) {
        let mut lasting_force = Spatial::default();
        if arrived.is_lasting() {
            // Where the particles skip time that the engine does not, their weight must last through that too.
            let stretch = game_seconds / seconds;
            self.lasting += arrived.impulse * stretch;
            self.work += arrived.work * stretch;
            lasting_force = arrived.mean_force;
        } else {
            self.of_hits += arrived.impulse;
        }
        self.lead -= game_seconds;
        self.expected =
            self.expected.lerp(lasting_force, approach(game_seconds, EXPECTATION * delay));
    }

    /// Keeps only a share of what lasting contact has left.
    pub fn shrink(&mut self, share: f32) {
        for own in [&mut self.lasting, &mut self.expected, &mut self.advanced] {
            *own = *own * share;
        }
        self.work *= share;
    }

    pub fn expected_force(&self) -> Vec3 {
        self.expected.linear
    }

    /// The mean force in the next `dt` of the game's seconds, about the centre of mass.
    pub fn take(&mut self, body: &BodyState, load: &Load, dt: f32, delay: f32) -> Spatial {
        self.lead =
            ((self.lead + dt) * (1.0 - approach(dt, LEAD_MEMORY))).clamp(-MOST_LEAD, MOST_LEAD);
        let advanced = self.expected * (delay + self.lead);
        self.lasting += advanced - std::mem::replace(&mut self.advanced, advanced);

        let due = approach(dt, SMOOTHING * delay);
        let (impulse, work) = ((self.lasting * due).about(body.center_of_mass), self.work * due);
        (self.lasting, self.work) = (self.lasting * (1.0 - due), self.work * (1.0 - due));
        let share = match load.can_throw(body.mass) {
            true => valid_share(impulse, work, body, load.seeming_mass(body.mass), dt, delay),
            false => 1.0,
        };
        self.made_up_power = share * (impulse.dot(body.motion()) - work) / dt;
        // What is not valid must not be expected either.
        for own in [&mut self.expected, &mut self.advanced] {
            *own = *own * (1.0 - due * (1.0 - share));
        }
        (impulse * share + std::mem::take(&mut self.of_hits).about(body.center_of_mass))
            * dt.recip()
    }
}

/// The share of an impulse that a body may have.
///
/// Until the answer comes, a body plunges on as if nothing were in its way, and gives the particles more momentum than it has. All of that
/// would throw it back faster than it came. So the answer to a plunge may only stop it and hold it up.
fn valid_share(
    impulse: Spatial,
    work: f32,
    body: &BodyState,
    mass: f32,
    dt: f32,
    delay: f32,
) -> f32 {
    let length = body.length_of(impulse);
    let plunge = -work / length;
    if !(plunge > 0.0 && plunge.is_finite()) {
        return 1.0;
    }
    let against = |own: Spatial| (-own.dot(impulse) / length).max(0.0);
    let most = mass * against(body.motion()) + dt * against(body.weight());
    let slowness = LEAST_PLUNGE * body.gravity.length() * delay / plunge;
    1.0.lerp((most / length).min(1.0), (1.0 + slowness * slowness).recip())
}
