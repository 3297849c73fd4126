//! Medians of GPU time, and what a case reports.

use std::time::{Duration, Instant};

use bevy_motes::GpuTimings;

use crate::rig::{Device, Rig};

pub struct Outcome {
    pub ms: f64,
    pub peer_ms: Option<f64>,
    /// What is wrong with the result, if anything.
    pub check: Result<(), String>,
    pub notes: String,
}

pub fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

pub fn timed_rig(device: Device) -> Rig {
    Rig::with(device, |app| _ = app.init_resource::<GpuTimings>())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The GPU times of many frames.
pub struct Samples(Vec<GpuTimings>);

impl Samples {
    /// Runs `frame` 120 times, or for ten seconds on a slow adapter. The first third is warm-up.
    pub fn take(rig: &mut Rig, mut frame: impl FnMut(&mut Rig)) -> Self {
        rig.frames(2);
        let (start, mut samples) = (Instant::now(), Vec::new());
        let mut seen = rig.world().resource::<GpuTimings>().frames();
        for round in 0..120 {
            if round >= 4 && start.elapsed() > Duration::from_secs(10) {
                break;
            }
            frame(rig);
            let timings = rig.world().resource::<GpuTimings>();
            if std::mem::replace(&mut seen, timings.frames()) != seen {
                samples.push(timings.clone());
            }
        }
        assert!(!samples.is_empty(), "{} has no GPU timers", rig.adapter());
        Self(samples.split_off(samples.len() / 3))
    }

    /// The median of the sum of some stages.
    pub fn ms(&self, stages: &[&str]) -> f64 {
        let time = |timings: &GpuTimings, stage| {
            timings.get(stage).expect("the stage ran").as_secs_f64() * 1e3
        };
        median(
            self.0
                .iter()
                .map(|timings| stages.iter().map(|stage| time(timings, stage)).sum())
                .collect(),
        )
    }

    /// The median of each stage, in words.
    pub fn stages(&self) -> String {
        let parts = self.0[0].iter().filter(|(stage, _)| *stage != "step");
        parts
            .map(|(stage, _)| format!("{stage} {:.3}", self.ms(&[stage])))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// The time that each of some apps adds to a frame of the first, which is an empty scene.
pub fn added_frame_ms<const N: usize>(empty: &mut Rig, rigs: [&mut Rig; N]) -> [f64; N] {
    let medians = frame_ms(std::iter::once(empty).chain(rigs).collect());
    std::array::from_fn(|index| medians[index + 1] - medians[0])
}

/// The median time of an update and the wait for the GPU. The apps take turns, so that drift hits all alike.
pub fn frame_ms(mut rigs: Vec<&mut Rig>) -> Vec<f64> {
    let mut times = vec![Vec::new(); rigs.len()];
    let start = Instant::now();
    for round in 0..40 {
        if round >= 2 && start.elapsed() > Duration::from_secs(15) {
            break;
        }
        for (rig, times) in rigs.iter_mut().zip(&mut times) {
            for frame in 0..8 {
                let begun = Instant::now();
                rig.step(1);
                times
                    .extend((round > 0 && frame >= 2).then(|| begun.elapsed().as_secs_f64() * 1e3));
            }
        }
    }
    times.into_iter().map(median).collect()
}
