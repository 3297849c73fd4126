//! A swirl around an axis.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{
    force_type::{FORCE_SAMPLE, ForceSample, ForceType, FromFile},
    images::ImageBinding,
};
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    maths::{MATHS, Placement, unit_or},
    setting::{
        check::{SettingError, require, signed, vector},
        file::{Direction, Maybe, Paths, SaveError, Vector, unless},
    },
};

static SHADER: EmbeddedShader = embedded_shader!("vortex.wgsl", FORCE_SAMPLE, MATHS);

/// Accelerates particles around an axis. With [`Drag`](crate::Drag) they reach a steady speed.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let tornado = ForceField::new(Vortex::new(Dir3::Y, 8.0).pull(4.0)).within(5.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::force"]
pub struct Vortex {
    axis: Vec3,
    swirl: f32,
    pull: f32,
    at: Vec3,
}

impl Vortex {
    /// An acceleration of `swirl`, anticlockwise when `axis` points at the viewer.
    pub fn new(axis: Dir3, swirl: f32) -> Self {
        Self { axis: *axis, swirl, pull: 0.0, at: Vec3::ZERO }
    }

    /// Adds an acceleration towards the axis.
    #[must_use]
    pub const fn pull(mut self, pull: f32) -> Self {
        self.pull = pull;
        self
    }

    /// Moves it away from the emitter or the entity.
    #[must_use]
    pub const fn at(mut self, offset: Vec3) -> Self {
        self.at = offset;
        self
    }
}

pub(crate) mod file {
    use crate::setting::file::{Direction, Vector, forms};

    forms! {
        /// The form of [`Vortex`](crate::Vortex) in a file.
        Vortex {
            /// The acceleration around the axis.
            swirl: f32 = 1.0,
            optional:
            /// Its axis: +Y by default.
            axis: Option<Direction>,
            /// The acceleration towards the axis.
            pull: Option<f32>,
            /// Its offset from the emitter.
            at: Option<Vector>,
        }
    }
}

impl FromFile for Vortex {
    type File = file::Vortex;

    fn from_file(file: &Self::File, _: &mut Paths) -> Self {
        Self::new(Direction::or_up(file.axis), file.swirl)
            .maybe(file.pull, Self::pull)
            .maybe(file.at.map(Vector::get), Self::at)
    }

    fn to_file(&self) -> Result<Self::File, SaveError> {
        let Self { axis, swirl, pull, at } = *self;
        Ok(file::Vortex {
            swirl,
            axis: Direction::unless_up(axis),
            pull: unless(pull, 0.0),
            at: Vector::unless_zero(at),
        })
    }
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct VortexParams {
    axis: Vec3,
    swirl: f32,
    pull: f32,
}

impl ForceType for Vortex {
    type Params = VortexParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const POSITION: Option<fn(&Self) -> Vec3> = Some(|vortex| vortex.at);

    fn check(&self) -> Result<(), SettingError> {
        let axis = self.axis;
        require(axis.is_normalized(), "the axis of `Vortex`", axis.to_array(), "a direction")?;
        signed("the swirl of `Vortex`", self.swirl)?;
        signed("the pull of `Vortex`", self.pull)?;
        vector("the place of `Vortex`", self.at)
    }

    fn typical_acceleration(&self) -> f32 {
        self.swirl.hypot(self.pull)
    }

    fn pack(&self, placement: Placement, _: ImageBinding) -> VortexParams {
        let axis = placement.pose.rotation * self.axis;
        VortexParams { axis, swirl: self.swirl, pull: self.pull }
    }

    fn evaluate(vortex: &VortexParams, particle: &ForceSample) -> Vec4 {
        let radial = particle.offset - vortex.axis * particle.offset.dot(vortex.axis);
        let outward = unit_or(radial, Vec3::ZERO);
        (vortex.swirl * vortex.axis.cross(outward) - vortex.pull * outward).extend(0.0)
    }

    #[cfg(feature = "debug_overlay")]
    fn draw(&self, gizmo: &mut super::force_type::ForceGizmo<impl GizmoConfigGroup>) {
        gizmo.arrow(self.at, self.axis);
        let facing = Quat::from_rotation_arc(Vec3::Z, self.axis.normalize_or(Vec3::Y));
        let centre = gizmo.placement.point(self.at);
        let ring = Isometry3d::new(centre, gizmo.placement.pose.rotation * facing);
        gizmo.lines.circle(ring, gizmo.size, gizmo.color);
    }
}
