//! Settings for how particles are born.

use std::{
    f32::consts::PI,
    ops::{Range, RangeInclusive},
};

use bevy::prelude::*;

use crate::setting::check::{SettingError, amount, require, signed};

/// Where an effect's random numbers start. The same seed and inputs give the same particles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct Seed(pub u32);

/// What happens to new particles that find no room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[non_exhaustive]
pub enum WhenFull {
    /// They are not born, and count in [`SwarmStats::dropped`](crate::SwarmStats::dropped). This is the default.
    #[default]
    Drop,
    /// All emitters and bursts share the capacity, and the oldest particles die to make room. Births past the whole
    /// capacity in one step are still dropped.
    Recycle,
}

/// Whether particles follow their emitter once they are born.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[non_exhaustive]
pub enum Space {
    /// They are left behind. This is the default.
    #[default]
    World,
    /// They move, turn, mirror and scale with it, and are hidden while it is. The effect's own forces scale with it
    /// too, but gravity and wind keep their directions. Colliders and results are in world space.
    Local,
}

/// Keeps particles in the XY plane that they are born in, for 2D games.
///
/// Where both 2D and 3D cameras see a swarm, only the 2D ones draw a planar effect, and only the 3D
/// ones draw any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct Planar;

/// How long particles live.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let sparks = Effect::new(500).with(Lifetime::between(0.5, 1.5));
/// ```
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

    /// The shortest and the longest life in seconds, as the shaders take them. Both are zero for endless lives.
    pub(crate) fn range(self) -> Vec2 {
        if self == Self::FOREVER { Vec2::ZERO } else { Vec2::new(self.shortest, self.longest) }
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        // After a day, an age in `f32` is only exact to about half a step.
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

/// The velocity that particles are born with, turned with the emitter.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let fountain = Launch::along(Dir3::Y, 6.0..8.0).spread(0.2);
/// let exhaust = Launch::along(Dir3::NEG_Y, 3.0).inherit(0.5);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Launch {
    /// A unit vector, or none for the shape's normal.
    pub(crate) direction: Option<Vec3>,
    /// The launch is at right angles to the direction, and goes round it.
    #[reflect(default)]
    pub(crate) circles: bool,
    /// The share of the emitter's velocity that is added.
    pub(crate) inherited: f32,
    pub(crate) slowest: f32,
    pub(crate) fastest: f32,
    /// The half angle of the cone of directions, in radians.
    pub(crate) spread: f32,
}

impl Launch {
    /// In one direction.
    pub fn along(direction: Dir3, speed: impl Into<LaunchSpeed>) -> Self {
        Self { direction: Some(*direction), ..Self::outward(speed) }
    }

    /// Out of the [`Shape`](crate::Shape): from its middle or tip, or along the normal of its face.
    pub fn outward(speed: impl Into<LaunchSpeed>) -> Self {
        let LaunchSpeed { slowest, fastest } = speed.into();
        Self { direction: None, circles: false, inherited: 0.0, slowest, fastest, spread: 0.0 }
    }

    /// Round an axis through the emitter, anticlockwise when `axis` points at the viewer.
    pub fn around(axis: Dir3, speed: impl Into<LaunchSpeed>) -> Self {
        Self { circles: true, ..Self::along(axis, speed) }
    }

    /// At exactly this velocity.
    pub fn velocity(velocity: Vec3) -> Self {
        Self::along(Dir3::new(velocity).unwrap_or(Dir3::Y), velocity.length())
    }

    /// Evenly in all directions.
    pub fn any_direction(speed: impl Into<LaunchSpeed>) -> Self {
        Self::along(Dir3::Y, speed).spread(PI)
    }

    /// Scatters directions evenly over a cone, up to `radians` from its axis.
    #[must_use]
    pub fn spread(mut self, radians: f32) -> Self {
        self.spread = radians;
        self
    }

    /// Adds this share of the velocity of the emitter, the burst or the parent particle.
    ///
    /// The first particles of a new emitter get their share one frame later, once its velocity is known.
    #[must_use]
    pub fn inherit(mut self, share: f32) -> Self {
        self.inherited = share;
        self
    }

    pub(crate) fn mean_speed(self) -> f32 {
        self.slowest.midpoint(self.fastest)
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        let direction = self.direction.unwrap_or(Vec3::Y);
        require(
            direction.is_normalized(),
            "the direction of `Launch`",
            direction.to_array(),
            "a direction",
        )?;
        signed("the inherited share of `Launch`", self.inherited)?;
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
            format_args!("{:?} radians ({:.1} degrees)", self.spread, self.spread.to_degrees()),
            "from 0 to π radians (180 degrees)",
        )
    }
}

/// The speed of a [`Launch`]: a number, or a range from which each particle takes one at random.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LaunchSpeed {
    slowest: f32,
    fastest: f32,
}

impl From<f32> for LaunchSpeed {
    fn from(speed: f32) -> Self {
        (speed..speed).into()
    }
}

impl From<Range<f32>> for LaunchSpeed {
    fn from(speeds: Range<f32>) -> Self {
        Self { slowest: speeds.start, fastest: speeds.end }
    }
}

impl From<RangeInclusive<f32>> for LaunchSpeed {
    fn from(speeds: RangeInclusive<f32>) -> Self {
        (*speeds.start()..*speeds.end()).into()
    }
}

/// The mass of each emitted particle, which is 1 by default. Points from data bring their own.
///
/// It is what particles push colliders with. A liquid that has none goes by its [density](crate::Fluid::density).
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Mass(pub f32);

impl Mass {
    pub(super) fn check(self) -> Result<(), SettingError> {
        require((0.0..=f32::MAX).contains(&self.0), "`Mass`", self.0, "finite and not negative")
    }
}
