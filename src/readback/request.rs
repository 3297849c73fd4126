//! Bytes for the world, from either backend. Both kinds arrive in a later `PreUpdate`.

use bevy::prelude::*;

use super::ring::Taints;
use crate::gpu::{
    command::Origin, context::Compute, error::ComputeError, journal::Journal, memory::ByteRange,
};

/// A request to read some ranges of bytes from the GPU, or the same bytes from the CPU backend.
pub(crate) enum ReadRequest<'a> {
    Gpu(&'a Compute, Vec<ByteRange>),
    /// A function that packs the bytes. It is called only if the request is sent.
    Cpu(Box<dyn FnOnce() -> Vec<Vec<u8>> + 'a>),
}

fn origins(sources: &[ByteRange]) -> Vec<Origin> {
    sources.iter().cloned().map(Origin::Bytes).collect()
}

impl<'a> ReadRequest<'a> {
    pub fn from_cpu(pack: impl FnOnce() -> Vec<Vec<u8>> + 'a) -> Self {
        Self::Cpu(Box::new(pack))
    }

    /// Whether the read would start in this frame, within the budget for readbacks.
    pub fn has_room(&self) -> bool {
        match self {
            Self::Gpu(compute, sources) => compute.ring().has_room(&origins(sources)),
            Self::Cpu(_) => true,
        }
    }

    /// Queues the read. `receive` gets the bytes of each range, or `None` after an error, which is
    /// reported.
    pub fn send(
        self,
        journal: &Journal,
        receive: impl FnOnce(&mut World, Option<&[&[u8]]>) + Send + 'static,
    ) {
        match self {
            Self::Gpu(compute, sources) => {
                compute.ring().read(origins(&sources), Taints::Ignore, |world, readback| {
                    let report = |error: ComputeError| world.resource::<Journal>().report(error);
                    let readback = readback.map_err(report).ok();
                    receive(world, readback.map(|readback| readback.bytes));
                });
            }
            Self::Cpu(pack) => {
                let packed = pack();
                journal.later(move |world| {
                    receive(world, Some(&packed.iter().map(Vec::as_slice).collect::<Vec<_>>()));
                });
            }
        }
    }
}
