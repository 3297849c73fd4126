//! Work on the particles that the game refers to by their ids, or by where they are.

use bevy::prelude::*;
use encase::ShaderType;

use super::GpuParticles;
use crate::{
    gpu::{
        buffer::Scratch,
        error::ComputeError,
        kernel::{build::Builtin, compose::GROUP_SIZE},
        watchdog::cost::Cost,
    },
    simulation::data::id::RowList,
};

/// The cost of each word of the volumes and their edits, when all particles of a workgroup are inside.
const VOLUME_WORD: Cost = Cost::new(4.0, 300.0);

/// As in `by_id.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct ListParams {
    end: u32,
    stride: u32,
    volumes: u32,
    layers: u32,
}

impl GpuParticles {
    /// Uploads a list and runs a kernel of `by_id.wgsl` on it. Returns the buffer that holds the list. `layers` are the
    /// effect's.
    pub fn run_by_id(
        &self,
        kernel: Builtin,
        list: &RowList,
        layers: u32,
    ) -> Result<Scratch<'_>, ComputeError> {
        let RowList { ref words, rows, stride, volumes } = *list;
        let buffer = self.compute.scratch(words.len())?;
        self.compute.write(&buffer, 0, words)?;
        let params = ListParams { end: rows * stride, stride, volumes, layers };
        self.job(self.build(kernel), self.bound().div_ceil(GROUP_SIZE))
            .costing(VOLUME_WORD * f64::from(words.len() as u32 - params.end))
            .run_now(|dispatch| dispatch.uniform("list_params", params).bind("list", &*buffer))?;
        Ok(buffer)
    }
}
