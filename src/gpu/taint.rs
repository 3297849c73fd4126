//! Marks what a failed dispatch should have written, so that reading it fails too.
//!
//! Otherwise a read would deliver stale values as if they were the result.

use std::sync::{Arc, Mutex};

use super::{error::ComputeError, lock};

/// The `writer` of a taint that comes from this crate's own work. Any other writer is the id of a
/// user's kernel.
pub(super) const BUILTIN: u32 = 0;

/// Why a buffer or an image does not hold what it should.
#[derive(Clone, Debug)]
pub(crate) struct Taint {
    pub error: Arc<ComputeError>,
    /// The kernel that failed to write it, or that wrote it from tainted input.
    pub(super) writer: u32,
    /// The version of that kernel that was given wrong arguments, if that is what happened.
    pub(super) refused_by: Option<u64>,
}

impl Taint {
    /// The taint of the output that `writer` makes from input with this taint.
    pub(super) fn passed_on(self, writer: u32) -> Self {
        Self { writer, refused_by: None, ..self }
    }

    /// Whether the taint is cleared when this version of `writer` writes the same buffer or image.
    ///
    /// A write by another kernel does not clear it, since that may cover only a part. Nor does a
    /// write in place by the version that was refused, which has lost a step for good. After a
    /// reload, a lost step is what the user expects.
    pub(super) fn is_cleared_by(&self, writer: u32, version: u64, in_place: bool) -> bool {
        self.writer == writer && !(in_place && self.refused_by == Some(version))
    }
}

/// The taint of one buffer or image, as of the commands that were encoded so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct TaintCell(Arc<Mutex<Option<Taint>>>);

impl TaintCell {
    pub fn get(&self) -> Option<Taint> {
        lock(&self.0).clone()
    }

    pub(super) fn set(&self, taint: Option<Taint>) {
        *lock(&self.0) = taint;
    }

    /// Sets a taint for a failure of this crate's own work.
    pub(super) fn set_error(&self, error: ComputeError) {
        self.set(Some(Taint { error: Arc::new(error), writer: BUILTIN, refused_by: None }));
    }
}
