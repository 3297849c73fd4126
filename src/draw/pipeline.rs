//! The render pipeline of billboards, for each kind of view.

use bevy::{
    core_pipeline::core_3d::CORE_3D_DEPTH_FORMAT,
    prelude::*,
    render::{
        render_resource::{
            binding_types::{storage_buffer_read_only_sized, uniform_buffer},
            *,
        },
        view::ViewUniform,
    },
};

use super::extract::Look;

/// The shader, after its imports.
pub(super) struct BillboardShaders(pub Vec<Handle<Shader>>);

#[derive(Resource)]
pub(super) struct BillboardPipeline {
    shaders: BillboardShaders,
    /// The view and the look.
    pub uniforms: BindGroupLayoutDescriptor,
    pub particles: BindGroupLayoutDescriptor,
}

impl BillboardPipeline {
    pub fn new(shaders: BillboardShaders) -> Self {
        let uniforms = (uniform_buffer::<ViewUniform>(true), uniform_buffer::<Look>(true));
        let particles = storage_buffer_read_only_sized(false, None);
        Self {
            shaders,
            uniforms: BindGroupLayoutDescriptor::new(
                "billboard uniforms",
                &BindGroupLayoutEntries::sequential(ShaderStages::VERTEX, uniforms),
            ),
            particles: BindGroupLayoutDescriptor::new(
                "billboard particles",
                &BindGroupLayoutEntries::single(ShaderStages::VERTEX, particles),
            ),
        }
    }
}

impl SpecializedRenderPipeline for BillboardPipeline {
    type Key = (TextureFormat, Msaa);

    fn specialize(&self, (format, msaa): Self::Key) -> RenderPipelineDescriptor {
        let shader = self.shaders.0.last().cloned().unwrap_or_default();
        let add = |src_factor| BlendComponent {
            src_factor,
            dst_factor: BlendFactor::One,
            operation: BlendOperation::Add,
        };
        RenderPipelineDescriptor {
            label: Some("billboards".into()),
            layout: vec![self.uniforms.clone(), self.particles.clone()],
            vertex: VertexState { shader: shader.clone(), ..default() },
            fragment: Some(FragmentState {
                shader,
                targets: vec![Some(ColorTargetState {
                    format,
                    blend: Some(BlendState {
                        color: add(BlendFactor::One),
                        alpha: add(BlendFactor::Zero),
                    }),
                    write_mask: ColorWrites::ALL,
                })],
                ..default()
            }),
            depth_stencil: Some(DepthStencilState {
                format: CORE_3D_DEPTH_FORMAT,
                depth_write_enabled: Some(false),
                depth_compare: Some(CompareFunction::GreaterEqual),
                stencil: default(),
                bias: default(),
            }),
            multisample: MultisampleState { count: msaa.samples(), ..default() },
            ..default()
        }
    }
}
