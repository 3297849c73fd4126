//! Draws swarms straight from their buffers or, where that cannot be done, from textures.
//!
//! The main world lists what each camera draws. The render world turns that list into draws.

mod bind;
mod command;
mod depth;
mod hold;
mod list;
mod look;
mod pipeline;
mod queue;
#[cfg_attr(not(feature = "pbr"), path = "no_scene.rs")]
mod scene;
pub(crate) mod sort;
mod splat;
pub(crate) mod stand_in;
pub(crate) mod state;
mod texels;
#[cfg(all(test, feature = "pbr"))]
pub(crate) mod variants;
mod words;

use bevy::{
    camera::visibility::VisibilitySystems,
    core_pipeline::{
        core_2d::Transparent2d,
        core_3d::{Transparent3d, main_opaque_pass_3d, main_transparent_pass_3d},
        schedule::{Core3d, Core3dSystems, camera_driver},
    },
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_phase::{AddRenderCommand, DrawFunctions},
        renderer::{RenderDevice, RenderGraph, RenderGraphSystems},
    },
};

use crate::{
    gpu::{context::Compute, journal::Journal, plugin::ComputeNode},
    simulation::{MotesSystems, Starting},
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
        let compiled = hold::Compiled::default();
        #[cfg(feature = "pbr")]
        if app.is_plugin_added::<bevy::pbr::PbrPlugin>() {
            app.insert_resource(list::HasLights);
        }
        app.init_resource::<list::DrawList>().insert_resource(compiled.clone()).add_systems(
            PostUpdate,
            (
                hold::hold_new_swarms.in_set(Starting),
                (list::list_draws, list::open_depth, state::list_states)
                    .chain()
                    .after(MotesSystems::Step)
                    .after(VisibilitySystems::UpdateFrusta),
            ),
        );
        let journal = app.world().resource::<Journal>().clone();
        app.sub_app_mut(RenderApp)
            .insert_resource(journal)
            .insert_resource(shaders)
            .insert_resource(compiled)
            .init_resource::<pipeline::Layouts>()
            .init_resource::<list::DrawList>()
            .init_resource::<queue::Draws>()
            .init_gpu_resource::<pipeline::Pipelines>()
            .init_gpu_resource::<bind::Bindings>()
            .init_gpu_resource::<depth::DepthCopy>()
            .init_gpu_resource::<texels::Sheets>()
            .add_render_command::<Transparent3d, command::DrawSwarm>()
            .add_render_command::<Transparent2d, command::DrawSwarm>()
            .add_systems(ExtractSchedule, extract)
            .add_systems(
                Render,
                (
                    (queue::queue, depth::queue_copy).in_set(RenderSystems::Queue),
                    texels::make_sheets.in_set(RenderSystems::PrepareResources),
                    bind::prepare.in_set(RenderSystems::PrepareBindGroups),
                ),
            )
            .add_systems(
                RenderGraph,
                texels::fill_textures
                    .in_set(RenderGraphSystems::Render)
                    .after(ComputeNode)
                    .before(camera_driver),
            )
            .add_systems(
                Core3d,
                (depth::copy_depth, splat::pass::splat)
                    .run_if(resource_exists::<Compute>)
                    .in_set(Core3dSystems::MainPass)
                    .after(main_opaque_pass_3d)
                    .before(main_transparent_pass_3d),
            );
    }
}

/// A list that was made before the device was replaced holds the buffers of the lost one.
fn extract(
    mut own: ResMut<list::DrawList>,
    main: Extract<(Res<list::DrawList>, Res<RenderDevice>)>,
) {
    let (list, device) = &*main;
    *own = if device.is_changed() { default() } else { list::DrawList::clone(list) };
}
