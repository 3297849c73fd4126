//! Probes on entities, which are asked on every frame.

use std::sync::Arc;

use bevy::{ecs::component::Mutable, prelude::*};

use super::answers::{Answer, Answers};
use crate::{
    gpu::context::Stamp,
    readback::{
        read::GpuRead,
        readout::{ReadResult, Readout},
    },
};

/// Past this many batches in flight, frames go unasked until the GPU catches up.
const MOST_IN_FLIGHT: usize = 4;

/// The latest answer to one entity's probe: the answers of its batch, and its index among them.
pub(crate) struct LatestAnswer<I: 'static> {
    /// It is `None` before the first answer, and after an error.
    answers: Option<Readout<Answers<I>>>,
    index: usize,
}

impl<I> LatestAnswer<I> {
    pub const NONE: Self = Self { answers: None, index: 0 };

    pub fn answer(&self) -> Option<Answer<'_, I>> {
        self.answers.as_ref()?.get(self.index)
    }

    pub fn stamp(&self) -> Option<Stamp> {
        self.answers.as_ref().map(Readout::stamp)
    }
}

impl<I> Clone for LatestAnswer<I> {
    fn clone(&self) -> Self {
        Self { answers: self.answers.clone(), index: self.index }
    }
}

/// Counts one batch as in flight until it is dropped.
pub(crate) struct InFlightGuard(#[expect(dead_code, reason = "only its drop matters")] Arc<()>);

/// Counts the batches that are on their way back, as the clones of an `Arc`.
#[derive(Default)]
pub(crate) struct InFlight(Arc<()>);

impl InFlight {
    pub fn has_room(&self) -> bool {
        Arc::strong_count(&self.0) <= MOST_IN_FLIGHT
    }

    pub fn begin_batch(&self) -> InFlightGuard {
        InFlightGuard(self.0.clone())
    }

    /// When `read` arrives, gives each of `askers` its answer. `latest` finds the field for that in
    /// the entity's component.
    pub fn deliver<C: Component<Mutability = Mutable>, I: 'static>(
        &self,
        read: GpuRead<Answers<I>>,
        askers: Vec<Entity>,
        latest: impl Fn(&mut C) -> Option<&mut LatestAnswer<I>> + Send + Sync + 'static,
    ) {
        let guard = self.begin_batch();
        read.then(move |In(answers): In<ReadResult<Answers<I>>>, mut components: Query<&mut C>| {
            let _in_flight = &guard;
            for (index, &asker) in askers.iter().enumerate() {
                if let Some(latest) = components
                    .get_mut(asker)
                    .ok()
                    .and_then(|component| latest(component.into_inner()))
                {
                    *latest = LatestAnswer { answers: answers.as_ref().ok().cloned(), index };
                }
            }
        });
    }
}
