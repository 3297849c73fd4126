//! Copies all particles of a swarm from the GPU to the CPU, and puts such a copy back. It also moves them with the
//! world's origin.

use bevy::prelude::*;

use super::{
    GpuParticles,
    kernels::SHIFT,
    part::Part,
    resize::new_tree,
    storage::{Sizes, Storage},
};
use crate::{
    gpu::{
        command::Command, context::Compute, error::ComputeError, journal::Journal,
        kernel::compose::GROUP_SIZE, layout::decode_one, memory::ByteRange, record::Record,
    },
    octree::nodes::KeySpace,
    readback::request::ReadRequest,
    simulation::{
        backend::{
            attribute_layout::AttributeLayout,
            layout::ParticleLayout,
            saved::{SavedParticles, stays},
        },
        compiled::effect::CompiledEffect,
        data::{
            NONE,
            attributes::Attribute,
            counters::Counters,
            particle::{decode_particles, encode_particles, particle_words},
            stored_attributes::StoredAttributes,
        },
    },
};

// The indices of a swarm's segments. Its channels follow.
const COUNTERS: usize = 0;
const MASK: usize = 1;
const PARTICLES: usize = 2;
const KEY_SPACE: usize = 3;
const TRAILS: usize = 5;
const ACCELERATIONS: usize = 6;
pub(super) const FIRST_CHANNEL: usize = 7;

/// The dead mask of some slots, as `count_dead` and `scan_pages` leave it.
fn dead_mask(saved: &SavedParticles) -> Vec<u32> {
    let (mut before, mut before_page) = (0, 0);
    let words = saved.particles.chunks(Counters::WORD_SLOTS as usize).zip(0_u32..).flat_map(
        |(particles, index)| {
            let dead = particles
                .iter()
                .rev()
                .fold(0_u32, |bits, particle| bits << 1 | u32::from(!stays(particle)));
            if (index * Counters::WORD_SLOTS).is_multiple_of(Counters::PAGE_SLOTS) {
                before_page = before;
            }
            before += dead.count_ones();
            [0, dead, before - dead.count_ones() - before_page, before_page]
        },
    );
    words.collect()
}

/// Makes sense of the bytes of a swarm's segments.
fn decode(
    bytes: &[&[u8]],
    layout: ParticleLayout,
    attributes: &AttributeLayout,
    stored: &StoredAttributes,
) -> SavedParticles {
    let counters: Counters = bytemuck::pod_read_unaligned(bytes[COUNTERS]);
    let len = counters.len as usize;
    let words = |segment: usize, count: usize| {
        bytemuck::pod_collect_to_vec::<_, u32>(
            &bytes[segment][..bytes[segment].len().min(4 * count)],
        )
    };
    let mut particles = Vec::new();
    decode_particles(
        &bytes[PARTICLES][..4 * len * particle_words(layout.is_half_precision)],
        layout.is_half_precision,
        &mut particles,
    );
    let mut saved = SavedParticles {
        counters: counters.save(),
        particles: particles.into_iter().map(bytemuck::cast).collect(),
        accelerations: bytemuck::pod_collect_to_vec(&words(ACCELERATIONS, 3 * len)),
        key_space: layout.has_tree.then(|| decode_one::<KeySpace>(bytes[KEY_SPACE]).cube()),
        ..default()
    };
    for (attribute, channels) in attributes.iter(layout) {
        let channels: Vec<_> =
            channels.map(|channel| words(FIRST_CHANNEL + channel as usize, len)).collect();
        match attribute {
            Attribute::Trail => {
                let (stride, rings) =
                    (3 * layout.trail_points as usize, words(TRAILS, usize::MAX / 4));
                saved.trails.resize(stride * len, 0);
                // Only the living have a ring.
                for ((trail, &ring), _) in saved
                    .trails
                    .chunks_mut(stride)
                    .zip(&channels[0])
                    .zip(&saved.particles)
                    .filter(|(_, own)| stays(own))
                {
                    trail.copy_from_slice(&rings[ring as usize * stride..][..stride]);
                }
            }
            Attribute::Custom => {
                let numbers = stored.addresses.iter().map(|address| {
                    channels[address.channel as usize]
                        .iter()
                        .map(|&word| address.part.load(word))
                        .collect()
                });
                saved.attributes.push((attribute, numbers.collect()));
            }
            _ => saved.attributes.push((attribute, channels)),
        }
    }
    saved
}

impl GpuParticles {
    /// The parts of its memory that hold the state of its first `len` slots.
    pub(super) fn segments(&self, len: u32) -> Result<Vec<ByteRange>, ComputeError> {
        let (storage, channels) = (self.storage(), self.channels());
        let (attributes, none) = (self.region(Part::Attributes), 0..0);
        let trail_words = if channels.trail_points > 0 && len > 0 {
            channels.capacity * channels.trail_stride
        } else {
            0
        };
        let queue_words = if trail_words > 0 { channels.first_trail - attributes.first } else { 0 };
        let accelerations = if channels.accelerations == NONE {
            none.clone()
        } else {
            channels.accelerations..channels.accelerations + 3 * len
        };
        let own = [
            storage.counters().bytes(0..Counters::WORDS as u32),
            self.region(Part::Counters)
                .bytes(0..len.div_ceil(Counters::WORD_SLOTS) * Counters::WORD_BYTES as u32 / 4),
            self.region(Part::Particles)
                .bytes(0..len * particle_words(self.layout.is_half_precision) as u32),
            self.tree.as_ref().map_or_else(
                || attributes.bytes(none),
                |tree| tree.key_space.bytes("saving", 0..1),
            ),
            attributes.bytes(0..queue_words),
            attributes.bytes(queue_words..queue_words + trail_words),
            storage.attribute_bytes(accelerations),
        ];
        own.into_iter()
            .chain((0..channels.count).map(|channel| storage.channel_bytes(channel, len)))
            .collect()
    }

    /// Lets a slab dispatch the jobs that its memory is yet to show.
    pub(super) fn catch_up(&self) {
        self.storage().seat().inspect(|seat| seat.catch_up());
    }

    pub fn save(
        &self,
        compiled: &CompiledEffect,
        journal: &Journal,
        receive: impl FnOnce(&mut World, Option<SavedParticles>) + Send + 'static,
    ) -> Result<(), ComputeError> {
        self.catch_up();
        let (layout, attributes, stored) =
            (self.layout, self.storage().sizes.attributes.clone(), compiled.attributes.clone());
        ReadRequest::Gpu(&self.compute, self.segments(self.bound())?).send(
            journal,
            move |world, bytes| {
                receive(world, bytes.map(|bytes| decode(bytes, layout, &attributes, &stored)))
            },
        );
        Ok(())
    }

    /// Gets memory for other particles, which fill `len` slots, and gives up those that it has. Nothing changes if that fails.
    pub(super) fn start_over(
        &mut self,
        slots: u32,
        attributes: AttributeLayout,
        len: u32,
    ) -> Result<(), ComputeError> {
        self.catch_up();
        let (compute, old) = (&self.compute, self.storage());
        let tree = (self.layout.has_tree && slots != self.capacity())
            .then(|| new_tree(compute, self.layout, slots))
            .transpose()?;
        let new = Storage::new(
            compute,
            self.layout,
            Sizes { slots, attributes, ..old.sizes.clone() },
            Some(old),
        )?;
        self.tables.write_all(compute, new.part(Part::Tables))?;
        for part in [Part::Counters, Part::SpawnEvents].map(|part| new.part(part)) {
            compute.push(Command::Clear(part.bytes(0..part.len)?));
        }
        *self.storage_mut() = new;
        self.tree = tree.or(self.tree.take());
        self.tree.iter_mut().for_each(|tree| tree.keeps_key_space = true);
        // Counts from before, which are on their way back, then tighten nothing.
        self.known_gone = self.requested;
        self.requested += u64::from(len);
        self.roomy_frames = 0;
        Ok(())
    }

    /// Readies the counters for building the octree again with no pass before. That takes the slots which the last pass filled, and the
    /// dead among those have gone since.
    pub(super) fn forget_filled(&self) -> Result<(), ComputeError> {
        let counters = self.storage().counters();
        let len = counters.bytes(Counters::LEN_WORD..Counters::LEN_WORD + 1)?;
        if self.layout.has_tree { counters.copy_from(&self.compute, len, 0) } else { Ok(()) }
    }

    pub fn restore(
        &mut self,
        compiled: &CompiledEffect,
        saved: &SavedParticles,
    ) -> Result<(), ComputeError> {
        let (len, layout) = (saved.particles.len() as u32, self.layout);
        let attributes = layout.attributes().chain(saved.attributes.iter().map(|(own, _)| *own));
        let attributes =
            AttributeLayout::default().with_all(attributes, layout).unwrap_or_default();
        self.start_over(self.capacity().max(len), attributes.clone(), len)?;
        let earlier = saved.counters.totals.serial.saturating_sub(self.requested);
        (self.requested, self.known_gone, self.has_gaps) =
            (self.requested + earlier, self.known_gone + earlier, true);

        let (compute, segments) = (&self.compute, self.segments(len)?);
        let write =
            |segment: usize, words: &[u32]| write_segment(compute, &segments[segment], words);
        write(COUNTERS, bytemuck::cast_slice(&[Counters::restored(len, saved.counters)]))?;
        write(MASK, &dead_mask(saved))?;
        write(
            PARTICLES,
            &encode_particles(
                saved.particles.iter().map(|&own| bytemuck::cast(own)),
                layout.is_half_precision,
            ),
        )?;
        write(ACCELERATIONS, bytemuck::cast_slice(&saved.accelerations))?;
        if let Some((tree, cube)) = self.tree.as_ref().zip(saved.key_space) {
            compute.write(&tree.key_space, 0, &[KeySpace::of_cube(cube)])?;
        }
        for (attribute, channels) in attributes.iter(layout) {
            let given = saved
                .attributes
                .iter()
                .find(|(own, _)| *own == attribute)
                .map_or(&[][..], |(_, channels)| channels);
            let mut own = vec![vec![0; len as usize]; channels.len()];
            match attribute {
                Attribute::Trail => {
                    let living = saved
                        .particles
                        .iter()
                        .zip(saved.trails.chunks(3 * layout.trail_points as usize))
                        .enumerate()
                        .filter(|(_, own)| stays(own.0));
                    (0..).zip(living.clone()).for_each(|(ring, (slot, _))| own[0][slot] = ring);
                    write(
                        TRAILS,
                        &living.flat_map(|(_, (_, trail))| trail).copied().collect::<Vec<_>>(),
                    )?;
                }
                Attribute::Custom => {
                    for (address, numbers) in compiled.attributes.addresses.iter().zip(given) {
                        own[address.channel as usize]
                            .iter_mut()
                            .zip(numbers)
                            .for_each(|(word, &bits)| address.part.save(word, bits));
                    }
                }
                _ => own.iter_mut().zip(given).for_each(|(own, given)| own.copy_from_slice(given)),
            }
            channels
                .zip(own)
                .try_for_each(|(channel, words)| write(FIRST_CHANNEL + channel as usize, &words))?;
        }
        Ok(())
    }

    pub fn shift(&mut self, offset: Vec3, are_carried: &[u32]) -> Result<(), ComputeError> {
        self.storage_mut().is_tallied = false;
        self.forget_filled()?;
        let table = self.compute.scratch(are_carried.len())?;
        self.compute.write(&table, 0, are_carried)?;
        self.job(self.build(SHIFT), self.bound().div_ceil(GROUP_SIZE)).run_now(|dispatch| {
            dispatch.uniform("offset", offset.extend(0.0)).bind("are_carried", &*table)
        })
    }
}

/// Writes some words over the start of a segment.
fn write_segment(
    compute: &Compute,
    segment: &ByteRange,
    words: &[u32],
) -> Result<(), ComputeError> {
    let staged = compute.scratch(words.len())?;
    compute.write(&staged, 0, words)?;
    compute.copy_bytes(
        staged.bytes("a restore", 0..words.len())?,
        segment.allocation.clone(),
        segment.offset,
    );
    Ok(())
}
