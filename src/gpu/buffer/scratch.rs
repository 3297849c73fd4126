//! Temporary buffers that the ready-made operations share.

use std::{ops::Deref, sync::Mutex};

use super::GpuBuffer;
use crate::gpu::{command::Command, context::Compute, error::ComputeError, lock};

/// A buffer that was not needed for this many frames is freed.
const IDLE_FRAMES: u32 = 60;
const LEAST_WORDS: usize = 64;

/// The buffers that no operation is recording with, and the frames that each has rested.
#[derive(Default)]
pub(in crate::gpu) struct ScratchPool(Mutex<Vec<(GpuBuffer<u32>, u32)>>);

impl ScratchPool {
    pub fn age(&self) {
        lock(&self.0).retain_mut(|(_, idle)| {
            *idle += 1;
            *idle < IDLE_FRAMES
        });
    }
}

/// Words with any contents. The next operation may have them as soon as this is dropped, because
/// its commands will run after those that were queued meanwhile.
pub(crate) struct Scratch<'a> {
    compute: &'a Compute,
    buffer: GpuBuffer<u32>,
}

impl Compute {
    /// Lends at least `words` words, and enough to bind as an array of anything.
    pub(crate) fn scratch(&self, words: usize) -> Result<Scratch<'_>, ComputeError> {
        let (words, pool) = (words.max(LEAST_WORDS), self.part::<ScratchPool>());
        let pool = &mut *lock(&pool.0);
        pool.retain(|(buffer, _)| buffer.allocation().confirmation.refusal().is_none());
        let most = (self.capabilities().limits.max_storage_buffer_binding_size / 4) as usize;
        let rounded = words.next_multiple_of((words.next_power_of_two() / 16).max(LEAST_WORDS));
        let new_len = rounded.min(most).max(words);
        // A browser may yet refuse a large buffer, which must not take small work down with it.
        let suits = |buffer: &GpuBuffer<u32>| {
            buffer.len() >= words
                && (buffer.len() <= new_len || buffer.allocation().confirmation.is_given())
        };
        let fitting = pool.iter().enumerate().filter(|(_, (buffer, _))| suits(buffer));
        let buffer = match fitting.min_by_key(|(_, (buffer, _))| buffer.len()) {
            Some((index, _)) => pool.swap_remove(index).0,
            None => self.labelled("scratch", new_len)?,
        };
        self.push(Command::Reuse(buffer.allocation()));
        Ok(Scratch { compute: self, buffer })
    }
}

impl Deref for Scratch<'_> {
    type Target = GpuBuffer<u32>;

    fn deref(&self) -> &Self::Target {
        &self.buffer
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        lock(&self.compute.part::<ScratchPool>().0).push((self.buffer.clone(), 0));
    }
}
