//! Draws swarms straight from their buffers, with counts that never left the GPU.

mod billboard;
mod extract;
mod pipeline;

use bevy::{
    core_pipeline::core_3d::Transparent3d,
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems, render_phase::AddRenderCommand,
        render_resource::SpecializedRenderPipelines,
    },
};

use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    simulation::pool::PARTICLE,
};
use pipeline::{BillboardPipeline, BillboardShaders};

static BILLBOARD: EmbeddedShader = embedded_shader!("billboard.wgsl", PARTICLE);

pub(crate) struct DrawPlugin;

impl Plugin for DrawPlugin {
    fn build(&self, _: &mut App) {}

    fn finish(&self, app: &mut App) {
        let has_phase = |render: &SubApp| {
            render
                .world()
                .contains_resource::<bevy::render::render_phase::DrawFunctions<Transparent3d>>()
        };
        if !app.get_sub_app(RenderApp).is_some_and(has_phase) {
            return;
        }
        let mut assets = app.world_mut().resource_mut::<Assets<Shader>>();
        let shaders = BillboardShaders(
            BILLBOARD
                .with_imports()
                .into_iter()
                .map(|shader| assets.add(Shader::clone(&shader)))
                .collect(),
        );
        app.sub_app_mut(RenderApp)
            .insert_resource(BillboardPipeline::new(shaders))
            .init_gpu_resource::<SpecializedRenderPipelines<BillboardPipeline>>()
            .init_gpu_resource::<billboard::Bindings>()
            .init_resource::<extract::ExtractedSwarms>()
            .add_render_command::<Transparent3d, billboard::DrawBillboards>()
            .add_systems(ExtractSchedule, extract::extract_swarms)
            .add_systems(
                Render,
                (
                    billboard::queue.in_set(RenderSystems::Queue),
                    billboard::prepare_bindings.in_set(RenderSystems::PrepareBindGroups),
                ),
            );
    }
}
