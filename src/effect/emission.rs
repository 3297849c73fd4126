//! Settings for how particles are born.

use std::f32::consts::PI;

use bevy::prelude::*;

use super::check::{SettingError, amount, require, vector};

/// Where an effect's random numbers start. The same seed and inputs give the same particles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct Seed(pub u32);

/// The particles that each [`Emitter`](crate::Emitter) makes in a second.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Rate(pub f32);

impl Rate {
    pub(super) fn check(self) -> Result<(), SettingError> {
        require((0.0..=1e12).contains(&self.0), "`Rate`", self.0, "from 0 to 1e12 a second")
    }
}

/// How long particles live.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Lifetime {
    pub(crate) shortest: f32,
    pub(crate) longest: f32,
}

impl Lifetime {
    /// They never die of age. This is the default.
    pub const FOREVER: Self = Self::seconds(f32::INFINITY);

    /// All live equally long.
    pub const fn seconds(seconds: f32) -> Self {
        Self::between(seconds, seconds)
    }

    /// Each lives for a random time in this range of seconds.
    pub const fn between(shortest: f32, longest: f32) -> Self {
        Self { shortest, longest }
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        // An age in `f32` stops growing in steps of 1/60 s after six days.
        let ordered =
            0.0 < self.shortest && self.shortest <= self.longest && self.longest <= 86_400.0;
        let expected =
            "more than 0 and at most 86,400 seconds with the shorter first, or `Lifetime::FOREVER`";
        require(
            ordered || self == Self::FOREVER,
            "`Lifetime`",
            self.shortest..=self.longest,
            expected,
        )
    }
}

/// The volume, around the emitter and turned with it, that particles are born in.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[non_exhaustive]
pub enum Shape {
    /// At the emitter itself. This is the default.
    Point,
    /// Evenly within a sphere.
    Sphere(Sphere),
    /// Evenly within a box.
    Cuboid(Cuboid),
}

impl Shape {
    pub(super) fn check(self) -> Result<(), SettingError> {
        match self {
            Self::Point => Ok(()),
            Self::Sphere(sphere) => amount("the radius of `Shape`", sphere.radius),
            Self::Cuboid(cuboid) => cuboid
                .size()
                .to_array()
                .into_iter()
                .try_for_each(|side| amount("a side of `Shape`", side)),
        }
    }
}

/// The velocity that particles are born with, turned with the emitter.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Launch {
    /// A unit vector.
    pub(crate) direction: Vec3,
    pub(crate) slowest: f32,
    pub(crate) fastest: f32,
    pub(crate) spread: f32,
}

impl Launch {
    /// At one speed in one direction.
    pub fn along(direction: Dir3, speed: f32) -> Self {
        Self { direction: *direction, slowest: speed, fastest: speed, spread: 0.0 }
    }

    /// At exactly this velocity.
    pub fn velocity(velocity: Vec3) -> Self {
        Self::along(Dir3::new(velocity).unwrap_or(Dir3::Y), velocity.length())
    }

    /// At one speed, evenly in all directions.
    pub fn any_direction(speed: f32) -> Self {
        Self::along(Dir3::Y, speed).spread(PI)
    }

    /// Scatters directions evenly over a cone, up to `radians` from its axis.
    #[must_use]
    pub fn spread(mut self, radians: f32) -> Self {
        self.spread = radians;
        self
    }

    /// Gives each particle a random speed in this range.
    #[must_use]
    pub fn speed_between(mut self, slowest: f32, fastest: f32) -> Self {
        (self.slowest, self.fastest) = (slowest, fastest);
        self
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        vector("the direction of `Launch`", self.direction)?;
        amount("the speed of `Launch`", self.slowest)?;
        amount("the speed of `Launch`", self.fastest)?;
        let speeds = self.slowest..=self.fastest;
        require(
            !speeds.is_empty(),
            "the speed of `Launch`",
            speeds,
            "a range with the slower first",
        )?;
        require(
            (0.0..=PI).contains(&self.spread),
            "the spread of `Launch`",
            self.spread,
            "from 0 to π radians",
        )
    }
}

/// The mass of each emitted particle, which is 1 by default. Points from data bring their own.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Mass(pub f32);

impl Mass {
    pub(super) fn check(self) -> Result<(), SettingError> {
        require((0.0..=f32::MAX).contains(&self.0), "`Mass`", self.0, "finite and not negative")
    }
}
