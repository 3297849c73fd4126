//! Morton keys and their sorting, as in `order.wgsl`.

use bevy::prelude::*;

use super::{BoundsAndMass, CHUNK};
use crate::{backend::Workers, octree::nodes::KeySpace};

// These three are explained in `order.wgsl`.
const SAMPLES: usize = 256;
const OUTLIER_RATIO: f32 = 256.0;
const CUBE_RATIO: f32 = 0.5 * OUTLIER_RATIO;

/// A Morton key, and the index of the point or probe that it belongs to.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyedIndex {
    pub key: u64,
    pub index: u32,
}

/// Chooses the cube that the keys divide. `present` gives the position of each point that is not
/// left out.
pub(super) fn choose_key_space(
    workers: Workers,
    len: usize,
    present: impl Fn(usize) -> Option<Vec3> + Sync,
) -> KeySpace {
    let merge =
        |(one, count): (BoundsAndMass, u32), (other, more)| (one.merge(other), count + more);
    let per_chunk = workers.map((0..len).step_by(CHUNK), |first| {
        let points = (first..len.min(first + CHUNK)).filter_map(&present);
        points
            .map(|position| (BoundsAndMass::of(&position.extend(0.0)), 1))
            .fold((BoundsAndMass::EMPTY, 0), merge)
    });
    let (all, count) = per_chunk.into_iter().fold((BoundsAndMass::EMPTY, 0), merge);
    if count == 0 {
        return KeySpace { side: 1.0, ..default() };
    }
    let (share, extra) = (len / SAMPLES, len % SAMPLES);
    let sample = |stratum: usize| {
        let size = share + usize::from(stratum < extra);
        let jitter = ((stratum as u32).wrapping_mul(2_654_435_761) >> 8) as usize;
        present(stratum * share + stratum.min(extra) + jitter.checked_rem(size)?)
    };
    let mut samples: Vec<_> = (0..SAMPLES).filter_map(sample).collect();
    let side = (all.high - all.low).max_element();
    if samples.len() >= 8 {
        let trimmed = samples.len() / 16 + 1;
        let (mut low, mut size) = (Vec3::ZERO, Vec3::ZERO);
        for axis in 0..3 {
            samples.sort_by(|one, other| one[axis].total_cmp(&other[axis]));
            low[axis] = samples[trimmed][axis];
            size[axis] = samples[samples.len() - 1 - trimmed][axis] - low[axis];
        }
        if side > OUTLIER_RATIO * size.max_element() {
            let cube = (CUBE_RATIO * size.max_element()).max(side * 1e-19).max(1e-30);
            return KeySpace {
                origin: low + 0.5 * (size - cube),
                side: cube,
                count,
                has_margin: 1,
            };
        }
    }
    KeySpace { origin: all.low.into(), side: side.max(1e-30), count, has_margin: 0 }
}

/// The 60-bit Morton key of a position. Its cell on each axis is that of `cell_of` in `types.wgsl`.
pub(super) fn key_of(key_space: &KeySpace, position: Vec3) -> u64 {
    let cell = |unit: f32| {
        let steps =
            || (((2.0 * unit - 1.0).abs().max(1.0).to_bits() - 1_f32.to_bits()) >> 12).min(262_143);
        match key_space.has_margin {
            0 => (unit * 1_048_576.0).clamp(0.0, 1_048_575.0) as u32,
            _ if unit < 0.0 => 262_143 - steps(),
            _ if unit >= 1.0 => 786_432 + steps(),
            _ => (unit * 524_288.0).min(524_287.0) as u32 + 262_144,
        }
    };
    let [x, y, z] = ((position - key_space.origin) / key_space.side)
        .to_array()
        .map(|unit| spread_bits(cell(unit)));
    x | y << 1 | z << 2
}

/// Puts two zeros before each bit, so that three axes can be interleaved.
fn spread_bits(cell: u32) -> u64 {
    let stages = [
        (32, 0x001f_0000_0000_ffff),
        (16, 0x001f_0000_ff00_00ff),
        (8, 0x100f_00f0_0f00_f00f),
        (4, 0x10c3_0c30_c30c_30c3),
        (2, 0x1249_2492_4924_9249),
    ];
    stages.into_iter().fold(cell.into(), |bits, (shift, mask)| (bits | bits << shift) & mask)
}

/// The length of the longest prefix of `entries` that fills one cell and has at most `most` entries.
///
/// Each bit of a key halves a cell. If more than `most` entries have the first key, the result is
/// `most`.
pub(super) fn first_cell(entries: &[KeyedIndex], most: usize) -> usize {
    let Some(&KeyedIndex { key: beyond, .. }) = entries.get(most) else { return entries.len() };
    let shift = (entries[0].key ^ beyond).checked_ilog2();
    shift.map_or(most, |shift| {
        entries[..most].partition_point(|entry| (entry.key ^ beyond) >> shift != 0)
    })
}

/// A parallel sort by key, then by index. It partitions the runs about their medians until each is
/// small enough for one thread.
pub(super) fn sort(workers: Workers, entries: &mut [KeyedIndex]) {
    let key = |&KeyedIndex { key, index }: &KeyedIndex| u128::from(key) << 32 | u128::from(index);
    let mut run = entries.len().next_power_of_two();
    while run > 4 * CHUNK {
        workers.map(entries.chunks_mut(run).filter(|entries| entries.len() > run / 2), |entries| {
            entries.select_nth_unstable_by_key(run / 2, key);
        });
        run /= 2;
    }
    workers.map(entries.chunks_mut(run), |entries| entries.sort_unstable_by_key(key));
}
