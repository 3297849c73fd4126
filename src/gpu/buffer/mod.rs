//! Typed storage buffers.

pub(crate) mod append;
pub(crate) mod free_list;
pub(crate) mod ping_pong;
pub(crate) mod raw;
mod scratch;
pub(super) mod share;
pub(crate) mod value;

use std::{
    marker::PhantomData,
    ops::{Bound, Range, RangeBounds},
    sync::{Arc, Mutex},
};

use bevy::prelude::ShortName;

use super::{
    command::Command,
    context::Compute,
    dispatch::{Bindable, Binding, BufferContents},
    error::ComputeError,
    layout::{GpuType, RustLayout, encode, stride},
    lock,
    memory::{Allocation, ByteRange, Purpose},
};
pub(crate) use scratch::Scratch;
pub(super) use scratch::ScratchPool;

/// An array of `T` on the GPU. Clones share it, and it is freed when the last one is dropped.
///
/// It binds to `array<T>`, to a struct that holds only that, or to `array<T, N>`.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(compute: Res<Compute>) -> Result {
///     let heights = compute.buffer(&[0.5_f32, 1.5, 2.5])?;
///     compute.resize(&heights, 5)?;
///     compute.write(&heights, 3, &[3.5, 4.5])?;
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct GpuBuffer<T> {
    /// A resize or a swap replaces the storage in here, so that every clone follows.
    cell: Arc<Mutex<BufferCell>>,
    element: PhantomData<T>,
}

#[derive(Debug)]
struct BufferCell {
    storage: Storage,
    /// Whether the buffer is one side of a [`PingPong`](ping_pong::PingPong).
    is_ping_pong: bool,
    /// The handle that [`Compute::share`] gave to materials, if any.
    shared: Option<share::WeakHandle>,
}

#[derive(Clone, Debug)]
struct Storage {
    allocation: Arc<Allocation>,
    /// The bytes that the elements take. The allocation is never empty, and may have a tail.
    bytes: usize,
}

impl<T: GpuType> GpuBuffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.contents().1
    }

    /// Whether there are no elements. WGSL has no empty arrays, so `arrayLength` is then 1.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The GPU memory that it takes.
    pub fn size_in_bytes(&self) -> u64 {
        self.allocation().buffer.size()
    }

    /// Some of the elements, to read or to clear.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> BufferSlice<T> {
        BufferSlice {
            buffer: self.clone(),
            range: (range.start_bound().cloned(), range.end_bound().cloned()),
        }
    }

    /// All of an allocation, as an array.
    pub(crate) fn over(allocation: &Arc<Allocation>) -> Self {
        let storage =
            Storage { allocation: allocation.clone(), bytes: allocation.buffer.size() as usize };
        let cell = BufferCell { storage, is_ping_pong: false, shared: None };
        Self { cell: Arc::new(Mutex::new(cell)), element: PhantomData }
    }

    /// The same memory, as an array of as many `U` as fit in it.
    pub(crate) fn cast<U: GpuType>(&self) -> GpuBuffer<U> {
        GpuBuffer { cell: self.cell.clone(), element: PhantomData }
    }

    pub(crate) fn allocation(&self) -> Arc<Allocation> {
        self.contents().0
    }

    fn contents(&self) -> (Arc<Allocation>, usize) {
        let storage = &lock(&self.cell).storage;
        (storage.allocation.clone(), storage.bytes / stride::<T>())
    }

    /// The bytes of some elements, for the operation `what`.
    pub(crate) fn bytes(
        &self,
        what: &'static str,
        Range { start, end }: Range<usize>,
    ) -> Result<ByteRange, ComputeError> {
        let (allocation, len) = self.contents();
        if start > end || end > len {
            return Err(ComputeError::OutOfBounds {
                what,
                buffer: allocation.label.clone(),
                start,
                end,
                len,
            });
        }
        let [offset, size] = [start, end - start].map(|count| (count * stride::<T>()) as u64);
        Ok(ByteRange { allocation, offset, size })
    }
}

impl<T: GpuType> Bindable for GpuBuffer<T> {
    fn binding(&self) -> Binding {
        let (allocation, len) = self.contents();
        Binding::buffer(allocation, BufferContents::Elements(RustLayout::of::<T>(), len))
    }
}

/// A range of a [`GpuBuffer`], from [`GpuBuffer::slice`]. Its bounds are checked when it is used.
#[derive(Clone, Debug)]
pub struct BufferSlice<T> {
    buffer: GpuBuffer<T>,
    range: (Bound<usize>, Bound<usize>),
}

impl<T: GpuType> BufferSlice<T> {
    pub(crate) fn bytes(&self, what: &'static str) -> Result<ByteRange, ComputeError> {
        let start = match self.range.0 {
            Bound::Included(start) => start,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match self.range.1 {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(end) => end,
            Bound::Unbounded => self.buffer.len(),
        };
        self.buffer.bytes(what, start..end)
    }
}

/// What [`Compute::clear`] takes: a buffer of any kind, or a [`BufferSlice`].
pub trait Clearable {
    #[doc(hidden)]
    fn cleared(&self) -> Result<ByteRange, ComputeError>;
}

impl<T: GpuType> Clearable for BufferSlice<T> {
    fn cleared(&self) -> Result<ByteRange, ComputeError> {
        self.bytes("a clear")
    }
}

impl<T: GpuType> Clearable for GpuBuffer<T> {
    fn cleared(&self) -> Result<ByteRange, ComputeError> {
        self.slice(..).cleared()
    }
}

/// # Buffers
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

    /// The buffer in `kept`, which is first replaced by a larger one if it is shorter than `len`.
    pub(crate) fn at_least<'a, T: GpuType>(
        &self,
        kept: &'a mut Option<GpuBuffer<T>>,
        label: &str,
        len: usize,
    ) -> Result<&'a GpuBuffer<T>, ComputeError> {
        let make = || self.labelled(label, len.next_power_of_two().max(1024));
        let buffer = kept.take().filter(|buffer| buffer.len() >= len).map_or_else(make, Ok)?;
        Ok(kept.insert(buffer))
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
        let storage = Storage { allocation, bytes: len * stride::<T>() };
        let cell = BufferCell { storage, is_ping_pong: false, shared: None };
        Ok(GpuBuffer { cell: Arc::new(Mutex::new(cell)), element: PhantomData })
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

    /// Zeroes a buffer or a slice, or empties an append buffer, after the work that is already queued.
    ///
    /// # Errors
    /// If a slice is out of bounds.
    pub fn clear(&self, target: &impl Clearable) -> Result<(), ComputeError> {
        self.push(Command::Clear(target.cleared()?));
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
        self.copy_first(from.len(), from, to)
    }

    fn copy_first<T: GpuType>(
        &self,
        len: usize,
        from: &GpuBuffer<T>,
        to: &GpuBuffer<T>,
    ) -> Result<(), ComputeError> {
        let (source, target) = (from.bytes("a copy", 0..len)?, to.bytes("a copy", 0..len)?);
        if source.allocation.id != target.allocation.id {
            self.push(Command::Copy { source, target });
        }
        Ok(())
    }

    /// Copies bytes to an offset in a buffer, which must have room for them there.
    pub(crate) fn copy_bytes(&self, source: ByteRange, allocation: Arc<Allocation>, offset: u64) {
        let target = ByteRange { allocation, offset, size: source.size };
        if source.size > 0 {
            self.push(Command::Copy { source, target });
        }
    }

    /// Changes the length of a buffer and all its clones. What fits is kept, and the rest is zero.
    ///
    /// # Errors
    /// As [`zeroed`](Self::zeroed), or if a material may be using it. The buffer is then unchanged.
    pub fn resize<T: GpuType>(
        &self,
        buffer: &GpuBuffer<T>,
        len: usize,
    ) -> Result<(), ComputeError> {
        if len == buffer.len() {
            return Ok(());
        }
        if lock(&buffer.cell).shared.as_ref().is_some_and(share::WeakHandle::is_alive) {
            let problem = "the buffer is shared with Bevy, whose materials would keep the old memory; \
                           make a new buffer and share that, or drop the shared handle first";
            return Err(ComputeError::Arguments { what: "a resize", problem: problem.into() });
        }
        self.move_into(buffer, &self.zeroed(len)?)
    }

    /// Copies what fits of a buffer into `memory`, which the buffer and all its clones use from then on.
    pub(crate) fn move_into<T: GpuType>(
        &self,
        buffer: &GpuBuffer<T>,
        memory: &GpuBuffer<T>,
    ) -> Result<(), ComputeError> {
        self.copy_first(memory.len().min(buffer.len()), buffer, memory)?;
        let storage = lock(&memory.cell).storage.clone();
        lock(&buffer.cell).storage = storage;
        Ok(())
    }
}
