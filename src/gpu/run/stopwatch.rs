//! Times each submission, for [`GpuTimings`](crate::GpuTimings).
//!
//! Where submissions end is decided only as they are encoded, so these timestamps cannot be spans of
//! the command list.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use wgpu::BufferUsages;

use crate::gpu::{context::Compute, lock};

/// The submissions whose times have come back.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Submissions {
    pub count: u64,
    pub longest: Duration,
}

/// Two timestamps, and the buffer that they are resolved into.
#[derive(Clone)]
struct TimestampPair {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

#[derive(Default)]
pub(crate) struct Stopwatch {
    /// It is `None` while the stopwatch is off.
    queries: Mutex<Option<TimestampPair>>,
    timed: Arc<Mutex<Submissions>>,
}

const TICKS_BYTES: u64 = 2 * wgpu::QUERY_SIZE as u64;

fn ticks_buffer(compute: &Compute, usage: BufferUsages) -> wgpu::Buffer {
    compute.device().create_buffer(&wgpu::BufferDescriptor {
        label: Some("submission timestamps"),
        size: TICKS_BYTES,
        usage,
        mapped_at_creation: false,
    })
}

impl Stopwatch {
    /// Turns the stopwatch on or off. It stays off where the device has no timers.
    pub fn switch(&self, compute: &Compute, on: bool) {
        let queries = &mut *lock(&self.queries);
        if !on || !compute.capabilities().timers || compute.is_lost() {
            *queries = None;
        } else if queries.is_none() {
            let descriptor =
                wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
            let resolved =
                ticks_buffer(compute, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
            *queries = Some(TimestampPair {
                queries: compute.device().create_query_set(&descriptor),
                resolved,
            });
        }
    }

    /// The submissions whose times have come back since the last call.
    pub fn take(&self) -> Submissions {
        std::mem::take(&mut lock(&self.timed))
    }

    /// Lets `encode` fill a submission, and times that if it is on.
    pub(super) fn time(
        &self,
        compute: &Compute,
        encoder: &mut wgpu::CommandEncoder,
        encode: impl FnOnce(&mut wgpu::CommandEncoder),
    ) {
        let Some(TimestampPair { queries, resolved }) = lock(&self.queries).clone() else {
            return encode(encoder);
        };
        encoder.write_timestamp(&queries, 0);
        encode(encoder);
        encoder.write_timestamp(&queries, 1);
        encoder.resolve_query_set(&queries, 0..2, &resolved, 0);
        let ticks = ticks_buffer(compute, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.copy_buffer_to_buffer(&resolved, 0, &ticks, 0, TICKS_BYTES);
        let timed = self.timed.clone();
        let period = f64::from(compute.queue().get_timestamp_period());
        encoder.map_buffer_on_submit(&ticks.clone(), wgpu::MapMode::Read, .., move |mapped| {
            if mapped.is_ok() {
                let [start, end]: [u64; 2] =
                    bytemuck::pod_read_unaligned(&ticks.get_mapped_range(..));
                let time = Duration::from_nanos((end.saturating_sub(start) as f64 * period) as u64);
                let timed = &mut *lock(&timed);
                *timed = Submissions { count: timed.count + 1, longest: timed.longest.max(time) };
            }
        });
    }
}
