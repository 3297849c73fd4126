//! Typed buffers, kernels and one ordered command list that both worlds share.
//!
//! This is the only layer that makes compute pipelines and bind groups.

mod bindings;
pub(crate) mod buffer;
pub(crate) mod capabilities;
pub(crate) mod command;
pub(crate) mod compose;
pub(crate) mod context;
pub(crate) mod dispatch;
pub(crate) mod error;
mod executor;
pub(crate) mod kernel;
pub(crate) mod layout;
pub(crate) mod memory;
mod plan;
pub(crate) mod plugin;
pub(crate) mod reflect;
mod scratch;
pub(crate) mod timer;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex even after a panic elsewhere, so that one failure does not become many.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
