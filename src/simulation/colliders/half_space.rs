//! All that lies behind an endless plane.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{
    collider::ParticleCollider,
    geometry::{ColliderGeometry, Fitting, PackedShape, SweepMethod},
    shape::ColliderShape,
};
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    maths::UpperTriangular,
    setting::check::{SettingError, vector},
};

static SHADER: EmbeddedShader = embedded_shader!("half_space.wgsl");

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct HalfSpace {
    pub normal: Vec3,
    /// How far along that the plane is from the origin.
    pub margin: f32,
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
    fn scaled(self, scale: Vec3, margin: f32) -> Self {
        Self {
            normal: (self.normal / scale).normalize_or(self.normal),
            margin: margin * scale.abs().max_element(),
        }
    }

    #[inline]
    fn nearest(&self, position: Vec3) -> Vec4 {
        self.normal.extend(self.normal.dot(position) - self.margin)
    }
}

impl ColliderGeometry for HalfSpace {
    type Params = Self;
    const SHADER: &EmbeddedShader = &SHADER;
    const METHOD: SweepMethod<Self> = SweepMethod::Convex(Self::nearest);

    fn check(&self, _: &Fitting) -> Result<(), SettingError> {
        vector("the normal of `ParticleCollider`", self.normal)
    }

    fn pack(&self, fitting: &Fitting) -> PackedShape<Self> {
        PackedShape {
            params: self.scaled(fitting.stretch.scale, fitting.margin),
            bounds: None,
            rotation: Quat::IDENTITY,
            stretch: UpperTriangular::diagonal(fitting.stretch.scale),
        }
    }

    #[cfg(feature = "debug_overlay")]
    fn draw(
        &self,
        lines: &mut Gizmos<impl GizmoConfigGroup>,
        at: &GlobalTransform,
        margin: f32,
        color: Color,
    ) {
        let crate::maths::Placement { pose, scale } = crate::maths::Placement::of(at);
        let Self { normal, margin } = self.scaled(scale, margin);
        let pose = pose * Isometry3d::from_translation(normal * margin);
        let plane = pose * Isometry3d::from_rotation(Quat::from_rotation_arc(Vec3::Z, normal));
        let cells = UVec2::splat(super::geometry::GRID_LINES);
        lines.grid(plane, cells, Vec2::ONE, color.with_alpha(0.25));
        lines.arrow(pose * Vec3::ZERO, pose * normal, color);
    }
}
