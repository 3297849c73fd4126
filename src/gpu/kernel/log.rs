//! The buffer that `bevy_motes::log` writes to. The readback layer empties it.

use std::sync::{Arc, Mutex};

use bevy::{platform::collections::HashMap, prelude::*};
use encase::ShaderType;

use super::Kernel;
use crate::gpu::{buffer::append::AppendBuffer, context::Compute, error::ComputeError, lock};

/// The entries that one frame can log.
pub(crate) const CAPACITY: u32 = 16_384;

/// The types of logged values, as in `log.wgsl`.
pub(crate) mod kind {
    pub const UINT: u32 = 0;
    pub const INT: u32 = 1;
    pub const FLOAT: u32 = 2;
    pub const VEC2F: u32 = 3;
    pub const VEC3F: u32 = 4;
    pub const VEC4F: u32 = 5;
}

/// The low bits of [`RawLogEntry::kernel_and_kind`] that hold the [`kind`].
const KIND_BITS: u32 = 4;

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

    /// The type of its value, as one of [`kind`].
    pub fn kind(&self) -> u32 {
        self.kernel_and_kind & ((1 << KIND_BITS) - 1)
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
