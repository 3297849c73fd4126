//! A CPU pool's results, in the bytes that the GPU's would have.

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::{
    CpuPool,
    columns::{AGE, CHUNK},
    maths::{bits, unrotate},
    motion::load,
    sweep::{ROUNDED_BOX, nearest_on},
    tables::Entries,
};
use crate::{
    gpu::layout::encode,
    octree::cpu::{CpuOctree, search::CpuSearchTree},
    simulation::{
        hearing::{add_vector, sensor::SENSOR_WORDS},
        pool::{
            attributes::Planes,
            named::Named,
            types::{Ledger, NONE, Totals},
        },
        results::SwarmMemory,
        scene::collider::COLLIDER_ENTRIES,
    },
};

impl CpuPool {
    fn ledger(&self) -> Vec<u8> {
        let (books, tally) = (&self.books, &self.books.tally);
        let totals = Totals {
            serial: books.serial,
            spawned: books.spawned,
            diverged: books.diverged,
            crowded: books.crowded,
        };
        let bounds = Aabb3d { min: tally.low, max: tally.high };
        encode(&[Ledger::new(
            self.slots(),
            tally.alive,
            totals,
            bounds,
            tally.speeds.max_element(),
        )])
    }

    pub fn requested(&self) -> u64 {
        self.books.serial
    }

    pub fn tree(&self) -> Option<&CpuOctree> {
        self.layout.has_tree.then_some(&self.tree)
    }

    pub fn stats(&self) -> Vec<Vec<u8>> {
        std::iter::once(self.ledger())
            .chain(self.tree().map(|tree| encode(&[tree.header])))
            .collect()
    }

    /// Fills in each slot as the shaders have it.
    fn interleave(&self, particles: &mut [[UVec4; 2]]) {
        self.workers.fill(particles, 16 * CHUNK, |slot| {
            let body = self.columns.body(slot);
            [
                bits(body.position.extend(body.age)),
                bits(body.velocity.extend(0.0)).with_w(body.serial),
            ]
        });
    }

    fn plane(&self, planes: &Planes, plane: u32) -> impl Iterator<Item = u32> {
        (0..self.columns.len()).map(move |slot| load::<1>(planes, self.columns.row(slot), plane)[0])
    }

    pub fn particles(&self) -> Vec<Vec<u8>> {
        let (planes, mut particles) = (self.planes(), vec![default(); self.columns.len()]);
        self.interleave(&mut particles);
        let bytes = |plane| {
            self.plane(&planes, plane)
                .take_while(|_| plane != NONE)
                .flat_map(u32::to_ne_bytes)
                .collect()
        };
        vec![
            self.ledger(),
            bytemuck::cast_slice(&particles).to_vec(),
            bytes(planes.mass),
            bytes(planes.high_serial),
        ]
    }

    /// A word for each of so many rows, which is 1 if it has a living particle.
    pub fn census(&self, rows: usize) -> Vec<Vec<u8>> {
        let (planes, mut seen) = (self.planes(), vec![0_u32; rows]);
        for (row, _) in self
            .plane(&planes, planes.row)
            .zip(&self.columns.floats[AGE])
            .filter(|(_, age)| **age >= 0.0)
        {
            seen[row as usize] = 1;
        }
        vec![encode(&seen)]
    }

    pub fn locate(&self, mut named: Vec<Named>) -> Vec<Vec<u8>> {
        for (slot, index) in self.find(&named) {
            let (body, found) = (self.columns.body(slot), &mut named[index]);
            (found.position, found.velocity, found.flag) = (body.position, body.velocity, 1);
        }
        vec![encode(&named)]
    }

    /// Calls `ask` with its tree, if it has one.
    pub fn search<R>(&self, ask: impl FnOnce(Option<&CpuSearchTree>) -> R) -> R {
        let id_of = &self.serials();
        ask(self.tree().map(|tree| CpuSearchTree { tree, id_of, workers: self.workers }).as_ref())
    }

    /// Adds its particles to the sums of the sensors that they are in, as `sense.wgsl` does.
    pub fn sense(&self, entries: &[UVec4], tree: UVec2, layers: u32, sums: &mut [u32]) {
        let (scene, len, words) = (Entries { first: 0, entries }, self.columns.len(), sums.len());
        let parts = self.workers.map((0..len).step_by(32 * CHUNK), |first| {
            let mut sums = vec![0; words];
            for body in (first..len.min(first + 32 * CHUNK))
                .map(|slot| self.columns.body(slot))
                .filter(|body| body.age >= 0.0)
            {
                for item in scene
                    .items(tree, body.position, body.position)
                    .filter(|item| scene.words(item + 2).w & layers != 0)
                {
                    let offset = body.position - scene.vector(item);
                    if nearest_on(
                        ROUNDED_BOX,
                        scene.floats(item + 4),
                        unrotate(scene.rotation(item + 1), offset),
                    )
                    .1 <= 0.0
                    {
                        let own = &mut sums[SENSOR_WORDS * (item as usize / COLLIDER_ENTRIES)..];
                        own[0] += 1;
                        add_vector(&mut own[1..], offset);
                        add_vector(&mut own[7..], body.velocity);
                    }
                }
            }
            sums
        });
        parts.iter().for_each(|part| crate::simulation::hearing::sensor::merge(sums, part));
    }

    /// All that drawing reads: the tables less the shape, a count of slots, the particles and their rows.
    pub fn texels(&self) -> (Vec<UVec4>, Planes) {
        let mut texels = self.tables.entries.clone();
        texels.push(UVec4::splat(self.slots()));
        let first_particle = texels.len();
        let first_row = first_particle + 2 * self.columns.len();
        texels.resize(first_row + self.columns.rows.len().div_ceil(4), UVec4::ZERO);
        let (particles, rows) = texels[first_particle..].split_at_mut(first_row - first_particle);
        self.interleave(particles.as_chunks_mut().0);
        bytemuck::cast_slice_mut(rows)[..self.columns.rows.len()]
            .copy_from_slice(&self.columns.rows);
        let planes = Planes { is_compact: 0, capacity: self.slots().max(1), ..self.planes() };
        (
            texels,
            planes.in_texels(
                [first_particle - 1, first_particle, first_row].map(|texel| texel as u32),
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
        Aabb3d { min: self.books.tally.low, max: self.books.tally.high }
    }

    pub fn memory(&self) -> SwarmMemory {
        let ([particles, rows], spare) = (self.columns.size_in_bytes(), self.spare.size_in_bytes());
        let forces = 16 * self.pushes.capacity() + 12 * self.accelerations.capacity();
        SwarmMemory {
            particle_bytes: particles,
            tree_bytes: self.tree.size_in_bytes() + spare[0] + spare[1],
            attribute_bytes: rows + forces as u64 + self.grid.size_in_bytes(),
        }
    }
}
