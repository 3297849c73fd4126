//! What each kind of force provides.

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::images::{IMAGE_SLOTS, ImageBinding, decoded::DecodedField};
use crate::{
    gpu::{
        kernel::compose::{EmbeddedShader, embedded_shader},
        record::Record,
    },
    maths::Placement,
    setting::{
        check::SettingError,
        file::{Paths, SaveError},
    },
};

pub(super) static FORCE_SAMPLE: EmbeddedShader = embedded_shader!("sample.wgsl");

/// One kind of force. The type that implements it is the public setting.
pub(crate) trait ForceType: 'static {
    /// What both backends know of one force: a record of at most 48 bytes.
    type Params: Record;

    /// A module with a struct named as [`Params`](Self::Params) is, and with
    /// `fn evaluate(params, particle: ForceSample) -> vec4<f32>`, which does as [`evaluate`](Self::evaluate) does.
    const SHADER: &EmbeddedShader;

    /// Gives the centre of a force that has one, relative to its emitter or entity. An effect with such a
    /// force keeps the pose that each particle was emitted at, and the force acts in that frame.
    const POSITION: Option<fn(&Self) -> Vec3>;

    fn check(&self) -> Result<(), SettingError>;

    /// About the most that it accelerates a particle at rest, for culling.
    fn typical_acceleration(&self) -> f32;

    /// The image that it samples.
    fn image(&self) -> Option<&Handle<Image>> {
        None
    }

    /// A box outside which it does nothing, on an unturned entity of this scale at the origin.
    fn bounds(&self, _scale: Vec3) -> Option<Aabb3d> {
        None
    }

    /// Turns and scales it with its entity. `image` is where its [`image`](Self::image) is bound.
    fn pack(&self, placement: Placement, image: ImageBinding) -> Self::Params;

    /// The acceleration, and in `w` the drag per second, on the CPU. Both hold for the whole move.
    fn evaluate(params: &Self::Params, particle: &ForceSample) -> Vec4;

    /// Outlines it in the debug overlay.
    #[cfg(feature = "debug_overlay")]
    fn draw(&self, gizmo: &mut ForceGizmo<impl GizmoConfigGroup>);
}

/// A force that can stand in the `forces` of a `.motes.ron` file.
pub(crate) trait FromFile {
    /// Its fields in a file: a struct of its own name, in a module `file` beside it.
    /// Once released, they keep their names and meanings.
    type File;

    fn from_file(file: &Self::File, paths: &mut Paths) -> Self;

    fn to_file(&self) -> Result<Self::File, SaveError>;
}

/// The particle that a force acts on, during one move. In a planar effect both vectors have no Z.
#[derive(Clone, Copy)]
pub(crate) struct ForceSample<'a> {
    /// From the force's centre to where the particle is halfway through the move.
    pub offset: Vec3,
    /// The particle's velocity when the move starts.
    pub velocity: Vec3,
    /// The swarm's time halfway through the move, in seconds.
    pub time: f32,
    /// The length of the move in seconds, which is more than 0.
    pub dt: f32,
    /// The length of a substep. A newborn's first move may be shorter or longer.
    pub substep: f32,
    pub is_planar: bool,
    /// The swarm's seed and the particle's serial number, which its random numbers follow from.
    pub seed: u32,
    pub serial: u32,
    /// The image in each slot. Shaders have these as bindings.
    pub images: &'a [Option<&'a DecodedField>; IMAGE_SLOTS],
}

/// What a force on one entity is outlined with.
#[cfg(feature = "debug_overlay")]
pub(crate) struct ForceGizmo<'a, 'w, 's, C: GizmoConfigGroup> {
    pub lines: &'a mut Gizmos<'w, 's, C>,
    pub color: Color,
    pub transform: GlobalTransform,
    pub placement: Placement,
    /// A length for marks that have none of their own, which suits the field's range.
    pub size: f32,
}

#[cfg(feature = "debug_overlay")]
impl<C: GizmoConfigGroup> ForceGizmo<'_, '_, '_, C> {
    /// `start` and `direction` are in the entity's own space.
    pub fn arrow(&mut self, start: Vec3, direction: Vec3) {
        let start = self.placement.point(start);
        let direction = self.placement.pose.rotation * direction.normalize_or_zero();
        self.lines.arrow(start, start + direction * self.size, self.color);
    }
}
