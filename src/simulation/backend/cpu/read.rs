//! The results of a swarm on the CPU, in the bytes that one on the GPU would give.

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::{CpuParticles, columns::CHUNK, motion::load};
use crate::{
    effect::collision::Layers,
    gpu::layout::encode,
    octree::cpu::{CpuOctree, search::CpuSearchTree},
    simulation::{
        backend::memory::SwarmMemory,
        colliders::{record::ColliderRecord, sensor::SensorScene},
        data::{
            NONE,
            attributes::{Channels, unpack_layers},
            bvh::items_meeting,
            counters::Counters,
            particle::Particle,
        },
        feedback::records::SensorTotals,
    },
};

impl CpuParticles {
    fn counter_bytes(&self) -> Vec<u8> {
        bytemuck::bytes_of(&Counters::new(
            self.slots(),
            self.counters.last_pass.tally(),
            self.counters.totals,
        ))
        .to_vec()
    }

    pub fn requested(&self) -> u64 {
        self.counters.totals.serial
    }

    pub fn tree(&self) -> Option<&CpuOctree> {
        self.layout.has_tree.then_some(&self.tree)
    }

    /// The counters, the tallies of its instances if it has several, and the octree's header if there is an octree.
    pub fn stats_bytes(&self) -> Vec<Vec<u8>> {
        let tallies = if self.frame.instances > 1 { self.tallies() } else { Vec::new() };
        [self.counter_bytes(), bytemuck::cast_slice(&tallies).to_vec()]
            .into_iter()
            .chain(self.tree().map(|tree| encode(&[tree.header])))
            .collect()
    }

    /// Writes each slot's particle in the format of the shaders.
    fn interleave(&self, particles: &mut [[UVec4; 2]]) {
        self.workers.fill(particles, 16 * CHUNK, |slot| {
            let body = self.columns.body(slot);
            bytemuck::cast(Particle::new(body.position, body.age, body.velocity, body.serial))
        });
    }

    /// The word of one channel for each slot.
    fn channel(&self, channels: &Channels, channel: u32) -> impl Iterator<Item = u32> {
        (0..self.columns.len())
            .map(move |slot| load::<1>(channels, self.columns.row(slot), channel)[0])
    }

    /// The counters, the particles, and the [channels of a snapshot](Channels::of_snapshot).
    pub fn particle_bytes(&self) -> Vec<Vec<u8>> {
        let channels = self.channels();
        let mut particles = vec![default(); self.columns.len()];
        self.interleave(&mut particles);
        let bytes = |channel| {
            self.channel(&channels, channel)
                .take_while(|_| channel != NONE)
                .flat_map(u32::to_ne_bytes)
                .collect()
        };
        [self.counter_bytes(), bytemuck::cast_slice(&particles).to_vec()]
            .into_iter()
            .chain(channels.of_snapshot().map(bytes))
            .collect()
    }

    /// Calls `ask` with the swarm's octree, if it has one.
    pub fn search<R>(&self, ask: impl FnOnce(Option<&CpuSearchTree>) -> R) -> R {
        let id_of = &self.serials();
        ask(self.tree().map(|tree| CpuSearchTree { tree, id_of, workers: self.workers }).as_ref())
    }

    /// Adds the particles to the totals of the sensors that they are in, as `sense.wgsl` does.
    pub fn sense(
        &self,
        sensors: &SensorScene,
        Layers(layers): Layers,
        totals: &mut [SensorTotals],
    ) {
        const TASK: usize = 32 * CHUNK;
        let scene = sensors.records();
        let (len, channels) = (self.columns.len(), self.channels());
        let by_task = self.workers.map((0..len).step_by(TASK), |first| {
            let mut totals = vec![SensorTotals::default(); sensors.sensors.len()];
            let bodies = (first..len.min(first + TASK)).map(|slot| (slot, self.columns.body(slot)));
            for (slot, body) in bodies.filter(|(_, body)| body.age >= 0.0) {
                let layers = unpack_layers(
                    load::<1>(&channels, self.columns.row(slot), channels.layers)[0],
                    layers,
                );
                for item in items_meeting(scene, sensors.tree.clone(), body.position, body.position)
                {
                    let sensor: ColliderRecord = scene.get(item);
                    let offset = body.position - sensor.start_position;
                    if sensor.layers & layers != 0
                        && sensors.parts(item).any(|part| {
                            sensors.holds(&part, part.pose_at(0.0).to_local(body.position))
                        })
                    {
                        let sensor_totals = &mut totals[sensor.listener as usize];
                        sensor_totals.count += 1;
                        sensor_totals.offsets.add(offset);
                        sensor_totals.velocities.add(body.velocity);
                    }
                }
            }
            totals
        });
        for more in by_task {
            totals.iter_mut().zip(more).for_each(|(totals, more)| *totals += more);
        }
    }

    /// The contents of the data texture, and where the attributes are in it. It has the tables less the shape,
    /// the number of slots, the particles and their rows.
    pub fn texels(&self) -> (Vec<UVec4>, Channels) {
        let mut texels = self.tables.entries.clone();
        texels.push(UVec4::splat(self.slots()));
        let first_particle = texels.len();
        let first_attribute = first_particle + 2 * self.columns.len();
        texels.resize(first_attribute + self.columns.rows.len().div_ceil(4), UVec4::ZERO);
        let (particles, rows) =
            texels[first_particle..].split_at_mut(first_attribute - first_particle);
        self.interleave(particles.as_chunks_mut().0);
        bytemuck::cast_slice_mut(rows)[..self.columns.rows.len()]
            .copy_from_slice(&self.columns.rows);
        let channels =
            Channels { is_half_precision: 0, capacity: self.slots().max(1), ..self.channels() };
        (
            texels,
            channels.in_texels(
                first_particle as u32 - 1,
                first_particle as u32,
                first_attribute as u32,
            ),
        )
    }

    /// The position, velocity and age in each slot.
    pub fn states(&self) -> impl ExactSizeIterator<Item = (Vec3, Vec3, f32)> {
        (0..self.columns.len())
            .map(|slot| self.columns.body(slot))
            .map(|body| (body.position, body.velocity, body.age))
    }

    pub fn bounds(&self) -> Aabb3d {
        Aabb3d { min: self.counters.last_pass.low, max: self.counters.last_pass.high }
    }

    pub fn memory(&self) -> SwarmMemory {
        let forces = 16 * self.neighbour_forces.capacity() + 12 * self.accelerations.capacity();
        SwarmMemory {
            particle_bytes: self.columns.column_bytes(),
            tree_bytes: self.tree.size_in_bytes()
                + self.reordered.column_bytes()
                + self.reordered.row_bytes(),
            attribute_bytes: self.columns.row_bytes() + forces as u64 + self.grid.size_in_bytes(),
        }
    }
}
