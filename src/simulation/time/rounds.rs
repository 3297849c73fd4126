//! Runs the [rounds](Round) of a frame.

use std::time::Duration;

use bevy::{
    ecs::schedule::{ScheduleLabel, SingleThreadedExecutor},
    platform::time::Instant,
    prelude::*,
    transform::systems::{mark_dirty_trees, propagate_parent_transforms, sync_simple_transforms},
};

use super::{
    clock::{self, Round, SimulationClock},
    fixed_motion::FixedMotion,
    step_cost::{self, StepCost},
    step_motion,
};
use crate::{
    gpu::journal::Journal,
    simulation::schedule::{FindSwarms, FramePhase, MotesStep, StepSwarms},
};

/// A command that takes one step of all swarms at once, for a game that drives the steps itself.
///
/// [Pause](SimulationClock::pause) the clock, and queue this from any schedule, as often in a frame as you like. It runs
/// [`MotesStep`], and the step takes all entities as they are at that moment. If the steps come from `FixedUpdate`, particles
/// are drawn smoothly between them.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::{TakeStep, prelude::*};
/// App::new()
///     .insert_resource(Time::<Fixed>::from_hz(60.0))
///     .add_systems(Startup, |mut clock: ResMut<SimulationClock>| clock.pause())
///     .add_systems(FixedPostUpdate, |mut commands: Commands| commands.queue(TakeStep));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct TakeStep;

impl Command for TakeStep {
    type Out = ();

    fn apply(self, world: &mut World) {
        world.flush();
        let is_ticking = world.resource::<FixedMotion>().is_ticking;
        let mut clock = world.resource_mut::<SimulationClock>();
        if clock.is_in_round {
            return error_once!(
                "`TakeStep` is ignored, since a step is under way; queue it outside `MotesStep`"
            );
        }
        let interrupted = clock.begin_driven_step(is_ticking);
        take_step(world);
        world.resource_mut::<SimulationClock>().end_driven_step(interrupted);
    }
}

/// Something needs each step to be a round of its own.
#[derive(Resource, Default)]
pub(crate) struct NeedsStepRounds(pub bool);

/// The schedule that brings poses up to date after [`MotesStep`].
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct PlaceEntities;

pub(super) fn plugin(app: &mut App) {
    let placing = (
        step_motion::find_moved,
        mark_dirty_trees,
        propagate_parent_transforms,
        sync_simple_transforms,
    );
    let first_rounds = (step_cost::take_in_last_frame, tick, first_rounds).chain();
    app.init_resource::<NeedsStepRounds>()
        .edit_schedule(PlaceEntities, |schedule| {
            _ = schedule.set_executor(SingleThreadedExecutor::new())
        })
        .add_systems(PlaceEntities, placing.chain())
        .add_systems(
            PostUpdate,
            (
                first_rounds.in_set(FramePhase::FirstRounds),
                last_round.in_set(FramePhase::LastRound),
            ),
        );
}

fn tick(
    (time, fixed_time, fixed): (Res<Time<Virtual>>, Res<Time<Fixed>>, Res<FixedMotion>),
    (schedules, needs, cost): (Res<Schedules>, Res<NeedsStepRounds>, Res<StepCost>),
    mut clock: ResMut<SimulationClock>,
) {
    let has_systems = schedules.get(MotesStep).is_some_and(|schedule| schedule.systems_len() > 0);
    clock.begin_frame(clock::FrameStart {
        delta: time.delta_secs_f64(),
        speed: time.effective_speed_f64(),
        affordable_steps: cost.affordable_steps(),
        needs_step_rounds: has_systems || needs.0,
        ticks: fixed.ticks,
        share_of_tick: fixed_time.overstep_fraction_f64(),
    });
}

fn run_round(world: &mut World, schedule: impl ScheduleLabel) {
    let mut clock = world.resource_mut::<SimulationClock>();
    let (steps, was_in_round) = (clock.steps(), std::mem::replace(&mut clock.is_in_round, true));
    world.resource::<Journal>().set_step(steps);
    world.run_schedule(schedule);
    world.resource_mut::<SimulationClock>().is_in_round = was_in_round;
}

/// Takes the step whose round the clock has begun.
fn take_step(world: &mut World) {
    let start = Instant::now();
    let clock = world.resource::<SimulationClock>();
    let seconds = |steps: u64| {
        Duration::try_from_secs_f64(steps as f64 * clock.timestep()).unwrap_or(Duration::MAX / 2)
    };
    let mut time = Time::<()>::default();
    time.advance_by(seconds(clock.steps()));
    time.advance_by(seconds(1));
    let outer_time = std::mem::replace(&mut *world.resource_mut::<Time>(), time);
    _ = world.run_system_cached(step_motion::begin_step);
    run_round(world, MotesStep);
    *world.resource_mut::<Time>() = outer_time;
    world.run_schedule(PlaceEntities);
    world.resource_mut::<FixedMotion>().note_propagation();
    run_round(world, FindSwarms);
    world.resource_mut::<SimulationClock>().count_step();
    run_round(world, StepSwarms);
    world.resource_mut::<StepCost>().add_round(start.elapsed());
}

fn first_rounds(world: &mut World) {
    run_round(world, FindSwarms);
    while world.resource_mut::<SimulationClock>().next_round() == Round::Step {
        take_step(world);
    }
}

fn last_round(world: &mut World) {
    run_round(world, StepSwarms);
}
