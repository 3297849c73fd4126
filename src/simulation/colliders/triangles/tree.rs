//! A mesh's triangles in a bounding volume hierarchy with four children to a node, as both backends read it.
//!
//! Its entries are a [`TreeHeader`], and then nodes and triangles in depth-first order. A node is four [`TreeChild`]s.

use std::ops::Range;

use bevy::{
    math::{DVec3, bounding::Aabb3d},
    prelude::*,
};
use bytemuck::{Pod, Zeroable};
use obvhs::{
    aabb::Aabb,
    ploc::{PlocBuilder, PlocSearchDistance, SortPrecision},
};
use smallvec::{SmallVec, smallvec};

use crate::gpu::record::Record;

/// No triangle is more nodes than this below the header, so a walk's stack has a fixed size.
pub(crate) const MOST_DEPTH: u32 = 24;
pub(super) const BRANCHES: usize = 4;
/// Boxes are rounded outwards to a grid with this many cells along each side of the mesh.
pub(super) const CELLS: u32 = (1 << 15) - 1;

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(super) struct TreeHeader {
    /// The least corner of the grid.
    pub origin: Vec3,
    /// A link, as in [`TreeChild`] and in the same lane. A walk thus begins with the header as its node.
    pub root: u32,
    /// The sides of a cell.
    pub cell: Vec3,
    /// 1 if it is closed and its normals point outwards, -1 if they point inwards, and 0 if it is open.
    pub facing: f32,
    /// The greatest corner of the box around it.
    pub high: Vec3,
    /// If not 0, it stands for lines of the XY plane that reach to any Z.
    pub is_planar: u32,
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(super) struct TreeChild {
    /// For each axis, the cells before its box in the low 16 bits, and those after it in the high ones.
    pub cells: UVec3,
    /// Twice its first entry, counted from the header, plus 1 for a triangle. It is 0 if there is no child.
    pub link: u32,
}

/// A triangle with its unit normal, which single precision could not work out for a sliver.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(super) struct TreeTriangle {
    pub a: Vec3,
    pub normal_x: f32,
    pub b: Vec3,
    pub normal_y: f32,
    pub c: Vec3,
    pub normal_z: f32,
}

impl TreeTriangle {
    pub fn corners(&self) -> [Vec3; 3] {
        [self.a, self.b, self.c]
    }

    pub fn normal(&self) -> Vec3 {
        Vec3::new(self.normal_x, self.normal_y, self.normal_z)
    }
}

/// The normal of a triangle, as long as twice its area.
fn area_vector(corners: &[Vec3; 3]) -> DVec3 {
    let [a, b, c] = corners.map(|corner| corner.as_dvec3());
    (b - a).cross(c - a)
}

fn bounds_of(corners: &[Vec3; 3]) -> [Vec3; 2] {
    let [a, b, c] = *corners;
    [a.min(b).min(c), a.max(b).max(c)]
}

fn merged([low, high]: [Vec3; 2], other: [Vec3; 2]) -> [Vec3; 2] {
    [low.min(other[0]), high.max(other[1])]
}

/// See [`TreeHeader::facing`]. The area vectors of a closed surface add up to zero, whether or not its vertices are shared.
fn facing_of(triangles: &[[Vec3; 3]], centre: Vec3) -> f32 {
    let (mut sum, mut area, mut volume) = (DVec3::ZERO, 0.0, 0.0);
    for corners in triangles {
        let own = area_vector(corners);
        sum += own;
        area += own.length();
        volume += own.dot(corners[0].as_dvec3() - centre.as_dvec3());
    }
    let is_closed = sum.length() < 1e-4 * area && volume.abs() > 1e-7 * area.powf(1.5);
    if is_closed { volume.signum() as f32 } else { 0.0 }
}

pub(crate) struct TriangleTree {
    pub entries: Vec<UVec4>,
    pub triangles: u32,
}

impl TriangleTree {
    /// Leaves out the triangles that have no area, and gives `None` if that is all of them. Corners must be in range.
    pub(super) fn new(mut triangles: Vec<[Vec3; 3]>, is_planar: bool) -> Option<Self> {
        triangles.retain(|corners| area_vector(corners) != DVec3::ZERO);
        let [low, high] = triangles.iter().map(bounds_of).reduce(merged)?;
        let centre = low.midpoint(high);
        let facing = facing_of(&triangles, if is_planar { centre.with_z(0.0) } else { centre });
        let size = high - low;
        let cell =
            size.max(Vec3::splat(1e-4 * size.max_element())).max(Vec3::splat(1e-18)) / CELLS as f32;
        let mut header =
            TreeHeader { origin: low, root: 0, cell, facing, high, is_planar: is_planar.into() };

        let leaves = binary_leaves(&triangles, &header);
        let mut writer =
            TreeWriter { triangles: &triangles, leaves: &leaves, header, entries: Vec::new() };
        header.append_to(&mut writer.entries);
        (header.root, _) = writer.write(0..leaves.len(), MOST_DEPTH);
        let mut entries = writer.entries;
        header.write_to(&mut entries);
        entries.shrink_to_fit();
        Some(Self { entries, triangles: triangles.len() as u32 })
    }

    pub(super) fn header(&self) -> TreeHeader {
        TreeHeader::from_entries(&self.entries)
    }

    pub(super) fn bounds(&self) -> Aabb3d {
        let TreeHeader { origin, high, .. } = self.header();
        Aabb3d { min: origin.into(), max: high.into() }
    }

    /// All its triangles, with the depth of each.
    #[cfg(any(test, feature = "debug_overlay"))]
    pub(super) fn leaves(&self) -> impl Iterator<Item = (TreeTriangle, u32)> {
        let mut waiting = vec![(self.header().root, 0)];
        std::iter::from_fn(move || {
            loop {
                let (link, depth) = waiting.pop()?;
                let entries = &self.entries[link as usize >> 1..];
                if link & 1 == 1 {
                    return Some((TreeTriangle::from_entries(entries), depth));
                }
                let links = entries[..BRANCHES].iter().map(|child| child.w);
                waiting.extend(links.filter(|&link| link != 0).map(|link| (link, depth + 1)));
            }
        })
    }
}

/// A leaf of the binary tree that the wide one is made from.
struct Leaf {
    triangle: u32,
    /// The depth of the node that parts it from the leaf before.
    split_depth: u32,
}

/// Clusters the triangles into a binary tree, and lists its leaves from left to right.
fn binary_leaves(triangles: &[[Vec3; 3]], header: &TreeHeader) -> Vec<Leaf> {
    // In these units, no surface area overflows.
    let unit = CELLS as f32 * header.cell.max_element();
    let boxes: Vec<_> = (triangles.iter())
        .map(|corners| {
            let [low, high] =
                bounds_of(corners).map(|own| ((own - header.origin) / unit).to_array());
            Aabb::new(low.into(), high.into())
        })
        .collect();
    let indices = (0..triangles.len() as u32).collect();
    let tree = PlocBuilder::with_capacity(boxes.len()).build(
        PlocSearchDistance::Medium,
        &boxes,
        indices,
        SortPrecision::U64,
        3,
    );
    let mut leaves = Vec::with_capacity(triangles.len());
    let mut waiting = vec![(0, 0, 0)];
    while let Some((index, depth, split_depth)) = waiting.pop() {
        let (node, first) = (&tree.nodes[index], tree.nodes[index].first_index as usize);
        if node.is_leaf() {
            leaves.push(Leaf { triangle: tree.primitive_indices[first], split_depth });
        } else {
            waiting.extend([(first + 1, depth + 1, depth), (first, depth + 1, split_depth)]);
        }
    }
    leaves
}

struct TreeWriter<'a> {
    triangles: &'a [[Vec3; 3]],
    leaves: &'a [Leaf],
    header: TreeHeader,
    entries: Vec<UVec4>,
}

impl TreeWriter<'_> {
    /// Writes a run of leaves in at most `levels` levels of nodes. Returns its link and its box.
    fn write(&mut self, run: Range<usize>, levels: u32) -> (u32, [Vec3; 2]) {
        let first = self.entries.len();
        // The root is a node even if there is only one triangle.
        if run.len() == 1 && levels < MOST_DEPTH {
            let corners @ [a, b, c] = self.triangles[self.leaves[run.start].triangle as usize];
            let [normal_x, normal_y, normal_z] =
                area_vector(&corners).normalize().as_vec3().to_array();
            TreeTriangle { a, normal_x, b, normal_y, c, normal_z }.append_to(&mut self.entries);
            return (2 * first as u32 + 1, bounds_of(&corners));
        }
        // No box meets one that has all cells before it and after it, unless it is as large as the mesh.
        let [none] = TreeChild { cells: UVec3::splat(CELLS | CELLS << 16), link: 0 }.to_entries();
        self.entries.resize(first + BRANCHES, none);
        let mut all = [Vec3::MAX, Vec3::MIN];
        for (index, part) in self.split(run, levels).into_iter().enumerate() {
            let (link, bounds) = self.write(part, levels - 1);
            let [low, high] = bounds.map(|own| (own - self.header.origin) / self.header.cell);
            let [low, high] =
                [low.floor(), high.ceil()].map(|own| own.min(Vec3::splat(CELLS as f32)).as_uvec3());
            TreeChild { cells: low | (CELLS - high) << 16, link }
                .write_to(&mut self.entries[first + index..]);
            all = merged(all, bounds);
        }
        (2 * first as u32, all)
    }

    /// Cuts a run where the binary tree does. If that could go too deep, it cuts it evenly.
    fn split(&self, run: Range<usize>, levels: u32) -> SmallVec<[Range<usize>; BRANCHES]> {
        let is_even = run.len() as u64 > (BRANCHES as u64).pow(levels - 1);
        let mut parts: SmallVec<[Range<usize>; BRANCHES]> = smallvec![run];
        while parts.len() < BRANCHES
            && let Some(largest) = (0..parts.len()).max_by_key(|&index| parts[index].len())
            && let Range { start, end } = parts[largest]
            && let Some(binary) = (start + 1..end).min_by_key(|&leaf| self.leaves[leaf].split_depth)
        {
            let middle = if is_even { start.midpoint(end) } else { binary };
            parts[largest].end = middle;
            parts.insert(largest + 1, middle..end);
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_has_each_triangle_once_and_is_never_too_deep() {
        // Each is a little larger than the one before, which makes the binary tree a chain.
        let nested = (0..3_000).map(|index| Vec3::AXES.map(|axis| axis * 1.01_f32.powi(index)));
        let alike = std::iter::repeat_n(Vec3::AXES, 3_000);
        for triangles in [nested.collect::<Vec<_>>(), alike.collect(), vec![Vec3::AXES]] {
            let with_degenerate =
                [&triangles[..], &[[Vec3::ZERO, Vec3::ONE, Vec3::NEG_ONE]]].concat();
            let tree = TriangleTree::new(with_degenerate, false).unwrap();
            assert!(tree.leaves().all(|(_, depth)| depth <= MOST_DEPTH));
            let mut found: Vec<_> = tree.leaves().map(|(own, _)| own.corners()).collect();
            found.sort_by(|one, other| one[0].x.total_cmp(&other[0].x));
            assert_eq!(found, triangles);
        }
    }
}
