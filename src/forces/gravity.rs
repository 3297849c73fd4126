//! A constant acceleration.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{
    force_type::{FORCE_SAMPLE, ForceSample, ForceType},
    images::ImageBinding,
};
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    maths::Placement,
    setting::check::{SettingError, vector},
};

static SHADER: EmbeddedShader = embedded_shader!("gravity.wgsl", FORCE_SAMPLE);

/// The same acceleration everywhere, in world space.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::motion"]
pub struct Gravity(pub Vec3);

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct GravityParams {
    acceleration: Vec3,
}

/// This serves a [`ForceField`](crate::ForceField). An effect's own gravity has a closed form, and is no force in its list.
impl ForceType for Gravity {
    type Params = GravityParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const POSITION: Option<fn(&Self) -> Vec3> = None;

    fn check(&self) -> Result<(), SettingError> {
        vector("`Gravity`", self.0)
    }

    fn typical_acceleration(&self) -> f32 {
        self.0.length()
    }

    fn pack(&self, placement: Placement, _: ImageBinding) -> GravityParams {
        GravityParams { acceleration: placement.pose.rotation * self.0 }
    }

    fn evaluate(gravity: &GravityParams, _: &ForceSample) -> Vec4 {
        gravity.acceleration.extend(0.0)
    }

    #[cfg(feature = "debug_overlay")]
    fn draw(&self, gizmo: &mut super::force_type::ForceGizmo<impl GizmoConfigGroup>) {
        gizmo.arrow(Vec3::ZERO, self.0);
    }
}
