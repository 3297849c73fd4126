//! The entries of the command list.

use std::{hash::BuildHasher, sync::Arc};

use bevy::platform::hash::FixedHasher;

use super::{
    context::Compute,
    dispatch::Call,
    image::part::ImagePart,
    memory::{Allocation, Allocator, ByteRange},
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

/// A copy towards the CPU. The layer that asks for it decides where it lands.
pub(crate) trait Download: Send {
    fn origins(&self) -> &[Origin];

    /// Claims room for the copy in the submission numbered `batch`. If it cannot yet, the copy
    /// waits, and so does all later work on its origins.
    fn reserve(&mut self, compute: &Compute, batch: u64, patience: Patience) -> bool;

    /// Called when the taints are those of all earlier commands.
    fn inspect(&mut self);

    fn encode(self: Box<Self>, encoder: &mut wgpu::CommandEncoder);

    /// Ends it in place of all the above, because the device is lost.
    fn abandon(self: Box<Self>, compute: &Compute);
}

/// An id for ordering work on an image. If two collide, their work merely keeps its order.
pub(super) fn order_id(part: &ImagePart) -> u64 {
    FixedHasher.hash_one(part.image.id()) | 1 << 63
}

impl Command {
    /// Whether it would give this device a buffer of one that was lost. Downloads check their own.
    pub fn is_stale(&self, allocator: &Allocator) -> bool {
        let is_stale = |allocation: &Arc<Allocation>| !allocator.owns(allocation);
        match self {
            Self::Write { target, .. } | Self::Clear(target) => is_stale(&target.allocation),
            Self::Copy { source, target } => {
                is_stale(&source.allocation) || is_stale(&target.allocation)
            }
            Self::Call(call) => call.buffers().any(is_stale),
            _ => false,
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
