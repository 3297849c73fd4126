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
pub(crate) struct Meter(Arc<Mutex<(Duration, u32)>>);

impl Meter {
    pub fn add(&self, time: Duration, steps: u32) {
        let sum = &mut *lock(&self.0);
        *sum = (sum.0 + time, sum.1 + steps);
    }

    /// The time and the steps since the last call, once there are at least so many steps.
    pub fn take(&self, least: u32) -> Option<(Duration, u32)> {
        let sum = &mut *lock(&self.0);
        (sum.1 >= least).then(|| std::mem::take(sum))
    }
}

/// The time of each stage, in the order in which they began.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stages(pub Vec<(&'static str, Duration)>);

impl Stages {
    pub fn add(&mut self, stage: &'static str, time: Duration) {
        match self.0.iter_mut().find(|(known, _)| *known == stage) {
            Some((_, sum)) => *sum += time,
            None => self.0.push((stage, time)),
        }
    }
}

/// Who gets the time of a span.
#[derive(Clone)]
pub(crate) enum Label {
    /// With the swarm that it is of, if any.
    Stage(&'static str, Option<Entity>),
    /// With the steps that it covers.
    Meter(Meter, u32),
}

/// The spans of the frame that is being recorded.
#[derive(Default)]
struct Timers {
    queries: Option<(wgpu::QuerySet, Arc<Allocation>)>,
    times_stages: bool,
    labels: Vec<Label>,
    untimed: u32,
}

/// The spans of one frame, on their way back.
pub(crate) struct Spans {
    pub labels: Vec<Label>,
    /// How many more there were than could be timed.
    pub untimed: u32,
    /// A `u64` for the start and one for the end of each.
    pub ticks: ByteRange,
    pub nanoseconds_per_tick: f32,
}

impl Compute {
    /// Times the GPU work that `work` queues, for [`GpuTimings`](crate::GpuTimings).
    ///
    /// Spans may nest. Without that resource, this only calls `work`.
    pub fn timed<R>(&self, label: &'static str, work: impl FnOnce() -> R) -> R {
        self.span(Label::Stage(label, None), work)
    }

    /// Times nothing where the device has no timers.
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
        let timers = self.part::<Mutex<Timers>>();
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
        let (queries, _) = timers.queries.clone()?;
        timers.labels.push(label);
        Some((queries, 2 * (timers.labels.len() as u32 - 1)))
    }

    fn make_queries(&self) -> Result<(wgpu::QuerySet, Arc<Allocation>), ComputeError> {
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
        Ok((self.device().create_query_set(&descriptor), ticks))
    }

    pub(crate) fn time_stages(&self, on: bool) {
        lock(&self.part::<Mutex<Timers>>()).times_stages = on;
    }

    /// Ends the frame's spans, if it had any.
    pub(crate) fn take_spans(&self) -> Option<Spans> {
        let timers = self.part::<Mutex<Timers>>();
        let mut timers = lock(&timers);
        let (queries, allocation) = timers.queries.clone().filter(|_| !timers.labels.is_empty())?;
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
