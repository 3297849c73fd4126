//! Drag towards the velocity of the air.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{
    force_type::{FORCE_SAMPLE, ForceSample, ForceType, FromFile},
    images::ImageBinding,
};
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    maths::Placement,
    setting::{
        check::{SettingError, amount, vector},
        file::{Maybe, Paths, SaveError, unless},
    },
};

static SHADER: EmbeddedShader = embedded_shader!("wind.wgsl", FORCE_SAMPLE);

/// Drags particles towards the velocity of the air.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let snow = Effect::new(5_000).with(Wind::new(Vec3::X * 3.0).grip(0.5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::force"]
pub struct Wind {
    velocity: Vec3,
    grip: f32,
}

impl Wind {
    /// Air at this velocity, with a grip of 1.
    pub const fn new(velocity: Vec3) -> Self {
        Self { velocity, grip: 1.0 }
    }

    /// With a grip of `k`, the difference in velocity falls by a factor of `e^k` each second.
    #[must_use]
    pub const fn grip(mut self, grip: f32) -> Self {
        self.grip = grip;
        self
    }
}

pub(crate) mod file {
    use crate::setting::file::{Vector, forms};

    forms! {
        /// The form of [`Wind`](crate::Wind) in a file.
        Wind {
            /// The velocity of the air.
            velocity: Vector = Vector(1.0, 0.0, 0.0),
            optional:
            /// How quickly particles take on that velocity: 1 by default.
            grip: Option<f32>,
        }
    }
}

impl FromFile for Wind {
    type File = file::Wind;

    fn from_file(file: &Self::File, _: &mut Paths) -> Self {
        Self::new(file.velocity.get()).maybe(file.grip, Self::grip)
    }

    fn to_file(&self) -> Result<Self::File, SaveError> {
        let Self { velocity, grip } = *self;
        Ok(file::Wind { velocity: velocity.into(), grip: unless(grip, Self::new(velocity).grip) })
    }
}

/// The pull `grip * (air - velocity)` is a constant acceleration and a drag.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct WindParams {
    acceleration: Vec3,
    drag: f32,
}

impl ForceType for Wind {
    type Params = WindParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const POSITION: Option<fn(&Self) -> Vec3> = None;

    fn check(&self) -> Result<(), SettingError> {
        vector("the velocity of `Wind`", self.velocity)?;
        amount("the grip of `Wind` or `Drag`", self.grip)
    }

    fn typical_acceleration(&self) -> f32 {
        self.velocity.length() * self.grip
    }

    fn pack(&self, placement: Placement, _: ImageBinding) -> WindParams {
        let air = placement.pose.rotation * self.velocity;
        WindParams { acceleration: air * self.grip, drag: self.grip }
    }

    fn evaluate(wind: &WindParams, _: &ForceSample) -> Vec4 {
        wind.acceleration.extend(wind.drag)
    }

    #[cfg(feature = "debug_overlay")]
    fn draw(&self, gizmo: &mut super::force_type::ForceGizmo<impl GizmoConfigGroup>) {
        gizmo.arrow(Vec3::ZERO, self.velocity);
    }
}
