//! The values of a `.motes.ron` file that settings in several folders share: asset paths and vectors.

use bevy::{
    asset::{AssetPath, LoadContext},
    prelude::*,
};
use serde::Deserialize;

/// Turns the paths in a file into handles. Without a context they are placeholders.
#[derive(Default)]
pub(crate) struct Paths<'a, 'b> {
    pub context: Option<&'a mut LoadContext<'b>>,
    /// Textures get placeholders too, because the app has no `Image` assets.
    pub skips_textures: bool,
}

/// An asset path, from the root of the file's asset source.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Path(AssetPath<'static>);

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match AssetPath::try_parse(&text) {
            Ok(path) if path.path().file_name().is_some() && !path.is_unapproved() => {
                Ok(Self(path.into_owned()))
            }
            _ => Err(format!(
                "{text:?} is no path within the asset folder; write it like \"textures/smoke.png\""
            )),
        }
    }
}

impl Paths<'_, '_> {
    pub fn texture(&mut self, path: &Path) -> Handle<Image> {
        if self.skips_textures { Handle::default() } else { self.load(path) }
    }

    pub fn load<A: Asset>(&mut self, Path(path): &Path) -> Handle<A> {
        self.context.as_mut().map_or_else(Handle::default, |context| {
            let has_source = path.source().as_str().is_some();
            let source =
                if has_source { path.source() } else { context.path().source() }.clone_owned();
            context.load(path.clone().with_source(source))
        })
    }
}

/// A vector, written as `(x, y, z)`.
#[derive(Clone, Copy, Default, Deserialize)]
pub(crate) struct Vector(f32, f32, f32);

impl Vector {
    pub fn get(self) -> Vec3 {
        Vec3::new(self.0, self.1, self.2)
    }
}

/// A direction, written as a vector of any length but 0.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Vector")]
pub(crate) struct Direction(pub Dir3);

impl TryFrom<Vector> for Direction {
    type Error = &'static str;

    fn try_from(vector: Vector) -> Result<Self, Self::Error> {
        Dir3::new(vector.get())
            .map(Self)
            .map_err(|_| "a direction must be finite and not (0, 0, 0)")
    }
}

/// Applies a builder method if the file has its field.
pub(crate) trait Maybe: Sized {
    fn maybe<T>(self, field: Option<T>, method: impl FnOnce(Self, T) -> Self) -> Self {
        match field {
            Some(value) => method(self, value),
            None => self,
        }
    }

    /// Applies a builder method if the file has set its flag.
    fn when(self, flag: bool, method: impl FnOnce(Self) -> Self) -> Self {
        if flag { method(self) } else { self }
    }
}

impl<T> Maybe for T {}
