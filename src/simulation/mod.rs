//! Swarms, emitters, and the order of a step.

pub(crate) mod access;
pub(crate) mod clock;
pub(crate) mod emitter;
pub(crate) mod error;
mod input;
pub(crate) mod pool;
mod prepare;
mod report;
pub(crate) mod results;
mod route;
pub(crate) mod runtime;
pub(crate) mod snapshot;
mod step;
pub(crate) mod swarm;

use bevy::{asset::AssetEventSystems, camera::visibility::VisibilitySystems, prelude::*};

use crate::{
    effect::Effect,
    gpu::context::Compute,
    points::{PointCloud, loader::PointCloudLoader},
    readback::Deliver,
};

/// When this crate's systems run, for ordering your own against them.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MotesSystems {
    /// In `PreUpdate`: results that have come back from the GPU are written into components.
    Receive,
    /// In `PostUpdate`: emitters and bursts find their swarms. Later ones wait for the next frame.
    Route,
    /// In `PostUpdate`, after transforms: the frame's steps and reads are queued for the GPU.
    Step,
}

pub(crate) struct SimulationPlugin;

impl Plugin for SimulationPlugin {
    fn build(&self, app: &mut App) {
        app.init_asset::<Effect>()
            .init_asset::<PointCloud>()
            .init_asset_loader::<PointCloudLoader>()
            .init_resource::<clock::SimulationClock>()
            .init_resource::<route::Post>()
            .add_observer(route::post_burst)
            .add_observer(route::post_points)
            .add_observer(runtime::remove_with_swarm)
            .configure_sets(PreUpdate, Deliver.in_set(MotesSystems::Receive))
            .configure_sets(
                PostUpdate,
                (
                    MotesSystems::Route.before(VisibilitySystems::VisibilityPropagate),
                    MotesSystems::Step
                        .after(MotesSystems::Route)
                        .after(TransformSystems::Propagate)
                        .after(AssetEventSystems),
                ),
            )
            .add_systems(PostUpdate, route::route.in_set(MotesSystems::Route))
            .add_systems(
                PostUpdate,
                (
                    clock::tick,
                    prepare::prepare_swarms,
                    step::step_swarms,
                    report::request_results.run_if(resource_exists::<Compute>),
                )
                    .chain()
                    .in_set(MotesSystems::Step),
            );
    }

    fn finish(&self, app: &mut App) {
        if let Some(compute) = app.world().get_resource::<Compute>() {
            compute.offer(&pool::MODULE);
            compute.offer(&crate::octree::complete::MODULE);
        }
    }
}
