//! One staging buffer, and a copy's place in it.

use std::sync::{Arc, Mutex};

use crate::gpu::{
    error::ComputeError,
    lock,
    memory::{Allocation, Allocator, ByteRange, Purpose},
};

#[derive(Clone, Debug, PartialEq, Eq)]
enum State {
    Unmapped,
    /// The GPU has yet to finish the copies.
    Mapping,
    Mapped,
    Failed(String),
}

/// A buffer that the GPU copies into and the CPU then maps.
#[derive(Debug)]
pub(super) struct Chunk {
    allocation: Arc<Allocation>,
    state: Arc<Mutex<State>>,
    /// Lets tests make completions late and out of order.
    #[cfg(test)]
    pub held_back: std::sync::atomic::AtomicBool,
}

impl Chunk {
    pub fn new(allocator: &Allocator, size: u64) -> Result<Arc<Self>, ComputeError> {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let allocation = allocator.allocate("readback", size, usage, Purpose::Staging)?;
        Ok(Arc::new(Self {
            allocation,
            state: Arc::new(Mutex::new(State::Unmapped)),
            #[cfg(test)]
            held_back: false.into(),
        }))
    }

    pub fn size(&self) -> u64 {
        self.allocation.buffer.size()
    }

    /// Makes it ready for new copies, once nothing looks at the old ones.
    pub fn reset(&self) {
        if std::mem::replace(&mut *lock(&self.state), State::Unmapped) == State::Mapped {
            self.allocation.buffer.unmap();
        }
    }
}

/// Where the bytes of one [`ByteRange`] land.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub chunk: Arc<Chunk>,
    pub offset: u64,
    pub size: u64,
}

impl Part {
    /// Encodes the copy, and has the chunk mapped once its submission is done.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder, source: &ByteRange) {
        let target = &self.chunk.allocation.buffer;
        encoder.copy_buffer_to_buffer(
            &source.allocation.buffer,
            source.offset,
            target,
            self.offset,
            self.size,
        );
        if std::mem::replace(&mut *lock(&self.chunk.state), State::Mapping) == State::Unmapped {
            let state = self.chunk.state.clone();
            encoder.map_buffer_on_submit(target, wgpu::MapMode::Read, .., move |result| {
                *lock(&state) = result
                    .map_or_else(|error| State::Failed(error.to_string()), |()| State::Mapped);
            });
        }
    }

    pub fn is_mapping(&self) -> bool {
        *lock(&self.chunk.state) == State::Mapping
    }

    pub fn has_arrived(&self) -> bool {
        #[cfg(test)]
        if self.chunk.held_back.load(std::sync::atomic::Ordering::Relaxed) {
            return false;
        }
        matches!(*lock(&self.chunk.state), State::Mapped | State::Failed(_))
    }
}

/// Calls `read` with the bytes of `parts`, which have all arrived.
pub(super) fn with_bytes<R>(
    parts: &[Part],
    read: impl FnOnce(Result<&[&[u8]], ComputeError>) -> R,
) -> R {
    let mut views = Vec::new();
    for part in parts {
        let state = lock(&part.chunk.state).clone();
        let message = match state {
            State::Mapped => {
                let range = part.offset..part.offset + part.size;
                views.push(
                    (part.size > 0).then(|| part.chunk.allocation.buffer.get_mapped_range(range)),
                );
                continue;
            }
            State::Failed(message) => message,
            State::Unmapped | State::Mapping => "the copy did not finish".into(),
        };
        return read(Err(ComputeError::Device { what: "a readback".into(), message }));
    }
    read(Ok(&views.iter().map(|view| view.as_deref().unwrap_or_default()).collect::<Vec<_>>()))
}
