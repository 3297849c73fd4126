//! Sorts a swarm by depth, for one view.

use bevy::prelude::*;
use encase::ShaderType;

use crate::{
    gpu::{
        buffer::GpuBuffer,
        context::Compute,
        error::ComputeError,
        kernel::{
            build::{Build, Builtin},
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
        },
    },
    primitives::sort::{PAIR_KERNELS, SortBuffers, count_words},
    simulation::pool::{Pool, kernels::PARTICLE},
};

static SHADER: EmbeddedShader = embedded_shader!("sort.wgsl", WORKGROUP, PARTICLE);
static SORT_SMALL: Builtin = Builtin::new(&SHADER, "sort_small");
static KEY_BY_DEPTH: Builtin = Builtin::new(&SHADER, "key_by_depth");

/// As in `sort.wgsl`.
const SMALL: u32 = 2048;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Sorting {
    back: Vec3,
    slots: u32,
    overstep: f32,
}

/// What a swarm of this capacity may run.
pub(crate) fn kernels(capacity: u32) -> impl Iterator<Item = Builtin> {
    [SORT_SMALL]
        .into_iter()
        .chain(PAIR_KERNELS.into_iter().chain([KEY_BY_DEPTH]).filter(move |_| capacity > SMALL))
}

/// A sort that had to wait for its kernels would hold up the swarm's steps.
pub(super) fn is_ready(compute: &Compute, capacity: u32) -> Result<bool, ComputeError> {
    Build::are_ready(kernels(capacity).map(|kernel| compute.build_of(kernel)))
}

/// Fills `order`, which is as long as the capacity. `back` points towards the viewer.
pub(super) fn sort(
    compute: &Compute,
    pool: &Pool,
    back: Vec3,
    overstep: f32,
    order: &GpuBuffer<u32>,
) -> Result<(), ComputeError> {
    let slots = pool.bound();
    let launch = |kernel, groups| {
        compute
            .launch(kernel, groups)
            .uniform("sorting", Sorting { back, slots, overstep })
            .bind("particles", pool.particles())
            .bind("order", order)
    };
    if slots <= SMALL {
        launch(SORT_SMALL, slots.min(1)).run();
        return Ok(());
    }
    let lend = || compute.scratch(order.len());
    let (keys, spare, counts) =
        ([lend()?, lend()?], lend()?, compute.scratch(count_words(order.len() as u32))?);
    launch(KEY_BY_DEPTH, slots.div_ceil(GROUP_SIZE)).bind("keys", &*keys[0]).run();
    compute.sort_with::<u32>(
        slots,
        &SortBuffers { keys: [&keys[0], &keys[1]], values: Some([order, &spare]), counts: &counts },
    );
    Ok(())
}
