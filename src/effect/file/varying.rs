//! Numbers and colours that differ between particles, and change with their age or speed.

use bevy::{color::Color as BevyColor, prelude::*};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{Color, Span, any_value::AnyValue, values::EXPECTED_SPAN};
use crate::{
    effect::varying::Keys,
    setting::file::{Maybe, is_absent},
};

/// The long form of a varying number or colour, whose parts are multiplied.
///
/// It may have only one of `value`, `between` and `one_of`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct VaryingFields<T> {
    /// The same for all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<T>,
    /// Each particle keeps a random blend of the two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub between: Option<(T, T)>,
    /// Each particle keeps one of these, at random.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub one_of: Option<Vec<T>>,
    /// Keys from 0 at birth to 1 at death.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub over_life: Option<Vec<(f32, T)>>,
    /// Keys at speeds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub over_speed: Option<Vec<(f32, T)>>,
    /// Whether the keys are joined by a smooth curve.
    #[serde(skip_serializing_if = "is_absent")]
    pub smooth: bool,
}

impl<T> VaryingFields<T> {
    fn checked(self) -> Result<Self, &'static str> {
        match (&self.value, &self.between, &self.one_of) {
            (_, None, None) | (None, _, None) | (None, None, _) => Ok(self),
            _ => Err("give only one of `value`, `between` and `one_of`"),
        }
    }

    fn of(keys: &Keys, convert: fn(Vec4) -> T) -> Self {
        let Keys { random, life, speed, is_smooth } = keys;
        let list = |keys: &Vec<(f32, Vec4)>| {
            (!keys.is_empty()).then(|| keys.iter().map(|&(at, key)| (at, convert(key))).collect())
        };
        let (over_life, over_speed) = (list(life), list(speed));
        let (mut value, mut between, mut one_of) = (None, None, None);
        match random[..] {
            [(_, only)] if only == Vec4::ONE && life.len() + speed.len() > 0 => {}
            [(_, only)] => value = Some(convert(only)),
            [(_, first), (_, second)] => between = Some((convert(first), convert(second))),
            // Each choice has a key at either end of its share.
            _ => one_of = Some(random.iter().step_by(2).map(|&(_, key)| convert(key)).collect()),
        }
        Self { value, between, one_of, over_life, over_speed, smooth: *is_smooth }
    }
}

/// Builds a setting's `Varying` or `VaryingColor` from [`VaryingFields`]. `$get` converts one value, and `$one` is the
/// base value if the file gives none.
macro_rules! build_varying {
    ($built:ty, $fields:expr, $get:expr, $one:expr) => {{
        let VaryingFields { value, between, one_of, over_life, over_speed, smooth } = $fields;
        let base = match (between, one_of) {
            (Some((first, second)), _) => <$built>::between($get(first), $get(second)),
            (_, Some(choices)) => <$built>::one_of(choices.iter().map($get)),
            _ => <$built>::constant(value.as_ref().map_or($one, $get)),
        };
        base.and_over_life(over_life.iter().flatten().map(|(at, key)| (*at, $get(key))))
            .and_over_speed(over_speed.iter().flatten().map(|(at, key)| (*at, $get(key))))
            .when(*smooth, <$built>::smooth)
    }};
}

/// The form of a [`Varying`](crate::Varying) number in a file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Varying {
    /// A number or a range.
    Short(Span),
    /// Named parts.
    Long(VaryingFields<f32>),
}

impl Varying {
    pub(super) fn build(&self) -> crate::Varying {
        match self {
            Self::Short(span) => match span.ends() {
                (least, most) if least == most => crate::Varying::constant(least),
                (least, most) => crate::Varying::between(least, most),
            },
            Self::Long(fields) => build_varying!(crate::Varying, fields, f32::clone, 1.0),
        }
    }

    pub(super) fn of(crate::Varying(keys): &crate::Varying) -> Self {
        let is_plain = keys.life.is_empty() && keys.speed.is_empty() && !keys.is_smooth;
        match keys.random[..] {
            [(_, only)] if is_plain => Self::Short(Span::One(only.x)),
            [(_, first), (_, second)] if is_plain && first != second => {
                Self::Short(Span::Between(first.x, second.x))
            }
            _ => Self::Long(VaryingFields::of(keys, |key| key.x)),
        }
    }
}

/// The number 1.
impl Default for Varying {
    fn default() -> Self {
        Self::Short(Span::One(1.0))
    }
}

/// The form of a [`VaryingColor`](crate::VaryingColor) in a file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum VaryingColor {
    /// One colour.
    Short(Color),
    /// Named parts.
    Long(VaryingFields<Color>),
}

impl VaryingColor {
    pub(super) fn build(&self) -> crate::VaryingColor {
        let get = |color: &Color| color.get().unwrap_or_default();
        match self {
            Self::Short(color) => get(color).into(),
            Self::Long(fields) => {
                build_varying!(crate::VaryingColor, fields, get, BevyColor::WHITE)
            }
        }
    }

    pub(super) fn of(crate::VaryingColor(keys): &crate::VaryingColor) -> Self {
        let convert = |key| LinearRgba::from_vec4(key).into();
        match keys.constant() {
            Some(only) if !keys.is_smooth => Self::Short(convert(only)),
            _ => Self::Long(VaryingFields::of(keys, convert)),
        }
    }
}

/// White.
impl Default for VaryingColor {
    fn default() -> Self {
        Self::Short(default())
    }
}

/// Implements reading and writing, with a function that reads the short form.
macro_rules! short_or_long {
    ($($name:ident: $read_short:expr;)*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    Self::Short(short) => short.serialize(serializer),
                    // Empty brackets could not be read again.
                    Self::Long(fields) if is_absent(fields) => Self::default().serialize(serializer),
                    Self::Long(fields) => fields.serialize(serializer),
                }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                match AnyValue::deserialize(deserializer)? {
                    AnyValue::Struct(fields) => VaryingFields::checked(fields).map(Self::Long),
                    short => $read_short(short).map(Self::Short),
                }
                .map_err(D::Error::custom)
            }
        }
    )*};
}

short_or_long! {
    Varying: |short| Span::read(short, |number| Some(number as f32)).ok_or(EXPECTED_SPAN);
    VaryingColor: Color::read;
}
