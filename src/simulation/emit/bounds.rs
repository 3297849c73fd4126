//! How many particles an instance has at most and where they are, worked out from a tally that is a few frames old
//! and the births since.

use std::collections::VecDeque;

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};
use smallvec::SmallVec;

use super::travel::Carry;
use crate::simulation::{compiled::effect::CompiledEffect, data::tally::Tally};

/// Particles that were within a box at some time, and no faster than `speed`.
#[derive(Clone, Copy)]
pub(crate) struct MovingBounds {
    pub bounds: Aabb3d,
    pub speed: f32,
    time: f64,
}

/// As [`BoundingVolume::grow`], which in a debug build panics on what is not a number.
pub(crate) fn padded(Aabb3d { min, max }: Aabb3d, by: Vec3A) -> Aabb3d {
    Aabb3d { min: min - by, max: max + by }
}

/// Grows a box along the axes that an effect's particles can move along.
fn grown(bounds: Aabb3d, by: f32, compiled: &CompiledEffect) -> Aabb3d {
    padded(bounds, Vec3A::new(by, by, if compiled.effect.planar.is_some() { 0.0 } else { by }))
}

impl MovingBounds {
    /// Where they can be later, if their effect's forces give them at most this `acceleration`. Twice the speed allows for fields and colliders
    /// that are not known here.
    fn at(self, time: f64, compiled: &CompiledEffect, acceleration: f32) -> Self {
        let since = (time - self.time).max(0.0) as f32;
        let speed = self.speed + acceleration * since;
        Self { bounds: grown(self.bounds, 2.0 * speed * since, compiled), speed, time }
    }

    /// The same particles after they were carried to another frame.
    pub(super) fn moved(self, carry: Option<Carry>) -> Self {
        carry.map_or(self, |carry| Self {
            bounds: carry.bounds(self.bounds),
            speed: self.speed * carry.stretch(),
            ..self
        })
    }

    pub(super) fn merge(self, other: Self) -> Self {
        Self {
            bounds: self.bounds.merge(&other.bounds),
            speed: self.speed.max(other.speed),
            time: self.time.min(other.time),
        }
    }
}

/// Where some particles are emitted from.
pub(super) struct BirthSite {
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

impl BirthSite {
    /// It is `None` if the positions are not numbers, since such particles are never born.
    pub fn bounds(self, compiled: &CompiledEffect) -> Option<MovingBounds> {
        let launch = compiled.effect.launch;
        let speed = (launch.fastest + compiled.shape.top_speed) * self.launch_factor.abs()
            + launch.inherited.abs() * self.emitter_speed;
        let bounds = grown(self.path, compiled.shape.radius * self.scale, compiled);
        (bounds.min + bounds.max + speed).is_finite().then_some(MovingBounds {
            bounds,
            speed,
            time: self.time,
        })
    }
}

/// An upper bound on the births of one version.
#[derive(Clone, Copy)]
pub(super) struct NewParticles {
    pub count: u32,
    /// So many more may be born in it or in any later one, as when particles that are alive already die and set off a
    /// sub-emitter. They are among the `count` or the `pending` of the version before.
    pub pending: u32,
}

impl NewParticles {
    pub fn now(count: u32) -> Self {
        Self { count, pending: 0 }
    }

    pub fn times(self, factor: u32) -> Self {
        Self {
            count: self.count.saturating_mul(factor),
            pending: self.pending.saturating_mul(factor),
        }
    }

    pub fn total(self) -> u32 {
        self.count.saturating_add(self.pending)
    }
}

/// Some particles of one version: those that were tallied in it, or those that asked to be born in it.
#[derive(Clone, Copy, Default)]
struct Cohort {
    version: u64,
    count: u32,
    /// See [`NewParticles::pending`].
    pending: u32,
    bounds: Option<MovingBounds>,
}

/// The most particles in some cohorts that follow one another.
fn most_in<'a>(mut cohorts: impl Iterator<Item = &'a Cohort>) -> u32 {
    let first = cohorts.next().map_or(0, |first| first.count.saturating_add(first.pending));
    cohorts.fold(first, |sum, later| sum.saturating_add(later.count))
}

#[derive(Default)]
pub(crate) struct InstanceBounds {
    /// The latest tally that was read back.
    measured: Cohort,
    /// The births since that.
    births: SmallVec<[Cohort; 2]>,
    /// The last version in which particles may have gone anywhere. It is cleared when the tally of that version
    /// is read back.
    invalid_since: Option<u64>,
    /// Where the particles were while their trails were laid.
    trail_history: VecDeque<MovingBounds>,
}

impl InstanceBounds {
    /// Those of particles that have been put back in this version, and were last known to be in a box.
    pub(super) fn restored(version: u64, time: f64, count: u32, known: Option<Aabb3d>) -> Self {
        let bounds = known.map(|bounds| MovingBounds { bounds, speed: 0.0, time });
        Self {
            measured: Cohort { version, count, pending: 0, bounds },
            invalid_since: Some(version),
            ..default()
        }
    }

    /// Takes in the tally of some version of the particles, whose box is first moved by `motion`.
    pub(super) fn measure(
        &mut self,
        version: u64,
        time: f64,
        tally: &Tally,
        motion: Option<Carry>,
    ) {
        if version >= self.measured.version {
            let bounds = tally.bounds().map(|bounds| {
                MovingBounds { bounds, speed: tally.top_speed(), time }.moved(motion)
            });
            self.measured = Cohort { version, count: tally.alive, pending: 0, bounds };
            self.births.retain(|born| born.version > version);
            self.invalid_since.take_if(|invalid| *invalid <= version);
        }
    }

    /// Moves all that is known of where the particles are.
    pub(super) fn move_by(&mut self, motion: Option<Carry>) {
        if motion.is_some() {
            let cohorts = self.births.iter_mut().chain([&mut self.measured]);
            let all = cohorts.flat_map(|cohort| &mut cohort.bounds).chain(&mut self.trail_history);
            all.for_each(|own| *own = own.moved(motion));
        }
    }

    /// Says that in this version particles may go anywhere.
    pub(super) fn invalidate(&mut self, version: u64) {
        self.invalid_since = self.invalid_since.max(Some(version));
    }

    /// If not, there may be particles outside its bounds, and it must not be culled.
    pub(super) fn is_certain(&self) -> bool {
        self.invalid_since.is_none()
    }

    /// The top speed in the last tally, if that found any particles.
    pub(super) fn measured_speed(&self) -> Option<f32> {
        self.measured.bounds.map(|bounds| bounds.speed)
    }

    pub(super) fn add_births(
        &mut self,
        version: u64,
        new: NewParticles,
        bounds: Option<MovingBounds>,
    ) {
        match self.births.last_mut() {
            Some(last) if last.version >= version => {
                last.count = last.count.saturating_add(new.total());
                last.bounds = last.bounds.into_iter().chain(bounds).reduce(MovingBounds::merge);
            }
            _ => {
                self.births.push(Cohort { version, count: new.count, pending: new.pending, bounds })
            }
        }
    }

    /// No more than this many would be alive if all births had found room.
    pub(super) fn most_alive(&self) -> u32 {
        self.most_alive_in(u64::MAX)
    }

    /// The same for an earlier version, which is not before that of the last tally.
    pub(super) fn most_alive_in(&self, version: u64) -> u32 {
        let births = self.births.iter().filter(|born| born.version <= version);
        self.measured.count.saturating_add(most_in(births))
    }

    pub(super) fn most_born_after(&self, version: u64) -> u32 {
        most_in(self.births.iter().filter(|born| born.version > version))
    }

    fn known(&self) -> impl Iterator<Item = MovingBounds> {
        self.measured.bounds.into_iter().chain(self.births.iter().filter_map(|born| born.bounds))
    }

    /// Where the particles can be at `time`.
    pub(super) fn at(
        &self,
        compiled: &CompiledEffect,
        time: f64,
        acceleration: f32,
    ) -> Option<MovingBounds> {
        self.known().map(|own| own.at(time, compiled, acceleration)).reduce(MovingBounds::merge)
    }

    /// The swarm's time at which the last was known of any of its particles.
    pub(crate) fn known_at(&self) -> Option<f64> {
        self.known().map(|own| own.time).reduce(f64::min)
    }

    /// Where the particles were last known to be, with no allowance for their motion since.
    pub(super) fn last_known(&self) -> Option<Aabb3d> {
        self.known().map(|own| own.bounds).reduce(|one, other| one.merge(&other))
    }

    /// Where the particles and their trails can be at `time`.
    pub(super) fn drawn(
        &mut self,
        compiled: &CompiledEffect,
        time: f64,
        acceleration: f32,
    ) -> Option<MovingBounds> {
        let moving = self.at(compiled, time, acceleration)?;
        Some(
            compiled
                .effect
                .look
                .trail
                .as_ref()
                .map_or(moving, |trail| self.with_trails(moving, trail.seconds.into())),
        )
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
