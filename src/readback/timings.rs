//! GPU time for each stage of a frame.

use std::time::Duration;

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::ring::Taints;
use crate::gpu::{
    command::Origin,
    context::Compute,
    run::stopwatch::{Stopwatch, Submissions},
    timer::{Label, Spans, StageTimes},
};

/// GPU time by stage, for the latest frame that had any work and has come back.
///
/// Timing is off until you add this resource, since timestamps split the frame's compute pass.
/// The simulation reports `step`, and within it `update`, `octree`, `gravity`, `reorder` and `hits`, each
/// summed over all swarms and steps. Neighbours are part of `update`, and drawing is part of Bevy's
/// own passes, which `RenderDiagnosticsPlugin` times. [`Compute::timed`] adds spans of your own.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::GpuTimings;
/// App::new().init_resource::<GpuTimings>().add_systems(Update, |timings: Res<GpuTimings>| {
///     info!("a step takes {:?}", timings.get("step"));
/// });
/// ```
#[derive(Resource, Clone, Debug, Default)]
pub struct GpuTimings {
    stages: StageTimes,
    pub(crate) of_swarms: EntityHashMap<StageTimes>,
    frames: u64,
    untimed: u32,
    submissions: Submissions,
}

impl GpuTimings {
    /// The time of one stage. It is `None` if the stage did not run or the device has no timers.
    pub fn get(&self, stage: &str) -> Option<Duration> {
        self.iter().find(|(label, _)| *label == stage).map(|(_, time)| time)
    }

    /// Every stage, in the order in which they began.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        self.stages.0.iter().copied()
    }

    /// How many frames were measured so far.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// The spans that these times leave out, because a frame can time only 2,048.
    pub fn untimed_spans(&self) -> u32 {
        self.untimed
    }

    /// How many submissions of compute work were timed since this resource was added. A frame has one,
    /// unless its work is split to suit the [`WatchdogSettings`](crate::WatchdogSettings).
    pub fn submissions(&self) -> u64 {
        self.submissions.count
    }

    /// The longest that any of those [`submissions`](Self::submissions) kept the GPU busy.
    pub fn longest_submission(&self) -> Duration {
        self.submissions.longest
    }
}

/// Turns a frame's timestamps into times, and gives each to its stage or its meter.
fn record_spans(spans: &Spans, ticks: &[u8], timings: Option<Mut<GpuTimings>>) {
    let mut fresh = GpuTimings { untimed: spans.untimed, ..default() };
    for (label, pair) in spans.labels.iter().zip(ticks.chunks_exact(16)) {
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(pair);
        let nanoseconds = end.saturating_sub(start) as f64 * f64::from(spans.nanoseconds_per_tick);
        let time = Duration::from_nanos(nanoseconds as u64);
        match label {
            Label::Stage(stage, swarms) => {
                fresh.stages.add(stage, time);
                for &(swarm, share) in swarms {
                    fresh.of_swarms.entry(swarm).or_default().add(stage, time.mul_f32(share));
                }
            }
            Label::Meter(meter, steps) => meter.add(time, *steps),
        }
    }
    // Work that is only metered, such as a trial of the GPU's speed, leaves the last stages in place.
    let has_stages = spans.labels.iter().any(|label| matches!(label, Label::Stage(..)));
    if let Some(mut timings) = timings.filter(|_| has_stages) {
        *timings =
            GpuTimings { frames: timings.frames + 1, submissions: timings.submissions, ..fresh };
    }
}

pub(super) fn switch_timers(compute: Res<Compute>, timings: Option<ResMut<GpuTimings>>) {
    compute.time_stages(timings.is_some());
    let stopwatch = compute.module_state::<Stopwatch>();
    stopwatch.switch(&compute, timings.is_some());
    let Submissions { count, longest } = stopwatch.take();
    if let Some(mut timings) = timings.filter(|_| count > 0) {
        timings.submissions.count += count;
        timings.submissions.longest = timings.submissions.longest.max(longest);
    }
}

pub(super) fn request(compute: Res<Compute>) {
    let Some(spans) = compute.take_spans() else {
        return;
    };
    let ring = compute.ring();
    let sources = vec![Origin::Bytes(spans.ticks.clone())];
    if ring.has_room(&sources) {
        ring.read(sources, Taints::Ignore, move |world, readback| {
            if let Ok(readback) = readback {
                record_spans(&spans, readback.bytes[0], world.get_resource_mut());
            }
        });
    }
}
