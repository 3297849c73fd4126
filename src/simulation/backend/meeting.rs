//! Where swarms meet: the trees that they search, and the hits of one on others.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    gpu::{GpuParticles, targets::GpuTree},
    particles::Particles,
    step::{Step, Stepper},
};
use crate::{
    gpu::error::ComputeError,
    simulation::{compiled::effect::CompiledEffect, data::targets::CpuTree},
};

/// A [tree of targets](crate::simulation::data::targets) on either backend.
#[derive(Clone)]
pub(crate) enum TargetTree {
    Gpu(GpuTree),
    Cpu(Arc<CpuTree>),
}

/// The tree of one swarm, as another sees it.
pub(crate) struct Target {
    pub tree: TargetTree,
    /// It is that of the same swarm.
    pub is_own: bool,
    /// One of the two swarms is planar.
    pub is_planar: bool,
    /// The number that marks an event's target as one of that swarm.
    pub source: u32,
    /// See [`other_numbers`](crate::simulation::data::targets::other_numbers).
    pub other_numbers: UVec4,
}

/// The hits that some of a swarm's particles have made in a step, in the order of their targets and then of their own slots.
pub(crate) enum Hits {
    Gpu(Box<super::gpu::hits::GpuHits>),
    Cpu(super::cpu::hits::CpuHits),
}

/// Which of a list's hits are for one swarm.
#[derive(Clone, Copy)]
pub(crate) struct Delivery {
    /// The index of its tree among those that were hit.
    pub tree: u32,
    /// Where the numbers of its behaviour's `Other` are among the attributes of the particles that have hit it.
    pub other_numbers: UVec4,
}

/// Does work that profiles count as the part `hits` of a step.
fn as_stage<R>(
    particles: &mut GpuParticles,
    work: impl FnOnce(&mut GpuParticles) -> Result<R, ComputeError>,
) -> Result<R, ComputeError> {
    particles.change(|own| own.stage("step", |own| own.stage("hits", work)))
}

impl Particles {
    /// The tree of its living particles. `has_moved` is whether their ways are those of the present step.
    pub fn target_tree(
        &mut self,
        compiled: &CompiledEffect,
        has_moved: bool,
    ) -> Result<TargetTree, ComputeError> {
        Ok(match self {
            Self::Gpu(particles) => {
                TargetTree::Gpu(as_stage(particles, |own| own.target_tree(compiled, has_moved))?)
            }
            Self::Cpu(particles) => {
                TargetTree::Cpu(particles.target_tree(compiled, has_moved).into())
            }
        })
    }

    /// How many lists its hits of one step come in, so that none takes too much memory.
    pub fn hit_lists(&self, compiled: &CompiledEffect) -> u32 {
        self.gpu().map_or(1, |particles| particles.hit_lists(compiled))
    }

    /// Finds the hits of one of those lists on the step's targets, and runs the behaviour's `hit`.
    pub fn find_hits(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        list: u32,
    ) -> Result<Hits, ComputeError> {
        Ok(match self {
            Self::Gpu(particles) => {
                Hits::Gpu(as_stage(particles, |own| own.find_hits(compiled, step, list))?.into())
            }
            Self::Cpu(particles) => Hits::Cpu(particles.find_hits(compiled, step)),
        })
    }

    /// Runs the behaviour's `was_hit` for each hit on its particles.
    pub fn take_hits(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        hits: &Hits,
        delivery: Delivery,
    ) -> Result<(), ComputeError> {
        match (self, hits) {
            (Self::Gpu(particles), Hits::Gpu(hits)) => {
                as_stage(particles, |own| own.take_hits(compiled, step, hits, delivery))
            }
            (Self::Cpu(particles), Hits::Cpu(hits)) => {
                particles.take_hits(compiled, step, hits, delivery.tree)
            }
            // Swarms on different backends do not meet.
            _ => Ok(()),
        }
    }
}
