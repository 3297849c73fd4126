//! Each operation of a step, on the CPU.

use bevy::prelude::*;

use super::{
    CpuPool,
    advance::Tally,
    birth::Newborn,
    columns::{AGE, DOOMED, VANISHED, keep},
    motion::{Stage, load},
};
use crate::{
    gpu::error::ComputeError,
    octree::gravity::GravityLaw,
    points::PointCloud,
    simulation::{
        input::FrameInput,
        loaded::Loaded,
        pool::{attributes::Attribute, named::Named},
        step::{Events, Step, Stepper},
    },
};

impl CpuPool {
    fn bury(&mut self) {
        if std::mem::take(&mut self.has_gaps) {
            let runs = self.columns.bury(self.workers);
            if !self.accelerations.is_empty() {
                keep(&mut self.accelerations, &runs, 1);
            }
        }
    }

    fn carry_over(&mut self, loaded: &Loaded, step: &Step, is_trail_due: bool) -> Tally {
        self.bury();
        let stage = self.tables.stage(loaded, step, self.layout, self.planes(), is_trail_due);
        let tallies = self.workers.map(self.columns.chunks(0), |chunk| {
            stage.carry_over(chunk, &self.accelerations, &self.pushes)
        });
        self.books.take_in(step, tallies)
    }

    /// Moves the living through the last substep, adds as many as fit of those who ask, and closes the books.
    fn pass(
        &mut self,
        loaded: &Loaded,
        step: &Step,
        is_trail_due: bool,
        newborn: impl Fn(&Stage, u32, u32) -> Newborn + Sync,
    ) -> Result<(), ComputeError> {
        let requested = step.most_births();
        self.require(Attribute::for_births(step, self.books.serial.saturating_add(requested)))?;
        let mut tally = self.carry_over(loaded, step, is_trail_due);
        self.first_born = self.columns.len();
        let born = requested.min((self.layout.capacity as usize - self.first_born) as u64);
        self.columns.resize(self.first_born + born as usize)?;
        self.vouch_for(self.columns.len(), &loaded.effect)?;
        let stage = self.tables.stage(loaded, step, self.layout, self.planes(), is_trail_due);
        let tallies = self.workers.map(self.columns.chunks(self.first_born), |chunk| {
            stage.give_birth(chunk, (self.first_born, self.books.serial), |birth, serial| {
                newborn(&stage, birth, serial)
            })
        });
        tally.merge(&self.books.take_in(step, tallies));
        self.has_gaps = (tally.alive as usize) < self.columns.len();
        self.books.serial = self.books.serial.wrapping_add(requested);
        self.books.spawned += born - u64::from(tally.stillborn);
        self.books.tally = tally;
        Ok(())
    }

    /// The living among some particles, which are in the order of their serial numbers: the slot and the index of each.
    pub(super) fn find(&self, named: &[Named]) -> Vec<(usize, usize)> {
        let living = (0..self.columns.len()).filter(|&slot| self.columns.floats[AGE][slot] >= 0.0);
        let serial_of = self.serials();
        living
            .filter_map(|slot| {
                Some((slot, named.binary_search_by_key(&serial_of(slot), Named::serial).ok()?))
            })
            .collect()
    }

    /// What gives the whole serial number in a slot.
    pub(super) fn serials(&self) -> impl Fn(usize) -> u64 + Sync {
        let planes = self.planes();
        move |slot| {
            let [high] = load(&planes, self.columns.row(slot), planes.high_serial);
            u64::from(high) << 32 | u64::from(self.columns.serials[slot])
        }
    }
}

impl Stepper for CpuPool {
    fn stage<R>(&mut self, label: &'static str, work: impl FnOnce(&mut Self) -> R) -> R {
        let start = bevy::platform::time::Instant::now();
        self.stages.add(label, default());
        let result = work(self);
        self.stages.add(label, start.elapsed());
        result
    }

    fn load(
        &mut self,
        loaded: &Loaded,
        input: &FrameInput,
        rows: usize,
    ) -> Result<(), ComputeError> {
        self.stages.0.retain(|_| input.steps.is_empty());
        let tables = &mut self.tables;
        tables.first = loaded.shape.entries.len() as u32;
        tables.first_row = tables.first + loaded.settings.len() as u32;
        tables.emitters = input.rows.map(|rows| tables.first_row + rows);
        tables.entries = [&loaded.settings[..], &input.entries].concat();
        self.require(Attribute::for_frame(loaded, input, rows))
    }

    fn clear(&mut self) {
        self.columns.floats[AGE].fill(VANISHED);
        (self.has_gaps, self.books.tally) = (true, default());
        self.bury();
    }

    fn place(
        &mut self,
        loaded: &Loaded,
        step: &Step,
        clouds: &[PointCloud],
    ) -> Result<(), ComputeError> {
        let points: Vec<_> = clouds
            .iter()
            .flat_map(PointCloud::points)
            .take(self.layout.capacity as usize)
            .collect();
        self.pass(loaded, step, false, |_, birth, _| {
            let point = points[birth as usize];
            Newborn {
                position: point.position,
                velocity: point.velocity,
                origin: Vec3::ZERO,
                rotation: Quat::IDENTITY,
                steps: 0.0,
                marks: UVec4::W * step.shared_row,
                mass: point.mass,
            }
        })
    }

    fn make_room(&mut self, _: &Loaded, step: &Step) -> Result<(), ComputeError> {
        self.bury();
        let (len, capacity) = (self.columns.len(), u64::from(self.layout.capacity));
        let excess =
            (len as u64 + step.most_births().min(capacity)).saturating_sub(capacity) as usize;
        let mut oldest: Vec<_> =
            (0..if self.layout.has_tree && excess > 0 { len } else { excess }).collect();
        if excess < oldest.len() {
            let serial_of = self.serials();
            oldest.select_nth_unstable_by_key(excess, |&slot| serial_of(slot));
        }
        oldest[..excess].iter().for_each(|&slot| self.columns.floats[AGE][slot] = VANISHED);
        self.has_gaps = excess > 0;
        Ok(())
    }

    fn obey(&mut self, orders: &[Named]) -> Result<(), ComputeError> {
        for (slot, index) in self.find(orders) {
            (0..3).for_each(|axis| {
                self.columns.floats[3 + axis][slot] += orders[index].velocity[axis]
            });
            if orders[index].flag != 0 {
                self.columns.floats[AGE][slot] = DOOMED;
            }
        }
        Ok(())
    }

    fn interact(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError> {
        self.bury();
        self.find_pushes(loaded, step);
        Ok(())
    }

    fn move_in_place(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError> {
        self.carry_over(loaded, step, false);
        Ok(())
    }

    fn advance(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError> {
        let trail = loaded.effect.trail.as_ref();
        let is_trail_due = trail.is_some_and(|trail| self.tables.trails.advance(trail, step.dt));
        self.pass(loaded, step, is_trail_due, |stage, birth, serial| stage.emit(birth, serial))
    }

    fn list_events(
        &mut self,
        loaded: &Loaded,
        dt: f32,
        sub_emitter: usize,
        room: u32,
    ) -> Result<Events, ComputeError> {
        Ok(self.events(loaded, dt, sub_emitter, room))
    }

    fn build_tree(&mut self) {
        let (columns, planes) = (&self.columns, self.planes());
        self.tree.build(self.workers, columns.len(), |slot| {
            let (body, [mass]) =
                (columns.body(slot), load(&planes, columns.row(slot), planes.mass));
            if body.age >= 0.0 { body.position.extend(f32::from_bits(mass)) } else { Vec4::NAN }
        });
    }

    fn attract(&mut self, law: GravityLaw) {
        self.tree.accelerate(self.workers, law, &mut self.accelerations);
    }

    fn reorder(&mut self, dt: f32) -> Result<(), ComputeError> {
        self.spare.stride = self.columns.stride;
        self.spare.resize(self.tree.len())?;
        self.workers.map(self.spare.chunks(0), |mut chunk| {
            for index in 0..chunk.len() {
                let old = self.tree.source_of(chunk.first + index);
                let mut body = self.columns.body(old);
                if let Some(acceleration) =
                    self.accelerations.get(chunk.first + index).filter(|_| dt > 0.0)
                {
                    // The newborn had no first half, so theirs covers all of their life.
                    body.velocity +=
                        if old >= self.first_born { body.age.min(dt) } else { 0.5 * dt }
                            * acceleration;
                }
                chunk.set(index, body);
                chunk.row(index).copy_from_slice(self.columns.row(old));
            }
        });
        std::mem::swap(&mut self.columns, &mut self.spare);
        self.has_gaps = false;
        Ok(())
    }
}
