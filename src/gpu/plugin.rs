//! Puts the compute context into both worlds, and its node into the render graph.

use bevy::{
    core_pipeline::schedule::camera_driver,
    prelude::*,
    render::{
        RenderApp,
        renderer::{RenderAdapter, RenderDevice, RenderGraph, RenderGraphSystems, RenderQueue},
    },
};

use super::{context::Compute, error::ComputeError};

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
        let compute = match connect(app.world()) {
            Ok(compute) => compute,
            Err(error) => {
                app.insert_resource(NoCompute(error));
                return;
            }
        };
        app.insert_resource(compute.clone());
        app.sub_app_mut(RenderApp)
            .insert_resource(compute)
            .add_systems(ExtractSchedule, |compute: Res<Compute>| compute.hand_over())
            .add_systems(
                RenderGraph,
                compute_node.in_set(RenderGraphSystems::Render).before(camera_driver),
            );
    }
}

fn connect(world: &World) -> Result<Compute, ComputeError> {
    match (
        world.get_resource::<RenderDevice>(),
        world.get_resource::<RenderQueue>(),
        world.get_resource::<RenderAdapter>(),
    ) {
        (Some(device), Some(queue), Some(adapter)) => Compute::new(device, queue, adapter),
        _ => Err(ComputeError::Unavailable {
            reason: "the app has no renderer; add `DefaultPlugins` before `MotesPlugins`".into(),
        }),
    }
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
