//! The shape of a frustum probe, from a camera's projection.

use bevy::prelude::*;

use crate::octree::MAX_COORDINATE;

/// The steepest side of a perspective frustum: its distance from the axis at a depth of 1.
const MOST_SLOPE: f32 = 1e6;
/// Axes count as parallel or as perpendicular to within this many radians.
const ANGLE_TOLERANCE: f32 = 1e-4;

/// What a camera at the origin sees. It looks along its own -Z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
pub(crate) struct ViewVolume {
    /// Its cross-section: at a depth of 1 with perspective, and else at every depth.
    pub section: Rect,
    pub near: f32,
    pub far: f32,
    pub has_perspective: bool,
    /// A quaternion. Unlike a `Quat`, an array adds no padding to a probe.
    rotation: [f32; 4],
}

impl ViewVolume {
    /// One that is not valid.
    pub const NONE: Self = Self {
        section: Rect { min: Vec2::ZERO, max: Vec2::ZERO },
        near: 0.0,
        far: 0.0,
        has_perspective: false,
        rotation: [0.0; 4],
    };

    /// The part that a projection maps into `ndc`, a rectangle in normalized device coordinates. It is not
    /// [valid](Self::is_valid) unless the projection is a perspective or an orthographic one along -Z.
    pub fn of(clip_from_view: Mat4, ndc: Rect) -> Self {
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| clip_from_view.row(row).as_dvec4());
        let has_perspective = w.z != 0.0;
        let is_upright = [x.y, y.x, z.x, z.y, w.x, w.y] == [0.0; 6];
        let is_supported = if has_perspective {
            w.z < 0.0 && [x.w, y.w, w.w] == [0.0; 3]
        } else {
            w.w > 0.0 && [x.z, y.z] == [0.0; 2]
        };
        if !(is_upright && is_supported && clip_from_view.is_finite() && ndc.size().is_finite()) {
            return Self::NONE;
        }
        // At a depth of 1, the view's Z is -1.
        let corner = |ndc: Vec2| {
            let clip = ndc.as_dvec2() * (w.w - w.z);
            vec2(((clip.x + x.z - x.w) / x.x) as f32, ((clip.y + y.z - y.w) / y.y) as f32)
        };
        // The depth at which the device's Z is `ndc`.
        let depth = |ndc: f64| match z.z - ndc * w.z {
            0.0 => f32::INFINITY,
            rate => ((z.w - ndc * w.w) / rate) as f32,
        };
        Self {
            section: Rect::from_corners(corner(ndc.min), corner(ndc.max)),
            near: depth(0.0).min(depth(1.0)),
            far: depth(0.0).max(depth(1.0)),
            has_perspective,
            rotation: Quat::IDENTITY.to_array(),
        }
    }

    pub fn rotation(&self) -> Quat {
        Quat::from_array(self.rotation)
    }

    pub fn is_valid(&self) -> bool {
        let (widest, nearest) = match self.has_perspective {
            true => (MOST_SLOPE, 0.0),
            false => (MAX_COORDINATE, f32::MIN),
        };
        let is_in_range = |corner: Vec2| corner.abs().cmple(Vec2::splat(widest)).all();
        self.rotation().is_normalized()
            && is_in_range(self.section.min)
            && is_in_range(self.section.max)
            && (nearest..=MAX_COORDINATE).contains(&self.near)
            && self.far >= self.near
    }

    /// Whether its cross-section in X and Y is the same at every Z.
    pub fn is_prism_along_z(&self) -> bool {
        !self.has_perspective && (self.rotation() * Vec3::Z).truncate().length() <= ANGLE_TOLERANCE
    }

    /// Turned, scaled and mirrored by `matrix`. It is not valid if that shears or flattens it.
    pub fn transformed(self, matrix: Mat3) -> Self {
        if !self.is_valid() {
            return self;
        }
        let axes = matrix * Mat3::from_quat(self.rotation());
        let [x, y, z] = [0, 1, 2].map(|axis| axes.col(axis));
        let scale = vec3(x.length().copysign(axes.determinant()), y.length(), z.length());
        let [x, y, z] = [x / scale.x, y / scale.y, z / scale.z];
        if ![x.dot(y), y.dot(z), z.dot(x)].iter().all(|cosine| cosine.abs() <= ANGLE_TOLERANCE) {
            return Self::NONE;
        }
        let growth = scale.truncate() / if self.has_perspective { scale.z } else { 1.0 };
        Self {
            section: Rect::from_corners(self.section.min * growth, self.section.max * growth),
            near: self.near * scale.z,
            far: self.far * scale.z,
            rotation: Quat::from_mat3(&Mat3::from_cols(x, y, z)).normalize().to_array(),
            ..self
        }
    }

    /// The corners of its cross-section at a depth, in order around it.
    #[cfg(feature = "debug_overlay")]
    pub fn corners_at(&self, depth: f32) -> [Vec3; 4] {
        let Rect { min, max } = self.section;
        let growth = if self.has_perspective { depth } else { 1.0 };
        [min, vec2(max.x, min.y), max, vec2(min.x, max.y)]
            .map(|corner| self.rotation() * (corner * growth).extend(-depth))
    }
}
