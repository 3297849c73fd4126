//! Makes GPU buffers, and counts every one.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use bevy::prelude::*;

use super::{
    confirmation::{Confirmation, catch_device_error},
    error::ComputeError,
    journal::Journal,
    lock,
    taint::TaintCell,
};

/// The GPU memory that this crate holds, from [`Compute::memory`](crate::Compute::memory).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[non_exhaustive]
pub struct GpuMemory {
    /// Bytes in storage buffers: particles, trees and your own.
    pub storage_bytes: u64,
    /// Bytes in the buffers that carry uniforms up and results back.
    pub staging_bytes: u64,
    /// How many buffers were ever made. It stands still in a steady frame.
    pub allocations: u64,
}

/// Which total of [`GpuMemory`] a buffer adds to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose {
    Storage,
    Staging,
}

#[derive(Debug, Default)]
struct MemoryCounters {
    storage_bytes: AtomicU64,
    staging_bytes: AtomicU64,
    /// The number of buffers ever made, which is the id of the next.
    made: AtomicU64,
    /// The number of buffers and images ever dropped.
    freed: AtomicU64,
    /// The ids of the latest buffers that the device did not confirm at once, with their confirmations.
    /// It stays empty on a native device.
    late: Mutex<Vec<(u64, Confirmation)>>,
    /// The device has not always answered at once.
    answers_late: AtomicBool,
    #[cfg(test)]
    ceiling: AtomicU64,
}

impl MemoryCounters {
    fn bytes(&self, purpose: Purpose) -> &AtomicU64 {
        match purpose {
            Purpose::Storage => &self.storage_bytes,
            Purpose::Staging => &self.staging_bytes,
        }
    }
}

/// Makes [`Allocation`]s on one device.
#[derive(Clone)]
pub(crate) struct Allocator {
    device: wgpu::Device,
    journal: Journal,
    counters: Arc<MemoryCounters>,
}

impl Allocator {
    pub fn new(device: wgpu::Device, journal: Journal) -> Self {
        Self { device, journal, counters: Arc::default() }
    }

    /// Makes a zeroed buffer, or says which limit it is over. A browser may still refuse it later.
    pub fn allocate(
        &self,
        label: &str,
        bytes: u64,
        usage: wgpu::BufferUsages,
        purpose: Purpose,
    ) -> Result<Arc<Allocation>, ComputeError> {
        let what = || format!("buffer `{label}`");
        let limits = self.device.limits();
        if usage.contains(wgpu::BufferUsages::STORAGE) {
            let allowed = limits.max_storage_buffer_binding_size;
            ComputeError::check_limit(what, "max_storage_buffer_binding_size", bytes, allowed)?;
        }
        ComputeError::check_limit(what, "max_buffer_size", bytes, limits.max_buffer_size)?;

        let descriptor = wgpu::BufferDescriptor {
            label: Some(label),
            size: bytes,
            usage,
            mapped_at_creation: usage.contains(wgpu::BufferUsages::MAP_WRITE),
        };
        let name = what();
        let describe = move |error: &wgpu::Error| ComputeError::allocation(name, bytes, error);
        #[cfg(test)]
        let (descriptor, describe) = self.under_ceiling(descriptor, describe);
        let (buffer, confirmation) =
            catch_device_error(&self.device, &self.journal, describe, || {
                self.device.create_buffer(&descriptor)
            })?;
        self.counters.bytes(purpose).fetch_add(bytes, Relaxed);
        let id = self.counters.made.fetch_add(1, Relaxed);
        if confirmation.is_pending() {
            self.counters.answers_late.store(true, Relaxed);
            let late = &mut *lock(&self.counters.late);
            late.retain(|(_, earlier)| earlier.is_pending());
            late.push((id, confirmation.clone()));
        }
        Ok(Arc::new(Allocation {
            id,
            label: label.into(),
            buffer,
            confirmation,
            taint: default(),
            purpose,
            counters: self.counters.clone(),
        }))
    }

    /// Whether the device has ever confirmed a buffer late, as a browser does.
    pub fn answers_late(&self) -> bool {
        self.counters.answers_late.load(Relaxed)
    }

    /// The confirmations that were late for the buffers from `first_id` on.
    pub fn late_since(&self, first_id: u64) -> Vec<Confirmation> {
        let late = lock(&self.counters.late);
        late.iter()
            .filter(|(id, _)| *id >= first_id)
            .map(|(_, confirmation)| confirmation.clone())
            .collect()
    }

    pub fn report(&self) -> GpuMemory {
        let bytes = |purpose: Purpose| self.counters.bytes(purpose).load(Relaxed);
        GpuMemory {
            storage_bytes: bytes(Purpose::Storage),
            staging_bytes: bytes(Purpose::Staging),
            allocations: self.counters.made.load(Relaxed),
        }
    }

    /// Why a buffer can never be used: it is of a device that was lost, or the device has refused it.
    pub fn fault_of(&self, allocation: &Allocation) -> Option<ComputeError> {
        match Arc::ptr_eq(&self.counters, &allocation.counters) {
            true => allocation.confirmation.refusal(),
            false => Some(ComputeError::DeviceLost),
        }
    }

    /// Tells the caches that an image is gone.
    pub fn note_freed(&self) {
        self.counters.freed.fetch_add(1, Relaxed);
    }

    /// How many buffers and images were ever dropped. Caches watch it to let go of them.
    pub fn freed(&self) -> u64 {
        self.counters.freed.load(Relaxed)
    }
}

#[cfg(test)]
impl Allocator {
    /// Makes the device seem to have no room for any buffer larger than `bytes`.
    pub fn set_ceiling(&self, bytes: u64) {
        self.counters.ceiling.store(bytes, Relaxed);
    }

    /// A buffer over the ceiling is made invalid, so that any use of it is an error of the device.
    fn under_ceiling<'a, F: FnOnce(&wgpu::Error) -> ComputeError + Send>(
        &self,
        mut descriptor: wgpu::BufferDescriptor<'a>,
        describe: F,
    ) -> (wgpu::BufferDescriptor<'a>, impl FnOnce(&wgpu::Error) -> ComputeError + Send + use<F>)
    {
        if (1..descriptor.size).contains(&self.counters.ceiling.load(Relaxed)) {
            descriptor.usage = wgpu::BufferUsages::empty();
        }
        let no_memory = || wgpu::Error::OutOfMemory { source: "the ceiling of a test".into() };
        (descriptor, move |_: &wgpu::Error| describe(&no_memory()))
    }
}

/// One GPU buffer, counted until it is dropped.
#[derive(Debug)]
pub(crate) struct Allocation {
    /// An id that is never reused on one device.
    pub id: u64,
    pub label: String,
    pub buffer: wgpu::Buffer,
    pub confirmation: Confirmation,
    pub taint: TaintCell,
    purpose: Purpose,
    counters: Arc<MemoryCounters>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.counters.bytes(self.purpose).fetch_sub(self.buffer.size(), Relaxed);
        self.counters.freed.fetch_add(1, Relaxed);
    }
}

/// Some bytes of a buffer.
#[derive(Clone, Debug)]
pub struct ByteRange {
    pub(crate) allocation: Arc<Allocation>,
    pub(crate) offset: u64,
    pub(crate) size: u64,
}

impl ByteRange {
    pub(crate) fn whole(allocation: &Arc<Allocation>) -> Self {
        Self { allocation: allocation.clone(), offset: 0, size: allocation.buffer.size() }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.size == self.allocation.buffer.size()
    }
}
