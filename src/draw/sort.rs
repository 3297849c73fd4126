//! Sorts a swarm by depth, for one view.

use bevy::prelude::*;
use encase::ShaderType;

use super::texels::Piece;
use crate::{
    gpu::{
        buffer::GpuBuffer,
        error::ComputeError,
        kernel::{
            build::{Build, Builtin},
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
        },
        memory::ByteRange,
    },
    primitives::sort::{DoubleBuffer, PAIR_KERNELS, SortBuffers, count_words},
    simulation::{
        cpu::CpuPool,
        pool::{Pool, kernels::PARTICLE, layout::PoolLayout},
        store::Store,
    },
};

static SHADER: EmbeddedShader = embedded_shader!("sort.wgsl", WORKGROUP, PARTICLE);
static SORT_SMALL: Builtin = Builtin::new(&SHADER, "sort_small");
static KEY_BY_DEPTH: Builtin = Builtin::new(&SHADER, "key_by_depth");
static EXCHANGE: Builtin = Builtin::new(&SHADER, "exchange");

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Sorting {
    back: Vec3,
    slots: u32,
    overstep: f32,
    partner: u32,
}

/// As `SMALL` in `sort.wgsl`.
fn most_for_one_group(layout: PoolLayout) -> u32 {
    if layout.has_annex { 1024 } else { 2048 }
}

/// What such a pool may run.
pub(crate) fn kernels(layout: PoolLayout) -> Vec<Builtin> {
    let mut kernels = vec![layout.fit(SORT_SMALL)];
    if layout.capacity > most_for_one_group(layout) {
        kernels.push(layout.fit(KEY_BY_DEPTH));
        kernels.extend(if layout.has_annex {
            vec![layout.fit(EXCHANGE)]
        } else {
            PAIR_KERNELS.into()
        });
    }
    kernels
}

/// A sort that had to wait for its kernels would hold up the swarm's steps.
pub(super) fn is_ready(pool: &Pool) -> Result<bool, ComputeError> {
    Build::are_ready(kernels(pool.layout).into_iter().map(|kernel| pool.compute.build_of(kernel)))
}

/// The slots from far to near, unless the kernels are still compiling. `back` points towards the
/// viewer, and `buffer` is kept from frame to frame.
pub(super) fn sorted(
    pool: &Store,
    back: Vec3,
    overstep: f32,
    buffer: &mut Option<GpuBuffer<u32>>,
) -> Option<Piece> {
    let sorting = Sorting { back, slots: pool.slots(), overstep, partner: 0 };
    match pool {
        Store::Cpu(pool) => Some(sort_on_cpu(pool, sorting)),
        Store::Gpu(pool) => {
            *buffer = sort_on_gpu(pool, sorting, buffer.take())
                .map_err(|error| pool.compute.report(error))
                .ok()?;
            buffer.as_ref().map(|order| Piece::Buffer(ByteRange::whole(&order.allocation())))
        }
    }
}

fn sort_on_cpu(pool: &CpuPool, Sorting { back, overstep, .. }: Sorting) -> Piece {
    let depths = pool
        .states()
        .map(|(position, velocity, _)| (position + velocity * overstep).dot(back) + 0.0);
    let mut pairs: Vec<_> = depths.zip(0_u32..).collect();
    pairs.sort_by(|one, other| one.0.total_cmp(&other.0));
    let texel = |pairs: &[(f32, u32)]| {
        UVec4::from_array(std::array::from_fn(|lane| pairs.get(lane).map_or(0, |pair| pair.1)))
    };
    Piece::Memory(pairs.chunks(4).map(texel).collect())
}

fn sort_on_gpu(
    pool: &Pool,
    sorting: Sorting,
    old: Option<GpuBuffer<u32>>,
) -> Result<Option<GpuBuffer<u32>>, ComputeError> {
    if !is_ready(pool)? {
        return Ok(None);
    }
    // It may be copied as texels.
    let (compute, slots, len) =
        (&pool.compute, sorting.slots, pool.layout.capacity.next_multiple_of(4) as usize);
    let order = old
        .filter(|order| order.len() == len)
        .map_or_else(|| compute.labelled("depth order", len), Ok)?;
    let launch = |kernel, groups, sorting: Sorting| {
        compute
            .launch(pool.layout.fit(kernel), groups)
            .uniform("sorting", sorting)
            .bind_if_used("particles", &pool.particles().raw())
            .bind("order", &order)
    };
    if slots <= most_for_one_group(pool.layout) {
        launch(SORT_SMALL, slots.min(1), sorting).run();
        return Ok(Some(order));
    }
    let (keys, groups) = (compute.scratch(len)?, slots.div_ceil(GROUP_SIZE));
    launch(KEY_BY_DEPTH, groups, sorting).bind("keys", &*keys).run();
    if pool.layout.has_annex {
        // The radix sort has too many bindings for such a device.
        for level in 0..slots.next_power_of_two().ilog2() {
            for partner in
                std::iter::once((2 << level) - 1).chain((0..level).rev().map(|bit| 1 << bit))
            {
                launch(EXCHANGE, groups, Sorting { partner, ..sorting }).bind("keys", &*keys).run();
            }
        }
    } else {
        let (spare_keys, spare, counts) = (
            compute.scratch(len)?,
            compute.scratch(len)?,
            compute.scratch(count_words(len as u32))?,
        );
        compute.sort_with::<u32>(
            slots,
            &SortBuffers {
                keys: DoubleBuffer { data: &keys, spare: &spare_keys },
                values: Some(DoubleBuffer { data: &order, spare: &spare }),
                counts: &counts,
            },
        );
    }
    Ok(Some(order))
}
