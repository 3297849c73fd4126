//! What a particle's surface is made of: users' own WGSL, and maps beside the texture.

use bevy::{math::Affine2, prelude::*};

use crate::{
    effect::{
        parameter::{NamedParams, Param},
        textures::NamedTextures,
        varying::VaryingColor,
    },
    setting::check::SettingError,
};

/// A WGSL file whose functions `vertex` and `fragment` shape and colour what is drawn, on both backends.
///
/// `docs/materials.md` describes them. Sorting, curves, flipbooks, light, fog and shadows work as without one. A broken
/// file is reported, and the last good one is drawn.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// # let (shader, noise) = (Handle::<Shader>::default(), Handle::<Image>::default());
/// let ashes = Effect::new(100).with(ParticleMaterial::new(shader).texture("noise", noise).param("edge", 0.1));
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct ParticleMaterial {
    pub(crate) shader: Handle<Shader>,
    pub(crate) params: NamedParams,
    pub(crate) textures: NamedTextures,
}

impl ParticleMaterial {
    /// The functions of this file, with no parameters and no textures yet.
    pub fn new(shader: Handle<Shader>) -> Self {
        Self { shader, params: default(), textures: default() }
    }

    /// Sets a field of the file's struct `Params`. Each needs a value, or a [`Parameter`](crate::Parameter) of its name.
    #[must_use]
    pub fn param(mut self, name: &str, value: impl Into<Param>) -> Self {
        self.params.set(name, value.into());
        self
    }

    /// Gives an image to the functions that take a `texture_2d<f32>` of this name. There can be 4.
    #[must_use]
    pub fn texture(mut self, name: &str, image: Handle<Image>) -> Self {
        self.textures.set(name, image);
        self
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        self.textures.check("the number of textures of `ParticleMaterial`")?;
        self.params.check("a parameter of `ParticleMaterial`")
    }
}

/// A map of normals in tangent space for [`Lit`](crate::Lit) particles, with green pointing up as in glTF.
///
/// It has the frames of the [`ParticleTexture`](crate::ParticleTexture). A mesh needs no tangents for it, and the image
/// may be loaded as sRGB or as linear.
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct NormalMap(pub Handle<Image>);

/// Light that particles give off, which is added to their colour after lighting. It lights nothing else.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// # let cracks = Handle::<Image>::default();
/// let cooling = VaryingColor::over_life([(0.0, LinearRgba::rgb(8.0, 2.0, 0.2)), (0.6, LinearRgba::BLACK)]);
/// let lava = Effect::new(100).with(Lit::SOLID).with(Emissive::new(cooling).map(cracks));
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct Emissive {
    pub(crate) color: VaryingColor,
    pub(crate) image: Option<Handle<Image>>,
}

impl Emissive {
    /// It takes a colour or a [`VaryingColor`].
    pub fn new(color: impl Into<VaryingColor>) -> Self {
        Self { color: color.into(), image: None }
    }

    /// Multiplies it by an image, which has the frames of the [`ParticleTexture`](crate::ParticleTexture).
    #[must_use]
    pub fn map(self, image: Handle<Image>) -> Self {
        Self { image: Some(image), ..self }
    }
}

/// What a `StandardMaterial` gives a look, besides what settings can say.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StandardSurface {
    pub reflectance: f32,
    pub metallic_roughness: Option<Handle<Image>>,
    pub occlusion: Option<Handle<Image>>,
    pub uv_transform: Affine2,
    pub flips_normal_y: bool,
    pub emissive_exposure_weight: f32,
}
