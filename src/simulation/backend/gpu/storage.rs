//! All the GPU memory of one swarm, and finding room for it.

use std::{ops::Range, sync::Arc};

use bevy::prelude::*;
use smallvec::SmallVec;

use super::{
    attributes::{AttributeOffsets, channels_in},
    job::Side,
    part::{Part, PerPart},
    region::Region,
    slab::{Seat, Slab},
};
use crate::{
    gpu::{context::Compute, error::ComputeError, memory::ByteRange, record::Record},
    simulation::{
        backend::{attribute_layout::AttributeLayout, layout::ParticleLayout, memory::SwarmMemory},
        data::{
            NONE, attributes::Channels, counters::Counters, particle::particle_words, place::Place,
        },
    },
};

/// A swarm with more slots than this gets a slab to itself, so that its memory is freed with it.
const MOST_SHARED_SLOTS: u32 = 1 << 18;

/// How much a swarm has room for.
#[derive(Clone, Default)]
pub(super) struct Sizes {
    /// In particles.
    pub slots: u32,
    pub attributes: AttributeLayout,
    pub table_entries: u32,
    pub tally_words: u32,
    /// The entries of the list of spawn events for each sub-emitter.
    pub event_entries: Vec<u32>,
    /// No other swarm may share its buffers, since a user's kernel can hold them up.
    pub is_private: bool,
}

impl Sizes {
    /// The part and the length in words of each region, in the order of [`Storage::regions`].
    fn regions(&self, layout: ParticleLayout) -> Vec<(Part, u64)> {
        let slots = u64::from(self.slots);
        let particles = slots * particle_words(layout.is_half_precision) as u64;
        let attributes = AttributeOffsets::of(layout).words_per_slot(self.attributes.count);
        let fixed = [
            (
                Part::Counters,
                slots.div_ceil(Counters::WORD_SLOTS.into()) * Counters::WORD_BYTES / 4,
            ),
            (Part::Particles, particles),
            (Part::Particles, particles),
            (Part::Attributes, slots * u64::from(attributes)),
            (Part::Tables, 4 * u64::from(self.table_entries)),
            (Part::Tallies, self.tally_words.into()),
            (Part::SpawnEvents, 4),
        ];
        let events =
            self.event_entries.iter().map(|&entries| (Part::SpawnEvents, 4 * u64::from(entries)));
        let rounded =
            |(part, words): (Part, u64)| (part, part.rounded(words, layout.is_half_precision));
        fixed.into_iter().chain(events).map(rounded).collect()
    }
}

// The indices of `Storage::regions`.
const MASK: usize = 0;
const PARTICLES: usize = 1;
const ATTRIBUTES: usize = 3;
const TABLES: usize = 4;
const TALLIES: usize = 5;
const NO_EVENTS: usize = 6;
const EVENTS: usize = 7;

#[derive(Clone)]
pub(super) struct Storage {
    layout: ParticleLayout,
    pub sizes: Sizes,
    /// It is dropped before the regions, since that dispatches the jobs that use them.
    seat: Option<Arc<Seat>>,
    regions: SmallVec<[Region; EVENTS]>,
    /// Which of the two sides of the particles and of each channel is in front.
    pub front: u32,
    /// The tallies describe the particles as they are now.
    pub is_tallied: bool,
}

impl Storage {
    /// Finds memory of these sizes. It shares those regions of `old` that can stay, and copies nothing.
    pub fn new(
        compute: &Compute,
        layout: ParticleLayout,
        sizes: Sizes,
        old: Option<&Self>,
    ) -> Result<Self, ComputeError> {
        let wanted = sizes.regions(layout);
        let mut totals = PerPart::<u64>::default();
        wanted.iter().for_each(|&(part, words)| totals[part as usize] += words);
        let what = || "the buffer of particle attributes and trails".into();
        let attribute_bytes = 4 * totals[Part::Attributes as usize];
        ComputeError::check_limit(
            what,
            "max_buffer_size",
            attribute_bytes,
            4 * u64::from(u32::MAX),
        )?;

        let is_private = sizes.is_private || sizes.slots > MOST_SHARED_SLOTS;
        let front = old.map_or(0, |old| old.front);
        let mut storage =
            Self { layout, sizes, seat: None, regions: default(), front, is_tallied: false };
        let half = layout.is_half_precision;
        if !layout.is_batched {
            storage.allocate(compute, None, &wanted, old)?;
            return Ok(storage);
        }
        let mut open = if is_private { Vec::new() } else { Slab::open(compute, half) };
        let newest = open.last().cloned();
        open.sort_by_key(|slab| !old.is_some_and(|old| old.is_in(slab)));
        for slab in &open {
            if storage.allocate(compute, Some(slab), &wanted, old)? {
                return Ok(storage);
            }
        }
        let slab = match is_private {
            true => Slab::private(compute, totals, half)?,
            false => Slab::shared(compute, totals, half, newest.as_deref())?,
        };
        let fits = storage.allocate(compute, Some(&slab), &wanted, old)?;
        assert!(fits, "a slab has room for the swarm that it was made for");
        Ok(storage)
    }

    fn is_in(&self, slab: &Arc<Slab>) -> bool {
        self.seat().is_some_and(|seat| Arc::ptr_eq(&seat.slab, slab))
    }

    /// Takes the regions from a slab, or makes buffers for them. Returns whether the slab had room.
    fn allocate(
        &mut self,
        compute: &Compute,
        slab: Option<&Arc<Slab>>,
        wanted: &[(Part, u64)],
        old: Option<&Self>,
    ) -> Result<bool, ComputeError> {
        let old = old.filter(|old| slab.is_none_or(|slab| old.is_in(slab)));
        self.regions.clear();
        self.seat = old.map_or_else(|| slab?.take_seat().map(Arc::new), |old| old.seat.clone());
        if slab.is_some() && self.seat.is_none() {
            return Ok(false);
        }
        for (index, &(part, words)) in wanted.iter().enumerate() {
            // Regions are rounded up, so one of the same length may still be laid out for other slots or channels.
            let shape = |sizes: &Sizes| (sizes.slots, sizes.attributes.count);
            let old =
                old.filter(|old| index != ATTRIBUTES || shape(&old.sizes) == shape(&self.sizes));
            let kept = old
                .and_then(|old| old.regions.get(index))
                .filter(|old| u64::from(old.len) == words);
            let len = words as u32;
            self.regions.push(match (kept, slab) {
                (Some(kept), _) => kept.clone(),
                (None, Some(slab)) => {
                    let Some(lease) = slab.lease(part, words)? else {
                        return Ok(false);
                    };
                    let (buffer, first) = (slab.buffer(part).clone(), lease.first_word());
                    Region { buffer, first, len, lease: Some(lease.into()) }
                }
                (None, None) => {
                    let first = if part == Part::Counters { Counters::WORDS as u32 } else { 0 };
                    let words = (u64::from(first) + words).try_into().unwrap_or(usize::MAX);
                    let label = format!("{} for {} particles", part.label(), self.sizes.slots);
                    Region { buffer: compute.labelled(&label, words)?, first, len, lease: None }
                }
            });
        }
        Ok(true)
    }

    pub fn seat(&self) -> Option<&Seat> {
        self.seat.as_deref()
    }

    /// The region of a part. That of the counters is the dead mask, and that of the spawn events is an empty list.
    pub fn region(&self, part: Part, side: Side) -> &Region {
        &self.regions[match part {
            Part::Counters => MASK,
            Part::Particles => PARTICLES + self.index_of(side) as usize,
            Part::Attributes => ATTRIBUTES,
            Part::Tables => TABLES,
            Part::Tallies => TALLIES,
            Part::SpawnEvents => NO_EVENTS,
        }]
    }

    /// The region of a part, on the front side if it has two.
    pub fn part(&self, part: Part) -> &Region {
        self.region(part, Side::Front)
    }

    pub fn particles(&self, side: Side) -> &Region {
        self.region(Part::Particles, side)
    }

    pub fn spawn_events(&self, sub_emitter: usize) -> &Region {
        &self.regions[EVENTS + sub_emitter]
    }

    /// The words of its [`Counters`].
    pub fn counters(&self) -> Region {
        let len = Counters::WORDS as u32;
        Region {
            first: self.seat().map_or(0, |seat| seat.index * len),
            len,
            ..self.regions[MASK].clone()
        }
    }

    fn index_of(&self, side: Side) -> u32 {
        self.front ^ u32::from(side == Side::Back)
    }

    pub fn channels(&self, side: Side) -> Channels {
        let Sizes { slots, attributes, .. } = &self.sizes;
        channels_in(&self.regions[ATTRIBUTES], self.layout, attributes, *slots, self.index_of(side))
    }

    pub fn place(&self, side: Side) -> Place {
        let Some(seat) = self.seat() else {
            return default();
        };
        let stride = particle_words(self.layout.is_half_precision) as u32;
        let first_particle = |index: u32| self.regions[PARTICLES + index as usize].first / stride;
        Place {
            swarm: seat.index,
            first_mask_word: (self.regions[MASK].first - Part::Counters.head_words()) / 4,
            first_particle: first_particle(self.index_of(side)),
            first_source: first_particle(self.index_of(side) ^ 1),
            first_table: self.regions[TABLES].first_entry(),
            first_attribute: self.regions[ATTRIBUTES].first,
            first_tally: self.regions[TALLIES].first,
            padding: 0,
        }
    }

    /// Some words of the attributes' buffer, by their indices in [`channels`](Self::channels).
    pub fn attribute_bytes(&self, words: Range<u32>) -> Result<ByteRange, ComputeError> {
        self.regions[ATTRIBUTES]
            .buffer
            .bytes("reading attributes", words.start as usize..words.end as usize)
    }

    /// The index in the attributes' buffer of the first word of the front side of a channel, unless that is [`NONE`].
    pub fn first_word_of(&self, channel: u32) -> Option<u32> {
        let Channels { first_word, channel_stride, .. } = self.channels(Side::Front);
        (channel != NONE).then(|| first_word + channel * channel_stride)
    }

    /// The first `len` words of the front side of a channel, or none if that is [`NONE`].
    pub fn channel_bytes(&self, channel: u32, len: u32) -> Result<ByteRange, ComputeError> {
        self.attribute_bytes(self.first_word_of(channel).map_or(0..0, |first| first..first + len))
    }

    pub fn memory(&self) -> SwarmMemory {
        let bytes = |regions: &[Region]| regions.iter().map(Region::size_in_bytes).sum::<u64>();
        let attribute_bytes =
            self.regions[ATTRIBUTES].size_in_bytes() + bytes(&self.regions[EVENTS..]);
        let all = bytes(&self.regions) + size_of::<Counters>() as u64;
        SwarmMemory { particle_bytes: all - attribute_bytes, tree_bytes: 0, attribute_bytes }
    }
}
