//! The system sets that the other folders put their systems in, and the order of those sets.

use bevy::{
    asset::AssetEventSystems,
    camera::{CameraUpdateSystems, visibility::VisibilitySystems},
    ecs::schedule::{ScheduleLabel, SingleThreadedExecutor},
    prelude::*,
};

use crate::readback::Deliver;

/// When this crate's systems run, for ordering your own against them.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MotesSystems {
    /// In `PreUpdate`: results that have come back are written into components.
    Receive,
    /// In `PostUpdate`: emitters and bursts find their swarms. Later ones wait for the next frame. [`MotesStep`] runs here too.
    Route,
    /// In `PostUpdate`, after transforms: the frame's steps and reads are queued for the GPU, or taken on the CPU.
    Step,
}

/// A schedule that runs once before each step of the [`SimulationClock`](crate::SimulationClock), at any frame rate.
///
/// What its systems do holds for that step: where they put emitters, colliders and fields, the parameters that they set, and
/// the bursts and changes that they trigger. In it, the delta of `Time` is the timestep. A game that touches its particles only
/// here plays out the same, bit for bit, whatever its frame rate.
///
/// While it has systems, slow motion takes fewer steps and not shorter ones.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn poison(mut commands: Commands, enemies: Single<Entity, With<Swarm>>, time: Res<Time>) {
///     let cloud = Volume::sphere(Vec3::ZERO, 3.0);
///     commands.trigger(ChangeAttributes::within(*enemies, cloud).add("health", -5.0 * time.delta_secs()));
/// }
///
/// App::new().add_systems(MotesStep, poison);
/// ```
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MotesStep;

/// The schedule in which emitters and bursts find their swarms, and those their children.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FindSwarms;

/// The schedule that takes all swarms through one [round](super::time::clock::Round).
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StepSwarms;

/// The parts of [`MotesSystems::Route`] and [`MotesSystems::Step`], in their order.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FramePhase {
    /// Entities that follow particles are moved.
    Follow,
    /// The clock cuts the frame into steps, and those that have rounds of their own are taken.
    FirstRounds,
    /// The round that ends the frame.
    LastRound,
    /// Reads of the results are queued.
    Read,
    /// What holds for one frame only is forgotten.
    End,
}

/// The phases of [`StepSwarms`], in their order.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum StepPhase {
    /// All that the next phase reads is brought up to date.
    Begin,
    /// Colliders, force fields and flock targets are read from their entities.
    SyncScene,
    /// Each swarm gets its effect, its memory and its kernels.
    Prepare,
    /// Drawing names the swarms whose render pipelines are still compiling.
    CheckPipelines,
    /// Each swarm gets its `SwarmStatus`, and tells the scene what it needs.
    Status,
    /// The scene provides those things.
    ProvideScene,
    /// The swarms take their steps.
    Simulate,
    /// What the game is to have of the round is copied.
    Keep,
    /// What holds for one round only is forgotten.
    End,
}

pub(super) fn plugin(app: &mut App) {
    use StepPhase::*;
    // Their systems depend on each other, and a frame may run them many times.
    for label in [FindSwarms.intern(), StepSwarms.intern()] {
        app.edit_schedule(label, |schedule| {
            _ = schedule.set_executor(SingleThreadedExecutor::new())
        });
    }
    app.init_schedule(MotesStep)
        .configure_sets(PreUpdate, Deliver.in_set(MotesSystems::Receive))
        .configure_sets(
            StepSwarms,
            (Begin, SyncScene, Prepare, CheckPipelines, Status, ProvideScene, Simulate, Keep, End)
                .chain(),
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
                (FramePhase::Follow, FramePhase::FirstRounds).chain().in_set(MotesSystems::Route),
                (FramePhase::LastRound, FramePhase::Read, FramePhase::End)
                    .chain()
                    .in_set(MotesSystems::Step),
            ),
        );
}
