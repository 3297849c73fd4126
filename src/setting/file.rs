//! What the forms of settings in a `.motes.ron` file share: asset paths, vectors, and a way to declare a form.

use bevy::{
    asset::{AssetPath, LoadContext, io::AssetSourceId},
    math::DVec3,
    prelude::*,
};
use serde::{Deserialize, Serialize};
use thiserror::Error;

use super::decimal::{is_long, rounded};

/// Declares structs of a file. A field that must be written has a value for `Default`. Those after `optional:` are
/// left out of the text while they are `None`, `false` or empty.
macro_rules! forms {
    ($(
        $(#[$docs:meta])+
        $name:ident {
            $($(#[$required_docs:meta])+ $required:ident: $required_type:ty = $start:expr,)*
            $(optional: $($(#[$optional_docs:meta])+ $optional:ident: $optional_type:ty,)+)?
        }
    )*) => {$(
        $(#[$docs])+
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$required_docs])+ pub $required: $required_type,)*
            $($(
                $(#[$optional_docs])+
                #[serde(default, skip_serializing_if = "crate::setting::file::is_absent")]
                pub $optional: $optional_type,
            )+)?
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($required: $start,)* $($($optional: Default::default(),)+)? }
            }
        }
    )*};
}
pub(crate) use forms;

pub(crate) fn is_absent<T: Default + PartialEq>(field: &T) -> bool {
    *field == T::default()
}

/// The value for an optional field, which is none if leaving it out means the same.
pub(crate) fn unless<T: PartialEq>(value: T, usual: T) -> Option<T> {
    (value != usual).then_some(value)
}

/// A part of an effect cannot be saved.
#[derive(Error, Clone, Debug, PartialEq, Eq)]
#[error("{part} {cause}")]
pub struct SaveError {
    part: String,
    cause: String,
}

impl SaveError {
    pub(crate) fn new(part: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { part: part.into(), cause: cause.into() }
    }

    /// Says which layer or sub-emitter the part belongs to.
    pub(crate) fn within(self, owner: &str) -> Self {
        Self { part: format!("{} of {owner}", self.part), ..self }
    }

    /// Which part, in words, such as "the texture of layer 2". Layers and sub-emitters count from 0.
    pub fn part(&self) -> &str {
        &self.part
    }
}

/// Turns the paths in a file into handles.
#[derive(Default)]
pub(crate) struct Paths<'a, 'b> {
    pub loader: Loader<'a, 'b>,
    /// Textures get placeholders, because the app has no `Image` assets.
    pub skips_textures: bool,
    /// The materials of meshes are left out, because the app has no `StandardMaterial` assets.
    #[cfg_attr(not(feature = "pbr"), expect(dead_code, reason = "no material is ever loaded"))]
    pub skips_materials: bool,
}

/// What loads the assets that a file names.
#[derive(Default)]
pub(crate) enum Loader<'a, 'b> {
    /// Nothing does, and all handles are placeholders.
    #[default]
    None,
    Context(&'a mut LoadContext<'b>),
    /// With the source of the paths that name none.
    Server(&'a AssetServer, AssetSourceId<'static>),
}

impl Paths<'_, '_> {
    pub fn texture(&mut self, path: &Path) -> Handle<Image> {
        if self.skips_textures { Handle::default() } else { self.load(path) }
    }

    #[cfg(feature = "pbr")]
    pub fn material(&mut self, path: &Path) -> Option<UntypedHandle> {
        (!self.skips_materials).then(|| self.load::<StandardMaterial>(path).untyped())
    }

    #[cfg(not(feature = "pbr"))]
    pub fn material(&mut self, _: &Path) -> Option<UntypedHandle> {
        None
    }

    /// Loads an asset that the file does not depend on, and which may therefore name the file in turn.
    pub fn load_apart<A: Asset>(&mut self, path: &Path) -> Handle<A> {
        match &self.loader {
            Loader::Context(context) => {
                Paths { loader: Loader::Context(&mut context.begin_labeled_asset()), ..*self }
                    .load(path)
            }
            _ => self.load(path),
        }
    }

    pub fn load<A: Asset>(&mut self, Path(text): &Path) -> Handle<A> {
        let Ok(path) = AssetPath::try_parse(text).map(AssetPath::into_owned) else {
            return Handle::default();
        };
        let within = |source: &AssetSourceId| match path.source() {
            AssetSourceId::Default => path.clone().with_source(source.clone_owned()),
            AssetSourceId::Name(_) => path.clone(),
        };
        match &mut self.loader {
            Loader::None => Handle::default(),
            Loader::Context(context) => context.load(within(context.path().source())),
            Loader::Server(server, source) => server.load(within(source)),
        }
    }
}

/// An asset path, from the root of the file's asset source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Path(pub String);

impl Path {
    fn checked(text: String) -> Result<Self, String> {
        match AssetPath::try_parse(&text) {
            Ok(path) if path.path().file_name().is_some() && !path.is_unapproved() => {
                Ok(Self(text))
            }
            _ => Err(format!(
                "{text:?} is no path within the asset folder; write it like \"textures/smoke.png\""
            )),
        }
    }

    /// Saves the path of a handle. `part` says in an error what the asset is for.
    pub(crate) fn of(path: Option<&AssetPath>, part: &str) -> Result<Self, SaveError> {
        let path =
            path.ok_or_else(|| SaveError::new(part, "has no asset path; load it from a file"))?;
        Self::checked(path.to_string())
            .map_err(|cause| SaveError::new(part, format!("cannot be saved: {cause}")))
    }
}

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::checked(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl From<&str> for Path {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

/// A vector, written as `(x, y, z)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vector(pub f32, pub f32, pub f32);

impl Vector {
    /// As Bevy's type.
    pub fn get(self) -> Vec3 {
        Vec3::new(self.0, self.1, self.2)
    }

    /// The value for an optional field that is zero by default.
    pub(crate) fn unless_zero(vector: Vec3) -> Option<Self> {
        unless(vector, Vec3::ZERO).map(Self::from)
    }
}

impl From<Vec3> for Vector {
    fn from(vector: Vec3) -> Self {
        Self(vector.x, vector.y, vector.z)
    }
}

/// A direction, written as a vector of any length but 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "WideVector", rename = "Vector")]
pub struct Direction(pub f64, pub f64, pub f64);

#[derive(Deserialize)]
#[serde(rename = "Vector")]
struct WideVector(f64, f64, f64);

impl TryFrom<WideVector> for Direction {
    type Error = &'static str;

    fn try_from(WideVector(x, y, z): WideVector) -> Result<Self, Self::Error> {
        let direction = Self(x, y, z);
        direction.get().map(|_| direction).ok_or("a direction must be finite and not (0, 0, 0)")
    }
}

impl Direction {
    /// As Bevy's type, unless it is zero or not finite.
    pub fn get(self) -> Option<Dir3> {
        let wide = DVec3::new(self.0, self.1, self.2);
        let vector = wide.as_vec3();
        // Normalising a unit vector again may change its last digit.
        if vector.is_normalized() && wide.to_array().into_iter().any(is_long) {
            return Some(Dir3::new_unchecked(vector));
        }
        Dir3::new(vector).ok()
    }

    /// Reads an optional field that is +Y by default.
    pub(crate) fn or_up(field: Option<Self>) -> Dir3 {
        field.and_then(Self::get).unwrap_or(Dir3::Y)
    }

    /// The value for an optional field that is +Y by default.
    pub(crate) fn unless_up(unit: Vec3) -> Option<Self> {
        unless(unit, Vec3::Y).map(Self::of)
    }

    /// The shortest numbers that read back as this unit vector, such as `(1, 2, 0)`.
    pub(crate) fn of(unit: Vec3) -> Self {
        let wide = unit.as_dvec3();
        let sizes = wide.abs().to_array().into_iter().filter(|&size| size > 0.0);
        let scales = [1.0, wide.abs().max_element(), sizes.fold(1.0, f64::min)];
        let with = |digits| scales.map(|scale| (wide / scale).map(|part| rounded(part, digits)));
        (1..=8)
            .flat_map(with)
            .map(|short| Self(short.x, short.y, short.z))
            .find(|short| short.get().is_some_and(|found| *found == unit))
            .unwrap_or(Self(wide.x, wide.y, wide.z))
    }
}

/// Along +Y.
impl Default for Direction {
    fn default() -> Self {
        Self(0.0, 1.0, 0.0)
    }
}

impl From<Dir3> for Direction {
    fn from(direction: Dir3) -> Self {
        Self::of(*direction)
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
