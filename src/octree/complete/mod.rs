//! An octree in which every node exists, so that all of its structure is arithmetic.

use bevy::prelude::*;
use encase::ShaderType;

use crate::gpu::{
    buffer::GpuBuffer,
    context::Compute,
    error::ComputeError,
    kernel::{
        build::Builtin,
        compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
    },
};

pub(crate) static MODULE: EmbeddedShader = embedded_shader!("complete.wgsl");
static SHADER: EmbeddedShader = embedded_shader!("fill.wgsl", WORKGROUP, MODULE);
pub(crate) static FILL: Builtin = Builtin::new(&SHADER, "fill_cells");

/// A cube that is divided evenly, down to some depth.
///
/// Nodes are numbered level by level, and within a level in Morton order with x as the lowest bit.
/// The WGSL module `bevy_motes::complete_octree` has this type, to pass as a uniform, and the same
/// functions. Where these give `None`, those give `NO_NODE`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::CompleteOctree;
/// let tree = CompleteOctree::new(Vec3::ZERO, 1.0, 2)?;
/// let node = tree.locate(Vec3::new(0.3, 0.6, 0.9), 2).unwrap();
/// assert_eq!(tree.cell_of(node).unwrap().anchor, Vec3::new(0.25, 0.5, 0.75));
/// # Ok::<(), bevy_motes::ComputeError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, ShaderType, Reflect)]
pub struct CompleteOctree {
    corner: Vec3,
    size: f32,
    depth: u32,
}

/// The cube of one node of a [`CompleteOctree`]. It has the layout of the WGSL type, and gains no fields.
#[derive(Clone, Copy, Debug, PartialEq, ShaderType, Reflect)]
#[repr(C)]
pub struct OctreeCell {
    /// Its minimum corner.
    pub anchor: Vec3,
    /// The length of a side.
    pub size: f32,
}

impl CompleteOctree {
    /// The deepest level that 32-bit indices allow.
    pub const MAX_DEPTH: u32 = 10;

    /// The cube with this minimum corner and side, with levels 0 to `depth`.
    ///
    /// # Errors
    /// If the depth is over 10, the size is not from 1e-30 to 1e30, or the corner is beyond ±1e30.
    pub fn new(corner: Vec3, size: f32, depth: u32) -> Result<Self, ComputeError> {
        let tree = Self { corner, size, depth };
        tree.check().map(|()| tree)
    }

    fn check(self) -> Result<(), ComputeError> {
        let Self { corner, size, depth } = self;
        let problem = if depth > Self::MAX_DEPTH {
            format!("its depth is {depth}, but must be at most {}", Self::MAX_DEPTH)
        } else if !(1e-30..=1e30).contains(&size) {
            format!("its size is {size}, but must be from 1e-30 to 1e30")
        } else if !corner.abs().cmple(Vec3::splat(1e30)).all() {
            format!("its corner is {corner}, but must be within ±1e30")
        } else {
            return Ok(());
        };
        Err(ComputeError::Arguments { what: "a complete octree", problem })
    }

    /// The level of the leaves.
    pub fn depth(&self) -> u32 {
        self.depth
    }

    /// The nodes of all levels.
    pub fn node_count(&self) -> u32 {
        Self::level_offset(self.depth.saturating_add(1))
    }

    /// The index of the first node of a level, (8^level − 1) / 7. Levels past 11 count as 11.
    pub fn level_offset(level: u32) -> u32 {
        ((8_u64.pow(level.min(Self::MAX_DEPTH + 1)) - 1) / 7) as u32
    }

    /// The level of a node.
    pub fn level_of(node: u32) -> u32 {
        ((7 * u64::from(node) + 1).ilog2() / 3).min(Self::MAX_DEPTH)
    }

    /// Interleaves the low ten bits of each axis, x lowest.
    pub fn morton_encode(cell: UVec3) -> u32 {
        (0..30).map(|bit| (cell[bit % 3] >> (bit / 3) & 1) << bit).sum()
    }

    /// The cell that has this code.
    pub fn morton_decode(code: u32) -> UVec3 {
        UVec3::from_array(
            [0, 1, 2].map(|axis| (0..10).map(|bit| (code >> (3 * bit + axis) & 1) << bit).sum()),
        )
    }

    /// The node above, which the root has not.
    pub fn parent(node: u32) -> Option<u32> {
        node.checked_sub(1).map(|before| before / 8)
    }

    /// A node below, which leaves have not. The bits of `octant` choose the upper half in x, y and z.
    pub fn child(&self, node: u32, octant: u32) -> Option<u32> {
        (node < Self::level_offset(self.depth.min(Self::MAX_DEPTH)) && octant < 8)
            .then(|| 8 * node + 1 + octant)
    }

    /// The cube of a node.
    pub fn cell_of(&self, node: u32) -> Option<OctreeCell> {
        let level = Self::level_of(node);
        (node < self.node_count())
            .then(|| self.cell(Self::morton_decode(node - Self::level_offset(level)), level))
    }

    fn cell(&self, cell: UVec3, level: u32) -> OctreeCell {
        let size = self.size / (1 << level) as f32;
        OctreeCell { anchor: cell.as_vec3().mul_add(Vec3::splat(size), self.corner), size }
    }

    /// The node of a level that holds a point. A face belongs to the upper cell, and the outer
    /// faces are inside.
    pub fn locate(&self, point: Vec3, level: u32) -> Option<u32> {
        let is_inside =
            point.cmpge(self.corner).all() && point.cmple(self.corner + self.size).all();
        (is_inside && level <= self.depth.min(Self::MAX_DEPTH)).then(|| {
            let cell = (0..level).rev().fold(UVec3::ZERO, |cell, bit| {
                let upper = cell + (1 << bit);
                UVec3::select(point.cmpge(self.cell(upper, level).anchor), upper, cell)
            });
            Self::level_offset(level) + Self::morton_encode(cell)
        })
    }
}

impl Compute {
    /// Makes a buffer with the cube of every node, in the order of their indices.
    ///
    /// # Errors
    /// If it is too large for the device. Depth 7 takes 38 MB, and each level eight times more.
    pub fn octree_cells(
        &self,
        tree: &CompleteOctree,
    ) -> Result<GpuBuffer<OctreeCell>, ComputeError> {
        tree.check()?;
        let cells = self.zeroed(tree.node_count() as usize)?;
        self.launch(FILL, tree.node_count().div_ceil(GROUP_SIZE))
            .uniform("tree", *tree)
            .bind("cells", &cells)
            .run();
        Ok(cells)
    }
}
