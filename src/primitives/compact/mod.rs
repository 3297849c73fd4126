//! Keeps the flagged elements of a buffer, in order.

use bevy::prelude::*;
use encase::ShaderType;

use super::{count, distinct, same_length, scan::TILE};
use crate::gpu::{
    buffer::{GpuBuffer, value::GpuValue},
    command::Command,
    context::Compute,
    error::ComputeError,
    kernel::{
        build::Builtin,
        compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
    },
    layout::{GpuType, stride},
    watchdog::cost::Cost,
};

static SHADER: EmbeddedShader = embedded_shader!("compact.wgsl", WORKGROUP);
pub(crate) static GATHER: Builtin = Builtin::new(&SHADER, "gather_flagged");

#[derive(Clone, Copy, ShaderType, Reflect)]
struct CompactParams {
    len: u32,
    words: u32,
}

impl Compute {
    /// Copies the `values` whose flag is not zero to the start of `kept`, in order, and writes how
    /// many there were to `kept_count`. The rest of `kept` is left alone.
    ///
    /// # Errors
    /// If there is not one flag for each value, `kept` is shorter than `values`, or `kept` is also an
    /// input.
    pub fn compact<T: GpuType>(
        &self,
        values: &GpuBuffer<T>,
        flags: &GpuBuffer<u32>,
        kept: &GpuBuffer<T>,
        kept_count: &GpuValue<u32>,
    ) -> Result<(), ComputeError> {
        const WHAT: &str = "a compaction";
        same_length(WHAT, "values", values.len(), "flags", flags.len())?;
        kept.bytes(WHAT, 0..values.len())?;
        let target = kept_count.0.bytes(WHAT, 0..1)?;
        for input in [("values", values.allocation().id), ("flags", flags.allocation().id)] {
            distinct(WHAT, &[input, ("kept", kept.allocation().id)])?;
        }
        let len = count(WHAT, values)?;
        let tiles = len.div_ceil(TILE) as usize;
        let starts = self.scratch(tiles + 1)?;
        self.tile_starts(flags, len, 1, &starts);
        let words = (stride::<T>() / 4) as u32;
        self.launch(GATHER, tiles as u32)
            .uniform("params", CompactParams { len, words })
            .bind("values", &values.cast::<u32>())
            .bind("flags", flags)
            .bind("starts", &*starts)
            .bind("kept", &kept.cast::<u32>())
            .costing(
                Cost::WORD_MOVED * f64::from(words) * f64::from(len.min(TILE).div_ceil(GROUP_SIZE)),
            )
            .run();
        self.push(Command::Copy { source: starts.bytes(WHAT, tiles..tiles + 1)?, target });
        Ok(())
    }
}
