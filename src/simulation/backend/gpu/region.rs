//! Some words of GPU memory that one swarm holds: a buffer of its own, or a range of a slab's.

use std::{ops::Range, sync::Arc};

use super::slab::Lease;
use crate::gpu::{
    buffer::GpuBuffer, command::Command, context::Compute, error::ComputeError, memory::ByteRange,
};

/// Clones share the memory, which is freed when the last is dropped.
#[derive(Clone)]
pub(crate) struct Region {
    pub buffer: GpuBuffer<u32>,
    /// The index of its first word in the buffer.
    pub first: u32,
    /// In words.
    pub len: u32,
    pub(super) lease: Option<Arc<Lease>>,
}

impl Region {
    /// The index of its first entry in the buffer.
    pub fn first_entry(&self) -> u32 {
        self.first / 4
    }

    pub fn size_in_bytes(&self) -> u64 {
        4 * u64::from(self.len)
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.first == other.first && self.buffer.allocation().id == other.buffer.allocation().id
    }

    /// The bytes of some of its words, counted from its first.
    pub fn bytes(&self, words: Range<u32>) -> Result<ByteRange, ComputeError> {
        let [start, end] = [words.start, words.end].map(|word| self.first as usize + word as usize);
        self.buffer.bytes("work on a swarm's memory", start..end)
    }

    /// Zeroes a new region. A buffer of its own is zeroed already, but a slab's range has what its last swarm left.
    pub(super) fn clear_if_used(&self, compute: &Compute) -> Result<(), ComputeError> {
        if self.lease.is_some() {
            compute.push(Command::Clear(self.bytes(0..self.len)?));
        }
        Ok(())
    }

    /// Copies bytes over its words from `first` on.
    pub(super) fn copy_from(
        &self,
        compute: &Compute,
        source: ByteRange,
        first: u32,
    ) -> Result<(), ComputeError> {
        let words = (source.size / 4) as u32;
        let target = self.bytes(first..first + words)?;
        if source.allocation.id != target.allocation.id {
            compute.copy_bytes(source, target.allocation, target.offset);
        } else if words > 0 {
            // A buffer cannot be copied into itself.
            let between = compute.scratch(words as usize)?;
            compute.copy_bytes(source, between.allocation(), 0);
            compute.copy_bytes(
                between.bytes("a move", 0..words as usize)?,
                target.allocation,
                target.offset,
            );
        }
        Ok(())
    }
}
