//! GPU timestamps around named spans of the command list.

use std::sync::{Arc, Mutex};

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

/// The spans of the frame that is being recorded.
#[derive(Default)]
struct Timers {
    /// Present while timing is on.
    queries: Option<(wgpu::QuerySet, Arc<Allocation>)>,
    labels: Vec<&'static str>,
    untimed: u32,
}

/// The spans of one frame, on their way back.
pub(crate) struct Spans {
    pub labels: Vec<&'static str>,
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
        let span = {
            let timers = self.part::<Mutex<Timers>>();
            let mut timers = lock(&timers);
            match timers.queries.clone() {
                Some((queries, _)) if timers.labels.len() < MAX_SPANS => {
                    timers.labels.push(label);
                    Some((queries, 2 * (timers.labels.len() as u32 - 1)))
                }
                queries => {
                    timers.untimed += u32::from(queries.is_some());
                    None
                }
            }
        };
        let Some((queries, index)) = span else {
            return work();
        };
        self.push(Command::Timestamp { queries: queries.clone(), index });
        let result = work();
        self.push(Command::Timestamp { queries, index: index + 1 });
        result
    }

    /// Turns timing on or off. It stays off where the device has no timers.
    pub(crate) fn set_timing(&self, on: bool) -> Result<(), ComputeError> {
        let timers = self.part::<Mutex<Timers>>();
        let mut timers = lock(&timers);
        if !(on && self.capabilities().timers) {
            *timers = Timers::default();
        } else if timers.queries.is_none() {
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
            timers.queries = Some((self.device().create_query_set(&descriptor), ticks));
        }
        Ok(())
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
