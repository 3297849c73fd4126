//! The scale and the shear that any matrix comes to after a rotation.

use bevy::prelude::*;

/// An upper triangular matrix. Shaders apply it with `stretched` and `unstretched`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct UpperTriangular {
    /// The diagonal.
    pub scale: Vec3,
    /// What Y adds to X, what Z adds to X, and what Z adds to Y.
    pub shear: Vec3,
}

impl UpperTriangular {
    pub const fn diagonal(scale: Vec3) -> Self {
        Self { scale, shear: Vec3::ZERO }
    }

    /// Splits a matrix into a rotation and this, by the Gram-Schmidt process.
    pub fn split(matrix: Mat3) -> (Quat, Self) {
        let is_upper = [matrix.x_axis.y, matrix.x_axis.z, matrix.y_axis.z] == [0.0; 3];
        let x = (matrix.x_axis * matrix.x_axis.x.signum()).try_normalize();
        let z = x.and_then(|x| x.cross(matrix.y_axis).try_normalize());
        let (rotation, upper) = match x.zip(z).filter(|_| !is_upper) {
            Some((x, z)) => {
                let axes = Mat3::from_cols(x, z.cross(x), z);
                (Quat::from_mat3(&axes).normalize(), axes.transpose() * matrix)
            }
            None => (Quat::IDENTITY, matrix),
        };
        let shear = Vec3::new(upper.y_axis.x, upper.z_axis.x, upper.z_axis.y);
        (rotation, Self { scale: upper.diagonal(), shear })
    }

    pub fn matrix(self) -> Mat3A {
        let Self { scale, shear } = self;
        Mat3A::from_cols_array(&[
            scale.x, 0.0, 0.0, shear.x, scale.y, 0.0, shear.y, shear.z, scale.z,
        ])
    }

    #[inline]
    pub fn apply(self, point: Vec3) -> Vec3 {
        let Self { scale, shear } = self;
        scale * point + Vec3::new(shear.xy().dot(point.yz()), shear.z * point.z, 0.0)
    }

    #[inline]
    pub fn undo(self, point: Vec3) -> Vec3 {
        let Self { scale, shear } = self;
        let z = point.z / scale.z;
        let y = (point.y - shear.z * z) / scale.y;
        Vec3::new((point.x - shear.x * y - shear.y * z) / scale.x, y, z)
    }

    /// The same in the plane, where Z is left as it is.
    pub fn planar(self) -> Self {
        Self { scale: self.scale.with_z(1.0), shear: Vec3::X * self.shear.x }
    }

    /// The matrix that takes this one back to an `earlier` one, less the identity. There is none if that is mirrored or of a
    /// wholly other size.
    pub fn change_to(self, earlier: Self) -> Option<Self> {
        let (Self { scale, shear }, ratio) = (self, earlier.scale / self.scale);
        let xy = (earlier.shear.x - ratio.x * shear.x) / scale.y;
        let xz = (earlier.shear.y - ratio.x * shear.y - xy * shear.z) / scale.z;
        let yz = (earlier.shear.z - ratio.y * shear.z) / scale.z;
        (ratio.cmpgt(Vec3::splat(1e-6)) & ratio.cmplt(Vec3::splat(1e6)))
            .all()
            .then(|| Self { scale: ratio - 1.0, shear: Vec3::new(xy, xz, yz) })
    }
}
