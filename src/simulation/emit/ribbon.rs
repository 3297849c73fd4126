//! Follows the emitter of a ribbon along a smooth curve, and numbers the strands that it lays.
//!
//! An entity's pose is known once in a frame. Straight lines between those would show as corners on a fast swing.

use std::collections::VecDeque;

use bevy::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    effect::Effect,
    simulation::{
        data::{spawn::Spawn, strip::StripEnd},
        time::pose_history::FramePath,
    },
};

/// A sharper turn between two poses is a bounce, and no curve.
const SHARPEST_TURN: f32 = 2.0;
/// The curve leaves its chord at no more than this angle.
const MOST_BULGE: f32 = 0.9;
/// The cosine of the largest angle between a blade and the way to the pivot of its swing.
const IN_LINE: f32 = 0.8;
/// Poses are kept for this many seconds, and as far as steps are longer than that, for a step.
const HISTORY_SECONDS: f64 = 0.1;
const MOST_POSES: usize = 256;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RibbonPath {
    /// The swarm's seconds for which the emitter has been followed, as of this frame.
    clock: f64,
    /// Its recent poses with their times, the oldest first.
    #[serde(with = "saved_poses")]
    poses: VecDeque<(f64, Isometry3d)>,
    /// It has started, jumped or laid nothing in this frame.
    pub is_broken: bool,
    /// Its particles are in local space, and so its last birth is.
    is_local: bool,
    strand: u32,
    last_birth: Option<Birth>,
}

mod saved_poses {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Isometry3d, VecDeque};
    use crate::simulation::time::saved::SavedPose;

    pub fn serialize<S: Serializer>(
        poses: &VecDeque<(f64, Isometry3d)>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(poses.iter().map(|&(time, pose)| (time, SavedPose::from(pose))))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<VecDeque<(f64, Isometry3d)>, D::Error> {
        Ok(Vec::<(f64, SavedPose)>::deserialize(from)?
            .into_iter()
            .map(|(time, pose)| (time, pose.into()))
            .collect())
    }
}

/// The last particle of the present strand.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Birth {
    time: f64,
    position: Vec3,
    distance: f32,
}

/// The way after some share of an arc with this chord. The arc turns about `axis`, and leaves the chord at the angle `bulge`.
fn along_arc(chord: Vec3A, axis: Vec3A, bulge: f32, share: f32) -> Vec3A {
    let bulge = bulge.clamp(1e-4, MOST_BULGE);
    let turn = Quat::from_axis_angle(axis.into(), -bulge * (1.0 - share));
    turn * chord * ((bulge * share).sin() / bulge.sin())
}

/// A point at some share of the way between two poses, if those are of a swing: a turn about a pivot that lies about in
/// line with the emitter's axis `blade`.
fn on_swing([start, end]: [Isometry3d; 2], blade: Vec3, share: f32) -> Option<Vec3A> {
    let turn = end.rotation * start.rotation.inverse();
    let (axis, angle) = (turn * turn.w.signum()).to_axis_angle();
    let (axis, way) = (Vec3A::from(axis), end.translation - start.translation);
    let rise = axis * way.dot(axis);
    let to_pivot = axis.cross(way).try_normalize()?;
    let blade = start.rotation.slerp(end.rotation, 0.5) * Vec3A::from(blade);
    (to_pivot.dot(blade).abs() > IN_LINE)
        .then(|| start.translation + rise * share + along_arc(way - rise, axis, 0.5 * angle, share))
}

/// A point at some share of the way from `start` to `end`, on the circle through those and `before`.
fn on_arc([before, start, end]: [Vec3A; 3], share: f32) -> Vec3A {
    let (earlier, chord) = (start - before, end - start);
    let Some(axis) = earlier
        .cross(chord)
        .try_normalize()
        .filter(|_| earlier.angle_between(chord) < SHARPEST_TURN)
    else {
        return start + chord * share;
    };
    // The angle between a chord and the tangent is that which the chord subtends at any other point of the circle.
    start + along_arc(chord, axis, earlier.angle_between(end - before), share)
}

impl RibbonPath {
    /// The seed keeps its strands apart from those that an earlier emitter on the same entity has left.
    pub(super) fn new(seed: u32, is_local: bool) -> Self {
        let strand = seed % u32::MAX;
        Self { clock: 0.0, poses: default(), is_broken: false, is_local, strand, last_birth: None }
    }

    /// Takes in a frame of `elapsed` seconds. `path` is given while the emitter runs.
    pub(super) fn begin_frame(&mut self, path: Option<&FramePath>, elapsed: f64, step: f64) {
        if std::mem::take(&mut self.is_broken) {
            self.break_strand();
            self.poses.clear();
        }
        self.clock += elapsed;
        let oldest = self.clock - elapsed - step.max(HISTORY_SECONDS);
        while self.poses.len() > MOST_POSES
            || self.poses.get(2).is_some_and(|(time, _)| *time < oldest)
        {
            self.poses.pop_front();
        }
        for (share, pose) in path.into_iter().flat_map(FramePath::knots) {
            let time = self.clock - f64::from(1.0 - share) * elapsed;
            self.poses.pop_back_if(|(last, _)| *last >= time);
            self.poses.push_back((time, pose));
        }
    }

    /// Moves it with the world's origin.
    pub(super) fn shift(&mut self, offset: Vec3) {
        self.poses.iter_mut().for_each(|(_, pose)| pose.translation += Vec3A::from(offset));
        self.last_birth
            .iter_mut()
            .filter(|_| !self.is_local)
            .for_each(|birth| birth.position += offset);
    }

    fn break_strand(&mut self) {
        // The highest number stands for none.
        self.strand = self.strand.wrapping_add(1) % u32::MAX;
        self.last_birth = None;
    }

    /// The emitter's pose this many seconds before the frame's time.
    pub(super) fn pose(&self, effect: &Effect, ago: f64) -> Option<Isometry3d> {
        let time = self.clock - ago;
        let next = self.poses.partition_point(|(own, _)| *own < time);
        let Some((&(start_time, start), &(end_time, end))) =
            next.checked_sub(1).and_then(|last| self.poses.get(last)).zip(self.poses.get(next))
        else {
            return self.poses.get(next).or(self.poses.back()).map(|(_, pose)| *pose);
        };
        let before = next.checked_sub(2).map_or(start, |index| self.poses[index].1);
        let share = ((time - start_time) / (end_time - start_time)) as f32;
        // From rest, there is no earlier point to bend the curve.
        let blade = effect.look.ribbon().and_then(|ribbon| ribbon.axis);
        let position = (blade.filter(|_| before.translation == start.translation))
            .and_then(|blade| on_swing([start, end], effect.pose.rotation * blade, share))
            .unwrap_or_else(|| on_arc([before, start, end].map(|pose| pose.translation), share));
        Some(Isometry3d::new(position, start.rotation.slerp(end.rotation, share)))
    }

    /// The way along the strand to a particle that is born at this time and place. It counts the launch too, since that
    /// draws a ribbon out of an emitter that stands still.
    fn distance_to(&self, time: f64, position: Vec3, speed: f32) -> f32 {
        self.last_birth.map_or(0.0, |last| {
            last.distance
                + last.position.distance(position).hypot(speed * (time - last.time) as f32)
        })
    }

    /// Gives a spawn of one particle, which is born `ago` seconds before the frame's time, its strand.
    pub(super) fn join(&mut self, effect: &Effect, spawn: &mut Spawn, ago: f64) {
        let time = self.clock - ago;
        let rest = f64::from(effect.cycle.rest - effect.cycle.rest_spread);
        let spacing = f64::from(effect.rate.0).recip().min(f64::from(effect.cycle.seconds));
        if rest > 0.0
            && self.last_birth.is_some_and(|last| time - last.time > rest.max(1.01 * spacing))
        {
            self.break_strand();
        }
        let distance = self.distance_to(time, spawn.end, spawn.speed * effect.launch.mean_speed());
        self.last_birth = Some(Birth { time, position: spawn.end, distance });
        (spawn.strand, spawn.distance) = (self.strand, distance);
    }

    /// The end of its present strand, for an emitter with this pose and this factor on the speed of its launch.
    pub(super) fn end(&self, effect: &Effect, pose: Isometry3d, speed: f32) -> Option<StripEnd> {
        self.last_birth?;
        let position = pose.translation.into();
        let distance = self.distance_to(self.clock, position, speed * effect.launch.mean_speed());
        let end = StripEnd {
            position,
            strand: self.strand,
            rotation: pose.rotation,
            distance,
            ..StripEnd::NONE
        };
        Some(end).filter(|_| position.is_finite())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_through_three_points_of_a_circle_is_that_circle() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let tilt =
                Quat::from_scaled_axis(Vec3::new(random.f32(), random.f32(), random.f32()) * 3.0);
            let point =
                |angle: f32| tilt * Vec3A::new(angle.cos(), angle.sin(), 0.0) * 2.0 + Vec3A::X;
            let (back, ahead, share) =
                (0.05 + random.f32(), 0.05 + 1.5 * random.f32(), random.f32());
            let found = on_arc([-back, 0.0, ahead].map(point), share);
            assert!(found.abs_diff_eq(point(ahead * share), 2e-3), "{back} {ahead} {share}");
        }
        let back_and_forth = [Vec3A::ZERO, Vec3A::X, Vec3A::Y * 0.01];
        assert_eq!(on_arc(back_and_forth, 0.5), Vec3A::new(0.5, 0.005, 0.0));
    }
}
