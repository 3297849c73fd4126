//! Marks what a failed dispatch should have written, so that reading it fails too.
//!
//! Otherwise a read would deliver stale values as if they were the result.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{error::ComputeError, lock};

/// One failure of one kernel. All that depends on it shares it.
#[derive(Debug)]
pub(crate) struct Taint {
    pub error: ComputeError,
    kernel: u32,
    /// The kernel has since run on the same data.
    healed: AtomicBool,
}

impl Taint {
    pub(super) fn new(kernel: u32, error: ComputeError) -> Arc<Self> {
        Arc::new(Self { error, kernel, healed: false.into() })
    }

    pub(super) fn is_from(&self, kernel: u32) -> bool {
        self.kernel == kernel
    }

    pub(super) fn heal(&self) {
        self.healed.store(true, Relaxed);
    }
}

/// The taint of one buffer or image, as of the commands that were encoded so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct TaintCell(Arc<Mutex<Option<Arc<Taint>>>>);

impl TaintCell {
    pub fn get(&self) -> Option<Arc<Taint>> {
        lock(&self.0).clone().filter(|taint| !taint.healed.load(Relaxed))
    }

    pub(super) fn set(&self, taint: Option<Arc<Taint>>) {
        *lock(&self.0) = taint;
    }
}
