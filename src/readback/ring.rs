//! The bounded ring of staging buffers, and delivery in order.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use bevy::prelude::*;

use super::chunk::{Chunk, Copied, Landed, Part, Transfer};
use crate::gpu::{
    command::{Command, Download, Mapping, Origin, Patience},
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

/// Gets the bytes, or the reason why they will never come. If the app ends first, it is dropped.
pub(crate) trait Recipient:
    FnOnce(&mut World, Result<Landed, ComputeError>) + Send + 'static
{
}

impl<F: FnOnce(&mut World, Result<Landed, ComputeError>) + Send + 'static> Recipient for F {}

struct InFlight {
    transfer: Transfer,
    /// What it adds to each of the ring's loads.
    requested: u64,
    reserved: u64,
    recipient: Box<dyn Recipient>,
}

impl InFlight {
    fn has_arrived(&self) -> bool {
        self.transfer.parts.iter().all(Part::has_arrived)
    }
}

/// Bytes in use, counted apart for small and large reads.
#[derive(Default)]
struct Load([u64; 2]);

impl Load {
    fn of(&mut self, bytes: u64) -> &mut u64 {
        &mut self.0[usize::from(bytes > SMALL_BYTES)]
    }

    fn admits(&mut self, bytes: u64, budget: u64) -> bool {
        let budget = if bytes > SMALL_BYTES { budget } else { SMALL_BUDGET };
        let taken = *self.of(bytes);
        taken == 0 || taken + bytes <= budget
    }
}

#[derive(Default)]
struct State {
    settings: ReadbackSettings,
    is_closed: bool,
    frame: u64,
    /// Every chunk, with the frame of its last use. One is free when only this list holds it.
    chunks: Vec<(Arc<Chunk>, u64)>,
    /// The last part that was placed in a shared chunk, and its batch.
    last_shared: Option<(Part, u64)>,
    /// Asked for and not yet delivered.
    requested: Load,
    /// The share of that which has its chunks.
    reserved: Load,
    in_flight: VecDeque<InFlight>,
}

impl State {
    fn place(&mut self, compute: &Compute, size: u64, batch: u64) -> Result<Part, ComputeError> {
        if size > SHARED_BYTES {
            // An eighth at most is added, so that a read that grows slowly keeps its chunks.
            let rounded = size
                .next_multiple_of(size.next_power_of_two() / 16)
                .min(compute.capabilities().limits.max_buffer_size);
            return Ok(Part {
                chunk: self.free_chunk(compute, size, rounded.max(size))?,
                offset: 0,
                size,
            });
        }
        let after = |part: &Part| (part.offset + part.size).next_multiple_of(16);
        let (chunk, offset) = match self.last_shared.take() {
            Some((last, at)) if at == batch && after(&last) + size <= SHARED_BYTES => {
                (last.chunk.clone(), after(&last))
            }
            _ => (self.free_chunk(compute, SHARED_BYTES, SHARED_BYTES)?, 0),
        };
        let part = Part { chunk, offset, size };
        self.last_shared = Some((part.clone(), batch));
        Ok(part)
    }

    /// The fitting chunk that has rested longest, so that none of those in use ever looks idle.
    fn free_chunk(
        &mut self,
        compute: &Compute,
        size: u64,
        new_size: u64,
    ) -> Result<Arc<Chunk>, ComputeError> {
        let fits = |chunk: &Arc<Chunk>| {
            Arc::strong_count(chunk) == 1 && (size..2 * size).contains(&chunk.size())
        };
        let free = self.chunks.iter_mut().filter(|(chunk, _)| fits(chunk));
        if let Some((chunk, used)) = free.min_by_key(|(_, used)| *used) {
            *used = self.frame;
            chunk.reset();
            return Ok(chunk.clone());
        }
        let held: u64 = self.chunks.iter().map(|(chunk, _)| chunk.size()).sum();
        if new_size > SHARED_BYTES && held + new_size > self.settings.budget_bytes {
            self.chunks
                .retain(|(chunk, _)| Arc::strong_count(chunk) > 1 || chunk.size() == SHARED_BYTES);
        }
        let chunk = Chunk::new(compute.allocator(), new_size)?;
        self.chunks.push((chunk.clone(), self.frame));
        Ok(chunk)
    }

    /// Takes the reads that have arrived. One that overtook an earlier read waits for it.
    fn arrivals(&mut self) -> Vec<InFlight> {
        let count = self.in_flight.iter().take_while(|read| read.has_arrived()).count();
        let arrived: Vec<_> = self.in_flight.drain(..count).collect();
        for read in &arrived {
            *self.requested.of(read.requested) -= read.requested;
            *self.reserved.of(read.reserved) -= read.reserved;
        }
        if self.last_shared.as_ref().is_some_and(|(part, _)| part.has_arrived()) {
            self.last_shared = None;
        }
        arrived
    }
}

/// Takes requests for bytes and delivers them, in the order in which the GPU made the copies.
#[derive(Clone)]
pub(crate) struct Ring {
    compute: Compute,
    state: Arc<Mutex<State>>,
}

impl Compute {
    pub(crate) fn ring(&self) -> Ring {
        Ring { compute: self.clone(), state: self.part() }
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
        let (bytes, state) = (self.estimate(origins), &mut *lock(&self.state));
        state.requested.admits(bytes, state.settings.budget_bytes)
    }

    fn estimate(&self, origins: &[Origin]) -> u64 {
        Transfer::find(&self.compute, origins)
            .and_then(Result::ok)
            .map_or(0, |copies| total(&copies))
    }

    /// Reads `origins` as they are after the work queued so far.
    pub fn read(&self, origins: Vec<Origin>, taints: Taints, recipient: impl Recipient) {
        self.compute.push_together(self.command(origins, taints, recipient));
    }

    /// The command of a read, for a caller that queues it itself. There is none once the app has ended.
    pub(super) fn command(
        &self,
        origins: Vec<Origin>,
        taints: Taints,
        recipient: impl Recipient,
    ) -> Option<Command> {
        let requested = self.estimate(&origins);
        let read = InFlight {
            transfer: default(),
            requested,
            reserved: 0,
            recipient: Box::new(recipient),
        };
        let mut state = lock(&self.state);
        *state.requested.of(requested) += requested;
        let is_open = !state.is_closed;
        drop(state);
        is_open.then(|| {
            Command::Download(Box::new(Request {
                ring: self.state.clone(),
                origins,
                copies: Vec::new(),
                taints,
                read,
            }))
        })
    }

    /// Drops every recipient, now and from now on.
    pub(super) fn close(&self) {
        lock(&self.state).is_closed = true;
        self.compute.discard();
        let left = std::mem::take(&mut lock(&self.state).in_flight);
        drop(left);
    }

    /// The reads that have arrived, or all of them if the device is lost.
    fn take_arrivals(&self, settings: ReadbackSettings) -> Vec<InFlight> {
        let is_waiting = !lock(&self.state).in_flight.is_empty();
        let is_lost =
            is_waiting && self.compute.poll(wgpu::PollType::Poll) == Err(ComputeError::DeviceLost);
        let state = &mut *lock(&self.state);
        if is_lost {
            state.in_flight.iter_mut().for_each(|read| read.transfer = Transfer::lost());
        }
        state.settings = settings;
        state.frame += 1;
        state.chunks.retain(|(chunk, used)| {
            let is_wanted = Arc::strong_count(chunk) > 1 || state.frame - used < IDLE_FRAMES;
            is_wanted && chunk.confirmation().refusal().is_none()
        });
        state.arrivals()
    }

    /// The parts of every read in flight, oldest first.
    #[cfg(test)]
    pub(super) fn parts_in_flight(&self) -> Vec<Part> {
        lock(&self.state).in_flight.iter().flat_map(|read| &read.transfer.parts).cloned().collect()
    }
}

fn total(copies: &[Copied]) -> u64 {
    copies.iter().map(|copied| copied.size().max(1).next_multiple_of(16)).sum()
}

struct Request {
    ring: Arc<Mutex<State>>,
    origins: Vec<Origin>,
    copies: Vec<Copied>,
    taints: Taints,
    read: InFlight,
}

impl Download for Request {
    fn origins(&self) -> &[Origin] {
        &self.origins
    }

    fn reserve(&mut self, compute: &Compute, batch: u64, patience: Patience) -> bool {
        let Some(copies) = Transfer::find(compute, &self.origins) else {
            return false;
        };
        let (bytes, state) = (copies.as_deref().map_or(0, total), &mut *lock(&self.ring));
        if patience == Patience::Skip && !state.reserved.admits(bytes, state.settings.budget_bytes)
        {
            return false;
        }
        *state.reserved.of(bytes) += bytes;
        self.read.reserved = bytes;
        self.read.transfer = Transfer::new(&copies, |size| state.place(compute, size, batch));
        self.copies = copies.unwrap_or_default();
        true
    }

    fn inspect(&mut self) {
        if self.taints == Taints::Fail {
            self.read.transfer.inspect(&self.copies);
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
        let InFlight { requested, recipient, .. } = self.read;
        *lock(&self.ring).requested.of(requested) -= requested;
        compute.journal().later(|world| recipient(world, Err(ComputeError::DeviceLost)));
    }
}

/// The ring that was last delivered from. Dropping it cancels the reads that are left, even if a
/// task still holds `Compute`.
#[derive(Resource)]
pub(super) struct Depot {
    pub journal: Journal,
    pub ring: Option<Ring>,
}

impl Drop for Depot {
    fn drop(&mut self) {
        self.ring.iter().for_each(Ring::close);
        self.journal.close();
    }
}

/// Hands over whatever has arrived. It never waits for the GPU.
pub(super) fn deliver(world: &mut World) {
    let settings: ReadbackSettings = world.get_resource().cloned().unwrap_or_default();
    let current = world.get_resource::<Compute>().map(Compute::ring);
    let depot = world.resource_mut::<Depot>().into_inner();
    let arrived = depot.ring.as_ref().map(|ring| ring.take_arrivals(settings));
    let tasks = depot.journal.take_tasks();
    if let Some(old) = std::mem::replace(&mut depot.ring, current.clone())
        && current.is_some_and(|ring| !Arc::ptr_eq(&ring.state, &old.state))
    {
        old.close();
    }
    tasks.into_iter().for_each(|task| task(world));
    for InFlight { transfer, recipient, .. } in arrived.into_iter().flatten() {
        transfer.open(|landed| recipient(world, landed));
    }
}
