//! Settings by which the particles of one swarm feel their neighbours.

use bevy::prelude::*;

use crate::setting::check::{SettingError, amount, positive, require};

/// Particles are balls that bounce off each other, and pile up.
///
/// The balls give a little under load, and less with more [`Substeps`]. Their pushes are equal and
/// opposite. For a ground add [`Collision`](crate::Collision), which takes this radius unless it has one.
///
/// So that piles settle, slow balls that rest on others under [`Gravity`](crate::Gravity) are damped
/// against the collider below them: up and down, and sideways too if `Collision` has friction.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let gravel = Effect::new(50_000)
///     .with(MutualCollision::new(0.05).restitution(0.2).friction(0.6))
///     .with(Collision::bounce(0.2).friction(0.8))
///     .with(Gravity(Vec3::Y * -9.8));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct MutualCollision {
    pub(crate) radius: f32,
    pub(crate) restitution: f32,
    pub(crate) friction: f32,
}

impl MutualCollision {
    /// Balls of this radius, with a restitution of 0.3 and a friction of 0.5.
    pub const fn new(radius: f32) -> Self {
        Self { radius, restitution: 0.3, friction: 0.5 }
    }

    /// The share, from 0 to 1, of their closing speed with which two balls part.
    ///
    /// Three or more that touch at once part more slowly, so a dense gas cools even at 1. More
    /// [`Substeps`] make that rarer.
    #[must_use]
    pub const fn restitution(mut self, restitution: f32) -> Self {
        self.restitution = restitution;
        self
    }

    /// The coefficient of Coulomb friction between balls.
    #[must_use]
    pub const fn friction(mut self, friction: f32) -> Self {
        self.friction = friction;
        self
    }

    /// The default number of substeps, which keeps a pile of 30 within a tenth of its height.
    pub(super) fn substeps(self, fall: f32) -> u32 {
        Substeps::for_sag(fall / (2.0 * self.radius), 2.8e-4)
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        positive("the radius of `MutualCollision`", self.radius)?;
        require(
            (0.0..=1.0).contains(&self.restitution),
            "the restitution of `MutualCollision`",
            self.restitution,
            "from 0 to 1",
        )?;
        amount("the friction of `MutualCollision`", self.friction)
    }
}

/// Particles steer as birds or fish do.
///
/// Each urge has a weight, of which 1 suits any radius and speed, and 0 turns it off.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let bats = Effect::new(50_000).with(Flocking::new(2.0, 8.0).cohesion(0.5).avoid(1.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Flocking {
    pub(crate) radius: f32,
    pub(crate) speed: f32,
    pub(crate) separation: f32,
    pub(crate) alignment: f32,
    pub(crate) cohesion: f32,
    pub(crate) seek: f32,
    pub(crate) avoid: f32,
}

impl Flocking {
    /// They see each other within `radius`, and cruise at `speed`. All weights but `avoid` are 1.
    pub const fn new(radius: f32, speed: f32) -> Self {
        Self {
            radius,
            speed,
            separation: 1.0,
            alignment: 1.0,
            cohesion: 1.0,
            seek: 1.0,
            avoid: 0.0,
        }
    }

    /// Away from those that are within half the radius.
    #[must_use]
    pub const fn separation(mut self, weight: f32) -> Self {
        self.separation = weight;
        self
    }

    /// Towards the mean velocity of the neighbours.
    #[must_use]
    pub const fn alignment(mut self, weight: f32) -> Self {
        self.alignment = weight;
        self
    }

    /// Towards the middle of the neighbours.
    #[must_use]
    pub const fn cohesion(mut self, weight: f32) -> Self {
        self.cohesion = weight;
        self
    }

    /// Towards the nearest [`FlockTarget`](crate::FlockTarget).
    #[must_use]
    pub const fn seek(mut self, weight: f32) -> Self {
        self.seek = weight;
        self
    }

    /// Around the [`ParticleCollider`](crate::ParticleCollider)s that lie up to three radii ahead.
    #[must_use]
    pub const fn avoid(mut self, weight: f32) -> Self {
        self.avoid = weight;
        self
    }

    /// The acceleration that turns a particle at cruising speed on a circle of the flock's radius.
    pub(crate) fn agility(self) -> f32 {
        self.speed * self.speed / self.radius
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        positive("the radius of `Flocking`", self.radius)?;
        positive("the speed of `Flocking`", self.speed)?;
        let check = |weight: f32| {
            require(
                (0.0..=100.0).contains(&weight),
                "a weight of `Flocking`",
                weight,
                "from 0 to 100",
            )
        };
        [self.separation, self.alignment, self.cohesion, self.seek, self.avoid]
            .into_iter()
            .try_for_each(check)
    }
}

/// Particles are drops of a liquid, by smoothed particle hydrodynamics.
///
/// It is as stiff as its step allows, so it is stable at any step, and more [`Substeps`] make it
/// less compressible. For walls add [`Collision::bounce`](crate::Collision::bounce). Drops keep half a spacing
/// from a collider and are as dense there as inside, so the liquid fills a tank to its true volume.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let water = Effect::new(100_000).with(Fluid::new(0.1)).with(Collision::bounce(0.0)).with(Gravity(Vec3::Y * -9.8));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Fluid {
    pub(crate) spacing: f32,
    pub(crate) viscosity: f32,
    pub(crate) density: f32,
}

impl Fluid {
    /// At rest, each drop fills a cube, or in the plane a square, of this side.
    pub const fn new(spacing: f32) -> Self {
        Self { spacing, viscosity: 2.0, density: 1.0 }
    }

    /// How many times in a second drops take on their neighbours' velocity: 2 by default, and 200 for honey.
    #[must_use]
    pub const fn viscosity(mut self, viscosity: f32) -> Self {
        self.viscosity = viscosity;
        self
    }

    /// The mass of a unit of its volume, or in the plane of its area, with which it [presses](crate::ContactForce) on
    /// colliders. It is 1 by default, as for a collider of Avian or Rapier, so a body of density 0.5 floats half under.
    ///
    /// It does not change how the liquid flows. A [`Mass`](crate::Mass) in the effect counts in its place, and so does that
    /// of a point, unless it is the default of 1.
    #[must_use]
    pub const fn density(mut self, density: f32) -> Self {
        self.density = density;
        self
    }

    /// The default number of substeps, which keeps a depth of 50 drops within a tenth of that.
    pub(super) fn substeps(self, fall: f32) -> u32 {
        Substeps::for_sag(fall / self.spacing, 1.75e-3)
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        positive("the spacing of `Fluid`", self.spacing)
            .and(amount("the viscosity of `Fluid`", self.viscosity))
            .and(amount("the density of `Fluid`", self.density))
    }
}

/// Cuts each step into this many parts, from 1 to 64, each with its own search for neighbours.
///
/// It is 1 by default, except with [`MutualCollision`] or [`Fluid`]. Those take as many as a pile 30 balls high or water
/// 50 drops deep needs to keep its height under the effect's [`Gravity`](crate::Gravity), from 4 to 32. Under 9.8 at 60 steps a
/// second, that is 10 for balls of radius 0.05, and 4 for a spacing of 0.1. A quarter of the size takes twice as many.
///
/// Twice as many make balls and liquids four times as stiff, and take twice the time. Particles that close by more than
/// their size in one part can pass through each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct Substeps(pub u32);

impl Substeps {
    /// How many it takes to bring a `sag` down to `most`. That is gravity times the square of a step's length, over the
    /// particles' width, and their overlaps under load are in proportion to it.
    fn for_sag(sag: f32, most: f32) -> u32 {
        ((sag / most).sqrt().ceil() as u32).clamp(4, 32)
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        require((1..=64).contains(&self.0), "`Substeps`", self.0, "from 1 to 64")
    }
}
