//! A swarm's particles on either backend.

use bevy::prelude::*;

use super::{
    cpu::CpuParticles,
    frame_tables::FrameTables,
    gpu::{
        GpuParticles,
        kernels::{APPLY_EDITS, LOCATE},
    },
    layout::ParticleLayout,
    memory::SwarmMemory,
    step::{self, SpawnEvents, Step, Stepper},
};
use crate::{
    backend::Backend,
    effect::Effect,
    gpu::{
        context::Compute,
        error::ComputeError,
        journal::Journal,
        layout::encode,
        timer::{Label, Meter},
    },
    points::Point,
    readback::request::ReadRequest,
    simulation::{
        compiled::effect::CompiledEffect,
        data::{counters::Counters, edit::EditBatch, id::RowList, trail_clock::TrailClock},
        emit::frame_input::FrameInput,
        scene::state::SceneFeatures,
    },
};

pub(crate) enum Particles {
    Gpu(Box<GpuParticles>),
    Cpu(Box<CpuParticles>),
}

/// Where the time that a step takes is added up.
pub(crate) struct StepMeter {
    pub meter: Meter,
    /// The steps of the clock that the time counts for.
    pub steps: u32,
}

/// Evaluates the same expression for the particles of either backend.
macro_rules! either {
    ($either_kind:expr, $particles:ident => $body:expr) => {
        match $either_kind {
            Particles::Gpu($particles) => $body,
            Particles::Cpu($particles) => $body,
        }
    };
}

/// As `either`, for work that changes the particles. See [`GpuParticles::change`].
macro_rules! change {
    ($either_kind:expr, $particles:ident => $body:expr) => {
        match $either_kind {
            Particles::Gpu(particles) => particles.change(|$particles| $body),
            Particles::Cpu(particles) => {
                let $particles = &mut **particles;
                $body
            }
        }
    };
}

impl Particles {
    pub fn backend(&self) -> Backend {
        self.gpu().map_or(Backend::Cpu, |_| Backend::Gpu)
    }

    pub fn gpu_mut(&mut self) -> Option<&mut GpuParticles> {
        if let Self::Gpu(particles) = self { Some(particles) } else { None }
    }

    pub fn gpu(&self) -> Option<&GpuParticles> {
        if let Self::Gpu(particles) = self { Some(particles) } else { None }
    }

    /// Whether the particles were on a device that has been lost.
    pub fn is_lost(&self) -> bool {
        self.gpu().is_some_and(|particles| particles.compute.is_lost())
    }

    pub fn layout(&self) -> ParticleLayout {
        either!(self, particles => particles.layout)
    }

    /// No more slots than this are in use.
    pub fn slots(&self) -> u32 {
        match self {
            Self::Gpu(particles) => particles.bound(),
            Self::Cpu(particles) => particles.slots(),
        }
    }

    /// No more particles than this ever asked to be born.
    pub fn requested(&self) -> u64 {
        either!(self, particles => particles.requested())
    }

    /// See [`GpuParticles::tighten_bound`]. The CPU always knows its exact count.
    pub fn tighten_bound(&mut self, requested: u64, counters: &Counters) {
        if let Self::Gpu(particles) = self {
            particles.tighten_bound(requested, counters);
        }
    }

    pub fn memory(&self) -> SwarmMemory {
        either!(self, particles => particles.memory())
    }

    fn frame(&self) -> &FrameTables {
        either!(self, particles => &particles.frame)
    }

    /// The first entry of the instances in the tables, or `None` if they change nothing.
    pub fn first_instance(&self) -> Option<u32> {
        self.frame().first_instance
    }

    /// The first entry of the frames that instances in local space are drawn in.
    pub fn drawn_frames(&self) -> Option<u32> {
        self.frame().drawn_frames
    }

    /// What its steps take into account of a scene that has the features `wanted`.
    pub fn features(&self, wanted: SceneFeatures) -> SceneFeatures {
        self.gpu().map_or(wanted, |particles| particles.features(wanted))
    }

    pub fn trail_clock(&self) -> TrailClock {
        self.frame().trails
    }

    pub fn set_trail_clock(&mut self, clock: TrailClock) {
        either!(self, particles => particles.frame.trails = clock);
    }

    /// The most particles that its device has room for.
    pub fn most_slots(&self, effect: &Effect) -> u32 {
        self.gpu().map_or(u32::MAX, |particles| particles.most_slots(effect))
    }

    /// See [`GpuParticles::may_shrink`].
    pub fn may_shrink(&self, compiled: &CompiledEffect) -> bool {
        match self {
            Self::Gpu(particles) => particles.may_shrink(compiled),
            Self::Cpu(particles) => particles.frame.instances > 0,
        }
    }

    /// Where the frame's records are in the tables.
    pub(crate) fn frame_tables(&self) -> &FrameTables {
        match self {
            Self::Gpu(particles) => &particles.frame,
            Self::Cpu(particles) => &particles.frame,
        }
    }

    /// See [`Stepper::load`].
    pub(crate) fn load(
        &mut self,
        compiled: &CompiledEffect,
        input: &FrameInput,
    ) -> Result<(), ComputeError> {
        change!(self, particles => particles.load(compiled, input))
    }

    /// See [`Stepper::renumber_instances`].
    pub(crate) fn renumber_instances(&mut self, new_indices: &[u32]) -> Result<(), ComputeError> {
        change!(self, particles => particles.renumber_instances(new_indices))
    }

    /// Lets a step go by in which there are no particles and no births.
    pub(crate) fn skip_step(&mut self, compiled: &CompiledEffect, dt: f32, usual_dt: f32) {
        if let Some(trail) = &compiled.effect.look.trail {
            either!(self, particles => particles.frame.trails.advance(trail, dt, usual_dt));
        }
    }

    pub(crate) fn clear(&mut self, compiled: &CompiledEffect) -> Result<(), ComputeError> {
        change!(self, particles => step::clear(particles, compiled))
    }

    /// See [`step::add_points`].
    pub(crate) fn add_points(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        points: &[Point],
    ) -> Result<(), ComputeError> {
        change!(self, particles => step::add_points(particles, compiled, step, points))
    }

    /// See [`step::step`].
    pub(crate) fn step(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        child_limits: &[Option<u32>],
        meter: Option<StepMeter>,
    ) -> Result<Vec<Option<SpawnEvents>>, ComputeError> {
        match (self, meter) {
            (Self::Gpu(particles), Some(StepMeter { meter, steps })) => {
                // Its jobs cannot share dispatches, or their time would be that of other swarms too.
                let compute = particles.compute.clone();
                particles.dispatch_jobs();
                compute.span(Label::Meter(meter, steps), || {
                    let events = particles
                        .change(|particles| step::step(particles, compiled, step, child_limits));
                    particles.dispatch_jobs();
                    events
                })
            }
            (Self::Cpu(particles), Some(StepMeter { meter, steps })) => {
                let start = bevy::platform::time::Instant::now();
                step::step(&mut **particles, compiled, step, child_limits)
                    .inspect(|_| meter.add(start.elapsed(), steps))
            }
            (either_kind, None) => {
                change!(either_kind, particles => step::step(particles, compiled, step, child_limits))
            }
        }
    }

    /// A read of the counters, of the tallies of its instances if it has several, and of the octree's header
    /// if there is an octree.
    pub(crate) fn read_stats(&self) -> Result<ReadRequest<'_>, ComputeError> {
        Ok(match self {
            Self::Gpu(particles) => {
                ReadRequest::Gpu(&particles.compute, particles.stats_sources()?)
            }
            Self::Cpu(particles) => ReadRequest::from_cpu(|| particles.stats_bytes()),
        })
    }

    /// A read of the counters, the particles, and the channels of a snapshot.
    pub(crate) fn read_particles(&self) -> Result<ReadRequest<'_>, ComputeError> {
        Ok(match self {
            Self::Gpu(particles) => {
                ReadRequest::Gpu(&particles.compute, particles.particle_sources()?)
            }
            Self::Cpu(particles) => ReadRequest::from_cpu(|| particles.particle_bytes()),
        })
    }

    /// Fills in a list of [`Sighting`](crate::simulation::data::id::Sighting)s, and reads it back.
    pub(crate) fn locate(
        &self,
        journal: &Journal,
        mut list: RowList,
        receive: impl FnOnce(&mut World, Option<&[&[u8]]>) + Send + 'static,
    ) -> Result<(), ComputeError> {
        match self {
            Self::Gpu(particles) => {
                let buffer = Compute::apart(particles.is_held_up(), || {
                    particles.run_by_id(LOCATE, &list, 0)
                })?;
                ReadRequest::Gpu(
                    &particles.compute,
                    vec![buffer.bytes("following", 0..list.words.len())?],
                )
                .send(journal, receive);
            }
            Self::Cpu(particles) => {
                particles.locate(&mut list);
                ReadRequest::from_cpu(|| vec![encode(&list.words)]).send(journal, receive);
            }
        }
        Ok(())
    }

    /// Applies edits. `read` is given a read of their list, with its counts. `layers` are the effect's.
    pub(crate) fn apply_edits(
        &mut self,
        batch: &EditBatch,
        layers: u32,
        read: impl FnOnce(ReadRequest),
    ) -> Result<(), ComputeError> {
        match self {
            Self::Gpu(particles) => {
                let list = batch.to_list();
                let buffer = Compute::apart(particles.is_held_up(), || {
                    particles.run_by_id(APPLY_EDITS, &list, layers)
                })?;
                read(ReadRequest::Gpu(
                    &particles.compute,
                    vec![buffer.bytes("counting changes", 0..list.words.len())?],
                ));
            }
            Self::Cpu(particles) => {
                let words = particles.apply_edits(batch, layers);
                read(ReadRequest::from_cpu(|| vec![encode(&words)]));
            }
        }
        Ok(())
    }
}
