//! The entries of the command list.

use std::{hash::BuildHasher, sync::Arc};

use bevy::platform::hash::FixedHasher;

use super::{
    context::Compute,
    dispatch::Call,
    image::part::ImagePart,
    memory::{Allocation, ByteRange},
    watchdog::cost::Cost,
};

pub(crate) enum Command {
    Write {
        target: ByteRange,
        bytes: Vec<u8>,
    },
    Clear(ByteRange),
    Copy {
        source: ByteRange,
        target: ByteRange,
    },
    /// Clears a buffer's taint, because its present contents will not be read again.
    Reuse(Arc<Allocation>),
    Call(Call),
    Download(Box<dyn Download>),
    Timestamp {
        queries: wgpu::QuerySet,
        index: u32,
    },
    ResolveTimestamps {
        queries: wgpu::QuerySet,
        count: u32,
        target: Arc<Allocation>,
    },
}

/// What a download copies.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Bytes(ByteRange),
    Image(ImagePart),
}

/// What a run of the command list does with a command that is not ready.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WaitPolicy {
    /// Leaves it for a later frame.
    Skip,
    /// Waits for its kernel to compile, and goes over the budget for readbacks if need be.
    Wait,
}

/// Asks for a staging buffer to be mapped once an encoder's work is done. No copy into that buffer
/// may follow.
pub(crate) type Mapping = Box<dyn FnOnce(&mut wgpu::CommandEncoder)>;

/// A copy from the GPU to the CPU. The readback layer implements it, and provides the staging
/// memory.
pub(crate) trait Download: Send {
    fn origins(&self) -> &[Origin];

    /// Claims staging memory for the copy, in the run of the list numbered `batch`. If it returns
    /// false, the copy waits, and so does all later work on its origins.
    fn reserve(&mut self, compute: &Compute, batch: u64, policy: WaitPolicy) -> bool;

    /// Looks at the taints of the origins. It is called once they reflect all earlier commands.
    fn check_taints(&mut self);

    /// The number of bytes that it copies, once `reserve` has succeeded.
    fn size(&self) -> u64;

    /// Whether the device has confirmed the buffers that it copies into.
    fn is_confirmed(&self) -> bool;

    /// Encodes the copy. Returns what must be added to the batch's last encoder for it to arrive.
    fn encode(self: Box<Self>, encoder: &mut wgpu::CommandEncoder) -> Vec<Mapping>;

    /// Ends the download without a copy, because the device is lost.
    fn abandon(self: Box<Self>, compute: &Compute);
}

/// An id for ordering work on an image. If two collide, their work merely keeps its order.
pub(super) fn order_id(part: &ImagePart) -> u64 {
    FixedHasher.hash_one(part.image.id()) | 1 << 63
}

impl Command {
    /// Calls `find` on each buffer of the command, and returns the first `Some`. Downloads check
    /// their own buffers.
    pub fn find_in_buffers<T>(
        &self,
        mut find: impl FnMut(&Arc<Allocation>) -> Option<T>,
    ) -> Option<T> {
        match self {
            Self::Write { target, .. } | Self::Clear(target) => find(&target.allocation),
            Self::Copy { source, target } => {
                find(&source.allocation).or_else(|| find(&target.allocation))
            }
            Self::Call(call) => call.buffers().find_map(find),
            _ => None,
        }
    }

    /// The longest that it can keep the GPU busy.
    pub fn cost(&self) -> Cost {
        match self {
            Self::Write { target, .. } => Cost::BYTE_OVER_BUS * target.size as f64,
            Self::Download(download) => Cost::BYTE_OVER_BUS * download.size() as f64,
            Self::Clear(target) | Self::Copy { target, .. } => {
                Cost::BYTE_COPIED * target.size as f64
            }
            Self::Call(call) => call.cost,
            _ => Cost::NONE,
        }
    }

    /// The ids of the buffers and images that it reads or writes.
    pub fn touches(&self) -> Vec<u64> {
        match self {
            Self::Write { target, .. } | Self::Clear(target) => vec![target.allocation.id],
            Self::Copy { source, target } => vec![source.allocation.id, target.allocation.id],
            Self::Call(call) => call.touches(),
            Self::Download(download) => (download.origins().iter())
                .map(|origin| match origin {
                    Origin::Bytes(bytes) => bytes.allocation.id,
                    Origin::Image(part) => order_id(part),
                })
                .collect(),
            Self::Timestamp { .. } => Vec::new(),
            Self::Reuse(target) | Self::ResolveTimestamps { target, .. } => vec![target.id],
        }
    }
}
