//! Kernels: one entry point each, compiled off the main thread.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use bevy::{prelude::*, shader::ShaderDefVal, tasks::AsyncComputeTaskPool};

use super::{
    capabilities::Capabilities,
    compose::{EmbeddedShader, compose},
    context::Compute,
    error::{ComputeError, catch_device_error},
    lock,
    reflect::{Interface, SlotKind},
};

/// The declaration of a kernel of this crate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Builtin {
    pub shader: &'static EmbeddedShader,
    pub entry: &'static str,
    pub defs: &'static [&'static str],
}

impl Builtin {
    pub const fn new(shader: &'static EmbeddedShader, entry: &'static str) -> Self {
        Self { shader, entry, defs: &[] }
    }

    pub const fn with_defs(mut self, defs: &'static [&'static str]) -> Self {
        self.defs = defs;
        self
    }
}

pub(super) type BuiltinKey = (&'static str, &'static str, &'static [&'static str]);

/// All that goes into a pipeline.
pub(crate) struct Recipe {
    /// The kernel's file, after all that it imports.
    pub shaders: Vec<Shader>,
    pub entry: String,
    pub defs: Vec<ShaderDefVal>,
}

impl Recipe {
    pub fn builtin(builtin: Builtin, device_defs: &[&str]) -> Self {
        Self {
            shaders: builtin.shader.with_imports(),
            entry: builtin.entry.into(),
            defs: builtin.defs.iter().chain(device_defs).map(|&def| def.into()).collect(),
        }
    }

    fn failure(&self, report: String) -> ComputeError {
        let file = self.shaders.last().map(|shader| shader.path.clone()).unwrap_or_default();
        ComputeError::Compile { file, report }
    }

    /// Composes the module and checks it against a device's limits. It needs no device.
    pub fn analyse(
        &self,
        capabilities: &Capabilities,
    ) -> Result<(naga::Module, Interface), ComputeError> {
        use naga::valid::{ValidationFlags, Validator};
        let module = compose(&self.shaders, &self.defs, capabilities.shader)?;
        let info = Validator::new(ValidationFlags::all(), capabilities.shader)
            .validate(&module)
            .map_err(|error| self.failure(error.to_string()))?;
        let entry = (module.entry_points.iter().position(|entry| entry.name == self.entry))
            .ok_or_else(|| self.failure(format!("it has no entry point `{}`", self.entry)))?;
        let interface = Interface::of(&module, &info, entry);

        let limits = &capabilities.limits;
        let storage = interface.slots.iter().filter(|slot| slot.kind != SlotKind::Uniform).count();
        let threads = interface.workgroup_size.iter().product();
        for (limit, needed, allowed) in [
            (
                "max_storage_buffers_per_shader_stage",
                storage as u32,
                limits.max_storage_buffers_per_shader_stage,
            ),
            (
                "max_compute_invocations_per_workgroup",
                threads,
                limits.max_compute_invocations_per_workgroup,
            ),
            (
                "max_compute_workgroup_storage_size",
                interface.workgroup_bytes,
                limits.max_compute_workgroup_storage_size,
            ),
        ] {
            ComputeError::check_limit(
                || format!("kernel `{}`", self.entry),
                limit,
                needed,
                allowed,
            )?;
        }
        Ok((module, interface))
    }
}

/// A compiled kernel.
pub(crate) struct Pipeline {
    pub id: u64,
    pub name: String,
    pub interface: Interface,
    pub groups: Vec<wgpu::BindGroupLayout>,
    pub raw: wgpu::ComputePipeline,
}

impl Pipeline {
    fn build(
        device: &wgpu::Device,
        capabilities: &Capabilities,
        recipe: &Recipe,
    ) -> Result<Self, ComputeError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (module, interface) = recipe.analyse(capabilities)?;
        let label = Some(recipe.entry.as_str());
        let (groups, raw) = catch_device_error(device, || {
            let groups = group_layouts(device, &interface);
            let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &groups.iter().map(Some).collect::<Vec<_>>(),
                immediate_size: 0,
            });
            let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module));
            // SAFETY: the built-in kernels guard their own indices and bound their own loops.
            // The injected checks would make them two to three times slower.
            let module = unsafe {
                device.create_shader_module_trusted(
                    wgpu::ShaderModuleDescriptor { label, source },
                    wgpu::ShaderRuntimeChecks::unchecked(),
                )
            };
            let raw = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&layout),
                module: &module,
                entry_point: label,
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            });
            (groups, raw)
        })
        .map_err(|error| recipe.failure(error.to_string()))?;
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            name: recipe.entry.clone(),
            interface,
            groups,
            raw,
        })
    }
}

fn group_layouts(device: &wgpu::Device, interface: &Interface) -> Vec<wgpu::BindGroupLayout> {
    let count = interface.slots.last().map_or(0, |slot| slot.group + 1);
    let layout = |group| {
        let slots = interface.slots.iter().filter(|slot| slot.group == group);
        let entries: Vec<_> = slots
            .map(|slot| wgpu::BindGroupLayoutEntry {
                binding: slot.index,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty: match slot.kind {
                        SlotKind::Uniform => wgpu::BufferBindingType::Uniform,
                        SlotKind::Storage { writable } => {
                            wgpu::BufferBindingType::Storage { read_only: !writable }
                        }
                    },
                    has_dynamic_offset: slot.kind == SlotKind::Uniform,
                    min_binding_size: wgpu::BufferSize::new(slot.min_bytes),
                },
                count: None,
            })
            .collect();
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        })
    };
    (0..count).map(layout).collect()
}

/// A pipeline that is built once, by whichever thread gets to it first.
pub(crate) struct Build {
    device: wgpu::Device,
    capabilities: Capabilities,
    recipe: Recipe,
    result: OnceLock<Result<Pipeline, ComputeError>>,
}

impl Build {
    fn start(compute: &Compute, recipe: Recipe) -> Arc<Self> {
        let build = Arc::new(Self {
            device: compute.device().clone(),
            capabilities: compute.capabilities().clone(),
            recipe,
            result: OnceLock::new(),
        });
        let task = Arc::downgrade(&build);
        AsyncComputeTaskPool::get()
            .spawn(async move { task.upgrade().inspect(|build| _ = build.wait()).is_some() })
            .detach();
        build
    }

    /// The outcome, unless it is still compiling.
    pub fn get(&self) -> Option<&Result<Pipeline, ComputeError>> {
        self.result.get()
    }

    pub fn wait(&self) -> &Result<Pipeline, ComputeError> {
        self.result.get_or_init(|| Pipeline::build(&self.device, &self.capabilities, &self.recipe))
    }
}

impl Compute {
    /// The build of a built-in kernel, started by the first call that asks for it.
    pub(super) fn build_of(&self, builtin: Builtin) -> Arc<Build> {
        lock(self.builtins())
            .entry((builtin.shader.path, builtin.entry, builtin.defs))
            .or_insert_with(|| {
                Build::start(self, Recipe::builtin(builtin, self.capabilities().shader_defs()))
            })
            .clone()
    }

    /// Starts compiling these kernels, and says whether all of them can run.
    pub(crate) fn prepare(&self, kernels: &[Builtin]) -> Result<bool, ComputeError> {
        let mut ready = true;
        for &kernel in kernels {
            match self.build_of(kernel).get() {
                Some(Ok(_)) => {}
                Some(Err(error)) => return Err(error.clone()),
                None => ready = false,
            }
        }
        Ok(ready)
    }
}
