//! Lets Bevy's materials use a buffer.

use std::sync::{Arc, Mutex, Weak};

use bevy::{
    asset::{RenderAssetUsages, StrongHandle},
    prelude::*,
    render::{
        render_asset::RenderAssets,
        storage::{GpuShaderBuffer, ShaderBuffer},
    },
};

use super::GpuBuffer;
use crate::gpu::{context::Compute, error::ComputeError, layout::GpuType, lock};

#[derive(Clone, Debug)]
pub(super) struct WeakHandle(Weak<StrongHandle>);

impl WeakHandle {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

/// A buffer that materials can bind, through a `ShaderBuffer` asset.
struct SharedBuffer {
    handle: WeakHandle,
    /// A strong handle, which keeps the asset alive until the render world has the buffer.
    fresh: Option<Handle<ShaderBuffer>>,
    source: GpuBuffer<u32>,
    /// The buffer that materials bind. It is `source` itself, or a copy if `source` is a side of a
    /// `PingPong`.
    target: GpuBuffer<u32>,
}

#[derive(Default)]
struct SharedBuffers(Mutex<Vec<SharedBuffer>>);

impl Compute {
    /// A handle for the `#[storage(0, read_only)]` field of a material, with no copy through the CPU.
    ///
    /// It keeps the buffer alive, and meanwhile the buffer cannot be resized. A side of a
    /// [`PingPong`](crate::PingPong) is copied on the GPU at the end of each frame.
    ///
    /// # Errors
    /// If the device has no room for that copy, or the buffer is from one that was lost.
    pub fn share<T: GpuType>(
        &self,
        buffer: &GpuBuffer<T>,
    ) -> Result<Handle<ShaderBuffer>, ComputeError> {
        self.allocator().fault_of(&buffer.allocation()).map_or(Ok(()), Err)?;
        let (shared, is_ping_pong) = {
            let cell = lock(&buffer.cell);
            (cell.shared.as_ref().and_then(|handle| handle.0.upgrade()), cell.is_ping_pong)
        };
        if let Some(handle) = shared {
            return Ok(Handle::Strong(handle));
        }
        let target = if is_ping_pong { self.zeroed(buffer.len())? } else { buffer.clone() };
        // Bevy must make no buffer of its own for this asset.
        let handle = self.server().add(ShaderBuffer::with_size(0, RenderAssetUsages::MAIN_WORLD));
        if let Handle::Strong(strong) = &handle {
            let weak = WeakHandle(Arc::downgrade(strong));
            lock(&buffer.cell).shared = Some(weak.clone());
            let shared = SharedBuffer {
                handle: weak,
                fresh: Some(handle.clone()),
                source: buffer.cast(),
                target: target.cast(),
            };
            lock(&self.module_state::<SharedBuffers>().0).push(shared);
        }
        Ok(handle)
    }
}

/// Gives newly shared buffers to the render world, and queues the copies of `PingPong` sides. It
/// runs in extraction, before the frame's commands are handed over.
pub(in crate::gpu) fn publish(
    compute: Res<Compute>,
    mut buffers: ResMut<RenderAssets<GpuShaderBuffer>>,
) {
    lock(&compute.module_state::<SharedBuffers>().0).retain_mut(|shared| {
        // Bevy would end the app if it drew with a buffer that the device has refused.
        let confirmation = shared.target.allocation().confirmation.clone();
        if let Some(handle) = shared.fresh.take_if(|_| !confirmation.is_pending())
            && confirmation.is_given()
        {
            let buffer = shared.target.allocation().buffer.clone();
            let buffer_descriptor = wgpu::BufferDescriptor {
                label: None,
                size: buffer.size(),
                usage: buffer.usage(),
                mapped_at_creation: false,
            };
            buffers.insert(
                &handle,
                GpuShaderBuffer { buffer: buffer.into(), buffer_descriptor, had_data: false },
            );
        }
        compute.copy(&shared.source, &shared.target).unwrap_or_else(|error| compute.report(error));
        shared.handle.is_alive()
    });
}
