//! Settings for how particles move.

use bevy::prelude::*;

use crate::{
    forces::{force::Force, wind::Wind},
    octree::gravity::GravityLaw,
    setting::check::{SettingError, amount, require},
};

/// Slows particles: with a drag of `k`, speed falls by a factor of `e^k` each second.
///
/// It takes a number, a range or a [`Varying`](crate::Varying).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drag<V>(pub V);

impl From<Drag<f32>> for Force {
    fn from(drag: Drag<f32>) -> Self {
        Wind::new(Vec3::ZERO).grip(drag.0).into()
    }
}

/// Forces cannot take a particle past this speed.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct SpeedLimit(pub f32);

/// Builds an octree over the particles on every step. [`MutualGravity`] implies it.
///
/// Read it with [`ReadOctree`](crate::ReadOctree).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[non_exhaustive]
pub struct Octree {}

/// Every particle of the swarm attracts every other, by the Barnes-Hut method.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let stars = Effect::new(1_000_000).with(MutualGravity::new(1.0).softening(0.05));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct MutualGravity {
    pub(super) constant: f32,
    pub(super) theta: f32,
    pub(super) softening: f32,
}

impl MutualGravity {
    /// Newton's law with this gravitational constant, a theta of 0.5 and no softening.
    pub const fn new(constant: f32) -> Self {
        Self { constant, theta: 0.5, softening: 0.0 }
    }

    /// Sets the opening angle. Smaller is slower and more exact, and 0 is a direct sum.
    ///
    /// A node acts as a whole, by its mass and quadrupole, on bodies farther from its centre of mass than its
    /// longest side over theta, plus that centre's offset from its middle. Above 1.15, theta acts as 1.15.
    #[must_use]
    pub const fn theta(mut self, theta: f32) -> Self {
        self.theta = theta;
        self
    }

    /// Sets the Plummer softening length `e`: the pull at distance `r` goes as `r / (r² + e²)^1.5`.
    ///
    /// With 0, close encounters need very small steps. Coincident bodies never pull each other.
    #[must_use]
    pub const fn softening(mut self, length: f32) -> Self {
        self.softening = length;
        self
    }

    pub(crate) fn law(self) -> GravityLaw {
        GravityLaw { constant: self.constant, softening: self.softening, theta: self.theta }
    }

    pub(super) fn check(self, capacity: u32) -> Result<(), SettingError> {
        require(
            self.constant.is_finite(),
            "the constant of `MutualGravity`",
            self.constant,
            "finite",
        )?;
        amount("the softening of `MutualGravity`", self.softening)?;
        amount("the theta of `MutualGravity`", self.theta)?;
        // A step with more pairs would take so long that the game would seem to hang.
        let pairs = f64::from(capacity) * self.law().usual_pulls(capacity);
        let expected = "larger for this capacity: a step may sum 2^40 pairs, which is a direct sum of 1,048,576 bodies";
        require(pairs <= 2_f64.powi(40), "the theta of `MutualGravity`", self.theta, expected)
    }
}
