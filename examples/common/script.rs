//! A run that takes one step a frame and ends by itself.

use std::time::{Duration, Instant};

use bevy::{
    prelude::*,
    render::{render_resource::PollType, renderer::RenderDevice},
    time::TimeUpdateStrategy,
};
use bevy_motes::{ComputeError, SwarmError, prelude::*};

/// Triggered once, after the last step. Spawn or insert [`Pending`] to keep the app open.
#[derive(Event)]
pub struct LastStep;

/// The run does not end while any entity has this.
#[derive(Component)]
pub struct Pending;

/// While any entity has this, time runs and the example takes its steps itself.
#[derive(Component)]
pub struct Playing;

/// No step is taken while any entity has this.
#[derive(Component, Default)]
pub struct Loading;

pub(super) struct ScriptPlugin {
    pub steps: u64,
}

#[derive(Resource)]
struct Script {
    steps: u64,
    ended: bool,
    last_report: Instant,
}

impl Plugin for ScriptPlugin {
    fn build(&self, app: &mut App) {
        app.insert_resource(Script {
            steps: self.steps,
            ended: false,
            last_report: Instant::now(),
        })
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60))
        .add_observer(
            |fault: On<SwarmFault>, meshes: Query<&Mesh3d>, mut exit: MessageWriter<AppExit>| {
                // A level goes on without a mesh that cannot collide.
                if !matches!(fault.error, SwarmError::Ignored { .. })
                    && !meshes.contains(fault.entity)
                {
                    exit.write(AppExit::error());
                }
            },
        )
        .add_systems(
            Startup,
            |mut clock: ResMut<SimulationClock>, mut time: ResMut<Time<Virtual>>| {
                clock.pause();
                time.pause();
            },
        )
        .add_systems(Last, (exit_on_compute_error, advance, keep_pace).chain());
    }
}

/// Decides what the next frame does. Time stands still while any swarm is getting ready.
fn advance(
    mut commands: Commands,
    mut script: ResMut<Script>,
    mut clock: ResMut<SimulationClock>,
    mut time: ResMut<Time<Virtual>>,
    swarms: Query<&SwarmStatus>,
    (pending, playing): (Query<(), With<Pending>>, Query<(), With<Playing>>),
    loading: Query<(), With<Loading>>,
) {
    time.pause();
    if !loading.is_empty() || swarms.iter().any(|status| *status == SwarmStatus::Waiting) {
        std::thread::sleep(Duration::from_millis(5));
    } else if !playing.is_empty() {
        time.unpause();
    } else if clock.steps() < script.steps {
        clock.step_once();
        time.unpause();
        if script.last_report.elapsed() > Duration::from_secs(2) {
            info!("step {} of {}", clock.steps(), script.steps);
            script.last_report = Instant::now();
        }
    } else if !std::mem::replace(&mut script.ended, true) {
        commands.trigger(LastStep);
    } else if pending.is_empty() {
        commands.write_message(AppExit::Success);
    }
}

/// With no display to wait for, frames would be queued far faster than the GPU does them.
fn keep_pace(device: Option<Res<RenderDevice>>) -> Result {
    device.map(|device| device.poll(PollType::wait_indefinitely())).transpose()?;
    Ok(())
}

/// The plugin has logged the error already.
fn exit_on_compute_error(
    mut errors: MessageReader<ComputeError>,
    mut exit: MessageWriter<AppExit>,
) {
    if errors.read().count() > 0 {
        exit.write(AppExit::error());
    }
}
