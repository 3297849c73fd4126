//! Where an entity is, with its scale apart.

use bevy::prelude::*;

/// A `GlobalTransform`, split into a rigid pose and a scale along the pose's own axes.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub pose: Isometry3d,
    pub scale: Vec3,
}

impl Placement {
    pub const IDENTITY: Self = Self { pose: Isometry3d::IDENTITY, scale: Vec3::ONE };

    /// A mirror shows as a negative scale along X. With two scales of zero there is no rotation to find.
    pub fn of(transform: &GlobalTransform) -> Self {
        let matrix = transform.affine().matrix3;
        let mirror = if matrix.determinant() < 0.0 { -1.0 } else { 1.0 };
        let scale = Vec3::new(
            mirror * matrix.x_axis.length(),
            matrix.y_axis.length(),
            matrix.z_axis.length(),
        );
        let [x, y, z] =
            [mirror * matrix.x_axis, matrix.y_axis, matrix.z_axis].map(Vec3A::normalize_or_zero);
        let axes = [(x, y.cross(z)), (y, z.cross(x)), (z, x.cross(y))]
            .map(|(axis, across)| if axis == Vec3A::ZERO { across } else { axis });
        let rotation = if axes.iter().all(|axis| axis.is_normalized()) {
            Quat::from_mat3a(&Mat3A::from_cols(axes[0], axes[1], axes[2])).normalize()
        } else {
            Quat::IDENTITY
        };
        Self { pose: Isometry3d::new(transform.translation(), rotation), scale }
    }

    pub fn is_mirrored(self) -> bool {
        self.scale.x.is_sign_negative()
    }

    /// The largest scale along any axis, which round shapes and ranges are scaled by.
    pub fn largest_scale(self) -> f32 {
        self.scale.abs().max_element()
    }

    /// Takes a point from the entity's local space into the world.
    pub fn point(self, local: Vec3) -> Vec3 {
        self.pose.transform_point(local * self.scale).into()
    }
}

/// All that is left of a transform besides its [`Placement::pose`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Stretch {
    pub scale: Vec3,
    /// It has that scale on its diagonal, and nothing else unless there is a shear. A child that is turned under an unevenly
    /// scaled parent has one.
    pub matrix: Mat3,
}

impl Stretch {
    pub const NONE: Self = Self { scale: Vec3::ONE, matrix: Mat3::IDENTITY };

    /// `placement` is that of the transform.
    pub fn of(transform: &GlobalTransform, Placement { pose, scale }: Placement) -> Self {
        let matrix = Mat3::from(transform.affine().matrix3);
        let [x, y, z] = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(Vec3::normalize_or_zero);
        let has_shear = Vec3::new(x.dot(y), y.dot(z), z.dot(x)).abs().max_element() > 1e-5;
        let matrix = if has_shear {
            Mat3::from_quat(pose.rotation.inverse()) * matrix
        } else {
            Mat3::from_diagonal(scale)
        };
        Self { scale, matrix }
    }

    pub fn has_shear(self) -> bool {
        self.matrix != Mat3::from_diagonal(self.scale)
    }
}
