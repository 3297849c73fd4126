//! Swarms, emitters, forces and colliders, and the order of a step.

pub(crate) mod access;
pub(crate) mod ask;
pub(crate) mod behaviour;
pub(crate) mod burst;
pub(crate) mod clock;
pub(crate) mod emitter;
pub(crate) mod error;
mod family;
mod feed;
mod frame;
pub(crate) mod hearing;
mod input;
pub(crate) mod interact;
pub(crate) mod loaded;
pub(crate) mod order;
pub(crate) mod pool;
mod prepare;
mod reach;
mod report;
pub(crate) mod results;
mod route;
mod rows;
pub(crate) mod runtime;
pub(crate) mod scene;
mod shape;
pub(crate) mod snapshot;
mod step;
pub(crate) mod swarm;
mod timeline;
pub(crate) mod track;

use bevy::{
    asset::AssetEventSystems,
    camera::{CameraUpdateSystems, visibility::VisibilitySystems},
    prelude::*,
};

use crate::{
    effect::{Effect, file::EffectLoader},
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

/// Where a swarm that could run may still be made to wait.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Starting;

pub(crate) struct SimulationPlugin;

impl Plugin for SimulationPlugin {
    fn build(&self, app: &mut App) {
        app.init_asset::<Effect>()
            .init_asset::<PointCloud>()
            .init_asset_loader::<EffectLoader>()
            .init_asset_loader::<PointCloudLoader>()
            .init_resource::<clock::SimulationClock>()
            .init_resource::<route::Post>()
            .init_resource::<scene::Scene>()
            .init_resource::<behaviour::Behaviours>()
            .init_resource::<order::Orders>()
            .init_resource::<hearing::events::EventBudget>()
            .add_observer(order::post_kill)
            .add_observer(order::post_push)
            .add_observer(emitter::note_insertion)
            .add_observer(route::post_burst)
            .add_observer(route::post_points)
            .add_observer(runtime::remove_with_swarm)
            .configure_sets(PreUpdate, Deliver.in_set(MotesSystems::Receive))
            .add_systems(
                PreUpdate,
                (hearing::hits::begin_frame, hearing::sensor::begin_frame)
                    .in_set(MotesSystems::Receive)
                    .before(Deliver),
            )
            .configure_sets(
                PostUpdate,
                (
                    MotesSystems::Route
                        .before(TransformSystems::Propagate)
                        .before(VisibilitySystems::VisibilityPropagate),
                    MotesSystems::Step
                        .after(MotesSystems::Route)
                        .after(TransformSystems::Propagate)
                        .after(VisibilitySystems::VisibilityPropagate)
                        .after(CameraUpdateSystems)
                        .after(AssetEventSystems),
                ),
            )
            .add_systems(
                PostUpdate,
                (route::route, family::raise_children, hearing::follow::move_followers)
                    .chain()
                    .in_set(MotesSystems::Route),
            )
            .add_systems(
                PostUpdate,
                (
                    (clock::tick, track::spread_teleports),
                    (
                        scene::follow::follow_colliders,
                        scene::follow::follow_fields,
                        scene::follow::follow_targets,
                    ),
                    prepare::prepare_swarms.before(Starting),
                    prepare::wait_for_children.after(Starting),
                    (
                        scene::depth::follow_cameras,
                        frame::step_swarms,
                        report::request_results,
                        hearing::sensor::sense,
                        hearing::follow::ask_for_particles,
                        ask::ask_standing,
                    )
                        .chain()
                        .run_if(resource_exists::<Compute>),
                    (track::forget_teleports, order::forget_gone_swarms),
                )
                    .chain()
                    .in_set(MotesSystems::Step),
            );
    }

    fn finish(&self, app: &mut App) {
        feed::HasVisibility::detect(app);
        if let Some(compute) = app.world().get_resource::<Compute>() {
            [
                &pool::kernels::SWARM,
                &behaviour::MODULE,
                &interact::NEIGHBOURS,
                &crate::octree::query::MODULE,
                &crate::octree::complete::MODULE,
            ]
            .into_iter()
            .for_each(|module| compute.offer(module));
        }
    }
}
