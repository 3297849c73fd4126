//! Shorthand for declaring the settings of a file.

/// Implements `FileSetting` from a closure-like `|setting, effect, paths|` that gives the effect with the setting added.
macro_rules! file_setting {
    ($name:ident, |$this:pat_param, $effect:pat_param, $paths:pat_param| $body:expr) => {
        impl super::FileSetting for $name {
            fn add_to(
                &self,
                $effect: crate::Effect,
                $paths: &mut crate::setting::file::Paths,
            ) -> crate::Effect {
                let $this = self;
                $body
            }
        }
    };
}

/// Declares settings that are written as one plain value, and become the public setting of the same name.
macro_rules! plain_settings {
    ($($name:ident($value:ty)),*) => {$(
        #[derive(serde::Deserialize)]
        #[serde(transparent)]
        pub(super) struct $name($value);
        file_setting!($name, |Self(value), effect, _| effect.with(crate::$name(*value)));
    )*};
}

pub(super) use {file_setting, plain_settings};
