//! Swarms, emitters, forces and colliders, and the order of a step.

pub(crate) mod access;
pub(crate) mod ask;
pub(crate) mod behaviour;
pub(crate) mod burst;
pub(crate) mod choice;
pub(crate) mod clock;
pub(crate) mod cpu;
pub(crate) mod emitter;
pub(crate) mod error;
mod family;
pub(crate) mod faulty;
mod feed;
mod frame;
pub(crate) mod hearing;
mod input;
pub(crate) mod interact;
pub(crate) mod loaded;
pub(crate) mod order;
pub(crate) mod pace;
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
mod sleep;
pub(crate) mod snapshot;
mod step;
pub(crate) mod store;
pub(crate) mod swarm;
#[cfg(test)]
mod tests;
mod timeline;
pub(crate) mod track;
mod waiting;

use bevy::{
    asset::AssetEventSystems,
    camera::{CameraUpdateSystems, visibility::VisibilitySystems},
    prelude::*,
    shader::ShaderLoader,
};

use crate::{
    backend::BackendSettings,
    effect::{
        Effect,
        file::{EffectLoader, SkipsTextures},
    },
    gpu::context::Compute,
    points::{PointCloud, loader::PointCloudLoader},
    readback::Deliver,
};

/// When this crate's systems run, for ordering your own against them.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MotesSystems {
    /// In `PreUpdate`: results that have come back are written into components.
    Receive,
    /// In `PostUpdate`: emitters and bursts find their swarms. Later ones wait for the next frame.
    Route,
    /// In `PostUpdate`, after transforms: the frame's steps and reads are queued for the GPU, or taken on the CPU.
    Step,
}

/// Where a swarm that could run may still be made to wait.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Starting;

pub(crate) struct SimulationPlugin;

fn add_assets(app: &mut App) {
    app.init_asset::<Effect>()
        .init_asset::<PointCloud>()
        .init_asset_loader::<EffectLoader>()
        .init_asset_loader::<PointCloudLoader>();
}

/// It is too late to add plugins, but only now is it sure that the game will not.
fn add_what_servers_lack(app: &mut App) {
    fn lacks<A: Asset>(app: &App) -> bool {
        !app.world().contains_resource::<Assets<A>>()
    }
    if !app.world().contains_resource::<AssetServer>() {
        AssetPlugin::default().build(app);
    }
    if !app.is_plugin_added::<TransformPlugin>() {
        TransformPlugin.build(app);
    }
    if lacks::<Effect>(app) {
        add_assets(app);
    }
    if lacks::<Shader>(app) {
        app.init_asset::<Shader>().init_asset_loader::<ShaderLoader>();
    }
    if lacks::<Image>(app) {
        app.init_asset::<Image>();
        app.world_mut()
            .get_resource_or_init::<SkipsTextures>()
            .0
            .store(true, std::sync::atomic::Ordering::Relaxed);
    }
    if lacks::<Mesh>(app) {
        app.init_asset::<Mesh>();
    }
}

impl Plugin for SimulationPlugin {
    fn build(&self, app: &mut App) {
        if app.world().contains_resource::<AssetServer>() {
            add_assets(app);
        }
        app.init_resource::<BackendSettings>()
            .init_resource::<behaviour::twin::Twins>()
            .init_resource::<clock::SimulationClock>()
            .init_resource::<route::Post>()
            .init_resource::<route::Directory>()
            .init_resource::<scene::Scene>()
            .init_resource::<behaviour::Behaviours>()
            .init_resource::<order::Orders>()
            .init_resource::<hearing::events::EventBudget>()
            .add_observer(order::post_kill)
            .add_observer(order::post_push)
            .add_observer(emitter::note_insertion)
            .add_observer(waiting::report_missed_emitter)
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
                        hearing::hits::report_strays,
                    ),
                    prepare::prepare_swarms.before(Starting),
                    (waiting::wait_for_children, waiting::publish_status).chain().after(Starting),
                    (
                        scene::depth::follow_cameras.run_if(resource_exists::<Compute>),
                        scene::decoded::decode_fields,
                        sleep::put_to_sleep,
                        pace::plan_steps,
                        frame::step_swarms,
                        report::request_results,
                        hearing::sensor::sense,
                        hearing::follow::ask_for_particles,
                        ask::ask_standing,
                    )
                        .chain(),
                    (track::forget_teleports, order::forget_gone_swarms),
                )
                    .chain()
                    .in_set(MotesSystems::Step),
            );
    }

    fn finish(&self, app: &mut App) {
        add_what_servers_lack(app);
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
