//! Staging buffers, and the copies of one read into them.

use std::sync::{Arc, Mutex};

use crate::gpu::{
    command::{Mapping, Origin},
    confirmation::Confirmation,
    context::Compute,
    error::ComputeError,
    image::{ImageTexture, describe, part::TexelRegion},
    lock,
    memory::{Allocation, Allocator, ByteRange, Purpose},
    taint::TaintCell,
    wait::Lookup,
};

#[derive(Clone, Debug, PartialEq, Eq)]
enum MapState {
    Unmapped,
    /// The GPU has yet to finish the copies.
    Mapping,
    Mapped,
    Failed(String),
}

/// A buffer that the GPU copies into and the CPU then maps.
#[derive(Debug)]
pub(super) struct StagingChunk {
    allocation: Arc<Allocation>,
    state: Arc<Mutex<MapState>>,
    /// Lets tests make completions late and out of order.
    #[cfg(test)]
    pub held_back: std::sync::atomic::AtomicBool,
}

impl StagingChunk {
    pub fn new(allocator: &Allocator, size: u64) -> Result<Arc<Self>, ComputeError> {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let allocation = allocator.allocate("readback", size, usage, Purpose::Staging)?;
        Ok(Arc::new(Self {
            allocation,
            state: Arc::new(Mutex::new(MapState::Unmapped)),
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

    /// Makes the chunk ready for new copies. Nothing may still look at the old ones.
    pub fn reset(&self) {
        if std::mem::replace(&mut *lock(&self.state), MapState::Unmapped) == MapState::Mapped {
            self.allocation.buffer.unmap();
        }
    }
}

/// Sets a chunk's state when its mapping ends, or to `Failed` if the commands are dropped unsent.
struct MapCallback(Option<Arc<Mutex<MapState>>>);

impl MapCallback {
    fn end(&mut self, state: MapState) {
        self.0.take().inspect(|shared| *lock(shared) = state);
    }
}

impl Drop for MapCallback {
    fn drop(&mut self) {
        self.end(MapState::Failed("its commands were never submitted".into()));
    }
}

/// An [`Origin`] whose buffer or texture is ready to be copied from.
pub(super) enum CopySource {
    Bytes(ByteRange),
    Texels(Arc<ImageTexture>, TexelRegion),
}

impl CopySource {
    pub fn find(compute: &Compute, origin: &Origin) -> Lookup<Self> {
        let image_part = match origin {
            Origin::Bytes(bytes) if bytes.allocation.confirmation.is_pending() => {
                return Lookup::Waiting;
            }
            Origin::Bytes(bytes) => {
                let fault = compute.allocator().fault_of(&bytes.allocation);
                return fault
                    .map_or_else(|| Lookup::Found(Self::Bytes(bytes.clone())), Lookup::Failed);
            }
            Origin::Image(image_part) => image_part,
        };
        match compute.texture(&image_part.image) {
            Lookup::Found(texture) => match image_part.texel_region(&texture) {
                Ok(region) => Lookup::Found(Self::Texels(texture, region)),
                Err(problem) => Lookup::Failed(ComputeError::Unreadable {
                    what: describe(&image_part.image),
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
            Self::Texels(_, region) => {
                u64::from(region.padded_row()) * u64::from(region.size.y) * u64::from(region.size.z)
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

/// The range of a staging chunk that the bytes of one origin are copied to.
#[derive(Clone, Debug)]
pub(super) struct StagingRange {
    pub chunk: Arc<StagingChunk>,
    pub offset: u64,
    pub size: u64,
}

impl StagingRange {
    /// Encodes the copy. The first copy into a chunk also returns the request to map that chunk.
    pub fn encode(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        source: &CopySource,
    ) -> Option<Mapping> {
        let target = &self.chunk.allocation.buffer;
        match source {
            CopySource::Bytes(source) => {
                encoder.copy_buffer_to_buffer(
                    &source.allocation.buffer,
                    source.offset,
                    target,
                    self.offset,
                    self.size,
                );
            }
            CopySource::Texels(texture, region) => {
                let [x, y, z] = region.origin.to_array();
                let source = wgpu::TexelCopyTextureInfo {
                    mip_level: region.mip,
                    origin: wgpu::Origin3d { x, y, z },
                    ..texture.gpu.texture.as_image_copy()
                };
                let layout = wgpu::TexelCopyBufferLayout {
                    offset: self.offset,
                    bytes_per_row: Some(region.padded_row()),
                    rows_per_image: Some(region.size.y),
                };
                encoder.copy_texture_to_buffer(
                    source,
                    wgpu::TexelCopyBufferInfo { buffer: target, layout },
                    region.extent(),
                );
            }
        }
        if std::mem::replace(&mut *lock(&self.chunk.state), MapState::Mapping) != MapState::Unmapped
        {
            return None;
        }
        let target = target.clone();
        let mut callback = MapCallback(Some(self.chunk.state.clone()));
        Some(Box::new(move |encoder| {
            encoder.map_buffer_on_submit(&target, wgpu::MapMode::Read, .., move |result| {
                callback.end(result.map_or_else(
                    |error| MapState::Failed(error.to_string()),
                    |()| MapState::Mapped,
                ));
            });
        }))
    }

    pub fn is_mapping(&self) -> bool {
        *lock(&self.chunk.state) == MapState::Mapping
    }

    pub fn has_arrived(&self) -> bool {
        #[cfg(test)]
        if self.chunk.held_back.load(std::sync::atomic::Ordering::Relaxed) {
            return false;
        }
        matches!(*lock(&self.chunk.state), MapState::Mapped | MapState::Failed(_))
            && !self.chunk.confirmation().is_pending()
    }
}

/// The copies of one read, on their way to the CPU.
#[derive(Default)]
pub(super) struct Transfer {
    pub ranges: Vec<StagingRange>,
    /// The size and format of the texels, if one of the origins is an image.
    pub region: Option<TexelRegion>,
    /// Why the bytes will not come, or are not to be trusted.
    pub error: Option<ComputeError>,
}

/// The mapped bytes of a read that has arrived.
pub(crate) struct ReadbackData<'a> {
    /// The bytes of each origin.
    pub bytes: &'a [&'a [u8]],
    pub region: Option<&'a TexelRegion>,
}

impl Transfer {
    pub fn lost() -> Self {
        Self { error: Some(ComputeError::DeviceLost), ..Self::default() }
    }

    /// Finds what to copy. `None` means that an image or a confirmation may yet come.
    pub fn find(
        compute: &Compute,
        origins: &[Origin],
    ) -> Option<Result<Vec<CopySource>, ComputeError>> {
        let find = |origin| match CopySource::find(compute, origin) {
            Lookup::Found(source) => Some(Ok(source)),
            Lookup::Waiting => None,
            Lookup::Failed(error) => Some(Err(error)),
        };
        origins.iter().map(find).collect()
    }

    /// Calls `place` with the size of each copy, to get a range of staging memory for it.
    pub fn new(
        copies: &Result<Vec<CopySource>, ComputeError>,
        mut place: impl FnMut(u64) -> Result<StagingRange, ComputeError>,
    ) -> Self {
        let copies = match copies {
            Ok(copies) => copies,
            Err(error) => return Self { error: Some(error.clone()), ..Self::default() },
        };
        let region = copies.iter().find_map(|source| {
            if let CopySource::Texels(_, region) = source { Some(region.clone()) } else { None }
        });
        match copies.iter().map(|source| place(source.size())).collect() {
            Ok(ranges) => Self { ranges, region, error: None },
            Err(error) => Self { error: Some(error), ..Self::default() },
        }
    }

    /// Makes the read fail if any of `copies` is tainted, which means that a failed dispatch should
    /// have written it.
    pub fn check_taints(&mut self, copies: &[CopySource]) {
        let taint = copies.iter().find_map(|source| source.taint().get());
        self.error = self.error.take().or(taint.map(|taint| ComputeError::clone(&taint.error)));
    }

    pub fn size(&self) -> u64 {
        self.ranges.iter().map(|range| range.size).sum()
    }

    pub fn is_confirmed(&self) -> bool {
        self.ranges.iter().all(|range| range.chunk.confirmation().is_given())
    }

    pub fn encode(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        copies: &[CopySource],
    ) -> Vec<Mapping> {
        let ranges = self.ranges.iter().zip(copies);
        ranges.filter_map(|(range, source)| range.encode(encoder, source)).collect()
    }

    /// Calls `read` with the bytes, which have all arrived.
    pub fn open<R>(&self, read: impl FnOnce(Result<ReadbackData, ComputeError>) -> R) -> R {
        let refusal = || self.ranges.iter().find_map(|range| range.chunk.confirmation().refusal());
        if let Some(error) = self.error.clone().or_else(refusal) {
            return read(Err(error));
        }
        let mut views = Vec::new();
        for range in &self.ranges {
            let state = lock(&range.chunk.state).clone();
            let message = match state {
                MapState::Mapped => {
                    let bytes = range.offset..range.offset + range.size;
                    views.push(
                        (range.size > 0)
                            .then(|| range.chunk.allocation.buffer.get_mapped_range(bytes)),
                    );
                    continue;
                }
                MapState::Failed(message) => message,
                MapState::Unmapped | MapState::Mapping => "the copy did not finish".into(),
            };
            return read(Err(ComputeError::Device { what: "a readback".into(), message }));
        }
        let bytes: Vec<_> = views.iter().map(|view| view.as_deref().unwrap_or_default()).collect();
        read(Ok(ReadbackData { bytes: &bytes, region: self.region.as_ref() }))
    }
}
