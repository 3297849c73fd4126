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
pub(crate) struct Latest<I: 'static>(Option<(Readout<Answers<I>>, usize)>);

impl<I> Latest<I> {
    pub const NONE: Self = Self(None);

    pub fn answer(&self) -> Option<Answer<'_, I>> {
        self.0.as_ref().and_then(|(answers, index)| answers.get(*index))
    }

    pub fn stamp(&self) -> Option<Stamp> {
        self.0.as_ref().map(|(answers, _)| answers.stamp())
    }
}

impl<I> Clone for Latest<I> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Counts the batches that are on their way back, as the clones of an `Arc`.
#[derive(Default)]
pub(crate) struct InFlight(Arc<()>);

impl InFlight {
    pub fn has_room(&self) -> bool {
        Arc::strong_count(&self.0) <= MOST_IN_FLIGHT
    }

    /// A batch counts until this is dropped.
    pub fn enter(&self) -> Arc<()> {
        self.0.clone()
    }

    /// When `read` arrives, gives each of `askers` its answer. `latest` finds the field for that in
    /// the entity's component.
    pub fn deliver<C: Component<Mutability = Mutable>, I: 'static>(
        &self,
        read: GpuRead<Answers<I>>,
        askers: Vec<Entity>,
        latest: impl Fn(&mut C) -> Option<&mut Latest<I>> + Send + Sync + 'static,
    ) {
        let guard = self.enter();
        read.then(move |In(answers): In<ReadResult<Answers<I>>>, mut components: Query<&mut C>| {
            let _in_flight = &guard;
            for (index, &asker) in askers.iter().enumerate() {
                if let Some(latest) = components
                    .get_mut(asker)
                    .ok()
                    .and_then(|component| latest(component.into_inner()))
                {
                    *latest = Latest(answers.as_ref().ok().map(|answers| (answers.clone(), index)));
                }
            }
        });
    }
}
