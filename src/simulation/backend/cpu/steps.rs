//! Each operation of a step, on the CPU.

use bevy::prelude::*;

use super::{
    CpuParticles,
    advance::PassCounts,
    birth::Newborn,
    columns::{AGE, keep_runs},
    motion::{Substep, load},
};
use crate::{
    gpu::error::ComputeError,
    maths::{Orientation, THINNING_STREAM, hash_random},
    octree::{gravity::GravityLaw, properties::OctreePoint},
    points::Point,
    simulation::{
        backend::step::{SpawnEventList, SpawnEvents, Step, Stepper},
        compiled::effect::CompiledEffect,
        data::{
            attributes::Attribute, id::ParticleRef, particle::VANISHED, spawn::Spawn,
            trail_clock::TrailPoint,
        },
        emit::frame_input::FrameInput,
    },
};

/// One of a step's births.
#[derive(Clone, Copy)]
struct Birth {
    /// Its index among those that have found room.
    index: u32,
    /// Its index among all that the spawns and events hold.
    among_wanted: u32,
}

/// How many births the spawns and the listed events of a step hold.
fn wanted_births(step: &Step) -> u32 {
    step.births.wanted
        + match step.events {
            Some(SpawnEvents { list: SpawnEventList::Cpu(list), per_event, .. }) => {
                list.len() as u32 * per_event
            }
            _ => 0,
        }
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

    /// Frees the memory that is far beyond what this many particles need.
    fn shrink(&mut self, needed: usize) {
        let needed = needed.max(self.columns.len());
        if self.layout.grows && self.columns.serials.capacity() > 4 * needed {
            self.columns.shrink_to(2 * needed);
            (self.reordered, self.grid, self.neighbour_forces, self.probed_len) = default();
            self.accelerations.shrink_to_fit();
            self.tree.shrink_to_fit();
        }
    }

    fn advance_survivors(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        trail_point: TrailPoint,
    ) -> PassCounts {
        self.compact();
        let substep = self.tables.substep(
            &self.frame,
            compiled,
            step,
            self.layout,
            self.channels(),
            trail_point,
        );
        let chunk_counts = self.workers.map(self.columns.chunks(0), |chunk| {
            substep.advance_survivors(chunk, &self.accelerations, &self.neighbour_forces)
        });
        self.counters.add_counts(step, chunk_counts)
    }

    /// Moves the living through the last substep, adds as many of the requested particles as fit, and updates
    /// the counters. `newborn` makes a particle from its birth and its serial number.
    fn advance_and_spawn(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        trail_point: TrailPoint,
        newborn: impl Fn(&Substep, Birth, u32) -> Newborn + Sync,
    ) -> Result<(), ComputeError> {
        let requested = (step.births.requested + step.events.map_or(0, |events| events.most))
            .saturating_add_signed(std::mem::take(&mut self.tables.surplus));
        let admitted = self.tables.admitted.take();
        if admitted.is_none() {
            self.take_events(step);
        }
        let wanted = admitted.unwrap_or_else(|| wanted_births(step));
        let mut counts = self.advance_survivors(compiled, step, trail_point);
        self.first_born = self.columns.len();
        let born = wanted.min(self.frame.limit.saturating_sub(self.first_born as u32));
        self.columns.resize(self.first_born + born as usize)?;
        self.probe_memory(self.columns.len(), &compiled.effect)?;
        let substep = self.tables.substep(
            &self.frame,
            compiled,
            step,
            self.layout,
            self.channels(),
            trail_point,
        );
        // If not all fit, they are picked at even intervals, as in `wanted_index_of` in `advance.wgsl`.
        let start = hash_random(
            compiled.effect.seed.0,
            self.counters.totals.serial as u32,
            THINNING_STREAM,
        );
        let among_wanted = |index: u32| match born == wanted {
            true => index,
            false => {
                (((index as f32 + start) * (wanted as f32 / born as f32)) as u32).min(wanted - 1)
            }
        };
        let chunk_counts = self.workers.map(self.columns.chunks(self.first_born), |chunk| {
            substep.give_birth(
                chunk,
                self.first_born,
                self.counters.totals.serial,
                |index, serial| {
                    newborn(&substep, Birth { index, among_wanted: among_wanted(index) }, serial)
                },
            )
        });
        counts.merge(&self.counters.add_counts(step, chunk_counts));
        self.has_gaps = (counts.alive as usize) < self.columns.len();
        self.counters.totals.serial = self.counters.totals.serial.wrapping_add(requested);
        self.counters.totals.spawned += u64::from(born - counts.invalid_births);
        self.counters.totals.was_full |= u64::from(born) < requested;
        self.counters.pressure.decay(counts.alive, self.columns.len() as u32);
        self.counters.last_pass = counts;
        Ok(())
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

    fn load(&mut self, compiled: &CompiledEffect, input: &FrameInput) -> Result<(), ComputeError> {
        self.stages.0.retain(|_| input.steps.is_empty());
        self.frame.load(compiled, input);
        self.tables.first = compiled.shape.entries.len() as u32;
        self.tables.entries = [&compiled.settings[..], &input.entries].concat();
        self.tables.twins.clone_from(&input.twins);
        self.shrink(input.most_particles.max(compiled.usual_particles) as usize);
        self.require(Attribute::for_frame(compiled, input))
    }

    fn reserve(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        _: &[Option<u32>],
    ) -> Result<(), ComputeError> {
        self.require(Attribute::for_births(&compiled.effect, step, self.counters.totals.serial))
    }

    fn renumber_instances(&mut self, new_indices: &[u32]) -> Result<(), ComputeError> {
        let (channels, columns) = (self.channels(), &mut self.columns);
        for (row, _) in columns
            .rows
            .chunks_mut(columns.stride)
            .zip(&columns.floats[AGE])
            .filter(|(_, age)| **age >= 0.0)
        {
            let instance = &mut row[(channels.first_word + channels.instance) as usize];
            *instance = new_indices[*instance as usize];
        }
        Ok(())
    }

    fn admit(&mut self, compiled: &CompiledEffect, step: &Step) {
        self.take_events(step);
        self.tables.admitted = Some(self.admit_births(compiled.effect.seed.0, step));
    }

    fn clear(&mut self) {
        self.columns.floats[AGE].fill(VANISHED);
        self.has_gaps = true;
        (self.counters.last_pass, self.counters.pressure) = default();
        self.compact();
    }

    fn keep_masses(&mut self, mass: f32) -> Result<(), ComputeError> {
        if self.attribute_layout.channel(Attribute::Mass).is_none() {
            self.require([Attribute::Mass])?;
            let (channels, columns) = (self.channels(), &mut self.columns);
            let word = (channels.first_word + channels.mass) as usize;
            columns.rows.chunks_mut(columns.stride).for_each(|row| row[word] = mass.to_bits());
        }
        Ok(())
    }

    fn add_points(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        points: &[Point],
    ) -> Result<(), ComputeError> {
        self.advance_and_spawn(compiled, step, TrailPoint::NotDue, |substep, birth, _| {
            let point = points[birth.index as usize];
            // The points share one spawn, but each has attributes of its own.
            let Spawn { labels, attributes, .. } = substep.tables.get(substep.params.first_spawn);
            Newborn {
                position: point.position,
                velocity: point.velocity,
                origin: Vec3::ZERO,
                orientation: Orientation::IDENTITY,
                scatter: Vec3::ZERO,
                steps: 0.0,
                lateness: 0.0,
                tint: UVec3::ZERO,
                instance: substep.params.points_instance,
                mass: point.mass,
                strand: [0; 2],
                labels,
                attributes: match attributes {
                    0 => 0,
                    first => first + birth.index * compiled.attributes.entries(),
                },
            }
        })
    }

    fn evict_oldest(&mut self, _: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        self.compact();
        let len = self.columns.len();
        let capacity = self.frame.limit as usize;
        let excess = (len + capacity.min(wanted_births(step) as usize)).saturating_sub(capacity);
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
        self.kill_and_push(commands);
        Ok(())
    }

    fn begin_ways(&mut self) {
        self.mark_ways();
    }

    fn think(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        self.run_think(compiled, step);
        Ok(())
    }

    fn run_interact(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        radius: f32,
    ) -> Result<(), ComputeError> {
        self.compact();
        self.build_grid(&compiled.effect, radius, 0.0);
        self.interact_with_twin(compiled, step);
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
        let trail_point = self.frame.advance_trails(compiled, step);
        self.advance_and_spawn(compiled, step, trail_point, |substep, birth, serial| {
            substep.emit(birth.among_wanted, serial)
        })
    }

    fn list_events(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        sub_emitter: usize,
        enough: u32,
    ) -> SpawnEvents {
        self.events(compiled, step, sub_emitter, enough)
    }

    fn foresee(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        let (channels, trail_point) = (self.channels(), TrailPoint::NotDue);
        let substep =
            self.tables.substep(&self.frame, compiled, step, self.layout, channels, trail_point);
        self.workers.map(self.columns.chunks(0), |chunk| substep.foresee(chunk));
        Ok(())
    }

    fn build_tree(&mut self, plain: OctreePoint) -> Result<(), ComputeError> {
        let columns = &self.columns;
        let channels = self.channels();
        self.tree.build(self.workers, columns.len(), |slot| {
            let body = columns.body(slot);
            let [mass] = load(&channels, columns.row(slot), channels.mass);
            if body.age >= 0.0 { body.position.extend(f32::from_bits(mass)) } else { Vec4::NAN }
        });
        self.set_point_properties(plain);
        Ok(())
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
