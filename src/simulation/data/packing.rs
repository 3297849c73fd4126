//! Small values packed into 32-bit words, as WGSL's `pack` functions and `attributes.wgsl` pack them.

use bevy::prelude::*;
use half::f16;

pub(crate) fn pack_normal(normal: Vec3) -> u32 {
    u32::from_le_bytes(normal.extend(0.0).to_array().map(|lane| (lane * 127.0).round() as i8 as u8))
}

pub(crate) fn unpack_normal(word: u32) -> Vec3 {
    Vec4::from_array(word.to_le_bytes().map(|byte| f32::from(byte as i8)))
        .xyz()
        .normalize_or(Vec3::Y)
}

/// A unit vector as two words of 16-bit fractions.
pub(crate) fn pack_direction(direction: Vec3) -> UVec2 {
    bytemuck::cast(direction.extend(0.0).to_array().map(|lane| (lane * 32_767.0).round() as i16))
}

pub(crate) fn unpack_direction(words: UVec2) -> Vec3 {
    let lanes: [i16; 4] = bytemuck::cast(words);
    Vec4::from_array(lanes.map(f32::from)).xyz().normalize_or(Vec3::Y)
}

/// A rotation is stored XOR the bits of none, so that the zeros of a new channel stand for that.
const PACKED_NO_ROTATION: u32 = 0x7fff_0000;

pub(crate) fn pack_rotation(rotation: Quat) -> [u32; 2] {
    let [low, high]: [u32; 2] =
        bytemuck::cast(rotation.to_array().map(|lane| (lane * 32_767.0).round() as i16));
    [low, high ^ PACKED_NO_ROTATION]
}

pub(crate) fn unpack_rotation([low, high]: [u32; 2]) -> Quat {
    let lanes: [i16; 4] = bytemuck::cast([low, high ^ PACKED_NO_ROTATION]);
    Quat::from_array(lanes.map(f32::from)).normalize()
}

/// A factor is stored XOR 1.0, for the same reason.
pub(crate) fn pack_factor(factor: f32) -> u32 {
    factor.to_bits() ^ 1_f32.to_bits()
}

pub(crate) fn unpack_factor(word: u32) -> f32 {
    f32::from_bits(word ^ 1_f32.to_bits())
}

/// A tint and a factor on size. They are stored XOR 1.0, so the zeros of a new channel change nothing.
pub(crate) fn pack_tint(color: Vec4, size: f32) -> [u32; 3] {
    let halves = color
        .to_array()
        .map(|lane| f16::from_f32(lane.clamp(0.0, 65_504.0)).to_bits() ^ f16::ONE.to_bits());
    let [low, high]: [u32; 2] = bytemuck::cast(halves);
    [low, high, pack_factor(size.clamp(0.0, 1e9))]
}

pub(crate) fn unpack_color(words: [u32; 2]) -> Vec4 {
    let halves: [u16; 4] = bytemuck::cast(words);
    Vec4::from_array(halves.map(|half| f16::from_bits(half ^ f16::ONE.to_bits()).to_f32()))
}

/// The low and the high word of a 64-bit count, since WGSL has no such integers.
pub(crate) fn split_u64(value: u64) -> UVec2 {
    UVec2::new(value as u32, (value >> 32) as u32)
}

pub(crate) fn join_u64(words: UVec2) -> u64 {
    u64::from(words.y) << 32 | u64::from(words.x)
}
