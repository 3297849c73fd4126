//! Settings for how particles look.

mod body;
mod form;
mod light;
mod liquid;
mod material;
mod ribbon;
mod shading;
mod texture;
mod trail;

use bevy::prelude::*;

use super::varying::{Varying, VaryingColor};
use crate::setting::check::{SettingError, amount, require, signed};
pub use body::{Alignment, Billboard, Invisible, ParticleMesh, Spin};
pub(crate) use body::{DrawnBody, Facing};
pub use form::{Flip, Pivot, PixelSnap, SizeByAxis, SizeInPixels, SpinByAxis};
pub use light::{CastShadows, ParticleLight};
pub use liquid::LiquidSurface;
pub(crate) use material::StandardSurface;
pub use material::{Emissive, NormalMap, ParticleMaterial};
pub use ribbon::{Beam, Ribbon};
pub use shading::{Blend, Fog, Lit, NearFade, SoftEdges, SortBias};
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
    #[reflect(default)]
    pub size_by_axis: Option<SizeByAxis>,
    #[reflect(default)]
    pub spin_by_axis: Option<SpinByAxis>,
    #[reflect(default)]
    pub pivot: Pivot,
    #[reflect(default)]
    pub flip: Flip,
    #[reflect(default)]
    pub size_in_pixels: Option<SizeInPixels>,
    #[reflect(default)]
    pub pixel_snap: Option<PixelSnap>,
    #[reflect(default)]
    pub near_fade: Option<NearFade>,
    #[reflect(default)]
    pub normal_map: Option<NormalMap>,
    #[reflect(default)]
    pub emissive: Option<Emissive>,
    #[reflect(default)]
    pub material: Option<ParticleMaterial>,
    #[reflect(default)]
    pub cast_shadows: CastShadows,
    #[reflect(default)]
    pub light: Option<ParticleLight>,
    /// It is there once the `StandardMaterial` of a mesh has been taken in.
    #[reflect(ignore)]
    pub standard: Option<StandardSurface>,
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
            size_by_axis: None,
            spin_by_axis: None,
            pivot: default(),
            flip: default(),
            size_in_pixels: None,
            pixel_snap: None,
            near_fade: None,
            normal_map: None,
            emissive: None,
            material: None,
            cast_shadows: default(),
            light: None,
            standard: None,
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
        self.size_by_axis.iter().try_for_each(SizeByAxis::check)?;
        self.spin_by_axis.map_or(Ok(()), SpinByAxis::check)?;
        self.pivot.check()?;
        self.flip.check()?;
        self.pixel_snap.map_or(Ok(()), PixelSnap::check)?;
        self.near_fade.map_or(Ok(()), NearFade::check)?;
        self.emissive.iter().try_for_each(|emissive| emissive.color.0.check("`Emissive`"))?;
        self.material.iter().try_for_each(ParticleMaterial::check)?;
        self.light.map_or(Ok(()), ParticleLight::check)?;
        self.lit.map_or(Ok(()), Lit::check)
    }

    /// Refuses the settings that can have no effect beside the others.
    pub(super) fn check_together(&self) -> Result<(), SettingError> {
        let is_set = format_args!("set");
        self.liquid().map_or(Ok(()), |_| LiquidSurface::check_beside(self))?;
        require(
            self.normal_map.is_none() || self.lit.is_some(),
            "`NormalMap`",
            is_set,
            "in an effect that is `Lit`",
        )?;
        let has_axes = matches!(self.body, DrawnBody::Billboard(_) | DrawnBody::Mesh(_));
        [
            ("`SizeByAxis`", self.size_by_axis.is_some()),
            ("`SpinByAxis`", self.spin_by_axis.is_some()),
            ("`Pivot`", self.pivot != default()),
            ("`PixelSnap`", self.pixel_snap.is_some()),
        ]
        .into_iter()
        .try_for_each(|(setting, is_used)| {
            require(has_axes || !is_used, setting, is_set, "in an effect of billboards or meshes")
        })
    }

    /// Whether it has any of the settings that change the form of each particle, which few looks have.
    pub fn is_formed(&self) -> bool {
        self.size_by_axis.is_some()
            || self.spin_by_axis.is_some()
            || self.pivot != default()
            || self.flip != default()
            || self.size_in_pixels.is_some()
            || self.pixel_snap.is_some()
            || self.near_fade.is_some()
            || self.standard.as_ref().is_some_and(|surface| surface.uv_transform != default())
    }

    pub fn casts_shadows(&self) -> bool {
        self.blend.is_solid() && self.cast_shadows.0 && self.size_in_pixels.is_none()
    }

    pub fn ribbon(&self) -> Option<Ribbon> {
        if let DrawnBody::Ribbon(ribbon) = self.body { Some(ribbon) } else { None }
    }

    pub fn beam(&self) -> Option<Beam> {
        if let DrawnBody::Beam(beam) = self.body { Some(beam) } else { None }
    }

    pub fn liquid(&self) -> Option<LiquidSurface> {
        if let DrawnBody::Liquid(liquid) = self.body { Some(liquid) } else { None }
    }

    /// Whether it draws a ribbon or beams.
    pub fn has_strips(&self) -> bool {
        matches!(self.body, DrawnBody::Ribbon(_) | DrawnBody::Beam(_))
    }

    /// The length after which the texture of its ribbon or beams repeats.
    pub fn tile(&self) -> Option<f32> {
        self.ribbon().and_then(|ribbon| ribbon.tile).or(self.beam().and_then(|beam| beam.tile))
    }

    /// Its maps of normals, of emissive light, of metal and roughness, and of occlusion.
    pub fn maps(&self) -> [Option<&Handle<Image>>; 4] {
        let standard = self.standard.as_ref();
        [
            self.normal_map.as_ref().map(|map| &map.0),
            self.emissive.as_ref().and_then(|emissive| emissive.image.as_ref()),
            standard.and_then(|surface| surface.metallic_roughness.as_ref()),
            standard.and_then(|surface| surface.occlusion.as_ref()),
        ]
    }

    /// All the images that are drawn.
    pub fn images(&self) -> impl Iterator<Item = &Handle<Image>> {
        let textures = [
            self.texture.as_ref().map(|texture| &texture.image),
            self.trail.as_ref().and_then(|trail| trail.image.as_ref()),
        ];
        let of_material = self.material.iter().flat_map(|material| &material.textures.0);
        textures.into_iter().chain(self.maps()).flatten().chain(of_material.map(|(_, image)| image))
    }

    /// Whether what is drawn turns with its emitter. In a planar effect, a billboard that faces the camera is a sprite.
    pub fn turns(&self, is_planar: bool) -> bool {
        self.alignment == Alignment::Emitter
            && match &self.body {
                DrawnBody::Ribbon(ribbon) => ribbon.axis.is_some(),
                DrawnBody::Beam(_) => true,
                DrawnBody::Billboard(Billboard { facing: Facing::Camera, aspect }) => {
                    is_planar
                        && (self.texture.is_some()
                            || *aspect != 1.0
                            || self.is_formed()
                            || self.material.is_some())
                }
                DrawnBody::Billboard(Billboard { facing: Facing::Stretched(_), .. })
                | DrawnBody::Liquid(_)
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
