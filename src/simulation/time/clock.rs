//! Cuts virtual time into fixed steps.

use bevy::prelude::*;

use crate::setting::check::{SettingError, require};

/// Frame times come in whole nanoseconds, so 60 sixtieths may fall just short of a second. A step is due once all but
/// this share of it has passed.
pub(crate) const SLACK: f64 = 1e-3;
/// In slow motion, steps are shortened so that about this many are taken in a real second.
const SMOOTH_RATE: f64 = 60.0;
/// They are cut into no more parts than this.
const MOST_PARTS: f64 = 64.0;

/// What one run of the swarms' systems covers.
///
/// Usually that is a whole frame. If the game must come between the steps, each is a round of its own. The swarms see it as
/// a frame that ends with that step, so that nothing in it depends on the real frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Round {
    #[default]
    Frame,
    Step,
    /// What is left of a frame after its steps.
    Rest,
}

/// How far the rounds of a frame have got.
#[derive(Clone, Debug, Default)]
struct Rounds {
    present: Round,
    /// Counts the frames.
    frame: u64,
    /// How many of the frame's steps have begun.
    begun: usize,
    /// The present one is that of a [`TakeStep`](crate::TakeStep).
    is_driven: bool,
    /// There has been such a step since the clock was last resumed.
    has_driver: bool,
    /// There has been one in a tick of `FixedUpdate` since the last frame.
    has_ticked: bool,
    /// The seconds since the last such tick, while those drive the steps.
    tick_overstep: Option<f64>,
}

/// What the clock needs to know of a frame.
pub(super) struct FrameStart {
    pub delta: f64,
    pub speed: f64,
    pub affordable_steps: u32,
    pub needs_step_rounds: bool,
    /// Its ticks of `FixedUpdate`, and the share of another that has gone by.
    pub ticks: u32,
    pub share_of_tick: f64,
}

/// Cuts `Time<Virtual>` into the steps that all swarms take: 60 in a second of the game by default.
///
/// In slow motion each is cut into equal parts, so that about 60 are still taken in a real second. A long frame
/// takes all the steps that it calls for, unless they are measured to be so dear that they would slow the game.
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
    /// The length of the first step of this frame, and that of each later one.
    #[reflect(ignore)]
    lengths: [f64; 2],
    /// See [`skipped_share`](Self::skipped_share).
    #[reflect(ignore)]
    skipped_share: f32,
    #[reflect(ignore)]
    rounds: Rounds,
    /// The systems of a round are running.
    #[reflect(ignore)]
    pub(super) is_in_round: bool,
}

impl Default for SimulationClock {
    fn default() -> Self {
        Self {
            timestep: 1.0 / 60.0,
            max_steps_per_frame: 256,
            paused: false,
            asked: 0,
            overstep: 0.0,
            steps: 0,
            skipped: 0,
            ends: Vec::new(),
            delta: 0.0,
            lengths: [0.0; 2],
            skipped_share: 0.0,
            rounds: default(),
            is_in_round: false,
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

    /// Sets how many steps one frame may take, however cheap they are: 256 by default. Time beyond that is skipped.
    ///
    /// # Errors
    /// If it is not from 1 to 1,024. The old limit then stays.
    pub fn set_max_steps_per_frame(&mut self, steps: u32) -> Result<(), SettingError> {
        let is_valid = (1..=1024).contains(&steps);
        require(is_valid, "the most steps in a frame", steps, "from 1 to 1,024")?;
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
        (self.rounds.has_driver, self.rounds.tick_overstep) = (false, None);
    }

    /// Whether [`pause`](Self::pause) is in effect.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// Takes one more step than time calls for. While paused, these are the only steps.
    pub fn step_once(&mut self) {
        self.asked = self.asked.saturating_add(1);
    }

    /// The steps taken so far. It never goes back. Each swarm counts its own, from when it was ready.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The steps that time called for but that did not fit their frames.
    pub fn skipped_steps(&self) -> u64 {
        self.skipped
    }

    /// The steps of this round.
    pub(crate) fn frame_steps(
        &self,
    ) -> impl DoubleEndedIterator<Item = ClockStep> + ExactSizeIterator {
        let (ends, lengths): (&[f32], _) = match self.round() {
            Round::Frame => (&self.ends, self.lengths),
            Round::Step => (&[1.0], [self.timestep; 2]),
            Round::Rest => (&[], [0.0; 2]),
        };
        ends.iter().enumerate().map(move |(index, &end)| ClockStep {
            index,
            end,
            seconds: lengths[index.min(1)],
        })
    }

    pub(crate) fn round(&self) -> Round {
        self.rounds.present
    }

    /// The number of the frame, and the shares of it at which this round starts and ends.
    pub(super) fn window(&self) -> (u64, [f32; 2]) {
        let end_of = |steps: usize| steps.checked_sub(1).map_or(0.0, |last| self.ends[last]);
        let Rounds { frame, begun, .. } = self.rounds;
        (
            frame,
            if self.round() == Round::Step {
                [end_of(begun - 1), end_of(begun)]
            } else {
                [end_of(begun), 1.0]
            },
        )
    }

    /// Whether the game has taken this step itself.
    pub(super) fn is_step_driven(&self) -> bool {
        self.rounds.is_driven
    }

    /// Whether only the game takes steps.
    pub(super) fn has_driver(&self) -> bool {
        self.rounds.has_driver && self.paused
    }

    /// Whether another step is known to follow this round before anything is drawn.
    pub(crate) fn has_later_steps(&self) -> bool {
        self.round() == Round::Step && !self.rounds.is_driven && self.rounds.begun < self.ends.len()
    }

    /// Whether what the game has fired in this frame can wait for the frame's last round, and must if it would not be seen.
    pub(crate) fn can_hold_back(&self) -> bool {
        self.round() == Round::Step && !self.rounds.is_driven && !self.is_standing()
    }

    /// Whether particles of this lifetime that are born in this round must.
    pub(crate) fn holds_back(&self, lifetime: f32) -> bool {
        let lead =
            || (self.ends.len() + 1 - self.rounds.begun) as f64 * self.timestep + self.overstep;
        self.can_hold_back() && lead() > 0.5 * f64::from(lifetime)
    }

    pub(super) fn begin_frame(&mut self, start: FrameStart) {
        let rounds = &mut self.rounds;
        let has_ticked = std::mem::take(&mut rounds.has_ticked);
        if self.paused && (has_ticked || (start.ticks == 0 && rounds.tick_overstep.is_some())) {
            rounds.tick_overstep = Some(start.share_of_tick * self.timestep);
        }
        let has_step_rounds = start.needs_step_rounds || (rounds.has_driver && self.paused);
        (rounds.frame, rounds.begun, rounds.is_driven) = (rounds.frame + 1, 0, false);
        rounds.present = if has_step_rounds { Round::Rest } else { Round::Frame };
        self.advance(
            start.delta,
            if has_step_rounds { 1.0 } else { start.speed },
            start.affordable_steps,
        );
        // Each is counted when it is taken.
        self.steps -= if has_step_rounds { self.ends.len() as u64 } else { 0 };
    }

    /// Begins the frame's next round.
    pub(super) fn next_round(&mut self) -> Round {
        let rounds = &mut self.rounds;
        if rounds.present != Round::Frame {
            rounds.present = if rounds.begun < self.ends.len() { Round::Step } else { Round::Rest };
            rounds.begun = self.ends.len().min(rounds.begun + 1);
        }
        rounds.present
    }

    /// Returns the round to go back to after it.
    pub(super) fn begin_driven_step(&mut self, is_in_tick: bool) -> Round {
        let rounds = &mut self.rounds;
        (rounds.is_driven, rounds.has_driver) = (true, true);
        rounds.has_ticked |= is_in_tick;
        std::mem::replace(&mut rounds.present, Round::Step)
    }

    pub(super) fn end_driven_step(&mut self, interrupted: Round) {
        (self.rounds.present, self.rounds.is_driven) = (interrupted, false);
    }

    pub(super) fn count_step(&mut self) {
        self.steps += 1;
    }

    /// The share of the time that this frame's steps stand for which was skipped. The steps still cover all the way
    /// that colliders have gone.
    pub(crate) fn skipped_share(&self) -> f32 {
        if self.round() == Round::Frame { self.skipped_share } else { 0.0 }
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
        match self.round() {
            Round::Step => 0.0,
            _ => self.rounds.tick_overstep.unwrap_or(self.overstep).max(0.0) as f32,
        }
    }

    /// A clock whose frame has one step.
    #[cfg(test)]
    pub(crate) fn with_one_step() -> Self {
        let mut clock = Self::default();
        clock.advance(clock.timestep, 1.0, 1);
        clock
    }

    /// The length of a step while the game runs at `speed`.
    fn length_at(&self, speed: f64) -> f64 {
        let real_seconds = self.timestep / speed;
        let parts = (real_seconds / self.timestep.max(SMOOTH_RATE.recip())).round();
        self.timestep / parts.clamp(1.0, MOST_PARTS)
    }

    /// Cuts `delta` seconds of a game that runs at `speed` into steps, of which it takes at most `affordable`.
    fn advance(&mut self, delta: f64, speed: f64, affordable: u32) {
        let delta = if self.paused { 0.0 } else { delta };
        let before = self.overstep;
        let length = if delta > 0.0 { self.length_at(speed) } else { self.timestep };
        // When slow motion begins, the first step covers what was left over from the longer ones.
        let first = length.max(before);
        let due = ((before + delta - first) / length + 1.0 + SLACK).floor().max(0.0);
        let covered = if due > 0.0 { first + (due - 1.0) * length } else { 0.0 };
        self.overstep = (before + delta - covered).clamp(-SLACK * length, length);

        let most = self.max_steps_per_frame.min(affordable);
        let timed = due.min(most.into()) as u32;
        let extra = self.asked.min(most - timed);
        let count = timed + extra;
        self.asked -= extra;
        self.steps += u64::from(count);
        self.skipped = self.skipped.saturating_add(due as u64 - u64::from(timed));
        self.skipped_share = (1.0 - f64::from(count) / due).max(0.0) as f32;
        (self.delta, self.lengths) = (delta, [first, length]);

        let follows_time = f64::from(count) == due && delta > 0.0;
        self.ends.clear();
        self.ends.extend((0..count).map(f64::from).map(|earlier| {
            let end = if follows_time {
                (first + earlier * length - before) / delta
            } else {
                (earlier + 1.0) / f64::from(count)
            };
            // Rounding must not leave the last step just short of a frame that it fills.
            if end > 1.0 - 1e-5 { 1.0 } else { end.max(0.0) as f32 }
        }));
    }
}

/// One of the clock's steps in a frame.
#[derive(Clone, Copy)]
pub(crate) struct ClockStep {
    pub index: usize,
    /// How far through the frame it ends, from 0 to 1.
    pub end: f32,
    /// Its length in the game's time.
    pub seconds: f64,
}

/// A step that one swarm takes.
#[derive(Clone, Copy)]
pub(crate) struct PlannedStep {
    /// The step of the clock in which it is taken. The closing step, after all those, has `None`. It lets no time go
    /// by, and only makes the births and kills that must be seen in this frame.
    pub index: Option<usize>,
    /// How far through the frame it ends, from 0 to 1.
    pub end: f32,
    /// Its length in the swarm's own seconds. That of the closing step is only the unit of its spawns' times.
    pub dt: f64,
    /// The effect's substeps are repeated this often, so that they keep their length.
    pub repeats: u32,
    /// Its length over the time, in the same seconds, that colliders took for the way that it covers.
    pub pace: f32,
}

impl PlannedStep {
    pub fn closing(clock: &SimulationClock) -> Self {
        Self { index: None, end: 1.0, dt: clock.timestep, repeats: 1, pace: 1.0 }
    }

    pub fn is_closing(&self) -> bool {
        self.index.is_none()
    }

    /// The swarm's own seconds that go by in it.
    pub fn seconds(&self) -> f64 {
        if self.is_closing() { 0.0 } else { self.dt }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_steps_add_up_to_the_time_at_any_frame_rate_and_speed() {
        for fps in [10, 15, 30, 59, 60, 61, 144, 240, 1000] {
            for (speed, steps) in [(0.02, 60), (0.25, 60), (1.0, 60), (16.0, 960)] {
                let (mut clock, mut seconds) = (SimulationClock::default(), 0.0);
                for _ in 0..fps {
                    clock.advance(
                        (Duration::from_secs(1) / fps).as_secs_f64() * speed,
                        speed,
                        u32::MAX,
                    );
                    seconds += clock.frame_steps().map(|step| step.seconds).sum::<f64>();
                    assert!(clock.ends.is_sorted());
                }
                assert_eq!(
                    (clock.steps(), clock.skipped_steps()),
                    (steps, 0),
                    "{fps} fps at {speed}"
                );
                assert!((seconds - speed).abs() < 1e-9);
            }
        }
    }

    #[test]
    fn no_time_is_lost_when_the_speed_keeps_changing() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut clock, mut owed) = (SimulationClock::default(), 0.0);
        for _ in 0..5_000 {
            let speed = [0.0, 0.01, 0.3, 1.0, 4.0][random.usize(..5)];
            let delta = 0.05 * random.f64() * speed;
            clock.advance(delta, speed, u32::MAX);
            owed += delta - clock.frame_steps().map(|step| step.seconds).sum::<f64>();
            assert!((owed - clock.overstep).abs() < 1e-4 && owed < clock.timestep);
        }
    }

    #[test]
    fn a_long_frame_skips_what_it_cannot_afford_and_never_catches_up() {
        let mut clock = SimulationClock::default();
        clock.advance(0.25, 1.0, 3);
        assert_eq!((clock.steps(), clock.skipped_steps(), clock.skipped_share()), (3, 12, 0.8));
        clock.advance(1.0 / 60.0, 1.0, 3);
        assert_eq!((clock.steps(), clock.skipped_share()), (4, 0.0));
    }

    #[test]
    fn a_paused_clock_takes_only_the_steps_asked_for() {
        let mut clock = SimulationClock::default();
        clock.pause();
        (0..6).for_each(|_| clock.step_once());
        let taken = [(); 3].map(|()| {
            clock.advance(1.0, 1.0, 4);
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
