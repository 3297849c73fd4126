//! Where a moving sphere first touches one collider, in the collider's own frame, as in `sweep.wgsl`.

use bevy::prelude::*;

pub(super) const ROUNDED_BOX: u32 = 0;
pub(super) const HALF_SPACE: u32 = 1;
pub(super) const HEIGHTFIELD: u32 = 2;

pub(super) struct Touch {
    /// The share of the way.
    pub at: f32,
    pub normal: Vec3,
    /// The distance to the surface there, which is negative inside.
    pub gap: f32,
}

/// A path, and how near counts as touching. A particle comes to rest at `skin`.
pub(super) struct Path {
    pub start: Vec3,
    pub way: Vec3,
    pub radius: f32,
    pub skin: f32,
}

/// The normal and the signed distance.
pub(super) fn nearest_on(kind: u32, shape: Vec4, position: Vec3) -> (Vec3, f32) {
    if kind == HALF_SPACE {
        return (shape.xyz(), shape.xyz().dot(position));
    }
    let side = Vec3::select(position.cmpge(Vec3::ZERO), Vec3::ONE, Vec3::NEG_ONE);
    let past = position.abs() - shape.xyz();
    let outside = past.max(Vec3::ZERO);
    let (distance, least) = (outside.length(), past.max_element());
    if distance > 1e-18 {
        return (side * outside / distance, distance - shape.w);
    }
    let face = [1, 0].into_iter().find(|&axis| past[axis] == least).unwrap_or(2);
    (side * Vec3::AXES[face], least - shape.w)
}

impl Path {
    pub fn sweep_convex(&self, kind: u32, shape: Vec4) -> Option<Touch> {
        let mut touch = Touch { at: 0.0, normal: Vec3::ZERO, gap: 0.0 };
        for _ in 0..16 {
            let (normal, distance) = nearest_on(kind, shape, self.start + self.way * touch.at);
            (touch.normal, touch.gap) = (normal, distance - self.radius);
            let closing = -normal.dot(self.way);
            if touch.gap < 0.0 || (touch.gap <= 0.5 * self.skin && closing > 0.0) {
                break;
            }
            if touch.gap - 0.25 * self.skin >= closing * (1.0 - touch.at) || closing <= 0.0 {
                return None;
            }
            touch.at += (touch.gap - 0.25 * self.skin) / closing;
        }
        Some(touch).filter(|touch| touch.at < 2.0)
    }

    /// `shape` has the half width, the scale of heights and the half depth.
    pub fn sweep_heights(&self, shape: Vec3, grid: UVec2, heights: &[f32]) -> Option<Touch> {
        let cells = (grid - 1).as_vec2();
        let per_unit = 0.5 * cells / shape.xz();
        let (start, way) = ((self.start.xz() + shape.xz()) * per_unit, self.way.xz() * per_unit);
        let is_forward = way.cmpge(Vec2::ZERO);
        let by_heading = |forward: Vec2, back: Vec2| Vec2::select(is_forward, forward, back);
        let inverse = by_heading(way.max(Vec2::splat(1e-20)), way.min(Vec2::splat(-1e-20))).recip();
        let mut at = ((by_heading(Vec2::ZERO, cells) - start) * inverse).max_element().max(0.0);
        let end = ((by_heading(cells, Vec2::ZERO) - start) * inverse).min_element().min(1.0);
        let thickness = per_unit.min_element().recip() + 2.0 * self.radius;

        let mut cell = (start + way * at).floor().clamp(Vec2::ZERO, cells - 1.0);
        while at <= end && (cell.cmpge(Vec2::ZERO) & cell.cmplt(cells)).all() {
            let index = cell.y as u32 * grid.x + cell.x as u32;
            let [near, right, far, across] =
                [0, 1, grid.x, grid.x + 1].map(|step| shape.y * heights[(index + step) as usize]);
            let (edges, twist, within) = (
                Vec2::new(right, far) - near,
                near - right - far + across,
                start + way * at - cell,
            );
            let slope = edges + twist * within.yx();
            let tilt = (slope * per_unit).extend(1.0).length();
            let height = near + edges.dot(within) + twist * within.x * within.y;
            let gap = (self.start.y + self.way.y * at - height) / tilt - self.radius;
            let (rise, bend) =
                ((self.way.y - slope.dot(way)) / tilt, -twist * way.x * way.y / tilt);

            let exits = (cell + by_heading(Vec2::ONE, Vec2::ZERO) - start) * inverse;
            let exit = exits.min_element();
            let clearance = (gap - 0.25 * self.skin).max(0.5 * gap);
            let discriminant = rise * rise - 4.0 * bend * clearance;
            let divisor = discriminant.max(0.0).sqrt() - rise;
            let after = if gap <= 0.5 * self.skin && gap > -thickness && (gap < 0.0 || rise < 0.0) {
                Some(0.0)
            } else {
                (gap >= 0.0 && discriminant >= 0.0 && divisor > 1e-30)
                    .then(|| 2.0 * clearance / divisor)
            };
            if let Some(after) = after.filter(|&after| after == 0.0 || at + after <= exit.min(end))
            {
                let there = (slope + twist * way.yx() * after) * per_unit;
                let normal = Vec3::new(-there.x, 1.0, -there.y).normalize_or(Vec3::Y);
                return Some(Touch {
                    at: at + after,
                    normal,
                    gap: gap + after * (rise + after * bend),
                });
            }
            at = at.max(exit);
            cell += by_heading(Vec2::ONE, Vec2::NEG_ONE)
                * if exits.x <= exits.y { Vec2::X } else { Vec2::Y };
        }
        None
    }
}
