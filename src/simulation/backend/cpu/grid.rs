//! The living particles, sorted by the cells of the spatial hash grid of `grid.wgsl`.

use bevy::prelude::*;

use super::columns::{CHUNK, ParticleColumns};
use crate::{
    backend::Workers,
    maths::{hash, in_cone},
    octree::is_in_range,
    simulation::backend::interact::{Grid, MOST_IN_ROW},
};

/// The sort first splits the particles into this many ranges of keys, and then sorts each range in one task.
const BUCKETS: usize = 64;

/// A particle on its way through the sort.
#[derive(Clone, Copy, Default)]
struct KeyedParticle {
    key: u32,
    position: Vec3A,
    member: Member,
}

/// One task's particles, sorted by bucket.
struct BucketedChunk {
    particles: Vec<KeyedParticle>,
    /// A zero, and then the index at which each bucket ends.
    ends: [u32; BUCKETS + 1],
}

/// The particles of one bucket, and the parts of the grid's arrays that its task fills.
struct BucketTask<'a> {
    bucket: usize,
    /// The index of its first particle among all sorted ones.
    first: usize,
    starts: &'a mut [u32],
    positions: &'a mut [Vec3A],
    members: &'a mut [Member],
}

/// What the grid keeps of a sorted particle, besides its position.
#[derive(Clone, Copy, Default)]
pub(super) struct Member {
    pub velocity: Vec3,
    pub slot: u32,
}

#[derive(Default)]
pub(super) struct CpuGrid {
    pub settings: Grid,
    /// For each key, the first particle with that key or a later one. The last word is the number of particles.
    starts: Vec<u32>,
    pub positions: Vec<Vec3A>,
    pub members: Vec<Member>,
}

impl Grid {
    fn flattened(&self, vector: Vec3) -> Vec3 {
        if self.strides.y == 0 { vector.with_z(0.0) } else { vector }
    }

    fn key_at(&self, position: Vec3A) -> u32 {
        let scaled =
            (position / (1.001 * self.radius)).clamp(Vec3A::splat(-1e9), Vec3A::splat(1e9));
        let cell = scaled.floor().as_ivec3().as_uvec3();
        self.offset(cell.x, cell.yz())
    }

    /// The key of the cell that is some `rows` along Y and Z from the cell with `key`.
    fn offset(&self, key: u32, rows: UVec2) -> u32 {
        let steps = rows.wrapping_mul(self.strides);
        key.wrapping_add(steps.x).wrapping_add(steps.y) & self.mask
    }
}

/// Turns counts into their exclusive prefix sum, which starts at `first`.
fn accumulate(counts: &mut [u32], first: u32) {
    counts.iter_mut().fold(first, |before, count| before + std::mem::replace(count, before));
}

impl CpuGrid {
    /// Sorts the living particles into the grid, with a stable counting sort in two levels.
    pub fn build(&mut self, workers: Workers, grid: Grid, columns: &ParticleColumns) {
        let per_bucket = (grid.mask as usize + 1) / BUCKETS;
        let bucket_of = |key: u32| key as usize >> per_bucket.ilog2();
        let chunks = workers.map((0..columns.len()).step_by(8 * CHUNK), |first| {
            let keyed = (first..columns.len().min(first + 8 * CHUNK)).filter_map(|slot| {
                let body = columns.body(slot);
                let position = Vec3A::from(
                    grid.flattened(body.position + body.velocity * grid.prediction_time),
                );
                let member = Member { velocity: body.velocity, slot: slot as u32 };
                (body.age >= 0.0 && is_in_range(position)).then(|| KeyedParticle {
                    key: grid.key_at(position),
                    position,
                    member,
                })
            });
            let keyed: Vec<_> = keyed.collect();
            let mut ends = [0; BUCKETS + 1];
            keyed.iter().for_each(|entry| ends[1 + bucket_of(entry.key)] += 1);
            accumulate(&mut ends[1..], 0);
            let mut particles = vec![default(); keyed.len()];
            for entry in keyed {
                let end = &mut ends[1 + bucket_of(entry.key)];
                particles[*end as usize] = entry;
                *end += 1;
            }
            BucketedChunk { particles, ends }
        });
        let of_bucket = |bucket: usize| {
            chunks.iter().map(move |BucketedChunk { particles, ends }| {
                &particles[ends[bucket] as usize..ends[bucket + 1] as usize]
            })
        };

        let living = chunks.iter().map(|chunk| chunk.particles.len()).sum();
        self.positions.resize(living, default());
        self.members.resize(living, default());
        self.starts.resize(BUCKETS * per_bucket + 1, 0);
        self.settings = grid;
        self.starts[BUCKETS * per_bucket] = living as u32;
        let (mut positions, mut members) = (&mut self.positions[..], &mut self.members[..]);
        let tasks = self.starts.chunks_exact_mut(per_bucket).enumerate().map(|(bucket, starts)| {
            let first = living - positions.len();
            let len = of_bucket(bucket).map(<[_]>::len).sum::<usize>();
            BucketTask {
                bucket,
                first,
                starts,
                positions: positions.split_off_mut(..len).unwrap_or_default(),
                members: members.split_off_mut(..len).unwrap_or_default(),
            }
        });
        let workers = if living > 8 * CHUNK { workers } else { default() };
        workers.map(tasks, |BucketTask { bucket, first, starts, positions, members }| {
            starts.fill(0);
            of_bucket(bucket)
                .flatten()
                .for_each(|entry| starts[entry.key as usize & (per_bucket - 1)] += 1);
            accumulate(starts, first as u32);
            let mut next = starts.to_vec();
            for &KeyedParticle { key, position, member } in of_bucket(bucket).flatten() {
                let at = &mut next[key as usize & (per_bucket - 1)];
                positions[*at as usize - first] = position;
                members[*at as usize - first] = member;
                *at += 1;
            }
        });
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    pub fn flattened(&self, vector: Vec3) -> Vec3 {
        self.settings.flattened(vector)
    }

    /// Calls `on_neighbour` with the index, the offset and the distance of each neighbour of a sorted particle. Returns
    /// whether the search met the bound on work.
    #[inline]
    pub fn for_each_neighbour(
        &self,
        index: usize,
        mut on_neighbour: impl FnMut(usize, Vec3, f32),
    ) -> bool {
        let grid = &self.settings;
        let here = self.positions[index];
        let own = index as u32;
        let count = self.len() as u32;
        let key = grid.key_at(here);
        let radius_squared = grid.radius * grid.radius;
        let mut is_crowded = false;
        for row in 0..if grid.strides.y == 0 { 3 } else { 9 } {
            let first = grid
                .offset(key.wrapping_sub(1), UVec2::new(row % 3, row / 3).wrapping_sub(UVec2::ONE));
            let mut start = self.starts[first as usize];
            let mut end = self.starts[((first + 3) & grid.mask) as usize]
                + if first + 3 > grid.mask { count } else { 0 };
            if end - start > MOST_IN_ROW {
                let excess = end - start - MOST_IN_ROW;
                start += if (start..end).contains(&own) {
                    (own - start).saturating_sub(MOST_IN_ROW / 2).min(excess)
                } else {
                    hash(own) % excess
                };
                end = start + MOST_IN_ROW;
                is_crowded = true;
            }
            for at in start..end {
                let other = at.min(at.wrapping_sub(count)) as usize;
                let offset = self.positions[other] - here;
                let squared = offset.length_squared();
                if squared <= radius_squared && other != index {
                    on_neighbour(other, offset.into(), squared.sqrt());
                }
            }
        }
        is_crowded
    }

    /// A unit vector along `offset`. Two particles in one place get opposite ones, at random.
    pub fn direction_to(&self, offset: Vec3, distance: f32, own: usize, other: usize) -> Vec3 {
        if distance > 1e-6 * self.settings.radius {
            return offset / distance;
        }
        let bits = hash((own.min(other) as u32).wrapping_add(hash(own.max(other) as u32)));
        let direction = in_cone(
            Vec3::Y,
            2.0,
            (UVec2::new(bits >> 16, bits & 0xffff).as_vec2() + 0.5) / 65_536.0,
        );
        self.flattened(direction).normalize_or(Vec3::X) * if own < other { 1.0 } else { -1.0 }
    }

    pub fn size_in_bytes(&self) -> u64 {
        (4 * self.starts.capacity() + 32 * self.positions.capacity()) as u64
    }
}
