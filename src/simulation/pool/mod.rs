//! The GPU's side of a swarm: its buffers, and the dispatches of each operation of a step.

mod annex;
pub(crate) mod attributes;
mod cost;
pub(crate) mod events;
mod interactions;
pub(crate) mod kernels;
pub(crate) mod layout;
pub(crate) mod named;
mod passes;
pub(crate) mod read;
pub(crate) mod stored;
mod tables;
pub(crate) mod trails;
pub(crate) mod types;

use std::sync::Arc;

use bevy::prelude::*;

use crate::{
    gpu::{
        buffer::{GpuBuffer, ping_pong::PingPong},
        confirmation::Confirmation,
        context::Compute,
        dispatch::Dispatch,
        error::ComputeError,
        kernel::build::{Build, Builtin},
    },
    octree::build::OctreeBuilder,
};
use annex::Annex;
use attributes::{Attribute, Attributes, Planes};
use layout::PoolLayout;
use stored::particle_words;
use tables::Tables;
use types::Ledger;

pub(crate) struct Pool {
    pub compute: Compute,
    pub layout: PoolLayout,
    swarm: Entity,
    particles: PingPong<u32>,
    pub ledger: GpuBuffer<Ledger>,
    pub attributes: Attributes,
    pub tables: Tables,
    annex: Annex,
    census: GpuBuffer<u32>,
    outboxes: Vec<GpuBuffer<UVec4>>,
    /// For a step in which its parent has no events for it.
    empty_inbox: Option<GpuBuffer<UVec4>>,
    tree: Option<OctreeBuilder>,
    /// The front buffer has dead particles in it, which the ledger knows of.
    has_gaps: bool,
    /// No more particles than this ever asked to be born.
    requested: u64,
    /// At least this many of those are known to be gone or never to have had a slot.
    known_gone: u64,
    /// Of the buffers that it has made or used, and that a browser may yet refuse.
    unconfirmed: Vec<Confirmation>,
}

/// Drawing may copy a buffer of words into a texture, four at a time.
fn whole_texels(words: usize) -> usize {
    words.checked_next_multiple_of(4).unwrap_or(usize::MAX)
}

impl Pool {
    pub fn new(compute: &Compute, layout: PoolLayout, swarm: Entity) -> Result<Self, ComputeError> {
        let (pool, unconfirmed) = compute.unconfirmed_in(|| Self::allocate(compute, layout, swarm));
        Ok(Self { unconfirmed, ..pool? })
    }

    fn allocate(
        compute: &Compute,
        layout: PoolLayout,
        swarm: Entity,
    ) -> Result<Self, ComputeError> {
        let capacity = layout.capacity;
        let words = u64::from(capacity.div_ceil(Ledger::WORD_SLOTS));
        let mut pool = Self {
            compute: compute.clone(),
            layout,
            swarm,
            particles: PingPong::new(
                compute,
                &format!("{capacity} particles"),
                whole_texels(particle_words(layout.is_compact) * capacity as usize),
            )?,
            ledger: compute.with_tail("swarm ledger", 1, words * Ledger::WORD_BYTES)?,
            attributes: Attributes::new(compute, layout)?,
            tables: Tables::new(compute)?,
            annex: default(),
            census: compute.labelled("census", 1)?,
            outboxes: Vec::new(),
            empty_inbox: layout.is_fed.then(|| compute.labelled("no events", 1)).transpose()?,
            tree: layout.has_tree.then(|| OctreeBuilder::new(compute, capacity)).transpose()?,
            has_gaps: false,
            requested: 0,
            known_gone: 0,
            unconfirmed: Vec::new(),
        };
        pool.require(layout.attributes())?;
        Ok(pool)
    }

    /// Queues work that changes the particles, and keeps track of the buffers that it depends on.
    pub(super) fn change<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let (result, unconfirmed) = self.compute.clone().unconfirmed_in(|| work(self));
        self.unconfirmed.retain(|confirmation| !confirmation.is_given());
        self.unconfirmed.extend(unconfirmed);
        result
    }

    /// Whether the device has confirmed all its buffers. If it has refused one, the particles are lost.
    pub fn is_confirmed(&self) -> Result<bool, ComputeError> {
        let mut answers = self.unconfirmed.iter().map(Confirmation::answer);
        answers.try_fold(true, |all, answer| Ok(answer.transpose()?.is_some() && all))
    }

    fn require(&mut self, needs: impl IntoIterator<Item = Attribute>) -> Result<(), ComputeError> {
        needs
            .into_iter()
            .try_for_each(|attribute| self.attributes.require(&self.compute, attribute))
    }

    /// The particles as they are after the work queued so far.
    pub fn particles(&self) -> &GpuBuffer<u32> {
        self.particles.front()
    }

    /// Where their attributes are.
    pub fn planes(&self) -> Planes {
        self.attributes.planes(self.particles.side())
    }

    /// No more slots than this are in use. It sizes dispatches, draws and reads, and no result
    /// depends on it, so it may lean on readbacks that arrive at any time.
    pub fn bound(&self) -> u32 {
        (self.requested - self.known_gone).min(self.layout.capacity.into()) as u32
    }

    pub fn requested(&self) -> u64 {
        self.requested
    }

    /// Tightens the bound with a ledger that has come back, and [`requested`](Self::requested) as it was then.
    pub fn learn(&mut self, requested: u64, ledger: &Ledger) {
        self.known_gone = self.known_gone.max(requested.saturating_sub(ledger.len.into()));
    }

    /// A dispatch that works on the front buffer alone.
    pub fn inspect(&self, kernel: Builtin, groups: u32) -> Dispatch<'_> {
        self.inspect_with(self.build(kernel), groups)
    }

    pub fn build(&self, kernel: Builtin) -> Arc<Build> {
        self.compute.build_of(self.layout.fit(kernel))
    }

    fn launch(&self, build: Arc<Build>, groups: u32) -> Dispatch<'_> {
        let dispatch = self.compute.launch_build(build, groups);
        if self.layout.has_annex {
            dispatch.uniform_if_used("annex", self.annex.starts)
        } else {
            dispatch
        }
    }

    pub fn inspect_with(&self, build: Arc<Build>, groups: u32) -> Dispatch<'_> {
        self.launch(build, groups)
            .uniform("planes", self.planes())
            .bind_if_used("ledger", &self.ledger)
            .bind_if_used("particles", &self.particles.front().raw())
            .bind_if_used("attributes", &self.attributes.buffer)
    }
}
