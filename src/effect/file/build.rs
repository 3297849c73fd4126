//! From a file to an effect.

use bevy::{asset::AssetPath, prelude::*};

use super::{EffectFile, EffectFileError, parse::UNNAMED, v1::DEFAULT_CAPACITY};
use crate::{
    effect::Effect,
    setting::file::{Loader, Paths},
};

/// Makes an asset of an inline effect, which has this label within its file.
pub(super) type AddInline<'a> = dyn FnMut(&mut Paths, String, Effect) -> Handle<Effect> + 'a;

impl EffectFile {
    /// Checks it and builds its effect. That starts to load its paths, and adds its inline effects to `effects`.
    ///
    /// # Errors
    /// As for [`check`](Self::check). Nothing is loaded or added then.
    pub fn to_effect(
        &self,
        server: &AssetServer,
        effects: &mut Assets<Effect>,
    ) -> Result<Effect, EffectFileError> {
        self.to_effect_as(UNNAMED, server, effects)
    }

    /// As [`to_effect`](Self::to_effect), for the file with the asset path `name`. Errors have that name, and paths that
    /// name no asset source start in the file's.
    ///
    /// # Errors
    /// As for [`check`](Self::check).
    pub fn to_effect_as(
        &self,
        name: &str,
        server: &AssetServer,
        effects: &mut Assets<Effect>,
    ) -> Result<Effect, EffectFileError> {
        // By way of the text, an edited file meets all the rules that a stored one does.
        let checked = Self::parse(name, self.to_ron().as_bytes())?;
        let source = AssetPath::try_parse(name).map(|path| path.source().clone_owned());
        let loader = Loader::Server(server, source.unwrap_or_default());
        let paths = &mut Paths { loader, ..default() };
        Ok(checked.build("", paths, &mut |_, _, child| effects.add(child)))
    }

    /// Builds a file that has been checked. The labels of its inline effects start with `prefix`.
    pub(super) fn build(&self, prefix: &str, paths: &mut Paths, add: &mut AddInline) -> Effect {
        let mut effect = self.build_alone(paths);
        for child in self.inline_children() {
            let (kind, handle) = match child.list {
                "effect_layers" => ("layer", &mut effect.effect_layers[child.index].effect),
                _ => ("sub", &mut effect.sub_emitters[child.index].effect),
            };
            let label = format!("{prefix}{kind}{}", child.index);
            let built = child.file.build(&format!("{label}/"), paths, add);
            *handle = add(paths, label, built);
        }
        effect
    }

    /// Builds it with placeholders for its inline effects.
    pub(super) fn build_alone(&self, paths: &mut Paths) -> Effect {
        let mut effect = Effect::new(DEFAULT_CAPACITY);
        self.settings().iter().for_each(|setting| (setting.add)(&mut effect, paths));
        effect
    }
}
