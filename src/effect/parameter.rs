//! Named values that each emitter and burst can set for itself, and the settings that they drive.

use std::fmt;

use bevy::prelude::*;

use super::Effect;
use crate::setting::check::{SettingError, require};

/// The value of a [`Parameter`], or of a field of a shader's `Params`. Numbers, vectors and colours convert to it.
#[derive(Clone, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::behaviour"]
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
    Dir3 => |direction: Dir3| direction.to_array();
    LinearRgba => LinearRgba::to_f32_array;
    Srgba => |color: Srgba| LinearRgba::from(color).to_f32_array();
    Color => |color: Color| color.to_linear().to_f32_array();
}

impl Param {
    /// Its components, with zeros in those that it lacks. A colour is in linear RGB.
    pub fn to_vec4(&self) -> Vec4 {
        Vec4::from_array(std::array::from_fn(|index| {
            self.0.get(index).map_or(0.0, |&component| component as f32)
        }))
    }

    pub(crate) fn is_valid(&self) -> bool {
        (1..=4).contains(&self.0.len()) && self.to_vec4().is_finite()
    }

    /// Its type, in words.
    pub(crate) fn kind(&self) -> &'static str {
        match self.0.len() {
            1 => "a number",
            2 => "a vector of 2",
            3 => "a vector of 3",
            _ => "a colour",
        }
    }
}

/// Values by their names, in the order in which they were first set.
#[derive(Clone, Debug, Default, PartialEq, Reflect)]
pub(crate) struct NamedParams(pub Vec<(String, Param)>);

impl NamedParams {
    pub fn get(&self, name: &str) -> Option<&Param> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn set(&mut self, name: &str, value: Param) {
        match self.0.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = value,
            None => self.0.push((name.into(), value)),
        }
    }

    /// `setting` names one of them in an error.
    pub(super) fn check(&self, setting: &'static str) -> Result<(), SettingError> {
        self.0.iter().try_for_each(|(name, value)| {
            require(
                value.is_valid(),
                setting,
                format_args!("{name:?}: {:?}", value.0),
                "from one to four finite numbers",
            )
        })
    }
}

/// A named number, vector or colour that each emitter and burst can set for itself. An effect can have up to 64.
///
/// It can [drive](Driven) built-in settings. It is also the value of the field of its name in the `Params` of a
/// [`Behaviour`](crate::Behaviour) or a [`ParticleMaterial`](crate::ParticleMaterial) that gives that field none.
/// Layers and sub-emitters have their parent's parameters, whose defaults replace their own.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn cast(mut commands: Commands, mut effects: ResMut<Assets<Effect>>) {
///     let spell = Effect::new(500)
///         .with(Rate(100.0))
///         .with(Parameter::new("power", 1.0))
///         .with(Parameter::new("glow", Color::WHITE))
///         .with(Driven::Size.by("power"))
///         .with(Driven::Tint.by("glow"));
///     commands.spawn(Emitter::new(effects.add(spell)).with_param("glow", LinearRgba::BLUE));
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct Parameter {
    pub(crate) name: String,
    pub(crate) default: Param,
}

impl Parameter {
    const MOST: usize = 64;

    /// Its type is that of its default.
    pub fn new(name: impl Into<String>, default: impl Into<Param>) -> Self {
        Self { name: name.into(), default: default.into() }
    }

    /// The name by which it is set.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The value of an instance that sets none.
    pub fn default_value(&self) -> &Param {
        &self.default
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` ({})", self.name, self.default.kind())
    }
}

/// Lists some parameters with their types, for an error.
pub(crate) fn listed<'a>(parameters: impl IntoIterator<Item = &'a Parameter>) -> String {
    let all: Vec<_> = parameters.into_iter().map(Parameter::to_string).collect();
    if all.is_empty() { "none".into() } else { all.join(", ") }
}

/// A built-in setting that a [`Parameter`] can drive. A number multiplies the setting, and a negative one counts as zero.
///
/// Those from `Lifetime` on act on living particles too.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Reflect,
    serde::Serialize,
    serde::Deserialize,
)]
#[non_exhaustive]
pub enum Driven {
    /// The rates, and the counts of pulses and bursts, by a number. It multiplies the count of a
    /// [`SubEmitter`](crate::SubEmitter) that makes this effect too, by at most 100.
    Rate,
    /// The size of the [`Shape`](crate::Shape), by a number or by a vector with a factor for each axis.
    Shape,
    /// The speed of the [`Launch`](crate::Launch), by a number.
    Speed,
    /// The direction of the launch, which a vector replaces unless that is zero. It turns with the emitter.
    Direction,
    /// The spread of the launch, by a number.
    Spread,
    /// The [`Lifetime`](crate::Lifetime), by a number.
    Lifetime,
    /// The [`Gravity`](crate::Gravity), which a number multiplies, with its sign, and a vector replaces.
    Gravity,
    /// The [`Drag`](crate::Drag), by a number.
    Drag,
    /// The strength of all the effect's other forces, by a number.
    Forces,
    /// The [`Size`](crate::Size), by a number.
    Size,
    /// The [`Tint`](crate::Tint), by a colour. A number or a vector of 3 leaves its alpha alone.
    Tint,
    /// The alpha of the tint, by a number.
    Opacity,
}

impl Driven {
    /// Lets the parameter of this name drive it.
    pub fn by(self, parameter: impl Into<String>) -> Drive {
        Drive { setting: self, parameter: parameter.into() }
    }

    /// The numbers of components that it takes, and the same in words.
    fn accepts(self) -> (&'static [usize], &'static str) {
        match self {
            Self::Shape | Self::Gravity => (&[1, 3], "a number or a vector of 3"),
            Self::Direction => (&[3], "a vector of 3"),
            Self::Tint => (&[1, 3, 4], "a number, a vector of 3 or a colour"),
            _ => (&[1], "a number"),
        }
    }

    /// Whether it changes where particles start, how they move or when they die.
    pub(crate) fn acts_on_motion(self) -> bool {
        !matches!(self, Self::Rate | Self::Size | Self::Tint | Self::Opacity)
    }
}

/// A setting and the [`Parameter`] that drives it, from [`Driven::by`]. It replaces an earlier one for that setting.
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct Drive {
    pub(crate) setting: Driven,
    pub(crate) parameter: String,
}

impl Effect {
    /// The parameters that it declares itself, in the order of their names. Its layers and sub-emitters may have more.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    pub(crate) fn is_driven(&self, setting: Driven) -> bool {
        self.drives.iter().any(|drive| drive.setting == setting)
    }

    pub(super) fn declare(&mut self, parameter: Parameter) {
        match self.parameters.binary_search_by(|known| known.name.cmp(&parameter.name)) {
            Ok(index) => self.parameters[index] = parameter,
            Err(index) => self.parameters.insert(index, parameter),
        }
    }

    pub(super) fn drive(&mut self, drive: Drive) {
        self.drives.retain(|old| old.setting != drive.setting);
        self.drives.push(drive);
        self.drives.sort_by_key(|drive| drive.setting);
    }

    pub(super) fn check_parameters(&self) -> Result<(), SettingError> {
        let count = self.parameters.len();
        require(count <= Parameter::MOST, "the number of parameters", count, "at most 64")?;
        let behaviour = self.behaviour.iter().map(|behaviour| &behaviour.params);
        let of_shaders = behaviour.chain(self.look.material.iter().map(|own| &own.params));
        self.parameters.iter().try_for_each(|Parameter { name, default }| {
            require(
                default.is_valid(),
                "the default of `Parameter`",
                format_args!("{name:?}: {:?}", default.0),
                "from one to four finite numbers",
            )?;
            require(
                of_shaders.clone().all(|params| params.get(name).is_none()),
                "the name of `Parameter`",
                name,
                "one that the behaviour and the material give no value of their own; remove theirs",
            )
        })
    }

    /// Checks that each driven setting names a parameter that suits it. The parameter may be one that is inherited.
    pub(crate) fn check_drives(&self) -> Result<(), SettingError> {
        self.drives.iter().try_for_each(|Drive { setting, parameter: name }| {
            let (lengths, kinds) = setting.accepts();
            match self.parameter(name) {
                Some(found) if lengths.contains(&found.default.0.len()) => Ok(()),
                _ => Err(SettingError::new(
                    "the parameter of `Driven`",
                    format_args!("{name:?} for `{setting:?}`"),
                    format!(
                        "{kinds} among those of the effect, which has {}",
                        listed(&self.parameters)
                    ),
                )),
            }
        })
    }
}
