//! Extra words that come back with each listed point. An octree copies them, and does not know what they mean.

use std::{any::Any, sync::Arc};

use crate::gpu::buffer::GpuBuffer;

/// The form of each point's words.
#[derive(Clone, Default)]
pub(crate) struct PayloadFormat {
    /// The number of words.
    pub width: usize,
    /// Whatever the asker needs to understand them. The answers keep it.
    pub meaning: Option<Arc<dyn Any + Send + Sync>>,
}

/// Words that are in columns of a buffer, each with one word for each slot of a tree.
pub(crate) struct GpuPayload {
    pub format: PayloadFormat,
    pub words: GpuBuffer<u32>,
    /// The index in `words` at which each column starts.
    pub columns: Vec<u32>,
}

pub(crate) struct CpuPayload<'a> {
    pub format: PayloadFormat,
    /// Appends the words of the point in a slot.
    pub append: &'a (dyn Fn(usize, &mut Vec<u32>) + Sync),
}

impl Default for CpuPayload<'_> {
    fn default() -> Self {
        Self { format: PayloadFormat::default(), append: &|_, _| {} }
    }
}
