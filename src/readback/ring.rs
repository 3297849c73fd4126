//! The bounded ring of staging buffers, and delivery in order.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use bevy::prelude::*;

use super::chunk::{Chunk, Part, with_bytes};
use crate::gpu::{
    command::{Command, Download},
    context::Compute,
    error::ComputeError,
    lock,
    memory::{Allocator, ByteRange},
};

/// The small copies of one submission share chunks of this size.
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

/// Gets the bytes of each source, or the reason why they will never come. It is called once.
type Recipient = Box<dyn FnOnce(&mut World, Result<&[&[u8]], ComputeError>) + Send>;

struct InFlight {
    parts: Result<Vec<Part>, ComputeError>,
    bytes: u64,
    recipient: Recipient,
}

impl InFlight {
    fn has_arrived(&self) -> bool {
        self.parts.iter().flatten().all(Part::has_arrived)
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

struct State {
    allocator: Allocator,
    max_chunk: u64,
    budget: u64,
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
    fn place(&mut self, size: u64, batch: u64) -> Result<Part, ComputeError> {
        if size > SHARED_BYTES {
            // An eighth at most is added, so that a read that grows slowly keeps its chunks.
            let rounded = size.next_multiple_of(size.next_power_of_two() / 16).min(self.max_chunk);
            return Ok(Part { chunk: self.free_chunk(size, rounded.max(size))?, offset: 0, size });
        }
        let after = |part: &Part| (part.offset + part.size).next_multiple_of(16);
        let (chunk, offset) = match self.last_shared.take() {
            Some((last, at)) if at == batch && after(&last) + size <= SHARED_BYTES => {
                (last.chunk.clone(), after(&last))
            }
            _ => (self.free_chunk(SHARED_BYTES, SHARED_BYTES)?, 0),
        };
        let part = Part { chunk, offset, size };
        self.last_shared = Some((part.clone(), batch));
        Ok(part)
    }

    /// The fitting chunk that has rested longest, so that none of those in use ever looks idle.
    fn free_chunk(&mut self, size: u64, new_size: u64) -> Result<Arc<Chunk>, ComputeError> {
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
        if new_size > SHARED_BYTES && held + new_size > self.budget {
            self.chunks
                .retain(|(chunk, _)| Arc::strong_count(chunk) > 1 || chunk.size() == SHARED_BYTES);
        }
        let chunk = Chunk::new(&self.allocator, new_size)?;
        self.chunks.push((chunk.clone(), self.frame));
        Ok(chunk)
    }

    /// Takes the reads that have arrived. One that overtook an earlier read waits for it.
    fn arrivals(&mut self) -> Vec<InFlight> {
        let count = self.in_flight.iter().take_while(|read| read.has_arrived()).count();
        let arrived: Vec<_> = self.in_flight.drain(..count).collect();
        for read in &arrived {
            *self.requested.of(read.bytes) -= read.bytes;
            *self.reserved.of(read.bytes) -= read.bytes;
        }
        if self.last_shared.as_ref().is_some_and(|(part, _)| part.has_arrived()) {
            self.last_shared = None;
        }
        arrived
    }
}

/// Takes requests for bytes and delivers them, in the order in which the GPU made the copies.
#[derive(Resource, Clone)]
pub(crate) struct Ring {
    compute: Compute,
    state: Arc<Mutex<State>>,
}

impl Ring {
    pub(super) fn new(compute: &Compute) -> Self {
        let state = State {
            allocator: compute.allocator().clone(),
            max_chunk: compute.capabilities().limits.max_buffer_size,
            budget: ReadbackSettings::default().budget_bytes,
            frame: 0,
            chunks: Vec::new(),
            last_shared: None,
            requested: default(),
            reserved: default(),
            in_flight: default(),
        };
        Self { compute: compute.clone(), state: Arc::new(Mutex::new(state)) }
    }

    /// Whether a read of `sources` would start this frame.
    pub fn has_room(&self, sources: &[ByteRange]) -> bool {
        let state = &mut *lock(&self.state);
        state.requested.admits(total(sources), state.budget)
    }

    /// Reads `sources` as they are after the work queued so far.
    pub fn read(
        &self,
        sources: Vec<ByteRange>,
        recipient: impl FnOnce(&mut World, Result<&[&[u8]], ComputeError>) + Send + 'static,
    ) {
        let bytes = total(&sources);
        *lock(&self.state).requested.of(bytes) += bytes;
        let read = InFlight { parts: Ok(Vec::new()), bytes, recipient: Box::new(recipient) };
        self.compute.push(Command::Download(Box::new(Request {
            ring: self.state.clone(),
            sources,
            read,
        })));
    }

    /// The parts of every read in flight, oldest first.
    #[cfg(test)]
    pub(super) fn parts_in_flight(&self) -> Vec<Part> {
        let state = lock(&self.state);
        state.in_flight.iter().flat_map(|read| read.parts.iter().flatten()).cloned().collect()
    }
}

fn total(sources: &[ByteRange]) -> u64 {
    sources.iter().map(|source| source.size.max(1).next_multiple_of(16)).sum()
}

struct Request {
    ring: Arc<Mutex<State>>,
    sources: Vec<ByteRange>,
    read: InFlight,
}

impl Download for Request {
    fn sources(&self) -> &[ByteRange] {
        &self.sources
    }

    fn reserve(&mut self, batch: u64) -> bool {
        let state = &mut *lock(&self.ring);
        if !state.reserved.admits(self.read.bytes, state.budget) {
            return false;
        }
        *state.reserved.of(self.read.bytes) += self.read.bytes;
        self.read.parts =
            self.sources.iter().map(|source| state.place(source.size, batch)).collect();
        true
    }

    fn encode(self: Box<Self>, encoder: &mut wgpu::CommandEncoder) {
        for (part, source) in self.read.parts.iter().flatten().zip(&self.sources) {
            part.encode(encoder, source);
        }
        lock(&self.ring).in_flight.push_back(self.read);
    }
}

/// Hands over whatever has arrived. It never waits for the GPU.
pub(super) fn deliver(world: &mut World) {
    let ring = world.resource::<Ring>().clone();
    if !lock(&ring.state).in_flight.is_empty() {
        // If the device is gone, the reads themselves fail and say so.
        _ = ring.compute.device().poll(wgpu::PollType::Poll);
    }
    let arrived = {
        let state = &mut *lock(&ring.state);
        if let Some(settings) = world.get_resource::<ReadbackSettings>() {
            state.budget = settings.budget_bytes;
        }
        state.frame += 1;
        state.chunks.retain(|(chunk, used)| {
            Arc::strong_count(chunk) > 1 || state.frame - used < IDLE_FRAMES
        });
        state.arrivals()
    };
    for InFlight { parts, recipient, .. } in arrived {
        match parts {
            Ok(parts) => with_bytes(&parts, |bytes| recipient(world, bytes)),
            Err(error) => recipient(world, Err(error)),
        }
    }
}
