//! A list that kernels add to.

use std::{marker::PhantomData, sync::Arc};

use bevy::prelude::ShortName;

use super::Clearable;
use crate::gpu::{
    context::Compute,
    dispatch::{Bindable, Binding, BufferContents},
    error::ComputeError,
    layout::{GpuType, RustLayout, stride},
    memory::{Allocation, ByteRange},
};

/// A count and room for items, which kernels add to. Clones share it.
///
/// It binds to a struct of this shape, with any names:
///
/// ```wgsl
/// struct Hits { count: atomic<u32>, items: array<Hit> }
/// @group(0) @binding(0) var<storage, read_write> hits: Hits;
///
/// fn add(hit: Hit) {
///     let index = atomicAdd(&hits.count, 1u);
///     if index < arrayLength(&hits.items) {
///         hits.items[index] = hit;
///     }
/// }
/// ```
///
/// It reads back as [`Appended`](crate::Appended), [`Compute::clear`] empties it, and as the size of
/// a dispatch it gives one thread for each item that it holds.
#[derive(Clone, Debug)]
pub struct AppendBuffer<T> {
    pub(crate) allocation: Arc<Allocation>,
    capacity: u32,
    item: PhantomData<T>,
}

impl Compute {
    /// Makes an empty list with room for `capacity` items.
    ///
    /// # Errors
    /// If the capacity is 0, or as [`zeroed`](Self::zeroed).
    pub fn append_buffer<T: GpuType>(
        &self,
        capacity: u32,
    ) -> Result<AppendBuffer<T>, ComputeError> {
        if capacity == 0 {
            let problem = "its capacity is 0; give it room for one item at least".into();
            return Err(ComputeError::Arguments { what: "an append buffer", problem });
        }
        let label = format!("up to {capacity} {}", ShortName::of::<T>());
        let tail = u64::from(AppendBuffer::<T>::first_item()) - 4
            + u64::from(capacity) * stride::<T>() as u64;
        let allocation = self.with_tail::<u32>(&label, 1, tail)?.allocation();
        Ok(AppendBuffer { allocation, capacity, item: PhantomData })
    }
}

impl<T: GpuType> AppendBuffer<T> {
    /// The most items that it holds.
    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// The offset of the first item in bytes, after the count and its padding.
    pub(crate) fn first_item() -> u32 {
        T::METADATA.alignment().get().max(4) as u32
    }
}

impl<T: GpuType> Bindable for AppendBuffer<T> {
    fn binding(&self) -> Binding {
        Binding::buffer(
            self.allocation.clone(),
            BufferContents::List(RustLayout::of::<T>(), Self::first_item()),
        )
    }
}

impl<T: GpuType> Clearable for AppendBuffer<T> {
    fn cleared(&self) -> Result<ByteRange, ComputeError> {
        Ok(ByteRange::whole(&self.allocation))
    }
}
