//! For devices with four storage buffers: copies what a kernel needs besides into the end of the ledger.

use bevy::prelude::*;

use super::{Pool, types::Ledger};
use crate::{
    gpu::{buffer::GpuBuffer, error::ComputeError, layout::stride, memory::ByteRange},
    simulation::{scene::Terrains, step::Step},
};

const WHAT: &str = "filling an annex";

#[derive(Default)]
pub(super) struct Annex {
    /// As in `ledger.wgsl`: the words at which the scene, the tables, the inbox and the reports start.
    pub starts: UVec4,
    /// Those that it holds.
    terrains: Terrains,
}

fn whole(buffer: &GpuBuffer<UVec4>) -> Result<ByteRange, ComputeError> {
    buffer.bytes(WHAT, 0..buffer.len())
}

fn offset_of(word: u32) -> u64 {
    stride::<Ledger>() as u64 + u64::from(word) * Ledger::WORD_BYTES
}

impl Pool {
    /// Call it before a substep's dispatches, and [`empty_annex`](Self::empty_annex) after.
    pub(super) fn fill_annex(&mut self, step: &Step, is_general: bool) -> Result<(), ComputeError> {
        let scene = if is_general { step.scene.on_gpu()? } else { None };
        if !self.layout.has_annex {
            return Ok(());
        }
        let (first_slot, terrains) = scene.map_or_else(default, |_| {
            (step.scene.index.first_slot as usize, step.scene.terrains.clone())
        });
        let known = if std::mem::replace(&mut self.annex.terrains, terrains.clone()) == terrains {
            first_slot
        } else {
            0
        };
        let parts = [
            scene
                .map(|scene| scene.buffer.bytes(WHAT, known..first_slot + step.scene.entries.len()))
                .transpose()?,
            Some(whole(&self.tables.buffer)?),
            self.inbox(step).map(whole).transpose()?,
            step.outlet.and_then(|outlet| outlet.bytes()).transpose()?,
        ];
        let mut end = self.layout.capacity.div_ceil(Ledger::WORD_SLOTS);
        self.annex.starts = UVec4::from_array(parts.each_ref().map(|part| {
            let start = end;
            end += part
                .as_ref()
                .map_or(0, |part| (part.offset + part.size).div_ceil(Ledger::WORD_BYTES) as u32);
            start
        }));
        if self.ledger.size_in_bytes() < offset_of(end) {
            let grown = self.compute.with_tail("swarm ledger", 1, offset_of(end + end / 4))?;
            self.compute.copy_bytes(
                ByteRange::whole(&self.ledger.allocation()),
                grown.allocation(),
                0,
            );
            self.ledger = grown;
        }
        for (part, start) in parts.into_iter().zip(self.annex.starts.to_array()) {
            part.into_iter().for_each(|part| {
                let offset = offset_of(start) + part.offset;
                self.compute.copy_bytes(part, self.ledger.allocation(), offset);
            });
        }
        Ok(())
    }

    /// Copies the reports back.
    pub(super) fn empty_annex(&self, step: &Step) {
        if let Some(Ok(reports)) =
            step.outlet.filter(|_| self.layout.has_annex).and_then(|outlet| outlet.bytes())
        {
            let own = ByteRange {
                allocation: self.ledger.allocation(),
                offset: offset_of(self.annex.starts.w),
                size: reports.size,
            };
            self.compute.copy_bytes(own, reports.allocation, 0);
        }
    }
}
