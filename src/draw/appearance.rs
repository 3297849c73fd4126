//! What drawing keeps of each swarm from frame to frame.

use std::{hash::BuildHasher, sync::Arc};

use bevy::{platform::hash::FixedHasher, prelude::*};

use super::{
    look::{LookUniform, StorageForm},
    order::gpu::gather_build,
    pass::Pass,
    splat,
};
use crate::{
    effect::Effect,
    gpu::{error::ComputeError, kernel::build::Build},
    simulation::{
        backend::gpu::GpuParticles, compiled::effect::CompiledEffect, swarm::state::SwarmState,
    },
};

/// All that follows from an effect and from where its particles are stored.
pub(super) struct Appearance {
    /// The id of the compiled effect, and the generation of the particles.
    source: (u64, u64),
    pub form: StorageForm,
    pub passes: Arc<[Pass]>,
    /// It lacks what changes from frame to frame.
    pub look: LookUniform,
    /// Swarms of one slab that have the same style can share a draw.
    pub style: u64,
    pub is_splattable: bool,
    gather: Option<Arc<Build>>,
}

impl Appearance {
    pub fn new(state: &SwarmState) -> Self {
        let form = StorageForm::of(&state.particles);
        let is_merged = form != StorageForm::Texels && state.particles.layout().is_batched;
        let CompiledEffect { effect, code, .. } = &state.compiled;
        let passes = Pass::all_of(&effect.look, code.material.as_deref(), form, is_merged);
        Self::with_look(
            state,
            effect,
            form,
            passes.collect(),
            LookUniform::new(&state.compiled, form),
        )
    }

    /// That of the discs of a [`DebugProxy`](super::debug_proxy::DebugProxy).
    pub fn of_proxy(state: &SwarmState, effect: &Effect) -> Self {
        let passes = Pass::all_of(&effect.look, None, StorageForm::Texels, false);
        Self::with_look(state, effect, StorageForm::Texels, passes.collect(), LookUniform::plain())
    }

    fn with_look(
        state: &SwarmState,
        effect: &Effect,
        form: StorageForm,
        passes: Arc<[Pass]>,
        look: LookUniform,
    ) -> Self {
        Self {
            source: (state.compiled.id, state.generation),
            form,
            style: FixedHasher.hash_one((&passes, look.surface_words())),
            passes,
            look,
            is_splattable: form != StorageForm::Texels && splat::suits(&effect.look),
            gather: None,
        }
    }

    pub fn is_of(&self, state: &SwarmState) -> bool {
        self.source == (state.compiled.id, state.generation)
    }

    /// The kernel that lists its particles, once all that listing needs has compiled.
    pub fn gather(&mut self, particles: &GpuParticles) -> Result<Option<Arc<Build>>, ComputeError> {
        if self.gather.is_none() {
            self.gather = gather_build(particles)?;
        }
        Ok(self.gather.clone())
    }
}
