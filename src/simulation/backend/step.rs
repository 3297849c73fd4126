//! The order of a step, written once for both backends.

use bevy::prelude::*;

use super::meeting::Target;
use crate::{
    effect::{Effect, emission::WhenFull, sub_emitter::SubEmitter},
    gpu::error::ComputeError,
    octree::{gravity::GravityLaw, properties::OctreePoint},
    points::Point,
    simulation::{
        backend::gpu::region::Region,
        compiled::effect::CompiledEffect,
        data::{id::ParticleRef, spawn::SpawnEvent},
        emit::frame_input::{Births, FrameInput, SpawnTraits},
        feedback::step_feedback::EventSink,
        scene::step::SceneStep,
    },
};

/// The most moves in which a pre-warmed particle catches up. One that is more steps old makes longer moves.
pub(crate) const MOST_CATCH_UP_STEPS: f32 = 240.0;

/// The shortest move, as a share of a step. A newborn that is to be scattered makes at least that.
pub(crate) const LEAST_MOVE: f32 = 1e-3;

/// The spawn events of one step of a parent swarm, for one of its sub-emitters.
pub(crate) struct SpawnEvents {
    pub list: SpawnEventList,
    /// How many particles each event makes.
    pub per_event: u32,
    pub traits: SpawnTraits,
    /// The events ask for no more particles than this, before their instances multiply them.
    pub most: u64,
}

/// The events in the order of their particles' slots. Of far more than the sub-emitter's swarm has room for, only
/// some are listed, at even intervals.
pub(crate) enum SpawnEventList {
    /// The counts of the events, and from `FIRST_EVENT_ENTRY` on their records.
    Gpu(Region),
    Cpu(Vec<SpawnEvent>),
}

/// All that one step of one swarm depends on.
pub(crate) struct Step<'a> {
    /// The length of the whole step, in seconds.
    pub dt: f32,
    /// What that would be if the game were not slowed.
    pub usual_dt: f32,
    /// The swarm's time when the step ends, and its steps up to then.
    pub time: f64,
    pub number: u64,
    /// See [`PlannedStep`](crate::simulation::time::clock::PlannedStep).
    pub repeats: u32,
    pub pace: f32,
    /// What the swarm's emitters and bursts make in this step.
    pub births: &'a Births,
    /// The spawn events of the parent swarm in this step, if this is the swarm of a sub-emitter.
    pub events: Option<&'a SpawnEvents>,
    /// It only adds particles, and no time goes by for the others.
    pub holds_survivors: bool,
    /// For how many seconds after it drawing may carry the particles on, if their contacts then must be foreseen.
    pub foresight: Option<f32>,
    pub scene: &'a SceneStep,
    /// The particles to kill or push before they move, sorted by serial number.
    pub commands: &'a [ParticleRef],
    /// Its particles hit others, may be hit, or are watched by a sensor, so their ways must be known.
    pub keeps_ways: bool,
    /// The swarms that its behaviour searches, or that its particles hit.
    pub targets: &'a [Target],
    /// Where the step writes its feedback, if anybody listens.
    pub sink: Option<EventSink<'a>>,
    /// Which substep is being taken, of `substep_count`.
    pub substep: u32,
    pub substep_count: u32,
}

impl Step<'_> {
    /// No more particles than this ask to be born.
    pub fn most_births(&self) -> u64 {
        let of_events = self.events.map_or(0, |events| events.most);
        self.births.requested + of_events * u64::from(self.births.most_event_factor)
    }

    /// Whether its births must be checked against the room of each instance, or rationed.
    pub fn needs_admitting(&self) -> bool {
        (self.births.need_admitting || self.births.ration.is_some()) && self.most_births() > 0
    }

    pub fn substep_dt(&self) -> f32 {
        self.dt / self.substep_count as f32
    }

    /// The swarm's time at some share of the step.
    pub fn time_at(&self, share: f32) -> f64 {
        self.time - f64::from(1.0 - share) * f64::from(self.dt)
    }

    /// A number between -0.5 and 0.5. Those of any run of substeps are spread evenly, by the golden ratio.
    pub fn dither(&self) -> f32 {
        let index =
            (self.number as u32).wrapping_mul(self.substep_count).wrapping_add(self.substep);
        0.999 * (index.wrapping_mul(0x9e37_79b9) as f32 / u32::MAX as f32 - 0.5)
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
    /// Fills the tables with the effect's records, and with the spawns and instances of the frame's steps.
    fn load(&mut self, compiled: &CompiledEffect, input: &FrameInput) -> Result<(), ComputeError>;
    /// Gets the memory that a step needs beyond that of its frame. See [`list_events`](Self::list_events).
    fn reserve(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        enough_events: &[Option<u32>],
    ) -> Result<(), ComputeError>;
    /// Gives each particle the new index of its instance.
    fn renumber_instances(&mut self, new_indices: &[u32]) -> Result<(), ComputeError>;
    /// Removes all particles, with no events.
    fn clear(&mut self);
    /// Gives each particle a mass of its own, unless it has one. That of the living is `mass`.
    fn keep_masses(&mut self, mass: f32) -> Result<(), ComputeError>;
    /// Adds a particle for each point, and moves nothing.
    fn add_points(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        points: &[Point],
    ) -> Result<(), ComputeError>;
    /// Cuts the step's births down to the room that each instance has.
    fn admit(&mut self, compiled: &CompiledEffect, step: &Step);
    /// Removes as many of the oldest particles as the step's births need slots.
    fn evict_oldest(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError>;
    fn apply_commands(&mut self, commands: &[ParticleRef]) -> Result<(), ComputeError>;
    /// Notes where each particle's [way](crate::simulation::data::way) starts, and dooms those that hits have stopped or killed.
    fn begin_ways(&mut self);

    /// Runs a behaviour's `think`.
    fn think(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError>;

    /// Runs a behaviour's `interact`, for neighbours within this radius.
    fn run_interact(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        radius: f32,
    ) -> Result<(), ComputeError>;

    /// Finds the forces between neighbours for a substep.
    fn interact(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError>;
    /// Moves and ages the living through a substep before the last. The first substep gives the first half kick.
    fn move_in_place(&mut self, compiled: &CompiledEffect, step: &Step)
    -> Result<(), ComputeError>;
    /// Does the same for the last substep, marks the dead of the whole step, and adds its newborn.
    fn advance(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError>;
    /// Lists the spawn events of the last `advance` for one sub-emitter. Its swarm is full with `enough` of them.
    fn list_events(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        sub_emitter: usize,
        enough: u32,
    ) -> SpawnEvents;
    /// Finds the [`Deflection`](crate::simulation::data::attributes::Attribute::Deflection) of each particle.
    fn foresee(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError>;
    /// `plain` has the radius and the layers of a particle that was given no scale and no layers of its own.
    fn build_tree(&mut self, plain: OctreePoint) -> Result<(), ComputeError>;
    /// Finds the accelerations of mutual gravity from the octree.
    fn compute_gravity(&mut self, law: GravityLaw);
    /// Puts the particles in the tree's order, and gives the second half kick.
    fn reorder(&mut self, dt: f32) -> Result<(), ComputeError>;
}

/// Takes one step. Mutual gravity is integrated by kick-drift-kick leapfrog, so positions, velocities and the
/// octree all describe the end of the step.
///
/// `child_limits` has the most particles of each sub-emitter's swarm, if that is running. Returns the spawn events
/// for each.
pub(super) fn step<B: Stepper>(
    particles: &mut B,
    compiled: &CompiledEffect,
    step: &Step,
    child_limits: &[Option<u32>],
) -> Result<Vec<Option<SpawnEvents>>, ComputeError> {
    let enough =
        |(limit, sub): (&Option<u32>, &SubEmitter)| limit.map(|limit| limit.div_ceil(sub.count));
    let enough_events: Vec<_> =
        child_limits.iter().zip(&compiled.effect.sub_emitters).map(enough).collect();
    particles.reserve(compiled, step, &enough_events)?;
    for births in &step.births.catch_up {
        let time = step.time_at(step.holds_survivors.into());
        let pass =
            &Step { time, births, events: None, holds_survivors: true, commands: &[], ..*step };
        make_room(particles, compiled, pass)?;
        particles.advance(compiled, pass)?;
        update_tree(particles, compiled, 0.0)?;
    }
    particles.stage("step", |particles| {
        let events = particles.stage("update", |particles| {
            make_room(particles, compiled, step)?;
            if !step.commands.is_empty() {
                particles.apply_commands(step.commands)?;
            }
            if !step.holds_survivors {
                particles.begin_ways();
                if compiled.may_have(|has| has.think) {
                    particles.think(compiled, step)?;
                }
            }
            let substep_count = if step.holds_survivors {
                1
            } else {
                compiled.effect.substep_count(step.usual_dt) * step.repeats
            };
            for substep in 0..substep_count {
                let (whole, step) = (step, &Step { substep, substep_count, ..*step });
                if !step.holds_survivors {
                    match (compiled.effect.neighbour_radius(), compiled.effect.hooks_substeps()) {
                        (Some(radius), true) => particles.run_interact(compiled, step, radius)?,
                        (Some(radius), false) if substep == 0 => {
                            particles.run_interact(compiled, whole, radius)?
                        }
                        _ => {}
                    }
                    particles.interact(compiled, step)?;
                }
                if substep + 1 < substep_count {
                    particles.move_in_place(compiled, step)?;
                } else {
                    particles.advance(compiled, step)?;
                }
            }
            let list = |(index, enough): (usize, &Option<u32>)| {
                enough.map(|enough| particles.list_events(compiled, step, index, enough))
            };
            Ok::<_, ComputeError>(enough_events.iter().enumerate().map(list).collect())
        })?;
        update_tree(particles, compiled, if step.holds_survivors { 0.0 } else { step.dt })?;
        if step.foresight.is_some() {
            let ahead = &Step { events: None, sink: None, ..*step };
            particles.stage("update", |particles| particles.foresee(compiled, ahead))?;
        }
        Ok(events)
    })
}

fn make_room(
    particles: &mut impl Stepper,
    compiled: &CompiledEffect,
    step: &Step,
) -> Result<(), ComputeError> {
    if step.needs_admitting() {
        particles.admit(compiled, step);
    }
    if compiled.effect.when_full == WhenFull::Recycle {
        particles.evict_oldest(compiled, step)?;
    }
    Ok(())
}

/// Adds some points, in a step of no length. They then have the accelerations for their first kick.
pub(super) fn add_points<B: Stepper>(
    particles: &mut B,
    compiled: &CompiledEffect,
    step: &Step,
    points: &[Point],
) -> Result<(), ComputeError> {
    particles.reserve(compiled, step, &[])?;
    if points.iter().any(|point| point.mass != compiled.effect.mass()) {
        particles.keep_masses(compiled.effect.mass())?;
    }
    make_room(particles, compiled, step)?;
    particles.add_points(compiled, step, points)?;
    update_tree(particles, compiled, 0.0)
}

pub(super) fn clear(
    particles: &mut impl Stepper,
    compiled: &CompiledEffect,
) -> Result<(), ComputeError> {
    particles.clear();
    update_tree(particles, compiled, 0.0)
}

fn plain_point(effect: &Effect) -> OctreePoint {
    OctreePoint::with_radius(effect.radius.map_or(0.0, |radius| radius.0)).on_layers(effect.layers)
}

/// Builds the octree of particles that were put back. They are in its order already, and have their accelerations.
pub(super) fn rebuild_tree(
    particles: &mut impl Stepper,
    compiled: &CompiledEffect,
) -> Result<(), ComputeError> {
    if compiled.effect.has_tree() {
        particles.build_tree(plain_point(&compiled.effect))?;
        particles.reorder(0.0)?;
    }
    Ok(())
}

pub(super) fn update_tree<B: Stepper>(
    particles: &mut B,
    CompiledEffect { effect, .. }: &CompiledEffect,
    dt: f32,
) -> Result<(), ComputeError> {
    if effect.has_tree() {
        particles.stage("octree", |particles| particles.build_tree(plain_point(effect)))?;
        if let Some(gravity) = effect.mutual_gravity {
            particles.stage("gravity", |particles| particles.compute_gravity(gravity.law()));
        }
        particles.stage("reorder", |particles| particles.reorder(dt))?;
    }
    Ok(())
}
