//! Runs an effect's interactions over the grid.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bevy::prelude::*;

use super::{
    CpuPool,
    advance::Tally,
    columns::{CHUNK, DOOMED},
    grid::CpuGrid,
    motion::load,
};
use crate::{
    effect::Effect,
    simulation::{
        behaviour::twin::Neighbour,
        interact::{Balls, Flock, Grid, Liquid},
        loaded::Loaded,
        step::Step,
    },
};

/// An acceleration and a drag. Threads set them in the grid's order, each in slots of its own.
#[derive(Default)]
pub(super) struct Push([AtomicU32; 4]);

impl Push {
    pub fn get(&self) -> Vec4 {
        Vec4::from_array(self.0.each_ref().map(|word| f32::from_bits(word.load(Relaxed))))
    }

    fn set(&self, push: Vec4) {
        (0..4).for_each(|lane| self.0[lane].store(push[lane].to_bits(), Relaxed));
    }
}

impl CpuPool {
    fn sort(&mut self, effect: &Effect, radius: f32, dt: f32) {
        let len = self.columns.len() as u32;
        self.grid.build(self.workers, Grid::new(effect, len, len, radius, dt), &self.columns);
    }

    /// A value for each sorted particle.
    fn each<T: Clone + Default + Send>(&self, value: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let mut values = vec![T::default(); self.grid.len()];
        self.workers.fill(&mut values, CHUNK, value);
        values
    }

    /// With `adds`, another interaction has already given pushes in this substep.
    fn give_pushes(&mut self, adds: bool, push: impl Fn(&CpuGrid, usize) -> (Vec4, bool) + Sync) {
        let grid = &self.grid;
        let crowded =
            self.workers.map(grid.members.chunks(CHUNK).enumerate(), |(chunk, members)| {
                let each = members.iter().zip(chunk * CHUNK..).map(|(member, index)| {
                    let ((push, is_crowded), own) =
                        (push(grid, index), &self.pushes[member.slot as usize]);
                    let earlier = if adds { own.get() } else { Vec4::ZERO };
                    own.set(earlier + grid.flattened(push.xyz()).extend(push.w));
                    u64::from(is_crowded)
                });
                each.sum::<u64>()
            });
        self.books.crowded += crowded.into_iter().sum::<u64>();
    }

    pub(super) fn find_pushes(&mut self, loaded: &Loaded, step: &Step) {
        let (effect, dt) = (&loaded.effect, step.part_dt());
        if let Some(radius) = effect.neighbour_radius() {
            self.sort(effect, radius, 0.0);
            self.run_twin(loaded, step);
        }
        self.pushes.resize_with(if effect.is_pushed() { self.columns.len() } else { 0 }, default);
        let (collides, flows) = (effect.mutual_collision.is_some(), effect.fluid.is_some());
        if let Some(setting) = effect.mutual_collision {
            self.sort(effect, 2.0 * setting.radius, dt);
            let (balls, planes) = (Balls::new(effect, setting, dt), self.planes());
            let crowds = self.each(|index| {
                let [mass] = load(
                    &planes,
                    self.columns.row(self.grid.members[index].slot as usize),
                    planes.mass,
                );
                Vec2::new(self.grid.count_contacts(index, &balls), f32::from_bits(mass).max(1e-30))
            });
            self.give_pushes(false, |grid, index| grid.push_apart(index, &balls, &crowds));
        }
        if let Some((liquid, radius)) = effect.fluid.map(|fluid| Liquid::new(effect, fluid, dt)) {
            self.sort(effect, radius, dt);
            let densities = self.each(|index| self.grid.density(index, &liquid));
            self.give_pushes(collides, |grid, index| grid.flow(index, &liquid, &densities));
        }
        if let Some(flocking) = effect.flocking {
            self.sort(effect, flocking.radius, dt);
            let flock = Flock::new(flocking, dt, step.scene.targets_for(effect));
            self.give_pushes(collides || flows, |grid, index| grid.steer(index, &flock));
        }
    }

    fn run_twin(&mut self, loaded: &Loaded, step: &Step) {
        let (planes, words, grid) = (self.planes(), loaded.twin_words, &self.grid);
        let mut index_of = vec![None; self.columns.len()];
        let (mut ids, mut shared) = (Vec::new(), Vec::<f32>::new());
        for (index, slot) in grid.members.iter().map(|member| member.slot as usize).enumerate() {
            index_of[slot] = Some(index);
            ids.push(self.columns.serials[slot]);
            shared.extend((0..words as u32).map(|word| {
                f32::from_bits(load::<1>(&planes, self.columns.row(slot), planes.custom + word)[0])
            }));
        }
        let stage = self.tables.stage(loaded, step, self.layout, planes, false);
        let tallies = self.workers.map(self.columns.chunks(0), |mut chunk| {
            let (mut tally, mut others) = (Tally::default(), Vec::new());
            for (own, index) in index_of[chunk.first..][..chunk.len()].iter().enumerate() {
                let (&Some(index), mut body) = (index, chunk.body(own)) else {
                    continue;
                };
                others.clear();
                tally.crowded += u32::from(grid.visit(index, |other, offset, distance| {
                    let (velocity, attributes) =
                        (grid.members[other].velocity, &shared[other * words..][..words]);
                    others.push(Neighbour {
                        offset,
                        distance,
                        velocity,
                        id: ids[other],
                        attributes,
                    });
                }));
                let times = (stage.params.dt, stage.extras.time);
                stage
                    .mover(chunk.row(own), &mut tally)
                    .host(&mut body, times, |twin, particle| twin.interact(particle, &others));
                body.age = if body.age >= 0.0 { body.age } else { DOOMED };
                chunk.set(own, body);
            }
            tally
        });
        self.books.take_in(step, tallies);
    }
}
