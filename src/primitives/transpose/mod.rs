//! Turns the rows of a matrix into columns.

use bevy::prelude::*;
use encase::ShaderType;

use super::{count, distinct, same_length};
use crate::gpu::{
    buffer::GpuBuffer,
    context::Compute,
    error::ComputeError,
    kernel::{
        build::Builtin,
        compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
    },
    layout::{GpuType, stride},
    watchdog::cost::Cost,
};

static SHADER: EmbeddedShader = embedded_shader!("transpose.wgsl", WORKGROUP);
pub(crate) static TRANSPOSE: Builtin = Builtin::new(&SHADER, "transpose");

/// The side of a tile, as in `transpose.wgsl`.
const SIDE: u32 = 32;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct TransposeParams {
    rows: u32,
    columns: u32,
    words: u32,
}

impl Compute {
    /// Takes `from` as rows of `columns` elements, and writes its columns to `to` as rows.
    ///
    /// # Errors
    /// If the last row is not whole, the lengths differ, or both are one buffer.
    pub fn transpose<T: GpuType>(
        &self,
        from: &GpuBuffer<T>,
        columns: usize,
        to: &GpuBuffer<T>,
    ) -> Result<(), ComputeError> {
        const WHAT: &str = "a transposition";
        same_length(WHAT, "inputs", from.len(), "outputs", to.len())?;
        distinct(WHAT, &[("from", from.allocation().id), ("to", to.allocation().id)])?;
        let len = count(WHAT, from)?;
        if !from.len().is_multiple_of(columns) {
            let problem = format!(
                "{len} elements make no whole rows of {columns}; give a number of columns that divides them"
            );
            return Err(ComputeError::Arguments { what: WHAT, problem });
        }
        if len > 0 {
            let params = TransposeParams {
                rows: len / columns as u32,
                columns: columns as u32,
                words: (stride::<T>() / 4) as u32,
            };
            self.launch(TRANSPOSE, params.rows.div_ceil(SIDE) * params.columns.div_ceil(SIDE))
                .uniform("params", params)
                .bind("input", &from.cast::<u32>())
                .bind("output", &to.cast::<u32>())
                .costing(Cost::WORD_MOVED * f64::from(params.words * (SIDE * SIDE / GROUP_SIZE)))
                .run();
        }
        Ok(())
    }
}
