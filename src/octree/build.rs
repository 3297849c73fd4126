//! Records the build of a tree: order the points, then link them into nodes.

use std::sync::Arc;

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    MAX_DEPTH, TYPES, complete,
    nodes::{Frame, NodeBuffers},
};
use crate::{
    gpu::{
        buffer::GpuBuffer,
        command::Command,
        context::Compute,
        error::ComputeError,
        kernel::{
            build::Builtin,
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
        },
        memory::Allocation,
    },
    primitives::sort::{self, SortBuffers},
};

static ORDER: EmbeddedShader = embedded_shader!("order.wgsl", WORKGROUP, TYPES, complete::MODULE);
static SUMMARY: EmbeddedShader = embedded_shader!("summary.wgsl");
static PYRAMID: EmbeddedShader = embedded_shader!("pyramid.wgsl", WORKGROUP, TYPES, SUMMARY);
static LINK: EmbeddedShader = embedded_shader!("link.wgsl", WORKGROUP, TYPES, SUMMARY);

static MEASURE: Builtin = Builtin::new(&ORDER, "measure");
static CHOOSE_FRAME: Builtin = Builtin::new(&ORDER, "choose_frame");
static LOW_KEYS: Builtin = Builtin::new(&ORDER, "low_keys");
static HIGH_KEYS: Builtin = Builtin::new(&ORDER, "high_keys");
static GATHER: Builtin = Builtin::new(&ORDER, "gather");
static BUILD_STOREY: Builtin = Builtin::new(&PYRAMID, "build_storey");
static FIND_SPANS: Builtin = Builtin::new(&LINK, "find_spans");
static CHOOSE_DEPTH: Builtin = Builtin::new(&LINK, "choose_depth");
static NUMBER_NODES: Builtin = Builtin::new(&LINK, "number_nodes");
static LINK_NODES: Builtin = Builtin::new(&LINK, "link_nodes");
static FILL_NODES: Builtin = Builtin::new(&LINK, "fill_nodes");

/// The points that one workgroup handles in `measure`, and in `link.wgsl`.
const MEASURE_TILE: u32 = 8 * GROUP_SIZE;
const LINK_TILE: u32 = 4 * GROUP_SIZE;
/// The entries of one storey of the pyramid that make an entry of the next.
const FAN: u32 = 16;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct OrderParams {
    bound: u32,
    stride: u32,
    first_mass: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Storey {
    block: u32,
    start: u32,
    below: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct LinkParams {
    tiles: u32,
    point_capacity: u32,
    node_capacity: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Summary {
    body: Vec4,
    low: Vec4,
    high: Vec4,
}

/// In place of the index of the first mass: each is the fourth number of its vector.
pub(super) const IN_SOURCE: u32 = u32::MAX;

/// The points to build over.
pub(crate) struct PointSource {
    /// Every `stride`th is a position, and a number that is negative to leave the point out.
    pub vectors: GpuBuffer<Vec4>,
    pub stride: u32,
    /// The masses and the index of the first.
    pub masses: (GpuBuffer<f32>, u32),
    /// Its first word is the number of points.
    pub len: GpuBuffer<u32>,
    /// That number is no more than this.
    pub bound: u32,
}

/// All the memory for building trees of up to some number of points, and the latest tree.
pub(crate) struct OctreeBuilder {
    capacity: u32,
    bound: u32,
    pub frame: GpuBuffer<Frame>,
    /// Positions and masses, in the order of their keys.
    pub points: GpuBuffer<Vec4>,
    /// For each sorted point, its index in the source.
    pub order: GpuBuffer<u32>,
    pub nodes: NodeBuffers,
    survey: GpuBuffer<u32>,
    high_keys: GpuBuffer<u32>,
    /// These two are the sort's spares first.
    low_keys: GpuBuffer<u32>,
    node_starts: GpuBuffer<u32>,
    digit_counts: GpuBuffer<u32>,
    spans: GpuBuffer<u32>,
    tile_nodes: GpuBuffer<u32>,
    pyramid: GpuBuffer<Summary>,
}

impl OctreeBuilder {
    pub fn kernels() -> impl Iterator<Item = Builtin> {
        let ordering = [MEASURE, CHOOSE_FRAME, LOW_KEYS, HIGH_KEYS, GATHER, BUILD_STOREY];
        let linking = [FIND_SPANS, CHOOSE_DEPTH, NUMBER_NODES, LINK_NODES, FILL_NODES];
        ordering.into_iter().chain(linking).chain(sort::PAIR_KERNELS)
    }

    pub fn new(compute: &Compute, capacity: u32) -> Result<Self, ComputeError> {
        let len = capacity as usize;
        // Even clouds have a node for every three points, and tight clumps three for every four.
        let node_capacity = (capacity - capacity / 8).max((3 * capacity).min(1024));
        let tile_rows = MAX_DEPTH as usize + 2;
        Ok(Self {
            capacity,
            bound: 0,
            nodes: NodeBuffers::new(compute, node_capacity)?,
            frame: compute.labelled("octree frame", 1)?,
            points: compute.labelled("octree points", len)?,
            order: compute.labelled("octree order", len)?,
            survey: compute.labelled("octree survey", 7)?,
            high_keys: compute.labelled("octree high keys", len)?,
            low_keys: compute.labelled("octree low keys", len)?,
            node_starts: compute.labelled("octree node starts", len)?,
            digit_counts: compute.labelled("octree digit counts", sort::count_words(capacity))?,
            spans: compute.labelled("octree spans", len)?,
            tile_nodes: compute
                .labelled("octree tiles", tile_rows * capacity.div_ceil(LINK_TILE) as usize)?,
            pyramid: compute.labelled("octree pyramid", len / (FAN as usize - 1))?,
        })
    }

    /// No more points than this are in the latest tree.
    pub fn bound(&self) -> u32 {
        self.bound
    }

    fn allocations(&self) -> impl Iterator<Item = Arc<Allocation>> {
        let words = [
            &self.order,
            &self.survey,
            &self.high_keys,
            &self.low_keys,
            &self.node_starts,
            &self.digit_counts,
            &self.spans,
            &self.tile_nodes,
        ];
        let others = [self.frame.allocation(), self.points.allocation(), self.pyramid.allocation()];
        words.map(GpuBuffer::allocation).into_iter().chain(others).chain(self.nodes.allocations())
    }

    pub fn size_in_bytes(&self) -> u64 {
        self.allocations().map(|allocation| allocation.buffer.size()).sum()
    }

    /// Says that the next build owes nothing to the input of the last, which may have been tainted.
    pub fn reuse(&self, compute: &Compute) {
        compute.push_together(self.allocations().map(Command::Reuse));
    }

    pub fn build(&mut self, compute: &Compute, source: &PointSource) {
        self.bound = source.bound.min(self.capacity);
        self.put_in_order(compute, source);
        self.build_pyramid(compute);
        let params = self.link_params(&self.nodes);
        compute
            .launch(FIND_SPANS, params.tiles)
            .uniform("params", params)
            .bind("frame", &self.frame)
            .bind("high_keys", &self.high_keys)
            .bind("low_keys", &self.low_keys)
            .bind("spans", &self.spans)
            .bind("tile_nodes", &self.tile_nodes)
            .run();
        self.link(compute, &self.nodes);
    }

    fn put_in_order(&self, compute: &Compute, source: &PointSource) {
        let bound = self.bound;
        let params = OrderParams { bound, stride: source.stride, first_mass: source.masses.1 };
        let launch = |kernel, groups| {
            compute.launch(kernel, groups).uniform("params", params).bind("source", &source.vectors)
        };
        let per_point = |kernel| {
            launch(kernel, bound.div_ceil(GROUP_SIZE))
                .bind("frame", &self.frame)
                .bind("order", &self.order)
        };
        let sort = || {
            let buffers = SortBuffers {
                keys: [&self.high_keys, &self.low_keys],
                values: Some([&self.order, &self.node_starts]),
                counts: &self.digit_counts,
            };
            compute.sort_with::<u32>(bound, &buffers);
        };

        launch(MEASURE, bound.div_ceil(MEASURE_TILE))
            .bind("source_len", &source.len)
            .bind("survey", &self.survey)
            .run();
        launch(CHOOSE_FRAME, 1)
            .bind("source_len", &source.len)
            .bind("survey", &self.survey)
            .bind("frame", &self.frame)
            .run();
        per_point(LOW_KEYS).bind("source_len", &source.len).bind("keys", &self.high_keys).run();
        sort();
        per_point(HIGH_KEYS).bind("keys", &self.high_keys).run();
        sort();
        per_point(GATHER)
            .bind("masses", &source.masses.0)
            .bind("points", &self.points)
            .bind("keys", &self.low_keys)
            .run();
    }

    fn build_pyramid(&self, compute: &Compute) {
        let mut storey = Storey { block: FAN, start: 0, below: 0 };
        while storey.block <= self.bound {
            compute
                .launch(BUILD_STOREY, (self.bound / storey.block).div_ceil(GROUP_SIZE))
                .uniform("storey", storey)
                .bind("frame", &self.frame)
                .bind("points", &self.points)
                .bind("pyramid", &self.pyramid)
                .run();
            storey = Storey {
                block: storey.block * FAN,
                start: storey.start + self.capacity / storey.block,
                below: storey.start,
            };
        }
    }

    fn link_params(&self, into: &NodeBuffers) -> LinkParams {
        LinkParams {
            tiles: self.bound.div_ceil(LINK_TILE),
            point_capacity: self.capacity,
            node_capacity: into.capacity(),
        }
    }

    /// Writes as many levels of the latest tree as fit in `into`.
    pub fn link(&self, compute: &Compute, into: &NodeBuffers) {
        let params = self.link_params(into);
        let per_node = into.bound(self.bound).div_ceil(GROUP_SIZE);
        compute
            .launch(CHOOSE_DEPTH, 1)
            .uniform("params", params)
            .bind("tile_nodes", &self.tile_nodes)
            .bind("tree", &into.tree)
            .run();
        let launch = |kernel, groups| {
            compute.launch(kernel, groups).bind("tree", &into.tree).bind("boxes", &into.boxes)
        };
        launch(NUMBER_NODES, params.tiles)
            .uniform("params", params)
            .bind("frame", &self.frame)
            .bind("spans", &self.spans)
            .bind("tile_nodes", &self.tile_nodes)
            .bind("node_starts", &self.node_starts)
            .run();
        launch(LINK_NODES, per_node)
            .bind("frame", &self.frame)
            .bind("high_keys", &self.high_keys)
            .bind("low_keys", &self.low_keys)
            .bind("node_starts", &self.node_starts)
            .bind("nodes", &into.nodes)
            .run();
        launch(FILL_NODES, per_node)
            .uniform("params", params)
            .bind("nodes", &into.nodes)
            .bind("points", &self.points)
            .bind("pyramid", &self.pyramid)
            .run();
    }
}
