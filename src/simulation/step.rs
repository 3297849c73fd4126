//! The order of a step, written once for any backend.

use bevy::prelude::*;

use super::{
    hearing::reports::Outlet,
    input::{Births, FrameInput},
    loaded::Loaded,
    pool::named::Named,
    scene::SceneStep,
};
use crate::{
    effect::emission::WhenFull, gpu::error::ComputeError, octree::gravity::Law, points::PointCloud,
};

/// All that one step of one swarm depends on. `E` is how a backend passes events between swarms.
pub(crate) struct Step<'a, E> {
    pub dt: f32,
    /// The swarm's time when the step ends.
    pub time: f64,
    pub births: &'a Births,
    /// What its parent's particles set off in this step.
    pub events: Option<&'a E>,
    /// The row of particles that have no emitter.
    pub shared_row: u32,
    pub scene: &'a SceneStep,
    /// Particles to kill or push first.
    pub orders: &'a [Named],
    /// Where it reports, if anybody listens.
    pub outlet: Option<Outlet<'a>>,
    /// Which substep is being taken, and of how many.
    pub part: (u32, u32),
}

impl<E> Step<'_, E> {
    pub fn part_dt(&self) -> f32 {
        self.dt / self.part.1 as f32
    }

    /// The shares of the step at which the substep starts and ends.
    pub fn span(&self) -> Vec2 {
        Vec2::new(self.part.0 as f32, self.part.0 as f32 + 1.0) / self.part.1 as f32
    }
}

/// The whole operations that a step is made of, on whatever holds the particles.
pub(super) trait Backend {
    type Events;

    /// Does `work`, which profiles may show under `label`.
    fn stage<R>(&mut self, label: &'static str, work: impl FnOnce(&mut Self) -> R) -> R;
    /// Takes the effect's tables, and the rows that the frame's steps refer to.
    fn load(
        &mut self,
        loaded: &Loaded,
        input: &FrameInput,
        rows: usize,
    ) -> Result<(), ComputeError>;
    fn clear(&mut self);
    /// Adds a particle for each point, and moves nothing.
    fn place(
        &mut self,
        loaded: &Loaded,
        step: &Step<Self::Events>,
        clouds: &[PointCloud],
    ) -> Result<(), ComputeError>;
    /// Kills as many of the oldest as the step's births need the places of.
    fn make_room(&mut self, loaded: &Loaded, step: &Step<Self::Events>)
    -> Result<(), ComputeError>;
    fn obey(&mut self, orders: &[Named]) -> Result<(), ComputeError>;
    /// Finds what neighbours do to each other in a substep.
    fn interact(&mut self, loaded: &Loaded, step: &Step<Self::Events>) -> Result<(), ComputeError>;
    /// Moves and ages the living through a substep before the last. The first gives half a kick.
    fn move_in_place(&mut self, loaded: &Loaded, step: &Step<Self::Events>);
    /// Does so through the last substep, buries the dead of the whole step, and adds its newborn.
    fn advance(&mut self, loaded: &Loaded, step: &Step<Self::Events>) -> Result<(), ComputeError>;
    /// Lists what the last advance set off in one sub-emitter, whose swarm has this capacity.
    fn list_events(
        &mut self,
        loaded: &Loaded,
        dt: f32,
        sub_emitter: usize,
        capacity: u32,
    ) -> Result<Self::Events, ComputeError>;
    fn build_tree(&mut self);
    /// Finds the accelerations from the tree.
    fn attract(&mut self, law: Law);
    /// Puts the particles in the tree's order, and gives the second half kick.
    fn reorder(&mut self, dt: f32);
}

/// Kick, drift, kick: positions, velocities and the tree all describe the end of the step.
///
/// `children` has the capacity of each sub-emitter's swarm, if that is running. Returns their events.
pub(super) fn step<B: Backend>(
    backend: &mut B,
    loaded: &Loaded,
    step: &Step<B::Events>,
    children: &[Option<u32>],
) -> Result<Vec<Option<B::Events>>, ComputeError> {
    backend.stage("step", |backend| {
        let events = backend.stage("update", |backend| {
            if loaded.effect.when_full == WhenFull::Recycle {
                backend.make_room(loaded, step)?;
            }
            if !step.orders.is_empty() {
                backend.obey(step.orders)?;
            }
            let parts = loaded.effect.parts();
            for part in 0..parts {
                let step = &Step { part: (part, parts), ..*step };
                backend.interact(loaded, step)?;
                if part + 1 < parts {
                    backend.move_in_place(loaded, step);
                } else {
                    backend.advance(loaded, step)?;
                }
            }
            let list = |(index, capacity): (usize, &Option<u32>)| {
                capacity
                    .map(|capacity| backend.list_events(loaded, step.dt, index, capacity))
                    .transpose()
            };
            children.iter().enumerate().map(list).collect::<Result<_, _>>()
        })?;
        update_tree(backend, loaded, step.dt);
        Ok(events)
    })
}

/// A step of no length, after which the new points have the accelerations for their first kick.
pub(super) fn place<B: Backend>(
    backend: &mut B,
    loaded: &Loaded,
    step: &Step<B::Events>,
    clouds: &[PointCloud],
) -> Result<(), ComputeError> {
    if loaded.effect.when_full == WhenFull::Recycle {
        backend.make_room(loaded, step)?;
    }
    backend.place(loaded, step, clouds)?;
    update_tree(backend, loaded, 0.0);
    Ok(())
}

pub(super) fn clear(backend: &mut impl Backend, loaded: &Loaded) {
    backend.clear();
    update_tree(backend, loaded, 0.0);
}

fn update_tree<B: Backend>(backend: &mut B, Loaded { effect, .. }: &Loaded, dt: f32) {
    if effect.has_tree() {
        backend.stage("octree", B::build_tree);
        if let Some(gravity) = effect.mutual_gravity {
            backend.stage("gravity", |backend| backend.attract(gravity.law()));
        }
        backend.stage("reorder", |backend| backend.reorder(dt));
    }
}
