//! Sorts a swarm by depth, for one view.

use bevy::prelude::*;
use encase::ShaderType;

use super::data_texture::BufferSource;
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
        backend::{
            cpu::CpuParticles, gpu::GpuParticles, layout::ParticleLayout, particles::Particles,
        },
        data::particle::PARTICLE,
    },
};

static SHADER: EmbeddedShader = embedded_shader!("sort.wgsl", WORKGROUP, PARTICLE);
static SORT_SMALL: Builtin = Builtin::new(&SHADER, "sort_small");
static KEY_BY_DEPTH: Builtin = Builtin::new(&SHADER, "key_by_depth");
static EXCHANGE: Builtin = Builtin::new(&SHADER, "exchange");

/// The uniform of `sort.wgsl`, which describes its fields.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct Sorting {
    back: Vec3,
    slots: u32,
    overstep: f32,
    partner: u32,
}

/// The most slots that one workgroup sorts, as `SMALL` in `sort.wgsl`.
fn most_for_one_group(layout: ParticleLayout) -> u32 {
    if layout.has_packed_bindings { 1024 } else { 2048 }
}

/// The kernels that sorting a swarm with this layout may run.
pub(crate) fn kernels(layout: ParticleLayout) -> Vec<Builtin> {
    let mut kernels = vec![layout.specialise(SORT_SMALL)];
    if layout.capacity > most_for_one_group(layout) {
        kernels.push(layout.specialise(KEY_BY_DEPTH));
        kernels.extend(if layout.has_packed_bindings {
            vec![layout.specialise(EXCHANGE)]
        } else {
            PAIR_KERNELS.into()
        });
    }
    kernels
}

/// Whether the sort's kernels have compiled. A sort that had to wait for them would hold up the swarm's steps.
pub(super) fn is_ready(particles: &GpuParticles) -> Result<bool, ComputeError> {
    Build::are_ready(
        kernels(particles.layout).into_iter().map(|kernel| particles.compute.build_of(kernel)),
    )
}

/// The slots from far to near, unless the kernels are still compiling. `back` points towards the
/// viewer, and `buffer` is kept from frame to frame.
pub(super) fn sorted(
    particles: &Particles,
    back: Vec3,
    overstep: f32,
    buffer: &mut Option<GpuBuffer<u32>>,
) -> Option<BufferSource> {
    let sorting = Sorting { back, slots: particles.slots(), overstep, partner: 0 };
    match particles {
        Particles::Cpu(particles) => Some(sort_on_cpu(particles, sorting)),
        Particles::Gpu(particles) => {
            *buffer = sort_on_gpu(particles, sorting, buffer.take())
                .map_err(|error| particles.compute.report(error))
                .ok()?;
            buffer.as_ref().map(|order| BufferSource::Buffer(ByteRange::whole(&order.allocation())))
        }
    }
}

fn sort_on_cpu(particles: &CpuParticles, Sorting { back, overstep, .. }: Sorting) -> BufferSource {
    let depths = particles
        .states()
        .map(|(position, velocity, _)| (position + velocity * overstep).dot(back) + 0.0);
    let mut pairs: Vec<_> = depths.zip(0_u32..).collect();
    pairs.sort_by(|one, other| one.0.total_cmp(&other.0));
    let texel = |pairs: &[(f32, u32)]| {
        UVec4::from_array(std::array::from_fn(|lane| pairs.get(lane).map_or(0, |pair| pair.1)))
    };
    BufferSource::Memory(pairs.chunks(4).map(texel).collect())
}

/// Gives `None` while the kernels compile. `old` is reused if it has the right length.
fn sort_on_gpu(
    particles: &GpuParticles,
    sorting: Sorting,
    old: Option<GpuBuffer<u32>>,
) -> Result<Option<GpuBuffer<u32>>, ComputeError> {
    if !is_ready(particles)? {
        return Ok(None);
    }
    let compute = &particles.compute;
    let slots = sorting.slots;
    // The length is a whole number of texels, since the order may be copied into a data texture.
    let len = particles.layout.capacity.next_multiple_of(4) as usize;
    let order = old
        .filter(|order| order.len() == len)
        .map_or_else(|| compute.labelled("depth order", len), Ok)?;
    let launch = |kernel, groups, sorting: Sorting| {
        compute
            .launch(particles.layout.specialise(kernel), groups)
            .uniform("sorting", sorting)
            .bind_if_used("particles", &particles.front_buffer().raw())
            .bind("order", &order)
    };
    if slots <= most_for_one_group(particles.layout) {
        launch(SORT_SMALL, slots.min(1), sorting).run();
        return Ok(Some(order));
    }
    let keys = compute.scratch(len)?;
    let groups = slots.div_ceil(GROUP_SIZE);
    launch(KEY_BY_DEPTH, groups, sorting).bind("keys", &*keys).run();
    if particles.layout.has_packed_bindings {
        // The radix sort has too many bindings for a downlevel device, which gets a bitonic sort.
        for level in 0..slots.next_power_of_two().ilog2() {
            for partner in
                std::iter::once((2 << level) - 1).chain((0..level).rev().map(|bit| 1 << bit))
            {
                launch(EXCHANGE, groups, Sorting { partner, ..sorting }).bind("keys", &*keys).run();
            }
        }
    } else {
        let spare_keys = compute.scratch(len)?;
        let spare_order = compute.scratch(len)?;
        let counts = compute.scratch(count_words(len as u32))?;
        compute.sort_with::<u32>(
            slots,
            &SortBuffers {
                keys: DoubleBuffer { data: &keys, spare: &spare_keys },
                values: Some(DoubleBuffer { data: &order, spare: &spare_order }),
                counts: &counts,
            },
        );
    }
    Ok(Some(order))
}
