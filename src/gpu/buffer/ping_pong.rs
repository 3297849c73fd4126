//! Two buffers that take turns.

use super::GpuBuffer;
use crate::gpu::{context::Compute, error::ComputeError, layout::GpuType, lock};

/// Two buffers that take turns: a kernel reads the front and writes the back, and then they swap.
///
/// A clone of [`front`](Self::front) stays the front, so a read or a material that follows it always
/// has the latest values.
///
/// ```no_run
/// # use bevy_motes::prelude::*;
/// fn blur(compute: &Compute, kernel: &Kernel, cells: &mut PingPong<f32>) {
///     let dispatch = compute.dispatch(kernel, cells.front().len());
///     dispatch.bind("before", cells.front()).bind("after", cells.back()).run();
///     cells.swap();
/// }
/// ```
#[derive(Debug)]
pub struct PingPong<T> {
    front: GpuBuffer<T>,
    back: GpuBuffer<T>,
}

impl Compute {
    /// Makes a pair with `values` in front and as many zeros behind.
    ///
    /// # Errors
    /// As [`buffer`](Self::buffer).
    pub fn ping_pong<T: GpuType>(&self, values: &[T]) -> Result<PingPong<T>, ComputeError> {
        Ok(PingPong::of(self.buffer(values)?, self.zeroed(values.len())?))
    }
}

impl<T: GpuType> PingPong<T> {
    fn of(front: GpuBuffer<T>, back: GpuBuffer<T>) -> Self {
        for buffer in [&front, &back] {
            lock(&buffer.cell).is_ping_pong = true;
        }
        Self { front, back }
    }

    /// The buffer that holds the latest values.
    pub fn front(&self) -> &GpuBuffer<T> {
        &self.front
    }

    /// The buffer for the next ones.
    pub fn back(&self) -> &GpuBuffer<T> {
        &self.back
    }

    /// Exchanges the two, for all work that is queued from now on. Nothing is copied.
    pub fn swap(&mut self) {
        std::mem::swap(&mut lock(&self.front.cell).storage, &mut lock(&self.back.cell).storage);
    }
}
