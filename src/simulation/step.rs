//! The order of a step, written once for any pool.

use bevy::prelude::*;

use super::{
    hearing::reports::Outlet,
    input::{Births, FrameInput},
    loaded::Loaded,
    pool::named::Named,
    scene::SceneStep,
};
use crate::{
    effect::emission::WhenFull,
    gpu::{buffer::GpuBuffer, error::ComputeError},
    octree::gravity::GravityLaw,
    points::PointCloud,
};

/// What the particles of one step set off in a sub-emitter.
pub(crate) struct Events {
    pub list: EventList,
    pub per_event: u32,
    pub has_stamps: bool,
    /// They ask for no more particles than this.
    pub most: u64,
}

/// Their number, and then three entries for each that has room, as `events.wgsl` writes them.
pub(crate) enum EventList {
    Gpu(GpuBuffer<UVec4>),
    Cpu(Vec<UVec4>),
}

/// All that one step of one swarm depends on.
pub(crate) struct Step<'a> {
    pub dt: f32,
    /// The swarm's time when the step ends.
    pub time: f64,
    pub births: &'a Births,
    /// What its parent's particles set off in this step.
    pub events: Option<&'a Events>,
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

impl Step<'_> {
    /// No more particles than this ask to be born.
    pub fn most_births(&self) -> u64 {
        self.births.requested + self.events.map_or(0, |events| events.most)
    }

    pub fn part_dt(&self) -> f32 {
        self.dt / self.part.1 as f32
    }

    /// The shares of the step at which the substep starts and ends.
    pub fn span(&self) -> Vec2 {
        Vec2::new(self.part.0 as f32, self.part.0 as f32 + 1.0) / self.part.1 as f32
    }
}

/// The whole operations that a step is made of, on whatever holds the particles.
pub(super) trait Stepper {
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
        step: &Step,
        clouds: &[PointCloud],
    ) -> Result<(), ComputeError>;
    /// Kills as many of the oldest as the step's births need the places of.
    fn make_room(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError>;
    fn obey(&mut self, orders: &[Named]) -> Result<(), ComputeError>;
    /// Finds what neighbours do to each other in a substep.
    fn interact(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError>;
    /// Moves and ages the living through a substep before the last. The first gives half a kick.
    fn move_in_place(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError>;
    /// Does so through the last substep, buries the dead of the whole step, and adds its newborn.
    fn advance(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError>;
    /// Lists what the last advance set off in one sub-emitter, whose swarm has room for so many events.
    fn list_events(
        &mut self,
        loaded: &Loaded,
        dt: f32,
        sub_emitter: usize,
        room: u32,
    ) -> Result<Events, ComputeError>;
    fn build_tree(&mut self);
    /// Finds the accelerations from the tree.
    fn attract(&mut self, law: GravityLaw);
    /// Puts the particles in the tree's order, and gives the second half kick.
    fn reorder(&mut self, dt: f32) -> Result<(), ComputeError>;
}

/// Kick, drift, kick: positions, velocities and the tree all describe the end of the step.
///
/// `children` has the capacity of each sub-emitter's swarm, if that is running. Returns their events.
pub(super) fn step<B: Stepper>(
    pool: &mut B,
    loaded: &Loaded,
    step: &Step,
    children: &[Option<u32>],
) -> Result<Vec<Option<Events>>, ComputeError> {
    pool.stage("step", |pool| {
        let events = pool.stage("update", |pool| {
            if loaded.effect.when_full == WhenFull::Recycle {
                pool.make_room(loaded, step)?;
            }
            if !step.orders.is_empty() {
                pool.obey(step.orders)?;
            }
            let parts = loaded.effect.parts();
            for part in 0..parts {
                let step = &Step { part: (part, parts), ..*step };
                pool.interact(loaded, step)?;
                if part + 1 < parts {
                    pool.move_in_place(loaded, step)?;
                } else {
                    pool.advance(loaded, step)?;
                }
            }
            let list = |(index, capacity): (usize, &Option<u32>)| {
                let count = loaded.effect.sub_emitters[index].count;
                let room =
                    capacity.map(|capacity| capacity.div_ceil(count).min(loaded.effect.capacity));
                room.map(|room| pool.list_events(loaded, step.dt, index, room)).transpose()
            };
            children.iter().enumerate().map(list).collect::<Result<_, _>>()
        })?;
        update_tree(pool, loaded, step.dt)?;
        Ok(events)
    })
}

/// A step of no length, after which the new points have the accelerations for their first kick.
pub(super) fn place<B: Stepper>(
    pool: &mut B,
    loaded: &Loaded,
    step: &Step,
    clouds: &[PointCloud],
) -> Result<(), ComputeError> {
    if loaded.effect.when_full == WhenFull::Recycle {
        pool.make_room(loaded, step)?;
    }
    pool.place(loaded, step, clouds)?;
    update_tree(pool, loaded, 0.0)
}

pub(super) fn clear(pool: &mut impl Stepper, loaded: &Loaded) -> Result<(), ComputeError> {
    pool.clear();
    update_tree(pool, loaded, 0.0)
}

fn update_tree<B: Stepper>(
    pool: &mut B,
    Loaded { effect, .. }: &Loaded,
    dt: f32,
) -> Result<(), ComputeError> {
    if effect.has_tree() {
        pool.stage("octree", B::build_tree);
        if let Some(gravity) = effect.mutual_gravity {
            pool.stage("gravity", |pool| pool.attract(gravity.law()));
        }
        pool.stage("reorder", |pool| pool.reorder(dt))?;
    }
    Ok(())
}
