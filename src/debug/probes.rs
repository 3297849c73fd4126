//! Outlines the shape of a probe.

use std::f32::consts::TAU;

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::Lines;
use crate::octree::query::probe::{Probe, ProbeKind};

/// The length at which an endless ray, cone or frustum that found nothing is drawn.
const LONGEST: f32 = 1_000.0;
/// The number of lines in an arc or a ring.
const SEGMENTS: u32 = 32;

/// Outlines a probe that found these positions. Returns the place that it measures from.
///
/// One that ignores Z is drawn flat, at the Z of its first point, or at its own if it found none.
pub(super) fn draw_probe(
    gizmos: &mut Gizmos<Lines>,
    probe: &Probe,
    found: &[Vec3],
    color: Srgba,
) -> Vec3 {
    let is_flat = probe.ignores_z;
    let lift = Vec3::Z * if is_flat { found.first().unwrap_or(&probe.first).z } else { 0.0 };
    let mut probe = *probe;
    probe.simplify();
    let mut outline = Outline { gizmos, color, start: probe.first + lift, is_flat };
    // A shape with no end is drawn as far as its farthest point.
    let length = match probe.reach {
        reach if reach.is_finite() => reach,
        _ => (found.iter().map(|point| point.distance(outline.start)).reduce(f32::max))
            .unwrap_or(LONGEST),
    };
    match probe.kind {
        ProbeKind::Sphere if probe.reach.is_finite() => outline.ball(outline.start, probe.reach),
        ProbeKind::Box => {
            let bounds = Aabb3d { min: probe.first.into(), max: probe.second.into() };
            outline.gizmos.aabb_3d(bounds, Transform::from_translation(lift), color);
            outline.start = probe.first.midpoint(probe.second) + lift;
        }
        ProbeKind::Ray | ProbeKind::SweptSphere => {
            let to_last = found.last().map(|last| (last - outline.start).dot(probe.second));
            let length = to_last.map_or(length, |to_last| to_last.clamp(0.0, probe.reach));
            outline.capsule(probe.second, length, probe.radius);
        }
        ProbeKind::Cone => outline.cone(probe.second, probe.half_angle, length),
        ProbeKind::Frustum => outline.frustum(&probe, length),
        _ => found.iter().for_each(|&point| outline.gizmos.line(outline.start, point, color)),
    }
    outline.start
}

/// Draws the parts of one probe.
struct Outline<'a, 'w, 's> {
    gizmos: &'a mut Gizmos<'w, 's, Lines>,
    color: Srgba,
    start: Vec3,
    is_flat: bool,
}

impl Outline<'_, '_, '_> {
    /// Directions at right angles to an axis: two in the plane if it is flat, and else four.
    fn sides(&self, axis: Vec3) -> Vec<Vec3> {
        if self.is_flat {
            return vec![axis.cross(Vec3::Z), Vec3::Z.cross(axis)];
        }
        let (one, other) = axis.any_orthonormal_pair();
        vec![one, other, -one, -other]
    }

    /// The arc from `centre + x` towards `centre + y`.
    fn arc(&mut self, centre: Vec3, [x, y]: [Vec3; 2], angle: f32) {
        let turns = (0..=SEGMENTS).map(|at| Vec2::from_angle(angle * at as f32 / SEGMENTS as f32));
        self.gizmos.linestrip(turns.map(|turn| centre + turn.x * x + turn.y * y), self.color);
    }

    fn ball(&mut self, centre: Vec3, radius: f32) {
        if self.is_flat {
            self.arc(centre, [Vec3::X * radius, Vec3::Y * radius], TAU);
        } else {
            self.gizmos.sphere(centre, radius, self.color);
        }
    }

    fn capsule(&mut self, axis: Vec3, length: f32, radius: f32) {
        self.gizmos.ray(self.start, axis * length, self.color);
        if radius > 0.0 {
            for side in self.sides(axis) {
                self.gizmos.ray(self.start + side * radius, axis * length, self.color);
            }
            self.ball(self.start, radius);
            self.ball(self.start + axis * length, radius);
        }
    }

    fn cone(&mut self, axis: Vec3, half_angle: f32, range: f32) {
        let rim = range * Vec2::from_angle(half_angle);
        let sides = self.sides(axis);
        for &side in &sides {
            self.gizmos.ray(self.start, rim.x * axis + rim.y * side, self.color);
            self.arc(self.start, [axis * range, side * range], half_angle);
        }
        if !self.is_flat {
            self.arc(self.start + rim.x * axis, [sides[0] * rim.y, sides[1] * rim.y], TAU);
        }
    }

    fn frustum(&mut self, Probe { view, reach, .. }: &Probe, length: f32) {
        let far = if view.far.is_finite() { view.far.min(*reach) } else { length };
        let depths = if self.is_flat { [0.0; 2] } else { [view.near, far.max(view.near)] };
        let [near, far] =
            depths.map(|depth| view.corners_at(depth).map(|corner| self.start + corner));
        self.gizmos.lineloop(near, self.color);
        self.gizmos.lineloop(far, self.color);
        near.into_iter().zip(far).for_each(|(near, far)| self.gizmos.line(near, far, self.color));
    }
}
