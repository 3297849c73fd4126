//! The settings of a file that are one of a few choices.

use serde::{Deserialize, Serialize};

/// Declares enums that have the variants of the setting of the same name.
macro_rules! choices {
    ($($name:ident { $($(#[$docs:meta])+ $variant:ident $(($value:ident))?,)* })*) => {$(
        #[doc = concat!("The form of [`", stringify!($name), "`](crate::", stringify!($name), ") in a file.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$docs])+ $variant $((choices!(@number $value)))?,)*
        }

        impl $name {
            pub(super) fn build(self) -> crate::$name {
                match self {
                    $(Self::$variant $(($value))? => crate::$name::$variant $(($value))?,)*
                }
            }

            pub(super) fn of(setting: crate::$name) -> Self {
                match setting {
                    $(crate::$name::$variant $(($value))? => Self::$variant $(($value))?,)*
                }
            }
        }
    )*};
    (@number $value:ident) => { f32 };
}

choices! {
    WhenFull {
        /// New particles that find no room are not born.
        #[default]
        Drop,
        /// The oldest die to make room.
        Recycle,
    }
    Space {
        /// Particles are left behind.
        #[default]
        World,
        /// They follow their emitter.
        Local,
    }
    Backend {
        /// Compute shaders.
        #[default]
        Gpu,
        /// The processor.
        Cpu,
    }
    Alignment {
        /// Particles are drawn in the axes of their emitter.
        #[default]
        Emitter,
        /// They are drawn in those of the world.
        World,
    }
    Blend {
        /// Their light is added.
        #[default]
        Additive,
        /// They cover by their alpha.
        Alpha,
        /// As `Alpha`, but the colour is not multiplied by alpha.
        Premultiplied,
        /// Opaque where their alpha is at least this, and absent elsewhere.
        Mask(cutoff),
        /// They hide all that is behind them.
        Opaque,
        /// What is behind is multiplied by their colour.
        Multiply,
    }
    PixelSnap {
        /// The pixels of the camera's target.
        #[default]
        Screen,
        /// A grid of this spacing in the world's X and Y.
        World(spacing),
    }
}
