//! Conical frustums around the Y axis, of which cylinders and cones are two kinds.

use bevy::{math::bounding::Aabb3d, prelude::*};
use bytemuck::{Pod, Zeroable};

use super::{
    collider::ParticleCollider,
    geometry::{ColliderGeometry, Fitting, PackedShape, SweepMethod, check_lengths},
    shape::ColliderShape,
};
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    maths::UpperTriangular,
    setting::check::SettingError,
};

static SHADER: EmbeddedShader = embedded_shader!("frustum.wgsl");

#[derive(Clone)]
pub(crate) struct Frustum {
    /// The radius at the bottom, and that at the top.
    pub radii: Vec2,
    pub height: f32,
}

fn frustum(bottom: f32, top: f32, height: f32) -> ParticleCollider {
    ParticleCollider::of(ColliderShape::Frustum { radii: Vec2::new(bottom, top), height })
}

impl From<Cylinder> for ParticleCollider {
    fn from(cylinder: Cylinder) -> Self {
        frustum(cylinder.radius, cylinder.radius, 2.0 * cylinder.half_height)
    }
}

impl From<Cone> for ParticleCollider {
    fn from(cone: Cone) -> Self {
        frustum(cone.radius, 0.0, cone.height)
    }
}

impl From<ConicalFrustum> for ParticleCollider {
    fn from(own: ConicalFrustum) -> Self {
        frustum(own.radius_bottom, own.radius_top, own.height)
    }
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct FrustumParams {
    radii: Vec2,
    half_height: f32,
    margin: f32,
}

impl FrustumParams {
    /// It works on the outline in the plane through the axis and the position.
    #[inline]
    fn nearest(&self, position: Vec3) -> Vec4 {
        let radial = position.xz().length();
        let point = Vec2::new(radial - self.radii.x, position.y + self.half_height);
        let slope = Vec2::new(self.radii.y - self.radii.x, (2.0 * self.half_height).max(1e-18));
        let along = point.dot(slope) / slope.length_squared();
        let past_cap = position.y.abs() - self.half_height;
        let side = -slope.perp().normalize();
        let is_inside = past_cap <= 0.0 && point.dot(side) <= 0.0;
        let (cap, cap_radius) =
            if position.y > 0.0 { (Vec2::Y, self.radii.y) } else { (Vec2::NEG_Y, self.radii.x) };
        let from_rim = point - slope * along.clamp(0.0, 1.0);
        let (normal, distance) = if (past_cap > 0.0 && radial <= cap_radius)
            || (is_inside && past_cap > point.dot(side))
        {
            (cap, past_cap)
        } else if !is_inside && !(0.0..=1.0).contains(&along) && from_rim.length() > 1e-18 {
            from_rim.normalize_and_length()
        } else {
            (side, point.dot(side))
        };
        let outward = if radial > 1e-18 { position.xz() / radial } else { Vec2::X };
        Vec4::new(outward.x * normal.x, normal.y, outward.y * normal.x, distance - self.margin)
    }
}

impl Frustum {
    /// The radii take the larger of the scales across the axis.
    fn scaled(&self, scale: Vec3, margin: f32) -> FrustumParams {
        FrustumParams {
            radii: self.radii * scale.xz().abs().max_element(),
            half_height: 0.5 * self.height * scale.y,
            margin: margin * scale.abs().max_element(),
        }
    }
}

impl ColliderGeometry for Frustum {
    type Params = FrustumParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const METHOD: SweepMethod<FrustumParams> = SweepMethod::Convex(FrustumParams::nearest);

    fn check(&self, _: &Fitting) -> Result<(), SettingError> {
        check_lengths(self.radii.extend(self.height).to_array())
    }

    fn pack(&self, fitting: &Fitting) -> PackedShape<FrustumParams> {
        let scale = fitting.stretch.scale;
        let params = self.scaled(scale, fitting.margin);
        let half = Vec3::splat(params.radii.max_element()).with_y(params.half_height);
        let bounds = Some(Aabb3d::new(Vec3::ZERO, half + params.margin));
        let across = Vec3::splat(scale.xz().abs().max_element()).copysign(scale);
        let stretch = UpperTriangular::diagonal(across.with_y(scale.y));
        PackedShape { params, bounds, rotation: Quat::IDENTITY, stretch }
    }

    #[cfg(feature = "debug_overlay")]
    fn draw(
        &self,
        lines: &mut Gizmos<impl GizmoConfigGroup>,
        at: &GlobalTransform,
        margin: f32,
        color: Color,
    ) {
        let placement = crate::maths::Placement::of(at);
        let FrustumParams { radii, half_height, margin } = self.scaled(placement.scale, margin);
        let (radius_bottom, radius_top) = (radii + margin).into();
        let shape =
            ConicalFrustum { radius_bottom, radius_top, height: 2.0 * (half_height + margin) };
        lines.primitive_3d(&shape, placement.pose, color);
    }
}
