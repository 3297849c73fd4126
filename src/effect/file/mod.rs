//! `.motes.ron` files.
//!
//! The format has types of its own, which build an effect through the public settings. So the
//! settings can change without changing what a stored file means.

mod cost;
mod emission;
mod interaction;
mod look;
mod macros;
mod motion;
mod v1;
mod values;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use bevy::{
    asset::{AssetLoader, AsyncReadExt, LoadContext, io::Reader},
    prelude::*,
};
use ron::extensions::Extensions;
use serde::{Deserialize, Deserializer, de::Error as _};
use thiserror::Error;

use super::Effect;
use crate::setting::file::Paths;

const NEWEST_VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
const MAX_NESTING: usize = 32;

/// Why an effect file cannot be read.
#[derive(Error, Clone, Debug, PartialEq, Eq)]
#[error("{file}:{line}:{column}: {cause}")]
pub struct EffectFileError {
    file: String,
    line: usize,
    column: usize,
    cause: String,
}

impl EffectFileError {
    /// The file's asset path.
    pub fn path(&self) -> &std::path::Path {
        self.file.as_ref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column in that line, counted from 1.
    pub fn column(&self) -> usize {
        self.column
    }
}

/// A value in a file that becomes one or more settings of an effect.
trait FileSetting {
    fn add_to(&self, effect: Effect, paths: &mut Paths) -> Effect;
}

/// A setting that is checked as soon as it is read, so that the parser can say where a bad value is.
struct Checked<S>(S);

impl<'de, S: FileSetting + Deserialize<'de>> Deserialize<'de> for Checked<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let setting = S::deserialize(deserializer)?;
        setting
            .add_to(Effect::new(1), &mut Paths::default())
            .check_each()
            .map_err(D::Error::custom)?;
        Ok(Self(setting))
    }
}

/// The file's version number, which fails to parse unless this crate can read that version.
#[derive(Deserialize)]
#[serde(try_from = "u32")]
struct Version;

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            1..=NEWEST_VERSION => Ok(Self),
            0 => Err("versions start at 1".into()),
            _ => Err(format!(
                "the file has version {version}, but this bevy_motes reads up to {NEWEST_VERSION}; update the crate"
            )),
        }
    }
}

/// The version alone. It is read first, since a newer file's other fields may mean nothing here.
#[derive(Deserialize)]
#[serde(rename = "Effect")]
struct Header {
    #[expect(dead_code, reason = "reading it checks it")]
    version: Option<Version>,
}

fn describe(error: &ron::Error) -> String {
    match error {
        ron::Error::SuggestRawIdentifier(found) => format!(
            "expected a name, but found `{found}`; name each value, as in `Sphere(radius: 1)`"
        ),
        other => other.to_string(),
    }
}

fn parse(file: &str, bytes: &[u8], paths: &mut Paths) -> Result<Effect, EffectFileError> {
    let at =
        |line, column, cause: String| EffectFileError { file: file.into(), line, column, cause };
    if bytes.len() as u64 > MAX_BYTES {
        return Err(at(1, 1, "it is larger than the limit of 1 MiB".into()));
    }
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let text = &*text;
    if is_damaged {
        let mut lines = text.lines();
        let line = lines.position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0);
        return Err(at(line + 1, 1, "it is not UTF-8 or UTF-16; save it as UTF-8".into()));
    }
    let options = ron::Options::default()
        .with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES)
        .with_recursion_limit(MAX_NESTING);
    let located = |error: ron::error::SpannedError| {
        at(error.span.end.line, error.span.end.col, describe(&error.code))
    };
    if let Err(error @ ron::error::SpannedError { code: ron::Error::Message(_), .. }) =
        options.from_str::<Header>(text)
    {
        return Err(located(error));
    }
    let effect = options
        .from_str::<v1::File>(text)
        .map_err(located)?
        .add_to(Effect::new(v1::DEFAULT_CAPACITY), paths);
    // Settings that contradict each other have no single position in the file.
    effect.check().map_err(|error| at(1, 1, error.to_string()))?;
    Ok(effect)
}

impl Effect {
    /// Checks the contents of a `.motes.ron` file, for tools. `file` names it in errors.
    ///
    /// # Errors
    /// As the asset loader would give: bad syntax, an unknown field, a bad value or a newer version.
    pub fn check_file(file: &str, bytes: &[u8]) -> Result<(), EffectFileError> {
        parse(file, bytes, &mut Paths::default()).map(drop)
    }
}

/// Whether the loader leaves textures unloaded. It is set in an app that has no `Image` assets, which draws nothing
/// and would log an error for each texture.
#[derive(Resource, Clone, Default)]
pub(crate) struct SkipsTextures(pub Arc<AtomicBool>);

#[derive(TypePath)]
pub(crate) struct EffectLoader(SkipsTextures);

impl FromWorld for EffectLoader {
    fn from_world(world: &mut World) -> Self {
        Self(world.get_resource_or_init::<SkipsTextures>().clone())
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
        let file = context.path().to_string();
        let mut bytes = Vec::new();
        let unreadable = |error: std::io::Error| EffectFileError {
            file: file.clone(),
            line: 1,
            column: 1,
            cause: error.to_string(),
        };
        reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).await.map_err(unreadable)?;
        parse(
            &file,
            &bytes,
            &mut Paths { context: Some(context), skips_textures: self.0.0.load(Relaxed) },
        )
    }

    fn extensions(&self) -> &[&str] {
        &["motes.ron"]
    }
}
