//! Cuts virtual time into fixed steps.

use bevy::prelude::*;

use crate::{
    gpu::journal::Journal,
    setting::check::{SettingError, require},
};

/// Cuts `Time<Virtual>` into the fixed steps that all swarms take: 60 a second by default, and
/// from 0 to 4 in a frame.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn single_step(keys: Res<ButtonInput<KeyCode>>, mut clock: ResMut<SimulationClock>) {
///     if keys.just_pressed(KeyCode::Period) {
///         clock.pause();
///         clock.step_once();
///     }
/// }
/// ```
#[derive(Resource, Clone, Debug, Reflect)]
#[reflect(Resource, Default)]
#[type_path = "bevy_motes::simulation::clock"]
pub struct SimulationClock {
    timestep: f64,
    max_steps_per_frame: u32,
    paused: bool,
    /// The calls of `step_once` whose steps have yet to be taken.
    asked: u32,
    /// The seconds that have passed since the last step ended.
    overstep: f64,
    steps: u64,
    skipped: u64,
    /// For each step of this frame, how far through the frame it ends.
    ends: Vec<f32>,
    /// The virtual time of this frame, which is 0 while time stands still.
    delta: f64,
}

impl Default for SimulationClock {
    fn default() -> Self {
        Self {
            timestep: 1.0 / 60.0,
            max_steps_per_frame: 4,
            paused: false,
            asked: 0,
            overstep: 0.0,
            steps: 0,
            skipped: 0,
            ends: Vec::new(),
            delta: 0.0,
        }
    }
}

impl SimulationClock {
    /// The length of a step in seconds.
    pub fn timestep(&self) -> f64 {
        self.timestep
    }

    /// Sets the length of a step in seconds.
    ///
    /// # Errors
    /// If it is not from 1e-12 to 1e12. The old length then stays.
    pub fn set_timestep(&mut self, seconds: f64) -> Result<(), SettingError> {
        require(
            (1e-12..=1e12).contains(&seconds),
            "the timestep",
            seconds,
            "from 1e-12 to 1e12 seconds",
        )?;
        self.overstep *= seconds / self.timestep;
        self.timestep = seconds;
        Ok(())
    }

    /// Sets how many steps one frame may take. Time beyond that is skipped, so a slow GPU slows
    /// the particles and not the game.
    ///
    /// # Errors
    /// If it is not from 1 to 64. The old limit then stays.
    pub fn set_max_steps_per_frame(&mut self, steps: u32) -> Result<(), SettingError> {
        require((1..=64).contains(&steps), "the most steps in a frame", steps, "from 1 to 64")?;
        self.max_steps_per_frame = steps;
        Ok(())
    }

    /// Stops all swarms, without pausing the rest of the game.
    pub fn pause(&mut self) {
        self.paused = true;
    }

    /// Lets virtual time drive the steps again.
    pub fn resume(&mut self) {
        self.paused = false;
    }

    /// Whether [`pause`](Self::pause) is in effect.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// Takes one more step than time calls for. While paused, these are the only steps.
    pub fn step_once(&mut self) {
        self.asked = self.asked.saturating_add(1);
    }

    /// The steps taken so far. Each swarm counts its own, from when it was ready.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The steps that time called for but that did not fit their frames.
    pub fn skipped_steps(&self) -> u64 {
        self.skipped
    }

    /// For each step of this frame, how far through the frame it ends, from 0 to 1.
    pub(crate) fn step_ends(&self) -> &[f32] {
        &self.ends
    }

    /// Whether time stands still, so that no step can be waited for.
    pub(crate) fn is_standing(&self) -> bool {
        self.delta == 0.0
    }

    /// The seconds that this frame's motion of entities is taken to have lasted, for working out their velocities.
    pub(crate) fn frame_span(&self) -> f64 {
        if self.is_standing() { self.ends.len() as f64 * self.timestep } else { self.delta }
    }

    /// The seconds by which the frame is ahead of the last step.
    pub(crate) fn overstep(&self) -> f32 {
        self.overstep.max(0.0) as f32
    }

    fn advance(&mut self, delta: f64) {
        // Frame times come in whole nanoseconds, so 60 sixtieths may fall just short of a second.
        const SLACK: f64 = 1e-3;
        let delta = if self.paused { 0.0 } else { delta };
        let before = self.overstep;
        let due = ((before + delta) / self.timestep + SLACK).floor().max(0.0);
        self.overstep =
            (before + delta - due * self.timestep).clamp(-SLACK * self.timestep, self.timestep);

        let timed = due.min(self.max_steps_per_frame.into()) as u32;
        let extra = self.asked.min(self.max_steps_per_frame.saturating_sub(timed));
        let count = timed + extra;
        self.asked -= extra;
        self.steps += u64::from(count);
        self.skipped = self.skipped.saturating_add(due as u64 - u64::from(timed));
        self.delta = delta;

        let follows_time = f64::from(count) == due && delta > 0.0;
        self.ends.clear();
        self.ends.extend((1..=count).map(f64::from).map(|step| {
            let end = if follows_time {
                (step * self.timestep - before) / delta
            } else {
                step / f64::from(count)
            };
            end.clamp(0.0, 1.0) as f32
        }));
    }
}

/// A step of the clock that one swarm takes.
#[derive(Clone, Copy)]
pub(crate) struct PlannedStep {
    /// Which of the clock's steps in this frame it is.
    pub index: usize,
    /// How far through the frame it ends, from 0 to 1.
    pub end: f32,
}

pub(super) fn tick(
    time: Res<Time<Virtual>>,
    mut clock: ResMut<SimulationClock>,
    journal: Res<Journal>,
) {
    clock.advance(time.delta_secs_f64());
    journal.set_step(clock.steps);
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_second_has_sixty_steps_at_any_frame_rate() {
        for fps in [15, 30, 59, 60, 61, 144, 240, 1000] {
            let mut clock = SimulationClock::default();
            for _ in 0..fps {
                clock.advance((Duration::from_secs(1) / fps).as_secs_f64());
                assert!(clock.ends.len() <= 4 && clock.ends.is_sorted());
            }
            assert_eq!((clock.steps(), clock.skipped_steps()), (60, 0), "at {fps} fps");
        }
    }

    #[test]
    fn a_long_frame_skips_what_does_not_fit_and_never_catches_up() {
        let mut clock = SimulationClock::default();
        clock.advance(0.25);
        assert_eq!((clock.steps(), clock.skipped_steps()), (4, 11));
        clock.advance(1.0 / 60.0);
        assert_eq!(clock.steps(), 5);
    }

    #[test]
    fn a_paused_clock_takes_only_the_steps_asked_for() {
        let mut clock = SimulationClock::default();
        clock.pause();
        (0..6).for_each(|_| clock.step_once());
        let taken = [(); 3].map(|()| {
            clock.advance(1.0);
            clock.ends.len()
        });
        assert_eq!((taken, clock.skipped_steps()), ([4, 2, 0], 0));
    }

    #[test]
    fn a_bad_timestep_is_refused() {
        let mut clock = SimulationClock::default();
        for seconds in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            assert!(clock.set_timestep(seconds).is_err());
        }
        assert_eq!(clock.timestep(), 1.0 / 60.0);
    }
}
