//! The living, sorted by the cells of the endless grid of `grid.wgsl`.

use bevy::prelude::*;

use super::{
    columns::{CHUNK, Columns},
    maths::{hash, in_cone},
};
use crate::{
    backend::Workers,
    octree::is_in_range,
    simulation::interact::{Grid, MOST_IN_ROW},
};

/// The sort deals the particles into so many ranges of keys, and then each range is one task.
const BUCKETS: usize = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Member {
    pub velocity: Vec3,
    pub slot: u32,
}

#[derive(Default)]
pub(super) struct CpuGrid {
    pub settings: Grid,
    /// For each key, the first particle with that key or a later one. Then their number.
    starts: Vec<u32>,
    pub places: Vec<Vec3A>,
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

    fn offset(&self, key: u32, rows: UVec2) -> u32 {
        let steps = rows.wrapping_mul(self.strides);
        key.wrapping_add(steps.x).wrapping_add(steps.y) & self.mask
    }
}

/// Turns counts into the place where each begins.
fn accumulate(counts: &mut [u32], first: u32) {
    counts.iter_mut().fold(first, |before, count| before + std::mem::replace(count, before));
}

impl CpuGrid {
    /// A stable counting sort.
    pub fn build(&mut self, workers: Workers, grid: Grid, columns: &Columns) {
        let per_bucket = (grid.mask as usize + 1) / BUCKETS;
        let bucket_of = |key: u32| key as usize >> per_bucket.ilog2();
        let dealt = workers.map((0..columns.len()).step_by(8 * CHUNK), |first| {
            let keyed = (first..columns.len().min(first + 8 * CHUNK)).filter_map(|slot| {
                let body = columns.body(slot);
                let place = Vec3A::from(grid.flattened(body.position + body.velocity * grid.lead));
                let member = Member { velocity: body.velocity, slot: slot as u32 };
                (body.age >= 0.0 && is_in_range(place)).then(|| (grid.key_at(place), place, member))
            });
            let (keyed, mut ends): (Vec<_>, _) = (keyed.collect(), [0; BUCKETS + 1]);
            keyed.iter().for_each(|(key, ..)| ends[1 + bucket_of(*key)] += 1);
            accumulate(&mut ends[1..], 0);
            let mut dealt = vec![default(); keyed.len()];
            for entry in keyed {
                let end = &mut ends[1 + bucket_of(entry.0)];
                (dealt[*end as usize], *end) = (entry, *end + 1);
            }
            (dealt, ends)
        });
        let of_bucket = |bucket: usize| {
            dealt
                .iter()
                .map(move |(dealt, ends)| &dealt[ends[bucket] as usize..ends[bucket + 1] as usize])
        };

        let living = dealt.iter().map(|(dealt, _)| dealt.len()).sum();
        self.places.resize(living, default());
        self.members.resize(living, default());
        self.starts.resize(BUCKETS * per_bucket + 1, 0);
        (self.settings, self.starts[BUCKETS * per_bucket]) = (grid, living as u32);
        let (mut places, mut members) = (&mut self.places[..], &mut self.members[..]);
        let shares =
            self.starts.chunks_exact_mut(per_bucket).enumerate().map(|(bucket, starts)| {
                let (first, len) =
                    (living - places.len(), of_bucket(bucket).map(<[_]>::len).sum::<usize>());
                (
                    bucket,
                    first,
                    starts,
                    places.split_off_mut(..len).unwrap_or_default(),
                    members.split_off_mut(..len).unwrap_or_default(),
                )
            });
        let workers = if living > 8 * CHUNK { workers } else { default() };
        workers.map(shares, |(bucket, first, starts, places, members)| {
            starts.fill(0);
            of_bucket(bucket)
                .flatten()
                .for_each(|(key, ..)| starts[*key as usize & (per_bucket - 1)] += 1);
            accumulate(starts, first as u32);
            let mut next = starts.to_vec();
            for &(key, place, member) in of_bucket(bucket).flatten() {
                let at = &mut next[key as usize & (per_bucket - 1)];
                (places[*at as usize - first], members[*at as usize - first]) = (place, member);
                *at += 1;
            }
        });
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn flattened(&self, vector: Vec3) -> Vec3 {
        self.settings.flattened(vector)
    }

    /// Gives `meet` the index, the offset and the distance of each neighbour. Returns whether it met the bound on work.
    #[inline]
    pub fn visit(&self, index: usize, mut meet: impl FnMut(usize, Vec3, f32)) -> bool {
        let (grid, here, own, count) =
            (&self.settings, self.places[index], index as u32, self.len() as u32);
        let (key, reach, mut is_crowded) = (grid.key_at(here), grid.radius * grid.radius, false);
        for row in 0..if grid.strides.y == 0 { 3 } else { 9 } {
            let first = grid
                .offset(key.wrapping_sub(1), UVec2::new(row % 3, row / 3).wrapping_sub(UVec2::ONE));
            let mut start = self.starts[first as usize];
            let mut end = self.starts[((first + 3) & grid.mask) as usize]
                + if first + 3 > grid.mask { count } else { 0 };
            if end - start > MOST_IN_ROW {
                let spare = end - start - MOST_IN_ROW;
                start += if (start..end).contains(&own) {
                    (own - start).saturating_sub(MOST_IN_ROW / 2).min(spare)
                } else {
                    hash(own) % spare
                };
                (end, is_crowded) = (start + MOST_IN_ROW, true);
            }
            for at in start..end {
                let other = at.min(at.wrapping_sub(count)) as usize;
                let offset = self.places[other] - here;
                let squared = offset.length_squared();
                if squared <= reach && other != index {
                    meet(other, offset.into(), squared.sqrt());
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
        let any = in_cone(
            Vec3::Y,
            2.0,
            (UVec2::new(bits >> 16, bits & 0xffff).as_vec2() + 0.5) / 65_536.0,
        );
        self.flattened(any).normalize_or(Vec3::X) * if own < other { 1.0 } else { -1.0 }
    }

    pub fn size_in_bytes(&self) -> u64 {
        (4 * self.starts.capacity() + 32 * self.places.capacity()) as u64
    }
}
