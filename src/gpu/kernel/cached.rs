//! Brings [`CheckBounds`](crate::CheckBounds) to the kernels that run in Bevy's passes, from its pipeline cache.

use bevy::render::render_resource::{
    BindGroup, BindGroupEntries, BindGroupLayoutDescriptor, ComputePipelineDescriptor,
    PipelineCache, ShaderStages, StorageTextureAccess, binding_types::texture_storage_2d,
};
use bevy::shader::{Shader, ValidateShader};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::{
    compose::compose,
    instrument::report_overruns,
    library::Library,
    overrun::{FORMAT, LOCATION, Overruns},
};
use crate::gpu::{context::Compute, error::ComputeError, lock};

fn layout() -> BindGroupLayoutDescriptor {
    let image = texture_storage_2d(FORMAT, StorageTextureAccess::WriteOnly);
    BindGroupLayoutDescriptor::new(
        "overruns",
        &[image.build(LOCATION.binding, ShaderStages::COMPUTE)],
    )
}

impl Compute {
    /// If bounds are checked, gives a pipeline of three bind groups an instrumented shader and a fourth group.
    pub(crate) fn check_bounds_of(&self, pipeline: &mut ComputePipelineDescriptor) {
        if !self.capabilities().checks_bounds {
            return;
        }
        pipeline.layout.push(layout());
        match self.instrumented(pipeline) {
            Ok(shader) => pipeline.shader = self.server().add(shader),
            Err(error) => self.report(error),
        }
    }

    fn instrumented(&self, pipeline: &ComputePipelineDescriptor) -> Result<Shader, ComputeError> {
        let failure = |report: String| ComputeError::Compile {
            file: format!("{:?}", pipeline.label),
            report,
        };
        let files = lock(&self.module_state::<Library>().0).with_imports(pipeline.shader.id());
        let files =
            files.ok_or_else(|| failure("it or one of its imports is not loaded".into()))?;
        let mut module = compose(&files, &pipeline.shader_defs, &[])?;
        let validate = |module: &naga::Module| {
            let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
            validator.validate(module).map_err(|error| failure(error.to_string()))
        };
        let types = validate(&module)?;
        report_overruns(&mut module, &types, files.last().map_or("", |file| &file.path));
        let flags = naga::back::wgsl::WriterFlags::empty();
        let text = naga::back::wgsl::write_string(&module, &validate(&module)?, flags)
            .map_err(|error| failure(error.to_string()))?;
        // Bevy composes it again, and refuses names that look composed already.
        let shader =
            Shader::from_wgsl(text.replace("X_naga_oil_", "_"), "bevy_motes/instrumented.wgsl");
        Ok(Shader { validate_shader: ValidateShader::Enabled, ..shader })
    }

    /// The fourth bind group of such a pipeline, if bounds are checked.
    pub(crate) fn overrun_bind_group(
        &self,
        cache: &PipelineCache,
    ) -> Result<Option<BindGroup>, ComputeError> {
        if !self.capabilities().checks_bounds {
            return Ok(None);
        }
        let image = self.module_state::<Overruns>().open(self)?;
        let texture = self.texture(&image).now(&image)?;
        let entries =
            BindGroupEntries::with_indices(((LOCATION.binding, &texture.gpu.texture_view),));
        let layout = cache.get_bind_group_layout(&layout());
        Ok(Some(self.render_device().create_bind_group("overruns", &layout, &entries)))
    }
}
