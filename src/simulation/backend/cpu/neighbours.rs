//! Runs an effect's interactions over the grid.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bevy::prelude::*;

use super::{
    CpuParticles,
    advance::PassCounts,
    columns::CHUNK,
    fluid::DropState,
    grid::CpuGrid,
    interact::{Ball, NeighbourForce},
    motion::load,
};
use crate::{
    effect::Effect,
    simulation::{
        backend::{
            interact::{ContactParams, FlockParams, Grid, fluid::FluidParams},
            step::Step,
        },
        compiled::{behaviour::twin::Neighbour, effect::CompiledEffect},
        data::{particle::DOOMED, trail_clock::TrailPoint},
    },
};

/// The acceleration and the drag from one particle's neighbours. Threads write these in the grid's order, each
/// to slots of its own, so the words are atomic only to be shared.
#[derive(Default)]
pub(super) struct AtomicNeighbourForce([AtomicU32; 4]);

impl AtomicNeighbourForce {
    pub fn get(&self) -> Vec4 {
        Vec4::from_array(self.0.each_ref().map(|word| f32::from_bits(word.load(Relaxed))))
    }

    fn set(&self, force: Vec4) {
        (0..4).for_each(|lane| self.0[lane].store(force[lane].to_bits(), Relaxed));
    }
}

impl CpuParticles {
    pub(super) fn build_grid(&mut self, effect: &Effect, radius: f32, dt: f32) {
        let len = self.columns.len() as u32;
        self.grid.build(self.workers, Grid::new(effect, len, len, radius, dt), &self.columns);
    }

    /// Computes a value for each sorted particle, in parallel.
    fn map_sorted<T: Clone + Default + Send>(&self, value: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let mut values = vec![T::default(); self.grid.len()];
        self.workers.fill(&mut values, CHUNK, value);
        values
    }

    /// Stores the force on each sorted particle, or if `accumulates`, adds it to those of earlier interactions.
    fn store_forces(
        &mut self,
        accumulates: bool,
        force_on: impl Fn(&CpuGrid, usize) -> NeighbourForce + Sync,
    ) {
        let grid = &self.grid;
        let crowded =
            self.workers.map(grid.members.chunks(CHUNK).enumerate(), |(chunk, members)| {
                let each = members.iter().zip(chunk * CHUNK..).map(|(member, index)| {
                    let NeighbourForce { acceleration, drag, is_crowded } = force_on(grid, index);
                    let stored = &self.neighbour_forces[member.slot as usize];
                    let earlier = if accumulates { stored.get() } else { Vec4::ZERO };
                    stored.set(earlier + grid.flattened(acceleration).extend(drag));
                    u64::from(is_crowded)
                });
                each.sum::<u64>()
            });
        self.counters.totals.crowded += crowded.into_iter().sum::<u64>();
    }

    /// The index among the sorted particles of the particle in each slot, if it is in the grid.
    fn sorted_indices(&self) -> Vec<Option<usize>> {
        let mut indices = vec![None; self.columns.len()];
        for (index, member) in self.grid.members.iter().enumerate() {
            indices[member.slot as usize] = Some(index);
        }
        indices
    }

    /// The density of each sorted drop, and what walls do to it.
    fn find_densities(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        fluid: &FluidParams,
    ) -> Vec<DropState> {
        let sums = self.map_sorted(|index| self.grid.kernel_sum(index));
        let (index_of, channels, grid) =
            (self.sorted_indices(), self.channels(), &self.grid.settings);
        let substep = self.tables.substep(
            &self.frame,
            compiled,
            step,
            self.layout,
            channels,
            TrailPoint::NotDue,
        );
        let chunks = self.workers.map(self.columns.chunks(0), |mut chunk| {
            let mut counts = PassCounts::default();
            let mut drops = vec![DropState::default(); chunk.len()];
            for (in_chunk, drop) in drops.iter_mut().enumerate() {
                let Some(index) = index_of[chunk.first + in_chunk] else {
                    continue;
                };
                let mut body = chunk.body(in_chunk);
                let mut context = substep.context(chunk.row(in_chunk), &mut counts);
                if fluid.has_walls == 0 {
                    drop.density = context.relaxed_density(sums[index], fluid);
                } else {
                    context.in_frame(&mut body, |context, body| {
                        *drop = context.press_on_walls(body, sums[index], grid, fluid)
                    });
                }
            }
            (drops, counts)
        });
        let (drops, chunk_counts): (Vec<_>, _) = chunks.into_iter().unzip();
        self.counters.add_counts(step, chunk_counts);
        let by_slot = drops.concat();
        self.map_sorted(|index| by_slot[self.grid.members[index].slot as usize])
    }

    pub(super) fn find_neighbour_forces(&mut self, compiled: &CompiledEffect, step: &Step) {
        let effect = &compiled.effect;
        let dt = step.substep_dt();

        self.neighbour_forces.resize_with(
            if effect.has_neighbour_forces() { self.columns.len() } else { 0 },
            default,
        );
        // Each interaction but the first adds to the forces of those before it.
        let mut accumulates = false;
        if let Some(setting) = effect.mutual_collision {
            self.build_grid(effect, 2.0 * setting.radius, dt);
            let contact = ContactParams::new(effect, setting, dt);
            let channels = self.channels();
            let balls = self.map_sorted(|index| {
                let row = self.columns.row(self.grid.members[index].slot as usize);
                let [mass] = load(&channels, row, channels.mass);
                Ball {
                    contacts: self.grid.count_contacts(index, &contact),
                    mass: f32::from_bits(mass).max(1e-30),
                    ground: bytemuck::cast(load::<3>(&channels, row, channels.ground)),
                }
            });
            self.store_forces(accumulates, |grid, index| grid.push_apart(index, &contact, &balls));
            accumulates = true;
        }
        if let Some(setting) = effect.fluid {
            self.build_grid(effect, FluidParams::radius(effect, setting), dt);
            let fluid = FluidParams::new(effect, setting, dt);
            let drops = self.find_densities(compiled, step, &fluid);
            self.store_forces(accumulates, |grid, index| grid.flow(index, &fluid, &drops));
            accumulates = true;
        }
        if let Some(flocking) = effect.flocking {
            self.build_grid(effect, flocking.radius, dt);
            let flock = FlockParams::new(flocking, dt, step.scene.targets_for(effect));
            self.store_forces(accumulates, |grid, index| grid.steer(index, &flock));
        }
    }

    /// Calls the twin's `interact` for each particle. Neighbours' attributes are copied first, so that all see
    /// them unchanged.
    pub(super) fn interact_with_twin(&mut self, compiled: &CompiledEffect, step: &Step) {
        let channels = self.channels();
        let words = compiled.twin_words;
        let grid = &self.grid;
        let index_of = self.sorted_indices();
        let mut ids = Vec::new();
        let mut shared = Vec::<f32>::new();
        for slot in grid.members.iter().map(|member| member.slot as usize) {
            ids.push(self.columns.serials[slot]);
            shared.extend((0..words as u32).map(|word| {
                f32::from_bits(
                    load::<1>(&channels, self.columns.row(slot), channels.custom + word)[0],
                )
            }));
        }
        let substep = self.tables.substep(
            &self.frame,
            compiled,
            step,
            self.layout,
            channels,
            TrailPoint::NotDue,
        );
        let chunk_counts = self.workers.map(self.columns.chunks(0), |mut chunk| {
            let mut counts = PassCounts::default();
            let mut others = Vec::new();
            for (in_chunk, index) in index_of[chunk.first..][..chunk.len()].iter().enumerate() {
                let &Some(index) = index else {
                    continue;
                };
                let mut body = chunk.body(in_chunk);
                others.clear();
                counts.crowded +=
                    u32::from(grid.for_each_neighbour(index, |other, offset, distance| {
                        let velocity = grid.members[other].velocity;
                        let attributes = &shared[other * words..][..words];
                        others.push(Neighbour {
                            offset,
                            distance,
                            velocity,
                            id: ids[other],
                            attributes,
                        });
                    }));
                substep.context(chunk.row(in_chunk), &mut counts).in_frame(
                    &mut body,
                    |context, body| {
                        let (dt, time) = (substep.params.dt, substep.motion_params.time);
                        context.call_twin(body, dt, time, |twin, particle| {
                            twin.interact(particle, &others)
                        });
                    },
                );
                body.age = if body.age >= 0.0 { body.age } else { DOOMED };
                chunk.set(in_chunk, body);
            }
            counts
        });
        self.counters.add_counts(step, chunk_counts);
    }
}
