//! One value on the GPU.

use super::{Clearable, GpuBuffer};
use crate::gpu::{
    context::Compute,
    dispatch::{Bindable, Binding},
    error::ComputeError,
    layout::GpuType,
    memory::ByteRange,
};

/// One `T` on the GPU, which reads back as a `T`. Clones share it.
///
/// A `GpuValue<u32>` is a counter: it binds to `atomic<u32>`, and can be the size of a dispatch.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn count(compute: &Compute, kernel: &Kernel, ages: &GpuBuffer<f32>) -> Result<u32> {
///     let alive = compute.value(0_u32)?;
///     compute.dispatch(kernel, ages.len()).bind("ages", ages).bind("alive", &alive).run();
///     Ok(compute.read_blocking(&alive)?)
/// }
/// ```
#[derive(Clone, Debug)]
pub struct GpuValue<T>(pub(crate) GpuBuffer<T>);

impl Compute {
    /// Puts one value on the GPU, where kernels can change it.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn value<T: GpuType>(&self, value: T) -> Result<GpuValue<T>, ComputeError> {
        self.buffer(&[value]).map(GpuValue)
    }

    /// Changes a value, after the work that is already queued.
    pub fn set<T: GpuType>(&self, target: &GpuValue<T>, value: T) {
        self.write(&target.0, 0, &[value]).expect("it has one element");
    }
}

impl<T: GpuType> Bindable for GpuValue<T> {
    fn binding(&self) -> Binding {
        self.0.binding()
    }
}

impl<T: GpuType> Clearable for GpuValue<T> {
    fn cleared(&self) -> Result<ByteRange, ComputeError> {
        self.0.cleared()
    }
}
