//! The GPU's side of a swarm: its buffers, and the dispatches of each operation of a step.

mod attributes;
mod by_id;
mod cost;
mod events;
mod interactions;
pub(crate) mod kernels;
mod packed_bindings;
mod passes;
mod read;
pub(crate) mod sense;
mod tables;

use std::sync::Arc;

use bevy::prelude::*;

use super::layout::ParticleLayout;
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
    simulation::data::{
        attributes::{Attribute, Channels},
        counters::Counters,
        particle::particle_words,
    },
};
use attributes::AttributeBuffer;
use packed_bindings::PackedBindings;
use tables::Tables;

pub(crate) struct GpuParticles {
    pub compute: Compute,
    pub layout: ParticleLayout,
    swarm: Entity,
    /// The particles. A pass reads the front buffer and writes the back one, and then they swap.
    buffers: PingPong<u32>,
    pub counters: GpuBuffer<Counters>,
    pub attributes: AttributeBuffer,
    pub tables: Tables,
    packed: PackedBindings,
    /// A word for each emitter instance, which [`mark_live_instances`](Self::mark_live_instances) fills.
    live_instances: GpuBuffer<u32>,
    /// The list of spawn events for each sub-emitter.
    spawn_events: Vec<GpuBuffer<UVec4>>,
    /// An empty list, which the swarm of a sub-emitter binds in a step in which its parent has no events for it.
    no_parent_events: Option<GpuBuffer<UVec4>>,
    tree: Option<OctreeBuilder>,
    /// The front buffer has dead particles in it, which the dead mask marks.
    has_gaps: bool,
    /// No more particles than this ever asked to be born.
    requested: u64,
    /// At least this many of those are known to be gone or never to have had a slot.
    known_gone: u64,
    /// The confirmations of the buffers that it has made or used, and that a browser may yet refuse.
    unconfirmed: Vec<Confirmation>,
}

/// Rounds a number of words up to a multiple of four, since drawing may copy the buffer into a data texture.
fn whole_texels(words: usize) -> usize {
    words.checked_next_multiple_of(4).unwrap_or(usize::MAX)
}

impl GpuParticles {
    pub fn new(
        compute: &Compute,
        layout: ParticleLayout,
        swarm: Entity,
    ) -> Result<Self, ComputeError> {
        let (particles, unconfirmed) =
            compute.unconfirmed_in(|| Self::allocate(compute, layout, swarm));
        Ok(Self { unconfirmed, ..particles? })
    }

    fn allocate(
        compute: &Compute,
        layout: ParticleLayout,
        swarm: Entity,
    ) -> Result<Self, ComputeError> {
        let capacity = layout.capacity;
        let words = u64::from(capacity.div_ceil(Counters::WORD_SLOTS));
        let mut particles = Self {
            compute: compute.clone(),
            layout,
            swarm,
            buffers: PingPong::new(
                compute,
                &format!("{capacity} particles"),
                whole_texels(particle_words(layout.is_half_precision) * capacity as usize),
            )?,
            counters: compute.with_tail("swarm counters", 1, words * Counters::WORD_BYTES)?,
            attributes: AttributeBuffer::new(compute, layout)?,
            tables: Tables::new(compute)?,
            packed: default(),
            live_instances: compute.labelled("live instances", 1)?,
            spawn_events: Vec::new(),
            no_parent_events: layout
                .is_sub_emitter
                .then(|| compute.labelled("no events", 1))
                .transpose()?,
            tree: layout.has_tree.then(|| OctreeBuilder::new(compute, capacity)).transpose()?,
            has_gaps: false,
            requested: 0,
            known_gone: 0,
            unconfirmed: Vec::new(),
        };
        particles.require(layout.attributes())?;
        Ok(particles)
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
    pub fn front_buffer(&self) -> &GpuBuffer<u32> {
        self.buffers.front()
    }

    /// Where the attributes of the front buffer's particles are.
    pub fn channels(&self) -> Channels {
        self.attributes.channels(self.buffers.side())
    }

    /// No more slots than this are in use. It sizes dispatches, draws and reads, and no result
    /// depends on it, so it may lean on readbacks that arrive at any time.
    pub fn bound(&self) -> u32 {
        (self.requested - self.known_gone).min(self.layout.capacity.into()) as u32
    }

    pub fn requested(&self) -> u64 {
        self.requested
    }

    /// Tightens the bound with counters that were read back, and [`requested`](Self::requested) as it was when
    /// they were copied.
    pub fn tighten_bound(&mut self, requested: u64, counters: &Counters) {
        self.known_gone = self.known_gone.max(requested.saturating_sub(counters.len.into()));
    }

    /// A dispatch that works on the front buffer in place, with the particles, counters and attributes bound.
    pub fn dispatch_in_place(&self, kernel: Builtin, groups: u32) -> Dispatch<'_> {
        self.dispatch_build_in_place(self.build(kernel), groups)
    }

    /// A kernel, compiled for this layout.
    pub fn build(&self, kernel: Builtin) -> Arc<Build> {
        self.compute.build_of(self.layout.specialise(kernel))
    }

    fn launch(&self, build: Arc<Build>, groups: u32) -> Dispatch<'_> {
        let dispatch = self.compute.launch_build(build, groups);
        if self.layout.has_packed_bindings {
            dispatch.uniform_if_used("packed_offsets", self.packed.offsets)
        } else {
            dispatch
        }
    }

    /// As [`dispatch_in_place`](Self::dispatch_in_place), for a kernel that is already compiled.
    pub fn dispatch_build_in_place(&self, build: Arc<Build>, groups: u32) -> Dispatch<'_> {
        self.launch(build, groups)
            .uniform("channels", self.channels())
            .bind_if_used("counters", &self.counters)
            .bind_if_used("particles", &self.buffers.front().raw())
            .bind_if_used("attributes", &self.attributes.buffer)
    }
}
