//! One read, which ends exactly once.

use std::{
    pin::Pin,
    sync::{Arc, Mutex, Weak},
    task::{Context, Poll, Waker},
};

use bevy::{
    ecs::{
        error::ErrorContext,
        lifecycle::HookContext,
        system::{IntoObserverSystem, RunSystemError, RunSystemOnce},
        world::DeferredWorld,
    },
    prelude::*,
};

use super::{
    chunk::ReadbackData,
    readout::{
        ReadEnded, ReadResult, ReadTarget, Readout, Scatter, deliver_to_entity, scatter,
        scatter_and_report,
    },
    ring::Taints,
    source::Readable,
};
use crate::gpu::{command::Origin, context::Compute, error::ComputeError, journal::Journal, lock};

/// A read that is under way, from [`Compute::read`]. Choose one way to get its result:
///
/// - Call [`then`](Self::then) with a system.
/// - Put it on an entity. It is replaced by a [`Readout`], and [`ReadEnded`] is triggered there. If
///   it is removed, replaced or despawned first, that event says [`ComputeError::Cancelled`].
/// - Await it, in a task. Results come as frames go by, so never block a system on it.
///
/// Dropping it gives the result up.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn ask(commands: &mut Commands, compute: &Compute, score: &GpuValue<u32>) {
///     commands.spawn(compute.read(score));
/// }
///
/// fn show(score: Single<&Readout<u32>>) {
///     info!("{} in frame {}", ***score, score.stamp().frame);
/// }
/// ```
#[derive(Component)]
#[component(on_insert = Self::attach, on_discard = Self::cancel)]
#[must_use = "the result is lost unless this is spawned or awaited, or `then` is called"]
pub struct GpuRead<O: Send + Sync + 'static> {
    journal: Journal,
    state: Arc<Mutex<ReadState<O>>>,
    observer: Option<Observer>,
}

/// The state of one read, shared by its [`GpuRead`] and its [`Completer`].
struct ReadState<O: Send + Sync + 'static> {
    /// The result, from its arrival until it is passed on.
    result: Option<ReadResult<O>>,
    scatter: Option<Scatter<O>>,
    destination: Destination<O>,
}

/// Where the result of a read is to go.
enum Destination<O: Send + Sync + 'static> {
    /// Whoever holds the [`GpuRead`], who may be polling it.
    Holder(Option<Waker>),
    Entity(ReadTarget),
    /// The system given to [`GpuRead::then`]. The `Arc` keeps the read's state alive, since nothing
    /// else does.
    System(
        Box<dyn FnOnce(&mut World, ReadResult<O>) + Send>,
        #[expect(dead_code)] Arc<Mutex<ReadState<O>>>,
    ),
    Ended,
}

/// The sending end of a read, which the ring holds. If it is dropped before it has delivered, as
/// when the app ends, the read is cancelled.
struct Completer<O: Send + Sync + 'static>(Weak<Mutex<ReadState<O>>>);

impl<O: Send + Sync> Completer<O> {
    /// Stores a result, unless nobody wants it any more, and passes on whatever is stored.
    fn deliver(mut self, world: &mut World, result: impl FnOnce() -> Option<ReadResult<O>>) {
        let Some(shared) = std::mem::take(&mut self.0).upgrade() else {
            return;
        };
        let (stored, scatter) = match &mut *lock(&shared) {
            ReadState { destination: Destination::Ended, .. } => return,
            state => (state.result.take(), state.scatter.take()),
        };
        let Some(result) = stored
            .or_else(result)
            .map(|result| scatter_and_report(world, result, scatter.as_ref()))
        else {
            return;
        };
        let mut state = lock(&shared);
        match std::mem::replace(&mut state.destination, Destination::Ended) {
            Destination::Holder(waker) => {
                state.result = Some(result);
                state.destination = Destination::Holder(None);
                drop(state);
                waker.into_iter().for_each(Waker::wake);
            }
            Destination::Entity(target @ ReadTarget { entity, .. }) => {
                drop(state);
                _ = world
                    .get_entity_mut(entity)
                    .map(|mut holder| _ = holder.remove::<GpuRead<O>>());
                deliver_to_entity(world, entity, result);
                target.despawn_observer(&mut world.commands());
                world.flush();
            }
            Destination::System(run, _) => {
                drop(state);
                run(world, result);
            }
            Destination::Ended => {}
        }
    }
}

impl<O: Send + Sync> Drop for Completer<O> {
    fn drop(&mut self) {
        let Some(shared) = self.0.upgrade() else {
            return;
        };
        let mut state = lock(&shared);
        state.result = Some(Err(ComputeError::Cancelled));
        state.scatter = None;
        let destination = std::mem::replace(&mut state.destination, Destination::Holder(None));
        drop(state);
        if let Destination::Holder(Some(waker)) = destination {
            waker.wake();
        }
    }
}

/// # Reads
impl Compute {
    /// Reads `source` as it is after the work queued so far, without stalling the frame.
    ///
    /// The result comes in `PreUpdate` a frame or two later. It is an error if the range or the format
    /// cannot be read, or if a dispatch that should have written `source` failed.
    pub fn read<R: Readable>(&self, source: &R) -> GpuRead<R::Output> {
        let source = source.source();
        let stamp = self.stamp();
        self.read_with((source.origins)(), move |readback| (source.decode)(&readback, stamp, None))
    }

    /// Reads `origins`, and makes the result from their bytes with `decode`. With no origins,
    /// `decode` is still called, in the order of the reads.
    pub(crate) fn read_with<O: Send + Sync>(
        &self,
        origins: Result<Vec<Origin>, ComputeError>,
        decode: impl FnOnce(ReadbackData) -> Result<O, ComputeError> + Send + 'static,
    ) -> GpuRead<O> {
        let origins = match origins {
            Ok(origins) => origins,
            Err(error) => return self.journal().read(|| Err(error)),
        };
        let (read, completer) = GpuRead::new(self.journal());
        let stamp = self.stamp();
        self.ring().read(origins, Taints::Fail, move |world, readback| {
            completer.deliver(world, || {
                Some(
                    readback
                        .and_then(decode)
                        .map(|value| Readout { value: Arc::new(value), stamp }),
                )
            });
        });
        read
    }
}

impl Journal {
    /// A read that needs no GPU. `result` is called with the next deliveries.
    pub(crate) fn read<O: Send + Sync>(
        &self,
        result: impl FnOnce() -> Result<O, ComputeError> + Send + 'static,
    ) -> GpuRead<O> {
        let (read, completer) = GpuRead::new(self);
        let stamp = self.stamp();
        self.later(move |world| {
            completer.deliver(world, || {
                Some(result().map(|value| Readout { value: Arc::new(value), stamp }))
            });
        });
        read
    }
}

impl<O: Send + Sync> GpuRead<O> {
    fn new(journal: &Journal) -> (Self, Completer<O>) {
        let state =
            ReadState { result: None, scatter: None, destination: Destination::Holder(None) };
        let state = Arc::new(Mutex::new(state));
        let completer = Completer(Arc::downgrade(&state));
        (Self { journal: journal.clone(), state, observer: None }, completer)
    }

    /// Runs `system` once, with the result as its input. There is no entity to manage.
    pub fn then<M>(self, system: impl IntoSystem<In<ReadResult<O>>, (), M>) {
        let system = IntoSystem::into_system(system);
        let run = move |world: &mut World, result| {
            let context =
                ErrorContext::System { name: system.name(), last_run: world.change_tick() };
            match world.run_system_once_with(system, result) {
                Ok(()) => {}
                Err(RunSystemError::Failed(error)) => {
                    world.fallback_error_handler()(error, context)
                }
                Err(RunSystemError::Skipped(why)) => {
                    world.resource::<Journal>().report(ComputeError::Arguments {
                        what: "the result of a read was lost",
                        problem: format!(
                            "its system was skipped ({why}); make that parameter an `Option`"
                        ),
                    })
                }
            }
        };
        self.change(|state| {
            state.destination = Destination::System(Box::new(run), self.state.clone())
        });
    }

    /// Has `observer` watch its entity for as long as this is there. Unlike `EntityCommands::observe`,
    /// it does not compile if the observer is for another type, which would never be triggered.
    pub fn observe<M>(mut self, observer: impl IntoObserverSystem<ReadEnded<O>, (), M>) -> Self {
        self.observer = Some(Observer::new(observer));
        self
    }

    /// Changes what is to become of the result, which may have arrived already.
    fn change(&self, change: impl FnOnce(&mut ReadState<O>)) {
        let mut state = lock(&self.state);
        change(&mut state);
        let has_arrived = state.result.is_some();
        drop(state);
        if has_arrived {
            let completer = Completer(Arc::downgrade(&self.state));
            self.journal.later(move |world| completer.deliver(world, || None));
        }
    }

    fn attach(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        let observer = world.get_mut::<Self>(entity).and_then(|mut read| read.observer.take());
        let target = ReadTarget::new(&mut world, entity, observer);
        if let Some(read) = world.get::<Self>(entity) {
            read.change(|state| {
                if let Destination::Holder(_) = state.destination {
                    state.destination = Destination::Entity(target);
                }
            });
        }
    }

    fn cancel(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        let end =
            |read: &Self| std::mem::replace(&mut lock(&read.state).destination, Destination::Ended);
        if let Some(Destination::Entity(target)) = world.get::<Self>(entity).map(end) {
            target.cancel::<O>(&mut world);
        }
    }
}

impl<T: Clone + Send + Sync> GpuRead<Vec<T>> {
    /// Also puts element `i` on entity `i`, as a `C`. Despawned entities are skipped, and another
    /// number of elements is an error.
    pub fn onto<C: Component + From<T>>(self, entities: impl IntoIterator<Item = Entity>) -> Self {
        let scatter = scatter::<T, C>(entities.into_iter().collect());
        self.change(|state| state.scatter = Some(scatter));
        self
    }
}

impl<O: Send + Sync> Future for GpuRead<O> {
    type Output = ReadResult<O>;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let state = &mut *lock(&self.state);
        if !matches!(state.destination, Destination::Holder(_)) {
            return Poll::Ready(Err(ComputeError::Cancelled));
        }
        let result = state.result.take_if(|_| state.scatter.is_none());
        state.destination = if result.is_some() {
            Destination::Ended
        } else {
            Destination::Holder(Some(context.waker().clone()))
        };
        result.map_or(Poll::Pending, Poll::Ready)
    }
}
