//! Settings for how particles look.

mod body;
mod shading;
mod texture;
mod trail;

use bevy::prelude::*;

use super::varying::{Varying, VaryingColor};
use crate::setting::check::{SettingError, amount, signed};
pub use body::{Alignment, Billboard, Invisible, ParticleMesh, Spin};
pub(crate) use body::{DrawnBody, Facing};
pub use shading::{Blend, Fog, Lit, SoftEdges, SortBias};
pub use texture::ParticleTexture;
pub use trail::Trail;

/// All settings of an effect that only drawing reads.
///
/// The default is a plain additive spot. Fast paths compare a look with that, and draw only the
/// differences that they name, so a new setting must change nothing while it has its default.
#[derive(Clone, Debug, PartialEq, Reflect)]
pub(crate) struct Look {
    pub body: DrawnBody,
    pub size: Varying,
    pub tint: VaryingColor,
    pub spin: Spin,
    pub texture: Option<ParticleTexture>,
    pub blend: Blend,
    pub trail: Option<Trail>,
    pub soft_edges: SoftEdges,
    pub lit: Option<Lit>,
    pub fog: Option<Fog>,
    pub sort_bias: SortBias,
    #[reflect(default)]
    pub alignment: Alignment,
}

impl Default for Look {
    fn default() -> Self {
        Self {
            body: DrawnBody::Billboard(Billboard::FACING),
            size: 0.1.into(),
            tint: Color::WHITE.into(),
            spin: default(),
            texture: None,
            blend: Blend::Additive,
            trail: None,
            soft_edges: SoftEdges(0.0),
            lit: None,
            fog: None,
            sort_bias: SortBias(0.0),
            alignment: default(),
        }
    }
}

impl Look {
    pub(super) fn check(&self) -> Result<(), SettingError> {
        self.body.check()?;
        self.size.0.check("`Size`")?;
        self.tint.0.check("`Tint`")?;
        self.spin.check()?;
        self.texture.iter().try_for_each(ParticleTexture::check)?;
        self.blend.check()?;
        self.trail.iter().try_for_each(Trail::check)?;
        amount("`SoftEdges`", self.soft_edges.0)?;
        signed("`SortBias`", self.sort_bias.0)?;
        self.lit.map_or(Ok(()), Lit::check)
    }

    /// Whether what is drawn turns with its emitter. In a planar effect, a billboard that faces the camera is a sprite.
    pub fn turns(&self, is_planar: bool) -> bool {
        self.alignment == Alignment::Emitter
            && match &self.body {
                DrawnBody::Billboard(Billboard { facing: Facing::Camera, aspect }) => {
                    is_planar && (self.texture.is_some() || *aspect != 1.0)
                }
                DrawnBody::Billboard(Billboard { facing: Facing::Stretched(_), .. })
                | DrawnBody::Invisible => false,
                DrawnBody::Billboard(_) | DrawnBody::Mesh(_) => true,
            }
    }

    /// Whether anything is drawn.
    pub fn is_visible(&self) -> bool {
        self.body != DrawnBody::Invisible || self.trail.is_some()
    }

    /// Whether what is drawn points along the velocity.
    pub fn follows_velocity(&self) -> bool {
        matches!(
            self.body,
            DrawnBody::Billboard(Billboard { facing: Facing::Stretched(_), .. })
                | DrawnBody::Mesh(ParticleMesh { follows_velocity: true, .. })
        )
    }

    /// Whether particles fade where they meet the opaque scene.
    pub fn is_soft(&self) -> bool {
        self.soft_edges.0 > 0.0 && !self.blend.is_solid()
    }
}

/// The width of a particle in world units, or the scale of its mesh: 0.1 by default.
///
/// It takes a number, a range or a [`Varying`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let fixed = Size(0.1);
/// let random = Size(0.1..0.3);
/// let shrinking = Size(Varying::over_life([(0.0, 0.3), (1.0, 0.0)]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size<V>(pub V);

/// The colour of a particle, which multiplies its texture: white by default.
///
/// It takes a colour or a [`VaryingColor`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let glowing = Tint(LinearRgba::rgb(6.0, 2.0, 0.3));
/// let fading = Tint(VaryingColor::over_life([(0.0, LinearRgba::WHITE), (1.0, LinearRgba::NONE)]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tint<V>(pub V);
