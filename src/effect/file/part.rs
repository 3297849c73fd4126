//! Shorthand for declaring the parts of a file.

/// Implements `Part` with an expression for the effect that results.
macro_rules! part {
    ($name:ident, |$this:pat_param, $effect:pat_param, $paths:pat_param| $body:expr) => {
        impl super::Part for $name {
            fn add_to(&self, $effect: crate::Effect, $paths: &mut super::Paths) -> crate::Effect {
                let $this = self;
                $body
            }
        }
    };
}

/// Declares a part that is written as one plain value, and is the setting of the same name.
macro_rules! plain {
    ($($name:ident($value:ty)),*) => {$(
        #[derive(serde::Deserialize)]
        #[serde(transparent)]
        pub(super) struct $name($value);
        part!($name, |Self(value), effect, _| effect.with(crate::$name(*value)));
    )*};
}

pub(super) use {part, plain};

/// Applies a builder method if the file has its field.
pub(super) trait Maybe: Sized {
    fn maybe<T>(self, field: Option<T>, method: impl FnOnce(Self, T) -> Self) -> Self {
        match field {
            Some(value) => method(self, value),
            None => self,
        }
    }

    fn when(self, flag: bool, method: impl FnOnce(Self) -> Self) -> Self {
        if flag { method(self) } else { self }
    }
}

impl<T> Maybe for T {}
