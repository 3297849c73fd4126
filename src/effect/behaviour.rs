//! Users' own WGSL in an effect.

use bevy::prelude::*;

use crate::setting::check::{SettingError, positive, require};

/// A WGSL file whose functions `spawn`, `update`, `interact`, `color` and `size` run for each particle.
///
/// `docs/effects.md` describes them. A broken file is reported, and the last good one keeps running.
/// On the CPU backend, a [`Twin`](crate::Twin) runs in its place.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// # let shader = Handle::<Shader>::default();
/// let orbits = Effect::new(5_000).with(Behaviour::new(shader).param("speed", 2.0).param("axis", Vec3::Y));
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct Behaviour {
    pub(crate) shader: Handle<Shader>,
    pub(crate) params: Vec<(String, Param)>,
    /// The radius within which `interact` finds neighbours.
    pub(crate) radius: Option<f32>,
}

/// The value of one field of a [`Behaviour`]'s `Params`. Numbers, vectors and colours convert to it.
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct Param(pub(crate) Vec<f64>);

macro_rules! params {
    ($($value:ty => $components:expr;)*) => {$(
        impl From<$value> for Param {
            fn from(value: $value) -> Self {
                Self($components(value).into_iter().map(f64::from).collect())
            }
        }
    )*};
}

params! {
    f32 => |value| [value];
    f64 => |value| [value];
    u32 => |value| [value];
    i32 => |value| [value];
    Vec2 => <[f32; 2]>::from;
    Vec3 => <[f32; 3]>::from;
    Vec4 => <[f32; 4]>::from;
    LinearRgba => LinearRgba::to_f32_array;
    Color => |color: Color| color.to_linear().to_f32_array();
}

impl Behaviour {
    /// The most fields that `Params` may have, and the most words in `Attributes`.
    pub(crate) const MAX_FIELDS: usize = 64;

    /// The functions of this file, with no parameters yet.
    pub const fn new(shader: Handle<Shader>) -> Self {
        Self { shader, params: Vec::new(), radius: None }
    }

    /// Sets how far away the neighbours may be that the file's `interact` loops over.
    #[must_use]
    pub fn neighbours_within(mut self, radius: f32) -> Self {
        self.radius = Some(radius);
        self
    }

    /// Sets a field of the file's struct `Params`. Each needs a value.
    #[must_use]
    pub fn param(mut self, name: &str, value: impl Into<Param>) -> Self {
        self.set_param(name, value);
        self
    }

    /// Changes a parameter in place. That compiles nothing, so it can be done on every frame.
    pub fn set_param(&mut self, name: &str, value: impl Into<Param>) {
        self.params.retain(|(known, _)| known != name);
        self.params.push((name.into(), value.into()));
    }

    /// A parameter, with zeros in the components that it lacks. It is for making a [`Twin`](crate::Twin).
    pub fn get_param(&self, name: &str) -> Option<Vec4> {
        let (_, Param(components)) = self.params.iter().find(|(known, _)| known == name)?;
        Some(Vec4::from_array(std::array::from_fn(|index| {
            components.get(index).map_or(0.0, |&component| component as f32)
        })))
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        positive("the neighbours' radius of `Behaviour`", self.radius.unwrap_or(1.0))?;
        self.params.iter().try_for_each(|(name, Param(components))| {
            let is_valid = (1..=4).contains(&components.len())
                && components.iter().all(|&component| (component as f32).is_finite());
            require(
                is_valid,
                "a parameter of `Behaviour`",
                format_args!("{name:?}: {components:?}"),
                "from one to four finite numbers",
            )
        })
    }
}
