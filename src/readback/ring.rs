//! The bounded ring of staging buffers, and delivery in order.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use bevy::prelude::*;

use super::chunk::{CopySource, ReadbackData, StagingChunk, StagingRange, Transfer};
use crate::gpu::{
    command::{Command, Download, Mapping, Origin, WaitPolicy},
    context::Compute,
    error::ComputeError,
    journal::Journal,
    lock,
};

/// The small copies of one batch share chunks of this size.
const SHARED_BYTES: u64 = 1 << 16;
/// Reads up to this size have a budget of their own, so that large ones cannot starve them.
const SMALL_BYTES: u64 = 1 << 12;
const SMALL_BUDGET: u64 = 16 << 20;
/// A chunk that was not needed for this many frames is freed.
const IDLE_FRAMES: u64 = 60;

/// Bounds the memory that results take on their way back.
#[derive(Resource, Clone, Debug, Reflect)]
#[reflect(Resource, Default)]
#[non_exhaustive]
pub struct ReadbackSettings {
    /// The bytes that may be in flight at once: 1 GiB by default.
    ///
    /// Past it, reads wait for a later frame. A single larger read goes through alone, and reads
    /// of 4 KiB or less have another 16 MiB to themselves.
    pub budget_bytes: u64,
}

impl Default for ReadbackSettings {
    fn default() -> Self {
        Self { budget_bytes: 1 << 30 }
    }
}

/// A callback that gets the bytes of a read, or the reason why they will never come. If the app
/// ends first, it is dropped without being called.
pub(crate) trait ReadCallback:
    FnOnce(&mut World, Result<ReadbackData, ComputeError>) + Send + 'static
{
}

impl<F: FnOnce(&mut World, Result<ReadbackData, ComputeError>) + Send + 'static> ReadCallback
    for F
{
}

/// A read that was queued and has not been delivered.
struct PendingRead {
    transfer: Transfer,
    /// The bytes that it adds to [`RingState::requested`].
    requested: u64,
    /// The bytes that it adds to [`RingState::reserved`].
    reserved: u64,
    callback: Box<dyn ReadCallback>,
}

impl PendingRead {
    fn has_arrived(&self) -> bool {
        self.transfer.ranges.iter().all(StagingRange::has_arrived)
    }
}

/// Bytes in use, counted apart for small and large reads.
#[derive(Default)]
struct BytesInUse {
    small: u64,
    large: u64,
}

impl BytesInUse {
    /// The counter that a read of this size adds to.
    fn of(&mut self, bytes: u64) -> &mut u64 {
        if bytes > SMALL_BYTES { &mut self.large } else { &mut self.small }
    }

    /// Whether a read of this size fits. One that is alone always does.
    fn admits(&mut self, bytes: u64, budget: u64) -> bool {
        let budget = if bytes > SMALL_BYTES { budget } else { SMALL_BUDGET };
        let taken = *self.of(bytes);
        taken == 0 || taken + bytes <= budget
    }
}

struct PooledChunk {
    chunk: Arc<StagingChunk>,
    /// The frame of its last use.
    last_used: u64,
}

impl PooledChunk {
    /// A chunk is free when only the pool holds it.
    fn is_free(&self) -> bool {
        Arc::strong_count(&self.chunk) == 1
    }
}

/// The last range that was placed in a shared chunk. The next small copy of the same batch follows it.
struct LastShared {
    range: StagingRange,
    batch: u64,
}

#[derive(Default)]
struct RingState {
    settings: ReadbackSettings,
    is_closed: bool,
    frame: u64,
    chunks: Vec<PooledChunk>,
    last_shared: Option<LastShared>,
    /// The bytes that were asked for and not yet delivered.
    requested: BytesInUse,
    /// The share of `requested` that has been given staging memory.
    reserved: BytesInUse,
    in_flight: VecDeque<PendingRead>,
}

impl RingState {
    /// Finds staging memory for a copy of `size` bytes in the batch numbered `batch`.
    fn place(
        &mut self,
        compute: &Compute,
        size: u64,
        batch: u64,
    ) -> Result<StagingRange, ComputeError> {
        if size > SHARED_BYTES {
            // An eighth at most is added, so that a read that grows slowly keeps its chunks.
            let rounded = size
                .next_multiple_of(size.next_power_of_two() / 16)
                .min(compute.capabilities().limits.max_buffer_size);
            return Ok(StagingRange {
                chunk: self.free_chunk(compute, size, rounded.max(size))?,
                offset: 0,
                size,
            });
        }
        let after = |range: &StagingRange| (range.offset + range.size).next_multiple_of(16);
        let (chunk, offset) = match self.last_shared.take() {
            Some(LastShared { range: last, batch: last_batch })
                if last_batch == batch && after(&last) + size <= SHARED_BYTES =>
            {
                (last.chunk.clone(), after(&last))
            }
            _ => (self.free_chunk(compute, SHARED_BYTES, SHARED_BYTES)?, 0),
        };
        let range = StagingRange { chunk, offset, size };
        self.last_shared = Some(LastShared { range: range.clone(), batch });
        Ok(range)
    }

    /// Takes a free chunk that fits `size`, or makes one of `new_size`. It takes the least recently
    /// used, so that none of the chunks in rotation ever looks idle.
    fn free_chunk(
        &mut self,
        compute: &Compute,
        size: u64,
        new_size: u64,
    ) -> Result<Arc<StagingChunk>, ComputeError> {
        let fits = |pooled: &PooledChunk| {
            pooled.is_free() && (size..2 * size).contains(&pooled.chunk.size())
        };
        let free = self.chunks.iter_mut().filter(|pooled| fits(pooled));
        if let Some(pooled) = free.min_by_key(|pooled| pooled.last_used) {
            pooled.last_used = self.frame;
            pooled.chunk.reset();
            return Ok(pooled.chunk.clone());
        }
        let held: u64 = self.chunks.iter().map(|pooled| pooled.chunk.size()).sum();
        if new_size > SHARED_BYTES && held + new_size > self.settings.budget_bytes {
            self.chunks.retain(|pooled| !pooled.is_free() || pooled.chunk.size() == SHARED_BYTES);
        }
        let chunk = StagingChunk::new(compute.allocator(), new_size)?;
        self.chunks.push(PooledChunk { chunk: chunk.clone(), last_used: self.frame });
        Ok(chunk)
    }

    /// Takes the reads that have arrived. One that overtook an earlier read waits for it.
    fn arrivals(&mut self) -> Vec<PendingRead> {
        let count = self.in_flight.iter().take_while(|read| read.has_arrived()).count();
        let arrived: Vec<_> = self.in_flight.drain(..count).collect();
        for read in &arrived {
            *self.requested.of(read.requested) -= read.requested;
            *self.reserved.of(read.reserved) -= read.reserved;
        }
        if self.last_shared.as_ref().is_some_and(|last| last.range.has_arrived()) {
            self.last_shared = None;
        }
        arrived
    }
}

/// Takes requests for bytes and delivers them, in the order in which the GPU made the copies.
#[derive(Clone)]
pub(crate) struct Ring {
    compute: Compute,
    state: Arc<Mutex<RingState>>,
}

impl Compute {
    pub(crate) fn ring(&self) -> Ring {
        Ring { compute: self.clone(), state: self.module_state() }
    }
}

/// Whether a read is to fail if a failed dispatch should have written what it copies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Taints {
    Fail,
    Ignore,
}

impl Ring {
    /// Whether a read of `origins` would start this frame.
    pub fn has_room(&self, origins: &[Origin]) -> bool {
        let bytes = self.estimate(origins);
        let state = &mut *lock(&self.state);
        state.requested.admits(bytes, state.settings.budget_bytes)
    }

    fn estimate(&self, origins: &[Origin]) -> u64 {
        Transfer::find(&self.compute, origins)
            .and_then(Result::ok)
            .map_or(0, |copies| staging_bytes(&copies))
    }

    /// Reads `origins` as they are after the work queued so far.
    pub fn read(&self, origins: Vec<Origin>, taints: Taints, callback: impl ReadCallback) {
        self.compute.push_together(self.command(origins, taints, callback));
    }

    /// The command of a read, for a caller that queues it itself. There is none once the app has ended.
    pub(super) fn command(
        &self,
        origins: Vec<Origin>,
        taints: Taints,
        callback: impl ReadCallback,
    ) -> Option<Command> {
        let requested = self.estimate(&origins);
        let read = PendingRead {
            transfer: default(),
            requested,
            reserved: 0,
            callback: Box::new(callback),
        };
        let mut state = lock(&self.state);
        *state.requested.of(requested) += requested;
        let is_open = !state.is_closed;
        drop(state);
        is_open.then(|| {
            Command::Download(Box::new(RingDownload {
                ring: self.state.clone(),
                origins,
                copies: Vec::new(),
                taints,
                read,
            }))
        })
    }

    /// Drops the callback of every read, and of all later ones.
    pub(super) fn close(&self) {
        lock(&self.state).is_closed = true;
        self.compute.discard();
        let left = std::mem::take(&mut lock(&self.state).in_flight);
        drop(left);
    }

    /// The reads that have arrived, or all of them if the device is lost.
    fn take_arrivals(&self, settings: ReadbackSettings) -> Vec<PendingRead> {
        let is_waiting = !lock(&self.state).in_flight.is_empty();
        let is_lost =
            is_waiting && self.compute.poll(wgpu::PollType::Poll) == Err(ComputeError::DeviceLost);
        let state = &mut *lock(&self.state);
        if is_lost {
            state.in_flight.iter_mut().for_each(|read| read.transfer = Transfer::lost());
        }
        state.settings = settings;
        state.frame += 1;
        state.chunks.retain(|pooled| {
            let is_wanted = !pooled.is_free() || state.frame - pooled.last_used < IDLE_FRAMES;
            is_wanted && pooled.chunk.confirmation().refusal().is_none()
        });
        state.arrivals()
    }

    /// The staging ranges of every read in flight, oldest first.
    #[cfg(test)]
    pub(super) fn ranges_in_flight(&self) -> Vec<StagingRange> {
        lock(&self.state).in_flight.iter().flat_map(|read| &read.transfer.ranges).cloned().collect()
    }
}

/// The staging bytes that these copies take.
fn staging_bytes(copies: &[CopySource]) -> u64 {
    copies.iter().map(|copied| copied.size().max(1).next_multiple_of(16)).sum()
}

/// A read as a command of the list, until its copies are encoded.
struct RingDownload {
    ring: Arc<Mutex<RingState>>,
    origins: Vec<Origin>,
    copies: Vec<CopySource>,
    taints: Taints,
    read: PendingRead,
}

impl Download for RingDownload {
    fn origins(&self) -> &[Origin] {
        &self.origins
    }

    fn reserve(&mut self, compute: &Compute, batch: u64, policy: WaitPolicy) -> bool {
        let Some(copies) = Transfer::find(compute, &self.origins) else {
            return false;
        };
        let bytes = copies.as_deref().map_or(0, staging_bytes);
        let state = &mut *lock(&self.ring);
        if policy == WaitPolicy::Skip && !state.reserved.admits(bytes, state.settings.budget_bytes)
        {
            return false;
        }
        *state.reserved.of(bytes) += bytes;
        self.read.reserved = bytes;
        self.read.transfer = Transfer::new(&copies, |size| state.place(compute, size, batch));
        self.copies = copies.unwrap_or_default();
        true
    }

    fn check_taints(&mut self) {
        if self.taints == Taints::Fail {
            self.read.transfer.check_taints(&self.copies);
        }
    }

    fn size(&self) -> u64 {
        self.read.transfer.size()
    }

    fn is_confirmed(&self) -> bool {
        self.read.transfer.is_confirmed()
    }

    fn encode(self: Box<Self>, encoder: &mut wgpu::CommandEncoder) -> Vec<Mapping> {
        let mappings = self.read.transfer.encode(encoder, &self.copies);
        lock(&self.ring).in_flight.push_back(self.read);
        mappings
    }

    fn abandon(self: Box<Self>, compute: &Compute) {
        let PendingRead { requested, callback, .. } = self.read;
        *lock(&self.ring).requested.of(requested) -= requested;
        compute.journal().later(|world| callback(world, Err(ComputeError::DeviceLost)));
    }
}

/// The queues that results are delivered from: the journal, and the ring that was last in use.
/// Dropping this cancels the reads that are left, even if a task still holds `Compute`.
#[derive(Resource)]
pub(super) struct DeliveryQueues {
    pub journal: Journal,
    pub ring: Option<Ring>,
}

impl Drop for DeliveryQueues {
    fn drop(&mut self) {
        self.ring.iter().for_each(Ring::close);
        self.journal.close();
    }
}

/// Hands over whatever has arrived. It never waits for the GPU.
pub(super) fn deliver(world: &mut World) {
    let settings: ReadbackSettings = world.get_resource().cloned().unwrap_or_default();
    let current = world.get_resource::<Compute>().map(Compute::ring);
    let queues = world.resource_mut::<DeliveryQueues>().into_inner();
    let arrived = queues.ring.as_ref().map(|ring| ring.take_arrivals(settings));
    let tasks = queues.journal.take_tasks();
    if let Some(old) = std::mem::replace(&mut queues.ring, current.clone())
        && current.is_some_and(|ring| !Arc::ptr_eq(&ring.state, &old.state))
    {
        old.close();
    }
    tasks.into_iter().for_each(|task| task(world));
    for PendingRead { transfer, callback, .. } in arrived.into_iter().flatten() {
        transfer.open(|readback| callback(world, readback));
    }
}
