//! Typed buffers, images, kernels and one ordered command list that both worlds share.
//!
//! This is the only layer that makes compute pipelines and bind groups.

pub(crate) mod buffer;
pub(crate) mod capabilities;
pub(crate) mod command;
pub(crate) mod confirmation;
pub(crate) mod context;
pub(crate) mod dispatch;
pub(crate) mod error;
mod held_up;
pub(crate) mod image;
pub(crate) mod journal;
pub(crate) mod kernel;
pub(crate) mod layout;
mod loss;
pub(crate) mod memory;

pub(crate) mod plugin;
pub(crate) mod record;
pub(crate) mod run;
pub(crate) mod size;
pub(crate) mod taint;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod timer;
mod type_map;
pub(crate) mod wait;
pub(crate) mod watchdog;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex even after a panic elsewhere, so that one failure does not become many.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
