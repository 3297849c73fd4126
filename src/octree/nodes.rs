//! The buffers that hold one set of nodes, and the Rust mirrors of the types in `types.wgsl`, which
//! describes their fields.

use std::sync::Arc;

use bevy::prelude::*;
use encase::ShaderType;

use super::MAX_DEPTH;
use crate::gpu::{buffer::GpuBuffer, context::Compute, error::ComputeError, memory::Allocation};

/// The cube of space that the Morton keys divide, and the number of points in the tree.
#[derive(Clone, Copy, Debug, Default, ShaderType, Reflect)]
pub(crate) struct KeySpace {
    pub origin: Vec3,
    pub side: f32,
    pub count: u32,
    pub has_margin: u32,
}

impl KeySpace {
    /// All of it but the count.
    pub fn cube(&self) -> (Vec3, f32, u32) {
        (self.origin, self.side, self.has_margin)
    }

    pub fn of_cube((origin, side, has_margin): (Vec3, f32, u32)) -> Self {
        Self { origin, side, count: 0, has_margin }
    }
}

/// The size and depth of one set of nodes.
#[derive(Clone, Copy, Debug, Default, ShaderType, Reflect)]
pub(crate) struct TreeHeader {
    pub node_count: u32,
    pub depth: u32,
    pub full_depth: u32,
    pub approximated: u32,
    pub has_unordered_ties: u32,
}

/// The half of a node that gravity reads: its mass, its size and its link to the next node.
#[derive(Clone, Copy, Debug, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct Node {
    pub body: Vec4,
    pub side: f32,
    pub offset: f32,
    pub link: u32,
    pub first: u32,
}

/// The bit of [`Node::link`] that marks a leaf.
pub(super) const LEAF: u32 = 1 << 31;

impl Node {
    pub fn is_leaf(&self) -> bool {
        self.link >= LEAF
    }

    /// The index of the first node after this one's subtree. `index` is this node's own.
    pub fn after(&self, index: usize) -> usize {
        if self.is_leaf() { index + 1 } else { self.link as usize }
    }
}

/// The half of a node that queries read: its bounding box, its number of points and its level.
#[derive(Clone, Copy, Debug, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct NodeBox {
    pub low: Vec3,
    pub count: u32,
    pub high: Vec3,
    pub level: u32,
}

/// The GPU buffers for one tree's nodes. If the points call for more nodes than fit, the deepest
/// levels are left out.
#[derive(Clone)]
pub(crate) struct NodeBuffers {
    pub header: GpuBuffer<TreeHeader>,
    pub nodes: GpuBuffer<Node>,
    pub boxes: GpuBuffer<NodeBox>,
    /// Each node's second moments, packed as in `moments.wgsl`. Only a tree for gravity has them.
    pub moments: Option<GpuBuffer<UVec2>>,
}

impl NodeBuffers {
    pub fn new(compute: &Compute, capacity: u32) -> Result<Self, ComputeError> {
        let capacity = capacity.max(1) as usize;
        Ok(Self {
            header: compute.labelled("octree header", 1)?,
            nodes: compute.labelled("octree nodes", capacity)?,
            boxes: compute.labelled("octree boxes", capacity)?,
            moments: None,
        })
    }

    pub fn capacity(&self) -> u32 {
        self.nodes.len() as u32
    }

    /// An upper bound on the number of nodes that these buffers hold for a tree of `points` points.
    pub fn bound(&self, points: u32) -> u32 {
        // No more leaves than points, and on each level above them, a node for every 17 at most.
        self.capacity().min(points + MAX_DEPTH * (points / 17))
    }

    pub fn allocations(&self) -> impl Iterator<Item = Arc<Allocation>> {
        [self.header.allocation(), self.nodes.allocation(), self.boxes.allocation()]
            .into_iter()
            .chain(self.moments.as_ref().map(GpuBuffer::allocation))
    }
}
