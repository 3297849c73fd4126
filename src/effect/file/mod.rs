//! `.motes.ron` files.
//!
//! The format has types of its own, which build an effect through the public settings. So the
//! settings can change without changing what a stored file means. What is `pub` here is in `bevy_motes::file`.

// The forms of the settings.
mod any_value;
mod body;
mod children;
mod choices;
mod emission;
mod entries;
mod interaction;
mod look;
mod material;
mod motion;
mod shape;
mod texture;
mod v1;
mod values;
mod varying;

// Between a file and its text.
mod comments;
mod outline;
mod parse;
mod write;

// Between a file and an effect.
mod build;
mod check;
mod loader;
mod save;

pub use crate::setting::file::{Direction, Path, SaveError, Vector};
pub use comments::Comments;
pub(crate) use loader::{EffectLoader, SkippedAssets};
pub use parse::EffectFileError;
pub use v1::EffectFile;
pub use {
    body::*, children::*, choices::*, emission::*, entries::*, interaction::*, look::*,
    material::*, motion::*, shape::*, texture::*, values::*, varying::*,
};

const NEWEST_VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
/// The most effects that are written inline in one file, and the most that are within each other.
const MAX_INLINE: usize = 1_024;
const MAX_INLINE_DEPTH: usize = 8;
/// The limit of `ron`'s own count of levels, which is up to 8 for an inline effect and 24 for the deepest value.
const MAX_NESTING: usize = 8 * MAX_INLINE_DEPTH + 32;

fn ron_options() -> ron::Options {
    use ron::extensions::Extensions;
    ron::Options::default()
        .with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES)
}
