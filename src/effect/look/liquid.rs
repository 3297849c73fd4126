//! The surface of a liquid, drawn around all its drops together.

use bevy::prelude::*;

use super::{Blend, Look};
use crate::setting::check::{SettingError, positive, require};

/// Draws the particles as one liquid, in place of a [`Billboard`](crate::Billboard) for each.
///
/// A 3D camera sees a smooth, lit surface that refracts, and whose colour deepens with the liquid behind it. A 2D camera
/// sees blobs that merge. The [`Tint`](crate::Tint) multiplies its colour, a drop shrinks as the tint's alpha falls, and
/// [`Emissive`](crate::Emissive) makes it glow.
///
/// The [`Size`](crate::Size) is the side of the cube, or in 2D the square, of liquid that each drop stands for. With
/// [`Fluid`](crate::Fluid) the largest size is scaled to the spacing, so none need be given.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let drops = Effect::new(50_000).with(Fluid::new(0.05));
/// let water = drops.clone().with(LiquidSurface::WATER);
/// let slime = drops.clone().with(LiquidSurface::WATER.cloudiness(0.6).foam(0.0)).with(Tint(Color::srgb(0.8, 1.0, 0.2)));
/// let blood = drops.with(LiquidSurface::OPAQUE).with(Tint(Color::srgb(0.4, 0.0, 0.0)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct LiquidSurface {
    pub(crate) color: LinearRgba,
    pub(crate) depth: Option<f32>,
    pub(crate) cloudiness: f32,
    pub(crate) roughness: f32,
    pub(crate) ior: f32,
    pub(crate) foam: f32,
}

impl Default for LiquidSurface {
    fn default() -> Self {
        Self::WATER
    }
}

impl LiquidSurface {
    /// Nearly clear, blue where it is deep, and white where it splashes. This is the default.
    pub const WATER: Self = Self {
        color: LinearRgba::rgb(0.45, 0.8, 0.9),
        depth: None,
        cloudiness: 0.06,
        roughness: 0.15,
        ior: 1.33,
        foam: 1.0,
    };
    /// White and glossy, and nothing shows through. With a `Tint` it is paint, mud, blood or lava.
    pub const OPAQUE: Self =
        Self { color: LinearRgba::WHITE, cloudiness: 1.0, foam: 0.0, ..Self::WATER };

    /// The colour that white light has after passing through the [`depth`](Self::depth) of it. Its alpha is not used.
    #[must_use]
    pub fn color(self, color: impl Into<Color>) -> Self {
        Self { color: color.into().to_linear().with_alpha(1.0), ..self }
    }

    /// The distance over which its colour and its cloudiness build up, in 3D: five drops by default.
    #[must_use]
    pub const fn depth(self, distance: f32) -> Self {
        Self { depth: Some(distance), ..self }
    }

    /// From 0 for a clear liquid to 1 for an opaque one. At 0.5, its [`depth`](Self::depth) hides 63% of what is behind.
    #[must_use]
    pub const fn cloudiness(self, cloudiness: f32) -> Self {
        Self { cloudiness, ..self }
    }

    /// From 0 for a sharp gloss to 1 for none: 0.15 by default.
    #[must_use]
    pub const fn roughness(self, roughness: f32) -> Self {
        Self { roughness, ..self }
    }

    /// The index of refraction, from 1 to 3, which also says how much it reflects: 1.33 by default.
    #[must_use]
    pub const fn ior(self, ior: f32) -> Self {
        Self { ior, ..self }
    }

    /// From 0 to 1, how white it turns where it is broken up into spray, in 3D.
    #[must_use]
    pub const fn foam(self, foam: f32) -> Self {
        Self { foam, ..self }
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        let color = self.color.to_f32_array_no_alpha();
        let is_share = |value: f32| (0.0..=1.0).contains(&value);
        require(
            // White from another colour space may be a little above 1.
            color.iter().all(|part| (0.0..=1.001).contains(part)),
            "the colour of `LiquidSurface`",
            color,
            "from 0 to 1 in each part; use `Emissive` for a glow",
        )?;
        self.depth.map_or(Ok(()), |depth| positive("the depth of `LiquidSurface`", depth))?;
        [
            ("the cloudiness of `LiquidSurface`", self.cloudiness),
            ("the roughness of `LiquidSurface`", self.roughness),
            ("the foam of `LiquidSurface`", self.foam),
        ]
        .into_iter()
        .try_for_each(|(setting, value)| require(is_share(value), setting, value, "from 0 to 1"))?;
        require(
            (1.0..=3.0).contains(&self.ior),
            "the index of refraction of `LiquidSurface`",
            self.ior,
            "from 1 to 3",
        )
    }

    /// Refuses the settings of a look that are for single particles, which a liquid does not show.
    pub(super) fn check_beside(look: &Look) -> Result<(), SettingError> {
        [
            ("`ParticleTexture`", look.texture.is_some()),
            ("`ParticleMaterial`", look.material.is_some()),
            ("the map of `Emissive`", look.emissive.iter().any(|own| own.image.is_some())),
            ("`Blend`", look.blend != Blend::default()),
            ("`Lit`", look.lit.is_some()),
            ("`Trail`", look.trail.is_some()),
            ("`SoftEdges`", look.is_soft()),
            ("`NearFade`", look.near_fade.is_some()),
            ("`SizeInPixels`", look.size_in_pixels.is_some()),
        ]
        .into_iter()
        .try_for_each(|(setting, is_set)| {
            require(
                !is_set,
                setting,
                format_args!("set"),
                "left out of an effect with `LiquidSurface`",
            )
        })
    }
}
