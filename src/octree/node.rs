//! A tree's nodes on the CPU.

use std::ops::Range;

use bevy::{
    math::{DVec3, bounding::Aabb3d},
    prelude::*,
};

use super::nodes::{Frame, LEAF, Node, NodeBox, NodeBuffers, Tree};
use crate::gpu::{
    buffer::GpuBuffer,
    error::ComputeError,
    layout::{decode_into, decode_one, stride},
    memory::ByteRange,
};

/// One node of an octree.
///
/// Nodes are in depth-first order, so a node's descendants follow it, up to [`next`](Self::next).
#[derive(Clone, Debug, PartialEq, Reflect)]
#[non_exhaustive]
pub struct OctreeNode {
    /// The smallest box around its points.
    pub bounds: Aabb3d,
    /// The mean of its points, weighted by mass; the middle of the box if they have none.
    pub mass_centre: Vec3,
    /// The sum of its points' masses.
    pub mass: f32,
    /// Its points, as indices into a snapshot of the same step.
    pub points: Range<usize>,
    /// How far below the root it is.
    pub level: u32,
    /// The index of the next node that is not below this one, or the number of nodes.
    pub next: usize,
    /// Whether it has no children.
    pub is_leaf: bool,
}

impl OctreeNode {
    /// How many points it holds.
    pub fn count(&self) -> usize {
        self.points.len()
    }
}

/// A copy of a tree.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeList {
    pub tree: Tree,
    frame: Frame,
    nodes: Vec<Node>,
    boxes: Vec<NodeBox>,
}

impl NodeList {
    /// What to read for [`refill`](Self::refill), when the tree has at most `points` points.
    pub fn sources(
        frame: &GpuBuffer<Frame>,
        from: &NodeBuffers,
        points: u32,
    ) -> Result<Vec<ByteRange>, ComputeError> {
        const WHAT: &str = "reading an octree";
        let nodes = 0..from.bound(points) as usize;
        Ok(vec![
            from.tree.bytes(WHAT, 0..1)?,
            frame.bytes(WHAT, 0..1)?,
            from.nodes.bytes(WHAT, nodes.clone())?,
            from.boxes.bytes(WHAT, nodes)?,
        ])
    }

    pub fn refill(&mut self, bytes: &[&[u8]]) {
        self.tree = decode_one(bytes[0]);
        self.frame = decode_one(bytes[1]);
        let count = self.tree.node_count as usize;
        decode_into(&bytes[2][..bytes[2].len().min(count * stride::<Node>())], &mut self.nodes);
        decode_into(&bytes[3][..bytes[3].len().min(count * stride::<NodeBox>())], &mut self.boxes);
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, index: usize) -> OctreeNode {
        let (node, node_box) = (&self.nodes[index], &self.boxes[index]);
        let is_leaf = node.link >= LEAF;
        OctreeNode {
            bounds: Aabb3d { min: node_box.low.into(), max: node_box.high.into() },
            mass_centre: node.body.truncate(),
            mass: node.body.w,
            points: node.first as usize..(node.first + node_box.count) as usize,
            level: node_box.level,
            next: if is_leaf { index + 1 } else { node.link as usize },
            is_leaf,
        }
    }

    /// The cube of space that a node stands for. Cells that hold strays are not cubes, and for
    /// those this is the node's box.
    pub fn cell(&self, node: &OctreeNode) -> Aabb3d {
        let level = match (self.frame.has_margin, node.level) {
            (0, level) => level,
            (_, 0 | 1) => return node.bounds,
            (_, level) => level - 1,
        };
        let (origin, side) = (self.frame.origin.as_dvec3(), f64::from(self.frame.side));
        let middle = (node.bounds.min.as_dvec3() + node.bounds.max.as_dvec3()) / 2.0;
        let unit = (middle - origin) / side;
        if self.frame.has_margin != 0 && (unit.min_element() < 0.0 || unit.max_element() >= 1.0) {
            return node.bounds;
        }
        let cells = f64::from(1 << level);
        let corner = (unit * cells).floor().clamp(DVec3::ZERO, DVec3::splat(cells - 1.0));
        let place = |corner: DVec3| (origin + corner * side / cells).as_vec3a();
        Aabb3d {
            min: place(corner).min(node.bounds.min),
            max: place(corner + 1.0).max(node.bounds.max),
        }
    }
}
