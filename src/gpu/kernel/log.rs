//! The buffer that `bevy_motes::log` writes to. The readback layer empties it.

use std::sync::{Arc, Mutex};

use bevy::{platform::collections::HashMap, prelude::*};
use encase::ShaderType;

use super::Kernel;
use crate::gpu::{buffer::append::AppendBuffer, context::Compute, error::ComputeError, lock};

/// The entries that one frame can log.
pub(crate) const CAPACITY: u32 = 16_384;

/// As in `log.wgsl`.
#[derive(Clone, Copy, Debug, ShaderType, Reflect)]
pub(crate) struct Entry {
    pub thread: UVec3,
    pub tag: u32,
    pub bits: UVec4,
    pub what: u32,
    pub call: u32,
    pub frame: u32,
    pub step: u32,
}

#[derive(Default)]
struct State {
    buffer: Option<AppendBuffer<Entry>>,
    /// Whether a kernel that logs has run since the last collection.
    is_due: bool,
    names: HashMap<u32, Arc<str>>,
}

#[derive(Default)]
pub(crate) struct Log(Mutex<State>);

impl Log {
    /// The buffer for a run of `kernel`.
    pub(in crate::gpu) fn open(
        &self,
        compute: &Compute,
        kernel: &Kernel,
    ) -> Result<AppendBuffer<Entry>, ComputeError> {
        let state = &mut *lock(&self.0);
        let buffer = state.buffer.clone().map_or_else(|| compute.append_buffer(CAPACITY), Ok)?;
        state.is_due = true;
        state.names.entry(kernel.id()).or_insert_with(|| kernel.name().into());
        Ok(state.buffer.insert(buffer).clone())
    }

    /// The buffer, if there may be something new in it.
    pub fn take_due(&self) -> Option<AppendBuffer<Entry>> {
        let state = &mut *lock(&self.0);
        state.buffer.clone().filter(|_| std::mem::take(&mut state.is_due))
    }

    pub fn name_of(&self, kernel: u32) -> Arc<str> {
        lock(&self.0).names.get(&kernel).cloned().unwrap_or_default()
    }
}
