//! Settings that trade exactness for time or memory.

use std::time::Duration;

use bevy::prelude::*;

use crate::setting::check::{SettingError, require};

/// The time that one swarm, with its sub-emitters, may take for each step of the clock.
///
/// Over it, the swarm thins its emitters and takes fewer and longer steps, and it recovers once there
/// is room. [`SwarmLoad`](crate::SwarmLoad) says how far that has gone. Queries stay exact, but runs no
/// longer repeat. Balls and liquids are only thinned, since they need short steps.
///
/// Where the GPU has no timers, as on Metal and in most browsers, frames of more than 34 ms count as over the budget.
///
/// ```
/// # use std::time::Duration;
/// # use bevy_motes::prelude::*;
/// let rain = Effect::new(500_000).with(Rate(200_000.0)).with(TimeBudget(Duration::from_millis(2)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct TimeBudget(pub Duration);

impl TimeBudget {
    pub(super) const RANGE: &str = "more than 0, and at most 10 seconds";

    pub(super) fn check(self) -> Result<(), SettingError> {
        let allowed = Duration::from_nanos(1)..=Duration::from_secs(10);
        require(allowed.contains(&self.0), "`TimeBudget`", self.0, Self::RANGE)
    }
}

/// An emitter or a burst stands still, with its particles, once no camera has noticed it for 60 frames.
///
/// A swarm whose instances all sleep takes no steps, and still answers queries. Particles that have an octree or
/// neighbours sleep only all together. A kill or a push wakes a swarm. An emitter stays awake if it is to be despawned
/// when it has finished, and so do the mortal particles of bursts and of despawned emitters in a shared swarm.
/// No instance sleeps in a nearly full swarm of which a camera notices any, nor in an app with no active camera. Nor does one that
/// bounces or sticks near a collider that moves or has a [`ContactForce`](crate::ContactForce), as a floating body does.
///
/// The particles of a sub-emitter follow their parent's instance, and its own effect's setting is not used. The same
/// holds for [`ThinBeyond`] and [`MaxInstances`].
///
/// ```
/// # use bevy_motes::prelude::*;
/// let torch = Effect::new(200).with(Rate(100.0)).with(Sleep::UNSEEN.or_beyond(80.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Sleep {
    pub(crate) when_unseen: bool,
    pub(crate) distance: f32,
}

impl Sleep {
    /// While it is out of view, or hidden with its swarm or, in local space, with its emitter.
    pub const UNSEEN: Self = Self { when_unseen: true, distance: f32::INFINITY };

    /// While it is farther away than this.
    pub const fn beyond(distance: f32) -> Self {
        Self { when_unseen: false, distance }
    }

    /// Also while it is farther away than this.
    #[must_use]
    pub const fn or_beyond(self, distance: f32) -> Self {
        Self { distance, ..self }
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        require(self.distance >= 0.0, "the distance of `Sleep`", self.distance, "0 or more")
    }
}

/// Emitters and bursts that are farther than this from every camera make fewer particles.
///
/// Their share falls with the square of the distance, as the area that they cover in a picture does: at twice
/// this distance they make a quarter.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let smoke = Effect::new(400).with(Rate(100.0)).with(ThinBeyond(30.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct ThinBeyond(pub f32);

impl ThinBeyond {
    pub(super) fn check(self) -> Result<(), SettingError> {
        require(self.0 > 0.0, "`ThinBeyond`", self.0, "more than 0")
    }
}

/// The most emitters and bursts that have or make particles in one swarm. The least significant are dropped.
///
/// Those in view come before those that are not, then the nearer before the farther, and then the newer before
/// the older. The particles of a dropped instance vanish. A dropped emitter makes none while its time goes on, and
/// emits again once it is among the most significant.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let impact = Effect::new(50).with(Lifetime::seconds(2.0)).with(MaxInstances(64));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct MaxInstances(pub u32);

impl MaxInstances {
    pub(super) fn check(self) -> Result<(), SettingError> {
        require(self.0 > 0, "`MaxInstances`", self.0, "at least 1")
    }
}

/// Keeps velocities, and the floats of a behaviour's attributes, at half their width on the GPU.
///
/// Positions and ages stay whole. A velocity takes the 8 bytes of a vector of halves, and spends the
/// spare lane on range and digits: it is right to 1 part in 32,768, up to 8e9, and a smaller change in
/// one step is lost. Attributes are plain halves. It needs no `f16` feature, and cannot go with an octree
/// or with neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct HalfPrecision;
