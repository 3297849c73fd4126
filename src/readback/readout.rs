//! What a read gives, and how it reaches entities.

use std::{ops::Deref, sync::Arc};

use bevy::{ecs::world::DeferredWorld, prelude::*};

use crate::gpu::{context::Stamp, error::ComputeError, journal::Journal};

/// What a read brought back, and when it was asked for. It derefs to the value, and clones share it.
///
/// It is the component that a [`GpuRead`](crate::GpuRead) or a [`GpuWatch`](crate::GpuWatch) leaves
/// on its entity.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn show(total: Single<&Readout<u32>, Changed<Readout<u32>>>) {
///     info!("{} in frame {}", ***total, total.stamp().frame);
/// }
/// ```
#[derive(Component, Debug)]
pub struct Readout<O: Send + Sync + 'static> {
    pub(super) value: Arc<O>,
    pub(super) stamp: Stamp,
}

impl<O: Send + Sync> Readout<O> {
    /// When the read was queued. The value includes all work that was queued before.
    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// The value itself. It is copied only if a clone of this is still held.
    pub fn into_inner(self) -> O
    where
        O: Clone,
    {
        Arc::unwrap_or_clone(self.value)
    }
}

impl<O: Send + Sync> Clone for Readout<O> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), stamp: self.stamp }
    }
}

impl<O: Send + Sync> Deref for Readout<O> {
    type Target = O;

    fn deref(&self) -> &O {
        &self.value
    }
}

/// How a read ends: with data, with an error, or as [`ComputeError::Cancelled`].
pub type ReadResult<O> = Result<Readout<O>, ComputeError>;

/// Triggered on the entity of a read when it ends, and on that of a watch for each of its results.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn ask(commands: &mut Commands, compute: &Compute, score: &GpuValue<u32>) {
///     commands.spawn(compute.watch(score).observe(|ended: On<ReadEnded<u32>>| {
///         if let Ok(score) = &ended.result {
///             info!("{} in frame {}", **score, score.stamp().frame);
///         }
///     }));
/// }
/// ```
#[derive(EntityEvent, Debug)]
#[non_exhaustive]
pub struct ReadEnded<O: Send + Sync + 'static> {
    /// The entity that holds or held the request.
    pub entity: Entity,
    /// How it ended.
    pub result: ReadResult<O>,
}

/// The entity that holds a read or a watch, and the observer that lives for as long as it does so.
#[derive(Clone, Copy)]
pub(super) struct ReadTarget {
    pub entity: Entity,
    observer: Option<Entity>,
}

impl ReadTarget {
    pub fn new(world: &mut DeferredWorld, entity: Entity, observer: Option<Observer>) -> Self {
        Self {
            entity,
            observer: observer
                .map(|observer| world.commands().spawn(observer.with_entity(entity)).id()),
        }
    }

    pub fn cancel<O: Send + Sync + 'static>(self, world: &mut DeferredWorld) {
        world.trigger(ReadEnded::<O> { entity: self.entity, result: Err(ComputeError::Cancelled) });
        self.despawn_observer(&mut world.commands());
    }

    /// Despawns the observer.
    pub fn despawn_observer(self, commands: &mut Commands) {
        self.observer.inspect(|&observer| commands.entity(observer).try_despawn());
    }
}

/// Puts a result on its entity and tells the observers. Returns the readout that it replaced.
pub(super) fn deliver_to_entity<O: Send + Sync>(
    world: &mut World,
    entity: Entity,
    result: ReadResult<O>,
) -> Option<Readout<O>> {
    let mut replaced = None;
    if let (Ok(readout), Ok(mut holder)) = (&result, world.get_entity_mut(entity)) {
        replaced = holder.get::<Readout<O>>().cloned();
        holder.insert(readout.clone());
    }
    world.trigger(ReadEnded { entity, result });
    world.flush();
    replaced
}

/// Writes the elements of a result onto entities as soon as it arrives, for `onto`.
pub(super) type Scatter<O> = Arc<dyn Fn(&mut World, &O) -> Result<(), ComputeError> + Send + Sync>;

pub(super) fn scatter<T: Clone, C: Component + From<T>>(entities: Vec<Entity>) -> Scatter<Vec<T>> {
    Arc::new(move |world, values| {
        if values.len() != entities.len() {
            let problem = format!(
                "there are {} values but {} entities; read a slice of that length",
                values.len(),
                entities.len()
            );
            return Err(ComputeError::Arguments { what: "a read onto entities", problem });
        }
        let pairs =
            entities.iter().zip(values).filter(|(entity, _)| world.get_entity(**entity).is_ok());
        let batch: Vec<_> =
            pairs.map(|(&entity, value)| (entity, C::from(value.clone()))).collect();
        _ = world.try_insert_batch(batch);
        Ok(())
    })
}

/// Applies `scatter` to a result if there is one, and reports an error to the journal.
pub(super) fn scatter_and_report<O: Send + Sync>(
    world: &mut World,
    result: ReadResult<O>,
    scatter: Option<&Scatter<O>>,
) -> ReadResult<O> {
    let scattered = |readout: Readout<O>| {
        scatter.map_or(Ok(()), |scatter| scatter(world, &readout)).map(|()| readout)
    };
    let result = result.and_then(scattered);
    if let Some(error) = result.as_ref().err().filter(|error| **error != ComputeError::Cancelled) {
        world.resource::<Journal>().report(error.clone());
    }
    result
}
