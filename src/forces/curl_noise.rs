//! Turbulence: the curl of a smooth random vector potential, which has no sources or sinks.

use std::sync::LazyLock;

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{
    force_type::{FORCE_SAMPLE, ForceSample, ForceType, FromFile},
    images::ImageBinding,
};
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    maths::{MATHS, Placement, hash},
    setting::{
        check::{SettingError, amount, positive, require, signed},
        file::{Maybe, Paths, SaveError, unless},
    },
};

static SHADER: EmbeddedShader = embedded_shader!("curl_noise.wgsl", FORCE_SAMPLE, MATHS);

/// Turbulence that stirs particles without gathering them anywhere.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let smoke = Effect::new(5_000).with(CurlNoise::new(1.5, 2.0).octaves(2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::force"]
pub struct CurlNoise {
    strength: f32,
    size: f32,
    pace: f32,
    octaves: u32,
}

impl CurlNoise {
    /// Accelerations of about `strength`, in eddies about `size` wide.
    pub const fn new(strength: f32, size: f32) -> Self {
        Self { strength, size, pace: 0.3, octaves: 1 }
    }

    /// How often in a second the pattern changes: 0.3 by default.
    #[must_use]
    pub const fn pace(mut self, pace: f32) -> Self {
        self.pace = pace;
        self
    }

    /// From 1 to 4 layers, each half as wide and half as strong as the last.
    #[must_use]
    pub const fn octaves(mut self, octaves: u32) -> Self {
        self.octaves = octaves;
        self
    }
}

pub(crate) mod file {
    use crate::setting::file::forms;

    forms! {
        /// The form of [`CurlNoise`](crate::CurlNoise) in a file.
        CurlNoise {
            /// About how much it accelerates particles.
            strength: f32 = 1.0,
            optional:
            /// About how wide its eddies are: 1 by default.
            size: Option<f32>,
            /// How often in a second the pattern changes: 0.3 by default.
            pace: Option<f32>,
            /// The number of its layers: 1 by default.
            octaves: Option<u32>,
        }
    }
}

impl FromFile for CurlNoise {
    type File = file::CurlNoise;

    fn from_file(file: &Self::File, _: &mut Paths) -> Self {
        Self::new(file.strength, file.size.unwrap_or(1.0))
            .maybe(file.pace, Self::pace)
            .maybe(file.octaves, Self::octaves)
    }

    fn to_file(&self) -> Result<Self::File, SaveError> {
        let Self { strength, size, pace, octaves } = *self;
        let usual = Self::new(strength, 1.0);
        Ok(file::CurlNoise {
            strength,
            size: unless(size, usual.size),
            pace: unless(pace, usual.pace),
            octaves: unless(octaves, usual.octaves),
        })
    }
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct CurlNoiseParams {
    strength: f32,
    size: f32,
    pace: f32,
    octaves: f32,
}

/// The direction in which each octave scrolls over time.
static SCROLLS: LazyLock<[Vec3; 4]> = LazyLock::new(|| {
    std::array::from_fn(|octave| {
        let (sin, cos) = (2.4 * octave as f32 + 1.0).sin_cos();
        Vec3::new(cos, 0.6, sin)
    })
});

impl ForceType for CurlNoise {
    type Params = CurlNoiseParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const POSITION: Option<fn(&Self) -> Vec3> = None;

    fn check(&self) -> Result<(), SettingError> {
        signed("the strength of `CurlNoise`", self.strength)?;
        positive("the size of `CurlNoise`", self.size)?;
        amount("the pace of `CurlNoise`", self.pace)?;
        let octaves = self.octaves;
        require((1..=4).contains(&octaves), "the octaves of `CurlNoise`", octaves, "from 1 to 4")
    }

    fn typical_acceleration(&self) -> f32 {
        3.0 * self.strength.abs()
    }

    fn pack(&self, _: Placement, _: ImageBinding) -> CurlNoiseParams {
        let Self { strength, size, pace, octaves } = *self;
        CurlNoiseParams { strength, size, pace, octaves: octaves as f32 }
    }

    fn evaluate(noise: &CurlNoiseParams, particle: &ForceSample) -> Vec4 {
        let layer = |octave: usize| {
            let scale = (1 << octave) as f32;
            // A planar octave scrolls through the plane.
            let scroll = if particle.is_planar { Vec3::Z } else { SCROLLS[octave] };
            let position = particle.offset * scale / noise.size
                + scroll * noise.pace * particle.time
                + 17.31 * (octave + 1) as f32;
            curl(position, particle.is_planar) / scale
        };
        (noise.strength * (0..noise.octaves as usize).map(layer).sum::<Vec3>()).extend(0.0)
    }

    #[cfg(feature = "debug_overlay")]
    fn draw(&self, gizmo: &mut super::force_type::ForceGizmo<impl GizmoConfigGroup>) {
        gizmo.lines.cross(gizmo.placement.pose, self.size / 2.0, gizmo.color);
    }
}

/// A random vector, from -1 to 1 on each axis, for a corner of the unit lattice.
fn potential_at(corner: IVec3) -> Vec3 {
    let cell = corner.as_uvec3().wrapping_mul(UVec3::new(0x8da6_b343, 0xd816_3841, 0xcb1a_b31f));
    let bits = hash(cell.x.wrapping_add(hash(cell.y.wrapping_add(cell.z))));
    (UVec3::new(bits, bits >> 10, bits >> 20) & 0x3ff).as_vec3() / 511.5 - 1.0
}

/// The curl of value noise. Eddies are about one unit wide, and the result is about one long.
fn curl(position: Vec3, is_planar: bool) -> Vec3 {
    let cell = position.clamp(Vec3::splat(-1e9), Vec3::splat(1e9)).floor();
    let t = (position - cell).clamp(Vec3::ZERO, Vec3::ONE);
    let upper = t * t * t * (t * (6.0 * t - 15.0) + 10.0);
    let slope = 30.0 * t * t * (1.0 - t) * (1.0 - t);
    let part = |corner: i32| {
        let step = IVec3::new(corner, corner >> 1, corner >> 2) & 1;
        let is_upper = step.cmpeq(IVec3::ONE);
        let weight = Vec3::select(is_upper, upper, 1.0 - upper);
        let gradient = Vec3::select(is_upper, slope, -slope) * weight.yzx() * weight.zxy();
        let potential = potential_at(cell.as_ivec3() + step);
        gradient.cross(if is_planar { Vec3::Z * 1.7 * potential.z } else { potential })
    };
    0.55 * (0..8).map(part).sum::<Vec3>()
}
