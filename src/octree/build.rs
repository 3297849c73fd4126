//! Records the build of a tree: order the points, then link them into nodes.

use std::sync::Arc;

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    MAX_DEPTH, MOMENTS, TYPES, complete,
    nodes::{KeySpace, NodeBuffers},
    properties::{OctreePoint, gpu::GpuProperties},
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
    primitives::sort::{self, DoubleBuffer, SortBuffers},
};

static ORDER: EmbeddedShader = embedded_shader!("order.wgsl", WORKGROUP, TYPES, complete::MODULE);
static SUMMARY: EmbeddedShader = embedded_shader!("summary.wgsl", MOMENTS);
static PYRAMID: EmbeddedShader = embedded_shader!("pyramid.wgsl", WORKGROUP, TYPES, SUMMARY);
static LINK: EmbeddedShader = embedded_shader!("link.wgsl", WORKGROUP, TYPES, SUMMARY);

static MEASURE: Builtin = Builtin::new(&ORDER, "measure");
static CHOOSE_KEY_SPACE: Builtin = Builtin::new(&ORDER, "choose_key_space");
static LOW_KEYS: Builtin = Builtin::new(&ORDER, "low_keys");
static HIGH_KEYS: Builtin = Builtin::new(&ORDER, "high_keys");
static GATHER: Builtin = Builtin::new(&ORDER, "gather");
static BUILD_PYRAMID_LEVEL: Builtin = Builtin::new(&PYRAMID, "build_pyramid_level");
static FIND_SPANS: Builtin = Builtin::new(&LINK, "find_spans");
static CHOOSE_DEPTH: Builtin = Builtin::new(&LINK, "choose_depth");
static NUMBER_NODES: Builtin = Builtin::new(&LINK, "number_nodes");
static LINK_NODES: Builtin = Builtin::new(&LINK, "link_nodes");
static FILL_NODES: Builtin = Builtin::new(&LINK, "fill_nodes");
static PYRAMID_WITH_MOMENTS: Builtin = BUILD_PYRAMID_LEVEL.with_defs(&["MOMENTS"]);
static FILL_WITH_MOMENTS: Builtin = FILL_NODES.with_defs(&["MOMENTS"]);
/// The kernels that a builder [with moments](OctreeBuilder::with_moments) needs besides the usual.
pub(super) static MOMENT_KERNELS: [Builtin; 2] = [PYRAMID_WITH_MOMENTS, FILL_WITH_MOMENTS];

/// The points that one workgroup handles in `measure`, and in `link.wgsl`.
const MEASURE_TILE: u32 = 8 * GROUP_SIZE;
const LINK_TILE: u32 = 4 * GROUP_SIZE;
/// The number of entries on one level of the pyramid that are merged into one entry of the next.
const FAN_OUT: u32 = 16;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct OrderParams {
    bound: u32,
    stride: u32,
    first_mass: u32,
    id_word: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct PyramidLevel {
    block_size: u32,
    start: u32,
    below_start: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct LinkParams {
    tiles: u32,
    point_capacity: u32,
    node_capacity: u32,
    usual_nodes: u32,
}

/// One entry of the pyramid: the centre of mass, mass, box and packed moments of a block of sorted points.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct RangeSummary {
    body: Vec4,
    low: Vec3,
    squares: u32,
    high: Vec3,
    pairs: u32,
}

/// A value of `first_mass` that means that each mass is the `w` of its point's own vector.
pub(crate) const IN_SOURCE: u32 = u32::MAX;
/// A value of `id_word` that means that each point's id is its index.
pub(crate) const ID_IS_INDEX: u32 = u32::MAX;

/// The points to build over.
pub(crate) struct PointSource {
    /// Every `stride`th vector is a point: its position, and in `w` a number that is negative to
    /// leave the point out.
    pub vectors: GpuBuffer<Vec4>,
    pub stride: u32,
    pub masses: GpuBuffer<f32>,
    /// The index in `masses` of the first point's mass, or [`IN_SOURCE`].
    pub first_mass: u32,
    /// The word of each point's `stride` vectors that holds its id, or [`ID_IS_INDEX`].
    pub id_word: u32,
    /// A buffer whose first word is the number of points.
    pub len: GpuBuffer<u32>,
    /// An upper bound on the number of points, which the CPU knows.
    pub bound: u32,
}

/// The buffers for building trees of up to `capacity` points, which also hold the latest tree.
pub(crate) struct OctreeBuilder {
    capacity: u32,
    /// A tree may have this many nodes, or as many as its own number of points allows.
    usual_nodes: u32,
    bound: u32,
    pub key_space: GpuBuffer<KeySpace>,
    /// The next build keeps the cube that is in `key_space`, and so leaves points that are in order as they are.
    pub keeps_key_space: bool,
    /// Positions and masses, in the order of their keys.
    pub points: GpuBuffer<Vec4>,
    /// For each sorted point, its index in the source.
    pub order: GpuBuffer<u32>,
    pub nodes: NodeBuffers,
    pub properties: GpuProperties,
    /// The bounding box and the number of the points, as `measure` finds them.
    measured: GpuBuffer<u32>,
    high_keys: GpuBuffer<u32>,
    /// This and `node_starts` serve as the sort's spare buffers before they get their own contents.
    low_keys: GpuBuffer<u32>,
    node_starts: GpuBuffer<u32>,
    digit_counts: GpuBuffer<u32>,
    /// For each point, the range of levels on which it is the first point of a node.
    spans: GpuBuffer<u32>,
    tile_nodes: GpuBuffer<u32>,
    /// Summaries of aligned blocks of the sorted points, as in `summary.wgsl`.
    pyramid: GpuBuffer<RangeSummary>,
}

/// The most nodes of a tree over this many points. Uniform clouds have a node for every three points, and tight clumps
/// three for every four. `choose_depth` in `link.wgsl` has the first term too.
fn nodes_for(points: u32) -> u32 {
    (points - points / 8).max((3 * points).min(1024))
}

impl OctreeBuilder {
    pub fn kernels() -> impl Iterator<Item = Builtin> {
        let ordering =
            [MEASURE, CHOOSE_KEY_SPACE, LOW_KEYS, HIGH_KEYS, GATHER, BUILD_PYRAMID_LEVEL];
        let linking = [FIND_SPANS, CHOOSE_DEPTH, NUMBER_NODES, LINK_NODES, FILL_NODES];
        ordering.into_iter().chain(linking).chain(sort::PAIR_KERNELS)
    }

    pub fn new(compute: &Compute, capacity: u32) -> Result<Self, ComputeError> {
        let len = capacity as usize;
        let node_capacity = nodes_for(capacity);
        let tile_rows = MAX_DEPTH as usize + 2;
        Ok(Self {
            capacity,
            bound: 0,
            keeps_key_space: false,
            usual_nodes: node_capacity,
            nodes: NodeBuffers::new(compute, node_capacity)?,
            properties: default(),
            key_space: compute.labelled("octree key space", 1)?,
            points: compute.labelled("octree points", len)?,
            order: compute.labelled("octree order", len)?,
            measured: compute.labelled("octree extent", 7)?,
            high_keys: compute.labelled("octree high keys", len)?,
            low_keys: compute.labelled("octree low keys", len)?,
            node_starts: compute.labelled("octree node starts", len)?,
            digit_counts: compute.labelled("octree digit counts", sort::count_words(capacity))?,
            spans: compute.labelled("octree spans", len)?,
            tile_nodes: compute
                .labelled("octree tiles", tile_rows * capacity.div_ceil(LINK_TILE) as usize)?,
            pyramid: compute.labelled("octree pyramid", len / (FAN_OUT as usize - 1))?,
        })
    }

    /// Makes its trees the same as those of a builder with a lower capacity, which grows to fit its points exactly.
    pub fn with_depth_for(self, capacity: u32) -> Self {
        Self { usual_nodes: nodes_for(capacity), ..self }
    }

    /// Gives the nodes of its trees second moments, which gravity needs.
    pub fn with_moments(mut self, compute: &Compute) -> Result<Self, ComputeError> {
        self.nodes.moments = Some(compute.labelled("octree moments", self.nodes.nodes.len())?);
        Ok(self)
    }

    /// An upper bound on the number of points in the latest tree.
    pub fn bound(&self) -> u32 {
        self.bound
    }

    fn allocations(&self) -> impl Iterator<Item = Arc<Allocation>> {
        let words = [
            &self.order,
            &self.measured,
            &self.high_keys,
            &self.low_keys,
            &self.node_starts,
            &self.digit_counts,
            &self.spans,
            &self.tile_nodes,
        ];
        let others =
            [self.key_space.allocation(), self.points.allocation(), self.pyramid.allocation()];
        let words = words.into_iter().chain(&self.properties.buffer);
        words.map(GpuBuffer::allocation).chain(others).chain(self.nodes.allocations())
    }

    pub fn size_in_bytes(&self) -> u64 {
        self.allocations().map(|allocation| allocation.buffer.size()).sum()
    }

    /// Clears the taint of all buffers. The next build does not depend on the input of the last,
    /// which may have come from a failed dispatch.
    pub fn reuse(&self, compute: &Compute) {
        compute.push_together(self.allocations().map(Command::Reuse));
    }

    /// Its points have no radii, until [`set_properties`](Self::set_properties) gives them some.
    pub fn build(&mut self, compute: &Compute, source: &PointSource) {
        self.properties.set_all(OctreePoint::PLAIN);
        self.bound = source.bound.min(self.capacity);
        self.sort_points(compute, source);
        self.build_pyramid(compute);
        let params = self.link_params(&self.nodes);
        compute
            .launch(FIND_SPANS, params.tiles)
            .uniform("params", params)
            .bind("key_space", &self.key_space)
            .bind("high_keys", &self.high_keys)
            .bind("low_keys", &self.low_keys)
            .bind("spans", &self.spans)
            .bind("tile_nodes", &self.tile_nodes)
            .run();
        self.link(compute, &self.nodes);
    }

    /// Fills only [`order`](Self::order), with the points that are left out last.
    pub fn sort(&mut self, compute: &Compute, source: &PointSource) {
        self.bound = source.bound.min(self.capacity);
        self.sort_points(compute, source);
    }

    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// Sorts the points by their 60-bit Morton keys: a stable radix sort of the low words, then one
    /// of the high words.
    fn sort_points(&mut self, compute: &Compute, source: &PointSource) {
        let (bound, keeps_key_space) = (self.bound, std::mem::take(&mut self.keeps_key_space));
        let PointSource { stride, first_mass, id_word, .. } = *source;
        let params = OrderParams { bound, stride, first_mass, id_word };
        let launch = |kernel, groups| {
            compute.launch(kernel, groups).uniform("params", params).bind("source", &source.vectors)
        };
        let per_point = |kernel| {
            launch(kernel, bound.div_ceil(GROUP_SIZE))
                .bind("key_space", &self.key_space)
                .bind("order", &self.order)
        };
        let sort = || {
            let buffers = SortBuffers {
                keys: DoubleBuffer { data: &self.high_keys, spare: &self.low_keys },
                values: Some(DoubleBuffer { data: &self.order, spare: &self.node_starts }),
                counts: &self.digit_counts,
            };
            compute.sort_with::<u32>(bound, &buffers);
        };

        launch(MEASURE, bound.div_ceil(MEASURE_TILE))
            .bind("source_len", &source.len)
            .bind("measured", &self.measured)
            .run();
        launch(CHOOSE_KEY_SPACE, 1)
            .bind("source_len", &source.len)
            .bind("measured", &self.measured)
            .uniform("keeps_key_space", u32::from(keeps_key_space))
            .bind("key_space", &self.key_space)
            .bind("tree", &self.nodes.header)
            .run();
        per_point(LOW_KEYS).bind("source_len", &source.len).bind("keys", &self.high_keys).run();
        sort();
        per_point(HIGH_KEYS).bind("keys", &self.high_keys).run();
        sort();
        per_point(GATHER)
            .bind("masses", &source.masses)
            .bind("source_words", &source.vectors.cast::<u32>())
            .bind("tree", &self.nodes.header)
            .bind("points", &self.points)
            .bind("keys", &self.low_keys)
            .run();
    }

    fn build_pyramid(&self, compute: &Compute) {
        let has_moments = self.nodes.moments.is_some();
        let kernel = if has_moments { PYRAMID_WITH_MOMENTS } else { BUILD_PYRAMID_LEVEL };
        let mut level = PyramidLevel { block_size: FAN_OUT, start: 0, below_start: 0 };
        while level.block_size <= self.bound {
            compute
                .launch(kernel, (self.bound / level.block_size).div_ceil(GROUP_SIZE))
                .uniform("level", level)
                .bind("key_space", &self.key_space)
                .bind("points", &self.points)
                .bind("pyramid", &self.pyramid)
                .run();
            level = PyramidLevel {
                block_size: level.block_size * FAN_OUT,
                start: level.start + self.capacity / level.block_size,
                below_start: level.start,
            };
        }
    }

    fn link_params(&self, into: &NodeBuffers) -> LinkParams {
        LinkParams {
            tiles: self.bound.div_ceil(LINK_TILE),
            point_capacity: self.capacity,
            node_capacity: into.capacity(),
            usual_nodes: self.usual_nodes,
        }
    }

    /// Writes as many levels of the latest tree as fit in `into`.
    pub fn link(&self, compute: &Compute, into: &NodeBuffers) {
        let params = self.link_params(into);
        let per_node = into.bound(self.bound).div_ceil(GROUP_SIZE);
        compute
            .launch(CHOOSE_DEPTH, 1)
            .uniform("params", params)
            .bind("key_space", &self.key_space)
            .bind("tile_nodes", &self.tile_nodes)
            .bind("tree", &into.header)
            .run();
        let launch = |kernel, groups| {
            compute.launch(kernel, groups).bind("tree", &into.header).bind("boxes", &into.boxes)
        };
        launch(NUMBER_NODES, params.tiles)
            .uniform("params", params)
            .bind("key_space", &self.key_space)
            .bind("spans", &self.spans)
            .bind("tile_nodes", &self.tile_nodes)
            .bind("node_starts", &self.node_starts)
            .run();
        launch(LINK_NODES, per_node)
            .bind("key_space", &self.key_space)
            .bind("high_keys", &self.high_keys)
            .bind("low_keys", &self.low_keys)
            .bind("node_starts", &self.node_starts)
            .bind("nodes", &into.nodes)
            .run();
        let fill = match &into.moments {
            Some(moments) => launch(FILL_WITH_MOMENTS, per_node).bind("node_moments", moments),
            None => launch(FILL_NODES, per_node),
        };
        fill.uniform("params", params)
            .bind("nodes", &into.nodes)
            .bind("points", &self.points)
            .bind("pyramid", &self.pyramid)
            .run();
    }
}
