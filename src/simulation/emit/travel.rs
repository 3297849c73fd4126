//! How an instance in local space has moved with its emitter.
//!
//! Its bounds are kept as if the emitter were in one frame, its home, so they hold however late a tally comes back. The
//! home keeps its axes until the scale has changed much, since a box grows each time that it is turned. Its origin
//! follows, for precision.

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use super::frame::Frame;

/// Takes points along from one frame to another.
#[derive(Clone, Copy)]
pub(super) struct Carry {
    from: Vec3A,
    matrix: Mat3A,
    to: Vec3A,
}

impl Carry {
    pub fn by(offset: Vec3) -> Self {
        Self { from: Vec3A::ZERO, matrix: Mat3A::IDENTITY, to: offset.into() }
    }

    /// Gives `None` if the frames are the same.
    pub fn between(from: &Frame, to: &Frame) -> Option<Self> {
        (from != to).then(|| Self { from: from.origin, matrix: from.carry_to(to), to: to.origin })
    }

    /// A box around what was in another. It allows for that one's rounding, which a growing scale makes larger.
    pub fn bounds(self, bounds: Aabb3d) -> Aabb3d {
        let centre = self.to + self.matrix * (bounds.center() - self.from);
        let half_size = self.matrix.abs() * (bounds.half_size() + f32::EPSILON * self.from.abs());
        Aabb3d { min: centre - half_size, max: centre + half_size }
    }

    /// About the most that it lengthens a vector by.
    pub fn stretch(self) -> f32 {
        (0..3).map(|axis| self.matrix.col(axis).length()).fold(0.0, f32::max)
    }
}

pub(super) struct Travel {
    pub home: Frame,
    /// The frame that its particles are drawn in, and go to once the emitter is gone.
    pub shown: Frame,
    /// The swarm's seconds by which the steps are behind that.
    pub seconds_behind: f32,
    /// The one that they were drawn in last.
    pub last_shown: Frame,
    /// Its emitter has jumped since its particles were last moved.
    pub has_jumped: bool,
    /// The frames that its particles were moved to, each with the version that did so. Only the first may be from
    /// before the last tally.
    stops: Vec<(u64, Frame)>,
}

impl Travel {
    pub fn new(home: Frame, shown: Frame) -> Self {
        Self {
            home,
            shown,
            seconds_behind: 0.0,
            last_shown: shown,
            has_jumped: false,
            stops: Vec::new(),
        }
    }

    /// Moves all its frames with the world's origin.
    pub fn shift(&mut self, offset: Vec3) {
        let stops = self.stops.iter_mut().map(|(_, frame)| frame);
        stops
            .chain([&mut self.home, &mut self.shown, &mut self.last_shown])
            .for_each(|frame| frame.origin += Vec3A::from(offset));
    }

    /// The frame that its particles were last moved to.
    pub fn followed(&self) -> &Frame {
        self.frame_in(u64::MAX)
    }

    /// The frame after a step with no emitter to lead it. It reaches the shown one when the colliders that moved along do.
    pub fn coast(&mut self, seconds: f32) -> Frame {
        let behind = self.seconds_behind;
        self.seconds_behind = (behind - seconds).max(0.0);
        if seconds >= behind || *self.followed() == self.shown {
            return self.shown;
        }
        self.followed().towards(self.shown, seconds / behind)
    }

    pub fn follow(&mut self, version: u64, frame: Frame) {
        if frame != *self.followed() {
            self.stops.push((version, frame));
        }
    }

    pub fn frame_in(&self, version: u64) -> &Frame {
        let stop = self.stops.iter().rev().find(|(own, _)| *own <= version);
        stop.map_or(&self.home, |(_, frame)| frame)
    }

    /// The frames of this version and of all later ones.
    pub fn frames_from(&self, version: u64) -> impl Iterator<Item = &Frame> {
        let later =
            self.stops.iter().filter(move |(own, _)| *own > version).map(|(_, frame)| frame);
        std::iter::once(self.frame_in(version)).chain(later)
    }

    /// Moves the home to the frame of a version that was tallied, and forgets the frames before. Returns that motion.
    pub fn move_home_to(&mut self, version: u64) -> Option<Carry> {
        let last = self.stops.partition_point(|(own, _)| *own <= version).checked_sub(1)?;
        self.stops.drain(..last);
        let (old, tallied) = (self.home, self.stops[0].1);
        let keeps_axes = [(&old, &tallied), (&tallied, &old)]
            .into_iter()
            .all(|(from, to)| Carry::between(from, to).is_none_or(|carry| carry.stretch() < 1.25));
        self.home = if keeps_axes { old } else { tallied };
        self.home.origin = tallied.origin;
        Carry::between(&old, &self.home)
    }
}
