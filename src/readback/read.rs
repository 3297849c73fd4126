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
    chunk::Landed,
    readout::{Host, ReadEnded, ReadResult, Readout, Scatter, conclude, hand_to, scatter},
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
#[component(on_insert = Self::adopt, on_discard = Self::cancel)]
#[must_use = "the result is lost unless this is spawned or awaited, or `then` is called"]
pub struct GpuRead<O: Send + Sync + 'static> {
    journal: Journal,
    ticket: Arc<Mutex<Ticket<O>>>,
    observer: Option<Observer>,
}

struct Ticket<O: Send + Sync + 'static> {
    /// What came back, until it is passed on.
    result: Option<ReadResult<O>>,
    scatter: Option<Scatter<O>>,
    destination: Destination<O>,
}

enum Destination<O: Send + Sync + 'static> {
    /// Whoever holds the [`GpuRead`], who may be polling it.
    Holder(Option<Waker>),
    Entity(Host),
    /// It keeps the ticket alive, since nothing else does.
    System(
        Box<dyn FnOnce(&mut World, ReadResult<O>) + Send>,
        #[expect(dead_code)] Arc<Mutex<Ticket<O>>>,
    ),
    Ended,
}

/// The ring's end of a ticket. If the app ends before it has done its work, the read is cancelled.
struct Courier<O: Send + Sync + 'static>(Weak<Mutex<Ticket<O>>>);

impl<O: Send + Sync> Courier<O> {
    /// Stores a result, unless nobody wants it any more, and passes on whatever is stored.
    fn deliver(mut self, world: &mut World, result: impl FnOnce() -> Option<ReadResult<O>>) {
        let Some(shared) = std::mem::take(&mut self.0).upgrade() else {
            return;
        };
        let (stored, scatter) = match &mut *lock(&shared) {
            Ticket { destination: Destination::Ended, .. } => return,
            ticket => (ticket.result.take(), ticket.scatter.take()),
        };
        let Some(result) =
            stored.or_else(result).map(|result| conclude(world, result, scatter.as_ref()))
        else {
            return;
        };
        let mut ticket = lock(&shared);
        match std::mem::replace(&mut ticket.destination, Destination::Ended) {
            Destination::Holder(waker) => {
                (ticket.result, ticket.destination) = (Some(result), Destination::Holder(None));
                drop(ticket);
                waker.into_iter().for_each(Waker::wake);
            }
            Destination::Entity(host @ Host { entity, .. }) => {
                drop(ticket);
                _ = world
                    .get_entity_mut(entity)
                    .map(|mut holder| _ = holder.remove::<GpuRead<O>>());
                hand_to(world, entity, result);
                host.leave(&mut world.commands());
                world.flush();
            }
            Destination::System(run, _) => {
                drop(ticket);
                run(world, result);
            }
            Destination::Ended => {}
        }
    }
}

impl<O: Send + Sync> Drop for Courier<O> {
    fn drop(&mut self) {
        let Some(shared) = self.0.upgrade() else {
            return;
        };
        let mut ticket = lock(&shared);
        (ticket.result, ticket.scatter) = (Some(Err(ComputeError::Cancelled)), None);
        let destination = std::mem::replace(&mut ticket.destination, Destination::Holder(None));
        drop(ticket);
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
        let (source, stamp) = (source.source(), self.stamp());
        self.read_with((source.origins)(), move |landed| (source.decode)(&landed, stamp, None))
    }

    /// With no origins, `decode` is still called in its turn.
    pub(crate) fn read_with<O: Send + Sync>(
        &self,
        origins: Result<Vec<Origin>, ComputeError>,
        decode: impl FnOnce(Landed) -> Result<O, ComputeError> + Send + 'static,
    ) -> GpuRead<O> {
        let origins = match origins {
            Ok(origins) => origins,
            Err(error) => return self.journal().read(|| Err(error)),
        };
        let ((read, courier), stamp) = (GpuRead::new(self.journal()), self.stamp());
        self.ring().read(origins, Taints::Fail, move |world, landed| {
            courier.deliver(world, || {
                Some(landed.and_then(decode).map(|value| Readout { value: Arc::new(value), stamp }))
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
        let ((read, courier), stamp) = (GpuRead::new(self), self.stamp());
        self.later(move |world| {
            courier.deliver(world, || {
                Some(result().map(|value| Readout { value: Arc::new(value), stamp }))
            });
        });
        read
    }
}

impl<O: Send + Sync> GpuRead<O> {
    fn new(journal: &Journal) -> (Self, Courier<O>) {
        let ticket = Ticket { result: None, scatter: None, destination: Destination::Holder(None) };
        let ticket = Arc::new(Mutex::new(ticket));
        let courier = Courier(Arc::downgrade(&ticket));
        (Self { journal: journal.clone(), ticket, observer: None }, courier)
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
        self.change(|ticket| {
            ticket.destination = Destination::System(Box::new(run), self.ticket.clone())
        });
    }

    /// Has `observer` watch its entity for as long as this is there. Unlike `EntityCommands::observe`,
    /// it does not compile if the observer is for another type, which would never be triggered.
    pub fn observe<M>(mut self, observer: impl IntoObserverSystem<ReadEnded<O>, (), M>) -> Self {
        self.observer = Some(Observer::new(observer));
        self
    }

    /// Changes what is to become of the result, which may have arrived already.
    fn change(&self, change: impl FnOnce(&mut Ticket<O>)) {
        let mut ticket = lock(&self.ticket);
        change(&mut ticket);
        let has_arrived = ticket.result.is_some();
        drop(ticket);
        if has_arrived {
            let courier = Courier(Arc::downgrade(&self.ticket));
            self.journal.later(move |world| courier.deliver(world, || None));
        }
    }

    fn adopt(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        let observer = world.get_mut::<Self>(entity).and_then(|mut read| read.observer.take());
        let host = Host::new(&mut world, entity, observer);
        if let Some(read) = world.get::<Self>(entity) {
            read.change(|ticket| {
                if let Destination::Holder(_) = ticket.destination {
                    ticket.destination = Destination::Entity(host);
                }
            });
        }
    }

    fn cancel(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        let end = |read: &Self| {
            std::mem::replace(&mut lock(&read.ticket).destination, Destination::Ended)
        };
        if let Some(Destination::Entity(host)) = world.get::<Self>(entity).map(end) {
            host.cancel::<O>(&mut world);
        }
    }
}

impl<T: Clone + Send + Sync> GpuRead<Vec<T>> {
    /// Also puts element `i` on entity `i`, as a `C`. Despawned entities are skipped, and another
    /// number of elements is an error.
    pub fn onto<C: Component + From<T>>(self, entities: impl IntoIterator<Item = Entity>) -> Self {
        let scatter = scatter::<T, C>(entities.into_iter().collect());
        self.change(|ticket| ticket.scatter = Some(scatter));
        self
    }
}

impl<O: Send + Sync> Future for GpuRead<O> {
    type Output = ReadResult<O>;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let ticket = &mut *lock(&self.ticket);
        if !matches!(ticket.destination, Destination::Holder(_)) {
            return Poll::Ready(Err(ComputeError::Cancelled));
        }
        let result = ticket.result.take_if(|_| ticket.scatter.is_none());
        ticket.destination = if result.is_some() {
            Destination::Ended
        } else {
            Destination::Holder(Some(context.waker().clone()))
        };
        result.map_or(Poll::Pending, Poll::Ready)
    }
}
