//! The kinds of buffer that a swarm, or a slab of swarms, is made of.

use crate::{
    gpu::record::Record,
    simulation::data::{
        counters::{Counters, SLAB_SWARMS},
        particle::particle_words,
    },
};

/// One of the buffers of a swarm or of a slab.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    /// The counters of all swarms, and then their dead masks.
    Counters,
    Particles,
    Attributes,
    Tables,
    Tallies,
    SpawnEvents,
}

/// A value for each [`Part`].
pub(super) type PerPart<T> = [T; Part::ALL.len()];

impl Part {
    pub(super) const ALL: [Self; 6] = [
        Self::Counters,
        Self::Particles,
        Self::Attributes,
        Self::Tables,
        Self::Tallies,
        Self::SpawnEvents,
    ];

    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Counters => "swarm counters",
            Self::Particles => "particle states",
            Self::Attributes => "particle attributes and trails",
            Self::Tables => "swarm tables",
            Self::Tallies => "tallies of instances",
            Self::SpawnEvents => "spawn events",
        }
    }

    /// The words that a shared slab starts with.
    pub(super) fn least_words(self) -> u32 {
        if self == Self::Particles { 1 << 17 } else { 1 << 13 }
    }

    /// The words before the first range of a slab's buffer.
    pub(super) fn head_words(self) -> u32 {
        if self == Self::Counters { SLAB_SWARMS * Counters::WORDS as u32 } else { 0 }
    }

    /// Rounds a length up, so that every range starts at a whole entry and a whole particle.
    pub(super) fn rounded(self, words: u64, is_half_precision: bool) -> u64 {
        let unit = if self == Self::Particles { 4 * particle_words(is_half_precision) } else { 4 };
        words.max(1).next_multiple_of(unit as u64)
    }
}
