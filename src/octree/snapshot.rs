//! A tree's nodes on the CPU.

use std::ops::Range;

use bevy::{
    math::{DVec3, bounding::Aabb3d},
    prelude::*,
};

use super::nodes::{KeySpace, Node, NodeBox, NodeBuffers, TreeHeader};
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
    pub mass_center: Vec3,
    /// The sum of its points' masses.
    pub mass: f32,
    /// Its points, as places in the tree's order. [`OctreeSnapshot::indices`] says which they are.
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

/// A copy of an octree: a swarm's, which [`ReadOctree`](crate::ReadOctree) asks for, or a
/// [`GpuOctree`](crate::GpuOctree).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn weigh(tree: Single<&OctreeSnapshot>) {
///     if let Some(root) = tree.get(0) {
///         info!("a mass of {} around {}", root.mass, root.mass_center);
///     }
/// }
/// ```
#[derive(Component, Clone, Debug)]
pub struct OctreeSnapshot {
    step: u64,
    header: TreeHeader,
    key_space: KeySpace,
    nodes: Vec<Node>,
    boxes: Vec<NodeBox>,
    /// The source index of each sorted point. It is empty if the source itself is in the tree's
    /// order.
    order: Vec<u32>,
}

impl OctreeSnapshot {
    pub(crate) fn empty() -> Self {
        Self {
            step: 0,
            header: default(),
            key_space: default(),
            nodes: Vec::new(),
            boxes: Vec::new(),
            order: Vec::new(),
        }
    }

    /// The byte ranges to read for [`refill`](Self::refill), when the tree has at most `points`
    /// points.
    pub(crate) fn sources(
        key_space: &GpuBuffer<KeySpace>,
        from: &NodeBuffers,
        points: u32,
        order: Option<&GpuBuffer<u32>>,
    ) -> Result<Vec<ByteRange>, ComputeError> {
        const WHAT: &str = "reading an octree";
        let nodes = 0..from.bound(points) as usize;
        let ranges = [
            from.header.bytes(WHAT, 0..1),
            key_space.bytes(WHAT, 0..1),
            from.nodes.bytes(WHAT, nodes.clone()),
            from.boxes.bytes(WHAT, nodes),
        ];
        ranges.into_iter().chain(order.map(|order| order.bytes(WHAT, 0..points as usize))).collect()
    }

    pub(crate) fn refill(&mut self, step: u64, bytes: &[&[u8]]) {
        self.step = step;
        self.header = decode_one(bytes[0]);
        self.key_space = decode_one(bytes[1]);
        let count = self.header.node_count as usize;
        decode_into(&bytes[2][..bytes[2].len().min(count * stride::<Node>())], &mut self.nodes);
        decode_into(&bytes[3][..bytes[3].len().min(count * stride::<NodeBox>())], &mut self.boxes);
        decode_into(bytes.get(4).copied().unwrap_or_default(), &mut self.order);
    }

    /// How many steps its swarm had taken, or the clock if it has none.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// The number of nodes. A tree of no points has none.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The deepest levels that this copy leaves out, because they did not fit.
    pub fn missing_levels(&self) -> u32 {
        self.header.full_depth - self.header.depth
    }

    /// One node. The root is the first.
    pub fn get(&self, index: usize) -> Option<OctreeNode> {
        (index < self.len()).then(|| self.node(index))
    }

    /// All nodes, in depth-first order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = OctreeNode> + DoubleEndedIterator {
        (0..self.len()).map(|index| self.node(index))
    }

    /// The points of one of these nodes, as indices into the buffer that the tree was built over,
    /// or into the swarm's [`ParticleSnapshot`](crate::ParticleSnapshot) of the same step.
    pub fn indices(&self, node: &OctreeNode) -> impl ExactSizeIterator<Item = usize> {
        node.points
            .clone()
            .map(|place| self.order.get(place).map_or(place, |&index| index as usize))
    }

    fn node(&self, index: usize) -> OctreeNode {
        let (node, node_box) = (&self.nodes[index], &self.boxes[index]);
        OctreeNode {
            bounds: Aabb3d { min: node_box.low.into(), max: node_box.high.into() },
            mass_center: node.body.truncate(),
            mass: node.body.w,
            points: node.first as usize..(node.first + node_box.count) as usize,
            level: node_box.level,
            next: node.after(index),
            is_leaf: node.is_leaf(),
        }
    }

    /// The cube of space that one of these nodes stands for, which holds its box.
    ///
    /// Far outliers lie outside the cube that the tree divides. Their nodes give just their boxes.
    pub fn cell(&self, node: &OctreeNode) -> Aabb3d {
        let level = match (self.key_space.has_margin, node.level) {
            (0, level) => level,
            (_, 0 | 1) => return node.bounds,
            (_, level) => level - 1,
        };
        let origin = self.key_space.origin.as_dvec3();
        let side = f64::from(self.key_space.side);
        let middle = (node.bounds.min.as_dvec3() + node.bounds.max.as_dvec3()) / 2.0;
        let unit = (middle - origin) / side;
        if self.key_space.has_margin != 0 && (unit.min_element() < 0.0 || unit.max_element() >= 1.0)
        {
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
