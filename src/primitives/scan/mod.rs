//! Exclusive prefix sums: total each tile, scan the totals, then scan within each tile.

use bevy::prelude::*;
use encase::ShaderType;

use super::count;
use crate::gpu::{
    buffer::GpuBuffer,
    context::Compute,
    error::ComputeError,
    kernel::{
        build::Builtin,
        compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
    },
};

static SHADER: EmbeddedShader = embedded_shader!("scan.wgsl", WORKGROUP);
static TOTAL_TILES: Builtin = Builtin::new(&SHADER, "total_tiles");
static SCAN_TOTALS: Builtin = Builtin::new(&SHADER, "scan_totals");
static SCAN_TILES: Builtin = Builtin::new(&SHADER, "scan_tiles");
#[cfg(test)]
pub(crate) static KERNELS: [Builtin; 3] = [TOTAL_TILES, SCAN_TOTALS, SCAN_TILES];

/// The values that one workgroup handles, as in `scan.wgsl` and `compact.wgsl`.
pub(super) const TILE: u32 = 8 * GROUP_SIZE;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct ScanParams {
    len: u32,
    tiles: u32,
    /// Each value is clamped to this before it is summed. With 1, the sums count nonzero values.
    cap: u32,
}

impl ScanParams {
    fn new(len: u32, cap: u32) -> Self {
        Self { len, tiles: len.div_ceil(TILE), cap }
    }
}

impl Compute {
    /// Replaces each value with the sum of those before it. Sums wrap.
    ///
    /// # Errors
    /// If the device has no room for a small temporary buffer.
    pub fn scan(&self, values: &GpuBuffer<u32>) -> Result<(), ComputeError> {
        let params = ScanParams::new(count("a scan", values)?, u32::MAX);
        let starts = self.scratch(params.tiles as usize + 1)?;
        self.tile_starts(values, params.len, params.cap, &starts);
        self.launch(SCAN_TILES, params.tiles)
            .uniform("params", params)
            .bind("values", values)
            .bind("starts", &*starts)
            .run();
        Ok(())
    }

    /// Writes the sum before each tile of `values`, and then the whole sum, to `starts`.
    pub(super) fn tile_starts(
        &self,
        values: &GpuBuffer<u32>,
        len: u32,
        cap: u32,
        starts: &GpuBuffer<u32>,
    ) {
        let params = ScanParams::new(len, cap);
        self.launch(TOTAL_TILES, params.tiles)
            .uniform("params", params)
            .bind("values", values)
            .bind("starts", starts)
            .run();
        self.launch(SCAN_TOTALS, 1).uniform("params", params).bind("starts", starts).run();
    }
}
