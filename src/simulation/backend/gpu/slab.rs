//! Buffers that many small swarms share, so that one upload, dispatch, readback or draw serves them all.

use std::{
    ops::Range,
    sync::{
        Arc, Mutex, MutexGuard, Weak,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use bevy::prelude::*;

use super::{
    job_queue::JobQueue,
    part::{Part, PerPart},
    tables::SlabTables,
};
use crate::{
    gpu::{
        buffer::{GpuBuffer, free_list::FreeList},
        confirmation::Confirmation,
        context::Compute,
        error::ComputeError,
        lock,
        record::Record,
    },
    simulation::data::counters::{Counters, SLAB_SWARMS},
};

/// No buffer of a shared slab grows past 256 MiB.
const MOST_WORDS: u32 = 1 << 26;
/// A slab is closed once one of its buffers has been less than an eighth full for this many frames.
const SPARSE_FRAMES: u32 = 120;

pub(crate) struct Slab {
    pub(super) compute: Compute,
    buffers: PerPart<GpuBuffer<u32>>,
    is_half_precision: bool,
    /// Other swarms may join it, and its buffers may grow.
    pub(super) is_shared: bool,
    /// The words that each buffer has to spare from the start, which do not make it count as mostly empty.
    spare_words: PerPart<u32>,
    /// The frames for which one of its buffers has been mostly empty.
    sparse_frames: AtomicU32,
    state: Mutex<SlabState>,
}

#[derive(Default)]
pub(super) struct SlabState {
    ranges: PerPart<FreeList>,
    /// The indices of the swarms' counters.
    seats: FreeList,
    pub tables: SlabTables,
    pub jobs: JobQueue,
}

/// A range of one of a slab's buffers. It is free again once this is dropped.
pub(super) struct Lease {
    pub slab: Arc<Slab>,
    part: Part,
    /// The range, counted from the end of the buffer's head.
    range: Range<u32>,
}

impl Lease {
    pub fn first_word(&self) -> u32 {
        self.part.head_words() + self.range.start
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.slab.state().ranges[self.part as usize].give_back(self.range.clone());
    }
}

/// A swarm's membership of a slab.
pub(super) struct Seat {
    pub slab: Arc<Slab>,
    /// The index of its counters.
    pub index: u32,
}

impl Seat {
    /// Dispatches the slab's jobs if any of them is this swarm's, so that a command that is queued next follows them.
    pub fn catch_up(&self) {
        if self.slab.state().jobs.has_any_of(self.index) {
            self.slab.dispatch_jobs();
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.catch_up();
        self.slab.state().seats.give_back(self.index..self.index + 1);
    }
}

impl Slab {
    fn new(
        compute: &Compute,
        words: PerPart<u64>,
        spare_words: PerPart<u32>,
        is_half_precision: bool,
        is_shared: bool,
    ) -> Result<Arc<Self>, ComputeError> {
        let [a, b, c, d, e, f] = Part::ALL.map(|part| {
            let least = if is_shared { part.least_words() } else { 4 };
            let words = words[part as usize] + u64::from(spare_words[part as usize]);
            let words = u64::from(part.head_words()) + words.max(least.into());
            compute.labelled(part.label(), words.try_into().unwrap_or(usize::MAX))
        });
        let buffers = [a?, b?, c?, d?, e?, f?];
        let slab = Arc::new(Self {
            compute: compute.clone(),
            buffers,
            is_half_precision,
            is_shared,
            sparse_frames: default(),
            spare_words,
            state: default(),
        });
        lock(&compute.module_state::<Slabs>().all).push(Arc::downgrade(&slab));
        Ok(slab)
    }

    /// A slab for one swarm alone, with just these words in each buffer.
    pub(super) fn private(
        compute: &Compute,
        words: PerPart<u64>,
        is_half_precision: bool,
    ) -> Result<Arc<Self>, ComputeError> {
        Self::new(compute, words, default(), is_half_precision, false)
    }

    /// A new shared slab with room for these words. It is no smaller than `full`, which had no room for them.
    pub(super) fn shared(
        compute: &Compute,
        words: PerPart<u64>,
        is_half_precision: bool,
        full: Option<&Self>,
    ) -> Result<Arc<Self>, ComputeError> {
        let used = |part: usize| {
            full.map_or(0, |full| full.state().ranges[part].used().min(MOST_WORDS / 16))
        };
        Self::new(compute, words, std::array::from_fn(used), is_half_precision, true)
    }

    /// The shared slabs that a swarm may join, oldest first.
    pub(super) fn open(compute: &Compute, is_half_precision: bool) -> Vec<Arc<Self>> {
        let mut slabs = compute.slabs();
        slabs.retain(|slab| slab.is_half_precision == is_half_precision && slab.is_shared);
        slabs.retain(|slab| !slab.is_closed() && !slab.is_refused());
        slabs
    }

    /// Whether its swarms should move out, so that it is freed.
    pub(super) fn is_closed(&self) -> bool {
        self.is_shared && self.sparse_frames.load(Relaxed) >= SPARSE_FRAMES
    }

    /// Whether a browser has refused one of its buffers.
    fn is_refused(&self) -> bool {
        self.confirmations().any(|confirmation| confirmation.refusal().is_some())
    }

    pub(super) fn confirmations(&self) -> impl Iterator<Item = Confirmation> {
        self.buffers.iter().map(|buffer| buffer.allocation().confirmation.clone())
    }

    pub(super) fn state(&self) -> MutexGuard<'_, SlabState> {
        lock(&self.state)
    }

    pub fn buffer(&self, part: Part) -> &GpuBuffer<u32> {
        &self.buffers[part as usize]
    }

    /// The words at the start of the counters' and the tallies' buffers that hold those of all its swarms.
    pub(super) fn words_in_use(&self) -> [usize; 2] {
        let state = self.state();
        [
            state.seats.end() as usize * Counters::WORDS,
            state.ranges[Part::Tallies as usize].end() as usize,
        ]
    }

    pub(super) fn take_seat(self: &Arc<Self>) -> Option<Seat> {
        let index = self.state().seats.take(1, SLAB_SWARMS)?.start;
        Some(Seat { slab: self.clone(), index })
    }

    /// Takes a range of a buffer, and grows that if need be. Gives `None` if the swarm must go elsewhere.
    pub(super) fn lease(
        self: &Arc<Self>,
        part: Part,
        words: u64,
    ) -> Result<Option<Lease>, ComputeError> {
        let buffer = self.buffer(part);
        let len = buffer.len() as u32 - part.head_words();
        let device_words = self.compute.capabilities().limits.max_storage_buffer_binding_size / 4;
        let growth_limit = device_words.min(MOST_WORDS.into()) as u32 - part.head_words();
        let most = if self.is_shared { growth_limit.max(len) } else { len };
        let words = words.try_into().unwrap_or(u32::MAX);
        let Some(range) = self.state().ranges[part as usize].take(words, most) else {
            return Ok(None);
        };
        let lease = Lease { slab: self.clone(), part, range };
        if lease.range.end > len {
            let words = part.head_words() + lease.range.end.max(2 * len).min(most);
            let grown = self.compute.labelled(part.label(), words as usize)?;
            // A browser may yet refuse the new buffer, which must not cost the swarms that have room now.
            let is_pending =
                |buffer: &GpuBuffer<u32>| buffer.allocation().confirmation.is_pending();
            if is_pending(&grown) && !is_pending(buffer) {
                return Ok(None);
            }
            // Jobs that wait may have bound the old buffer.
            self.dispatch_jobs();
            self.compute.move_into(buffer, &grown)?;
        }
        Ok(Some(lease))
    }

    fn count_frame(&self) {
        let state = self.state();
        let is_sparse = |part: Part| {
            let len = self.buffer(part).len() as u32 - part.head_words();
            let usual = part.least_words() + self.spare_words[part as usize];
            len > 2 * usual && state.ranges[part as usize].used() < len / 8
        };
        if Part::ALL.into_iter().any(is_sparse) {
            if self.sparse_frames.fetch_add(1, Relaxed) + 1 == SPARSE_FRAMES {
                self.compute.module_state::<Slabs>().closed.fetch_add(1, Relaxed);
            }
        } else if !self.is_closed() {
            self.sparse_frames.store(0, Relaxed);
        }
    }
}

/// The slabs of one device. Each lives as long as it has a swarm.
#[derive(Default)]
struct Slabs {
    all: Mutex<Vec<Weak<Slab>>>,
    closed: AtomicU32,
}

impl Compute {
    fn slabs(&self) -> Vec<Arc<Slab>> {
        let slabs = self.module_state::<Slabs>();
        let mut slabs = lock(&slabs.all);
        slabs.retain(|slab| slab.strong_count() > 0);
        slabs.iter().filter_map(Weak::upgrade).collect()
    }

    /// How many slabs have ever been closed.
    pub(crate) fn slabs_closed(&self) -> u32 {
        self.module_state::<Slabs>().closed.load(Relaxed)
    }

    /// Uploads the tables of all slabs, and dispatches their jobs.
    pub(crate) fn dispatch_jobs(&self) {
        self.slabs().iter().for_each(|slab| slab.dispatch_jobs());
    }
}

pub(in crate::simulation::backend) fn close_sparse_slabs(compute: If<Res<Compute>>) {
    compute.slabs().iter().for_each(|slab| slab.count_frame());
}
