//! The compute context that the main world and the render world share.

use std::sync::{Arc, Mutex};

use bevy::{
    image::ImageSamplerDescriptor,
    prelude::*,
    render::renderer::{RenderAdapter, RenderDevice, RenderQueue},
};

use super::{
    buffer::ScratchPool,
    capabilities::Capabilities,
    command::{Command, WaitPolicy},
    confirmation::{Confirmation, catch_device_error},
    error::ComputeError,
    journal::Journal,
    lock,
    memory::{Allocator, GpuMemory},
    run::Executor,
    type_map::TypeMap,
    watchdog::Watchdog,
};

/// Makes buffers, runs kernels and reads results back, from any system.
///
/// Work runs once a frame, before the cameras. Whatever touches the same buffer or image takes effect
/// in the order of the calls. The resource exists from `Startup` on, if the device has compute
/// shaders, and clones of it are the same context. In a game that also runs without them, take it as
/// `If<Res<Compute>>` or `Option<Res<Compute>>`.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn double(compute: Res<Compute>) -> Result {
///     let kernel = compute.kernel("shaders/numbers.wgsl", "double");
///     let values = compute.buffer(&[1_u32, 2, 3])?;
///     compute.dispatch(&kernel, values.len()).bind("values", &values).run();
///     compute.read(&values).then(|In(doubled): In<ReadResult<Vec<u32>>>| -> Result {
///         assert_eq!(*doubled?, [2, 4, 6]);
///         Ok(())
///     });
///     Ok(())
/// }
/// ```
#[derive(Resource, Clone)]
pub struct Compute(Arc<ComputeInner>);

/// When work was queued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Reflect)]
#[non_exhaustive]
pub struct Stamp {
    /// How many frames had ended.
    pub frame: u64,
    /// How many steps the [`SimulationClock`](crate::SimulationClock) had taken.
    pub step: u64,
}

/// The resources and settings that the context takes from the app.
pub(super) struct AppResources {
    pub device: RenderDevice,
    pub queue: RenderQueue,
    pub adapter: RenderAdapter,
    pub server: AssetServer,
    pub journal: Journal,
    pub default_sampler: ImageSamplerDescriptor,
    pub checks_bounds: bool,
}

struct ComputeInner {
    resources: AppResources,
    capabilities: Capabilities,
    allocator: Allocator,
    watchdog: Watchdog,
    /// What the current frame has queued. Pipelined rendering may still be at the frame before.
    recording: Mutex<Vec<Command>>,
    executor: Mutex<Executor>,
    module_states: TypeMap,
}

impl Compute {
    pub(super) fn new(resources: AppResources) -> Result<Self, ComputeError> {
        let detected = Capabilities::detect(&resources.device, &resources.adapter)?;
        let capabilities = Capabilities { checks_bounds: resources.checks_bounds, ..detected };
        Ok(Self(Arc::new(ComputeInner {
            watchdog: Watchdog::new(&capabilities),
            capabilities,
            allocator: Allocator::new(
                resources.device.wgpu_device().clone(),
                resources.journal.clone(),
            ),
            executor: Mutex::new(Executor::new(resources.device.wgpu_device())),
            resources,
            recording: default(),
            module_states: default(),
        })))
    }

    /// The GPU memory in the buffers that this crate holds now. Images belong to Bevy.
    pub fn memory(&self) -> GpuMemory {
        self.0.allocator.report()
    }

    /// Whether your kernels can use subgroup operations. The built-in ones use none.
    pub fn uses_subgroups(&self) -> bool {
        self.0.capabilities.has_subgroups
    }

    /// The stamp that work queued now would get.
    pub fn stamp(&self) -> Stamp {
        self.journal().stamp()
    }

    pub(crate) fn journal(&self) -> &Journal {
        &self.0.resources.journal
    }

    pub(crate) fn device(&self) -> &wgpu::Device {
        self.0.resources.device.wgpu_device()
    }

    pub(super) fn render_device(&self) -> &RenderDevice {
        &self.0.resources.device
    }

    pub(super) fn queue(&self) -> &RenderQueue {
        &self.0.resources.queue
    }

    pub(super) fn server(&self) -> &AssetServer {
        &self.0.resources.server
    }

    pub(super) fn default_sampler(&self) -> &ImageSamplerDescriptor {
        &self.0.resources.default_sampler
    }

    /// What textures of a format can be used for.
    pub(super) fn usages_of(&self, format: wgpu::TextureFormat) -> wgpu::TextureUsages {
        let features = self.device().features();
        if features.contains(wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
            && wgpu_naga_bridge::map_storage_format_to_naga(format).is_some()
        {
            return self.0.resources.adapter.get_texture_format_features(format).allowed_usages;
        }
        format.guaranteed_format_features(features).allowed_usages
    }

    pub(crate) fn capabilities(&self) -> &Capabilities {
        &self.0.capabilities
    }

    pub(crate) fn allocator(&self) -> &Allocator {
        &self.0.allocator
    }

    pub(crate) fn watchdog(&self) -> &Watchdog {
        &self.0.watchdog
    }

    /// As [`catch_device_error`], on this context's device.
    pub(super) fn catch<T>(
        &self,
        describe: impl FnOnce(&wgpu::Error) -> ComputeError + Send + 'static,
        make: impl FnOnce() -> T,
    ) -> Result<(T, Confirmation), ComputeError> {
        catch_device_error(self.device(), self.journal(), describe, make)
    }

    /// Runs `work`, and lists the buffers that it made or queued commands on and that the device has
    /// not confirmed. If one of them is refused, those commands never run.
    pub(crate) fn unconfirmed_in<R>(&self, work: impl FnOnce() -> R) -> (R, Vec<Confirmation>) {
        let first_id = self.memory().allocations;
        let first_command = lock(&self.0.recording).len();
        let result = work();
        let mut unconfirmed = self.allocator().late_since(first_id);
        for command in lock(&self.0.recording).iter().skip(first_command) {
            command.find_in_buffers(|buffer| {
                let confirmation = &buffer.confirmation;
                unconfirmed.extend((!confirmation.is_given()).then(|| confirmation.clone()));
                None::<()>
            });
        }
        (result, unconfirmed)
    }

    /// The state that one module keeps for this context, made on first use. It must not hold a
    /// `Compute`, which would be a reference cycle.
    pub(crate) fn module_state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.0.module_states.get()
    }

    /// Makes this context share one module's state with `other`.
    pub(super) fn adopt<T: Default + Send + Sync + 'static>(&self, other: &Self) {
        self.0.module_states.set(other.module_state::<T>());
    }

    /// How many commands the current frame has queued.
    #[cfg(test)]
    pub(crate) fn queued_commands(&self) -> usize {
        lock(&self.0.recording).len()
    }

    pub(crate) fn push(&self, command: Command) {
        self.push_together([command]);
    }

    /// Queues commands so that no other thread's command comes between them.
    pub(crate) fn push_together(&self, commands: impl IntoIterator<Item = Command>) {
        lock(&self.0.recording).extend(commands);
    }

    /// Ends the frame's recording: what it queued is now for the render world to run.
    pub(super) fn end_frame(&self) {
        lock(&self.0.executor).backlog.append(&mut lock(&self.0.recording));
        self.journal().end_frame();
        // Bevy does not run its graph while the device is gone.
        if self.is_lost() {
            self.abandon_work();
        }
    }

    /// Fails all queued work. The device must be lost.
    pub(super) fn abandon_work(&self) {
        self.flush();
    }

    /// Submits what was handed over, except what must wait for a kernel or an image.
    pub(super) fn run_frame(&self) {
        self.module_state::<ScratchPool>().age();
        lock(&self.0.executor).run(self, WaitPolicy::Skip);
    }

    /// Submits all that is queued and whose assets are loaded, compiling on this thread if need be.
    /// Returns the name of the first asset that is still awaited.
    pub(crate) fn flush(&self) -> Option<String> {
        let mut executor = lock(&self.0.executor);
        executor.backlog.append(&mut lock(&self.0.recording));
        executor.run(self, WaitPolicy::Wait);
        executor.first_awaited(self)
    }

    /// Drops all work that has not been submitted, for an app that is ending.
    pub(crate) fn discard(&self) {
        self.stop_compiling();
        let mut executor = lock(&self.0.executor);
        let unsent =
            (std::mem::take(&mut executor.backlog), std::mem::take(&mut *lock(&self.0.recording)));
        drop((executor, unsent));
    }

    pub(crate) fn report(&self, error: ComputeError) {
        self.journal().report(error);
    }

    pub(super) fn forget(&self, error: &ComputeError) {
        self.journal().forget(error);
    }
}
