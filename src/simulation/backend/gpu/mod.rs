//! The GPU's side of a swarm: its memory, and the jobs of each operation of a step.

mod attributes;
mod by_id;
mod cost;
mod events;
pub(crate) mod hits;
mod interactions;
pub(crate) mod job;
mod job_queue;
pub(crate) mod keep;
pub(crate) mod kernels;
pub(crate) mod lend;
mod packed_bindings;
pub(crate) mod part;
mod passes;
pub(crate) mod read;
pub(crate) mod region;
mod resize;
pub(crate) mod save;
mod search;
pub(crate) mod sense;
pub(crate) mod slab;
mod storage;
mod tables;
pub(crate) mod targets;

use std::sync::{Mutex, OnceLock, atomic::AtomicBool};

use bevy::prelude::*;
use job::Side;
use kernels::ReadyKernels;
use packed_bindings::PackedBindings;
use part::Part;
use region::Region;
use storage::{Sizes, Storage};
use tables::Tables;

use super::{attribute_layout::AttributeLayout, frame_tables::FrameTables, layout::ParticleLayout};
use crate::{
    gpu::{
        confirmation::Confirmation, context::Compute, error::ComputeError,
        kernel::compose::GROUP_SIZE,
    },
    octree::build::OctreeBuilder,
    simulation::{
        compiled::effect::CompiledEffect,
        data::{attributes::Channels, counters::Counters, place::Place},
    },
};

pub(crate) struct GpuParticles {
    pub compute: Compute,
    pub layout: ParticleLayout,
    swarm: Entity,
    storage: Storage,
    /// Takes the place of `storage` once [`move_out`](Self::move_out) has set it, which needs no `&mut`.
    moved_out: OnceLock<Box<Storage>>,
    moving_out: Mutex<()>,
    /// A user's kernel has been given it, and may send its particles anywhere.
    pub is_lent: AtomicBool,
    tables: Tables,
    pub frame: FrameTables,
    packed: PackedBindings,
    kernels: Option<ReadyKernels>,
    tree: Option<OctreeBuilder>,
    /// What it needs as a target of other swarms, and for its own hits and searches.
    meeting: targets::MeetingMemory,
    /// The front side has dead particles in it, which the dead mask marks.
    has_gaps: bool,
    /// No more particles than this ever asked to be born.
    requested: u64,
    /// At least this many of those are known to be gone or never to have had a slot.
    known_gone: u64,
    /// The frames for which it has had far more slots than it needs.
    roomy_frames: u32,
    refusal: Option<resize::Refusal>,
    /// The confirmations of the buffers that it has made or used, and that a browser may yet refuse.
    unconfirmed: Vec<Confirmation>,
}

impl GpuParticles {
    pub fn new(
        compute: &Compute,
        layout: ParticleLayout,
        compiled: &CompiledEffect,
        swarm: Entity,
    ) -> Result<Self, ComputeError> {
        let (particles, unconfirmed) =
            compute.unconfirmed_in(|| Self::allocate(compute, layout, compiled, swarm));
        Ok(Self { unconfirmed, ..particles? })
    }

    fn allocate(
        compute: &Compute,
        layout: ParticleLayout,
        compiled: &CompiledEffect,
        swarm: Entity,
    ) -> Result<Self, ComputeError> {
        let slots = if layout.grows { compiled.usual_particles } else { layout.capacity };
        let sizes = Sizes {
            slots,
            attributes: AttributeLayout::default()
                .with_all(layout.attributes(), layout)
                .unwrap_or_default(),
            table_entries: compiled.table_entries + 16,
            tally_words: GROUP_SIZE,
            ..default()
        };
        let storage = Storage::new(compute, layout, sizes, None)?;
        storage.counters().clear_if_used(compute)?;
        storage.part(Part::Counters).clear_if_used(compute)?;
        if layout.is_sub_emitter {
            storage.part(Part::SpawnEvents).clear_if_used(compute)?;
        }
        Ok(Self {
            compute: compute.clone(),
            layout,
            swarm,
            storage,
            moved_out: OnceLock::new(),
            moving_out: default(),
            is_lent: default(),
            tables: default(),
            frame: default(),
            packed: default(),
            kernels: None,
            tree: layout.has_tree.then(|| resize::new_tree(compute, layout, slots)).transpose()?,
            has_gaps: false,
            meeting: default(),
            requested: 0,
            known_gone: 0,
            roomy_frames: 0,
            refusal: None,
            unconfirmed: Vec::new(),
        })
    }

    fn storage(&self) -> &Storage {
        self.moved_out.get().map_or(&self.storage, Box::as_ref)
    }

    fn storage_mut(&mut self) -> &mut Storage {
        if let Some(storage) = self.moved_out.take() {
            self.storage = *storage;
        }
        &mut self.storage
    }

    /// Uploads the tables of its slab, if it is in one, and dispatches the jobs of all swarms there.
    pub fn dispatch_jobs(&self) {
        self.storage().seat().inspect(|seat| seat.slab.dispatch_jobs());
    }

    /// Queues work that changes the particles, and keeps track of the buffers that it depends on.
    pub(super) fn change<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        if !self.compute.allocator().answers_late() {
            return work(self);
        }
        let (result, unconfirmed) = self.compute.clone().unconfirmed_in(|| work(self));
        self.unconfirmed.retain(|confirmation| !confirmation.is_given());
        self.unconfirmed.extend(unconfirmed);
        result
    }

    /// Whether the device has confirmed all its buffers. If it has refused one, the particles are lost.
    pub fn is_confirmed(&self) -> Result<bool, ComputeError> {
        // Another swarm may have made the buffers of its slab.
        let slab = self.storage().seat().filter(|_| self.compute.allocator().answers_late());
        let shared =
            slab.iter().flat_map(|seat| seat.slab.confirmations()).map(|shared| shared.answer());
        let mut answers = self.unconfirmed.iter().map(Confirmation::answer).chain(shared);
        answers.try_fold(true, |all, answer| Ok(answer.transpose()?.is_some() && all))
    }

    /// Whether its work waits behind a user's kernel that is still loading.
    pub fn is_held_up(&self) -> bool {
        self.compute.is_held_up(|| {
            [Part::Particles, Part::Counters].map(|part| self.region(part).buffer.allocation().id)
        })
    }

    /// One part of its memory, as it is after the work queued so far.
    pub fn region(&self, part: Part) -> &Region {
        self.storage().part(part)
    }

    /// Where the attributes of the particles are.
    pub fn channels(&self) -> Channels {
        self.storage().channels(Side::Front)
    }

    pub fn place(&self) -> Place {
        self.storage().place(Side::Front)
    }

    /// The slots that it has memory for.
    pub fn capacity(&self) -> u32 {
        self.storage().sizes.slots
    }

    /// No more slots than this are in use. It sizes dispatches, draws and reads, and no result
    /// depends on it, so it may lean on readbacks that arrive at any time.
    pub fn bound(&self) -> u32 {
        (self.requested - self.known_gone).min(self.capacity().into()) as u32
    }

    pub fn requested(&self) -> u64 {
        self.requested
    }

    /// Tightens the bound with counters that were read back, and [`requested`](Self::requested) as it was when
    /// they were copied.
    pub fn tighten_bound(&mut self, requested: u64, counters: &Counters) {
        self.known_gone = self.known_gone.max(requested.saturating_sub(counters.len.into()));
    }
}
