//! What each collider shape provides.

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::{
    shape_data::PlacedData,
    sweep::{SweepHit, SweptSphere},
};
use crate::{
    gpu::{kernel::compose::EmbeddedShader, record::Record},
    maths::{Stretch, UpperTriangular},
    setting::check::{SettingError, amount},
};

/// The lines in each direction with which the overlay draws a plane or a heightfield.
#[cfg(feature = "debug_overlay")]
pub(super) const GRID_LINES: u32 = 16;

/// One kind of collider shape, in the collider's own frame.
pub(crate) trait ColliderGeometry {
    /// What both backends know of one scaled shape: a record of at most 32 bytes.
    type Params: Record;

    /// A module with a struct named as [`Params`](Self::Params) is, and the function that [`METHOD`](Self::METHOD) names.
    const SHADER: &EmbeddedShader;

    const METHOD: SweepMethod<Self::Params>;

    /// A shader def that kernels need for it, if its code is too large to be in all of them.
    const SHADER_DEF: Option<&str> = None;

    fn check(&self, fitting: &Fitting) -> Result<(), SettingError>;

    fn pack(&self, fitting: &Fitting) -> PackedShape<Self::Params>;

    /// Outlines it in the debug overlay.
    #[cfg(feature = "debug_overlay")]
    fn draw(
        &self,
        lines: &mut Gizmos<impl GizmoConfigGroup>,
        at: &GlobalTransform,
        margin: f32,
        color: Color,
    );
}

/// How one collider uses a shape.
pub(crate) struct Fitting {
    pub stretch: Stretch,
    /// The radius by which it is grown, before it is scaled.
    pub margin: f32,
    /// The first entry of its [`ShapeData`](super::shape_data::ShapeData) in the scene's buffer.
    pub first_entry: u32,
    pub is_sensor: bool,
}

/// How the first contact with a shape is found. Each variant holds the function for the CPU.
pub(crate) enum SweepMethod<P> {
    /// By steps along its signed distance. The shader has `fn nearest(params, position) -> vec4<f32>`, which
    /// gives the normal at the nearest point of the surface, and in `w` the signed distance to it.
    Convex(fn(&P, Vec3) -> Vec4),
    /// By a sweep of its own. The shader has `fn sweep(params, sphere: SweptSphere) -> SweepHit`.
    Custom(fn(&P, &SweptSphere, &[PlacedData]) -> Option<SweepHit>),
}

/// A shape at one scale.
pub(crate) struct PackedShape<P> {
    pub params: P,
    /// A box around it, unless it is endless.
    pub bounds: Option<Aabb3d>,
    /// From the frame that `params` and `bounds` are in to the entity's.
    pub rotation: Quat,
    /// How its surface is stretched in that frame, which stuck particles and the sweep of growth follow.
    pub stretch: UpperTriangular,
}

pub(super) fn check_lengths<const N: usize>(lengths: [f32; N]) -> Result<(), SettingError> {
    lengths.into_iter().try_for_each(|length| amount("a length of `ParticleCollider`", length))
}
