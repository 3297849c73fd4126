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
pub(crate) static KERNELS: [Builtin; 3] = [
    Builtin::new(&SHADER, "total_tiles"),
    Builtin::new(&SHADER, "scan_totals"),
    Builtin::new(&SHADER, "scan_tiles"),
];

/// The values that one workgroup handles, as in `scan.wgsl` and `compact.wgsl`.
pub(super) const TILE: u32 = 8 * GROUP_SIZE;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Params {
    len: u32,
    tiles: u32,
    /// The most that one value counts for.
    cap: u32,
}

impl Params {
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
        let params = Params::new(count("a scan", values)?, u32::MAX);
        let starts = self.scratch(params.tiles as usize + 1)?;
        self.tile_starts(values, params.len, params.cap, &starts);
        self.launch(KERNELS[2], params.tiles)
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
        let params = Params::new(len, cap);
        self.launch(KERNELS[0], params.tiles)
            .uniform("params", params)
            .bind("values", values)
            .bind("starts", starts)
            .run();
        self.launch(KERNELS[1], 1).uniform("params", params).bind("starts", starts).run();
    }
}
