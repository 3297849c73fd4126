//! How particles meet the scene: blending, soft edges, lights and fog.

use bevy::prelude::*;

use crate::setting::check::{SettingError, amount, require};

/// How particles combine with what is behind them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
#[non_exhaustive]
pub enum Blend {
    /// Their light, times their alpha, is added. This is the default, and needs no sorting.
    #[default]
    Additive,
    /// They cover by their alpha, and are sorted by depth for each view.
    Alpha,
    /// As `Alpha`, but the colour is not multiplied by alpha, so one effect can both glow and cover.
    Premultiplied,
    /// Opaque where their alpha is at least this, and absent elsewhere.
    Mask(f32),
    /// They hide all that is behind them.
    Opaque,
    /// What is behind is multiplied by their colour, as far as their alpha goes. It needs no sorting.
    Multiply,
}

impl Blend {
    pub(crate) fn needs_sorting(self) -> bool {
        matches!(self, Self::Alpha | Self::Premultiplied)
    }

    pub(crate) fn is_solid(self) -> bool {
        matches!(self, Self::Mask(_) | Self::Opaque)
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        match self {
            Self::Mask(cutoff) => require(
                (0.0..=1.0).contains(&cutoff),
                "the cutoff of `Blend::Mask`",
                cutoff,
                "from 0 to 1",
            ),
            _ => Ok(()),
        }
    }
}

/// Fades particles within this distance of the opaque scene behind them, in 3D.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
pub struct SoftEdges(pub f32);

/// Fades particles out as they come near the camera, so that none fills the picture. Solid ones shrink instead.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let snow = Effect::new(5_000).with(NearFade { gone: 0.5, whole: 2.0 });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct NearFade {
    /// Nothing is drawn of a particle that is less than this far in front of the camera.
    pub gone: f32,
    /// From this distance on it is drawn in full.
    pub whole: f32,
}

impl NearFade {
    pub(super) fn check(self) -> Result<(), SettingError> {
        amount("the distance of `NearFade`", self.whole)?;
        require(
            (0.0..self.whole).contains(&self.gone),
            "`NearFade`",
            self.gone..self.whole,
            "from 0 on, and gone nearer than it is whole",
        )
    }
}

/// Lights particles with Bevy's lights and their shadows, in 3D. It needs the cargo feature `pbr`.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let rubble = Effect::new(500).with(Blend::Opaque).with(Lit::SOLID.roughness(0.8));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
pub struct Lit {
    pub(crate) translucency: f32,
    pub(crate) roughness: f32,
    #[reflect(default)]
    pub(crate) metallic: f32,
}

impl Lit {
    /// Light from behind comes through, as in smoke.
    pub const SMOKE: Self = Self { translucency: 0.5, roughness: 1.0, metallic: 0.0 };
    /// Only the side that faces a light is lit, as on debris.
    pub const SOLID: Self = Self { translucency: 0.0, roughness: 0.7, metallic: 0.0 };

    /// The share of light, from 0 to 1, that passes through.
    #[must_use]
    pub const fn translucency(mut self, share: f32) -> Self {
        self.translucency = share;
        self
    }

    /// From 0 for a sharp gloss to 1 for none.
    #[must_use]
    pub const fn roughness(mut self, roughness: f32) -> Self {
        self.roughness = roughness;
        self
    }

    /// From 0, the default, to 1 for a metal, whose reflections have its colour.
    #[must_use]
    pub const fn metallic(mut self, metallic: f32) -> Self {
        self.metallic = metallic;
        self
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        [
            ("the translucency of `Lit`", self.translucency),
            ("the roughness of `Lit`", self.roughness),
            ("the metallic share of `Lit`", self.metallic),
        ]
        .into_iter()
        .try_for_each(|(setting, value)| {
            require((0.0..=1.0).contains(&value), setting, value, "from 0 to 1")
        })
    }
}

/// Whether a 3D camera's `DistanceFog` applies, which by default it does. It needs the cargo feature `pbr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
pub struct Fog(pub bool);

/// Draws an effect as if it were this much nearer to the camera, among all that is transparent: 0 by default.
///
/// It settles the order of things in the same place, such as the flames and the smoke of one fire.
/// [`Emitter::sort_bias`](crate::Emitter::sort_bias) and [`Burst::with_sort_bias`](crate::Burst::with_sort_bias)
/// add to it.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let flames = Effect::new(100).with(SortBias(0.5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct SortBias(pub f32);
