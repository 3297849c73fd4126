//! Sweeps a sphere against a tree of triangles, as in `sweep.wgsl`, whose comments explain it. Only the order of the walk differs.

use bevy::prelude::*;

use super::{
    FILL_BITS, Fill, TrianglesParams,
    contact::{Path, Touch, earlier},
    tree::{BRANCHES, CELLS, MOST_DEPTH, TreeChild, TreeHeader, TreeTriangle, TriangleTree},
};
use crate::{
    gpu::record::Record,
    maths::UpperTriangular,
    simulation::colliders::{
        shape_data::{PlacedData, ShapeData},
        sweep::{SweepHit, SweptSphere},
    },
};

const GUARDS: u32 = 0x8000_8000;

#[inline]
fn is_near(around: UVec3, child: TreeChild) -> bool {
    let left = around - child.cells;
    left.x & left.y & left.z & GUARDS == GUARDS && child.link != 0
}

/// A path in the cells of the tree's grid.
struct GridPath {
    start: Vec3A,
    delta: Vec3A,
    inverse: Vec3A,
    per_unit: Vec3A,
}

impl GridPath {
    /// The box around it, packed for [`is_near`].
    fn box_around(&self, reach: f32) -> UVec3 {
        let (margin, last) = (reach * self.per_unit + 0.1, Vec3A::splat(CELLS as f32));
        let low =
            (self.start + self.delta.min(Vec3A::ZERO) - margin).ceil().clamp(Vec3A::ZERO, last);
        let high = (self.start + self.delta.max(Vec3A::ZERO) + margin).clamp(Vec3A::ZERO, last);
        high.as_uvec3() | (CELLS - low.as_uvec3()) << 16 | GUARDS
    }

    #[inline]
    fn meets(&self, child: TreeChild, reach: f32, limit: f32) -> bool {
        let low = (child.cells & 0xffff).as_vec3a() - 0.1 - self.start;
        let high = (CELLS - (child.cells >> 16_u32)).as_vec3a() + 0.1 - self.start;
        let first = (low - reach * self.per_unit) * self.inverse;
        let last = (high + reach * self.per_unit) * self.inverse;
        let apart = (low - self.delta.max(Vec3A::ZERO)).max(self.delta.min(Vec3A::ZERO) - high);
        first.min(last).max_element().max(0.0) <= first.max(last).min_element().min(limit)
            && (apart.max(Vec3A::ZERO) / self.per_unit).length_squared() <= reach * reach
    }
}

/// A tree as one collider has stretched it.
struct StretchedTree<'a> {
    tree: &'a TriangleTree,
    header: TreeHeader,
    matrix: Mat3A,
    inverse: Mat3A,
    per_unit: Vec3A,
    /// What the normals are multiplied by, and which way round the corners then go.
    facing: f32,
    winding: f32,
}

impl<'a> StretchedTree<'a> {
    fn new(params: &TrianglesParams, tree: &'a TriangleTree) -> Self {
        let (header, TrianglesParams { scale, shear, .. }) = (tree.header(), *params);
        let inverse_of = |scale: Vec3, shear: Vec3| {
            let scale = scale.recip();
            let (xy, yz) = (-shear.x * scale.y * scale.x, -shear.z * scale.z * scale.y);
            let xz = -(shear.x * yz + shear.y * scale.z) * scale.x;
            UpperTriangular { scale, shear: Vec3::new(xy, xz, yz) }.matrix()
        };
        let unit = Vec3A::splat(if shear == Vec3::ZERO { 1.0 } else { 1.75 });
        let facing = if params.is_surface() { 1.0 } else { header.facing };
        Self {
            tree,
            header,
            matrix: UpperTriangular { scale, shear }.matrix(),
            inverse: inverse_of(scale, shear),
            per_unit: inverse_of(scale.abs(), -shear.abs()) * unit / Vec3A::from(header.cell),
            facing,
            winding: facing * scale.signum().element_product(),
        }
    }

    /// The first contact of a path from `start` with any triangle.
    fn trace(&self, start: Vec3A, path: Path) -> Option<Touch> {
        let (entries, cell) = (&self.tree.entries, Vec3A::from(self.header.cell));
        let (delta, least) = (self.inverse * path.delta / cell, Vec3A::splat(1e-9));
        let grid = GridPath {
            start: (self.inverse * start - Vec3A::from(self.header.origin)) / cell,
            delta,
            inverse: Vec3A::select(delta.abs().cmplt(least), least, delta).recip(),
            per_unit: self.per_unit,
        };
        let (mut first, mut reach, mut limit) = (None, path.radius + 5.0 * path.tolerance, 1.0);
        let around = grid.box_around(reach);
        let mut stack = [0; (BRANCHES - 1) * MOST_DEPTH as usize + 1];
        let mut len = 1;
        stack[0] = self.header.root;
        while len > 0 {
            len -= 1;
            let (link, entries) = (stack[len], &entries[stack[len] as usize >> 1..]);
            if link & 1 == 0 {
                for child in
                    (0..BRANCHES).rev().map(|index| TreeChild::from_entries(&entries[index..]))
                {
                    if is_near(around, child) && grid.meets(child, reach, limit) {
                        stack[len] = child.link;
                        len += 1;
                    }
                }
                continue;
            }
            let own = TreeTriangle::from_entries(entries);
            let corners = own.corners().map(|corner| self.matrix * Vec3A::from(corner) - start);
            let normal =
                (self.inverse.transpose() * Vec3A::from(self.facing * own.normal())).normalize();
            first = earlier(first, path.touch_triangle(limit, corners, normal, self.winding));
            if let Some(Touch { at, gap, .. }) = first {
                limit = at;
                reach = if at == 0.0 {
                    path.radius + gap.min(0.0) + 5.0 * path.tolerance
                } else {
                    reach
                };
            }
        }
        first
    }
}

impl TrianglesParams {
    pub(super) fn sweep(&self, sphere: &SweptSphere, data: &[PlacedData]) -> Option<SweepHit> {
        let ShapeData::Triangles(tree) = PlacedData::find(data, self.entry_and_fill >> FILL_BITS)?
        else {
            return None;
        };
        let mesh = StretchedTree::new(self, tree);
        let [low, high] = [mesh.header.origin, mesh.header.high].map(Vec3A::from);
        let kept_axes = Vec3A::new(1.0, 1.0, f32::from(mesh.header.is_planar == 0));
        let [start, delta, push] =
            [sphere.start, sphere.delta, sphere.push].map(|own| Vec3A::from(own) * kept_axes);
        let push = if self.is_surface() { push } else { Vec3A::ZERO };
        let radius = sphere.radius + self.margin;
        let size = (mesh.matrix.abs() * low.abs().max(high.abs()) + start.abs()).max_element();
        let tolerance = 5e-7 * (size + radius + 1.0) + 2e-7 * sphere.remoteness;
        let hit = |at, normal: Vec3A, gap| SweepHit {
            at,
            normal: normal.into(),
            gap,
            skin: 4.0 * tolerance,
        };
        let point = |delta| Path { delta, radius: 0.0, tolerance, is_ball: false };
        let ball = |delta, radius| Path { delta, radius, tolerance, is_ball: true };

        let own_start = mesh.inverse * start;
        if !self.is_surface() && (own_start.cmpge(low) & own_start.cmple(high)).all() {
            let outward = start - mesh.matrix * low.midpoint(high)
                + size * Vec3A::new(1.3e-4, 1.7e-4, 2.3e-4);
            let ray = point((outward * kept_axes).normalize_or(Vec3A::X) * 4.0 * size);
            if let Some(exit) = mesh.trace(start, ray).filter(|touch| touch.is_behind) {
                if self.fill() == Fill::Volume {
                    return Some(hit(0.0, -exit.normal, -exit.gap - radius));
                }
                let depth = (4.0 * size * exit.at + 16.0 * tolerance) * 1.01;
                let nearest = mesh.trace(start, ball(Vec3A::ZERO, depth));
                if let Some(nearest) = nearest.filter(|touch| touch.is_behind || !touch.is_on_face)
                {
                    return Some(hit(0.0, -nearest.normal, -(nearest.gap + depth) - radius));
                }
            }
        }
        let is_ball = radius > 16.0 * tolerance;
        let of_centre = (!is_ball || push.length() > radius - 8.0 * tolerance).then(|| {
            let path = Path { radius: if is_ball { 0.0 } else { radius }, ..point(delta + push) };
            let touch = mesh.trace(start - push, path)?;
            let gap = touch.gap + path.radius - radius + push.dot(touch.normal) * (1.0 - touch.at);
            Some(Touch { gap, ..touch })
        });
        let of_ball = is_ball.then(|| mesh.trace(start, ball(delta, radius)));
        earlier(of_centre.flatten(), of_ball.flatten())
            .map(|touch| hit(touch.at, touch.normal, touch.gap))
    }
}
