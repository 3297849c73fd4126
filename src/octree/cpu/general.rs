//! The shapes of general probes, tested against balls and nodes as in `shapes.wgsl`, which explains the geometry.

use std::ops::Range;

use bevy::prelude::*;

use super::{
    CpuOctree,
    shape::{BoxTest, QueryShape, RayShape, SLACK, TreeTest},
    ties::is_crowded_spot,
};
use crate::octree::query::encoded::{EncodedProbe, FAR, ProbeShape};

/// Turns the offsets of a frustum's four sides from a position into distances outwards.
const OUTWARDS: Vec4 = vec4(1.0, 1.0, -1.0, -1.0);

impl ProbeShape {
    /// A factor on positions, which is 0 on an axis that it ignores.
    pub(super) fn measured_axes(&self) -> Vec3A {
        vec3a(1.0, 1.0, f32::from(!self.has(Self::IGNORES_Z)))
    }

    fn seen_radius(&self, radius: f32) -> f32 {
        if self.has(Self::IGNORES_RADII) { 0.0 } else { radius }
    }

    /// The ray that meets the centres of the balls of this radius that it meets.
    fn widened_ray(&self, radius: f32) -> RayShape {
        RayShape::new(self.origin, self.direction, self.radius + radius)
    }

    /// The distance from a cone. Within its angle it is negative, and the distance to its side.
    fn cone_gap(&self, offset: Vec3A) -> f32 {
        let (direction, [cosine, sine, ..]) = (Vec3A::from(self.direction), self.slopes.to_array());
        let along = offset.dot(direction);
        let across = (offset - along * direction).length();
        let outward = across * cosine - along * sine;
        let ahead = along * cosine + across * sine;
        if outward <= 0.0 && (along >= 0.0 || cosine <= 0.0) {
            -vec2(outward, ahead.min(0.0)).length()
        } else {
            vec2(outward, ahead - ahead.clamp(0.0, self.radius)).length()
        }
    }

    fn in_frustum_axes(&self, offset: Vec3A) -> Vec3 {
        [self.right, self.up, self.direction].map(|axis| offset.dot(axis.into())).into()
    }

    fn beyond_sides(&self, local: Vec3) -> Vec4 {
        let sides = Vec4::from((self.low.xy(), self.high.xy()));
        (sides + self.slopes * local.z - local.xyxy()) * OUTWARDS
    }

    /// The greatest signed distance from any of a frustum's planes.
    fn frustum_gap(&self, local: Vec3) -> f32 {
        let sides = self.beyond_sides(local) / (1.0 + self.slopes * self.slopes).map(f32::sqrt);
        sides.max_element().max(self.low.z - local.z).max(local.z - self.high.z)
    }

    fn squared_frustum_distance(&self, local: Vec3) -> f32 {
        let (beyond, rates) = (self.beyond_sides(local), self.slopes * OUTWARDS);
        let (pulls, weights) = (beyond * rates, rates * rates);
        let from_section = |shift: f32| {
            let z = shift.max(self.low.z - local.z).min(self.high.z - local.z);
            let beyond = beyond + rates * z;
            beyond
                .xy()
                .max(beyond.zw())
                .clamp(Vec2::ZERO, Vec2::splat(FAR))
                .extend(z)
                .length_squared()
        };
        let terms = |axis: usize| {
            [Vec2::ZERO, vec2(pulls[axis], weights[axis]), vec2(pulls[axis + 2], weights[axis + 2])]
        };
        let sums = terms(0).into_iter().flat_map(|x| terms(1).map(|y| x + y));
        sums.map(|sum| from_section(-sum.x / (1.0 + sum.y))).fold(f32::INFINITY, f32::min)
    }

    /// The key of a ball, which is negative if it does not touch the shape.
    fn key_of_ball(&self, centre: Vec3A, radius: f32) -> f32 {
        let (position, radius) = (centre * self.measured_axes(), self.seen_radius(radius));
        let offset = position - Vec3A::from(self.origin);
        let touches = match self.kind {
            Self::RAY => return self.widened_ray(radius).key_of(position),
            Self::BOX => {
                let outside = (position - position.clamp(self.low.into(), self.high.into())).abs();
                outside.max_element() <= radius && outside.length_squared() <= radius * radius
            }
            Self::CONE => self.cone_gap(offset) <= radius,
            Self::FRUSTUM => {
                let local = self.in_frustum_axes(offset);
                let gap = self.frustum_gap(local);
                gap <= 0.0
                    || (gap <= radius && self.squared_frustum_distance(local) <= radius * radius)
            }
            _ => true,
        };
        match touches {
            false => -1.0,
            true if radius == 0.0 => offset.length_squared(),
            true => (offset.length() - radius).max(0.0).powi(2),
        }
    }

    /// Tests the box around the centres of balls whose radii are at most `radius`.
    fn test_box_of_balls(&self, low: Vec3, high: Vec3, radius: f32, reach: f32) -> BoxTest {
        let [low, high] = [low, high].map(|corner| Vec3A::from(corner) * self.measured_axes());
        let radius = self.seen_radius(radius);
        if self.kind == Self::RAY {
            return self.widened_ray(radius).test_box(low, high, reach);
        }
        let [below, above] = [low, high].map(|corner| corner - Vec3A::from(self.origin));
        let nearest = (below.max(-above).max(Vec3A::ZERO).length() / SLACK - radius).max(0.0);
        let farthest = below.abs().max(above.abs()).length_squared();
        if nearest * nearest > reach * SLACK {
            return BoxTest::OUTSIDE;
        }
        let (overlaps, is_contained) = match self.kind {
            Self::SPHERE => (true, true),
            Self::BOX => {
                let (min, max) = (Vec3A::from(self.low), Vec3A::from(self.high));
                let gap = (min - high).max(low - max).max_element();
                (gap <= radius, (low.cmpge(min) & high.cmple(max)).all())
            }
            _ => {
                let middle = 0.5 * (below + above);
                let size = 0.5 * above.distance(below) + 4.0 * (SLACK - 1.0) * farthest.sqrt();
                let gap = match self.kind {
                    Self::CONE => self.cone_gap(middle),
                    _ => self.frustum_gap(self.in_frustum_axes(middle)),
                };
                (gap <= (size + radius) * SLACK, gap < -size)
            }
        };
        BoxTest { overlaps, is_contained: is_contained && farthest * SLACK < reach }
    }
}

impl TreeTest for &ProbeShape {
    fn keys(self, tree: &CpuOctree, slots: Range<usize>) -> impl ExactSizeIterator<Item = f32> {
        slots.map(move |slot| self.key_at(tree, slot))
    }

    fn key_at(self, tree: &CpuOctree, slot: usize) -> f32 {
        let point = tree.properties.of_point(slot);
        if !self.takes_layers(point.layers.0) {
            return -1.0;
        }
        self.key_of_ball(Vec3A::from_vec4(tree.points[slot]), point.radius)
    }

    fn key_of_excluded(self, probe: &EncodedProbe) -> f32 {
        self.key_of_ball(probe.excluded_position.into(), probe.radius)
    }

    fn has_one_key(self, tree: &CpuOctree, node: usize) -> bool {
        is_crowded_spot(&tree.boxes[node]) && {
            let summary = tree.properties.of_node(node);
            self.takes_layers(summary.common_layers)
                && self.seen_radius(summary.least_radius) == self.seen_radius(summary.most_radius)
        }
    }

    fn test_node(self, tree: &CpuOctree, node: usize, reach: f32) -> BoxTest {
        let (cell, summary) = (&tree.boxes[node], tree.properties.of_node(node));
        if !self.takes_layers(summary.any_layers) {
            return BoxTest::OUTSIDE;
        }
        let test = self.test_box_of_balls(cell.low, cell.high, summary.most_radius, reach);
        BoxTest {
            is_contained: test.is_contained && self.takes_layers(summary.common_layers),
            ..test
        }
    }
}
