//! From source text to a module that holds one entry point and suits the device.

use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use bevy::{platform::collections::HashMap, prelude::*, shader::ShaderDefVal, utils::default};
use naga::valid::{self, ValidationFlags, Validator};
use wgpu::BindingType;

use super::{
    build::Builtin,
    compose::{compose, compose_renumbered},
    instrument, loops, overrun,
    reflect::{Interface, Slot, name_of},
    wrap,
};
use crate::gpu::{capabilities::Capabilities, error::ComputeError, lock};

const OVERRIDDEN: &str = "a workgroup size is an `override`; make it a `const` or a shader def";

/// Whose code a kernel is, which decides the runtime checks that it gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Trust {
    /// A kernel of this crate. It guards its own indices, bounds its own loops and finds its own
    /// place in the dispatch.
    Builtin,
    /// A built-in kernel that calls a user's functions, so it needs the checks.
    Hosted,
    /// A user's kernel.
    Checked,
    /// A user's kernel that has opted out of the checks.
    Unchecked,
}

/// All that goes into a pipeline.
pub(crate) struct Recipe {
    /// The kernel's file, after all that it imports.
    pub shaders: Vec<Arc<Shader>>,
    pub entry: String,
    pub defs: Vec<ShaderDefVal>,
    pub trust: Trust,
}

impl Trust {
    /// Whether it is a user's entry point, which gets a wrapper and zeroed workgroup memory.
    pub fn is_wrapped(self) -> bool {
        matches!(self, Self::Checked | Self::Unchecked)
    }

    /// The checks on indices and loops that wgpu is to add.
    pub fn runtime_checks(self) -> wgpu::ShaderRuntimeChecks {
        match self {
            Self::Checked => wgpu::ShaderRuntimeChecks::checked(),
            // `loops.rs` bounds the user's loops.
            Self::Hosted => wgpu::ShaderRuntimeChecks {
                force_loop_bounding: false,
                ..wgpu::ShaderRuntimeChecks::checked()
            },
            Self::Builtin | Self::Unchecked => wgpu::ShaderRuntimeChecks::unchecked(),
        }
    }
}

impl Recipe {
    pub fn builtin(builtin: Builtin) -> Self {
        Self {
            shaders: builtin.shader.with_imports(),
            entry: builtin.entry.into(),
            defs: (0..)
                .zip(builtin.defs)
                .filter(|(bit, _)| builtin.chosen >> bit & 1 == 1)
                .map(|(_, def)| def)
                .chain(builtin.layout_defs)
                .map(|&def| def.into())
                .collect(),
            trust: Trust::Builtin,
        }
    }

    fn file(&self) -> String {
        self.shaders.last().map(|shader| shader.path.clone()).unwrap_or_default()
    }

    pub fn failure(&self, report: impl ToString) -> ComputeError {
        ComputeError::Compile { file: self.file(), report: report.to_string() }
    }

    /// Composing takes longer than all that follows it, so the kernels of one built-in file and variant share it.
    fn compose(&self, defs: Vec<ShaderDefVal>) -> Result<naga::Module, ComputeError> {
        type Composed = Arc<OnceLock<Result<naga::Module, ComputeError>>>;
        static BUILT_IN: LazyLock<Mutex<HashMap<(String, Vec<ShaderDefVal>), Composed>>> =
            LazyLock::new(default);
        let helpers = Vec::from_iter(self.trust.is_wrapped().then(wrap::helpers));
        if self.trust == Trust::Hosted {
            // A behaviour's author cannot know which numbers the kernel uses.
            let module = compose_renumbered(&self.shaders, &defs)?;
            self.validate(&module, valid::Capabilities::all())?;
            return Ok(module);
        }
        if self.trust != Trust::Builtin {
            return compose(&self.shaders, &defs, &helpers);
        }
        let composed = lock(&BUILT_IN).entry((self.file(), defs.clone())).or_default().clone();
        composed.get_or_init(|| compose(&self.shaders, &defs, &helpers)).clone()
    }

    /// Composes the module and checks it against a device's features and limits. It needs no device.
    pub fn analyse(
        &self,
        device: &Capabilities,
    ) -> Result<(naga::Module, Interface), ComputeError> {
        let mut defs = self.defs.clone();
        defs.extend(device.has_subgroups.then(|| "SUBGROUPS".into()));
        let mut module = self.compose(defs).map_err(|error| {
            // The composer loses its place in a workgroup size that is an `override`.
            let has_override =
                self.shaders.iter().any(|shader| shader.source.as_str().contains("override "));
            if has_override && error.to_string().contains("inaccessible yet") {
                self.failure(OVERRIDDEN)
            } else {
                error
            }
        })?;
        let bindings =
            module.global_variables.iter().filter(|(_, global)| global.binding.is_some());
        let declared = bindings.map(|(_, global)| name_of(global)).collect();

        self.keep_entry(&mut module)?;
        let cooperates = wrap::cooperates(&module, &module.entry_points[0].function.body);
        if self.trust.is_wrapped() {
            wrap::wrap(&mut module, cooperates);
        }
        if self.trust == Trust::Hosted {
            loops::bound_loops_of_hooks(&mut module);
        }
        // What only other kernels of the file use must not count against this one.
        naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
        if device.checks_bounds {
            let types = self.validate(&module, device.shader)?;
            instrument::report_overruns(&mut module, &types, &self.file());
        }
        if let Some((_, unset)) =
            module.overrides.iter().find(|(_, constant)| constant.init.is_none())
        {
            let name = unset.name.as_deref().unwrap_or_default();
            return Err(self.failure(format!(
                "`override {name}` has no value; give it one, or use a shader def"
            )));
        }
        let info = self.validate(&module, device.shader)?;
        // A user's kernel may need every uniform that the device allows.
        let skips_fourth_uniform = device.is_software && !self.trust.is_wrapped();
        let interface =
            Interface::take_from(&mut module, info.get_entry_point(0), skips_fourth_uniform)
                .map_err(|report| self.failure(report))?;
        let interface = Interface { declared, cooperates, ..interface };
        self.check_limits(&interface, &device.limits)?;
        Ok((module, interface))
    }

    fn keep_entry(&self, module: &mut naga::Module) -> Result<(), ComputeError> {
        module.entry_points.retain(|entry| entry.stage == naga::ShaderStage::Compute);
        let known: Vec<_> = module.entry_points.iter().map(|entry| entry.name.clone()).collect();
        module.entry_points.retain(|entry| entry.name == self.entry);
        match module.entry_points.first() {
            None => Err(ComputeError::UnknownKernel {
                file: self.file(),
                name: self.entry.clone(),
                known,
            }),
            Some(entry) if entry.workgroup_size_overrides.is_some() => {
                Err(self.failure(OVERRIDDEN))
            }
            Some(_) => Ok(()),
        }
    }

    fn validate(
        &self,
        module: &naga::Module,
        has: valid::Capabilities,
    ) -> Result<valid::ModuleInfo, ComputeError> {
        let with = |capabilities| {
            Validator::new(ValidationFlags::all(), capabilities).validate(module).map_err(Box::new)
        };
        with(has).map_err(|error| {
            let all = valid::Capabilities::all();
            let needed = (all - has).iter_names().filter(|(_, flag)| with(all - *flag).is_err());
            match with(all) {
                Ok(_) => ComputeError::MissingFeature {
                    what: format!("kernel `{}`", self.entry),
                    feature: needed.map(|(name, _)| name).collect::<Vec<_>>().join(" and "),
                },
                Err(_) => {
                    let causes = std::iter::successors(
                        Some(error.as_inner() as &dyn std::error::Error),
                        |cause| cause.source(),
                    );
                    self.failure(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
                }
            }
        })
    }

    fn check_limits(
        &self,
        interface: &Interface,
        limits: &wgpu::Limits,
    ) -> Result<(), ComputeError> {
        let count =
            |is: fn(&Slot) -> bool| interface.slots.iter().filter(|slot| is(slot)).count() as u64;
        let uniforms = || interface.slots.iter().filter(|slot| slot.is_uniform());
        let [x, y, z] = interface.workgroup_size.map(u64::from);
        let storage_textures = count(|slot| matches!(slot.ty, BindingType::StorageTexture { .. }));
        if count(|slot| slot.name == overrun::BINDING) > 0 {
            let what =
                || format!("kernel `{}`, with the image that `CheckBounds` adds,", self.entry);
            let most = limits.max_storage_textures_per_shader_stage;
            ComputeError::check_limit(
                what,
                "max_storage_textures_per_shader_stage",
                storage_textures,
                most,
            )?;
        }
        macro_rules! check {
            ($($limit:ident: $needed:expr,)*) => {$(
                let what = || format!("kernel `{}`", self.entry);
                ComputeError::check_limit(what, stringify!($limit), $needed, limits.$limit)?;
            )*};
        }
        check! {
            max_storage_buffers_per_shader_stage: count(|slot| slot.min_bytes() > 0 && !slot.is_uniform()),
            max_uniform_buffers_per_shader_stage: count(Slot::is_uniform),
            max_dynamic_uniform_buffers_per_pipeline_layout: count(Slot::is_uniform),
            max_uniform_buffer_binding_size: uniforms().map(Slot::min_bytes).max().unwrap_or(0),
            max_sampled_textures_per_shader_stage: count(|slot| matches!(slot.ty, BindingType::Texture { .. })),
            max_storage_textures_per_shader_stage: storage_textures,
            max_samplers_per_shader_stage: count(|slot| matches!(slot.ty, BindingType::Sampler(_))),
            max_compute_invocations_per_workgroup: x * y * z,
            max_compute_workgroup_size_x: x,
            max_compute_workgroup_size_y: y,
            max_compute_workgroup_size_z: z,
            max_compute_workgroup_storage_size: interface.workgroup_bytes,
        }
        Ok(())
    }
}
