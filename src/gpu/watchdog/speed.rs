//! Measures how much slower the device is than the GPU that costs are stated for.

use std::time::Duration;

use bevy::prelude::*;

use crate::gpu::{
    context::Compute,
    kernel::{
        build::Builtin,
        compose::{EmbeddedShader, WORKGROUP, embedded_shader},
    },
    timer::{Label, Meter},
};

static SHADER: EmbeddedShader = embedded_shader!("spin.wgsl", WORKGROUP);
pub(crate) static SPIN: Builtin = Builtin::new(&SHADER, "spin");

/// A run of `spin.wgsl`, and its time on the reference GPU.
struct Trial {
    groups: u32,
    rounds: u32,
    reference: Duration,
}

const THROUGHPUT: Trial =
    Trial { groups: 4_096, rounds: 256, reference: Duration::from_micros(83) };
const LATENCY: Trial = Trial { groups: 1, rounds: 4_096, reference: Duration::from_micros(47) };

/// A frame counts as heavy if its work takes this share of a submission. A device that is 64 times
/// slower than was assumed is thus measured before it needs to be.
const HEAVY: f64 = 1.0 / 64.0;
/// The numbers of heavy frames after which the device is measured. A GPU that was idle takes a
/// while to raise its clock.
const SCHEDULE: [u32; 5] = [1, 16, 64, 256, 4_096];

/// How many times longer the device takes over each part of a [`Cost`](super::cost::Cost).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Slowdown {
    pub throughput: f64,
    pub latency: f64,
}

impl Slowdown {
    pub const NONE: Self = Self { throughput: 1.0, latency: 1.0 };
    /// The slowdown that is assumed until the device has been measured, and for good if it has no
    /// timers.
    pub const ASSUMED: Self = Self { throughput: 32.0, latency: 20.0 };
}

/// The results of one of the two trials.
#[derive(Default)]
struct TrialResults {
    /// Sums the trial's times as they come back.
    meter: Meter,
    /// The least slowdown that the trial has shown.
    least: Option<f64>,
}

/// The measurements of one device.
#[derive(Default)]
pub(in crate::gpu) struct Speedometer {
    heavy_frames: u32,
    trials_begun: usize,
    throughput: TrialResults,
    latency: TrialResults,
}

impl Speedometer {
    /// Queues both trials, unless their kernel is still compiling.
    fn begin_trials(&mut self, compute: &Compute) {
        let build = compute.build_of(SPIN);
        let Some(Ok(_)) = build.get() else { return };
        let Ok(result) = compute.labelled::<f32>("speed trial", 1) else { return };
        for (trial, results) in [(THROUGHPUT, &self.throughput), (LATENCY, &self.latency)] {
            compute.span(Label::Meter(results.meter.clone(), 1), || {
                let dispatch = compute.launch_build(build.clone(), trial.groups);
                dispatch.uniform("rounds", trial.rounds).bind("result", &result).run();
            });
        }
        self.trials_begun += 1;
    }

    /// The slowdown, once both trials have come back.
    fn read(&mut self) -> Option<Slowdown> {
        for (trial, TrialResults { meter, least }) in
            [(THROUGHPUT, &mut self.throughput), (LATENCY, &mut self.latency)]
        {
            if let Some((time, runs)) = meter.take(1).filter(|(time, _)| !time.is_zero()) {
                // A GPU that beats the reference at arithmetic may not beat it at anything else.
                let slowdown = (time / runs).div_duration_f64(trial.reference).max(1.0);
                *least = Some(least.map_or(slowdown, |least| least.min(slowdown)));
            }
        }
        Some(Slowdown { throughput: self.throughput.least?, latency: self.latency.least? })
    }
}

/// Runs the trials when they are due, and updates the watchdog's budget. A game with light work
/// never runs a trial.
pub(in crate::gpu) fn measure(compute: Res<Compute>, mut speedometer: Local<Speedometer>) {
    if compute.is_changed() {
        *speedometer = default();
    }
    if !compute.capabilities().timers || compute.capabilities().is_software {
        return;
    }
    speedometer.heavy_frames =
        speedometer.heavy_frames.saturating_add((compute.watchdog().take_load() > HEAVY).into());
    if SCHEDULE.get(speedometer.trials_begun).is_some_and(|&due| speedometer.heavy_frames >= due) {
        speedometer.begin_trials(&compute);
    }
    if let Some(slowdown) = speedometer.read() {
        compute.watchdog().set_slowdown(slowdown);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rig::{Device, Rig};

    #[test]
    fn trials_come_back_with_a_slowdown_and_hold_no_memory_between_frames() {
        let mut rig = Rig::new(Device::Native);
        let compute = rig.compute();
        let mut speedometer = Speedometer::default();
        rig.until("the trials to begin", |_| {
            assert_eq!(compute.memory().storage_bytes, 0);
            speedometer.begin_trials(&compute);
            (speedometer.trials_begun == 1).then_some(())
        });
        assert_eq!(speedometer.read(), None);
        let Slowdown { throughput, latency } = rig.until("their times", |_| speedometer.read());
        assert!([throughput, latency].iter().all(|times| (1.0..f64::INFINITY).contains(times)));
        assert_eq!(rig.storage_bytes(), 0);
    }
}
