//! Reduce, scan, compact and sort, against the standard library.

use bevy::prelude::*;
use bevy_motes::{ComputeError, Reduction};
use fastrand::Rng;

use crate::rig::{Device, Rig, on_both_gpus};

/// Around the sizes of workgroups and tiles, and past 256 tiles.
const LENGTHS: [usize; 14] =
    [0, 1, 2, 31, 255, 256, 257, 2047, 2048, 2049, 3072, 3073, 50_001, 800_003];

fn words(len: usize, random: &mut Rng) -> Vec<u32> {
    (0..len).map(|_| random.u32(..)).collect()
}

#[test]
fn sorting_pairs_is_stable() {
    on_both_gpus(|rig| {
        let (compute, mut random) = (rig.compute(), Rng::with_seed(1));
        // Masks leave many equal keys, and the largest key is also what pads a tile.
        for (mask, set) in [(u32::MAX, 0), (0x0301_0007, 0), (1, u32::MAX - 1), (0, 0)] {
            for len in LENGTHS.into_iter().filter(|&len| len < 100_000 || mask > 1) {
                let keys: Vec<_> =
                    words(len, &mut random).iter().map(|key| key & mask | set).collect();
                let mut order: Vec<u32> = (0..len as u32).collect();
                let buffers = (compute.buffer(&keys).unwrap(), compute.buffer(&order).unwrap());
                compute.sort_pairs(&buffers.0, &buffers.1).unwrap();
                order.sort_by_key(|&index| keys[index as usize]);
                let sorted: Vec<_> = order.iter().map(|&index| keys[index as usize]).collect();
                assert!(
                    compute.read_blocking(&buffers.0).unwrap() == sorted,
                    "{len} keys, mask {mask:x}"
                );
                assert!(
                    compute.read_blocking(&buffers.1).unwrap() == order,
                    "{len} values, mask {mask:x}"
                );
            }
        }
    });
}

#[test]
fn signed_and_float_keys_sort_in_their_own_order() {
    on_both_gpus(|rig| {
        let compute = rig.compute();
        let mut bits = words(10_000, &mut Rng::with_seed(2));
        bits.extend([
            0,
            1 << 31,
            u32::MAX,
            u32::MAX >> 1,
            f32::INFINITY.to_bits(),
            f32::NEG_INFINITY.to_bits(),
        ]);

        let mut signed: Vec<_> = bits.iter().map(|&bits| bits as i32).collect();
        let buffer = compute.buffer(&signed).unwrap();
        compute.sort(&buffer).unwrap();
        signed.sort();
        assert!(compute.read_blocking(&buffer).unwrap() == signed);

        let mut floats: Vec<_> = bits.iter().copied().map(f32::from_bits).collect();
        let buffer = compute.buffer(&floats).unwrap();
        compute.sort(&buffer).unwrap();
        floats.sort_by(f32::total_cmp);
        let sorted = compute.read_blocking(&buffer).unwrap();
        assert!(sorted.into_iter().map(f32::to_bits).eq(floats.into_iter().map(f32::to_bits)));
    });
}

#[test]
fn a_scan_is_the_wrapping_sum_of_what_came_before() {
    on_both_gpus(|rig| {
        let (compute, mut random) = (rig.compute(), Rng::with_seed(3));
        for len in LENGTHS {
            let values = words(len, &mut random);
            let buffer = compute.buffer(&values).unwrap();
            compute.scan(&buffer).unwrap();
            let expected = values
                .iter()
                .scan(0_u32, |sum, &value| Some(std::mem::replace(sum, sum.wrapping_add(value))));
            assert!(
                compute.read_blocking(&buffer).unwrap().into_iter().eq(expected),
                "{len} values"
            );
        }
    });
}

#[test]
fn reductions_match_the_standard_library() {
    on_both_gpus(|rig| {
        let (compute, mut random) = (rig.compute(), Rng::with_seed(4));
        macro_rules! reduce {
            ($values:expr) => {
                [Reduction::Sum, Reduction::Min, Reduction::Max].map(|reduction| {
                    let result = compute.value(Default::default()).unwrap();
                    compute.reduce(&compute.buffer($values).unwrap(), reduction, &result).unwrap();
                    compute.read_blocking(&result).unwrap()
                })
            };
        }
        macro_rules! check_integers {
            ($values:expr, $type:ty) => {
                let values: Vec<$type> = $values.iter().map(|&value| value as $type).collect();
                let folded = |start, combine: fn($type, $type) -> $type| {
                    values.iter().copied().fold(start, combine)
                };
                let expected = [
                    folded(0, <$type>::wrapping_add),
                    folded(<$type>::MAX, Ord::min),
                    folded(<$type>::MIN, Ord::max),
                ];
                assert_eq!(reduce!(&values), expected);
            };
        }
        for len in LENGTHS {
            let bits = words(len, &mut random);
            check_integers!(bits, u32);
            check_integers!(bits, i32);

            let floats: Vec<_> = (0..len).map(|_| random.f32() - 0.25).collect();
            let [sum, min, max] = reduce!(&floats);
            let exact: f64 = floats.iter().copied().map(f64::from).sum();
            assert!((f64::from(sum) - exact).abs() <= 1e-6 * len as f64, "{sum} for {exact}");
            assert_eq!(min, floats.iter().copied().fold(f32::INFINITY, f32::min));
            assert_eq!(max, floats.iter().copied().fold(f32::NEG_INFINITY, f32::max));
        }
        assert_eq!(reduce!(&[f32::NAN, 2.0, -f32::NAN, -1.0])[1..], [-1.0, 2.0]);
    });
}

#[test]
fn compaction_keeps_flagged_elements_in_order() {
    on_both_gpus(|rig| {
        let (compute, mut random) = (rig.compute(), Rng::with_seed(5));
        for (len, share) in LENGTHS.into_iter().zip([0.5, 1.0, 0.0, 0.5, 0.03].into_iter().cycle())
        {
            let values: Vec<_> =
                (0..len as u32).map(|index| UVec3::new(index, !index, 7)).collect();
            let flags: Vec<_> =
                (0..len).map(|_| if random.f32() < share { random.u32(1..) } else { 0 }).collect();
            let (kept, count) = (compute.zeroed(len).unwrap(), compute.value(99).unwrap());
            compute
                .compact(
                    &compute.buffer(&values).unwrap(),
                    &compute.buffer(&flags).unwrap(),
                    &kept,
                    &count,
                )
                .unwrap();

            let mut expected: Vec<_> = values
                .iter()
                .zip(&flags)
                .filter(|(_, flag)| **flag != 0)
                .map(|(value, _)| *value)
                .collect();
            assert_eq!(compute.read_blocking(&count).unwrap(), expected.len() as u32);
            expected.resize(len, UVec3::ZERO);
            assert!(compute.read_blocking(&kept).unwrap() == expected, "{len} values");
        }
    });
}

#[test]
fn arguments_that_do_not_go_together_are_refused() {
    let rig = Rig::new(Device::Native);
    let compute = rig.compute();
    let [three, four, spare] = [3, 4, 4].map(|len| compute.zeroed::<u32>(len).unwrap());
    let message = |result: Result<(), ComputeError>| result.unwrap_err().to_string();
    assert!(message(compute.sort_pairs(&three, &four)).contains("3 keys but 4 values"));
    assert!(message(compute.sort_pairs(&three, &three)).contains("same buffer"));
    assert!(message(compute.transpose(&four, 3, &spare)).contains("no whole rows of 3"));
    assert!(message(compute.transpose(&four, 0, &spare)).contains("no whole rows of 0"));
    assert!(
        message(compute.compact(&four, &four, &three, &compute.value(0).unwrap()))
            .contains("needs elements 0..4")
    );
    assert!(message(compute.write(&three, 2, &[1, 2])).contains("needs elements 2..4"));
    assert!(matches!(compute.zeroed::<Vec4>(usize::MAX), Err(ComputeError::LimitExceeded { .. })));
}

#[test]
fn the_bitonic_sort_equals_the_standard_library() {
    on_both_gpus(|rig| {
        let (compute, mut random) = (rig.compute(), Rng::with_seed(6));
        for len in [0, 1, 2, 511, 512, 513, 5_000, 262_144, 1_000_003] {
            let mut keys = words(len, &mut random);
            keys.iter_mut().step_by(7).for_each(|key| *key |= u32::MAX << (*key % 3));
            let buffer = compute.buffer(&keys).unwrap();
            compute.bitonic_sort(&buffer).unwrap();
            keys.sort();
            assert!(compute.read_blocking(&buffer).unwrap() == keys, "{len} keys");
        }
        let mut signed: Vec<_> = (0..3_000).map(|_| random.i32(..)).collect();
        let mut floats: Vec<_> = signed.iter().map(|&value| value as f32 / 7.0).collect();
        let buffers = (compute.buffer(&signed).unwrap(), compute.buffer(&floats).unwrap());
        compute.bitonic_sort(&buffers.0).and(compute.bitonic_sort(&buffers.1)).unwrap();
        signed.sort();
        floats.sort_by(f32::total_cmp);
        assert!(compute.read_blocking(&buffers.0).unwrap() == signed);
        assert!(compute.read_blocking(&buffers.1).unwrap() == floats);
    });
}

#[test]
fn a_matrix_of_any_shape_is_transposed() {
    on_both_gpus(|rig| {
        let compute = rig.compute();
        for (rows, columns) in
            [(0, 5), (1, 1), (1, 70), (70, 1), (32, 64), (33, 31), (333, 77), (3, 100_001)]
        {
            let values: Vec<_> =
                (0..rows * columns).map(|i| UVec3::new(i / columns, i % columns, 7)).collect();
            let turned = compute.zeroed(values.len()).unwrap();
            compute
                .transpose(&compute.buffer(&values).unwrap(), columns as usize, &turned)
                .unwrap();
            let expected = (0..rows * columns).map(|i| UVec3::new(i % rows, i / rows, 7));
            assert!(
                compute.read_blocking(&turned).unwrap().into_iter().eq(expected),
                "{rows} x {columns}"
            );
        }
    });
}
