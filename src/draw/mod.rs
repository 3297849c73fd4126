//! Draws swarms straight from their buffers or, where that cannot be done, from textures.
//!
//! The main world lists what each camera draws. The render world turns that list into draws.

mod appearance;
mod batch;
mod bind;
mod cameras;
mod command;
mod cull;
mod data_texture;
pub(crate) mod debug_proxy;
mod depth;
mod glass;
#[cfg(feature = "pbr")]
mod lights;
mod liquid;
mod list;
mod look;
mod maps;
mod material;
pub(crate) mod order;
mod own_passes;
mod pass;
mod phases;
mod pieces;
mod pipeline;
mod pipeline_wait;
mod queue;
#[cfg_attr(not(feature = "pbr"), path = "no_scene.rs")]
mod scene;
mod scene_color;
mod seen;
mod shadows;
mod sky;
mod snapshot;
mod specialize;
mod splat;
pub(crate) mod state;
mod swarm_buffers;
#[cfg(test)]
mod tests;
#[cfg(all(test, feature = "pbr"))]
pub(crate) mod variants;
mod vertex;
mod warnings;

use bevy::{
    camera::visibility::VisibilitySystems,
    core_pipeline::{
        core_2d::{Transparent2d, main_transparent_pass_2d},
        core_3d::{AlphaMask3d, Transparent3d, main_opaque_pass_3d, main_transparent_pass_3d},
        deferred::node::late_deferred_prepass,
        oit::resolve::node::oit_resolve,
        prepass::AlphaMask3dPrepass,
        schedule::{Core2d, Core2dSystems, Core3d, Core3dSystems, camera_driver},
    },
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderStartup, RenderSystems,
        render_phase::{AddRenderCommand, DrawFunctions, sort_phase_system},
        renderer::{RenderDevice, RenderGraph, RenderGraphSystems},
    },
};

use crate::{
    gpu::{context::Compute, journal::Journal, plugin::ComputeNode},
    simulation::{
        scene::depth::ViewReports,
        schedule::{MotesSystems, StepPhase, StepSwarms},
    },
};

pub(crate) struct DrawPlugin;

impl Plugin for DrawPlugin {
    fn build(&self, _: &mut App) {}

    fn finish(&self, app: &mut App) {
        let has_phases =
            |render: &SubApp| render.world().contains_resource::<DrawFunctions<Transparent3d>>();
        if !app.get_sub_app(RenderApp).is_some_and(has_phases) {
            return;
        }
        let shaders = pipeline::Shaders::load(&mut app.world_mut().resource_mut());
        if let Some(compute) = app.world().get_resource::<Compute>() {
            compute.offer(&state::MODULE);
        }
        let (states, reports) = (pipeline_wait::PipelineStates::default(), ViewReports::default());
        #[cfg(feature = "pbr")]
        scene::borrow_lights(app);
        app.init_resource::<list::DrawList>()
            .insert_resource(shaders.of_materials.clone())
            .insert_resource(states.clone())
            .insert_resource(reports.clone())
            .add_systems(
                StepSwarms,
                (material::add_material_shaders, pipeline_wait::list_waiting_swarms)
                    .in_set(StepPhase::CheckPipelines),
            )
            .add_systems(
                PostUpdate,
                (cull::list_draws, depth::make_depth_readable, state::list_state_uploads)
                    .chain()
                    .after(MotesSystems::Step)
                    .after(VisibilitySystems::UpdateFrusta),
            );
        let journal = app.world().resource::<Journal>().clone();
        app.sub_app_mut(RenderApp)
            .insert_resource(journal)
            .insert_resource(shaders)
            .insert_resource(states)
            .insert_resource(reports)
            .init_resource::<pipeline::Layouts>()
            .init_resource::<list::DrawList>()
            .init_resource::<queue::Draws>()
            .init_gpu_resource::<pipeline::Pipelines>()
            .init_gpu_resource::<bind::Bindings>()
            .init_gpu_resource::<depth::DepthCopy>()
            .init_gpu_resource::<data_texture::DataTextures>()
            .add_render_command::<Transparent3d, command::DrawRun>()
            .add_render_command::<Transparent2d, command::DrawRun>()
            .add_render_command::<AlphaMask3d, command::DrawSolids<false>>()
            .add_render_command::<AlphaMask3dPrepass, command::DrawSolids<true>>()
            .add_systems(RenderStartup, sky::order_after_sky)
            .add_systems(ExtractSchedule, extract)
            .add_systems(
                Render,
                (
                    depth::queue_copy.in_set(RenderSystems::Queue),
                    (queue::queue, shadows::queue_shadows)
                        .chain()
                        .in_set(RenderSystems::PhaseSort)
                        .after(sort_phase_system::<Transparent2d>)
                        .after(sort_phase_system::<Transparent3d>),
                    (
                        data_texture::make_data_textures,
                        glass::prepare_targets,
                        (liquid::targets::prepare_targets, scene_color::prepare_copies)
                            .after(bevy::render::view::prepare_view_targets),
                    )
                        .in_set(RenderSystems::PrepareResources),
                    bind::prepare.in_set(RenderSystems::PrepareBindGroups),
                ),
            )
            .add_systems(
                RenderGraph,
                data_texture::fill_textures
                    .in_set(RenderGraphSystems::Render)
                    .after(ComputeNode)
                    .before(camera_driver),
            )
            .add_systems(
                Core3d,
                own_passes::add_late_solids_to_prepass
                    .after(late_deferred_prepass)
                    .in_set(Core3dSystems::Prepass),
            )
            .add_systems(
                Core3d,
                (
                    (liquid::surface::draw_liquids::<false>, glass::draw_behind_glass)
                        .chain()
                        .in_set(sky::AfterSky)
                        .after(main_opaque_pass_3d)
                        .before(scene::main_transmissive_pass_3d)
                        .before(depth::copy_depth),
                    (
                        depth::copy_depth,
                        own_passes::draw_late_solids,
                        liquid::surface::draw_liquids::<true>,
                        splat::pass::splat.run_if(resource_exists::<Compute>),
                    )
                        .chain()
                        .after(main_opaque_pass_3d)
                        .after(scene::main_transmissive_pass_3d)
                        .before(main_transparent_pass_3d),
                    own_passes::draw_layered.after(main_transparent_pass_3d).before(oit_resolve),
                    scene_color::draw_over_scene.after(own_passes::draw_layered).after(oit_resolve),
                )
                    .in_set(Core3dSystems::MainPass),
            )
            .add_systems(
                Core2d,
                (
                    liquid::blobs::draw_fields.before(main_transparent_pass_2d),
                    scene_color::draw_over_scene.after(main_transparent_pass_2d),
                )
                    .in_set(Core2dSystems::MainPass),
            );
    }
}

/// Copies the draw list to the render world. A list that was made before the device was replaced is dropped, since
/// it holds the buffers of the lost device.
fn extract(
    mut extracted: ResMut<list::DrawList>,
    main: Extract<(Res<list::DrawList>, Res<RenderDevice>)>,
) {
    let (list, device) = &*main;
    *extracted = if device.is_changed() { default() } else { list::DrawList::clone(list) };
}
