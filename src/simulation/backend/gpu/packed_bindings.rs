//! For downlevel devices, which have only four storage buffers: copies the other buffers that a kernel needs
//! into the end of the counters' buffer.

use bevy::prelude::*;

use super::{GpuParticles, part::Part, region::Region};
use crate::{
    gpu::{error::ComputeError, memory::ByteRange},
    simulation::{
        backend::step::Step,
        data::counters::{Counters, PackedOffsets},
        scene::step::DataVersion,
    },
};

const WHAT: &str = "packing bindings";

#[derive(Default)]
pub(super) struct PackedBindings {
    pub offsets: PackedOffsets,
    /// The data of shapes that was last copied in. It is large, and is copied again only if it changes.
    data: DataVersion,
    /// The id of the buffer that it was copied into.
    buffer: u64,
}

fn whole(region: &Region) -> Result<ByteRange, ComputeError> {
    region.bytes(0..region.len)
}

/// The byte of the counters' buffer at which a word of the dead mask, or an entry after those, starts.
fn offset_of(word: u32) -> u64 {
    size_of::<Counters>() as u64 + u64::from(word) * Counters::WORD_BYTES
}

impl GpuParticles {
    /// Copies in the scene, the tables, the parent's events and the feedback. Call it before a substep's
    /// dispatches, and [`unpack_feedback`](Self::unpack_feedback) after them.
    pub(super) fn pack_bindings(
        &mut self,
        step: &Step,
        is_general: bool,
    ) -> Result<(), ComputeError> {
        let scene = if is_general { step.scene.on_gpu()? } else { None };
        if !self.layout.has_packed_bindings {
            return Ok(());
        }
        let data = scene.map_or_else(default, |_| step.scene.data_version);
        let buffer = self.region(Part::Counters).buffer.allocation().id;
        let has_data = std::mem::replace(&mut self.packed.buffer, buffer) == buffer
            && self.packed.data == data;
        self.packed.data = data;
        let first_slot = step.scene.index.first_slot as usize;
        let changed = if has_data { first_slot } else { 0 }..first_slot + step.scene.entries.len();
        let sources = [
            scene.map(|scene| scene.buffer.bytes(WHAT, changed)).transpose()?,
            Some(whole(self.region(Part::Tables))?),
            self.parent_events(step).map(whole).transpose()?,
            step.sink.and_then(|sink| sink.bytes()).transpose()?,
        ];

        let mut end = self.capacity().div_ceil(Counters::WORD_SLOTS);
        let starts @ [scene, tables, parent_events, feedback] = sources.each_ref().map(|source| {
            let start = end;
            let bytes = source.as_ref().map_or(0, |source| source.offset + source.size);
            end += bytes.div_ceil(Counters::WORD_BYTES) as u32;
            start
        });
        self.packed.offsets = PackedOffsets { scene, tables, parent_events, feedback };
        let counters = &self.region(Part::Counters).buffer;
        if counters.size_in_bytes() < offset_of(end) {
            self.compute.resize(counters, offset_of(end + end / 4) as usize / 4)?;
        }
        for (source, start) in sources.into_iter().zip(starts) {
            if let Some(source) = source {
                let offset = offset_of(start) + source.offset;
                self.compute.copy_bytes(source, counters.allocation(), offset);
            }
        }
        Ok(())
    }

    /// Copies the feedback back into the buffer that all swarms share.
    pub(super) fn unpack_feedback(&self, step: &Step) {
        let sink = step.sink.filter(|_| self.layout.has_packed_bindings);
        if let Some(Ok(shared)) = sink.and_then(|sink| sink.bytes()) {
            let packed = ByteRange {
                allocation: self.region(Part::Counters).buffer.allocation(),
                offset: offset_of(self.packed.offsets.feedback),
                size: shared.size,
            };
            self.compute.copy_bytes(packed, shared.allocation, 0);
        }
    }
}
