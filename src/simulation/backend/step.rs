//! The order of a step, written once for both backends.

use bevy::prelude::*;

use crate::{
    effect::emission::WhenFull,
    gpu::{buffer::GpuBuffer, error::ComputeError},
    octree::gravity::GravityLaw,
    points::PointCloud,
    simulation::{
        compiled::effect::CompiledEffect,
        data::{id::ParticleRef, spawn::SpawnEvent},
        emit::frame_input::{Births, FrameInput},
        feedback::step_feedback::EventSink,
        scene::step::SceneStep,
    },
};

/// The most moves in which a pre-warmed particle catches up. One that is more steps old makes longer moves.
pub(crate) const MOST_CATCH_UP_STEPS: f32 = 240.0;

/// The spawn events of one step of a parent swarm, for one of its sub-emitters.
pub(crate) struct SpawnEvents {
    pub list: SpawnEventList,
    /// How many particles each event makes.
    pub per_event: u32,
    pub has_spawn_tints: bool,
    /// The events ask for no more particles than this.
    pub most: u64,
}

/// The events that have room in the sub-emitter's swarm, in the order of their particles' slots.
pub(crate) enum SpawnEventList {
    /// The number of all events, and from `FIRST_EVENT_ENTRY` on their records.
    Gpu(GpuBuffer<UVec4>),
    Cpu(Vec<SpawnEvent>),
}

/// All that one step of one swarm depends on.
pub(crate) struct Step<'a> {
    /// The length of the whole step, in seconds.
    pub dt: f32,
    /// The swarm's time when the step ends.
    pub time: f64,
    /// What the swarm's emitters and bursts make in this step.
    pub births: &'a Births,
    /// The spawn events of the parent swarm in this step, if this is the swarm of a sub-emitter.
    pub events: Option<&'a SpawnEvents>,
    /// The emitter instance of the particles that have no emitter.
    pub shared_instance: u32,
    pub scene: &'a SceneStep,
    /// The particles to kill or push before they move, sorted by serial number.
    pub commands: &'a [ParticleRef],
    /// Where the step writes its feedback, if anybody listens.
    pub sink: Option<EventSink<'a>>,
    /// Which substep is being taken, of `substep_count`.
    pub substep: u32,
    pub substep_count: u32,
}

impl Step<'_> {
    /// No more particles than this ask to be born.
    pub fn most_births(&self) -> u64 {
        self.births.requested + self.events.map_or(0, |events| events.most)
    }

    pub fn substep_dt(&self) -> f32 {
        self.dt / self.substep_count as f32
    }

    /// The shares of the step at which the substep starts and ends.
    pub fn span(&self) -> Vec2 {
        Vec2::new(self.substep as f32, self.substep as f32 + 1.0) / self.substep_count as f32
    }
}

/// The whole operations that a step is made of, on whatever holds the particles.
pub(super) trait Stepper {
    /// Does `work`, which profiles may show under `label`.
    fn stage<R>(&mut self, label: &'static str, work: impl FnOnce(&mut Self) -> R) -> R;
    /// Fills the tables with the effect's records, and with the spawns and emitter instances of the frame's
    /// steps.
    fn load(
        &mut self,
        compiled: &CompiledEffect,
        input: &FrameInput,
        instances: usize,
    ) -> Result<(), ComputeError>;
    /// Removes all particles, with no events.
    fn clear(&mut self);
    /// Adds a particle for each point, and moves nothing.
    fn add_points(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        clouds: &[PointCloud],
    ) -> Result<(), ComputeError>;
    /// Removes as many of the oldest particles as the step's births need slots.
    fn evict_oldest(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError>;
    fn apply_commands(&mut self, commands: &[ParticleRef]) -> Result<(), ComputeError>;
    /// Finds the forces between neighbours for a substep, and runs a behaviour's `interact`.
    fn interact(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError>;
    /// Moves and ages the living through a substep before the last. The first substep gives the first half kick.
    fn move_in_place(&mut self, compiled: &CompiledEffect, step: &Step)
    -> Result<(), ComputeError>;
    /// Does the same for the last substep, marks the dead of the whole step, and adds its newborn.
    fn advance(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError>;
    /// Lists the spawn events of the last `advance` for one sub-emitter. At most `max_events` are kept, but all
    /// are counted.
    fn list_events(
        &mut self,
        compiled: &CompiledEffect,
        dt: f32,
        sub_emitter: usize,
        max_events: u32,
    ) -> Result<SpawnEvents, ComputeError>;
    fn build_tree(&mut self);
    /// Finds the accelerations of mutual gravity from the octree.
    fn compute_gravity(&mut self, law: GravityLaw);
    /// Puts the particles in the tree's order, and gives the second half kick.
    fn reorder(&mut self, dt: f32) -> Result<(), ComputeError>;
}

/// Takes one step. Mutual gravity is integrated by kick-drift-kick leapfrog, so positions, velocities and the
/// octree all describe the end of the step.
///
/// `child_capacities` has the capacity of each sub-emitter's swarm, if that is running. Returns the spawn events for
/// each.
pub(super) fn step<B: Stepper>(
    particles: &mut B,
    compiled: &CompiledEffect,
    step: &Step,
    child_capacities: &[Option<u32>],
) -> Result<Vec<Option<SpawnEvents>>, ComputeError> {
    particles.stage("step", |particles| {
        let events = particles.stage("update", |particles| {
            if compiled.effect.when_full == WhenFull::Recycle {
                particles.evict_oldest(compiled, step)?;
            }
            if !step.commands.is_empty() {
                particles.apply_commands(step.commands)?;
            }
            let substep_count = compiled.effect.substep_count();
            for substep in 0..substep_count {
                let step = &Step { substep, substep_count, ..*step };
                particles.interact(compiled, step)?;
                if substep + 1 < substep_count {
                    particles.move_in_place(compiled, step)?;
                } else {
                    particles.advance(compiled, step)?;
                }
            }
            let list = |(index, capacity): (usize, &Option<u32>)| {
                let count = compiled.effect.sub_emitters[index].count;
                let max_events =
                    capacity.map(|capacity| capacity.div_ceil(count).min(compiled.effect.capacity));
                max_events
                    .map(|max_events| particles.list_events(compiled, step.dt, index, max_events))
                    .transpose()
            };
            child_capacities.iter().enumerate().map(list).collect::<Result<_, _>>()
        })?;
        update_tree(particles, compiled, step.dt)?;
        Ok(events)
    })
}

/// Adds the points of some clouds, in a step of no length. They then have the accelerations for their first
/// kick.
pub(super) fn add_points<B: Stepper>(
    particles: &mut B,
    compiled: &CompiledEffect,
    step: &Step,
    clouds: &[PointCloud],
) -> Result<(), ComputeError> {
    if compiled.effect.when_full == WhenFull::Recycle {
        particles.evict_oldest(compiled, step)?;
    }
    particles.add_points(compiled, step, clouds)?;
    update_tree(particles, compiled, 0.0)
}

pub(super) fn clear(
    particles: &mut impl Stepper,
    compiled: &CompiledEffect,
) -> Result<(), ComputeError> {
    particles.clear();
    update_tree(particles, compiled, 0.0)
}

fn update_tree<B: Stepper>(
    particles: &mut B,
    CompiledEffect { effect, .. }: &CompiledEffect,
    dt: f32,
) -> Result<(), ComputeError> {
    if effect.has_tree() {
        particles.stage("octree", B::build_tree);
        if let Some(gravity) = effect.mutual_gravity {
            particles.stage("gravity", |particles| particles.compute_gravity(gravity.law()));
        }
        particles.stage("reorder", |particles| particles.reorder(dt))?;
    }
    Ok(())
}
