//! The buffers that the vertex stage reads of a swarm, on either backend.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    data_texture::{BufferSource, WIDTH},
    look::StorageForm,
};
use crate::{
    gpu::memory::ByteRange,
    simulation::{
        backend::{
            gpu::{part::Part, slab::Slab},
            particles::Particles,
        },
        data::attributes::Channels,
        swarm::state::SwarmState,
    },
};

#[derive(Default)]
pub(super) struct SwarmBuffers {
    /// The tables, the counters, the particles and the attributes. A swarm on the CPU has all four in one source.
    pub sources: Arc<[BufferSource]>,
    /// Where the shaders find each attribute in those.
    pub channels: Channels,
}

/// The sources of each slab in one frame, which all its swarms share.
#[derive(Default)]
pub(super) struct SlabSources(Vec<(Arc<Slab>, Arc<[BufferSource]>)>);

impl SlabSources {
    pub fn buffers_of(&mut self, state: &SwarmState, form: StorageForm) -> SwarmBuffers {
        let Some((gpu, slab)) = state.particles.gpu().and_then(|gpu| Some((gpu, gpu.slab()?)))
        else {
            return SwarmBuffers::of(state, form);
        };
        let index =
            self.0.iter().position(|(known, _)| Arc::ptr_eq(known, slab)).unwrap_or_else(|| {
                self.0.push((slab.clone(), SwarmBuffers::of(state, form).sources));
                self.0.len() - 1
            });
        SwarmBuffers { sources: self.0[index].1.clone(), channels: gpu.channels() }
    }
}

impl SwarmBuffers {
    fn of(state: &SwarmState, form: StorageForm) -> Self {
        let gpu = match &state.particles {
            Particles::Gpu(gpu) => gpu,
            Particles::Cpu(cpu) => {
                let (texels, channels) = cpu.texels();
                return Self { sources: [BufferSource::Memory(texels)].into(), channels };
            }
        };
        let [mut tables, mut counters, mut particles, attributes] =
            [Part::Tables, Part::Counters, Part::Particles, Part::Attributes]
                .map(|part| ByteRange::whole(&gpu.region(part).buffer.allocation()));
        // A data texture takes only the ranges that drawing reads. Its swarm is in no slab.
        tables.offset = size_of_val(&state.compiled.shape.entries[..]) as u64;
        tables.size -= tables.offset;
        counters.size = size_of::<UVec4>() as u64;
        particles.size =
            particles.size.min(u64::from(gpu.bound()) * size_of::<[UVec4; 2]>() as u64);

        let sources = [tables, counters, particles, attributes].map(BufferSource::Buffer);
        let channels = if form == StorageForm::Texels {
            let first_texel = |source: usize| {
                WIDTH * sources[..source].iter().map(BufferSource::rows).sum::<u32>()
            };
            gpu.channels().in_texels(first_texel(1), first_texel(2), first_texel(3))
        } else {
            gpu.channels()
        };
        Self { sources: sources.into(), channels }
    }
}
