//! Typed storage buffers.

use std::{marker::PhantomData, ops::Range, sync::Arc};

use bevy::prelude::ShortName;

use super::{
    command::Command,
    context::Compute,
    error::ComputeError,
    layout::{GpuType, encode, stride},
    memory::{Allocation, ByteRange, Purpose},
};

/// An array of `T` on the GPU. Clones share it, and it is freed when the last one is dropped.
#[derive(Clone, Debug)]
pub struct GpuBuffer<T> {
    allocation: Arc<Allocation>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: GpuType> GpuBuffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The GPU memory that it takes.
    pub fn size_in_bytes(&self) -> u64 {
        self.allocation.buffer.size()
    }

    /// The same memory, as many `U` as fit in it.
    pub(crate) fn cast<U: GpuType>(&self) -> GpuBuffer<U> {
        GpuBuffer {
            allocation: self.allocation.clone(),
            len: self.len * stride::<T>() / stride::<U>(),
            element: PhantomData,
        }
    }

    pub(crate) fn allocation(&self) -> &Arc<Allocation> {
        &self.allocation
    }

    /// The bytes of some elements, for the operation `what`.
    pub(crate) fn bytes(
        &self,
        what: &'static str,
        Range { start, end }: Range<usize>,
    ) -> Result<ByteRange, ComputeError> {
        if start > end || end > self.len {
            let buffer = self.allocation.label.clone();
            return Err(ComputeError::OutOfBounds { what, buffer, start, end, len: self.len });
        }
        Ok(ByteRange {
            allocation: self.allocation.clone(),
            offset: (start * stride::<T>()) as u64,
            size: ((end - start) * stride::<T>()) as u64,
        })
    }
}

impl Compute {
    /// Makes a buffer that holds `values`.
    ///
    /// # Errors
    /// If it is over a limit of the device, or the device has no room.
    pub fn buffer<T: GpuType>(&self, values: &[T]) -> Result<GpuBuffer<T>, ComputeError> {
        let buffer = self.zeroed(values.len())?;
        self.write(&buffer, 0, values)?;
        Ok(buffer)
    }

    /// Makes a buffer of `len` zeroed elements.
    ///
    /// # Errors
    /// If it is over a limit of the device, or the device has no room.
    pub fn zeroed<T: GpuType>(&self, len: usize) -> Result<GpuBuffer<T>, ComputeError> {
        self.labelled(&format!("[{}; {len}]", ShortName::of::<T>()), len)
    }

    /// Makes a zeroed buffer with a name for errors and graphics debuggers.
    pub(crate) fn labelled<T: GpuType>(
        &self,
        label: &str,
        len: usize,
    ) -> Result<GpuBuffer<T>, ComputeError> {
        self.with_tail(label, len, 0)
    }

    /// Makes a buffer for a WGSL struct that ends in an array, which takes `tail_bytes`.
    pub(crate) fn with_tail<T: GpuType>(
        &self,
        label: &str,
        len: usize,
        tail_bytes: u64,
    ) -> Result<GpuBuffer<T>, ComputeError> {
        use wgpu::BufferUsages as Usage;
        // A binding cannot be empty.
        let bytes = (len.max(1) as u64).saturating_mul(stride::<T>() as u64);
        let usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST | Usage::INDIRECT;
        let allocation = self.allocator().allocate(
            label,
            bytes.saturating_add(tail_bytes),
            usage,
            Purpose::Storage,
        )?;
        Ok(GpuBuffer { allocation, len, element: PhantomData })
    }

    /// Writes `values` from element `start` on, after the work that is already queued.
    ///
    /// # Errors
    /// If they do not fit.
    pub fn write<T: GpuType>(
        &self,
        buffer: &GpuBuffer<T>,
        start: usize,
        values: &[T],
    ) -> Result<(), ComputeError> {
        let target = buffer.bytes("a write", start..start.saturating_add(values.len()))?;
        if !values.is_empty() {
            self.push(Command::Write { target, bytes: encode(values) });
        }
        Ok(())
    }

    /// Copies all of `from` to the start of `to`, after the work that is already queued.
    ///
    /// # Errors
    /// If `to` is shorter.
    pub fn copy<T: GpuType>(
        &self,
        from: &GpuBuffer<T>,
        to: &GpuBuffer<T>,
    ) -> Result<(), ComputeError> {
        let (source, target) =
            (from.bytes("a copy", 0..from.len)?, to.bytes("a copy", 0..from.len)?);
        if source.allocation.id != target.allocation.id {
            self.push(Command::Copy { source, target });
        }
        Ok(())
    }
}

/// Two buffers that take turns: a kernel reads the front and writes the back, and then they swap.
#[derive(Clone, Debug)]
pub(crate) struct PingPong<T> {
    buffers: [GpuBuffer<T>; 2],
    front: usize,
}

impl<T: GpuType> PingPong<T> {
    pub fn new(compute: &Compute, label: &str, len: usize) -> Result<Self, ComputeError> {
        Ok(Self {
            buffers: [compute.labelled(label, len)?, compute.labelled(label, len)?],
            front: 0,
        })
    }

    /// The buffer that holds the latest values.
    pub fn front(&self) -> &GpuBuffer<T> {
        &self.buffers[self.front]
    }

    pub fn back(&self) -> &GpuBuffer<T> {
        &self.buffers[1 - self.front]
    }

    /// Which of the two is in front: 0 or 1.
    pub fn side(&self) -> u32 {
        self.front as u32
    }

    pub fn swap(&mut self) {
        self.front = 1 - self.front;
    }

    pub fn size_in_bytes(&self) -> u64 {
        2 * self.front().size_in_bytes()
    }
}
