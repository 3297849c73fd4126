//! The entries of the command list.

use std::sync::Arc;

use super::{
    dispatch::{Call, Value},
    memory::{Allocation, ByteRange},
};

pub(crate) enum Command {
    Write { target: ByteRange, bytes: Vec<u8> },
    Copy { source: ByteRange, target: ByteRange },
    Call(Call),
    Download(Box<dyn Download>),
    Timestamp { queries: wgpu::QuerySet, index: u32 },
    ResolveTimestamps { queries: wgpu::QuerySet, count: u32, target: Arc<Allocation> },
}

/// A copy towards the CPU. The layer that asks for it decides where it lands.
pub(crate) trait Download: Send {
    fn sources(&self) -> &[ByteRange];

    /// Claims room for the copy in the submission numbered `batch`. If there is none, the copy
    /// waits, and so does all later work on its sources.
    fn reserve(&mut self, batch: u64) -> bool;

    fn encode(self: Box<Self>, encoder: &mut wgpu::CommandEncoder);
}

impl Command {
    /// The ids of the buffers that it reads or writes.
    pub fn touches(&self) -> Vec<u64> {
        match self {
            Self::Write { target, .. } => vec![target.allocation.id],
            Self::Copy { source, target } => vec![source.allocation.id, target.allocation.id],
            Self::Call(call) => (call.arguments.iter())
                .filter_map(|argument| match &argument.value {
                    Value::Buffer(allocation) => Some(allocation.id),
                    Value::Uniform(_) => None,
                })
                .collect(),
            Self::Download(download) => {
                download.sources().iter().map(|source| source.allocation.id).collect()
            }
            Self::Timestamp { .. } => Vec::new(),
            Self::ResolveTimestamps { target, .. } => vec![target.id],
        }
    }
}
