//! Bytes for the world, from either backend. Both kinds arrive in a later `PreUpdate`.

use bevy::prelude::*;

use super::ring::Taints;
use crate::gpu::{
    command::Origin, context::Compute, error::ComputeError, journal::Journal, memory::ByteRange,
};

pub(crate) enum ReadRequest<'a> {
    Gpu(&'a Compute, Vec<ByteRange>),
    /// It is packed only if it is sent.
    Cpu(Box<dyn FnOnce() -> Vec<Vec<u8>> + 'a>),
}

fn origins(sources: &[ByteRange]) -> Vec<Origin> {
    sources.iter().cloned().map(Origin::Bytes).collect()
}

impl<'a> ReadRequest<'a> {
    pub fn from_cpu(pack: impl FnOnce() -> Vec<Vec<u8>> + 'a) -> Self {
        Self::Cpu(Box::new(pack))
    }

    /// Whether it would start in this frame.
    pub fn has_room(&self) -> bool {
        match self {
            Self::Gpu(compute, sources) => compute.ring().has_room(&origins(sources)),
            Self::Cpu(_) => true,
        }
    }

    /// `receive` gets the bytes of each part, or nothing after an error, which is reported.
    pub fn send(
        self,
        journal: &Journal,
        receive: impl FnOnce(&mut World, Option<&[&[u8]]>) + Send + 'static,
    ) {
        match self {
            Self::Gpu(compute, sources) => {
                compute.ring().read(origins(&sources), Taints::Ignore, |world, landed| {
                    let report = |error: ComputeError| world.resource::<Journal>().report(error);
                    let landed = landed.map_err(report).ok();
                    receive(world, landed.map(|landed| landed.bytes));
                });
            }
            Self::Cpu(pack) => {
                let parts = pack();
                journal.later(move |world| {
                    receive(world, Some(&parts.iter().map(Vec::as_slice).collect::<Vec<_>>()));
                });
            }
        }
    }
}
