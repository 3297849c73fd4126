//! Gives the points of a tree on the GPU their radii and layers.
//!
//! One buffer holds a copy of the tree's header, the points' properties, a pyramid of their summaries, and the nodes'
//! summaries. A search binds it in place of the header, and so needs no more storage bindings.

use bevy::prelude::*;
use encase::ShaderType;

use super::OctreePoint;
use crate::{
    gpu::{
        buffer::GpuBuffer,
        context::Compute,
        error::ComputeError,
        kernel::{
            build::Builtin,
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
        },
    },
    octree::{TYPES, build::OctreeBuilder},
};

pub(in crate::octree) static PROPERTIES: EmbeddedShader = embedded_shader!("summary.wgsl");
static SHADER: EmbeddedShader = embedded_shader!("build.wgsl", WORKGROUP, TYPES, PROPERTIES);
static GATHER: Builtin = Builtin::new(&SHADER, "gather_properties");
static SUMMARISE_BLOCKS: Builtin = Builtin::new(&SHADER, "summarise_blocks");
static SUMMARISE_NODES: Builtin = Builtin::new(&SHADER, "summarise_nodes");
pub(crate) static KERNELS: [Builtin; 3] = [GATHER, SUMMARISE_BLOCKS, SUMMARISE_NODES];

// These are as in `build.wgsl` and `summary.wgsl`.
const FAN_OUT: u32 = 16;
const HEADER_WORDS: u32 = 5;
const POINT_WORDS: u32 = 2;
const SUMMARY_WORDS: u32 = 4;

/// Where to find the radii and the layers of the points that a tree was built over.
pub(crate) struct PropertySource {
    pub words: GpuBuffer<u32>,
    /// The number of words from one point to the next.
    pub stride: u32,
    /// A factor on the radius of `base`. Its sign is dropped, and NaN counts as 0.
    pub radius: Option<SourceWord>,
    /// Layers that replace those of `base`.
    pub layers: Option<SourceWord>,
    pub base: OctreePoint,
}

/// One word of each point of a [`PropertySource`].
#[derive(Clone, Copy)]
pub(crate) struct SourceWord {
    /// The index of the first point's.
    pub first: u32,
    /// It is stored XOR this. Unless this is 0, a stored 0 stands for the source's `base`.
    pub flips: u32,
}

impl SourceWord {
    /// What `build.wgsl` takes for a word that the points do not have.
    const NONE: Self = Self::at(u32::MAX);

    pub const fn at(first: u32) -> Self {
        Self { first, flips: 0 }
    }
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct SourceParams {
    stride: u32,
    radius_word: u32,
    radius_flips: u32,
    layers_word: u32,
    layers_flips: u32,
}

/// One level of the pyramid, as in `build.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct PropertyLevel {
    first_word: u32,
    capacity: u32,
    block_size: u32,
}

impl PropertyLevel {
    fn of_points(capacity: u32) -> Self {
        Self { first_word: HEADER_WORDS, capacity, block_size: 1 }
    }

    fn above(self) -> Self {
        let entry_words = if self.block_size == 1 { POINT_WORDS } else { SUMMARY_WORDS };
        Self {
            first_word: self.first_word + entry_words * self.capacity,
            capacity: self.capacity / FAN_OUT,
            block_size: self.block_size.saturating_mul(FAN_OUT),
        }
    }
}

/// `summary.wgsl` describes the fields.
#[derive(Clone, Copy, ShaderType, Reflect)]
pub(in crate::octree) struct PropertyLayout {
    first_point: u32,
    first_node: u32,
    radius: f32,
    layers: u32,
}

/// The radii and the layers of the latest tree of an [`OctreeBuilder`].
#[derive(Default)]
pub(crate) struct GpuProperties {
    /// It is made when points first differ.
    pub(in crate::octree) buffer: Option<GpuBuffer<u32>>,
    /// Whether the buffer describes the latest tree. If not, every point is `base`.
    do_points_differ: bool,
    base: OctreePoint,
}

impl GpuProperties {
    /// Whether any point may have a radius.
    pub(in crate::octree) fn has_radii(&self) -> bool {
        self.base.radius > 0.0
    }

    /// The buffer, if it describes the latest tree.
    pub(in crate::octree) fn words(&self) -> Option<&GpuBuffer<u32>> {
        self.buffer.as_ref().filter(|_| self.do_points_differ)
    }

    /// Gives every point the same radius and layers.
    pub(in crate::octree) fn set_all(&mut self, point: OctreePoint) {
        (self.base, self.do_points_differ) = (point, false);
    }
}

impl OctreeBuilder {
    /// The index of the first node's summary, which follows the points and the pyramid.
    fn first_node_word(&self) -> u32 {
        let points = self.points.len() as u32;
        HEADER_WORDS + POINT_WORDS * points + SUMMARY_WORDS * (points / (FAN_OUT - 1))
    }

    pub(in crate::octree) fn property_layout(&self) -> PropertyLayout {
        let GpuProperties { do_points_differ, base, .. } = self.properties;
        PropertyLayout {
            first_point: if do_points_differ { HEADER_WORDS } else { 0 },
            first_node: self.first_node_word(),
            radius: base.radius,
            layers: base.layers.0,
        }
    }

    /// The buffer for points that differ, which the first call makes.
    pub(in crate::octree) fn reserve_properties(
        &mut self,
        compute: &Compute,
    ) -> Result<GpuBuffer<u32>, ComputeError> {
        if let Some(buffer) = &self.properties.buffer {
            return Ok(buffer.clone());
        }
        let words = self.first_node_word() + SUMMARY_WORDS * self.nodes.capacity();
        let buffer = compute.labelled("octree radii and layers", words as usize)?;
        Ok(self.properties.buffer.insert(buffer).clone())
    }

    /// Gives the points of the tree that was just built their radii and layers.
    pub fn set_properties(
        &mut self,
        compute: &Compute,
        source: &PropertySource,
    ) -> Result<(), ComputeError> {
        self.properties.set_all(source.base);
        if source.radius.is_none() && source.layers.is_none() {
            return Ok(());
        }
        let words = self.reserve_properties(compute)?;
        self.properties.do_points_differ = true;

        let [radius, layers] =
            [source.radius, source.layers].map(|word| word.unwrap_or(SourceWord::NONE));
        let params = SourceParams {
            stride: source.stride,
            radius_word: radius.first,
            radius_flips: radius.flips,
            layers_word: layers.first,
            layers_flips: layers.flips,
        };
        let launch = |kernel, threads: u32| {
            compute.launch(kernel, threads.div_ceil(GROUP_SIZE)).bind("words", &words)
        };
        launch(GATHER, self.bound())
            .uniform("places", self.property_layout())
            .uniform("params", params)
            .bind("key_space", &self.key_space)
            .bind("source", &source.words)
            .bind("order", &self.order)
            .run();
        let points = PropertyLevel::of_points(self.points.len() as u32);
        let mut level = points;
        while level.above().block_size <= self.bound() {
            launch(SUMMARISE_BLOCKS, self.bound() / level.above().block_size)
                .uniform("lowest", level)
                .bind("key_space", &self.key_space)
                .run();
            level = level.above();
        }
        launch(SUMMARISE_NODES, self.nodes.bound(self.bound()).max(HEADER_WORDS))
            .uniform("places", self.property_layout())
            .uniform("lowest", points)
            .bind("header", &self.nodes.header.raw())
            .bind("nodes", &self.nodes.nodes)
            .bind("boxes", &self.nodes.boxes)
            .run();
        Ok(())
    }
}
