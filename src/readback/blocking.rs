//! A read that waits, for tools and tests.

use super::chunk::{Chunk, Part, with_bytes};
use crate::gpu::{
    buffer::GpuBuffer,
    command::{Command, Download},
    context::Compute,
    error::ComputeError,
    layout::{GpuType, decode_into},
    memory::ByteRange,
};

impl Compute {
    /// Runs all queued work, waits for the GPU, and returns what `buffer` then holds.
    ///
    /// This stalls the frame, so it is for tools and tests.
    ///
    /// # Errors
    /// If the device has no room for the copy, or was lost.
    pub fn read_blocking<T: GpuType>(&self, buffer: &GpuBuffer<T>) -> Result<Vec<T>, ComputeError> {
        let source = buffer.bytes("a read", 0..buffer.len())?;
        let part = Part {
            chunk: Chunk::new(self.allocator(), source.size.max(4))?,
            offset: 0,
            size: source.size,
        };
        self.push(Command::Download(Box::new(Immediate { source, part: part.clone() })));
        self.flush();
        self.device().poll(wgpu::PollType::wait_indefinitely()).map_err(|error| {
            ComputeError::Device { what: "a blocking read".into(), message: error.to_string() }
        })?;
        // Another thread may have been the one to see the GPU finish, and still be in the callback.
        while part.is_mapping() {
            std::thread::yield_now();
        }
        with_bytes(&[part], |bytes| {
            let mut values = Vec::new();
            decode_into(bytes?[0], &mut values);
            Ok(values)
        })
    }
}

/// A copy that brings its own staging buffer.
struct Immediate {
    source: ByteRange,
    part: Part,
}

impl Download for Immediate {
    fn sources(&self) -> &[ByteRange] {
        std::slice::from_ref(&self.source)
    }

    fn reserve(&mut self, _batch: u64) -> bool {
        true
    }

    fn encode(self: Box<Self>, encoder: &mut wgpu::CommandEncoder) {
        self.part.encode(encoder, &self.source);
    }
}
