//! GPU timestamps around named spans of the command list.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use bevy::ecs::entity::Entity;
use wgpu::BufferUsages;

use super::{
    command::Command,
    context::Compute,
    error::ComputeError,
    lock,
    memory::{Allocation, ByteRange, Purpose},
};

/// Two timestamps a span fill the largest query set that wgpu allows.
const MAX_SPANS: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

/// Sums the times of spans as they come back. Clones share the sum.
#[derive(Clone, Default)]
pub(crate) struct Meter(Arc<Mutex<MeterSum>>);

#[derive(Default)]
struct MeterSum {
    time: Duration,
    /// The number of steps that the time covers.
    steps: u32,
}

impl Meter {
    pub fn add(&self, time: Duration, steps: u32) {
        let sum = &mut *lock(&self.0);
        sum.time += time;
        sum.steps += steps;
    }

    /// Takes the time and the number of steps summed so far, once there are at least `least` steps.
    pub fn take(&self, least: u32) -> Option<(Duration, u32)> {
        let sum = &mut *lock(&self.0);
        (sum.steps >= least).then(|| std::mem::take(sum)).map(|sum| (sum.time, sum.steps))
    }
}

/// The time of each stage, in the order in which they began.
#[derive(Clone, Debug, Default)]
pub(crate) struct StageTimes(pub Vec<(&'static str, Duration)>);

impl StageTimes {
    pub fn add(&mut self, stage: &'static str, time: Duration) {
        match self.0.iter_mut().find(|(known, _)| *known == stage) {
            Some((_, sum)) => *sum += time,
            None => self.0.push((stage, time)),
        }
    }
}

/// Where the time of a span is added.
#[derive(Clone)]
pub(crate) enum Label {
    /// A named stage of `GpuTimings`, and each swarm that the work is for, with its share of it.
    Stage(&'static str, Vec<(Entity, f32)>),
    /// A meter, and the number of steps that the span covers.
    Meter(Meter, u32),
}

/// A frame's timestamp queries, and the buffer that they are resolved into.
#[derive(Clone)]
struct FrameQueries {
    queries: wgpu::QuerySet,
    ticks: Arc<Allocation>,
}

/// The spans of the frame that is being recorded.
#[derive(Default)]
struct Timers {
    queries: Option<FrameQueries>,
    times_stages: bool,
    labels: Vec<Label>,
    untimed: u32,
}

/// The spans of one frame, on their way back.
pub(crate) struct Spans {
    pub labels: Vec<Label>,
    /// The number of spans beyond those that could be timed.
    pub untimed: u32,
    /// Two `u64` timestamps for each span: its start and its end.
    pub ticks: ByteRange,
    pub nanoseconds_per_tick: f32,
}

impl Compute {
    /// Times the GPU work that `work` queues, for [`GpuTimings`](crate::GpuTimings).
    ///
    /// Spans may nest. Without that resource, this only calls `work`.
    pub fn timed<R>(&self, label: &'static str, work: impl FnOnce() -> R) -> R {
        self.span(Label::Stage(label, Vec::new()), work)
    }

    /// Puts timestamps around the GPU work that `work` queues. It times nothing where the device
    /// has no timers.
    pub(crate) fn span<R>(&self, label: Label, work: impl FnOnce() -> R) -> R {
        let Some((queries, index)) = self.open_span(label) else {
            return work();
        };
        self.push(Command::Timestamp { queries: queries.clone(), index });
        let result = work();
        self.push(Command::Timestamp { queries, index: index + 1 });
        result
    }

    fn open_span(&self, label: Label) -> Option<(wgpu::QuerySet, u32)> {
        let timers = self.module_state::<Mutex<Timers>>();
        let mut timers = lock(&timers);
        if !self.capabilities().timers
            || !(timers.times_stages || matches!(label, Label::Meter(..)))
        {
            return None;
        }
        if timers.labels.len() == MAX_SPANS {
            timers.untimed += 1;
            return None;
        }
        if timers.queries.is_none() {
            timers.queries = self.make_queries().map_err(|error| self.report(error)).ok();
        }
        let FrameQueries { queries, .. } = timers.queries.clone()?;
        timers.labels.push(label);
        Some((queries, 2 * (timers.labels.len() as u32 - 1)))
    }

    fn make_queries(&self) -> Result<FrameQueries, ComputeError> {
        let count = 2 * MAX_SPANS as u32;
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        let ticks = self.allocator().allocate(
            "timestamps",
            8 * u64::from(count),
            usage,
            Purpose::Staging,
        )?;
        let descriptor = wgpu::QuerySetDescriptor {
            label: Some("bevy_motes"),
            ty: wgpu::QueryType::Timestamp,
            count,
        };
        Ok(FrameQueries { queries: self.device().create_query_set(&descriptor), ticks })
    }

    pub(crate) fn times_stages(&self) -> bool {
        lock(&self.module_state::<Mutex<Timers>>()).times_stages
    }

    pub(crate) fn time_stages(&self, on: bool) {
        lock(&self.module_state::<Mutex<Timers>>()).times_stages = on;
    }

    /// Ends the frame's spans, if it had any.
    pub(crate) fn take_spans(&self) -> Option<Spans> {
        let timers = self.module_state::<Mutex<Timers>>();
        let mut timers = lock(&timers);
        let FrameQueries { queries, ticks: allocation } =
            timers.queries.clone().filter(|_| !timers.labels.is_empty())?;
        let count = 2 * timers.labels.len() as u32;
        self.push(Command::ResolveTimestamps { queries, count, target: allocation.clone() });
        Some(Spans {
            labels: std::mem::take(&mut timers.labels),
            untimed: std::mem::take(&mut timers.untimed),
            ticks: ByteRange { allocation, offset: 0, size: 8 * u64::from(count) },
            nanoseconds_per_tick: self.queue().get_timestamp_period(),
        })
    }
}
