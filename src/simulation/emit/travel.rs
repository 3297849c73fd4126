//! How an instance in local space has moved with its emitter.
//!
//! Its bounds are kept as if the emitter were at one pose, its home, so they hold however late a tally comes back. The
//! home keeps its rotation, since a box grows each time that it is turned. Its position follows, for precision.

use bevy::prelude::*;

pub(super) struct Travel {
    home: Isometry3d,
    /// The poses that its particles were moved to, each with the version that did so. Only the first may be from
    /// before the last tally.
    stops: Vec<(u64, Isometry3d)>,
}

impl Travel {
    pub fn new(home: Isometry3d) -> Self {
        Self { home, stops: Vec::new() }
    }

    /// The pose that its particles were last moved to.
    pub fn followed(&self) -> Isometry3d {
        self.pose_in(u64::MAX)
    }

    pub fn follow(&mut self, version: u64, pose: Isometry3d) {
        self.stops.push((version, pose));
    }

    pub fn pose_in(&self, version: u64) -> Isometry3d {
        let stop = self.stops.iter().rev().find(|(own, _)| *own <= version);
        stop.map_or(self.home, |(_, pose)| *pose)
    }

    /// The poses of this version and of all later ones.
    pub fn poses_from(&self, version: u64) -> impl Iterator<Item = Isometry3d> {
        let later = self.stops.iter().filter(move |(own, _)| *own > version).map(|(_, pose)| *pose);
        std::iter::once(self.pose_in(version)).chain(later)
    }

    /// Moves the home to the position of a version that was tallied, and forgets the poses before. Returns that motion.
    pub fn move_home_to(&mut self, version: u64) -> Option<Isometry3d> {
        let last = self.stops.partition_point(|(own, _)| *own <= version).checked_sub(1)?;
        self.stops.drain(..last);
        let position = self.stops[0].1.translation;
        let old = std::mem::replace(&mut self.home.translation, position);
        (old != position).then(|| Isometry3d::from_translation(position - old))
    }

    /// The motion from its home to another, unless they are the same.
    pub fn out_to(&self, pose: Isometry3d) -> Option<Isometry3d> {
        (pose != self.home).then(|| pose * self.home.inverse())
    }

    pub fn home_from(&self, pose: Isometry3d) -> Option<Isometry3d> {
        self.out_to(pose).map(|motion| motion.inverse())
    }
}
