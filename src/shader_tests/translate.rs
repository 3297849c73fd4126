//! Translates a shader with the options that wgpu 29's backends give naga.

use std::error::Error;

use naga::{
    AddressSpace, GlobalVariable, Module, ResourceBinding, ShaderStage, TypeInner,
    back::{glsl, hlsl, msl, pipeline_constants::process_overrides, wgsl},
    proc::{BoundsCheckPolicies, BoundsCheckPolicy},
    valid::{Capabilities, ModuleInfo, ValidationFlags, Validator},
};

use super::ShaderVariant;

type Translated = Result<String, Box<dyn Error>>;

/// A module with only a variant's entry point and what that uses.
pub(super) struct Shader<'a> {
    variant: &'a ShaderVariant,
    stage: ShaderStage,
    module: Module,
    info: ModuleInfo,
}

impl<'a> Shader<'a> {
    pub fn new(variant: &'a ShaderVariant, module: &Module) -> Self {
        let info =
            Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module).unwrap();
        let stage =
            module.entry_points.iter().find(|entry| entry.name == variant.entry).unwrap().stage;
        let constants = Default::default();
        let (module, info) =
            process_overrides(module, &info, Some((stage, &variant.entry)), &constants).unwrap();
        Self { variant, stage, module: module.into_owned(), info: info.into_owned() }
    }

    /// The bindings that it uses, each with a number of its own. The numbers do not change the code.
    fn bindings(&self) -> impl Iterator<Item = (u8, ResourceBinding, &GlobalVariable)> {
        let mut entries = self.module.entry_points.iter();
        let entry = entries.position(|entry| entry.name == self.variant.entry).unwrap();
        let uses = self.info.get_entry_point(entry);
        let used =
            self.module.global_variables.iter().filter(|(handle, _)| !uses[*handle].is_empty());
        let bound = used.filter_map(|(_, global)| Some((global.binding?, global)));
        (0..).zip(bound).map(|(slot, (binding, global))| (slot, binding, global))
    }

    /// The first line of the text has the entry point and the profile, for `tools/compile_hlsl`.
    pub fn hlsl(&self, shader_model: hlsl::ShaderModel, fragment: Option<&Module>) -> Translated {
        let target = |space, register| hlsl::BindTarget { space, register, ..Default::default() };
        let options = hlsl::Options {
            shader_model,
            binding_map: self
                .bindings()
                .map(|(slot, binding, _)| (binding, target(0, slot.into())))
                .collect(),
            fake_missing_bindings: false,
            special_constants_binding: Some(target(3, 0)),
            sampler_buffer_binding_map: (0..4)
                .map(|group| (hlsl::SamplerIndexBufferKey { group }, target(4, group)))
                .collect(),
            sampler_heap_target: hlsl::SamplerHeapBindTargets {
                standard_samplers: target(0, 0),
                comparison_samplers: target(0, 2048),
            },
            zero_initialize_workgroup_memory: self.variant.zeroes_workgroup_memory,
            restrict_indexing: self.variant.checks.bounds_checks,
            force_loop_bounding: self.variant.checks.force_loop_bounding,
            ..Default::default()
        };
        let pipeline =
            hlsl::PipelineOptions { entry_point: Some((self.stage, self.variant.entry.clone())) };
        let fragment =
            fragment.and_then(|module| hlsl::FragmentEntryPoint::new(module, "fragment"));
        let mut text = String::new();
        let mut written = hlsl::Writer::new(&mut text, &options, &pipeline).write(
            &self.module,
            &self.info,
            fragment.as_ref(),
        )?;
        let entry = written.entry_point_names.remove(0)?;
        let profile = format!("{}_{}", self.stage.to_hlsl_str(), shader_model.to_str());
        Ok(format!("// {entry} {profile}\n// {}\n{text}", self.variant.describe()))
    }

    pub fn msl(&self) -> Translated {
        let target = |slot, global: &GlobalVariable| {
            let is_sampler =
                matches!(self.module.types[global.ty].inner, TypeInner::Sampler { .. });
            let is_buffer = global.space != AddressSpace::Handle;
            msl::BindTarget {
                buffer: is_buffer.then_some(slot),
                texture: (!is_buffer && !is_sampler).then_some(slot),
                sampler: is_sampler.then_some(msl::BindSamplerTarget::Resource(slot)),
                mutable: true,
                ..Default::default()
            }
        };
        let resources = msl::EntryPointResources {
            resources: self
                .bindings()
                .map(|(slot, binding, global)| (binding, target(slot, global)))
                .collect(),
            sizes_buffer: Some(30),
            ..Default::default()
        };
        let policy = match self.variant.checks.bounds_checks {
            true => BoundsCheckPolicy::Restrict,
            false => BoundsCheckPolicy::Unchecked,
        };
        let options = msl::Options {
            // The version of macOS 11.
            lang_version: (2, 3),
            per_entry_point_map: [(self.variant.entry.clone(), resources)].into(),
            fake_missing_bindings: false,
            bounds_check_policies: BoundsCheckPolicies {
                index: policy,
                buffer: policy,
                image_load: policy,
                ..Default::default()
            },
            zero_initialize_workgroup_memory: self.variant.zeroes_workgroup_memory,
            force_loop_bounding: self.variant.checks.force_loop_bounding,
            ..Default::default()
        };
        let pipeline = msl::PipelineOptions {
            entry_point: Some((self.stage, self.variant.entry.clone())),
            ..Default::default()
        };
        let (text, mut written) = msl::write_string(&self.module, &self.info, &options, &pipeline)?;
        written.entry_point_names.remove(0)?;
        Ok(text)
    }

    /// For OpenGL ES 3.2, or for WebGL2 if it can run there.
    pub fn glsl(&self) -> Translated {
        let has = |def| self.variant.defs.contains(def);
        let is_in_scene = has("MESH_PIPELINE");
        // OpenGL has no subgroup operations, and Bevy's own contact shadows and soft shadows fail there.
        if has("SUBGROUPS") || is_in_scene && has("CONTACT_SHADOWS") {
            return Ok(String::new());
        }
        let is_webgl = has("TEXELS") && !is_in_scene;
        let options = glsl::Options {
            version: glsl::Version::Embedded {
                version: if is_webgl { 300 } else { 320 },
                is_webgl,
            },
            writer_flags: glsl::WriterFlags::ADJUST_COORDINATE_SPACE
                | glsl::WriterFlags::FORCE_POINT_SIZE,
            binding_map: self.bindings().map(|(slot, binding, _)| (binding, slot)).collect(),
            zero_initialize_workgroup_memory: self.variant.zeroes_workgroup_memory,
        };
        let pipeline = glsl::PipelineOptions {
            shader_stage: self.stage,
            entry_point: self.variant.entry.clone(),
            multiview: None,
        };
        let mut text = String::new();
        glsl::Writer::new(
            &mut text,
            &self.module,
            &self.info,
            &options,
            &pipeline,
            Default::default(),
        )?
        .write()?;
        Ok(text)
    }

    /// The WGSL that a browser gets.
    pub fn wgsl(&self) -> String {
        wgsl::write_string(&self.module, &self.info, wgsl::WriterFlags::empty()).unwrap()
    }
}
