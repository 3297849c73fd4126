//! Where particles are simulated, and the threads that do it on the CPU.

use std::{
    num::NonZeroUsize,
    sync::{Mutex, PoisonError},
};

use bevy::{prelude::*, tasks::ComputeTaskPool};

/// What simulates a swarm. As a setting, it forces that for one [`Effect`](crate::Effect).
///
/// Left to itself, a swarm runs on the GPU if the device can run its effect, and else on the CPU.
/// [`SwarmBackend`](crate::SwarmBackend) says which it was, and why.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let few_coins = Effect::new(50).with(Backend::Cpu);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Reflect)]
#[non_exhaustive]
pub enum Backend {
    /// Compute shaders.
    Gpu,
    /// Bevy's `ComputeTaskPool`. It needs no compute shaders, and no renderer.
    Cpu,
}

/// Chooses for the whole app. Swarms whose backend changes start again.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// App::new().add_plugins((DefaultPlugins, MotesPlugins)).insert_resource(BackendSettings::forcing(Backend::Cpu));
/// ```
#[derive(Resource, Clone, Debug, Default, Reflect)]
#[reflect(Resource, Default)]
#[non_exhaustive]
pub struct BackendSettings {
    /// The backend of entity octrees, and of all effects that name none.
    pub forced: Option<Backend>,
    /// The most threads that the CPU backend uses at once. No result depends on it.
    pub max_threads: Option<NonZeroUsize>,
}

impl BackendSettings {
    /// Sets [`forced`](Self::forced).
    pub fn forcing(backend: Backend) -> Self {
        Self { forced: Some(backend), ..default() }
    }

    pub(crate) fn workers(&self) -> Workers {
        // The calling thread takes tasks too, so it counts as one.
        let all = ComputeTaskPool::try_get().map_or(1, |pool| pool.thread_num() + 1);
        Workers(self.max_threads.map_or(all, |most| all.min(most.get())))
    }
}

/// Runs parallel loops on Bevy's `ComputeTaskPool`, with at most this many threads.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Workers(usize);

impl Workers {
    /// Does `work` on each item, and returns the results in their order.
    pub fn map<T: Send, R: Send + 'static>(
        self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let items: Vec<_> = items.into_iter().collect();
        let threads = self.0.min(items.len());
        if threads <= 1 {
            return items.into_iter().map(work).collect();
        }
        let queue = Mutex::new(items.into_iter().enumerate());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain_queue =
            || std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect();
        let per_thread: Vec<Vec<_>> = ComputeTaskPool::get()
            .scope(|scope| (0..threads).for_each(|_| scope.spawn(async { drain_queue() })));
        let mut results: Vec<_> = per_thread.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Sets each element of `values` to `value(index)`, in tasks of `chunk` elements.
    pub fn fill<T: Send>(self, values: &mut [T], chunk: usize, value: impl Fn(usize) -> T + Sync) {
        self.map(values.chunks_mut(chunk).enumerate(), |(index, values)| {
            (index * chunk..).zip(values).for_each(|(index, slot)| *slot = value(index));
        });
    }
}
