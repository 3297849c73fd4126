//! Where colliders move in this frame, for choosing when particles beside them are born.

use std::cell::OnceCell;

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};
use smallvec::SmallVec;

use super::{
    slots::{PlacedCollider, Slots},
    state::Scene,
};
use crate::simulation::colliders::{built::ShapeMotion, sweep::SweptSphere};

/// A point is on a collider's surface up to a depth of this share of the way that the collider goes in the frame.
const SURFACE_DEPTH: f32 = 0.02;

/// A collider that moves.
struct Mover<'a> {
    slots: &'a Slots,
    placed: &'a PlacedCollider,
    /// How far it goes, and a box around all that it comes as near to as that.
    travel: f32,
    reach: Aabb3d,
}

impl<'a> Mover<'a> {
    fn of(slots: &'a Slots, placed: &'a PlacedCollider) -> Option<Self> {
        let poses @ [from, to] = [placed.poses.last_step(), placed.poses.shown];
        (from != to).then_some(())?;
        let parts = placed.shape.pack(ShapeMotion::rigid(poses, placed.stretch), |_| 0);
        let swept = parts.map(|(_, bounds)| bounds).reduce(|one, other| one.merge(&other))?;
        let travel = from.translation.distance(to.translation);
        Some(Self { slots, placed, travel, reach: swept.grow(Vec3A::splat(travel)) })
    }

    /// Whether a place is well inside it while it has some pose.
    fn covers(&self, place: Vec3, pose: Isometry3d) -> bool {
        let (data, motion) = (&self.slots.data, ShapeMotion::rigid([pose; 2], self.placed.stretch));
        self.placed.shape.pack(motion, |own| data.first_entry(own)).any(|(record, _)| {
            let pose = record.pose_at(0.0);
            let point =
                SweptSphere::new(pose.to_local(place), Vec3::ZERO, 0.0, place, pose.rotation);
            record
                .shape()
                .sweep(&point, &data.placed)
                .is_some_and(|hit| -hit.gap > hit.skin + SURFACE_DEPTH * self.travel)
        })
    }
}

/// Use it before the frame's steps. It costs nothing until it is asked.
pub(crate) struct Movers<'a> {
    scene: &'a Scene,
    found: OnceCell<Vec<Mover<'a>>>,
}

impl<'a> Movers<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        Self { scene, found: OnceCell::new() }
    }

    /// Those on some layers that are near a place, if there are any.
    pub fn near(&self, layers: u32, place: Vec3) -> Option<NearMovers<'_, 'a>> {
        (layers != 0).then_some(())?;
        let all = self.found.get_or_init(|| {
            self.scene
                .awake_colliders()
                .filter_map(|own| Mover::of(&self.scene.slots, own))
                .collect()
        });
        let near = all.iter().filter(|mover| {
            mover.placed.layers & layers != 0 && mover.reach.closest_point(place) == place.into()
        });
        Some(NearMovers { place, movers: near.collect() }).filter(|near| !near.movers.is_empty())
    }
}

/// The moving colliders near one place.
pub(crate) struct NearMovers<'m, 'a> {
    place: Vec3,
    movers: SmallVec<[&'m Mover<'a>; 4]>,
}

impl NearMovers<'_, '_> {
    /// The most seconds by which they are followed late.
    pub fn lag(&self) -> f32 {
        self.movers.iter().map(|mover| mover.placed.poses.lag).fold(0.0, f32::max)
    }

    /// Whether the place is inside one, as the game has left them in this frame.
    pub fn cover_now(&self) -> bool {
        self.movers.iter().any(|mover| mover.covers(self.place, mover.placed.poses.shown))
    }

    /// The same at some share of the frame, or else after the last step before it.
    pub fn cover_at(&self, share: Option<f32>) -> bool {
        self.movers.iter().any(|mover| {
            let poses = &mover.placed.poses;
            mover.covers(self.place, share.map_or(poses.last_step(), |share| poses.path.at(share)))
        })
    }
}
