//! Puts the compute context into both worlds, and its node into the render graph.

use bevy::{
    asset::AssetTrackingSystems,
    core_pipeline::schedule::camera_driver,
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        render_asset::RenderAssets,
        renderer::{RenderGraph, RenderGraphSystems},
        texture::GpuImage,
    },
};

use super::{
    buffer::share,
    context::{Compute, Host},
    error::ComputeError,
    image,
    kernel::{LOG, library::follow_assets, registry::refresh_kernels},
};

/// Why the app has no [`Compute`].
#[derive(Resource)]
pub(crate) struct NoCompute(pub ComputeError);

pub(crate) struct GpuPlugin;

impl Plugin for GpuPlugin {
    fn build(&self, app: &mut App) {
        app.add_message::<ComputeError>()
            .add_systems(First, publish_errors.run_if(resource_exists::<Compute>));
    }

    fn finish(&self, app: &mut App) {
        let compute = match connect(app) {
            Ok(compute) => compute,
            Err(error) => {
                app.insert_resource(NoCompute(error));
                return;
            }
        };
        compute.offer(&LOG);
        // Files arrive before `Update`, and a game's own edits after it.
        let follow_shaders = || (follow_assets, refresh_kernels).chain();
        app.insert_resource(compute.clone())
            .add_systems(PreUpdate, follow_shaders().after(AssetTrackingSystems))
            .add_systems(Last, follow_shaders());
        app.sub_app_mut(RenderApp)
            .insert_resource(compute)
            .add_systems(
                ExtractSchedule,
                (image::publish, share::publish, |compute: Res<Compute>| compute.end_frame())
                    .chain(),
            )
            .add_systems(
                Render,
                image::follow_textures
                    .run_if(resource_changed::<RenderAssets<GpuImage>>)
                    .after(RenderSystems::PrepareAssets)
                    .before(RenderSystems::Render),
            )
            .add_systems(
                RenderGraph,
                compute_node.in_set(RenderGraphSystems::Render).before(camera_driver),
            );
    }
}

fn connect(app: &App) -> Result<Compute, ComputeError> {
    let world = app.world();
    let host = || {
        Some(Host {
            device: world.get_resource().cloned()?,
            queue: world.get_resource().cloned()?,
            adapter: world.get_resource().cloned()?,
            server: world.get_resource().cloned()?,
            default_sampler: app
                .get_added_plugins::<ImagePlugin>()
                .first()?
                .default_sampler
                .clone(),
        })
    };
    let reason = "the app has no renderer; add `DefaultPlugins` before `MotesPlugins`";
    Compute::new(host().ok_or_else(|| ComputeError::Unavailable { reason: reason.into() })?)
}

/// The one node: it runs once a frame, however many cameras there are.
fn compute_node(compute: Res<Compute>) {
    compute.run_frame();
}

fn publish_errors(compute: Res<Compute>, mut messages: MessageWriter<ComputeError>) {
    for error in compute.take_errors() {
        error!("{error}");
        messages.write(error);
    }
}
