//! One staging buffer, and a copy's place in it.

use std::sync::{Arc, Mutex};

use crate::gpu::{
    command::{Mapping, Origin},
    confirmation::Confirmation,
    context::Compute,
    error::ComputeError,
    image::{Texture, describe, part::Block},
    lock,
    memory::{Allocation, Allocator, ByteRange, Purpose},
    taint::TaintCell,
    wait::Lookup,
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

    pub fn confirmation(&self) -> &Confirmation {
        &self.allocation.confirmation
    }

    /// Makes it ready for new copies, once nothing looks at the old ones.
    pub fn reset(&self) {
        if std::mem::replace(&mut *lock(&self.state), State::Unmapped) == State::Mapped {
            self.allocation.buffer.unmap();
        }
    }
}

/// Ends the wait for a mapping, even if its commands are dropped unsent.
struct MapCallback(Option<Arc<Mutex<State>>>);

impl MapCallback {
    fn end(&mut self, state: State) {
        self.0.take().inspect(|shared| *lock(shared) = state);
    }
}

impl Drop for MapCallback {
    fn drop(&mut self) {
        self.end(State::Failed("its commands were never submitted".into()));
    }
}

/// An [`Origin`] that is there to be copied.
pub(super) enum Copied {
    Bytes(ByteRange),
    Texels(Arc<Texture>, Block),
}

impl Copied {
    pub fn find(compute: &Compute, origin: &Origin) -> Lookup<Self> {
        let part = match origin {
            Origin::Bytes(bytes) if bytes.allocation.confirmation.is_pending() => {
                return Lookup::Waiting;
            }
            Origin::Bytes(bytes) => {
                let fault = compute.allocator().fault_of(&bytes.allocation);
                return fault
                    .map_or_else(|| Lookup::Found(Self::Bytes(bytes.clone())), Lookup::Failed);
            }
            Origin::Image(part) => part,
        };
        match compute.texture(&part.image) {
            Lookup::Found(texture) => match part.block(&texture) {
                Ok(block) => Lookup::Found(Self::Texels(texture, block)),
                Err(problem) => Lookup::Failed(ComputeError::Unreadable {
                    what: describe(&part.image),
                    problem,
                }),
            },
            Lookup::Waiting => Lookup::Waiting,
            Lookup::Failed(error) => Lookup::Failed(error),
        }
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.size,
            Self::Texels(_, block) => {
                u64::from(block.padded_row()) * u64::from(block.size.y) * u64::from(block.size.z)
            }
        }
    }

    pub fn taint(&self) -> &TaintCell {
        match self {
            Self::Bytes(bytes) => &bytes.allocation.taint,
            Self::Texels(texture, _) => &texture.taint,
        }
    }
}

/// Where the bytes of one origin land.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub chunk: Arc<Chunk>,
    pub offset: u64,
    pub size: u64,
}

impl Part {
    /// Encodes the copy. The first into a chunk returns the chunk's mapping.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder, copied: &Copied) -> Option<Mapping> {
        let target = &self.chunk.allocation.buffer;
        match copied {
            Copied::Bytes(source) => {
                encoder.copy_buffer_to_buffer(
                    &source.allocation.buffer,
                    source.offset,
                    target,
                    self.offset,
                    self.size,
                );
            }
            Copied::Texels(texture, block) => {
                let [x, y, z] = block.origin.to_array();
                let source = wgpu::TexelCopyTextureInfo {
                    mip_level: block.mip,
                    origin: wgpu::Origin3d { x, y, z },
                    ..texture.gpu.texture.as_image_copy()
                };
                let layout = wgpu::TexelCopyBufferLayout {
                    offset: self.offset,
                    bytes_per_row: Some(block.padded_row()),
                    rows_per_image: Some(block.size.y),
                };
                encoder.copy_texture_to_buffer(
                    source,
                    wgpu::TexelCopyBufferInfo { buffer: target, layout },
                    block.extent(),
                );
            }
        }
        if std::mem::replace(&mut *lock(&self.chunk.state), State::Mapping) != State::Unmapped {
            return None;
        }
        let (target, mut callback) = (target.clone(), MapCallback(Some(self.chunk.state.clone())));
        Some(Box::new(move |encoder| {
            encoder.map_buffer_on_submit(&target, wgpu::MapMode::Read, .., move |result| {
                callback.end(
                    result
                        .map_or_else(|error| State::Failed(error.to_string()), |()| State::Mapped),
                );
            });
        }))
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
            && !self.chunk.confirmation().is_pending()
    }
}

/// Copies on their way to the CPU.
#[derive(Default)]
pub(super) struct Transfer {
    pub parts: Vec<Part>,
    /// The shape of the image among them, if there is one.
    pub block: Option<Block>,
    /// Why the bytes will not come, or are not to be trusted.
    pub error: Option<ComputeError>,
}

/// What came back.
pub(crate) struct Landed<'a> {
    /// The bytes of each origin.
    pub bytes: &'a [&'a [u8]],
    pub block: Option<&'a Block>,
}

impl Transfer {
    pub fn lost() -> Self {
        Self { error: Some(ComputeError::DeviceLost), ..Self::default() }
    }

    /// Finds what to copy. `None` means that an image or a confirmation may yet come.
    pub fn find(
        compute: &Compute,
        origins: &[Origin],
    ) -> Option<Result<Vec<Copied>, ComputeError>> {
        let find = |origin| match Copied::find(compute, origin) {
            Lookup::Found(copied) => Some(Ok(copied)),
            Lookup::Waiting => None,
            Lookup::Failed(error) => Some(Err(error)),
        };
        origins.iter().map(find).collect()
    }

    /// Has `place` make room for each copy.
    pub fn new(
        copies: &Result<Vec<Copied>, ComputeError>,
        mut place: impl FnMut(u64) -> Result<Part, ComputeError>,
    ) -> Self {
        let copies = match copies {
            Ok(copies) => copies,
            Err(error) => return Self { error: Some(error.clone()), ..Self::default() },
        };
        let block = copies.iter().find_map(|copied| {
            if let Copied::Texels(_, block) = copied { Some(block.clone()) } else { None }
        });
        match copies.iter().map(|copied| place(copied.size())).collect() {
            Ok(parts) => Self { parts, block, error: None },
            Err(error) => Self { error: Some(error), ..Self::default() },
        }
    }

    /// Fails if a failed dispatch should have written any of `copies`.
    pub fn inspect(&mut self, copies: &[Copied]) {
        let taint = copies.iter().find_map(|copied| copied.taint().get());
        self.error = self.error.take().or(taint.map(|taint| ComputeError::clone(&taint.error)));
    }

    pub fn size(&self) -> u64 {
        self.parts.iter().map(|part| part.size).sum()
    }

    pub fn is_confirmed(&self) -> bool {
        self.parts.iter().all(|part| part.chunk.confirmation().is_given())
    }

    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder, copies: &[Copied]) -> Vec<Mapping> {
        let parts = self.parts.iter().zip(copies);
        parts.filter_map(|(part, copied)| part.encode(encoder, copied)).collect()
    }

    /// Calls `read` with the bytes, which have all arrived.
    pub fn open<R>(&self, read: impl FnOnce(Result<Landed, ComputeError>) -> R) -> R {
        let refusal = || self.parts.iter().find_map(|part| part.chunk.confirmation().refusal());
        if let Some(error) = self.error.clone().or_else(refusal) {
            return read(Err(error));
        }
        let mut views = Vec::new();
        for part in &self.parts {
            let state = lock(&part.chunk.state).clone();
            let message = match state {
                State::Mapped => {
                    let range = part.offset..part.offset + part.size;
                    views.push(
                        (part.size > 0)
                            .then(|| part.chunk.allocation.buffer.get_mapped_range(range)),
                    );
                    continue;
                }
                State::Failed(message) => message,
                State::Unmapped | State::Mapping => "the copy did not finish".into(),
            };
            return read(Err(ComputeError::Device { what: "a readback".into(), message }));
        }
        let bytes: Vec<_> = views.iter().map(|view| view.as_deref().unwrap_or_default()).collect();
        read(Ok(Landed { bytes: &bytes, block: self.block.as_ref() }))
    }
}
