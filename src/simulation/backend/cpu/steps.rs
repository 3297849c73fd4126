//! Each operation of a step, on the CPU.

use bevy::prelude::*;

use super::{
    CpuParticles,
    advance::PassCounts,
    birth::Newborn,
    columns::{AGE, VELOCITY, keep_runs},
    motion::{Substep, load},
};
use crate::{
    gpu::error::ComputeError,
    octree::gravity::GravityLaw,
    points::PointCloud,
    simulation::{
        backend::step::{SpawnEvents, Step, Stepper},
        compiled::effect::CompiledEffect,
        data::{
            attributes::Attribute,
            id::ParticleRef,
            particle::{DOOMED, VANISHED},
            trail_clock::TrailPoint,
        },
        emit::frame_input::FrameInput,
    },
};

/// A living particle that a [`ParticleRef`] refers to.
pub(super) struct FoundParticle {
    pub slot: usize,
    /// The index of the reference in its list.
    pub index: usize,
}

impl CpuParticles {
    fn compact(&mut self) {
        if std::mem::take(&mut self.has_gaps) {
            let runs = self.columns.compact(self.workers);
            if !self.accelerations.is_empty() {
                keep_runs(&mut self.accelerations, &runs, 1);
            }
        }
    }

    fn advance_survivors(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        trail_point: TrailPoint,
    ) -> PassCounts {
        self.compact();
        let substep =
            self.tables.substep(compiled, step, self.layout, self.channels(), trail_point);
        let chunk_counts = self.workers.map(self.columns.chunks(0), |chunk| {
            substep.advance_survivors(chunk, &self.accelerations, &self.neighbour_forces)
        });
        self.counters.add_counts(step, chunk_counts)
    }

    /// Moves the living through the last substep, adds as many of the requested particles as fit, and updates
    /// the counters. `newborn` makes a particle from the index of its birth and its serial number.
    fn advance_and_spawn(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        trail_point: TrailPoint,
        newborn: impl Fn(&Substep, u32, u32) -> Newborn + Sync,
    ) -> Result<(), ComputeError> {
        let requested = step.most_births();
        self.require(Attribute::for_births(
            step,
            self.counters.totals.serial.saturating_add(requested),
        ))?;
        let mut counts = self.advance_survivors(compiled, step, trail_point);
        self.first_born = self.columns.len();
        let born = requested.min((self.layout.capacity as usize - self.first_born) as u64);
        self.columns.resize(self.first_born + born as usize)?;
        self.probe_memory(self.columns.len(), &compiled.effect)?;
        let substep =
            self.tables.substep(compiled, step, self.layout, self.channels(), trail_point);
        let chunk_counts = self.workers.map(self.columns.chunks(self.first_born), |chunk| {
            substep.give_birth(
                chunk,
                self.first_born,
                self.counters.totals.serial,
                |birth, serial| newborn(&substep, birth, serial),
            )
        });
        counts.merge(&self.counters.add_counts(step, chunk_counts));
        self.has_gaps = (counts.alive as usize) < self.columns.len();
        self.counters.totals.serial = self.counters.totals.serial.wrapping_add(requested);
        self.counters.totals.spawned += born - u64::from(counts.invalid_births);
        self.counters.last_pass = counts;
        Ok(())
    }

    /// Finds the living particles that `refs` refers to. It must be sorted by serial number.
    pub(super) fn find(&self, refs: &[ParticleRef]) -> Vec<FoundParticle> {
        let living = (0..self.columns.len()).filter(|&slot| self.columns.floats[AGE][slot] >= 0.0);
        let serial_of = self.serials();
        living
            .filter_map(|slot| {
                let index =
                    refs.binary_search_by_key(&serial_of(slot), ParticleRef::serial).ok()?;
                Some(FoundParticle { slot, index })
            })
            .collect()
    }

    /// A function that gives the 64-bit serial number of the particle in a slot.
    pub(super) fn serials(&self) -> impl Fn(usize) -> u64 + Sync {
        let channels = self.channels();
        move |slot| {
            let [high] = load(&channels, self.columns.row(slot), channels.high_serial);
            u64::from(high) << 32 | u64::from(self.columns.serials[slot])
        }
    }
}

impl Stepper for CpuParticles {
    fn stage<R>(&mut self, label: &'static str, work: impl FnOnce(&mut Self) -> R) -> R {
        let start = bevy::platform::time::Instant::now();
        self.stages.add(label, default());
        let result = work(self);
        self.stages.add(label, start.elapsed());
        result
    }

    fn load(
        &mut self,
        compiled: &CompiledEffect,
        input: &FrameInput,
        instances: usize,
    ) -> Result<(), ComputeError> {
        self.stages.0.retain(|_| input.steps.is_empty());
        let tables = &mut self.tables;
        tables.first = compiled.shape.entries.len() as u32;
        tables.first_frame_entry = tables.first + compiled.settings.len() as u32;
        tables.first_instance = input.first_instance.map(|first| tables.first_frame_entry + first);
        tables.entries = [&compiled.settings[..], &input.entries].concat();
        self.require(Attribute::for_frame(compiled, input, instances))
    }

    fn clear(&mut self) {
        self.columns.floats[AGE].fill(VANISHED);
        self.has_gaps = true;
        self.counters.last_pass = default();
        self.compact();
    }

    fn add_points(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        clouds: &[PointCloud],
    ) -> Result<(), ComputeError> {
        let points: Vec<_> = clouds
            .iter()
            .flat_map(PointCloud::points)
            .take(self.layout.capacity as usize)
            .collect();
        self.advance_and_spawn(compiled, step, TrailPoint::NotDue, |_, birth, _| {
            let point = points[birth as usize];
            Newborn {
                position: point.position,
                velocity: point.velocity,
                origin: Vec3::ZERO,
                rotation: Quat::IDENTITY,
                steps: 0.0,
                tint: UVec3::ZERO,
                instance: step.shared_instance,
                mass: point.mass,
            }
        })
    }

    fn evict_oldest(&mut self, _: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        self.compact();
        let len = self.columns.len();
        let capacity = u64::from(self.layout.capacity);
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

    fn apply_commands(&mut self, commands: &[ParticleRef]) -> Result<(), ComputeError> {
        for FoundParticle { slot, index } in self.find(commands) {
            (0..3).for_each(|axis| {
                self.columns.floats[VELOCITY + axis][slot] += commands[index].velocity[axis]
            });
            if commands[index].kills != 0 {
                self.columns.floats[AGE][slot] = DOOMED;
            }
        }
        Ok(())
    }

    fn interact(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        self.compact();
        self.find_neighbour_forces(compiled, step);
        Ok(())
    }

    fn move_in_place(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
    ) -> Result<(), ComputeError> {
        self.advance_survivors(compiled, step, TrailPoint::NotDue);
        Ok(())
    }

    fn advance(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        let trail = compiled.effect.look.trail.as_ref();
        let trail_point =
            trail.map_or(TrailPoint::NotDue, |trail| self.tables.trails.advance(trail, step.dt));
        self.advance_and_spawn(compiled, step, trail_point, |substep, birth, serial| {
            substep.emit(birth, serial)
        })
    }

    fn list_events(
        &mut self,
        compiled: &CompiledEffect,
        dt: f32,
        sub_emitter: usize,
        max_events: u32,
    ) -> Result<SpawnEvents, ComputeError> {
        Ok(self.events(compiled, dt, sub_emitter, max_events))
    }

    fn build_tree(&mut self) {
        let columns = &self.columns;
        let channels = self.channels();
        self.tree.build(self.workers, columns.len(), |slot| {
            let body = columns.body(slot);
            let [mass] = load(&channels, columns.row(slot), channels.mass);
            if body.age >= 0.0 { body.position.extend(f32::from_bits(mass)) } else { Vec4::NAN }
        });
    }

    fn compute_gravity(&mut self, law: GravityLaw) {
        self.tree.accelerate(self.workers, law, &mut self.accelerations);
    }

    fn reorder(&mut self, dt: f32) -> Result<(), ComputeError> {
        self.reordered.stride = self.columns.stride;
        self.reordered.resize(self.tree.len())?;
        self.workers.map(self.reordered.chunks(0), |mut chunk| {
            for index in 0..chunk.len() {
                let old = self.tree.source_of(chunk.first + index);
                let mut body = self.columns.body(old);
                if let Some(acceleration) =
                    self.accelerations.get(chunk.first + index).filter(|_| dt > 0.0)
                {
                    // The newborn had no first half kick, so this one covers all of their life.
                    body.velocity +=
                        if old >= self.first_born { body.age.min(dt) } else { 0.5 * dt }
                            * acceleration;
                }
                chunk.set(index, body);
                chunk.row(index).copy_from_slice(self.columns.row(old));
            }
        });
        std::mem::swap(&mut self.columns, &mut self.reordered);
        self.has_gaps = false;
        Ok(())
    }
}
