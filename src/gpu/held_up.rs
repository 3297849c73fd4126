//! Keeps work that waits behind a loading kernel from holding up other work through the buffers that all share.

use std::{cell::Cell, sync::Mutex};

use bevy::platform::collections::HashSet;

use super::{
    context::Compute,
    kernel::{Kernel, KernelStatus},
    lock,
};

/// Each kernel that was dispatched while it was loading, with the ids of the buffers that it was given.
#[derive(Default)]
struct LoadingKernels(Mutex<Vec<(Kernel, HashSet<u64>)>>);

thread_local! {
    static IS_APART: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is queueing work that is held up.
pub(super) fn is_apart() -> bool {
    IS_APART.get()
}

impl Compute {
    /// Notes the buffers of a dispatch, if its kernel is still loading.
    pub(super) fn note_dispatch(&self, kernel: &Kernel, buffers: impl FnOnce() -> Vec<u64>) {
        if kernel.status() != KernelStatus::Waiting {
            return;
        }
        let loading = self.module_state::<LoadingKernels>();
        let mut loading = lock(&loading.0);
        match loading.iter_mut().find(|(known, _)| known.id() == kernel.id()) {
            Some((_, known)) => known.extend(buffers()),
            None => loading.push((kernel.clone(), buffers().into_iter().collect())),
        }
    }

    /// Whether any dispatch waits for its kernel.
    pub(crate) fn has_loading_kernels(&self) -> bool {
        let loading = self.module_state::<LoadingKernels>();
        let mut loading = lock(&loading.0);
        loading.retain(|(kernel, _)| kernel.status() == KernelStatus::Waiting);
        !loading.is_empty()
    }

    /// Whether such a dispatch was given one of these buffers.
    pub(crate) fn is_held_up<const N: usize>(&self, buffers: impl FnOnce() -> [u64; N]) -> bool {
        self.has_loading_kernels() && {
            let (buffers, loading) = (buffers(), self.module_state::<LoadingKernels>());
            lock(&loading.0).iter().any(|(_, held)| buffers.iter().any(|id| held.contains(id)))
        }
    }

    /// Queues `work`. If it `is_held_up`, it gets scratch buffers that no other work does.
    pub(crate) fn apart<R>(is_held_up: bool, work: impl FnOnce() -> R) -> R {
        let before = IS_APART.replace(is_held_up);
        let result = work();
        IS_APART.set(before);
        result
    }
}
