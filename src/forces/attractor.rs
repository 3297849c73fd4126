//! A pull towards a point.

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
        check::{SettingError, amount, signed, vector},
        file::{Maybe, Paths, SaveError, Vector, unless},
    },
};

static SHADER: EmbeddedShader = embedded_shader!("attractor.wgsl", FORCE_SAMPLE);

/// Accelerates particles towards a point, or away from it if its strength is negative.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let magnet = ForceField::new(Attractor::inverse_square(20.0).softening(0.5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::force"]
pub struct Attractor {
    strength: f32,
    is_inverse_square: bool,
    softening: f32,
    at: Vec3,
}

impl Attractor {
    /// An acceleration of `strength` at any distance.
    pub const fn new(strength: f32) -> Self {
        Self { strength, is_inverse_square: false, softening: 0.1, at: Vec3::ZERO }
    }

    /// An acceleration of `strength` over the square of the distance.
    pub const fn inverse_square(strength: f32) -> Self {
        Self { is_inverse_square: true, ..Self::new(strength) }
    }

    /// Within about this distance the pull fades to nothing: 0.1 by default.
    #[must_use]
    pub const fn softening(mut self, length: f32) -> Self {
        self.softening = length;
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
    use crate::setting::file::{Vector, forms};

    forms! {
        /// The form of [`Attractor`](crate::Attractor) in a file.
        Attractor {
            /// The acceleration towards it.
            strength: f32 = 1.0,
            optional:
            /// Whether that falls with the square of the distance.
            inverse_square: bool,
            /// The distance within which the pull fades: 0.1 by default.
            softening: Option<f32>,
            /// Its offset from the emitter.
            at: Option<Vector>,
        }
    }
}

impl FromFile for Attractor {
    type File = file::Attractor;

    fn from_file(file: &Self::File, _: &mut Paths) -> Self {
        let new = if file.inverse_square { Self::inverse_square } else { Self::new };
        new(file.strength)
            .maybe(file.softening, Self::softening)
            .maybe(file.at.map(Vector::get), Self::at)
    }

    fn to_file(&self) -> Result<Self::File, SaveError> {
        let Self { strength, is_inverse_square, softening, at } = *self;
        Ok(file::Attractor {
            strength,
            inverse_square: is_inverse_square,
            softening: unless(softening, Self::new(strength).softening),
            at: Vector::unless_zero(at),
        })
    }
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct AttractorParams {
    strength: f32,
    softening: f32,
    is_inverse_square: u32,
}

impl ForceType for Attractor {
    type Params = AttractorParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const POSITION: Option<fn(&Self) -> Vec3> = Some(|attractor| attractor.at);

    fn check(&self) -> Result<(), SettingError> {
        signed("the strength of `Attractor`", self.strength)?;
        amount("the softening of `Attractor`", self.softening)?;
        vector("the place of `Attractor`", self.at)
    }

    fn typical_acceleration(&self) -> f32 {
        self.strength.abs()
    }

    fn pack(&self, _: Placement, _: ImageBinding) -> AttractorParams {
        AttractorParams {
            strength: self.strength,
            softening: self.softening,
            is_inverse_square: self.is_inverse_square.into(),
        }
    }

    fn evaluate(attractor: &AttractorParams, particle: &ForceSample) -> Vec4 {
        let squared = particle.offset.length_squared() + attractor.softening * attractor.softening;
        let inverse = squared.max(1e-12).sqrt().recip();
        let falloff = if attractor.is_inverse_square != 0 { inverse * inverse } else { 1.0 };
        (-particle.offset * inverse * attractor.strength * falloff).extend(0.0)
    }

    #[cfg(feature = "debug_overlay")]
    fn draw(&self, gizmo: &mut super::force_type::ForceGizmo<impl GizmoConfigGroup>) {
        gizmo.lines.cross(gizmo.placement.point(self.at), gizmo.size / 2.0, gizmo.color);
    }
}
