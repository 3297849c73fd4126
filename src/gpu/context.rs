//! The compute context that the main world and the render world share.

use std::sync::{Arc, Mutex};

use bevy::{
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::renderer::{RenderAdapter, RenderDevice, RenderQueue},
};

use super::{
    capabilities::Capabilities,
    command::Command,
    error::ComputeError,
    executor::{Executor, Patience},
    kernel::{Build, BuiltinKey},
    lock,
    memory::{Allocator, GpuMemory},
    scratch::ScratchPool,
    timer::Timers,
};

/// Makes buffers and queues GPU work, from any system.
///
/// Work runs once a frame, before the cameras. Whatever touches the same buffer runs in the order
/// of the calls. The resource exists from `Startup` on, if the device has compute shaders.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::Compute;
/// fn sort(compute: Res<Compute>) -> Result {
///     let keys = compute.buffer(&[3_u32, 1, 2])?;
///     compute.sort(&keys)?;
///     assert_eq!(compute.read_blocking(&keys)?, [1, 2, 3]);
///     Ok(())
/// }
/// ```
#[derive(Resource, Clone)]
pub struct Compute(Arc<Shared>);

struct Shared {
    device: RenderDevice,
    queue: RenderQueue,
    capabilities: Capabilities,
    allocator: Allocator,
    builtins: Mutex<HashMap<BuiltinKey, Arc<Build>>>,
    /// What the current frame has queued. Pipelined rendering may still be at the frame before.
    recording: Mutex<Vec<Command>>,
    executor: Mutex<Executor>,
    errors: Mutex<Errors>,
    timers: Mutex<Timers>,
    scratch: Mutex<ScratchPool>,
}

#[derive(Default)]
struct Errors {
    fresh: Vec<ComputeError>,
    seen: HashSet<ComputeError>,
}

impl Compute {
    pub(super) fn new(
        device: &RenderDevice,
        queue: &RenderQueue,
        adapter: &RenderAdapter,
    ) -> Result<Self, ComputeError> {
        Ok(Self(Arc::new(Shared {
            capabilities: Capabilities::detect(device, adapter)?,
            allocator: Allocator::new(device.wgpu_device().clone()),
            executor: Mutex::new(Executor::new(device.wgpu_device())),
            device: device.clone(),
            queue: queue.clone(),
            builtins: default(),
            recording: default(),
            errors: default(),
            timers: default(),
            scratch: default(),
        })))
    }

    /// The GPU memory that this crate holds now.
    pub fn memory(&self) -> GpuMemory {
        self.0.allocator.report()
    }

    /// Whether the built-in kernels take their subgroup paths. Both paths pass the same tests.
    pub fn uses_subgroups(&self) -> bool {
        self.0.capabilities.widest_subgroup.is_some()
    }

    pub(crate) fn device(&self) -> &wgpu::Device {
        self.0.device.wgpu_device()
    }

    pub(super) fn queue(&self) -> &wgpu::Queue {
        &self.0.queue
    }

    pub(crate) fn capabilities(&self) -> &Capabilities {
        &self.0.capabilities
    }

    pub(crate) fn allocator(&self) -> &Allocator {
        &self.0.allocator
    }

    pub(super) fn builtins(&self) -> &Mutex<HashMap<BuiltinKey, Arc<Build>>> {
        &self.0.builtins
    }

    pub(super) fn timers(&self) -> &Mutex<Timers> {
        &self.0.timers
    }

    pub(super) fn scratch_pool(&self) -> &Mutex<ScratchPool> {
        &self.0.scratch
    }

    pub(crate) fn push(&self, command: Command) {
        lock(&self.0.recording).push(command);
    }

    /// Ends the frame's recording: what it queued is now for the render world to run.
    pub(super) fn hand_over(&self) {
        let mut executor = lock(&self.0.executor);
        executor.backlog.append(&mut lock(&self.0.recording));
    }

    /// Submits what was handed over, except what must wait for a kernel to compile.
    pub(super) fn run_frame(&self) {
        lock(&self.0.scratch).age();
        lock(&self.0.executor).run(self, Patience::Skip);
    }

    /// Submits all that is queued, compiling kernels on this thread if need be.
    pub(crate) fn flush(&self) {
        self.hand_over();
        lock(&self.0.executor).run(self, Patience::Wait);
    }

    /// Passes an error on to the game, unless the same one was passed on before.
    pub(crate) fn report(&self, error: ComputeError) {
        const REMEMBERED: usize = 4096;
        let mut errors = lock(&self.0.errors);
        if errors.seen.len() >= REMEMBERED {
            errors.seen.clear();
        }
        if errors.seen.insert(error.clone()) {
            errors.fresh.push(error);
        }
    }

    pub(super) fn take_errors(&self) -> Vec<ComputeError> {
        std::mem::take(&mut lock(&self.0.errors).fresh)
    }
}
