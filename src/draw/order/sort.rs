//! Sorts draw lists by depth on the GPU.

use std::ops::Range;

use bevy::prelude::*;
use encase::ShaderType;

use super::gpu::DEPTH_KEY;
use crate::{
    gpu::{
        buffer::GpuBuffer,
        context::Compute,
        error::ComputeError,
        kernel::{
            build::Builtin,
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
            generate::constants,
        },
        watchdog::cost::Cost,
    },
    primitives::sort::{DoubleBuffer, PAIR_KERNELS, SortBuffers, count_words},
    simulation::backend::{
        gpu::{GpuParticles, part::Part},
        layout::ParticleLayout,
    },
};

/// The most places that one workgroup sorts. Their keys and entries take 8 KiB of its memory.
const RUN: u32 = 1024;
const SORT_RUN_COST: Cost = Cost::new(400.0, 40_000.0);

static SORTING: EmbeddedShader =
    embedded_shader!("sort.wgsl", WORKGROUP).generating(|wgsl| constants!(wgsl, RUN));
static KEYING: EmbeddedShader = embedded_shader!("key_by_depth.wgsl", WORKGROUP, DEPTH_KEY);
static SORT_RUNS: Builtin = Builtin::new(&SORTING, "sort_runs");
static MERGE_RUNS: Builtin = Builtin::new(&SORTING, "merge_runs");
static KEY_BY_DEPTH: Builtin = Builtin::new(&KEYING, "key_by_depth");

/// `sort.wgsl` describes the fields of this and the next.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct Sorting {
    row: u32,
    source: u32,
    width: u32,
    first_task: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Task {
    first: u32,
    len: u32,
    offset: u32,
}

/// The uniform of `key_by_depth.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct Keying {
    back: Vec3,
    overstep: f32,
    slots: u32,
}

/// Whether a swarm with this layout that is drawn whole takes the radix sort, which is the faster for many particles.
/// That has too many bindings for a downlevel device.
pub(super) fn has_radix_sort(layout: ParticleLayout) -> bool {
    !layout.is_batched && !layout.has_packed_bindings
}

pub(super) fn kernels(layout: ParticleLayout) -> impl Iterator<Item = Builtin> {
    let radix = [layout.specialise(KEY_BY_DEPTH)].into_iter().chain(PAIR_KERNELS);
    [SORT_RUNS, MERGE_RUNS].into_iter().chain(radix.filter(move |_| has_radix_sort(layout)))
}

/// The rows that a list needs for sorting these pieces: the entries, their keys, and for merging spares for both.
pub(super) fn rows_for(pieces: &[Range<u32>]) -> u32 {
    match pieces.iter().map(|piece| piece.len() as u32).max() {
        None => 1,
        Some(..=RUN) => 2,
        Some(_) => 4,
    }
}

/// Sorts some pieces of a list whose rows are `row` words long. `tasks` is kept from frame to frame.
pub(super) fn sort_pieces(
    compute: &Compute,
    list: &GpuBuffer<u32>,
    row: u32,
    pieces: &[Range<u32>],
    tasks: &mut Option<GpuBuffer<u32>>,
) -> Result<(), ComputeError> {
    let runs = pieces.iter().flat_map(|piece| {
        piece.clone().step_by(RUN as usize).map(|first| Task {
            first,
            len: RUN.min(piece.end - first),
            offset: 0,
        })
    });
    let mut all: Vec<_> = runs.collect();
    let run_count = all.len() as u32;
    for piece in pieces.iter().filter(|piece| piece.len() > RUN as usize) {
        let (first, len) = (piece.start, piece.len() as u32);
        all.extend((0..len).step_by(GROUP_SIZE as usize).map(|offset| Task { first, len, offset }));
    }
    if all.is_empty() {
        return Ok(());
    }
    let tasks = compute.at_least(tasks, "sort tasks", size_of_val(&all[..]) / 4)?.cast();
    compute.write(&tasks, 0, &all)?;
    let launch = |kernel, groups, sorting: Sorting| {
        compute
            .launch(kernel, groups)
            .uniform("sorting", sorting)
            .bind("tasks", &tasks)
            .bind("list", list)
    };
    launch(SORT_RUNS, run_count, Sorting { row, source: 0, width: RUN, first_task: 0 })
        .costing(SORT_RUN_COST)
        .run();
    // An even number of passes ends in the first rows.
    let longest = pieces.iter().map(|piece| piece.len() as u32).fold(1, u32::max);
    for pass in 0..longest.div_ceil(RUN).next_power_of_two().ilog2().next_multiple_of(2) {
        let sorting =
            Sorting { row, source: 2 * (pass % 2), width: RUN << pass, first_task: run_count };
        launch(MERGE_RUNS, all.len() as u32 - run_count, sorting).run();
    }
    Ok(())
}

/// Fills a list with all of a swarm's slots from far to near, by a stable radix sort.
pub(super) fn sort_whole(
    particles: &GpuParticles,
    list: &GpuBuffer<u32>,
    back: Vec3,
    overstep: f32,
) -> Result<(), ComputeError> {
    let (compute, slots) = (&particles.compute, particles.bound());
    let word_per_slot = || compute.scratch(particles.capacity() as usize);
    let (keys, spare_keys, spare_list) = (word_per_slot()?, word_per_slot()?, word_per_slot()?);
    let counts = compute.scratch(count_words(particles.capacity()))?;
    compute
        .launch(particles.layout.specialise(KEY_BY_DEPTH), slots.div_ceil(GROUP_SIZE))
        .uniform("keying", Keying { back, overstep, slots })
        .bind("particles", &particles.region(Part::Particles).buffer.raw())
        .bind("keys", &*keys)
        .bind("list", list)
        .run();
    compute.sort_with::<u32>(
        slots,
        &SortBuffers {
            keys: DoubleBuffer { data: &keys, spare: &spare_keys },
            values: Some(DoubleBuffer { data: list, spare: &spare_list }),
            counts: &counts,
        },
    );
    Ok(())
}
