//! Makes GPU buffers, and counts every one.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use bevy::prelude::*;

use super::{
    error::{ComputeError, catch_device_error},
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
struct Totals {
    bytes: [AtomicU64; 2],
    made: AtomicU64,
    freed: AtomicU64,
    #[cfg(test)]
    ceiling: AtomicU64,
}

/// Makes [`Allocation`]s on one device.
#[derive(Clone)]
pub(crate) struct Allocator {
    device: wgpu::Device,
    totals: Arc<Totals>,
}

impl Allocator {
    pub fn new(device: wgpu::Device) -> Self {
        Self { device, totals: Arc::default() }
    }

    /// Makes a zeroed buffer, or says which limit it is over.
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

        #[cfg(test)]
        if (1..self.report().storage_bytes + bytes).contains(&self.totals.ceiling.load(Relaxed)) {
            let error = wgpu::Error::OutOfMemory { source: "the ceiling of a test".into() };
            return Err(ComputeError::allocation(what(), bytes, &error));
        }

        let descriptor = wgpu::BufferDescriptor {
            label: Some(label),
            size: bytes,
            usage,
            mapped_at_creation: usage.contains(wgpu::BufferUsages::MAP_WRITE),
        };
        let buffer = catch_device_error(&self.device, || self.device.create_buffer(&descriptor))
            .map_err(|error| ComputeError::allocation(what(), bytes, &error))?;
        self.totals.bytes[purpose as usize].fetch_add(bytes, Relaxed);
        Ok(Arc::new(Allocation {
            id: self.totals.made.fetch_add(1, Relaxed),
            label: label.into(),
            buffer,
            taint: default(),
            purpose,
            totals: self.totals.clone(),
        }))
    }

    pub fn report(&self) -> GpuMemory {
        let bytes = |purpose: Purpose| self.totals.bytes[purpose as usize].load(Relaxed);
        GpuMemory {
            storage_bytes: bytes(Purpose::Storage),
            staging_bytes: bytes(Purpose::Staging),
            allocations: self.totals.made.load(Relaxed),
        }
    }

    /// Whether a buffer is of this device, and not of one that was lost.
    pub fn owns(&self, allocation: &Allocation) -> bool {
        Arc::ptr_eq(&self.totals, &allocation.totals)
    }

    /// Makes the device seem to have room for only so many bytes of storage.
    #[cfg(test)]
    pub fn set_ceiling(&self, bytes: u64) {
        self.totals.ceiling.store(bytes, Relaxed);
    }

    /// Tells the caches that an image is gone.
    pub fn note_freed(&self) {
        self.totals.freed.fetch_add(1, Relaxed);
    }

    /// How many buffers and images were ever dropped. Caches watch it to let go of them.
    pub fn freed(&self) -> u64 {
        self.totals.freed.load(Relaxed)
    }
}

/// One GPU buffer, counted until it is dropped.
#[derive(Debug)]
pub(crate) struct Allocation {
    /// Never reused on one device.
    pub id: u64,
    pub label: String,
    pub buffer: wgpu::Buffer,
    pub taint: TaintCell,
    purpose: Purpose,
    totals: Arc<Totals>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.totals.bytes[self.purpose as usize].fetch_sub(self.buffer.size(), Relaxed);
        self.totals.freed.fetch_add(1, Relaxed);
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
