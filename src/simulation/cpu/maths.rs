//! Random numbers, rotations and packing, as in `maths.wgsl` and `attributes.wgsl`.

use std::f32::consts::{PI, TAU};

use bevy::prelude::*;
use half::f16;

pub(super) const LIFE_STREAM: u32 = 0;
pub(super) const SHAPE_STREAM: u32 = 1;
pub(super) const LAUNCH_STREAM: u32 = 5;
pub(super) const DRAG_STREAM: u32 = 8;
pub(super) const TINT_STREAM: u32 = 10;
pub(super) const EVENT_STREAM: u32 = 32;
pub(crate) const USER_STREAM: u32 = 256;

pub(super) fn hash(value: u32) -> u32 {
    let state = value.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = ((state >> ((state >> 28) + 4)) ^ state).wrapping_mul(277_803_737);
    (word >> 22) ^ word
}

/// The `stream`th number of a particle, in [0, 1).
pub(crate) fn dice(seed: u32, serial: u32, stream: u32) -> f32 {
    let salt = hash(seed.wrapping_add(stream.wrapping_mul(0x9e37_79b9)));
    (hash(hash(serial ^ salt).wrapping_add(seed)) >> 8) as f32 / 16_777_216.0
}

pub(super) fn in_range(range: Vec2, fraction: f32) -> f32 {
    range.x + (range.y - range.x) * fraction
}

pub(super) fn saturate(value: f32) -> f32 {
    value.clamp(0.0, 1.0)
}

pub(super) fn unit_or(vector: Vec3, fallback: Vec3) -> Vec3 {
    let squared = vector.length_squared();
    if squared > 1e-36 { vector / squared.sqrt() } else { fallback }
}

/// What a rotation adds to a vector. It is exactly zero for no rotation.
pub(super) fn turning(rotation: Quat, vector: Vec3) -> Vec3 {
    let axis = rotation.xyz();
    2.0 * axis.cross(axis.cross(vector) + rotation.w * vector)
}

pub(super) fn rotate(rotation: Quat, vector: Vec3) -> Vec3 {
    vector + turning(rotation, vector)
}

pub(super) fn unrotate(rotation: Quat, vector: Vec3) -> Vec3 {
    rotate(rotation.conjugate(), vector)
}

/// The shortest rotation that takes +Y to a unit vector.
pub(super) fn from_up(direction: Vec3) -> Quat {
    if direction.y < -0.999_999 {
        return Quat::from_xyzw(0.0, 0.0, 1.0, 0.0);
    }
    Quat::from_xyzw(direction.z, 0.0, -direction.x, 1.0 + direction.y).normalize()
}

/// A direction about the unit vector `axis`. `cone` is one less the cosine of the spread.
pub(crate) fn in_cone(axis: Vec3, cone: f32, rolls: Vec2) -> Vec3 {
    let drop = cone * rolls.x;
    let side = unit_or(axis.cross(if axis.x.abs() > 0.5 { Vec3::Y } else { Vec3::X }), Vec3::X);
    let (sin, cos) = (TAU * rolls.y - PI).sin_cos();
    axis * (1.0 - drop)
        + (side * cos + axis.cross(side) * sin) * (drop * (2.0 - drop)).max(0.0).sqrt()
}

pub(super) fn floats(entry: UVec4) -> Vec4 {
    bytemuck::cast(entry)
}

pub(super) fn bits(vector: Vec4) -> UVec4 {
    bytemuck::cast(vector)
}

pub(super) fn pack_normal(normal: Vec3) -> u32 {
    u32::from_le_bytes(normal.extend(0.0).to_array().map(|lane| (lane * 127.0).round() as i8 as u8))
}

pub(super) fn unpack_normal(word: u32) -> Vec3 {
    Vec4::from_array(word.to_le_bytes().map(|byte| f32::from(byte as i8)))
        .xyz()
        .normalize_or(Vec3::Y)
}

pub(super) fn pack_rotation(rotation: Quat) -> [u32; 2] {
    bytemuck::cast(rotation.to_array().map(|lane| (lane * 32_767.0).round() as i16))
}

pub(super) fn unpack_rotation(words: [u32; 2]) -> Quat {
    Quat::from_array(bytemuck::cast::<_, [i16; 4]>(words).map(f32::from)).normalize()
}

/// A colour and a size, stored so that zeros stand for ones.
pub(crate) fn pack_look(color: Vec4, size: f32) -> [u32; 3] {
    let halves = color
        .to_array()
        .map(|lane| f16::from_f32(lane.clamp(0.0, 65_504.0)).to_bits() ^ f16::ONE.to_bits());
    let [low, high]: [u32; 2] = bytemuck::cast(halves);
    [low, high, size.clamp(0.0, 1e9).to_bits() ^ 1_f32.to_bits()]
}

pub(super) fn unpack_color(words: [u32; 2]) -> Vec4 {
    let halves: [u16; 4] = bytemuck::cast(words);
    Vec4::from_array(halves.map(|half| f16::from_bits(half ^ f16::ONE.to_bits()).to_f32()))
}
