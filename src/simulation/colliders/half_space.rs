//! All that lies behind an endless plane.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{
    collider::ParticleCollider,
    geometry::{ColliderGeometry, PackedShape, SweepMethod},
    shape::ColliderShape,
};
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    setting::check::{SettingError, vector},
};

static SHADER: EmbeddedShader = embedded_shader!("half_space.wgsl");

/// The plane goes through the origin.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct HalfSpace {
    pub normal: Vec3,
}

impl From<InfinitePlane3d> for ParticleCollider {
    fn from(plane: InfinitePlane3d) -> Self {
        Self::of(ColliderShape::HalfSpace(*plane.normal))
    }
}

impl From<Plane2d> for ParticleCollider {
    fn from(plane: Plane2d) -> Self {
        Self::of(ColliderShape::HalfSpace(plane.normal.extend(0.0)))
    }
}

impl HalfSpace {
    fn scaled(self, scale: Vec3) -> Self {
        Self { normal: (self.normal / scale).normalize_or(self.normal) }
    }

    #[inline]
    fn nearest(&self, position: Vec3) -> Vec4 {
        self.normal.extend(self.normal.dot(position))
    }
}

impl ColliderGeometry for HalfSpace {
    type Params = Self;
    const SHADER: &EmbeddedShader = &SHADER;
    const METHOD: SweepMethod<Self> = SweepMethod::Convex(Self::nearest);

    fn check(&self, _: Vec3) -> Result<(), SettingError> {
        vector("the normal of `ParticleCollider`", self.normal)
    }

    fn pack(&self, scale: Vec3, _: u32) -> PackedShape<Self> {
        PackedShape { params: self.scaled(scale), bounds: None, rotation: Quat::IDENTITY }
    }

    #[cfg(feature = "debug_overlay")]
    fn draw(&self, lines: &mut Gizmos<impl GizmoConfigGroup>, at: &GlobalTransform, color: Color) {
        let crate::maths::Placement { pose, scale } = crate::maths::Placement::of(at);
        let normal = self.scaled(scale).normal;
        let plane = pose * Isometry3d::from_rotation(Quat::from_rotation_arc(Vec3::Z, normal));
        let cells = UVec2::splat(super::geometry::GRID_LINES);
        lines.grid(plane, cells, Vec2::ONE, color.with_alpha(0.25));
        lines.arrow(pose * Vec3::ZERO, pose * normal, color);
    }
}
