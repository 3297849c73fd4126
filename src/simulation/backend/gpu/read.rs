//! What to copy back from a swarm's buffers for each kind of result.

use std::{ops::Range, sync::Arc};

use super::{GpuParticles, job::Side, part::Part, slab::Slab};
use crate::{
    gpu::{error::ComputeError, memory::ByteRange, record::Record},
    octree::{
        build::OctreeBuilder,
        nodes::NodeBuffers,
        query::{GpuSearchTree, HighIds, IdLayout},
        snapshot::OctreeSnapshot,
    },
    readback::request::ReadRequest,
    simulation::{
        backend::memory::SwarmMemory,
        data::{
            counters::Counters,
            particle::{FULL_WORDS, SERIAL_WORD, particle_words},
            tally::Tally,
        },
    },
};

/// Where one swarm's counters and tallies are among the bytes of [`Slab::read_stats`].
pub(crate) struct StatsInSlab {
    counters: Range<usize>,
    tallies: Range<usize>,
}

impl StatsInSlab {
    /// The bytes that the swarm's own [`GpuParticles::stats_sources`] would give.
    pub fn pick<'a>(&self, bytes: &[&'a [u8]]) -> [&'a [u8]; 2] {
        [&bytes[0][self.counters.clone()], &bytes[1][self.tallies.clone()]]
    }
}

impl Slab {
    /// One read of the counters and the tallies of all its swarms.
    pub fn read_stats(&self) -> Result<ReadRequest<'_>, ComputeError> {
        self.dispatch_jobs();
        let parts = [Part::Counters, Part::Tallies].into_iter().zip(self.words_in_use());
        let sources =
            parts.map(|(part, words)| self.buffer(part).bytes("reading statistics", 0..words));
        Ok(ReadRequest::Gpu(&self.compute, sources.collect::<Result<_, _>>()?))
    }
}

impl GpuParticles {
    /// The words of the tallies. A lone instance has none, since the counters describe it.
    fn tally_words(&self) -> u32 {
        if self.frame.instances > 1 { self.frame.instances * Tally::WORDS as u32 } else { 0 }
    }

    /// The counters, the tallies, and the octree's header if there is an octree.
    pub fn stats_sources(&self) -> Result<Vec<ByteRange>, ComputeError> {
        let own = [self.counter_bytes(), self.region(Part::Tallies).bytes(0..self.tally_words())];
        let tree = self.tree.iter().map(|tree| tree.nodes.header.bytes("reading statistics", 0..1));
        own.into_iter().chain(tree).collect()
    }

    pub fn slab(&self) -> Option<&Arc<Slab>> {
        self.storage().seat().map(|seat| &seat.slab)
    }

    /// Its slab and its part of that slab's statistics, if it is in one.
    pub fn stats_in_slab(&self) -> Option<(&Arc<Slab>, StatsInSlab)> {
        let seat = self.storage().seat()?;
        let bytes = |first: u32, words: u32| 4 * first as usize..4 * (first + words) as usize;
        let counters = bytes(seat.index * Counters::WORDS as u32, Counters::WORDS as u32);
        let tallies = bytes(self.region(Part::Tallies).first, self.tally_words());
        Some((&seat.slab, StatsInSlab { counters, tallies }))
    }

    fn counter_bytes(&self) -> Result<ByteRange, ComputeError> {
        self.storage().counters().bytes(0..Counters::WORDS as u32)
    }

    /// The counters, the particles, and the channels of a snapshot.
    pub fn particle_sources(&self) -> Result<Vec<ByteRange>, ComputeError> {
        let (storage, channels, len) = (self.storage(), self.channels(), self.bound());
        let words = len * particle_words(self.layout.is_half_precision) as u32;
        let own = [self.counter_bytes(), storage.particles(Side::Front).bytes(0..words)];
        own.into_iter()
            .chain(channels.of_snapshot().map(|channel| storage.channel_bytes(channel, len)))
            .collect()
    }

    pub fn tree(&self) -> Option<&OctreeBuilder> {
        self.tree.as_ref()
    }

    /// The swarm's octree, whose points are in the order of the particles.
    pub fn searchable(&self) -> Option<GpuSearchTree<'_>> {
        let high_ids = self
            .storage()
            .first_word_of(self.channels().high_serial)
            .map(|first| HighIds { words: self.region(Part::Attributes).buffer.clone(), first });
        Some(GpuSearchTree {
            tree: self.tree.as_ref()?,
            ids: self.region(Part::Particles).buffer.clone(),
            id_layout: IdLayout { first: SERIAL_WORD as u32, stride: FULL_WORDS as u32 },
            high_ids,
            payload: None,
        })
    }

    /// The sources of an [`OctreeSnapshot`]: the whole tree, or what [`OctreeBuilder::link`] put in `top`.
    pub fn tree_sources(
        tree: &OctreeBuilder,
        top: Option<&NodeBuffers>,
    ) -> Result<Vec<ByteRange>, ComputeError> {
        OctreeSnapshot::sources(&tree.key_space, top.unwrap_or(&tree.nodes), tree.bound(), None)
    }

    pub fn memory(&self) -> SwarmMemory {
        SwarmMemory {
            tree_bytes: self.tree.as_ref().map_or(0, OctreeBuilder::size_in_bytes)
                + self.meeting.size_in_bytes(),
            ..self.storage().memory()
        }
    }
}
