//! Work on single particles, which the game names by their ids.

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    Pool,
    types::{join, split},
};
use crate::gpu::{
    buffer::Scratch,
    error::ComputeError,
    kernel::{build::Builtin, compose::GROUP_SIZE},
    layout::stride,
};

/// As in `named.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
pub(crate) struct Named {
    pub position: Vec3,
    pub flag: u32,
    pub velocity: Vec3,
    low: u32,
    high: u32,
}

impl Named {
    pub fn new(serial: u64, kills: bool, push: Vec3) -> Self {
        let UVec2 { x: low, y: high } = split(serial);
        Self { position: Vec3::ZERO, flag: kills.into(), velocity: push, low, high }
    }

    pub fn serial(&self) -> u64 {
        join(UVec2::new(self.low, self.high))
    }
}

impl Pool {
    /// Runs a kernel of `named.wgsl` on a list in the order of its serials, and returns the list's memory.
    pub fn visit(&self, kernel: Builtin, named: &[Named]) -> Result<Scratch<'_>, ComputeError> {
        let list = self.compute.scratch(named.len() * stride::<Named>() / 4)?;
        self.compute.write(&list.cast(), 0, named)?;
        self.inspect(kernel, self.bound().div_ceil(GROUP_SIZE))
            .uniform("count", named.len() as u32)
            .bind("named", &list.cast::<Named>())
            .run();
        Ok(list)
    }
}
