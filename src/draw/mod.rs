//! Draws swarms straight from their buffers.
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

use bevy::{
    camera::visibility::VisibilitySystems,
    core_pipeline::{
        core_2d::Transparent2d,
        core_3d::{Transparent3d, main_opaque_pass_3d, main_transparent_pass_3d},
        schedule::{Core3d, Core3dSystems},
    },
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_phase::{AddRenderCommand, DrawFunctions},
    },
};

use crate::{
    gpu::context::Compute,
    simulation::{MotesSystems, Starting},
};

pub(crate) struct DrawPlugin;

impl Plugin for DrawPlugin {
    fn build(&self, _: &mut App) {}

    fn finish(&self, app: &mut App) {
        let has_phases =
            |render: &SubApp| render.world().contains_resource::<DrawFunctions<Transparent3d>>();
        if !app.get_sub_app(RenderApp).is_some_and(has_phases)
            || !app.world().contains_resource::<Compute>()
        {
            return;
        }
        let shaders = pipeline::Shaders::load(&mut app.world_mut().resource_mut());
        let compiled = hold::Compiled::default();
        #[cfg(feature = "pbr")]
        if app.is_plugin_added::<bevy::pbr::PbrPlugin>() {
            app.insert_resource(list::HasLights);
        }
        app.init_resource::<list::DrawList>().insert_resource(compiled.clone()).add_systems(
            PostUpdate,
            (
                hold::hold_new_swarms.in_set(Starting),
                (list::list_draws, list::open_depth)
                    .chain()
                    .after(MotesSystems::Step)
                    .after(VisibilitySystems::UpdateFrusta),
            ),
        );
        app.sub_app_mut(RenderApp)
            .insert_resource(shaders)
            .insert_resource(compiled)
            .init_resource::<pipeline::Layouts>()
            .init_resource::<list::DrawList>()
            .init_resource::<queue::Draws>()
            .init_gpu_resource::<pipeline::Pipelines>()
            .init_gpu_resource::<bind::Bindings>()
            .init_gpu_resource::<depth::DepthCopy>()
            .add_render_command::<Transparent3d, command::DrawSwarm>()
            .add_render_command::<Transparent2d, command::DrawSwarm>()
            .add_systems(
                ExtractSchedule,
                |mut own: ResMut<list::DrawList>, main: Extract<Res<list::DrawList>>| {
                    own.clone_from(&main)
                },
            )
            .add_systems(
                Render,
                (
                    queue::queue.in_set(RenderSystems::Queue),
                    bind::prepare.in_set(RenderSystems::PrepareBindGroups),
                ),
            )
            .add_systems(
                Core3d,
                (depth::copy_depth, splat::pass::splat)
                    .in_set(Core3dSystems::MainPass)
                    .after(main_opaque_pass_3d)
                    .before(main_transparent_pass_3d),
            );
    }
}
