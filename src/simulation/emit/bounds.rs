//! A box that holds a swarm now, worked out from bounds that are a few frames old and the births since.

use std::collections::VecDeque;

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use crate::simulation::compiled::effect::CompiledEffect;

/// What is known of where something is.
#[derive(Clone, Copy)]
pub(crate) struct Estimate<T> {
    /// It is `None` if nothing is known to be anywhere.
    pub known: Option<T>,
    /// If not, there may be particles elsewhere too, and nothing may be culled.
    pub is_certain: bool,
}

/// Particles that were within a box at some time, and no faster than `speed`.
#[derive(Clone, Copy)]
pub(crate) struct MovingBounds {
    pub bounds: Aabb3d,
    pub speed: f32,
    time: f64,
}

impl MovingBounds {
    /// Where they can be later. Twice the speed allows for fields and colliders that are not known here.
    fn at(self, time: f64, acceleration: f32) -> Self {
        let since = (time - self.time).max(0.0) as f32;
        let speed = self.speed + acceleration * since;
        Self { bounds: self.bounds.grow(Vec3A::splat(2.0 * speed * since)), speed, time }
    }

    fn merge(self, other: Self) -> Self {
        Self {
            bounds: self.bounds.merge(&other.bounds),
            speed: self.speed.max(other.speed),
            time: self.time.min(other.time),
        }
    }
}

/// Where some particles are emitted from.
pub(crate) struct BirthSite {
    /// A box around the emitter's path.
    pub path: Aabb3d,
    /// The swarm's time at the first birth.
    pub time: f64,
    /// The most that the effect's shape is stretched by.
    pub scale: f32,
    /// The factor on the speed of the launch.
    pub launch_factor: f32,
    pub emitter_speed: f32,
}

#[derive(Default)]
pub(crate) struct ConservativeBounds {
    /// The latest bounds that were read back.
    measured: Option<MovingBounds>,
    /// The births of each version of the particles since those.
    births: VecDeque<(u64, MovingBounds)>,
    /// The last version in which particles may have gone anywhere. It is cleared when the bounds of that version
    /// are read back.
    invalid_since: Option<u64>,
    /// Where the particles were while their trails were laid.
    trail_history: VecDeque<MovingBounds>,
    /// The most that a burst has scaled its particles by.
    pub(super) largest_burst_size: f32,
    /// In local space, an emitter has moved since the last step, and its particles are drawn moved with it.
    pub(super) follows_emitters: bool,
}

impl ConservativeBounds {
    /// Takes in the bounds and the top speed that were read back for some version of the particles.
    pub fn measure(&mut self, version: u64, time: f64, bounds: Option<Aabb3d>, speed: f32) {
        self.measured = bounds.map(|bounds| MovingBounds { bounds, speed, time });
        self.births.retain(|(born, _)| *born > version);
        self.invalid_since.take_if(|invalid| *invalid <= version);
    }

    /// Says that in this version particles may go anywhere.
    pub fn invalidate(&mut self, version: u64) {
        self.invalid_since = Some(version);
    }

    pub fn add_births(&mut self, compiled: &CompiledEffect, version: u64, site: BirthSite) {
        let launch = compiled.effect.launch;
        let speed = (launch.fastest + compiled.shape.top_speed) * site.launch_factor.abs()
            + launch.inherited.abs() * site.emitter_speed;
        let bounds = site.path.grow(Vec3A::splat(compiled.shape.radius * site.scale));
        let born = MovingBounds { bounds, speed, time: site.time };
        match self.births.back_mut() {
            // Particles whose positions are not numbers are never born.
            _ if !(bounds.min + bounds.max + speed).is_finite() => {}
            Some((last, known)) if *last == version => *known = known.merge(born),
            _ => self.births.push_back((version, born)),
        }
        if compiled.effect.behaviour.is_some() || compiled.effect.has_neighbour_forces() {
            self.invalidate(version);
        }
    }

    /// Where the particles are at `time`.
    pub fn at(&self, compiled: &CompiledEffect, time: f64) -> Estimate<MovingBounds> {
        let all = self.measured.iter().chain(self.births.iter().map(|(_, born)| born));
        Estimate {
            known: all
                .map(|own| own.at(time, compiled.top_acceleration))
                .reduce(MovingBounds::merge),
            is_certain: self.invalid_since.is_none() && !self.follows_emitters,
        }
    }

    /// A box around all that is drawn at `time`. `emitter_size` is the most that an emitter scales particles by.
    pub fn drawn(
        &mut self,
        compiled: &CompiledEffect,
        time: f64,
        emitter_size: f32,
    ) -> Estimate<Aabb3d> {
        let Estimate { known, is_certain } = self.at(compiled, time);
        let known = known.map(|mut moving| {
            if let Some(trail) = &compiled.effect.look.trail {
                moving = self.with_trails(moving, trail.seconds.into());
            }
            let margin = compiled.body_radius * emitter_size * self.largest_burst_size.max(1.0)
                + compiled.stretch * moving.speed;
            moving.bounds.grow(Vec3A::splat(margin))
        });
        Estimate { known, is_certain }
    }

    /// Adds the present bounds to the history, in buckets of a quarter of a trail's length, and returns the bounds
    /// of the whole history.
    fn with_trails(&mut self, now: MovingBounds, seconds: f64) -> MovingBounds {
        self.trail_history.retain(|old| now.time - old.time < 1.5 * seconds);
        match self.trail_history.back_mut() {
            Some(latest) if now.time - latest.time < 0.25 * seconds => *latest = latest.merge(now),
            _ => self.trail_history.push_back(now),
        }
        self.trail_history.iter().copied().fold(now, MovingBounds::merge)
    }
}
