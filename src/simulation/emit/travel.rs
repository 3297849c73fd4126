//! How an instance in local space has moved with its emitter.
//!
//! Its bounds are kept as if the emitter had stayed at its first pose, so they hold however late a tally comes back.

use bevy::prelude::*;

pub(super) struct Travel {
    home: Isometry3d,
    /// The poses that its particles were moved to, each with the version that did so. Only the first may be from
    /// before the last tally.
    stops: Vec<(u64, Isometry3d)>,
}

impl Travel {
    pub fn from(home: Isometry3d) -> Self {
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

    /// Forgets the poses that no later tally can be of.
    pub fn forget_before(&mut self, version: u64) {
        let past = self.stops.partition_point(|(own, _)| *own <= version);
        self.stops.drain(..past.saturating_sub(1));
    }

    /// The motion from its first pose to another, unless they are the same.
    pub fn out_to(&self, pose: Isometry3d) -> Option<Isometry3d> {
        (pose != self.home).then(|| pose * self.home.inverse())
    }

    pub fn home_from(&self, pose: Isometry3d) -> Option<Isometry3d> {
        self.out_to(pose).map(|motion| motion.inverse())
    }
}
