//! The shapes of probes, tested against points and boxes as in `search.wgsl`.

use bevy::prelude::*;

use crate::octree::query::probe::{Encoded, FAR};

const SLACK: f32 = 1.000_002;

/// What a probe looks for.
pub(super) trait Region: Copy {
    /// A distance along a ray, or else its square. It is negative for a point that is not inside.
    fn key_of(self, position: Vec3A) -> f32;
    /// Whether a box may hold points within `reach`, and whether it surely holds no others.
    fn verdict(self, low: Vec3A, high: Vec3A, reach: f32) -> (bool, bool);
}

#[derive(Clone, Copy)]
pub(super) struct Ball(pub Vec3A);

impl Region for Ball {
    fn key_of(self, position: Vec3A) -> f32 {
        position.distance_squared(self.0)
    }

    fn verdict(self, low: Vec3A, high: Vec3A, reach: f32) -> (bool, bool) {
        let (below, above) = (low - self.0, high - self.0);
        let meets = below.max(-above).max(Vec3A::ZERO).length_squared() <= reach * SLACK;
        (meets, meets && below.abs().max(above.abs()).length_squared() * SLACK < reach)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Block(pub Vec3A, pub Vec3A);

impl Block {
    pub fn of(probe: &Encoded) -> Self {
        Self(probe.first.into(), probe.second.into())
    }

    pub fn holds(self, position: Vec3A) -> bool {
        (position.cmpge(self.0) & position.cmple(self.1)).all()
    }
}

impl Region for Block {
    fn key_of(self, position: Vec3A) -> f32 {
        if self.holds(position) { position.distance_squared(0.5 * (self.0 + self.1)) } else { -1.0 }
    }

    fn verdict(self, low: Vec3A, high: Vec3A, reach: f32) -> (bool, bool) {
        let is_whole = reach >= FAR * FAR / SLACK && (low.cmpge(self.0) & high.cmple(self.1)).all();
        ((high.cmpge(self.0) & low.cmple(self.1)).all(), is_whole)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Beam {
    origin: Vec3A,
    direction: Vec3A,
    radius: f32,
}

impl Beam {
    pub fn of(probe: &Encoded) -> Self {
        Self { origin: probe.first.into(), direction: probe.second.into(), radius: probe.radius }
    }
}

impl Region for Beam {
    fn key_of(self, position: Vec3A) -> f32 {
        let (offset, squared) = (position - self.origin, self.radius * self.radius);
        let along = offset.dot(self.direction);
        let inside = squared - (offset - along * self.direction).length_squared();
        match () {
            () if offset.length_squared() <= squared => 0.0,
            () if inside >= 0.0 && along > 0.0 => (along - inside.sqrt()).max(0.0),
            () => -1.0,
        }
    }

    fn verdict(self, low: Vec3A, high: Vec3A, reach: f32) -> (bool, bool) {
        let (below, above) = (low - self.origin, high - self.origin);
        let margin =
            self.radius * SLACK + (SLACK - 1.0) * below.abs().max(above.abs()).element_sum();
        let is_parallel = self.direction.abs().cmplt(Vec3A::splat(1e-12));
        let inverse = Vec3A::select(is_parallel, Vec3A::ONE, self.direction).recip();
        let (one, other) = ((below - margin) * inverse, (above + margin) * inverse);
        let alongside =
            Vec3A::select(one.max(-other).cmple(Vec3A::ZERO), Vec3A::splat(FAR), Vec3A::NEG_ONE);
        let enter = Vec3A::select(is_parallel, Vec3A::ZERO, one.min(other)).max_element();
        let leave = Vec3A::select(is_parallel, alongside, one.max(other)).min_element();
        (enter.max(0.0) <= leave.min(reach), false)
    }
}
