//! Puts the compute context into both worlds, and its node into the render graph.

use bevy::{
    asset::AssetTrackingSystems,
    core_pipeline::schedule::camera_driver,
    image::ImageSamplerDescriptor,
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        render_asset::RenderAssets,
        renderer::{RenderDevice, RenderGraph, RenderGraphSystems},
        texture::GpuImage,
    },
};

use super::{
    buffer::share,
    context::{AppResources, Compute},
    error::ComputeError,
    image,
    journal::Journal,
    kernel::{LOG, library::follow_assets, overrun::CheckBounds, registry::refresh_kernels},
    watchdog::{self, WatchdogSettings},
};

/// Why the app has no [`Compute`] that works, and will get none.
#[derive(Resource)]
pub(crate) struct NoCompute {
    pub error: ComputeError,
    pub has_renderer: bool,
}

/// Where in the render graph the frame's commands are submitted.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ComputeNode;

/// Where in `First` a context that has lost its device is replaced.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reconnect;

pub(crate) struct GpuPlugin;

impl Plugin for GpuPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<Journal>()
            .init_resource::<WatchdogSettings>()
            .add_message::<ComputeError>()
            .add_systems(First, publish_errors.after(Reconnect));
    }

    fn finish(&self, app: &mut App) {
        let images = app.get_added_plugins::<ImagePlugin>();
        let sampler = images.first().map(|images| images.default_sampler.clone());
        let compute = match connect(app.world(), sampler.unwrap_or_default()) {
            Ok(compute) => compute,
            Err(reason) => {
                if !reason.has_renderer && app.get_sub_app(RenderApp).is_some() {
                    error!(
                        "`MotesPlugins` came before the renderer, and draws nothing; add it after `DefaultPlugins`"
                    );
                }
                app.insert_resource(*reason)
                    .add_systems(Last, |journal: Res<Journal>| journal.end_frame());
                return;
            }
        };
        compute.offer(&LOG);
        // Files arrive before `Update`, and a game's own edits after it.
        let follow_shaders = || (follow_assets, refresh_kernels).chain();
        let has_new_device = |device: Res<RenderDevice>, mut has_run: Local<bool>| {
            std::mem::replace(&mut *has_run, true) && device.is_changed()
        };
        app.insert_resource(compute.clone())
            .add_systems(First, reconnect.run_if(has_new_device).in_set(Reconnect))
            .add_systems(PreUpdate, follow_shaders().after(AssetTrackingSystems))
            .add_systems(PreStartup, watchdog::follow_settings)
            .add_systems(First, warn_of_late_check.run_if(resource_added::<CheckBounds>))
            .add_systems(First, watchdog::follow_settings.after(Reconnect))
            .add_systems(PreUpdate, watchdog::speed::measure)
            .add_systems(Last, follow_shaders());
        let has_device = |compute: Res<Compute>| !compute.is_lost();
        app.sub_app_mut(RenderApp)
            .insert_resource(compute)
            .add_systems(
                ExtractSchedule,
                (
                    |mut in_render_world: ResMut<Compute>, main: Extract<Res<Compute>>| {
                        in_render_world.clone_from(&main)
                    },
                    (image::publish, share::publish).chain().run_if(has_device),
                    |compute: Res<Compute>| compute.end_frame(),
                )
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
                compute_node
                    .in_set(ComputeNode)
                    .in_set(RenderGraphSystems::Render)
                    .before(camera_driver),
            );
    }
}

fn connect(
    world: &World,
    default_sampler: ImageSamplerDescriptor,
) -> Result<Compute, Box<NoCompute>> {
    let resources = || {
        Some(AppResources {
            device: world.get_resource().cloned()?,
            queue: world.get_resource().cloned()?,
            adapter: world.get_resource().cloned()?,
            server: world.get_resource().cloned()?,
            journal: world.get_resource().cloned()?,
            default_sampler,
            checks_bounds: world.contains_resource::<CheckBounds>(),
        })
    };
    let reason = "the app has no renderer; add `DefaultPlugins` before `MotesPlugins`".into();
    let resources = resources()
        .ok_or(NoCompute { error: ComputeError::Unavailable { reason }, has_renderer: false })?;
    Compute::new(resources).map_err(|error| NoCompute { error, has_renderer: true }.into())
}

fn reconnect(world: &mut World) {
    let old = world.resource::<Compute>().clone();
    old.mark_lost();
    old.abandon_work();
    match connect(world, old.default_sampler().clone()) {
        Ok(new) => {
            new.adopt_kernels(&old);
            new.forget(&ComputeError::DeviceLost);
            world.remove_resource::<NoCompute>();
            world.insert_resource(new);
        }
        Err(reason) => world.insert_resource(*reason),
    }
}

fn warn_of_late_check(compute: Res<Compute>) {
    if !compute.capabilities().checks_bounds {
        warn!("`CheckBounds` came after the app began to run, and checks nothing; add it before");
    }
}

/// The one node: it runs once a frame, however many cameras there are.
fn compute_node(compute: Res<Compute>) {
    compute.run_frame();
}

fn publish_errors(journal: Res<Journal>, mut messages: MessageWriter<ComputeError>) {
    for error in journal.take_errors() {
        error!("{error}");
        messages.write(error);
    }
}
