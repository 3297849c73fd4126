//! Pipelines, compiled off the main thread.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex, OnceLock, PoisonError, RwLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bevy::{platform::collections::HashMap, tasks::AsyncComputeTaskPool};

use super::{compose::EmbeddedShader, recipe::Recipe, reflect::Interface};
use crate::gpu::{
    capabilities::Capabilities,
    confirmation::{Confirmation, catch_device_error},
    context::Compute,
    error::ComputeError,
    journal::Journal,
    lock,
};

/// The declaration of a kernel of this crate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Builtin {
    pub shader: &'static EmbeddedShader,
    pub entry: &'static str,
    pub defs: &'static [&'static str],
    /// A mask that chooses the variant. Bit `i` is set if `defs[i]` is defined.
    pub chosen: u32,
    /// Defs that say how its buffers are laid out, whichever variant it is.
    pub layout_defs: &'static [&'static str],
}

/// Tells the variants of built-in kernels apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BuiltinKey {
    path: &'static str,
    entry: &'static str,
    defs: &'static [&'static str],
    chosen: u32,
    layout_defs: &'static [&'static str],
}

impl Builtin {
    pub const fn new(shader: &'static EmbeddedShader, entry: &'static str) -> Self {
        Self { shader, entry, defs: &[], chosen: 0, layout_defs: &[] }
    }

    pub const fn with_defs(self, defs: &'static [&'static str]) -> Self {
        self.choosing(defs, (1 << defs.len()) - 1)
    }

    pub const fn choosing(self, defs: &'static [&'static str], chosen: u32) -> Self {
        Self { defs, chosen, ..self }
    }

    pub fn key(self) -> BuiltinKey {
        let Self { shader, entry, defs, chosen, layout_defs } = self;
        BuiltinKey { path: shader.path, entry, defs, chosen, layout_defs }
    }
}

/// A compiled kernel.
pub(crate) struct Pipeline {
    pub id: u64,
    pub name: String,
    pub interface: Interface,
    pub layout: wgpu::BindGroupLayout,
    pub raw: wgpu::ComputePipeline,
    confirmation: Confirmation,
}

impl Pipeline {
    fn build(
        Build { device, journal, capabilities, recipe, .. }: &Build,
    ) -> Result<Self, ComputeError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (module, interface) = catch_unwind(AssertUnwindSafe(|| recipe.analyse(capabilities)))
            .map_err(|_| {
                recipe
                    .failure("the shader compiler panicked; simplify the latest change to the file")
            })??;
        let label = Some(recipe.entry.as_str());
        let entry = |(binding, slot): (u32, &super::reflect::Slot)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: slot.ty,
            count: None,
        };
        let entries: Vec<_> = (0..).zip(&interface.slots).map(entry).collect();
        let mut checks = recipe.trust.runtime_checks();
        checks.bounds_checks |= capabilities.checks_bounds;
        let what = format!("kernel `{}`", recipe.entry);
        let refused = |error: &wgpu::Error| ComputeError::device(what, error);
        let ((layout, raw), confirmation) = catch_device_error(device, journal, refused, || {
            let group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries,
            });
            let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&group)],
                immediate_size: 0,
            });
            let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module));
            // SAFETY: a kernel goes unchecked only if it is built in, or if its user promised in an
            // unsafe call that it guards its own indices and bounds its own loops.
            let module = unsafe {
                device.create_shader_module_trusted(
                    wgpu::ShaderModuleDescriptor { label, source },
                    checks,
                )
            };
            let raw = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&layout),
                module: &module,
                entry_point: label,
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: recipe.trust.is_wrapped(),
                },
                cache: None,
            });
            // This fails if the pipeline is invalid, which shows an internal error of a browser's compiler.
            drop(raw.get_bind_group_layout(0));
            (group, raw)
        })?;
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            name: recipe.entry.clone(),
            interface,
            layout,
            raw,
            confirmation,
        })
    }
}

/// A pipeline that is built once, by whichever thread gets to it first.
pub(crate) struct Build {
    device: wgpu::Device,
    journal: Journal,
    capabilities: Capabilities,
    recipe: Recipe,
    result: OnceLock<Result<Arc<Pipeline>, ComputeError>>,
}

impl Build {
    pub fn start(compute: &Compute, recipe: Recipe) -> Arc<Self> {
        let build = Arc::new(Self {
            device: compute.device().clone(),
            journal: compute.journal().clone(),
            capabilities: compute.capabilities().clone(),
            recipe,
            result: OnceLock::new(),
        });
        let build_if_wanted = Arc::downgrade(&build);
        let gate = compute.module_state::<CompileGate>();
        AsyncComputeTaskPool::get()
            .spawn(async move {
                let is_closed = gate.0.read().unwrap_or_else(PoisonError::into_inner);
                build_if_wanted.upgrade().filter(|_| !*is_closed).inspect(|build| _ = build.wait());
            })
            .detach();
        build
    }

    /// The outcome, unless it is still compiling or a browser has yet to confirm it.
    pub fn get(&self) -> Option<Result<&Arc<Pipeline>, ComputeError>> {
        match self.result.get()? {
            Ok(pipeline) => Some(pipeline.confirmation.answer()?.map(|()| pipeline)),
            Err(error) => Some(Err(error.clone())),
        }
    }

    /// Whether all of these can run.
    pub fn are_ready(builds: impl IntoIterator<Item = Arc<Self>>) -> Result<bool, ComputeError> {
        builds
            .into_iter()
            .try_fold(true, |ready, build| Ok(build.get().transpose()?.is_some() && ready))
    }

    /// Compiles it on this thread if need be. It cannot wait for a browser, which may yet refuse it.
    pub fn wait(&self) -> Result<&Arc<Pipeline>, ComputeError> {
        let built = self.result.get_or_init(|| Pipeline::build(self).map(Arc::new));
        self.get().unwrap_or_else(|| built.as_ref().map_err(Clone::clone))
    }
}

#[derive(Default)]
struct Builtins(Mutex<HashMap<BuiltinKey, Arc<Build>>>);

/// Whether compiling has been stopped. Each compiling task holds a read lock, so that stopping
/// waits for them. A driver crashes if the process exits while it is compiling.
#[derive(Default)]
struct CompileGate(RwLock<bool>);

impl Compute {
    /// Waits for the tasks that are compiling, and lets no more begin.
    pub(in crate::gpu) fn stop_compiling(&self) {
        *self.module_state::<CompileGate>().0.write().unwrap_or_else(PoisonError::into_inner) =
            true;
    }

    /// The build of a built-in kernel, started by the first call that asks for it.
    pub(crate) fn build_of(&self, builtin: Builtin) -> Arc<Build> {
        lock(&self.module_state::<Builtins>().0)
            .entry(builtin.key())
            .or_insert_with(|| Build::start(self, Recipe::builtin(builtin)))
            .clone()
    }
}
