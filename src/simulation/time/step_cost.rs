//! Measures what a step costs, and so how many a frame can afford.

use std::time::Duration;

use bevy::{platform::time::Instant, prelude::*, time::TimeUpdateStrategy};

use crate::gpu::{
    context::Compute,
    timer::{Label, Meter},
};

/// The steps after a frame's first may take this long together, or half as long as the rest of the frame if that is
/// more. A step that takes longer is never taken twice in a frame.
const CATCH_UP_TIME: Duration = Duration::from_nanos(16_666_667);
/// On the GPU, the lone step of a frame is timed in one of this many frames.
const SAMPLE_INTERVAL: u32 = 32;
/// Without timers, the GPU's cost is put to a trial once frames have been longer than this for [`TRIAL_FRAMES`].
const OVERLOADED_FRAME: Duration = Duration::from_millis(125);
/// It is more than the frames that can be in flight.
const TRIAL_FRAMES: u32 = 5;
/// After a trial, the next waits this many frames.
const TRIAL_INTERVAL: u32 = 300;

/// The last two measurements. The lesser counts, since either may have met an allocation or a busy thread.
#[derive(Default)]
struct Samples([Duration; 2]);

impl Samples {
    fn add(&mut self, sample: Duration) {
        self.0 = [self.0[1], sample];
    }

    fn get(&self) -> Duration {
        self.0[0].min(self.0[1])
    }
}

/// A frame's real time, and the steps that it took.
#[derive(Clone, Copy, Default)]
struct Frame {
    time: Duration,
    steps: u32,
}

/// Finds the cost of a step on a GPU with no timers, by how much quicker frames get with one step each.
enum Trial {
    /// It counts the overloaded frames in a row.
    Watching(u32),
    Running {
        before: Frame,
        frames_left: u32,
    },
    Resting(u32),
}

impl Default for Trial {
    fn default() -> Self {
        Self::Watching(0)
    }
}

impl Trial {
    /// Returns the cost of a step when a trial ends.
    fn observe(&mut self, frame: Frame) -> Option<Duration> {
        let is_overloaded = frame.time > OVERLOADED_FRAME && frame.steps > 1;
        let mut cost = None;
        *self = match *self {
            Self::Watching(_) if !is_overloaded => Self::Watching(0),
            Self::Watching(TRIAL_FRAMES) => {
                Self::Running { before: frame, frames_left: TRIAL_FRAMES }
            }
            Self::Watching(frames) => Self::Watching(frames + 1),
            Self::Running { before, frames_left: 0 } => {
                cost = Some(before.time.saturating_sub(frame.time) / (before.steps - 1));
                Self::Resting(TRIAL_INTERVAL)
            }
            Self::Running { before, frames_left } => {
                Self::Running { before, frames_left: frames_left - 1 }
            }
            Self::Resting(frames) => frames.checked_sub(1).map_or_else(default, Self::Resting),
        };
        cost
    }
}

/// The real time that one step of all swarms takes.
#[derive(Resource, Default)]
pub(crate) struct StepCost {
    /// The game's time follows the wall clock. If not, as in tests and offline rendering, no step is too dear.
    is_real_time: bool,
    last_frame: Frame,
    /// The steps of the present frame so far.
    steps: u32,
    on_cpu: Samples,
    on_gpu: Samples,
    meter: Meter,
    unsampled_frames: u32,
    /// It is there while steps run on a GPU with no timers.
    trial: Option<Trial>,
}

impl StepCost {
    pub(super) fn affordable_steps(&self) -> u32 {
        let cost = self.on_cpu.get().max(self.on_gpu.get());
        if !self.is_real_time || cost.is_zero() {
            return u32::MAX;
        }
        if cost > CATCH_UP_TIME || matches!(self.trial, Some(Trial::Running { .. })) {
            return 1;
        }
        let rest = self.last_frame.time.saturating_sub(cost * self.last_frame.steps);
        (1.0 + CATCH_UP_TIME.max(rest / 2).div_duration_f64(cost)) as u32
    }

    /// Times `work`, which takes this many steps. `compute` is given if some of them run on the GPU.
    pub fn measure(&mut self, steps: u32, compute: Option<&Compute>, work: impl FnOnce()) {
        self.steps += steps;
        if !self.is_real_time || steps == 0 {
            return work();
        }
        let start = Instant::now();
        self.unsampled_frames += 1;
        match compute {
            Some(compute) if !compute.capabilities().timers => {
                self.trial.get_or_insert_default();
                work();
            }
            Some(compute) if steps > 1 || self.unsampled_frames >= SAMPLE_INTERVAL => {
                self.unsampled_frames = 0;
                compute.span(Label::Meter(self.meter.clone(), steps), work);
            }
            Some(_) => work(),
            None => {
                (self.on_gpu, self.trial) = default();
                work();
            }
        }
        self.on_cpu.add(start.elapsed() / steps);
    }

    /// Replaces the time that was last measured with that of the step's whole round.
    pub(super) fn add_round(&mut self, time: Duration) {
        self.on_cpu.0[1] = time;
    }

    fn end_frame(&mut self, time: Duration) {
        self.last_frame = Frame { time, steps: std::mem::take(&mut self.steps) };
        if let Some((time, steps)) = self.meter.take(1) {
            self.on_gpu.add(time / steps);
        }
        if let Some(cost) = self.trial.as_mut().and_then(|trial| trial.observe(self.last_frame)) {
            self.on_gpu = Samples([cost; 2]);
        }
        // The GPU's measurements are few, and a step can have cost no more than its share of its frame. A single
        // frame may be quick while the GPU is still behind, so the bound only wears the cost down.
        if let Some(bound) = time.checked_div(self.last_frame.steps) {
            self.on_gpu.0 = self.on_gpu.0.map(|cost| cost.min(bound.max(cost.mul_f64(0.9))));
        }
    }
}

pub(super) fn take_in_last_frame(
    mut cost: ResMut<StepCost>,
    time: Res<Time<Real>>,
    strategy: Res<TimeUpdateStrategy>,
) {
    cost.is_real_time = matches!(*strategy, TimeUpdateStrategy::Automatic);
    cost.end_frame(time.delta());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steps that a game ends up taking in a frame, and those that time calls for. A step and the rest of a frame
    /// take these milliseconds.
    fn settled(step: f64, rest: f64, speed: f64, has_timers: bool) -> (u32, u32) {
        let mut cost =
            StepCost { is_real_time: true, trial: (!has_timers).then(default), ..default() };
        let (mut frame, mut outcome) = (rest, (0, 0));
        for _ in 0..100 {
            let due = (frame.min(250.0) * speed * 0.06).round().max(1.0) as u32;
            let steps = due.min(cost.affordable_steps());
            (frame, outcome) = (rest + step * f64::from(steps), (steps, due));
            cost.steps = steps;
            cost.on_cpu.add(Duration::from_micros(10));
            if has_timers {
                cost.meter.add(Duration::from_secs_f64(step / 1e3) * steps, steps);
            }
            cost.end_frame(Duration::from_secs_f64(frame / 1e3));
        }
        outcome
    }

    #[test]
    fn cheap_steps_are_all_taken_and_dear_ones_once_a_frame() {
        for has_timers in [true, false] {
            for (step, rest, speed) in
                [(0.1, 100.0, 16.0), (0.5, 8.0, 16.0), (2.0, 250.0, 1.0), (9.0, 15.0, 1.0)]
            {
                let (steps, due) = settled(step, rest, speed, has_timers);
                assert_eq!(steps, due, "{step} ms a step, {rest} besides, at {speed}");
            }
            for (step, rest) in [(20.0, 5.0), (40.0, 5.0), (20.0, 100.0)] {
                assert_eq!(
                    settled(step, rest, 1.0, has_timers).0,
                    1,
                    "{step} ms a step, {rest} besides"
                );
            }
        }
    }
}
