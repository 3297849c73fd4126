//! Particles as they lie in a buffer, in full or half precision. See `particle.wgsl`.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;

use super::{NONE, packing::split_u64};
use crate::{
    gpu::{
        kernel::{
            compose::{EmbeddedShader, embedded_shader},
            generate::constants,
        },
        layout::{decode_into, encode},
    },
    points::Point,
};

pub(crate) static PARTICLE: EmbeddedShader = embedded_shader!("particle.wgsl")
    .generating(|wgsl| constants!(wgsl, NONE, DIED, VANISHED, DOOMED));

// A dead particle has one of these in place of its age.
/// The particle died in the last step, and its death causes events.
pub(crate) const DIED: f32 = -1.0;
/// The particle was removed, and causes no event.
pub(crate) const VANISHED: f32 = -2.0;
/// The particle was killed earlier in this step, whose last pass will mark it as [`DIED`].
pub(crate) const DOOMED: f32 = -3.0;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct Particle {
    /// The position, and the age in seconds, which is negative once it is dead.
    pub position_age: Vec4,
    /// The bits of the velocity, and the low word of the serial number.
    pub velocity_serial: UVec4,
}

impl Particle {
    pub fn new(position: Vec3, age: f32, velocity: Vec3, serial: u32) -> Self {
        let velocity = UVec3::from_array(velocity.to_array().map(f32::to_bits));
        Self { position_age: position.extend(age), velocity_serial: velocity.extend(serial) }
    }

    pub fn is_alive(&self) -> bool {
        self.position_age.w >= 0.0
    }

    pub fn velocity(&self) -> Vec3 {
        Vec3::from_array(self.velocity_serial.truncate().to_array().map(f32::from_bits))
    }
}

/// A point on its way to the GPU has its mass in place of an age.
impl From<&Point> for Particle {
    fn from(point: &Point) -> Self {
        Self::new(point.position, point.mass, point.velocity, 0)
    }
}

/// The bits of 2^-31, which is where the exponent of a narrow float begins.
const LEAST_MAGNITUDE: u32 = 96 << 23;
const SIGN: u32 = 1 << 31;

/// Rounds the bits of an `f32` to a narrow float, which has a sign, 6 bits of exponent and 14 of mantissa.
fn narrowed(bits: u32) -> u64 {
    let magnitude =
        ((bits & !SIGN).clamp(LEAST_MAGNITUDE, (160 << 23) - 512) - LEAST_MAGNITUDE + 256) >> 9;
    u64::from(magnitude | (bits >> 31) << 20)
}

/// Packs three narrow floats into two words.
pub(crate) fn narrowed_vector(vector: Vec3) -> [u32; 2] {
    let [x, y, z] = vector.to_array().map(|lane| narrowed(lane.to_bits()));
    split_u64(x | y << 21 | z << 42).to_array()
}

/// The bits of the `f32` that the narrow float in the low 21 bits of `code` stands for.
fn widened(code: u64) -> u32 {
    let magnitude = code as u32 & 0xf_ffff;
    if magnitude == 0 {
        0
    } else {
        ((magnitude << 9) + LEAST_MAGNITUDE) | (code as u32 >> 20) << 31
    }
}

/// The words of a stored particle, in full and in half precision.
pub(crate) const FULL_WORDS: usize = 8;
const HALF_WORDS: usize = 7;
/// In full precision, the word that holds the low half of the serial number.
pub(crate) const SERIAL_WORD: usize = 7;

pub(crate) fn particle_words(is_half_precision: bool) -> usize {
    if is_half_precision { HALF_WORDS } else { FULL_WORDS }
}

pub(crate) fn encode_particles(
    particles: impl Iterator<Item = Particle>,
    is_half_precision: bool,
) -> Vec<u32> {
    if !is_half_precision {
        return bytemuck::pod_collect_to_vec(&encode(&particles.collect::<Vec<_>>()));
    }
    let words = particles.flat_map(|particle| {
        let [x, y, z, age] = particle.position_age.to_array().map(f32::to_bits);
        let [low, high] = narrowed_vector(particle.velocity());
        [x, y, z, age, low, high, particle.velocity_serial.w]
    });
    words.collect()
}

pub(crate) fn decode_particles(
    bytes: &[u8],
    is_half_precision: bool,
    particles: &mut Vec<Particle>,
) {
    if !is_half_precision {
        return decode_into(bytes, particles);
    }
    let decode = |bytes| {
        let [x, y, z, age, low, high, serial]: [u32; HALF_WORDS] =
            bytemuck::pod_read_unaligned(bytes);
        let velocity =
            [0, 21, 42].map(|shift| widened((u64::from(high) << 32 | u64::from(low)) >> shift));
        Particle {
            position_age: bytemuck::cast([x, y, z, age]),
            velocity_serial: UVec3::from_array(velocity).extend(serial),
        }
    };
    particles.clear();
    particles.extend(bytes.chunks_exact(4 * HALF_WORDS).map(decode));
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
