//! Builds the tree that other swarms search, and runs the kernels that search such trees.

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    GpuParticles,
    hits::HitMemory,
    job::{Job, Stage},
    kernels::{BEGIN_WAYS, COPY_TARGETS, LINK_LEVEL, LIST_POINTS, THINK, with_hooks},
};
use crate::{
    gpu::{
        buffer::GpuBuffer,
        dispatch::Dispatch,
        error::ComputeError,
        kernel::{build::Builtin, compose::GROUP_SIZE},
        watchdog::cost::Cost,
    },
    octree::build::{ID_IS_INDEX, IN_SOURCE, OctreeBuilder, PointSource},
    simulation::{
        backend::{meeting::TargetTree, step::Step},
        compiled::effect::CompiledEffect,
        data::{
            NONE,
            params::MotionParams,
            stored_attributes::StoredAttributes,
            targets::{MOST_TESTS, TreeList, TreeShape, TreeUse},
            trail_clock::TrailPoint,
        },
    },
};

/// The cost of each test of a box or a point at worst, when the threads of a workgroup all go their own ways.
const TEST: Cost = Cost::new(30.0, 1_000.0);

#[derive(Clone)]
pub(crate) struct GpuTree {
    buffer: GpuBuffer<UVec4>,
    shape: TreeShape,
}

/// The buffers that a swarm has for meeting others. Each is made when it is first needed.
#[derive(Default)]
pub(super) struct MeetingMemory {
    sorter: Option<OctreeBuilder>,
    own_tree: Option<GpuBuffer<UVec4>>,
    /// The trees that it searches, one after another, unless there is just one.
    joined: Option<GpuBuffer<UVec4>>,
    pub hits: HitMemory,
}

impl MeetingMemory {
    pub fn size_in_bytes(&self) -> u64 {
        let trees: u64 =
            self.own_tree.iter().chain(&self.joined).map(GpuBuffer::size_in_bytes).sum();
        trees
            + self.sorter.as_ref().map_or(0, OctreeBuilder::size_in_bytes)
            + self.hits.size_in_bytes()
    }
}

/// As in `target_tree.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct CopyParams {
    addresses: [UVec4; 16],
    numbers: u32,
    slots: u32,
    first_row: u32,
    row_entries: u32,
    radius: f32,
    layers: u32,
    first_frame: u32,
    has_moved: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct LevelParams {
    level: u32,
    slots: u32,
    below: u32,
    first: u32,
}

/// The packed address of each number of some attributes.
pub(super) fn address_table(attributes: &StoredAttributes) -> [UVec4; 16] {
    let mut table = [UVec4::ZERO; 16];
    let words: &mut [u32] = bytemuck::cast_slice_mut(&mut table);
    words
        .iter_mut()
        .zip(&*attributes.addresses)
        .for_each(|(word, address)| *word = address.packed());
    table
}

impl GpuParticles {
    pub(super) fn mark_ways(&self) {
        if self.channels().way != NONE {
            self.job(self.build(BEGIN_WAYS), self.bound().div_ceil(GROUP_SIZE))
                .run(Stage::BeginWays);
        }
    }

    /// Keeps a buffer that is at least this long, and not far longer. A tree may take most of what a device allows.
    fn fitted(
        &self,
        kept: Option<GpuBuffer<UVec4>>,
        len: usize,
        most: usize,
    ) -> Result<GpuBuffer<UVec4>, ComputeError> {
        let limit = self.compute.capabilities().limits.max_storage_buffer_binding_size as usize
            / size_of::<UVec4>();
        let roomy = || {
            self.compute.labelled("particles as targets", (2 * len).min(most).min(limit).max(len))
        };
        kept.filter(|kept| (len..=8 * len + (1 << 16)).contains(&kept.len())).map_or_else(roomy, Ok)
    }

    pub fn target_tree(
        &mut self,
        compiled: &CompiledEffect,
        has_moved: bool,
    ) -> Result<GpuTree, ComputeError> {
        let (compute, numbers) = (self.compute.clone(), compiled.attributes.addresses.len());
        let shape @ TreeShape { slots, first_row, row_entries, .. } =
            TreeShape::new(self.bound(), numbers);
        let old = self.meeting.own_tree.take();
        let buffer =
            self.fitted(old, shape.entries(), TreeShape::new(self.capacity(), numbers).entries())?;
        let sorter =
            self.meeting.sorter.take().filter(|sorter| sorter.capacity() == self.capacity());
        let mut sorter =
            sorter.map_or_else(|| OctreeBuilder::new(&compute, self.capacity()), Ok)?;
        let copying = CopyParams {
            addresses: address_table(&compiled.attributes),
            numbers: numbers as u32,
            slots,
            first_row,
            row_entries,
            radius: compiled.effect.hit_radius(),
            layers: compiled.effect.layers.0,
            first_frame: self.frame.drawn_frames.unwrap_or(NONE),
            has_moved: has_moved.into(),
        };
        let (points, len) = (compute.scratch(4 * slots as usize)?, compute.scratch(1)?);
        let vectors: GpuBuffer<Vec4> = points.cast();
        self.job(self.build(LIST_POINTS), slots.div_ceil(GROUP_SIZE)).run_now(|dispatch| {
            dispatch.uniform("copying", copying).bind("points", &vectors).bind("points_len", &*len)
        })?;
        let (masses, len) = (points.cast(), len.cast());
        sorter.sort(
            &compute,
            &PointSource {
                vectors,
                stride: 1,
                masses,
                first_mass: IN_SOURCE,
                id_word: ID_IS_INDEX,
                len,
                bound: slots,
            },
        );
        self.job(self.build(COPY_TARGETS), shape.len_of(0).div_ceil(GROUP_SIZE)).run_now(
            |dispatch| {
                dispatch
                    .uniform("copying", copying)
                    .bind("order", &sorter.order)
                    .bind("tree", &buffer)
            },
        )?;
        for level in 1..=shape.top_level {
            let linking = LevelParams {
                level,
                slots,
                below: shape.first_of(level - 1),
                first: shape.first_of(level),
            };
            compute
                .launch(LINK_LEVEL, shape.len_of(level).div_ceil(GROUP_SIZE))
                .uniform("linking", linking)
                .bind("tree", &buffer)
                .run();
        }
        (self.meeting.sorter, self.meeting.own_tree) = (Some(sorter), Some(buffer.clone()));
        Ok(GpuTree { buffer, shape })
    }

    /// One buffer with the trees of a step's targets, their list, and the longest that a workgroup can take to search them.
    pub(super) fn join_targets(
        &mut self,
        step: &Step,
    ) -> Result<(GpuBuffer<UVec4>, TreeList, Cost), ComputeError> {
        let (mut list, mut trees, mut len) = (TreeList::default(), Vec::new(), 0);
        for (target, own) in step.targets.iter().zip(&mut list.trees) {
            if let TargetTree::Gpu(tree) = &target.tree {
                let TreeShape { slots, top_level, first_row, row_entries } = tree.shape;
                let (source, other_numbers) = (target.source, target.other_numbers);
                let (is_own, depth) = (target.is_own.into(), f32::from(!target.is_planar));
                *own = TreeUse {
                    first: len as u32,
                    slots,
                    top_level,
                    first_row,
                    row_entries,
                    source,
                    is_own,
                    depth,
                    other_numbers,
                };
                trees.push((tree, len));
                len += tree.shape.entries();
            }
        }
        list.count = trees.len() as u32;
        let cost = TEST * f64::from(MOST_TESTS).min(16.0 * len as f64);
        if let [(only, _)] = trees[..] {
            return Ok((only.buffer.clone(), list, cost));
        }
        let old = self.meeting.joined.take();
        let joined = self.fitted(old, len.max(1), usize::MAX)?;
        for (tree, first) in trees {
            let source = tree.buffer.bytes("joining targets", 0..tree.shape.entries())?;
            self.compute.copy_bytes(
                source,
                joined.allocation(),
                (first * size_of::<UVec4>()) as u64,
            );
        }
        Ok((self.meeting.joined.insert(joined).clone(), list, cost))
    }

    /// A job of `meeting.wgsl`, with the effect's behaviour in it.
    pub(super) fn meeting_job(
        &self,
        kernel: Builtin,
        compiled: &CompiledEffect,
        step: &Step,
        threads: u32,
    ) -> Job<'_> {
        let build = self.build_with_behaviour(compiled, with_hooks(kernel, &compiled.effect));
        self.job(build, threads.div_ceil(GROUP_SIZE))
            .record("params", self.params(compiled, step))
            .record(
                "motion_params",
                MotionParams::new(compiled, step, &self.frame, TrailPoint::NotDue),
            )
    }

    /// Binds what a behaviour's functions may use in such a job.
    pub(super) fn with_hook_data<'a>(
        &self,
        dispatch: Dispatch<'a>,
        compiled: &CompiledEffect,
        step: &Step,
    ) -> Dispatch<'a> {
        step.scene.bind(self.with_feedback(dispatch, step), Some(&compiled.field_images), false)
    }

    pub(super) fn run_think(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
    ) -> Result<(), ComputeError> {
        if self.bound() == 0 {
            return Ok(());
        }
        self.pack_bindings(step, true)?;
        let (targets, list, cost) = self.join_targets(step)?;
        self.meeting_job(THINK, compiled, step, self.bound()).costing(cost).run_now(
            |dispatch| {
                let dispatch = self
                    .with_hook_data(dispatch, compiled, step)
                    .uniform_if_used("tree_list", list)
                    .bind_if_used("targets", &targets);
                let own =
                    compiled.effect.behaviour.iter().flat_map(|behaviour| &behaviour.bindings.0);
                own.fold(dispatch, |dispatch, (name, resource)| {
                    dispatch.bind_users(name, &**resource)
                })
            },
        )?;
        self.unpack_feedback(step);
        Ok(())
    }
}
