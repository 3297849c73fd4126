//! The buffer that `bevy_motes::log` writes to. The readback layer empties it.

use std::sync::{Arc, Mutex};

use bevy::{platform::collections::HashMap, prelude::*};
use encase::ShaderType;

use super::Kernel;
use crate::gpu::{
    buffer::append::AppendBuffer,
    context::Compute,
    error::ComputeError,
    lock,
    record::{GpuEnum, gpu_enum},
};

/// The entries that one frame can log.
pub(crate) const CAPACITY: u32 = 16_384;

gpu_enum! {
    /// The type of a logged value.
    pub(crate) enum LogKind {
        Uint,
        Int,
        Float,
        Vec2f,
        Vec3f,
        Vec4f,
        Vec3u,
    }
}

/// The low bits of [`RawLogEntry::kernel_and_kind`] that hold the [`LogKind`].
pub(super) const KIND_BITS: u32 = 4;

/// One logged value as a kernel writes it. It mirrors the struct in `log.wgsl`.
#[derive(Clone, Copy, Debug, ShaderType, Reflect)]
pub(crate) struct RawLogEntry {
    pub thread: UVec3,
    pub tag: u32,
    pub bits: UVec4,
    pub kernel_and_kind: u32,
    pub call: u32,
    pub frame: u32,
    pub step: u32,
}

impl RawLogEntry {
    /// The id of the kernel that logged it.
    pub fn kernel(&self) -> u32 {
        self.kernel_and_kind >> KIND_BITS
    }

    pub fn kind(&self) -> LogKind {
        LogKind::from_id(self.kernel_and_kind & ((1 << KIND_BITS) - 1))
    }
}

#[derive(Default)]
struct LogState {
    buffer: Option<AppendBuffer<RawLogEntry>>,
    /// Whether a kernel that logs has run since the last collection.
    is_due: bool,
    /// The entry point of each kernel that has logged, by the kernel's id.
    names: HashMap<u32, Arc<str>>,
}

#[derive(Default)]
pub(crate) struct Log(Mutex<LogState>);

impl Log {
    /// The buffer for a run of `kernel`.
    pub(in crate::gpu) fn open(
        &self,
        compute: &Compute,
        kernel: &Kernel,
    ) -> Result<AppendBuffer<RawLogEntry>, ComputeError> {
        let state = &mut *lock(&self.0);
        let buffer = state.buffer.clone().map_or_else(|| compute.append_buffer(CAPACITY), Ok)?;
        state.is_due = true;
        state.names.entry(kernel.id()).or_insert_with(|| kernel.name().into());
        Ok(state.buffer.insert(buffer).clone())
    }

    /// The buffer, if there may be something new in it.
    pub fn take_due(&self) -> Option<AppendBuffer<RawLogEntry>> {
        let state = &mut *lock(&self.0);
        state.buffer.clone().filter(|_| std::mem::take(&mut state.is_due))
    }

    pub fn name_of(&self, kernel: u32) -> Arc<str> {
        lock(&self.0).names.get(&kernel).cloned().unwrap_or_default()
    }
}
