//! The shapes of probes, tested against points and boxes as in `search.wgsl`.

use std::ops::Range;

use bevy::prelude::*;

use super::{CpuOctree, ties::is_crowded_spot};
use crate::octree::query::encoded::{EncodedProbe, FAR, squared_reach};

/// A margin on tests of boxes, so that rounding never makes a node disagree with its points.
pub(super) const SLACK: f32 = 1.000_002;

/// The result of testing a node's bounding box against the shape of a search.
pub(super) struct BoxTest {
    /// The box may hold points of the shape.
    pub overlaps: bool,
    /// All points in the box are surely in the shape.
    pub is_contained: bool,
}

impl BoxTest {
    pub const OUTSIDE: Self = Self { overlaps: false, is_contained: false };
}

/// What a walk asks of a probe about the points and the nodes of a tree. Keys are as in [`QueryShape`].
pub(super) trait TreeTest: Copy {
    fn key_at(self, tree: &CpuOctree, slot: usize) -> f32;
    fn keys(self, tree: &CpuOctree, slots: Range<usize>) -> impl ExactSizeIterator<Item = f32>;
    /// The key of the point that `probe` leaves out.
    fn key_of_excluded(self, probe: &EncodedProbe) -> f32;
    /// Whether a node is a crowded spot whose points all have the same key.
    fn has_one_key(self, tree: &CpuOctree, node: usize) -> bool;
    /// Tests a node against the part of the shape whose keys are at most `reach`.
    fn test_node(self, tree: &CpuOctree, node: usize, reach: f32) -> BoxTest;
}

impl<S: QueryShape> TreeTest for S {
    fn key_at(self, tree: &CpuOctree, slot: usize) -> f32 {
        self.key_of(Vec3A::from_vec4(tree.points[slot]))
    }

    fn keys(self, tree: &CpuOctree, slots: Range<usize>) -> impl ExactSizeIterator<Item = f32> {
        tree.points[slots].iter().map(move |&point| self.key_of(Vec3A::from_vec4(point)))
    }

    fn key_of_excluded(self, probe: &EncodedProbe) -> f32 {
        self.key_of(probe.excluded_position.into())
    }

    fn has_one_key(self, tree: &CpuOctree, node: usize) -> bool {
        is_crowded_spot(&tree.boxes[node])
    }

    fn test_node(self, tree: &CpuOctree, node: usize, reach: f32) -> BoxTest {
        self.test_box(tree.boxes[node].low.into(), tree.boxes[node].high.into(), reach)
    }
}

/// The region that a plain probe searches.
pub(super) trait QueryShape: Copy {
    /// The key by which a point is ranked: its distance along a ray, or else its squared distance
    /// from the centre. It is negative for a point outside the shape.
    fn key_of(self, position: Vec3A) -> f32;
    /// Tests a bounding box against the part of the shape whose keys are at most `reach`.
    fn test_box(self, low: Vec3A, high: Vec3A, reach: f32) -> BoxTest;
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
        Self::new(probe.first, probe.second, probe.radius)
    }

    pub fn new(origin: Vec3, direction: Vec3, radius: f32) -> Self {
        let squared_radius = squared_reach(radius);
        Self { origin: origin.into(), direction: direction.into(), radius, squared_radius }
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
