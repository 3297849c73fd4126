//! Temporary buffers that the ready-made operations share.

use std::{ops::Deref, sync::Mutex};

use super::GpuBuffer;
use crate::gpu::{
    command::Command, context::Compute, error::ComputeError, held_up::is_apart, lock,
};

/// A buffer that was not needed for this many frames is freed.
const IDLE_FRAMES: u32 = 60;
const LEAST_WORDS: usize = 64;
/// A buffer is lent for work that needs at least this fraction of it.
const MOST_EXCESS: usize = 4;

struct IdleBuffer {
    buffer: GpuBuffer<u32>,
    /// The frames since its last use.
    idle_frames: u32,
    /// It serves only work that is [held up](crate::gpu::held_up).
    is_apart: bool,
}

/// The scratch buffers that no operation is recording with.
#[derive(Default)]
pub(in crate::gpu) struct ScratchPool(Mutex<Vec<IdleBuffer>>);

impl ScratchPool {
    /// Counts a frame, and frees the buffers that have been idle for too long.
    pub fn age(&self) {
        lock(&self.0).retain_mut(|idle| {
            idle.idle_frames += 1;
            idle.idle_frames < IDLE_FRAMES
        });
    }
}

/// A temporary buffer with undefined contents. The next operation may have it as soon as this is
/// dropped, because that operation's commands will run after those that were queued meanwhile.
pub(crate) struct Scratch<'a> {
    compute: &'a Compute,
    buffer: GpuBuffer<u32>,
    is_apart: bool,
}

impl Compute {
    /// Lends at least `words` words, and enough to bind as an array of anything.
    pub(crate) fn scratch(&self, words: usize) -> Result<Scratch<'_>, ComputeError> {
        let words = words.max(LEAST_WORDS);
        let pool = self.module_state::<ScratchPool>();
        let pool = &mut *lock(&pool.0);
        pool.retain(|idle| idle.buffer.allocation().confirmation.refusal().is_none());
        let most = (self.capabilities().limits.max_storage_buffer_binding_size / 4) as usize;
        let rounded = words.next_multiple_of((words.next_power_of_two() / 16).max(LEAST_WORDS));
        let new_len = rounded.min(most).max(words);
        // Small work must not keep a large buffer alive. A browser may yet refuse one, which must not take small work
        // down with it.
        let suits = |buffer: &GpuBuffer<u32>| {
            (words..=MOST_EXCESS * new_len).contains(&buffer.len())
                && (buffer.len() <= new_len || buffer.allocation().confirmation.is_given())
        };
        let fitting = pool
            .iter()
            .enumerate()
            .filter(|(_, idle)| idle.is_apart == is_apart() && suits(&idle.buffer));
        let buffer = match fitting.min_by_key(|(_, idle)| idle.buffer.len()) {
            Some((index, _)) => pool.swap_remove(index).buffer,
            None => self.labelled("scratch", new_len)?,
        };
        self.push(Command::Reuse(buffer.allocation()));
        Ok(Scratch { compute: self, buffer, is_apart: is_apart() })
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
        let idle =
            IdleBuffer { buffer: self.buffer.clone(), idle_frames: 0, is_apart: self.is_apart };
        lock(&self.compute.module_state::<ScratchPool>().0).push(idle);
    }
}
