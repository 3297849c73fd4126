//! A read that repeats on every frame.

use std::sync::{Arc, Mutex, Weak};

use bevy::{
    ecs::{lifecycle::HookContext, system::IntoObserverSystem, world::DeferredWorld},
    prelude::*,
};

use super::{
    readout::{
        ReadEnded, ReadTarget, Readout, Scatter, deliver_to_entity, scatter, scatter_and_report,
    },
    ring::Taints,
    source::{ReadSource, Readable},
};
use crate::gpu::{
    context::{Compute, Stamp},
    error::ComputeError,
    lock,
};

/// Past this many reads in flight, frames go unread until the GPU catches up.
const MOST_IN_FLIGHT: u32 = 4;

/// Put it on an entity to read something at the end of every frame, from [`Compute::watch`].
///
/// Each result replaces the [`Readout`] there and triggers [`ReadEnded`]. Stamps never go back. After
/// an error the last good readout stays, and the watch goes on. When it is removed, replaced or
/// despawned, one last event says [`ComputeError::Cancelled`].
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands, compute: Res<Compute>) -> Result {
///     commands.spawn(compute.watch(&compute.zeroed::<f32>(256)?));
///     Ok(())
/// }
///
/// fn look(heights: Single<&Readout<Vec<f32>>>) {
///     info!("the first is {}", heights[0]);
/// }
/// ```
#[derive(Component)]
#[component(on_insert = Self::start, on_discard = Self::stop)]
#[must_use = "nothing is read until this is put on an entity"]
pub struct GpuWatch<O: Send + Sync + 'static> {
    watch: Arc<Watch<O>>,
    observer: Option<Observer>,
}

struct Watch<O> {
    source: ReadSource<O>,
    state: Mutex<WatchState<O>>,
}

struct WatchState<O> {
    target: Option<ReadTarget>,
    in_flight: u32,
    /// An earlier value, whose memory the next one reuses.
    spare: Option<O>,
    scatter: Option<Scatter<O>>,
}

/// A [`Watch`] of any type.
trait AnyWatch: Send + Sync {
    /// Queues this frame's read, and says whether it could.
    fn request(self: Arc<Self>, compute: &Compute) -> bool;
}

/// All watches. Those that have waited longest for a read come first.
#[derive(Default)]
struct Watches(Mutex<Vec<Weak<dyn AnyWatch>>>);

impl Compute {
    /// Reads `source` on every frame, as far as the GPU keeps up, once the watch is on an entity.
    pub fn watch<R: Readable>(&self, source: &R) -> GpuWatch<R::Output> {
        let state = WatchState { target: None, in_flight: 0, spare: None, scatter: None };
        let watch = Arc::new(Watch { source: source.source(), state: Mutex::new(state) });
        lock(&self.module_state::<Watches>().0).push(Arc::downgrade(&watch) as _);
        GpuWatch { watch, observer: None }
    }
}

impl<O: Send + Sync> GpuWatch<O> {
    /// Has `observer` watch its entity for as long as this is there. Unlike `EntityCommands::observe`,
    /// it does not compile if the observer is for another type, which would never be triggered.
    pub fn observe<M>(mut self, observer: impl IntoObserverSystem<ReadEnded<O>, (), M>) -> Self {
        self.observer = Some(Observer::new(observer));
        self
    }

    fn start(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        let observer = world.get_mut::<Self>(entity).and_then(|mut this| this.observer.take());
        let target = ReadTarget::new(&mut world, entity, observer);
        world.get::<Self>(entity).inspect(|this| lock(&this.watch.state).target = Some(target));
    }

    fn stop(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        if let Some(target) =
            world.get::<Self>(entity).and_then(|this| lock(&this.watch.state).target.take())
        {
            target.cancel::<O>(&mut world);
        }
    }
}

impl<T: Clone + Send + Sync> GpuWatch<Vec<T>> {
    /// Also puts element `i` of each result on entity `i`, as [`GpuRead::onto`](crate::GpuRead::onto) does.
    pub fn onto<C: Component + From<T>>(self, entities: impl IntoIterator<Item = Entity>) -> Self {
        lock(&self.watch.state).scatter = Some(scatter::<T, C>(entities.into_iter().collect()));
        self
    }
}

impl<O: Send + Sync + 'static> Watch<O> {
    fn receive(
        watch: &Weak<Self>,
        world: &mut World,
        stamp: Stamp,
        value: impl FnOnce(&Self, Option<O>) -> Result<O, ComputeError>,
    ) {
        let Some(watch) = watch.upgrade() else {
            return;
        };
        let (entity, spare, scatter) = {
            let state = &mut *lock(&watch.state);
            state.in_flight -= 1;
            (state.target.map(|target| target.entity), state.spare.take(), state.scatter.clone())
        };
        if let Some(entity) = entity {
            let result =
                value(&watch, spare).map(|value| Readout { value: Arc::new(value), stamp });
            let result = scatter_and_report(world, result, scatter.as_ref());
            let replaced = deliver_to_entity(world, entity, result);
            lock(&watch.state).spare = replaced.and_then(|old| Arc::into_inner(old.value));
        }
    }
}

impl<O: Send + Sync + 'static> AnyWatch for Watch<O> {
    fn request(self: Arc<Self>, compute: &Compute) -> bool {
        let ring = compute.ring();
        let stamp = compute.stamp();
        let watch = Arc::downgrade(&self);
        let origins = (self.source.origins)();
        let state = &mut *lock(&self.state);
        if state.target.is_none()
            || state.in_flight >= MOST_IN_FLIGHT
            || origins.as_ref().is_ok_and(|origins| !ring.has_room(origins))
        {
            return false;
        }
        state.in_flight += 1;
        match origins {
            Ok(origins) => ring.read(origins, Taints::Fail, move |world, readback| {
                Self::receive(&watch, world, stamp, |watch, spare| {
                    (watch.source.decode)(&readback?, stamp, spare)
                });
            }),
            Err(error) => compute
                .journal()
                .later(move |world| Self::receive(&watch, world, stamp, |_, _| Err(error))),
        }
        true
    }
}

pub(super) fn request(compute: Res<Compute>) {
    let watches = compute.module_state::<Watches>();
    let watches = &mut *lock(&watches.0);
    let (served, waiting): (Vec<_>, Vec<_>) =
        watches.iter().filter_map(Weak::upgrade).partition(|watch| watch.clone().request(&compute));
    *watches = waiting.iter().chain(&served).map(Arc::downgrade).collect();
}
