//! When an emitter emits.

use bevy::prelude::*;

use crate::setting::check::{SettingError, duration, require};

/// The particles that each [`Emitter`](crate::Emitter) makes in a second.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Rate(pub f32);

impl Rate {
    /// Each emitter takes a random rate from this range, and another in each second of its cycle.
    pub const fn between(least: f32, most: f32) -> RandomRate {
        RandomRate { least, most }
    }
}

/// A [`Rate`] that varies at random, from [`Rate::between`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RandomRate {
    pub(super) least: f32,
    pub(super) most: f32,
}

/// The particles that each [`Emitter`](crate::Emitter) makes for each unit that it moves.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct RateOverDistance(pub f32);

pub(super) fn check_rate(setting: &'static str, rate: f32) -> Result<(), SettingError> {
    require((0.0..=1e12).contains(&rate), setting, rate, "from 0 to 1e12")
}

/// Many particles at once, at a time in each emitter's [`Cycle`]. An effect can have up to 64.
///
/// For particles with no emitter, trigger a [`Burst`](crate::Burst).
///
/// ```
/// # use bevy_motes::prelude::*;
/// let stutter = Effect::new(500).with(Pulse::of(100)).with(Pulse::of(20).at(0.5).repeated(3, 0.1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Pulse {
    /// The most particles of one firing, and by how many it may fall short of that.
    pub(crate) count: u32,
    #[reflect(default)]
    pub(crate) shortfall: u32,
    pub(crate) at: f32,
    pub(crate) times: u32,
    pub(crate) interval: f32,
}

impl Pulse {
    /// This many particles, as the cycle starts.
    pub const fn of(count: u32) -> Self {
        Self { count, shortfall: 0, at: 0.0, times: 1, interval: 1.0 }
    }

    /// A random number of particles for each firing, from one of these to the other.
    pub fn between(one: u32, other: u32) -> Self {
        Self { shortfall: one.abs_diff(other), ..Self::of(one.max(other)) }
    }

    /// Moves it to this many seconds into the cycle.
    #[must_use]
    pub const fn at(mut self, seconds: f32) -> Self {
        self.at = seconds;
        self
    }

    /// Fires it `times` times in all, this many seconds apart, as far as the cycle lasts.
    #[must_use]
    pub const fn repeated(mut self, times: u32, interval: f32) -> Self {
        (self.times, self.interval) = (times, interval);
        self
    }

    pub(super) fn check(self, cycle: Cycle) -> Result<(), SettingError> {
        let expected = "from 0 to 86,400 seconds, and before the end of the `Cycle`";
        require(
            (0.0..=86_400.0).contains(&self.at) && self.at < cycle.seconds,
            "the time of `Pulse`",
            self.at,
            expected,
        )?;
        require(self.times > 0, "the repeats of `Pulse`", self.times, "1 or more")?;
        duration("the interval of `Pulse`", self.interval)
    }
}

/// How long each emitter emits, and whether it then starts again.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let geyser = Effect::new(4_000).with(Rate(1_000.0)).with(Cycle::looping(2.0).resting(5.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Cycle {
    pub(crate) seconds: f32,
    pub(crate) loops: bool,
    /// The mean rest, and how far a rest may be from that.
    pub(crate) rest: f32,
    #[reflect(default)]
    pub(crate) rest_spread: f32,
    pub(crate) delay: f32,
}

impl Cycle {
    /// It goes on for ever, or until its last [`Pulse`] if it has no rate. This is the default.
    pub const ENDLESS: Self = Self::once(f32::INFINITY);

    /// It emits for this many seconds, and ends.
    pub const fn once(seconds: f32) -> Self {
        Self { seconds, loops: false, rest: 0.0, rest_spread: 0.0, delay: 0.0 }
    }

    /// It starts again after this many seconds.
    pub const fn looping(seconds: f32) -> Self {
        Self { loops: true, ..Self::once(seconds) }
    }

    /// Rests for this many seconds between loops.
    #[must_use]
    pub const fn resting(mut self, seconds: f32) -> Self {
        (self.rest, self.rest_spread) = (seconds, 0.0);
        self
    }

    /// Rests for a random time in this range between loops. Times near its middle are the most likely.
    #[must_use]
    pub fn resting_between(mut self, shortest: f32, longest: f32) -> Self {
        (self.rest, self.rest_spread) =
            (shortest.midpoint(longest), 0.5 * (longest - shortest).abs());
        self
    }

    /// Waits for this many seconds before the first cycle.
    #[must_use]
    pub const fn delayed(mut self, seconds: f32) -> Self {
        self.delay = seconds;
        self
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        if self.loops || self.seconds != f32::INFINITY {
            duration("the length of `Cycle`", self.seconds)?;
        }
        require(
            self.loops || self.rest == 0.0,
            "the rest of `Cycle`",
            self.rest,
            "0 in a cycle that does not loop",
        )?;
        [self.rest - self.rest_spread, self.rest + self.rest_spread, self.delay]
            .into_iter()
            .try_for_each(|wait| {
                require(
                    (0.0..=86_400.0).contains(&wait),
                    "a wait of `Cycle`",
                    wait,
                    "from 0 to 86,400 seconds",
                )
            })
    }
}

/// Each emitter starts as if it had been running, where it is, for this many seconds: 600 at most.
///
/// Those particles feel forces and colliders, but not each other, and trigger no sub-emitters until
/// they have caught up. Those that die on the way take a place for one step, so leave room for the
/// rate times the longest life.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Prewarm(pub f32);
