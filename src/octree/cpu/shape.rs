//! The shapes of probes, tested against points and boxes as in `search.wgsl`.

use bevy::prelude::*;

use crate::octree::query::probe::{EncodedProbe, FAR, squared_reach};

/// A margin on tests of boxes, so that rounding never makes a node disagree with its points.
const SLACK: f32 = 1.000_002;

/// The result of testing a node's bounding box against the shape of a search.
pub(super) struct BoxTest {
    /// The box may hold points of the shape.
    pub overlaps: bool,
    /// All points in the box are surely in the shape.
    pub is_contained: bool,
}

/// The region that a probe searches.
pub(super) trait QueryShape: Copy {
    /// The key by which a point is ranked: its distance along a ray, or else its squared distance
    /// from the centre. It is negative for a point outside the shape.
    fn key_of(self, position: Vec3A) -> f32;
    /// Tests a bounding box against the part of the shape whose keys are at most `reach`.
    fn test_box(self, low: Vec3A, high: Vec3A, reach: f32) -> BoxTest;

    /// Whether a point is in the part of the shape whose keys are at most `reach`.
    fn holds(self, position: Vec3A, reach: f32) -> bool {
        (0.0..=reach).contains(&self.key_of(position))
    }
}

#[derive(Clone, Copy)]
pub(super) struct SphereShape {
    pub centre: Vec3A,
}

impl QueryShape for SphereShape {
    fn key_of(self, position: Vec3A) -> f32 {
        position.distance_squared(self.centre)
    }

    fn test_box(self, low: Vec3A, high: Vec3A, reach: f32) -> BoxTest {
        let (below, above) = (low - self.centre, high - self.centre);
        let overlaps = below.max(-above).max(Vec3A::ZERO).length_squared() <= reach * SLACK;
        let is_contained =
            overlaps && below.abs().max(above.abs()).length_squared() * SLACK < reach;
        BoxTest { overlaps, is_contained }
    }
}

#[derive(Clone, Copy)]
pub(super) struct BoxShape {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl BoxShape {
    pub fn of(probe: &EncodedProbe) -> Self {
        Self { min: probe.first.into(), max: probe.second.into() }
    }

    pub fn contains(self, position: Vec3A) -> bool {
        (position.cmpge(self.min) & position.cmple(self.max)).all()
    }

    pub fn overlaps(self, low: Vec3A, high: Vec3A) -> bool {
        (high.cmpge(self.min) & low.cmple(self.max)).all()
    }
}

impl QueryShape for BoxShape {
    fn key_of(self, position: Vec3A) -> f32 {
        if self.contains(position) {
            position.distance_squared(0.5 * (self.min + self.max))
        } else {
            -1.0
        }
    }

    fn test_box(self, low: Vec3A, high: Vec3A, reach: f32) -> BoxTest {
        let ball = SphereShape { centre: 0.5 * (self.min + self.max) }.test_box(low, high, reach);
        BoxTest {
            overlaps: ball.overlaps && self.overlaps(low, high),
            is_contained: ball.is_contained && self.contains(low) && self.contains(high),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct RayShape {
    origin: Vec3A,
    direction: Vec3A,
    radius: f32,
    /// The squared distance up to which a point holds the origin.
    squared_radius: f32,
}

impl RayShape {
    pub fn of(probe: &EncodedProbe) -> Self {
        Self {
            origin: probe.first.into(),
            direction: probe.second.into(),
            radius: probe.radius,
            squared_radius: squared_reach(probe.radius),
        }
    }
}

impl QueryShape for RayShape {
    fn key_of(self, position: Vec3A) -> f32 {
        let offset = position - self.origin;
        let squared = self.radius * self.radius;
        let along = offset.dot(self.direction);
        let inside = squared - (offset - along * self.direction).length_squared();
        match () {
            () if offset.length_squared() <= self.squared_radius => 0.0,
            () if inside >= 0.0 && along > 0.0 => (along - inside.sqrt()).max(0.0),
            () => -1.0,
        }
    }

    fn test_box(self, low: Vec3A, high: Vec3A, reach: f32) -> BoxTest {
        // This is the slab test, on the box grown by the radius.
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
        BoxTest { overlaps: enter.max(0.0) <= leave.min(reach), is_contained: false }
    }
}
