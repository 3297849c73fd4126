//! The settings of a file for what a particle's surface is made of.

use super::{Entries, Param, VaryingColor};
use crate::{
    ParticleMaterial,
    effect::textures::NamedTextures,
    setting::file::{Maybe, Path, Paths, SaveError, forms},
};

forms! {
    /// The form of [`Emissive`](crate::Emissive) in a file.
    Emissive {
        /// The light that particles give off.
        color: VaryingColor = VaryingColor::default(),
        optional:
        /// An image that multiplies it.
        map: Option<Path>,
    }

    /// The form of [`ParticleMaterial`] in a file.
    Material {
        /// Its WGSL file.
        shader: Path = Path::default(),
        optional:
        /// The values of the fields of its `Params`.
        params: Entries<String, Param>,
        /// Its images, by the names that its functions take them by.
        textures: Entries<String, Path>,
    }
}

impl Emissive {
    pub(super) fn build(&self, paths: &mut Paths) -> crate::Emissive {
        crate::Emissive::new(self.color.build())
            .maybe(self.map.as_ref().map(|path| paths.texture(path)), crate::Emissive::map)
    }

    pub(super) fn of(
        crate::Emissive { color, image }: &crate::Emissive,
    ) -> Result<Self, SaveError> {
        let map = image.as_ref().map(|image| Path::of(image.path(), "the emissive map"));
        Ok(Self { color: VaryingColor::of(color), map: map.transpose()? })
    }
}

impl Material {
    pub(super) fn build(&self, paths: &mut Paths) -> ParticleMaterial {
        ParticleMaterial {
            shader: paths.load(&self.shader),
            params: self.params.build(),
            textures: self.textures.build(paths),
        }
    }

    pub(super) fn of(material: &ParticleMaterial) -> Result<Self, SaveError> {
        let ParticleMaterial { shader, params, textures } = material;
        Ok(Self {
            shader: Path::of(shader.path(), "the shader of the material")?,
            params: Entries::of(params),
            textures: Entries::of_textures(textures, "the material")?,
        })
    }
}

impl Entries<String, Path> {
    pub(super) fn build(&self, paths: &mut Paths) -> NamedTextures {
        NamedTextures(
            self.0.iter().map(|(name, path)| (name.clone(), paths.texture(path))).collect(),
        )
    }

    /// `owner` says in an error whose they are.
    pub(super) fn of_textures(textures: &NamedTextures, owner: &str) -> Result<Self, SaveError> {
        let paths = textures.0.iter().map(|(name, image)| {
            Ok((name.clone(), Path::of(image.path(), &format!("the texture {name:?} of {owner}"))?))
        });
        paths.collect()
    }
}
