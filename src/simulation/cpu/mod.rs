//! The CPU's side of a swarm. It follows the shaders operation by operation, over the same tables.

mod advance;
mod birth;
mod collide;
mod columns;
mod events;
mod forces;
mod grid;
mod interact;
pub(crate) mod maths;
mod motion;
mod neighbours;
mod read;
mod steps;
mod sweep;
mod tables;

use bevy::prelude::*;

use super::{
    loaded::Loaded,
    pool::{
        attributes::{Attribute, Planes, Roster},
        kernels::Variant,
        layout::PoolLayout,
        trails::TrailClock,
        types::{Extras, Params},
    },
    step::{EventList, Events, Step},
};
use crate::{
    backend::Workers,
    effect::Effect,
    gpu::{error::ComputeError, timer::StageTimes},
    octree::cpu::CpuOctree,
};
use advance::Tally;
use columns::Columns;
use grid::CpuGrid;
use motion::Stage;
use neighbours::Push;
use tables::Entries;

/// The most working memory for each particle.
const GRID_BYTES: usize = 160;
const TREE_BYTES: usize = 160;

pub(crate) struct CpuPool {
    pub layout: PoolLayout,
    pub workers: Workers,
    pub tables: CpuTables,
    /// Of the last frame that had steps.
    pub stages: StageTimes,
    columns: Columns,
    /// Where the octree's order is built.
    spare: Columns,
    roster: Roster,
    books: Books,
    /// The dead of the last pass are still in their slots, and its newborn start at `first_born`.
    has_gaps: bool,
    first_born: usize,
    grid: CpuGrid,
    pushes: Vec<Push>,
    tree: CpuOctree,
    accelerations: Vec<Vec3>,
    /// The particles for which its working memory was found to fit.
    vouched_for: usize,
}

/// A swarm's tables, less its shape.
#[derive(Default)]
pub(crate) struct CpuTables {
    first: u32,
    entries: Vec<UVec4>,
    first_row: u32,
    pub emitters: Option<u32>,
    pub trails: TrailClock,
}

#[derive(Default)]
struct Books {
    serial: u64,
    spawned: u64,
    diverged: u64,
    crowded: u64,
    /// Of the last step.
    tally: Tally,
}

impl Books {
    /// Passes on what was heard, and returns the sum of the rest.
    fn take_in(&mut self, step: &Step, tallies: Vec<Tally>) -> Tally {
        let mut sum = Tally::default();
        for tally in tallies {
            step.outlet.inspect(|outlet| outlet.add(&tally.heard));
            sum.merge(&tally);
        }
        self.diverged += u64::from(sum.diverged);
        self.crowded += u64::from(sum.crowded);
        sum
    }
}

impl CpuTables {
    fn entries(&self) -> Entries<'_> {
        Entries { first: self.first, entries: &self.entries }
    }

    fn stage<'a>(
        &'a self,
        loaded: &'a Loaded,
        step: &'a Step,
        layout: PoolLayout,
        planes: Planes,
        is_trail_due: bool,
    ) -> Stage<'a> {
        Stage {
            loaded,
            step,
            params: Params::new(loaded, step, self.first_row),
            extras: Extras::new(loaded, step, self.first_row, self.trails, is_trail_due),
            planes,
            variant: Variant::new(layout, &loaded.effect, step.scene.around(&loaded.effect)),
            is_planar: loaded.effect.planar.is_some(),
            tables: self.entries(),
            scene: Entries { first: step.scene.index.first_slot, entries: &step.scene.entries },
            inbox: if let Some(Events { list: EventList::Cpu(list), .. }) = step.events {
                list
            } else {
                &[]
            },
            fields: step.scene.decoded_fields(&loaded.field_images),
            slides: std::array::from_fn(|octave| (2.4 * octave as f32 + 1.0).sin_cos()),
        }
    }
}

impl CpuPool {
    /// Its memory grows with its particles.
    pub fn new(layout: PoolLayout) -> Result<Self, ComputeError> {
        let mut pool = Self {
            layout,
            workers: default(),
            tables: default(),
            stages: default(),
            columns: Columns { stride: 3 * layout.trail_points as usize, ..default() },
            spare: default(),
            roster: default(),
            books: default(),
            has_gaps: false,
            first_born: 0,
            grid: default(),
            pushes: Vec::new(),
            tree: default(),
            accelerations: Vec::new(),
            vouched_for: 0,
        };
        // A trail lies in its particle's row, and needs no index.
        pool.require(layout.attributes().filter(|&attribute| attribute != Attribute::Trail))?;
        Ok(pool)
    }

    fn require(&mut self, needs: impl IntoIterator<Item = Attribute>) -> Result<(), ComputeError> {
        for attribute in needs {
            if let Some(roster) = self.roster.with(attribute, self.layout) {
                self.columns.widen((3 * self.layout.trail_points + roster.count) as usize)?;
                self.roster = roster;
            }
        }
        Ok(())
    }

    /// Tries out the memory that a grid and a tree over so many particles will take. They allocate in
    /// many places and on many threads, where a refusal would abort the game.
    fn vouch_for(&mut self, len: usize, effect: &Effect) -> Result<(), ComputeError> {
        if len <= self.vouched_for || !effect.has_tree_or_grid() {
            return Ok(());
        }
        let len = (len + len / 4).min(self.layout.capacity as usize);
        let has_grid = effect.is_pushed() || effect.neighbour_radius().is_some();
        let each = usize::from(has_grid) * GRID_BYTES
            + usize::from(self.layout.has_tree) * (TREE_BYTES + 4 * self.columns.stride);
        let (bytes, mut trial) = (len.saturating_mul(each), Vec::<u8>::new());
        let what = "the grid or octree of particles on the CPU";
        trial
            .try_reserve_exact(bytes)
            .map_err(|_| ComputeError::OutOfMemory { what: what.into(), bytes: bytes as u64 })?;
        std::hint::black_box(trial);
        self.vouched_for = len;
        Ok(())
    }

    /// Where the attributes are, among all rows.
    fn planes(&self) -> Planes {
        let stride = self.columns.stride as u32;
        Planes {
            first_word: 3 * self.layout.trail_points,
            plane_stride: 1,
            slot_stride: stride,
            trail_stride: stride,
            ..self.roster.planes(self.layout)
        }
    }

    /// The slots in use, with those who died in the last step.
    pub fn slots(&self) -> u32 {
        self.columns.len() as u32
    }
}
