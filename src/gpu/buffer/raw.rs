//! A buffer of words whose layout is not checked.

use super::{Clearable, GpuBuffer};
use crate::gpu::{
    dispatch::{Bindable, Binding, BufferContents},
    error::ComputeError,
    layout::GpuType,
    memory::ByteRange,
};

/// A buffer as 32-bit words. It binds to any WGSL type that fits, with no check of the layout.
///
/// Use it for what Rust cannot describe, such as `f16` or a struct that ends in an array.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn halves(compute: &Compute, kernel: &Kernel) -> Result<Vec<u32>> {
///     let words = compute.zeroed::<u32>(512)?;
///     compute.dispatch(kernel, 1024).bind("halves", &words.raw()).run();
///     Ok(compute.read_blocking(&words)?)
/// }
/// ```
#[derive(Clone, Debug)]
pub struct RawBuffer(GpuBuffer<u32>);

impl<T: GpuType> GpuBuffer<T> {
    /// The same memory as words, padding included.
    pub fn raw(&self) -> RawBuffer {
        RawBuffer(self.cast())
    }
}

impl RawBuffer {
    /// The same memory as a buffer of `u32`, to write, read or bind to `array<u32>`.
    pub fn words(&self) -> &GpuBuffer<u32> {
        &self.0
    }
}

impl Bindable for RawBuffer {
    fn binding(&self) -> Binding {
        Binding::buffer(self.0.allocation(), BufferContents::Raw)
    }
}

impl Clearable for RawBuffer {
    fn cleared(&self) -> Result<ByteRange, ComputeError> {
        self.0.cleared()
    }
}
