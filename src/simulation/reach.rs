//! A box that surely holds a swarm now, from bounds that are a few frames old and the births since.

use std::collections::VecDeque;

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use super::loaded::Loaded;

/// Particles that were within a box at some time.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub bounds: Aabb3d,
    pub speed: f32,
    time: f64,
}

impl Region {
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

#[derive(Default)]
pub(crate) struct Reach {
    /// The latest bounds that came back.
    seen: Option<Region>,
    /// The births of each version of the pool since.
    births: VecDeque<(u64, Region)>,
    /// The last version in which particles may have gone anywhere, unless that has come back.
    lost_in: Option<u64>,
    /// Where the particles were while their trails were laid.
    past: VecDeque<Region>,
    pub(super) largest_stamp: f32,
    /// Their emitter has moved them since the last step.
    pub(super) is_carried: bool,
}

impl Reach {
    pub(super) fn learn(&mut self, version: u64, time: f64, bounds: Option<Aabb3d>, speed: f32) {
        self.seen = bounds.map(|bounds| Region { bounds, speed, time });
        self.births.retain(|(born, _)| *born > version);
        self.lost_in.take_if(|lost| *lost <= version);
    }

    pub(super) fn lose_track(&mut self, version: u64) {
        self.lost_in = Some(version);
    }

    /// `path` holds the emitter. The speeds are the factor on the launch, and the emitter's own.
    pub(super) fn add_births(
        &mut self,
        loaded: &Loaded,
        version: u64,
        time: f64,
        path: Aabb3d,
        scale: f32,
        speeds: (f32, f32),
    ) {
        let launch = loaded.effect.launch;
        let speed = (launch.fastest + loaded.shape.top_speed) * speeds.0.abs()
            + launch.inherited.abs() * speeds.1;
        let region =
            Region { bounds: path.grow(Vec3A::splat(loaded.shape.radius * scale)), speed, time };
        match self.births.back_mut() {
            // Those that are not numbers are never born.
            _ if !(region.bounds.min + region.bounds.max + speed).is_finite() => {}
            Some((last, known)) if *last == version => *known = known.merge(region),
            _ => self.births.push_back((version, region)),
        }
        if loaded.effect.behaviour.is_some() || loaded.effect.is_pushed() {
            self.lose_track(version);
        }
    }

    /// Where the particles are at `time`, as far as is known.
    pub(crate) fn region(&self, loaded: &Loaded, time: f64) -> Option<Region> {
        let regions = self.seen.iter().chain(self.births.iter().map(|(_, region)| region));
        regions.map(|region| region.at(time, loaded.top_acceleration)).reduce(Region::merge)
    }

    pub(crate) fn is_sure(&self) -> bool {
        self.lost_in.is_none() && !self.is_carried
    }

    /// A box around all that is drawn at `time`. `largest_row` is the most that an emitter scales by.
    pub(super) fn drawn(&mut self, loaded: &Loaded, time: f64, largest_row: f32) -> Option<Aabb3d> {
        let mut region = self.region(loaded, time)?;
        if let Some(trail) = &loaded.effect.trail {
            let seconds = f64::from(trail.seconds);
            self.past.retain(|old| time - old.time < 1.5 * seconds);
            match self.past.back_mut() {
                Some(latest) if time - latest.time < 0.25 * seconds => {
                    *latest = latest.merge(region)
                }
                _ => self.past.push_back(region),
            }
            region = self.past.iter().copied().fold(region, Region::merge);
        }
        let margin = loaded.body_radius * largest_row * self.largest_stamp.max(1.0)
            + loaded.stretch * region.speed;
        Some(region.bounds.grow(Vec3A::splat(margin)))
    }
}
