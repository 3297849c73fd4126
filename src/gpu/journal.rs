//! What an app keeps with or without a device: the stamp, errors, and results on their way to the world.

use std::sync::{Arc, Mutex};

use bevy::{platform::collections::HashSet, prelude::*};

use super::{context::Stamp, error::ComputeError, lock, type_map::TypeMap};

type Task = Box<dyn FnOnce(&mut World) + Send>;

/// The app's stamp, its reported errors, and its tasks for the next delivery. Clones are the same
/// journal, and it outlives a lost device.
#[derive(Resource, Clone, Default)]
pub(crate) struct Journal(Arc<Mutex<JournalState>>);

#[derive(Default)]
struct JournalState {
    stamp: Stamp,
    /// The errors that are not yet logged and written as messages.
    unpublished: Vec<ComputeError>,
    /// The errors that were reported, so that each is passed on only once.
    seen: HashSet<ComputeError>,
    tasks: Vec<Task>,
    is_closed: bool,
    module_states: TypeMap,
}

impl Journal {
    pub fn stamp(&self) -> Stamp {
        lock(&self.0).stamp
    }

    pub fn set_step(&self, step: u64) {
        lock(&self.0).stamp.step = step;
    }

    pub(super) fn end_frame(&self) {
        lock(&self.0).stamp.frame += 1;
    }

    /// Passes an error on to the game, unless the same one was passed on before.
    pub fn report(&self, error: ComputeError) {
        const REMEMBERED: usize = 4096;
        let mut state = lock(&self.0);
        if state.seen.len() >= REMEMBERED {
            state.seen.clear();
        }
        if state.seen.insert(error.clone()) {
            state.unpublished.push(error);
        }
    }

    /// The errors that were reported and are not known to be fixed.
    pub fn active_errors(&self) -> Vec<ComputeError> {
        lock(&self.0).seen.iter().cloned().collect()
    }

    /// The state that one module keeps for the app, made on first use.
    pub fn module_state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        lock(&self.0).module_states.get()
    }

    /// Lets an error be reported again.
    pub(super) fn forget(&self, error: &ComputeError) {
        lock(&self.0).seen.remove(error);
    }

    pub(super) fn take_errors(&self) -> Vec<ComputeError> {
        std::mem::take(&mut lock(&self.0).unpublished)
    }

    /// Runs `task` in the next `PreUpdate`, when results are delivered.
    pub fn later(&self, task: impl FnOnce(&mut World) + Send + 'static) {
        let mut state = lock(&self.0);
        if !state.is_closed {
            state.tasks.push(Box::new(task));
        }
    }

    pub fn take_tasks(&self) -> Vec<Task> {
        std::mem::take(&mut lock(&self.0).tasks)
    }

    /// Drops every task, and all later ones.
    pub fn close(&self) {
        lock(&self.0).is_closed = true;
        drop(self.take_tasks());
    }
}
