//! How an effect is turned, mirrored and scaled as a whole. `maths.wgsl` has the same.

use bevy::prelude::*;

/// It mirrors along X if its scale is negative, and then turns and scales alike along all axes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Orientation {
    pub rotation: Quat,
    pub scale: f32,
}

impl Orientation {
    pub const IDENTITY: Self = Self { rotation: Quat::IDENTITY, scale: 1.0 };

    fn mirror(self) -> Vec3 {
        Vec3::new(if self.scale < 0.0 { -1.0 } else { 1.0 }, 1.0, 1.0)
    }

    /// A rotation as it is seen through this mirror, if there is one.
    fn mirrored(self, rotation: Quat) -> Quat {
        let sign = self.mirror().x;
        Quat::from_vec4(Vec4::from(rotation) * Vec4::new(1.0, sign, sign, 1.0))
    }

    /// The orientation of something that has `inner` within this one.
    pub fn around(self, inner: Self) -> Self {
        Self {
            rotation: self.rotation * self.mirrored(inner.rotation),
            scale: self.scale * inner.scale,
        }
    }

    pub fn inverse(self) -> Self {
        Self { rotation: self.mirrored(self.rotation.conjugate()), scale: self.scale.recip() }
    }

    #[inline]
    pub fn apply(self, vector: Vec3) -> Vec3 {
        super::rotate(self.rotation, vector * self.mirror()) * self.scale.abs()
    }

    #[inline]
    pub fn undo(self, vector: Vec3) -> Vec3 {
        super::unrotate(self.rotation, vector) * self.mirror() / self.scale.abs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orientations_compose_and_invert_as_their_matrices_do() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut vector = || Vec3::new(random.f32(), random.f32(), random.f32()) * 4.0 - 2.0;
        for scales in [[2.0, 0.5], [-2.0, 0.5], [2.0, -0.5], [-2.0, -0.5]] {
            let [outer, inner] = scales
                .map(|scale| Orientation { rotation: Quat::from_scaled_axis(vector()), scale });
            let matrix = |Orientation { rotation, scale }| {
                Mat3::from_quat(rotation)
                    * Mat3::from_diagonal(Vec3::new(scale, scale.abs(), scale.abs()))
            };
            let point = vector();
            assert!(
                outer
                    .around(inner)
                    .apply(point)
                    .abs_diff_eq(matrix(outer) * matrix(inner) * point, 1e-5)
            );
            assert!(
                outer.inverse().apply(point).abs_diff_eq(matrix(outer).inverse() * point, 1e-5)
            );
            assert!(outer.undo(point).abs_diff_eq(matrix(outer).inverse() * point, 1e-5));
        }
    }
}
