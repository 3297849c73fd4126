//! The life of a swarm: it is found or made for an emitter, prepared, stepped and freed.
//!
//! Each job keeps its state in a component of its own on the swarm's entity. Those are private to the
//! simulation, and the rest of the crate reads a swarm through [`view::SwarmView`].

mod asset_changes;
pub(crate) mod backend_choice;
pub(crate) mod commands;
pub(crate) mod component;
pub(crate) mod dormancy;
pub(crate) mod edits;
mod emitters;
mod family;
mod following;
mod frame;
pub(crate) mod growth;
mod lane;
mod layers;
mod log;
mod meetings;
mod param_check;
mod partners;
mod prepare;
pub(super) mod readback_state;
pub(super) mod route;
pub(crate) mod save;
mod scene_needs;
mod seed;
pub(crate) mod shift;
mod significance;
pub(super) mod spawn_queue;
mod stand_in;
pub(crate) mod state;
pub(crate) mod stats;
pub(crate) mod status;
mod stepping;
#[cfg(test)]
mod tests;
pub(crate) mod throttle;
pub(super) mod time;
pub(crate) mod view;
pub(crate) mod volume;
mod watch;

use bevy::prelude::*;

use crate::simulation::{
    colliders::{collider::ParticleCollider, inherited::InheritedCollider, sensor::ParticleSensor},
    emit::emitter::Emitter,
    scene::force_field::ForceField,
    schedule::{FindSwarms, FramePhase, StepPhase, StepSwarms},
    time::fixed_motion,
};

/// The entities whose poses are followed from step to step.
type Followed = Or<(
    With<Emitter>,
    With<ParticleCollider>,
    With<InheritedCollider>,
    With<ParticleSensor>,
    With<ForceField>,
)>;

pub(super) struct SwarmPlugin;

impl Plugin for SwarmPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins((fixed_motion::plugin::<Followed>, save::plugin))
            .init_resource::<emitters::EmitterRound>()
            .add_observer(shift::queue_shift)
            .init_resource::<route::PendingSpawns>()
            .init_resource::<route::SharedSwarms>()
            .init_resource::<growth::GrowthLimit>()
            .init_resource::<partners::TargetedEffects>()
            .init_resource::<commands::ParticleCommands>()
            .init_resource::<status::WaitingForPipelines>()
            .add_observer(commands::queue_kill)
            .add_observer(commands::queue_push)
            .init_resource::<edits::PendingEdits>()
            .add_observer(edits::queue_edit)
            .add_observer(route::queue_burst)
            .add_observer(route::queue_points)
            .add_observer(stand_in::keep_missed_emitter)
            .add_observer(family::disable_children)
            .add_observer(family::enable_children)
            .add_observer(component::remove_with_swarm)
            .add_observer(log::log_fault)
            .add_observer(dormancy::wake_on_removal)
            .add_systems(
                FindSwarms,
                (
                    component::despawn_copies,
                    route::find_unrouted.pipe(route::route),
                    family::note_layers_of_emitters,
                    dormancy::wake_changed,
                    family::sync_children,
                )
                    .chain(),
            )
            .add_systems(
                StepSwarms,
                (
                    (
                        scene_needs::reserve_images,
                        partners::list_targeted.pipe(partners::report_missing),
                    )
                        .in_set(StepPhase::Begin),
                    (
                        seed::choose_seeds,
                        (prepare::prepare_swarms, dormancy::wake_for_emitters),
                        time::apply_time_scales,
                    )
                        .chain()
                        .in_set(StepPhase::Prepare),
                    status::update_status.pipe(scene_needs::list_needs).in_set(StepPhase::Status),
                    // As one system they run on one thread, whose cache then has the swarms in it.
                    param_check::check_bursts
                        .pipe(layers::forward_to_layers)
                        .pipe(edits::apply_edits)
                        .pipe(significance::throttle_instances)
                        .pipe(throttle::plan_steps)
                        .pipe(frame::step_swarms)
                        .pipe(dormancy::pass_time)
                        .pipe(view::update_drawn)
                        .in_set(StepPhase::Simulate),
                    commands::forget_gone_swarms.in_set(StepPhase::End),
                ),
            )
            // The statistics of a dormant swarm are not read, so they must be up to date first.
            .add_systems(PostUpdate, dormancy::mark_dormant.in_set(FramePhase::End));
    }

    fn finish(&self, app: &mut App) {
        // Emitters are placed by their `GlobalTransform`. As with the asset server, a server may lack the
        // plugin for that, or add it after ours.
        if !app.is_plugin_added::<TransformPlugin>() {
            app.add_plugins(TransformPlugin);
        }
        emitters::HasVisibility::detect(app);
    }
}
