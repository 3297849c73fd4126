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
    /// What the buffer holds will not be looked at again, so it is no longer tainted.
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

/// Whether to wait for kernels that are compiling, and to go over the budget for readbacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Patience {
    Skip,
    Wait,
}

/// Has a staging buffer mapped once an encoder's work is done. No copy into it may follow.
pub(crate) type Mapping = Box<dyn FnOnce(&mut wgpu::CommandEncoder)>;

/// A copy towards the CPU. The layer that asks for it decides where it lands.
pub(crate) trait Download: Send {
    fn origins(&self) -> &[Origin];

    /// Claims room for the copy in the run of the list numbered `batch`. If it cannot yet, the copy
    /// waits, and so does all later work on its origins.
    fn reserve(&mut self, compute: &Compute, batch: u64, patience: Patience) -> bool;

    /// Called when the taints are those of all earlier commands.
    fn inspect(&mut self);

    /// The bytes that it copies, once it has its room.
    fn size(&self) -> u64;

    /// Whether the device has confirmed the buffers that it copies into.
    fn is_confirmed(&self) -> bool;

    /// Encodes the copy. Returns what must be added to the batch's last encoder for it to arrive.
    fn encode(self: Box<Self>, encoder: &mut wgpu::CommandEncoder) -> Vec<Mapping>;

    /// Ends it in place of all the above, because the device is lost.
    fn abandon(self: Box<Self>, compute: &Compute);
}

/// An id for ordering work on an image. If two collide, their work merely keeps its order.
pub(super) fn order_id(part: &ImagePart) -> u64 {
    FixedHasher.hash_one(part.image.id()) | 1 << 63
}

impl Command {
    /// The first thing that `find` says of any of its buffers. Downloads look after their own.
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
