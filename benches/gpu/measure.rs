//! Medians of GPU time and of frame time, and what a case reports.

use std::{
    fmt,
    time::{Duration, Instant},
};

use bevy_motes::GpuTimings;

use crate::{
    clock::keep_up,
    rig::{Device, Rig},
};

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

/// Takes steps that are not timed. The plugin measures the GPU's speed in its first heavy frames, and cuts dispatches finer for a slow one,
/// so the clock must be up for those too.
pub fn warm_up(rig: &mut Rig, steps: u32) {
    for _ in 0..steps {
        keep_up(rig);
        rig.step(1);
    }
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
            keep_up(rig);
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

    /// The median of the time in a span that is not in one within it.
    pub fn ms_beyond(&self, outer: &str, inner: &str) -> f64 {
        let beyond = |timings: &GpuTimings| {
            let [outer, inner] =
                [outer, inner].map(|span| timings.get(span).expect("the span ran"));
            (outer.as_secs_f64() - inner.as_secs_f64()) * 1e3
        };
        median(self.0.iter().map(beyond).collect())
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

/// A median of rounds, and half the width of its 95% confidence interval.
#[derive(Clone, Copy)]
pub struct Figure {
    pub ms: f64,
    pub spread: f64,
}

impl Figure {
    fn of(mut rounds: Vec<f64>) -> Self {
        rounds.sort_by(f64::total_cmp);
        let count = rounds.len();
        let low = (0.5 * count as f64 - 0.98 * (count as f64).sqrt()) as usize;
        Self { ms: rounds[count / 2], spread: 0.5 * (rounds[count - 1 - low] - rounds[low]) }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.2} ± {:.2}", self.ms, self.spread)
    }
}

/// The time of a frame, and the part of it before the CPU starts to wait for the GPU.
#[derive(Clone, Copy)]
pub struct FrameTime<T> {
    pub whole: T,
    pub cpu: T,
}

/// The time that each of some apps adds to a frame of an empty scene.
pub fn added_frame_ms<const N: usize>(
    empty: &mut Rig,
    rigs: [&mut Rig; N],
) -> [FrameTime<Figure>; N] {
    let rounds = take_turns(std::iter::once(empty).chain(rigs).collect());
    std::array::from_fn(|index| {
        let added = |part: fn(&FrameTime<f64>) -> f64| {
            Figure::of(
                rounds.iter().map(|round| part(&round[index + 1]) - part(&round[0])).collect(),
            )
        };
        FrameTime { whole: added(|time| time.whole), cpu: added(|time| time.cpu) }
    })
}

pub fn frame_ms(rig: &mut Rig) -> Figure {
    Figure::of(take_turns(vec![rig]).concat().iter().map(|time| time.whole).collect())
}

/// For each round and app, the median time of an update and the wait for the GPU. The apps take
/// turns, so that drift hits all alike.
fn take_turns(mut rigs: Vec<&mut Rig>) -> Vec<Vec<FrameTime<f64>>> {
    let turn = |rig: &mut &mut Rig| {
        rig.step(2);
        let frames = (0..5).map(|_| {
            let begun = Instant::now();
            let elapsed = || begun.elapsed().as_secs_f64() * 1e3;
            rig.clock().step_once();
            rig.app.update();
            let cpu = elapsed();
            rig.wait_for_gpu();
            (elapsed(), cpu)
        });
        let (whole, cpu) = frames.unzip();
        FrameTime { whole: median(whole), cpu: median(cpu) }
    };
    let start = Instant::now();
    let rounds =
        (0..=60).take_while(|&round| round < 2 || start.elapsed() < Duration::from_secs(15));
    let round = |_| {
        keep_up(rigs[0]);
        rigs.iter_mut().map(turn).collect()
    };
    rounds.map(round).skip(1).collect()
}
