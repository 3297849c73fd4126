//! All that lies within a radius of a box. Spheres, capsules and finite planes are such boxes with sides of no length.

use bevy::{math::bounding::Aabb3d, prelude::*};
use bytemuck::{Pod, Zeroable};

use super::{
    collider::ParticleCollider,
    geometry::{ColliderGeometry, Fitting, PackedShape, SweepMethod},
    shape::ColliderShape,
};
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    setting::check::{SettingError, amount},
};

static SHADER: EmbeddedShader = embedded_shader!("rounded_box.wgsl");

/// A 2D shape reaches this far in Z.
pub(super) const PRISM: f32 = 1e9;

#[derive(Clone)]
pub(crate) struct RoundedBox {
    /// Half the sides of the inner box.
    pub half: Vec3,
    pub radius: f32,
    /// From the box's frame to its entity's.
    pub tilt: Quat,
}

fn rounded(half: Vec3, radius: f32) -> ParticleCollider {
    ParticleCollider::of(ColliderShape::Rounded { half, radius, tilt: Quat::IDENTITY })
}

impl From<Sphere> for ParticleCollider {
    fn from(sphere: Sphere) -> Self {
        rounded(Vec3::ZERO, sphere.radius)
    }
}

impl From<Cuboid> for ParticleCollider {
    fn from(cuboid: Cuboid) -> Self {
        rounded(cuboid.half_size, 0.0)
    }
}

impl From<Capsule3d> for ParticleCollider {
    fn from(capsule: Capsule3d) -> Self {
        rounded(Vec3::Y * capsule.half_length, capsule.radius)
    }
}

impl From<Segment3d> for ParticleCollider {
    fn from(segment: Segment3d) -> Self {
        let (direction, length) = (segment.point2() - segment.point1()).normalize_and_length();
        let place = Transform::from_translation(segment.center())
            .with_rotation(Quat::from_rotation_arc(Vec3::Y, direction));
        Self::compound([(place, rounded(Vec3::Y * 0.5 * length, 0.0))])
    }
}

impl From<Plane3d> for ParticleCollider {
    fn from(plane: Plane3d) -> Self {
        let half = plane.half_size.extend(0.0).xzy();
        let tilt = Quat::from_rotation_arc(Vec3::Y, *plane.normal);
        Self::of(ColliderShape::Rounded { half, radius: 0.0, tilt })
    }
}

impl From<Circle> for ParticleCollider {
    fn from(circle: Circle) -> Self {
        rounded(Vec3::Z * PRISM, circle.radius)
    }
}

impl From<Rectangle> for ParticleCollider {
    fn from(rectangle: Rectangle) -> Self {
        rounded(rectangle.half_size.extend(PRISM), 0.0)
    }
}

impl From<Capsule2d> for ParticleCollider {
    fn from(capsule: Capsule2d) -> Self {
        rounded(Vec3::new(0.0, capsule.half_length, PRISM), capsule.radius)
    }
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct RoundedBoxParams {
    half_size: Vec3,
    radius: f32,
}

impl RoundedBoxParams {
    #[inline]
    fn nearest(&self, position: Vec3) -> Vec4 {
        let side = Vec3::select(position.cmpge(Vec3::ZERO), Vec3::ONE, Vec3::NEG_ONE);
        let past = position.abs() - self.half_size;
        let outside = past.max(Vec3::ZERO);
        let distance = outside.length();
        if distance > 1e-18 {
            return (side * outside / distance).extend(distance - self.radius);
        }
        // Inside the box, the nearest face counts.
        let least = past.max_element();
        let face = [1, 0].into_iter().find(|&axis| past[axis] == least).unwrap_or(2);
        (side * Vec3::AXES[face]).extend(least - self.radius)
    }
}

impl RoundedBox {
    fn is_prism(&self) -> bool {
        self.half.z >= PRISM
    }

    /// The radius takes the largest scale. A 2D shape takes none along Z.
    fn scaled(&self, scale: Vec3, margin: f32) -> RoundedBoxParams {
        let round = if self.is_prism() { scale.with_z(0.0) } else { scale };
        let scale = if self.is_prism() { scale.with_z(1.0) } else { scale };
        let stretch = Vec3::AXES.map(|axis| (scale * (self.tilt * axis)).length());
        RoundedBoxParams {
            half_size: self.half * Vec3::from_array(stretch),
            radius: (self.radius + margin) * round.abs().max_element(),
        }
    }

    /// Only a plane has a tilt, which changes when its entity is mirrored or stretched.
    fn scaled_tilt(&self, scale: Vec3) -> Quat {
        let [x, z] =
            [Vec3::X, Vec3::Z].map(|axis| (scale * (self.tilt * axis)).normalize_or_zero());
        match z.cross(x).try_normalize().filter(|_| self.tilt != Quat::IDENTITY) {
            Some(y) => Quat::from_mat3(&Mat3::from_cols(x, y, x.cross(y))).normalize(),
            None => self.tilt,
        }
    }
}

impl ColliderGeometry for RoundedBox {
    type Params = RoundedBoxParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const METHOD: SweepMethod<RoundedBoxParams> = SweepMethod::Convex(RoundedBoxParams::nearest);

    fn check(&self, _: &Fitting) -> Result<(), SettingError> {
        let lengths = self.half.extend(self.radius).to_array();
        lengths.into_iter().try_for_each(|length| amount("a length of `ParticleCollider`", length))
    }

    fn pack(&self, fitting: &Fitting) -> PackedShape<RoundedBoxParams> {
        let scale = fitting.stretch.scale;
        let params = self.scaled(scale, fitting.margin);
        let bounds = Aabb3d::new(Vec3::ZERO, params.half_size + params.radius);
        PackedShape { params, bounds: Some(bounds), rotation: self.scaled_tilt(scale) }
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
        let pose = placement.pose * Isometry3d::from_rotation(self.scaled_tilt(placement.scale));
        let RoundedBoxParams { half_size, radius } = self.scaled(placement.scale, margin);
        let size = 2.0 * (half_size + radius);
        if half_size.z >= PRISM {
            lines.rounded_rect(pose, size.xy(), color).corner_radius(radius);
        } else {
            lines.rounded_cuboid(pose, size, color).edge_radius(radius);
        }
    }
}
