//! All that lies within a radius of a box. Spheres, capsules and finite planes are such boxes with sides of no length.

use bevy::{math::bounding::Aabb3d, prelude::*};
use bytemuck::{Pod, Zeroable};

use super::{
    collider::ParticleCollider,
    geometry::{ColliderGeometry, Fitting, PackedShape, SweepMethod, check_lengths},
    shape::ColliderShape,
    sweep::SWEEP,
};
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    maths::{Stretch, UpperTriangular},
    setting::check::SettingError,
};

static SHADER: EmbeddedShader = embedded_shader!("rounded_box.wgsl", SWEEP);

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
    /// The box leans by this, as in [`UpperTriangular`] with a scale of 1.
    shear: Vec3,
    #[reflect(ignore)]
    padding: u32,
}

impl RoundedBoxParams {
    #[inline]
    fn nearest(&self, position: Vec3) -> Vec4 {
        if self.shear != Vec3::ZERO {
            return self.nearest_sheared(position);
        }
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

    fn lean(&self) -> UpperTriangular {
        UpperTriangular { scale: Vec3::ONE, shear: self.shear }
    }

    /// As in the shader, whose comments explain it.
    fn nearest_sheared(&self, position: Vec3) -> Vec4 {
        let (lean, half, shear) = (self.lean(), self.half_size, self.shear);
        let own = lean.undo(position);
        let normals = [
            Vec3::new(1.0, -shear.x, shear.x * shear.z - shear.y),
            Vec3::new(0.0, 1.0, -shear.z),
            Vec3::Z,
        ];
        let past = (own.abs() - half) / Vec3::from_array(normals.map(Vec3::length));
        let (axis, height) = (past.max_position(), past.max_element());
        let normal = normals[axis].normalize() * own[axis].signum();
        let foot = lean.undo(position - normal * height) * (1.0 - Vec3::AXES[axis]);
        if height <= 0.0 || foot.abs().cmple(half).all() {
            return normal.extend(height - self.radius);
        }
        let offsets = (0..12).map(|edge| {
            let axis = Vec3::AXES[edge % 3];
            let [first, second] = [edge / 3 % 2, edge / 6].map(|bit| 2.0 * bit as f32 - 1.0);
            let middle = lean.apply(half * (first * axis.zxy() + second * axis.yzx()));
            let (way, reach) = (lean.apply(axis), half.dot(axis));
            let along = (position - middle).dot(way) / way.length_squared();
            position - middle - way * along.clamp(-reach, reach)
        });
        let offset = offsets.fold(Vec3::splat(1e18), |least, own| {
            if own.length_squared() < least.length_squared() { own } else { least }
        });
        offset.normalize_or(normal).extend(offset.length() - self.radius)
    }
}

impl RoundedBox {
    pub(super) fn is_prism(&self) -> bool {
        self.half.z >= PRISM
    }

    /// Its axes in its entity's frame, each as long as its scale. A 2D shape takes none along Z.
    fn axes(&self, stretch: Stretch) -> Mat3 {
        let mut axes = stretch.matrix * Mat3::from_quat(self.tilt);
        if self.is_prism() {
            axes = Mat3::from_mat2(Mat2::from_mat3(axes));
        }
        let least = 1e-6 * stretch.scale.abs().max_element();
        // A side of no length can be put square to the others, so that a capsule or a tilted plane need not lean.
        for axis in (0..3).filter(|_| stretch.has_shear() || self.tilt != Quat::IDENTITY) {
            let length = axes.col(axis).length();
            if self.half[axis] == 0.0 || length < least {
                let across = axes.col((axis + 1) % 3).cross(axes.col((axis + 2) % 3));
                *axes.col_mut(axis) = across.normalize_or(Vec3::AXES[axis]) * length.max(least);
            }
        }
        axes
    }
}

impl ColliderGeometry for RoundedBox {
    type Params = RoundedBoxParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const METHOD: SweepMethod<RoundedBoxParams> = SweepMethod::Convex(RoundedBoxParams::nearest);

    fn check(&self, _: &Fitting) -> Result<(), SettingError> {
        check_lengths(self.half.extend(self.radius).to_array())
    }

    /// The radius takes the largest scale.
    fn pack(&self, &Fitting { stretch, margin, .. }: &Fitting) -> PackedShape<RoundedBoxParams> {
        let (rotation, UpperTriangular { scale, shear }) =
            UpperTriangular::split(self.axes(stretch));
        let round = if self.is_prism() { stretch.scale.with_z(0.0) } else { stretch.scale };
        let (radius, largest) = (self.radius + margin, round.abs().max_element());
        // Rounding must not make it lean. Nor may an axis that has no scale.
        let shear = (shear / scale.yzz())
            .map(|own| if (1e-5..1e7).contains(&own.abs()) { own } else { 0.0 });
        let params = RoundedBoxParams {
            half_size: self.half * scale.abs(),
            radius: radius * largest,
            shear,
            padding: 0,
        };
        let half = UpperTriangular { scale: Vec3::ONE, shear: shear.abs() }.apply(params.half_size);
        let growth = (params.half_size + params.radius) / (self.half + radius);
        let scale = Vec3::select(growth.is_finite_mask(), growth.copysign(scale), scale);
        PackedShape {
            params,
            bounds: Some(Aabb3d::new(Vec3::ZERO, half + params.radius)),
            rotation,
            stretch: UpperTriangular { scale, shear: shear * scale.yzz() },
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
        let placement = crate::maths::Placement::of(at);
        let fitting = Fitting {
            stretch: Stretch::of(at, placement),
            margin,
            first_entry: 0,
            is_sensor: false,
        };
        let PackedShape { params, rotation, .. } = self.pack(&fitting);
        let (pose, radius) = (placement.pose * Isometry3d::from_rotation(rotation), params.radius);
        let size = 2.0 * (params.half_size + radius);
        if params.shear != Vec3::ZERO {
            let size = if self.is_prism() { size.with_z(0.0) } else { size };
            let lean = Mat3::from(params.lean().matrix()) * Mat3::from_diagonal(size);
            lines.cube(Mat4::from(bevy::math::Affine3A::from(pose)) * Mat4::from_mat3(lean), color);
        } else if self.is_prism() {
            lines.rounded_rect(pose, size.xy(), color).corner_radius(radius);
        } else {
            lines.rounded_cuboid(pose, size, color).edge_radius(radius);
        }
    }
}
