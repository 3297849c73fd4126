//! Work on single particles, which the game refers to by their ids.

use bevy::prelude::*;

use super::GpuParticles;
use crate::{
    gpu::{
        buffer::Scratch,
        error::ComputeError,
        kernel::{build::Builtin, compose::GROUP_SIZE},
        layout::stride,
    },
    simulation::data::id::ParticleRef,
};

impl GpuParticles {
    /// Uploads `refs`, which is sorted by serial number, and runs a kernel of `by_id.wgsl` on it. Returns the
    /// buffer that holds the list.
    pub fn run_by_id(
        &self,
        kernel: Builtin,
        refs: &[ParticleRef],
    ) -> Result<Scratch<'_>, ComputeError> {
        let list = self.compute.scratch(refs.len() * stride::<ParticleRef>() / 4)?;
        self.compute.write(&list.cast(), 0, refs)?;
        self.job(self.build(kernel), self.bound().div_ceil(GROUP_SIZE)).run_now(|dispatch| {
            dispatch.uniform("count", refs.len() as u32).bind("refs", &list.cast::<ParticleRef>())
        })?;
        Ok(list)
    }
}
