//! Particles as they lie in a buffer: whole, or in half precision. See `particle.wgsl`.

use bevy::prelude::*;

use super::types::Particle;
use crate::gpu::layout::{decode_into, encode};

/// The bits of 2^-31, which is where the exponent of a narrow float begins.
const LEAST: u32 = 96 << 23;
const SIGN: u32 = 1 << 31;

/// A sign, 6 bits of exponent and 14 of mantissa.
fn narrowed(bits: u32) -> u64 {
    let size = ((bits & !SIGN).clamp(LEAST, (160 << 23) - 512) - LEAST + 256) >> 9;
    u64::from(size | (bits >> 31) << 20)
}

fn widened(code: u64) -> u32 {
    let size = code as u32 & 0xf_ffff;
    if size == 0 { 0 } else { ((size << 9) + LEAST) | (code as u32 >> 20) << 31 }
}

pub(crate) fn particle_words(is_compact: bool) -> usize {
    if is_compact { 7 } else { 8 }
}

pub(super) fn encode_particles(
    particles: impl Iterator<Item = Particle>,
    is_compact: bool,
) -> Vec<u32> {
    if !is_compact {
        return bytemuck::pod_collect_to_vec(&encode(&particles.collect::<Vec<_>>()));
    }
    let words = particles.flat_map(|Particle { place, motion }| {
        let [x, y, z, age] = place.to_array().map(f32::to_bits);
        let velocity = narrowed(motion.x) | narrowed(motion.y) << 21 | narrowed(motion.z) << 42;
        [x, y, z, age, velocity as u32, (velocity >> 32) as u32, motion.w]
    });
    words.collect()
}

pub(crate) fn decode_particles(bytes: &[u8], is_compact: bool, particles: &mut Vec<Particle>) {
    if !is_compact {
        return decode_into(bytes, particles);
    }
    let decode = |bytes| {
        let [x, y, z, age, low, high, serial]: [u32; 7] = bytemuck::pod_read_unaligned(bytes);
        let velocity =
            [0, 21, 42].map(|shift| widened((u64::from(high) << 32 | u64::from(low)) >> shift));
        Particle {
            place: bytemuck::cast([x, y, z, age]),
            motion: UVec3::from_array(velocity).extend(serial),
        }
    };
    particles.clear();
    particles.extend(bytes.chunks_exact(28).map(decode));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_float_is_right_to_one_part_in_32768() {
        let mut random = fastrand::Rng::with_seed(1);
        let back = |value: f32| f32::from_bits(widened(narrowed(value.to_bits())));
        for _ in 0..10_000 {
            let value =
                (random.f32() * 62.0 - 30.0).exp2() * if random.bool() { 1.0 } else { -1.0 };
            assert!((back(value) - value).abs() <= value.abs() / 32_768.0, "{value}");
        }
        assert_eq!([0.0, 1e-12, -2.5].map(back), [0.0, 0.0, -2.5]);
        assert!((8e9..9e9).contains(&back(1e18)));
    }
}
