//! A moving sphere, and where it first touches a convex shape.

use bevy::prelude::*;

use crate::gpu::kernel::compose::{EmbeddedShader, embedded_shader};

pub(super) static SWEEP: EmbeddedShader = embedded_shader!("sweep.wgsl");

/// A particle's straight path, in a collider's own frame.
pub(crate) struct SweptSphere {
    pub start: Vec3,
    /// From the start to the end.
    pub delta: Vec3,
    pub radius: f32,
    /// The [skin](SweepHit::skin) of a surface that faces along each axis.
    pub skins: Vec3,
    /// The largest coordinate of its start in the world, which tells how much that is rounded.
    pub remoteness: f32,
    /// The path truly starts this much before `start`, which is where a push out of colliders takes it.
    pub push: Vec3,
}

pub(crate) struct SweepHit {
    /// How far along the path the contact is, from 0 to 1.
    pub at: f32,
    pub normal: Vec3,
    /// The distance between the sphere and the surface there, which is negative inside.
    pub gap: f32,
    /// The gap at which a particle comes to rest, which keeps rounding from putting it inside.
    pub skin: f32,
}

impl SweptSphere {
    /// `position` is the start in the world, and `rotation` is the collider's.
    ///
    /// Rounding errors grow with each coordinate, so level ground far out along X is as exact as at the origin. A
    /// rotation mixes the errors of the axes that it turns.
    #[inline]
    pub fn new(start: Vec3, delta: Vec3, radius: f32, position: Vec3, rotation: Quat) -> Self {
        let sizes = position.abs() + start.abs() + delta.abs();
        let axis = rotation.xyz().abs();
        let mixed = (2.0 * (axis.yzx() + axis.zxy())).min(Vec3::ONE) * sizes.max_element();
        Self {
            start,
            delta,
            radius,
            skins: 1e-6 * (sizes.max(mixed) + 4.0),
            remoteness: position.abs().max_element(),
            push: Vec3::ZERO,
        }
    }

    #[inline]
    pub fn skin_along(&self, normal: Vec3) -> f32 {
        normal.abs().dot(self.skins)
    }

    /// Conservative advancement: the distance to a convex shape is convex along a line, so Newton's method
    /// never oversteps. `nearest` gives the normal, and in `w` the signed distance.
    #[inline]
    pub fn sweep_convex(&self, nearest: impl Fn(Vec3) -> Vec4) -> Option<SweepHit> {
        let mut hit = SweepHit { at: 0.0, normal: Vec3::ZERO, gap: 0.0, skin: 0.0 };
        for _ in 0..16 {
            let surface = nearest(self.start + self.delta * hit.at);
            (hit.normal, hit.gap) = (surface.xyz(), surface.w - self.radius);
            hit.skin = self.skin_along(hit.normal);
            let closing = -hit.normal.dot(self.delta);
            if hit.gap < 0.0 || (hit.gap <= 0.5 * hit.skin && closing > 0.0) {
                break;
            }
            if hit.gap - 0.25 * hit.skin >= closing * (1.0 - hit.at) || closing <= 0.0 {
                return None;
            }
            hit.at += (hit.gap - 0.25 * hit.skin) / closing;
        }
        Some(hit).filter(|hit| hit.at < 2.0)
    }
}
