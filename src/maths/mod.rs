//! Random numbers and rotations, the same in Rust and in `maths.wgsl`, and the placement of an entity.

mod orientation;
mod placement;
mod upper_triangular;

use std::f32::consts::{PI, TAU};

use bevy::prelude::*;

use crate::gpu::kernel::{
    compose::{EmbeddedShader, embedded_shader},
    generate::constants,
};

pub(crate) use orientation::Orientation;
pub(crate) use placement::{Placement, Stretch};
pub(crate) use upper_triangular::UpperTriangular;

pub(crate) static MATHS: EmbeddedShader = embedded_shader!("maths.wgsl").generating(|wgsl| {
    constants!(wgsl, LIFE_STREAM, SHAPE_STREAM, LAUNCH_STREAM, DRAG_STREAM, SIZE_STREAM);
    constants!(wgsl, TINT_STREAM, SPIN_STREAM, FRAME_STREAM, TRAIL_STREAM, EVENT_STREAM);
    constants!(wgsl, THINNING_STREAM, SCATTER_STREAM, SPACING_STREAM, USER_STREAM);
    constants!(wgsl, AXIS_SIZE_STREAM, AXIS_SPIN_STREAM, FLIP_STREAM, EMISSIVE_STREAM, BEAM_STREAM);
});

// Each use of randomness has a stream of its own, or several in a row, so that no two are correlated.
pub(crate) const LIFE_STREAM: u32 = 0;
pub(crate) const SHAPE_STREAM: u32 = 1;
pub(crate) const LAUNCH_STREAM: u32 = 5;
pub(crate) const DRAG_STREAM: u32 = 8;
const SIZE_STREAM: u32 = 9;
pub(crate) const TINT_STREAM: u32 = 10;
const SPIN_STREAM: u32 = 11;
const FRAME_STREAM: u32 = 15;
const TRAIL_STREAM: u32 = 16;
pub(crate) const THINNING_STREAM: u32 = 17;
pub(crate) const SCATTER_STREAM: u32 = 18;
pub(crate) const SPACING_STREAM: u32 = 24;
pub(crate) const EVENT_STREAM: u32 = 32;
const AXIS_SIZE_STREAM: u32 = 128;
const AXIS_SPIN_STREAM: u32 = 131;
const FLIP_STREAM: u32 = 137;
const EMISSIVE_STREAM: u32 = 139;
const BEAM_STREAM: u32 = 140;
/// The first of the streams that behaviours draw from.
pub(crate) const USER_STREAM: u32 = 256;

/// The PCG hash, which is a permutation of the 32-bit words.
#[inline]
pub(crate) fn hash(value: u32) -> u32 {
    let state = value.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = ((state >> ((state >> 28) + 4)) ^ state).wrapping_mul(277_803_737);
    (word >> 22) ^ word
}

/// A particle's random number in [0, 1) for one `stream`. It depends on nothing but the arguments.
#[inline]
pub(crate) fn hash_random(seed: u32, serial: u32, stream: u32) -> f32 {
    let salt = hash(seed.wrapping_add(stream.wrapping_mul(0x9e37_79b9)));
    (hash(hash(serial ^ salt).wrapping_add(seed)) >> 8) as f32 / 16_777_216.0
}

#[inline]
pub(crate) fn in_range(range: Vec2, fraction: f32) -> f32 {
    range.x + (range.y - range.x) * fraction
}

#[inline]
pub(crate) fn saturate(value: f32) -> f32 {
    value.clamp(0.0, 1.0)
}

/// Normalises a vector, or gives `fallback` if it is too short to have a direction.
#[inline]
pub(crate) fn unit_or(vector: Vec3, fallback: Vec3) -> Vec3 {
    let squared = vector.length_squared();
    if squared > 1e-36 { vector / squared.sqrt() } else { fallback }
}

/// Takes up to `most` off the length of a vector.
pub(crate) fn shortened(vector: Vec3, most: f32) -> Vec3 {
    vector * (1.0 - most / vector.length().max(1e-30)).max(0.0)
}

/// What a rotation adds to a vector. It is exactly zero for no rotation.
#[inline]
pub(crate) fn rotation_offset(rotation: Quat, vector: Vec3) -> Vec3 {
    let axis = rotation.xyz();
    2.0 * axis.cross(axis.cross(vector) + rotation.w * vector)
}

#[inline]
pub(crate) fn rotate(rotation: Quat, vector: Vec3) -> Vec3 {
    vector + rotation_offset(rotation, vector)
}

#[inline]
pub(crate) fn unrotate(rotation: Quat, vector: Vec3) -> Vec3 {
    rotate(rotation.conjugate(), vector)
}

/// The shortest rotation that takes +Y to a unit vector.
#[inline]
pub(crate) fn from_up(direction: Vec3) -> Quat {
    if direction.y < -0.999_999 {
        return Quat::from_xyzw(0.0, 0.0, 1.0, 0.0);
    }
    Quat::from_xyzw(direction.z, 0.0, -direction.x, 1.0 + direction.y).normalize()
}

/// A direction within a cone about the unit vector `axis`, uniform over the solid angle. `cone` is one less the
/// cosine of the spread, so 2 is the whole sphere. `random` has two numbers in [0, 1).
#[inline]
pub(crate) fn in_cone(axis: Vec3, cone: f32, random: Vec2) -> Vec3 {
    let versine = cone * random.x;
    let side = unit_or(axis.cross(if axis.x.abs() > 0.5 { Vec3::Y } else { Vec3::X }), Vec3::X);
    let (sin, cos) = (TAU * random.y - PI).sin_cos();
    axis * (1.0 - versine)
        + (side * cos + axis.cross(side) * sin) * (versine * (2.0 - versine)).max(0.0).sqrt()
}
