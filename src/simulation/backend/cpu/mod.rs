//! The CPU's side of a swarm. It follows the shaders operation by operation, over the same tables.

mod admit;
mod advance;
mod birth;
mod by_id;
mod collide;
mod columns;
mod contact_force;
mod contact_search;
mod deflection;
mod drift;
mod events;
mod fluid;
mod forces;
#[cfg(feature = "pbr")]
pub(crate) mod glow;
mod grid;
pub(crate) mod hits;
mod interact;
mod local;
mod mesh_contact;
mod motion;
mod neighbours;
mod pile;
mod read;
mod rebound;
mod save;
mod search;
mod steps;
mod stuck;
mod targets;
mod walls;
mod watch;

use std::sync::Arc;

use advance::PassCounts;
use bevy::prelude::*;
use columns::ParticleColumns;
use grid::CpuGrid;
use motion::Substep;
use neighbours::AtomicNeighbourForce;

use super::{
    attribute_layout::AttributeLayout, frame_tables::FrameTables, layout::ParticleLayout,
    step::Step, variant::MotionVariant,
};
use crate::{
    backend::Workers,
    effect::Effect,
    gpu::{error::ComputeError, record::Entries, timer::StageTimes},
    octree::cpu::CpuOctree,
    simulation::{
        compiled::{behaviour::twin::Twin, effect::CompiledEffect},
        data::{
            attributes::{Attribute, Channels},
            counters::RunningTotals,
            params::{MotionParams, StepParams},
            ration::Pressure,
            spawn::SpawnEvent,
            trail_clock::TrailPoint,
        },
    },
};

/// The most working memory that the grid and the octree take for each particle.
const GRID_BYTES: usize = 160;
const TREE_BYTES: usize = 160;

pub(crate) struct CpuParticles {
    pub layout: ParticleLayout,
    pub workers: Workers,
    tables: CpuTables,
    pub frame: FrameTables,
    /// The time of each stage in the last frame that had steps.
    pub stages: StageTimes,
    columns: ParticleColumns,
    /// The particles are copied here in the octree's order, and then the two sets of columns swap.
    reordered: ParticleColumns,
    attribute_layout: AttributeLayout,
    counters: CpuCounters,
    /// The dead of the last pass are still in their slots.
    has_gaps: bool,
    /// The slot of the first particle that the last pass gave birth to.
    first_born: usize,
    grid: CpuGrid,
    neighbour_forces: Vec<AtomicNeighbourForce>,
    tree: CpuOctree,
    /// The acceleration of mutual gravity for each slot.
    accelerations: Vec<Vec3>,
    /// The number of particles for which [`probe_memory`](Self::probe_memory) has found enough memory.
    probed_len: usize,
}

/// A swarm's tables, less its shape.
#[derive(Default)]
struct CpuTables {
    /// The index of the first of `entries`, which is the length of the shape.
    first: u32,
    entries: Vec<UVec4>,
    /// The births of the step's spawns and events that their instances have room for, once that is known.
    admitted: Option<u32>,
    /// How many more births its events then ask for than their sub-emitter's count would.
    surplus: i64,
    /// The parent's events of the step, with their first births.
    events: Vec<SpawnEvent>,
    /// The twin of each instance, if any has parameters of its own.
    twins: Vec<Arc<dyn Twin>>,
}

#[derive(Default)]
struct CpuCounters {
    totals: RunningTotals,
    pressure: Pressure,
    /// The counts of the last step's final pass.
    last_pass: PassCounts,
}

impl CpuCounters {
    /// Gives each chunk's feedback to the step's sink, updates the totals, and returns the sum of the chunks'
    /// counts.
    fn add_counts(&mut self, step: &Step, chunk_counts: Vec<PassCounts>) -> PassCounts {
        let mut sum = PassCounts::default();
        for counts in chunk_counts {
            step.sink.inspect(|sink| sink.add(&counts.feedback));
            sum.merge(&counts);
        }
        self.totals.diverged += u64::from(sum.diverged);
        self.totals.crowded += u64::from(sum.crowded);
        sum
    }
}

impl CpuTables {
    fn entries(&self) -> Entries<'_> {
        Entries { first: self.first, entries: &self.entries }
    }

    fn substep<'a>(
        &'a self,
        frame: &FrameTables,
        compiled: &'a CompiledEffect,
        step: &'a Step,
        layout: ParticleLayout,
        channels: Channels,
        trail_point: TrailPoint,
    ) -> Substep<'a> {
        Substep {
            compiled,
            step,
            params: StepParams::new(compiled, step, frame),
            motion_params: MotionParams::new(compiled, step, frame, trail_point),
            channels,
            variant: MotionVariant::new(
                layout,
                &compiled.effect,
                step.scene.features_for(compiled.layers_in_use),
            ),
            is_planar: compiled.effect.planar.is_some(),
            tables: self.entries(),
            scene: step.scene.records(),
            parent_events: &self.events,
            twins: &self.twins,
            fields: step.scene.decoded_fields(&compiled.field_images),
        }
    }
}

impl CpuParticles {
    /// Starts with no particles. Memory is allocated as they are born.
    pub fn new(layout: ParticleLayout) -> Result<Self, ComputeError> {
        let mut particles = Self {
            layout,
            workers: default(),
            tables: default(),
            frame: default(),
            stages: default(),
            columns: ParticleColumns { stride: 3 * layout.trail_points as usize, ..default() },
            reordered: default(),
            attribute_layout: default(),
            counters: default(),
            has_gaps: false,
            first_born: 0,
            grid: default(),
            neighbour_forces: Vec::new(),
            tree: default(),
            accelerations: Vec::new(),
            probed_len: 0,
        };
        // A trail lies in its particle's row, and needs no index.
        particles
            .require(layout.attributes().filter(|&attribute| attribute != Attribute::Trail))?;
        Ok(particles)
    }

    fn require(&mut self, needs: impl IntoIterator<Item = Attribute>) -> Result<(), ComputeError> {
        if let Some(attribute_layout) = self.attribute_layout.with_all(needs, self.layout) {
            self.columns.widen((3 * self.layout.trail_points + attribute_layout.count) as usize)?;
            self.attribute_layout = attribute_layout;
        }
        Ok(())
    }

    /// Tries out the memory that a grid and a tree over `len` particles will take. They allocate in
    /// many places and on many threads, where a refusal would abort the game.
    fn probe_memory(&mut self, len: usize, effect: &Effect) -> Result<(), ComputeError> {
        if len <= self.probed_len || !effect.has_tree_or_grid() {
            return Ok(());
        }
        let len = (len + len / 4).min(self.frame.limit as usize);
        let has_grid = effect.has_neighbour_forces() || effect.neighbour_radius().is_some();
        let bytes_per_particle = usize::from(has_grid) * GRID_BYTES
            + usize::from(self.layout.has_tree) * (TREE_BYTES + 4 * self.columns.stride);
        let bytes = len.saturating_mul(bytes_per_particle);
        let mut trial = Vec::<u8>::new();
        let what = "the grid or octree of particles on the CPU";
        trial
            .try_reserve_exact(bytes)
            .map_err(|_| ComputeError::OutOfMemory { what: what.into(), bytes: bytes as u64 })?;
        std::hint::black_box(trial);
        self.probed_len = len;
        Ok(())
    }

    /// Where the attributes are in the particles' rows.
    fn channels(&self) -> Channels {
        let stride = self.columns.stride as u32;
        Channels {
            first_word: 3 * self.layout.trail_points,
            channel_stride: 1,
            slot_stride: stride,
            trail_stride: stride,
            ..self.attribute_layout.channels(self.layout)
        }
    }

    /// The slots in use, including those whose particles died in the last step.
    pub fn slots(&self) -> u32 {
        self.columns.len() as u32
    }
}
