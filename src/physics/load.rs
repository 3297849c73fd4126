//! What particles have given one body, and how strongly they answer its motion.

use bevy::prelude::*;

use super::{approach, body::BodyState, spatial::Spatial};
use crate::simulation::feedback::{
    contact_log::{ArrivalTiming, ArrivedContact},
    records::ContactRecord,
};

/// A body must seem to have this many times the mass of the lone particles that touch it.
const MARGIN: f32 = 2.0;
/// A liquid that wets an area A moves with a body to a depth of about this times √A. That is nearly true of a flat plate,
/// and far too much for a body that is wet all round.
const DEPTH_IN_SPACE: f32 = 0.3;
/// In the plane, the same for a length that is wet.
const DEPTH_IN_PLANE: f32 = 0.4;
/// The mass that moves with a body is remembered for this many delays, since a liquid may part from it and slam back.
const MEMORY: f32 = 10.0;
/// It is forgotten in this many once nothing stays on the body, or while that moves by this share of its size.
const MEMORY_WHEN_DRY: f32 = 0.5;
const SHEDDING_WAY: f32 = 0.25;
/// A liquid or a pile that is squeezed under a body can throw it, if this share of its mass moves with it.
const THROWING_SHARE: f32 = 0.1;

/// The contact of all colliders of a body in the steps that have arrived in one frame.
#[derive(Clone, Copy, Default)]
pub(super) struct Arrived {
    /// It is about the origin of the body's entity, and so is the next.
    pub impulse: Spatial,
    pub mean_force: Spatial,
    pub work: f32,
    struck_mass: f32,
    /// The sum of the means, whose angular part is of no use.
    mean: ContactRecord,
}

impl Arrived {
    /// `offset` leads from the collider's origin to the body's.
    pub fn add(&mut self, ArrivedContact { new, mean }: &ArrivedContact, offset: Vec3) {
        let spatial =
            |own: &ContactRecord| Spatial { linear: own.impulse, angular: own.angular_impulse };
        self.impulse += spatial(new).about(offset);
        self.mean_force += spatial(mean).about(offset);
        self.work += new.work;
        self.struck_mass += new.struck_mass;
        self.mean += *mean;
    }

    pub fn is_empty(&self) -> bool {
        self.mean == default()
    }

    /// Whether it is more than hits, so that it can be expected to go on.
    pub fn is_lasting(&self) -> bool {
        self.mean.resting_mass > 0.0 || (!self.is_empty() && self.mean.struck_mass == 0.0)
    }
}

/// An estimate of how the particles on a body resist its motion.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Load {
    /// The mass that has struck it within about one delay.
    struck_mass: f32,
    /// The mass that moves with it, with a margin, and the recent peak of that.
    moved_mass: f32,
    peak_moved_mass: f32,
    /// How much their lift grows for each unit that it sinks.
    stiffness: f32,
    /// The latest that stayed on it were balls or drops.
    is_packed: bool,
}

impl Load {
    pub fn update(&mut self, arrived: &Arrived, timing: ArrivalTiming) {
        let forgotten = |delays: f32| approach(timing.game_seconds, delays * timing.delay);
        let mean = &arrived.mean;
        // The layers of balls or drops that lie behind those that touch.
        let layers =
            DEPTH_IN_SPACE * mean.packed_count.sqrt() + DEPTH_IN_PLANE * mean.packed_planar_count;
        let memory = if arrived.is_lasting() { MEMORY } else { MEMORY_WHEN_DRY };
        self.moved_mass = mean.resting_mass * (1.0 + layers).max(MARGIN);
        self.is_packed = layers > 0.0 || (self.is_packed && mean.resting_mass == 0.0);
        self.forget_peak(forgotten(memory));
        self.struck_mass = self.struck_mass * (1.0 - forgotten(1.0)) + arrived.struck_mass;
        self.stiffness = self.stiffness.lerp(mean.stiffness, forgotten(memory.min(1.0)));
    }

    /// Notes that the body moves for `dt`.
    pub fn shed(&mut self, body: &BodyState, dt: f32) {
        self.forget_peak(approach(dt * body.velocity.length(), SHEDDING_WAY * body.size()));
    }

    fn forget_peak(&mut self, share: f32) {
        self.peak_moved_mass =
            self.peak_moved_mass.lerp(self.moved_mass, share).max(self.moved_mass);
    }

    /// The mass that a body of its own `mass` must seem to have, so that the late answer to a motion is smaller than that motion.
    pub fn seeming_mass(&self, mass: f32) -> f32 {
        (MARGIN * self.struck_mass + self.peak_moved_mass).max(mass)
    }

    /// Whether the particles are so many that they can give a body of this mass far more momentum than it gives up.
    pub fn can_throw(&self, mass: f32) -> bool {
        self.seeming_mass(mass) > mass
            || (self.is_packed && self.peak_moved_mass > THROWING_SHARE * mass)
    }

    pub fn stiffness(&self) -> f32 {
        self.stiffness.max(0.0)
    }
}
