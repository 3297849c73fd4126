//! The order of the points, as in `order.wgsl`.

use bevy::prelude::*;

use super::{CHUNK, Summary};
use crate::{backend::Workers, octree::nodes::Frame};

const SAMPLES: usize = 256;
const STRAY_RATIO: f32 = 256.0;
const CUBE_RATIO: f32 = 0.5 * STRAY_RATIO;

pub(super) fn choose_frame(
    workers: Workers,
    len: usize,
    present: impl Fn(usize) -> Option<Vec3> + Sync,
) -> Frame {
    let merge = |(one, count): (Summary, u32), (other, more)| (one.merge(other), count + more);
    let parts = workers.map((0..len).step_by(CHUNK), |first| {
        let points = (first..len.min(first + CHUNK)).filter_map(&present);
        points
            .map(|position| (Summary::of(&position.extend(0.0)), 1))
            .fold((Summary::EMPTY, 0), merge)
    });
    let (all, count) = parts.into_iter().fold((Summary::EMPTY, 0), merge);
    if count == 0 {
        return Frame { side: 1.0, ..default() };
    }
    let (share, extra) = (len / SAMPLES, len % SAMPLES);
    let sample = |own: usize| {
        let size = share + usize::from(own < extra);
        let jitter = ((own as u32).wrapping_mul(2_654_435_761) >> 8) as usize;
        present(own * share + own.min(extra) + jitter.checked_rem(size)?)
    };
    let (mut samples, side) =
        ((0..SAMPLES).filter_map(sample).collect::<Vec<_>>(), (all.high - all.low).max_element());
    if samples.len() >= 8 {
        let (trimmed, mut low, mut size) = (samples.len() / 16 + 1, Vec3::ZERO, Vec3::ZERO);
        for axis in 0..3 {
            samples.sort_by(|one, other| one[axis].total_cmp(&other[axis]));
            low[axis] = samples[trimmed][axis];
            size[axis] = samples[samples.len() - 1 - trimmed][axis] - low[axis];
        }
        if side > STRAY_RATIO * size.max_element() {
            let cube = (CUBE_RATIO * size.max_element()).max(side * 1e-19).max(1e-30);
            return Frame { origin: low + 0.5 * (size - cube), side: cube, count, has_margin: 1 };
        }
    }
    Frame { origin: all.low.into(), side: side.max(1e-30), count, has_margin: 0 }
}

pub(super) fn key_of(frame: &Frame, position: Vec3) -> u64 {
    let cell = |unit: f32| {
        let steps =
            || (((2.0 * unit - 1.0).abs().max(1.0).to_bits() - 1_f32.to_bits()) >> 12).min(262_143);
        match frame.has_margin {
            0 => (unit * 1_048_576.0).clamp(0.0, 1_048_575.0) as u32,
            _ if unit < 0.0 => 262_143 - steps(),
            _ if unit >= 1.0 => 786_432 + steps(),
            _ => (unit * 524_288.0).min(524_287.0) as u32 + 262_144,
        }
    };
    let [x, y, z] =
        ((position - frame.origin) / frame.side).to_array().map(|unit| spread(cell(unit)));
    x | y << 1 | z << 2
}

/// Puts two zeros before each bit.
fn spread(cell: u32) -> u64 {
    let stages = [
        (32, 0x001f_0000_0000_ffff),
        (16, 0x001f_0000_ff00_00ff),
        (8, 0x100f_00f0_0f00_f00f),
        (4, 0x10c3_0c30_c30c_30c3),
        (2, 0x1249_2492_4924_9249),
    ];
    stages.into_iter().fold(cell.into(), |bits, (shift, mask)| (bits | bits << shift) & mask)
}

/// How many sorted pairs lie in the largest cell that holds the first and no more than `most`.
///
/// Each bit of a key halves a cell. Where more than `most` have one key, it is `most`.
pub(super) fn first_cell(pairs: &[(u64, u32)], most: usize) -> usize {
    let Some(&(beyond, _)) = pairs.get(most) else { return pairs.len() };
    let shift = (pairs[0].0 ^ beyond).checked_ilog2();
    shift.map_or(most, |shift| {
        pairs[..most].partition_point(|(key, _)| (key ^ beyond) >> shift != 0)
    })
}

/// Halves the runs about their medians until each is small enough for one thread.
pub(super) fn sort(workers: Workers, pairs: &mut [(u64, u32)]) {
    let key = |&(key, index): &(u64, u32)| u128::from(key) << 32 | u128::from(index);
    let mut run = pairs.len().next_power_of_two();
    while run > 4 * CHUNK {
        workers.map(pairs.chunks_mut(run).filter(|pairs| pairs.len() > run / 2), |pairs| {
            pairs.select_nth_unstable_by_key(run / 2, key);
        });
        run /= 2;
    }
    workers.map(pairs.chunks_mut(run), |pairs| pairs.sort_unstable_by_key(key));
}
