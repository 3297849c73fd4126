//! The asset loader of `.motes.ron` files.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use bevy::{
    asset::{AssetLoader, AsyncReadExt, LoadContext, io::Reader},
    prelude::*,
};

use super::{EffectFile, EffectFileError, MAX_BYTES};
use crate::{
    effect::Effect,
    setting::file::{Loader, Paths},
};

/// What the loader leaves unloaded. An app that has no assets of such a type does not draw them, and would log an error
/// for each.
#[derive(Resource, Clone, Default)]
pub(crate) struct SkippedAssets {
    textures: Arc<AtomicBool>,
    materials: Arc<AtomicBool>,
}

impl SkippedAssets {
    pub fn skip_textures(&self) {
        self.textures.store(true, Relaxed);
    }

    #[cfg(feature = "pbr")]
    pub fn skip_materials(&self) {
        self.materials.store(true, Relaxed);
    }
}

#[derive(TypePath)]
pub(crate) struct EffectLoader(SkippedAssets);

impl FromWorld for EffectLoader {
    fn from_world(world: &mut World) -> Self {
        Self(world.get_resource_or_init::<SkippedAssets>().clone())
    }
}

impl AssetLoader for EffectLoader {
    type Asset = Effect;
    type Settings = ();
    type Error = EffectFileError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        (): &(),
        context: &mut LoadContext<'_>,
    ) -> Result<Effect, EffectFileError> {
        let name = context.path().to_string();
        let mut bytes = Vec::new();
        let read = reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).await;
        read.map_err(|error| EffectFileError::new(&name, (1, 1), error))?;
        let paths = &mut Paths {
            loader: Loader::Context(context),
            skips_textures: self.0.textures.load(Relaxed),
            skips_materials: self.0.materials.load(Relaxed),
        };
        let add = &mut |paths: &mut Paths, label: String, child: Effect| match &mut paths.loader {
            Loader::Context(context) => context.add_labeled_asset(label, child),
            _ => Handle::default(),
        };
        Ok(EffectFile::parse(&name, &bytes)?.build("", paths, add))
    }

    fn extensions(&self) -> &[&str] {
        &["motes.ron"]
    }
}
