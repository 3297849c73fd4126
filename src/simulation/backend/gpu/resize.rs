//! Grows and shrinks a swarm's memory, and moves its particles into the new.

use super::{
    GpuParticles,
    attributes::AttributeOffsets,
    job::Side,
    kernels::{PACK_TRAILS, RENUMBER_INSTANCES},
    part::Part,
    storage::{Sizes, Storage},
};
use crate::{
    effect::Effect,
    gpu::{
        context::Compute, error::ComputeError, kernel::compose::GROUP_SIZE, lock, record::Record,
    },
    octree::build::OctreeBuilder,
    simulation::{
        backend::layout::ParticleLayout,
        compiled::effect::CompiledEffect,
        data::{
            NONE, attributes::Attribute, particle::particle_words, spawn::SpawnEvent, tally::Tally,
        },
        emit::frame_input::FrameInput,
    },
};

/// A swarm shrinks once it has needed less than a quarter of its slots for this many frames.
const ROOMY_FRAMES: u32 = 120;
/// The channels that a swarm may still add: an instance, a tint, an orientation, a mass and the high word of the
/// serial number.
const LATE_CHANNELS: u32 = 9;
/// A swarm that was refused more slots asks again after this many frames.
const REFUSED_FRAMES: u32 = 120;

/// The device has lately refused a swarm more slots than these.
#[derive(Clone, Copy)]
pub(super) struct Refusal {
    slots: u32,
    frames_left: u32,
}

/// The length of a region that is `len` long and must hold `needed`. It changes seldom, and only by large factors.
pub(super) fn resized(len: u32, needed: u32, least: u32) -> u32 {
    let is_suitable = (needed.max(least)..=needed.saturating_mul(8).max(16 * least)).contains(&len);
    if is_suitable { len } else { needed.saturating_mul(2).max(least).next_multiple_of(least) }
}

/// An octree for this many slots, whose depth does not depend on them.
pub(super) fn new_tree(
    compute: &Compute,
    layout: ParticleLayout,
    slots: u32,
) -> Result<OctreeBuilder, ComputeError> {
    let tree = OctreeBuilder::new(compute, slots)?.with_depth_for(layout.capacity);
    if layout.has_gravity { tree.with_moments(compute) } else { Ok(tree) }
}

impl GpuParticles {
    /// The most particles that the device has room for in this swarm.
    pub fn most_slots(&self, effect: &Effect) -> u32 {
        let limits = &self.compute.capabilities().limits;
        let words = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) / 4;
        let sides = if self.layout.is_batched { 2 } else { 1 };
        let particle = sides * particle_words(self.layout.is_half_precision) as u32;
        let channels = self.storage().sizes.attributes.count + LATE_CHANNELS;
        let attributes = AttributeOffsets::of(self.layout).words_per_slot(channels);
        let events = (SpawnEvent::WORDS + 1) * effect.sub_emitters.len();
        let widest = particle.max(attributes).max(events as u32);
        let slots = (words.min(u32::MAX.into()) as u32 / widest)
            .min(self.refusal.map_or(u32::MAX, |refusal| refusal.slots));
        slots.max(self.capacity())
    }

    /// Whether it has memory to give up, so that its frames cannot be skipped even while it is empty.
    pub fn may_shrink(&self, compiled: &CompiledEffect) -> bool {
        let is_roomy = self.layout.grows && self.capacity() > compiled.usual_particles;
        is_roomy
            || self.frame.instances > 0
            || self.storage().seat().is_some_and(|seat| seat.slab.is_closed())
    }

    /// The slots that a growing swarm should have for a frame.
    fn slots_for(&mut self, compiled: &CompiledEffect, input: &FrameInput) -> u32 {
        let (slots, needed) = (self.capacity(), input.most_particles.max(self.bound()));
        let is_roomy = needed <= slots / 4 && slots > compiled.usual_particles;
        self.roomy_frames = if is_roomy { self.roomy_frames + 1 } else { 0 };
        // An octree is lost in the move, and only a step builds it again.
        let can_move = self.tree.is_none() || !input.steps.is_empty() || needed == 0;
        if (needed > slots || self.roomy_frames > ROOMY_FRAMES) && can_move {
            let most = if input.instances > 1 {
                input.limit
            } else {
                input.limit.min(self.layout.capacity)
            };
            needed.saturating_mul(2).max(compiled.usual_particles).min(most).max(needed)
        } else {
            slots
        }
    }

    /// Makes room for all that a frame needs, and gives up room that has long been spare.
    pub(super) fn fit_frame(
        &mut self,
        compiled: &CompiledEffect,
        input: &FrameInput,
    ) -> Result<(), ComputeError> {
        self.refusal = self
            .refusal
            .and_then(|old| Some(Refusal { frames_left: old.frames_left.checked_sub(1)?, ..old }));
        let slots =
            if self.layout.grows { self.slots_for(compiled, input) } else { self.capacity() };
        let storage = self.storage();
        let old = &storage.sizes;
        let effect_entries = compiled.table_entries;
        let spare_entries = old.table_entries.saturating_sub(effect_entries);
        let table_entries = effect_entries + resized(spare_entries, input.entries.len() as u32, 8);
        let tally_words =
            resized(old.tally_words, input.instances * Tally::WORDS as u32, GROUP_SIZE);
        let attributes =
            old.attributes.with_all(Attribute::for_frame(compiled, input), self.layout);
        let must_leave = storage.seat().is_some_and(|seat| seat.slab.is_closed());
        let is_same =
            (slots, table_entries, tally_words) == (old.slots, old.table_entries, old.tally_words);
        if is_same && attributes.is_none() && !must_leave {
            return Ok(());
        }
        let attributes = attributes.unwrap_or_else(|| old.attributes.clone());
        let sizes = Sizes { slots, table_entries, tally_words, attributes, ..old.clone() };
        self.refit(sizes.clone()).or_else(|error| {
            // A swarm that cannot grow keeps its particles, and thins its births.
            if slots <= self.capacity() {
                return Err(error);
            }
            self.compute.report(error);
            self.refusal = Some(Refusal { slots: self.capacity(), frames_left: REFUSED_FRAMES });
            self.refit(Sizes { slots: self.capacity(), ..sizes })
        })
    }

    pub(super) fn refit(&mut self, sizes: Sizes) -> Result<(), ComputeError> {
        let has_new_tree = self.layout.has_tree && sizes.slots != self.capacity();
        let tree =
            has_new_tree.then(|| new_tree(&self.compute, self.layout, sizes.slots)).transpose()?;
        *self.storage_mut() = self.moved(sizes)?;
        self.tree = tree.or(self.tree.take());
        self.roomy_frames = 0;
        Ok(())
    }

    /// Gives the swarm buffers that no other shares, unless it has them.
    pub fn move_out(&self) -> Result<(), ComputeError> {
        // Systems that only read swarms may run at the same time.
        let _alone = lock(&self.moving_out);
        let storage = self.storage();
        if storage.seat().is_some_and(|seat| seat.slab.is_shared) {
            _ = self
                .moved_out
                .set(self.moved(Sizes { is_private: true, ..storage.sizes.clone() })?.into());
            self.dispatch_jobs();
        }
        Ok(())
    }

    /// New memory of these sizes, with the swarm's contents in it.
    fn moved(&self, sizes: Sizes) -> Result<Storage, ComputeError> {
        let (compute, old) = (&self.compute, self.storage());
        old.seat().inspect(|seat| seat.catch_up());
        let new = Storage::new(compute, self.layout, sizes, Some(old))?;
        let is_new = |part| !new.part(part).is_same_as(old.part(part));
        if is_new(Part::Attributes) {
            self.move_attributes(&new)?;
        }
        if !new.counters().is_same_as(&old.counters()) {
            new.counters().copy_from(compute, old.counters().bytes(0..old.counters().len)?, 0)?;
        }
        if is_new(Part::Counters) {
            let (from, to) = (old.part(Part::Counters), new.part(Part::Counters));
            to.clear_if_used(compute)?;
            to.copy_from(
                compute,
                from.bytes(0..if self.bound() > 0 { from.len.min(to.len) } else { 0 })?,
                0,
            )?;
        }
        if is_new(Part::Particles) {
            let words = self.bound() * particle_words(self.layout.is_half_precision) as u32;
            new.part(Part::Particles).copy_from(
                compute,
                old.part(Part::Particles).bytes(0..words)?,
                0,
            )?;
        }
        if is_new(Part::SpawnEvents) && self.layout.is_sub_emitter {
            new.part(Part::SpawnEvents).clear_if_used(compute)?;
        }
        if is_new(Part::Tables) {
            self.tables.write_all(compute, new.part(Part::Tables))?;
        }
        Ok(new)
    }

    fn move_attributes(&self, new: &Storage) -> Result<(), ComputeError> {
        let (compute, old, len) = (&self.compute, self.storage(), self.bound());
        let (from, to) = (old.channels(Side::Front), new.channels(Side::Front));
        let region = new.part(Part::Attributes);
        let copy = |source, first: u32| region.copy_from(compute, source, first - region.first);
        if len > 0 && to.count > from.count {
            region.clear_if_used(compute)?;
        }
        if from.trail_points > 0 && self.requested > 0 {
            let words = len as usize * from.trail_stride as usize;
            let packed = compute.scratch(words)?;
            self.job(self.build(PACK_TRAILS), len.div_ceil(GROUP_SIZE).max(1)).run_now(
                |dispatch| {
                    dispatch
                        .uniform("has_gaps", u32::from(self.has_gaps))
                        .bind("packed_trails", &*packed)
                },
            )?;
            copy(packed.bytes("moving trails", 0..words)?, to.first_trail)?;
        }
        if from.accelerations != NONE {
            copy(
                old.attribute_bytes(from.accelerations..from.accelerations + 3 * len)?,
                to.accelerations,
            )?;
        }
        (0..from.count).try_for_each(|channel| {
            copy(old.channel_bytes(channel, len)?, to.first_word + channel * to.channel_stride)
        })
    }

    /// Gives each particle the new index of its instance.
    pub(super) fn renumber(&mut self, new_indices: &[u32]) -> Result<(), ComputeError> {
        self.storage_mut().is_tallied = false;
        let table = self.compute.scratch(new_indices.len())?;
        self.compute.write(&table, 0, new_indices)?;
        self.job(self.build(RENUMBER_INSTANCES), self.bound().div_ceil(GROUP_SIZE))
            .run_now(|dispatch| dispatch.bind("new_indices", &*table))
    }
}
