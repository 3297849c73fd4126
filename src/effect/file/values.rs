//! The values that a file may write in more than one way.

use std::{fmt, marker::PhantomData};

use bevy::prelude::*;
use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};

use crate::effect::{
    behaviour::Param,
    varying::{Varying, VaryingColor},
};

/// A value before its meaning is known: one number or several, a string, or a struct `S`.
enum AnyValue<S> {
    Numbers(Vec<f64>),
    Text(String),
    Struct(S),
}

impl<'de, S: Deserialize<'de>> Deserialize<'de> for AnyValue<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct AnyVisitor<S>(PhantomData<S>);
        impl<'de, S: Deserialize<'de>> Visitor<'de> for AnyVisitor<S> {
            type Value = AnyValue<S>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a number, numbers in brackets, a colour, or named fields")
            }

            fn visit_f64<E: Error>(self, number: f64) -> Result<AnyValue<S>, E> {
                Ok(AnyValue::Numbers(vec![number]))
            }

            fn visit_i64<E: Error>(self, number: i64) -> Result<AnyValue<S>, E> {
                self.visit_f64(number as f64)
            }

            fn visit_u64<E: Error>(self, number: u64) -> Result<AnyValue<S>, E> {
                self.visit_f64(number as f64)
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<AnyValue<S>, E> {
                Ok(AnyValue::Text(text.into()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<AnyValue<S>, A::Error> {
                std::iter::from_fn(|| items.next_element().transpose())
                    .collect::<Result<_, _>>()
                    .map(AnyValue::Numbers)
            }

            fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<AnyValue<S>, A::Error> {
                S::deserialize(MapAccessDeserializer::new(fields)).map(AnyValue::Struct)
            }
        }
        deserializer.deserialize_any(AnyVisitor(PhantomData))
    }
}

/// The struct form of a value that has none, so that any named field is an error.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoFields {}

/// A range, written as `2` or `(1, 3)`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "AnyValue<NoFields>")]
pub(super) struct Span(pub f32, pub f32);

impl<S> TryFrom<AnyValue<S>> for Span {
    type Error = &'static str;

    fn try_from(value: AnyValue<S>) -> Result<Self, Self::Error> {
        match value {
            AnyValue::Numbers(numbers) if (1..=2).contains(&numbers.len()) => {
                Ok(Self(numbers[0] as f32, numbers[numbers.len() - 1] as f32))
            }
            _ => Err("expected a number, or a range such as (1, 3)"),
        }
    }
}

/// A colour, written as `"#ff8800"` in sRGB, or as `(4, 2, 0)` or `(4, 2, 0, 0.5)` in linear RGB.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "AnyValue<NoFields>")]
struct ColorValue(Color);

impl<S> TryFrom<AnyValue<S>> for ColorValue {
    type Error = &'static str;

    fn try_from(value: AnyValue<S>) -> Result<Self, Self::Error> {
        let color = match value {
            AnyValue::Text(hex) => Srgba::hex(hex).ok().map(Color::from),
            AnyValue::Numbers(numbers) => {
                match numbers.iter().map(|&number| number as f32).collect::<Vec<_>>()[..] {
                    [red, green, blue] => Some(Color::linear_rgb(red, green, blue)),
                    [red, green, blue, alpha] => Some(Color::linear_rgba(red, green, blue, alpha)),
                    _ => None,
                }
            }
            AnyValue::Struct(_) => None,
        };
        color
            .map(Self)
            .ok_or("expected a colour such as \"#ff8800\", (1, 0.5, 0) or (1, 0.5, 0, 0.25)")
    }
}

/// The long form of a varying number or colour, with named fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct VaryingFields<T> {
    value: Option<T>,
    between: Option<(T, T)>,
    one_of: Option<Vec<T>>,
    over_life: Option<Vec<(f32, T)>>,
    over_speed: Option<Vec<(f32, T)>>,
}

/// Builds a `Varying` or a `VaryingColor` from [`VaryingFields`]. `$get` converts one value, and `$one` is the base
/// value if the file gives none.
macro_rules! build_varying {
    ($built:ident, $fields:expr, $get:expr, $one:expr) => {{
        let VaryingFields { value, between, one_of, over_life, over_speed } = $fields;
        let keys =
            |keys: Option<Vec<_>>| keys.into_iter().flatten().map(|(at, value)| (at, $get(value)));
        let base = match (value, between, one_of) {
            (value, None, None) => $built::constant(value.map_or($one, $get)),
            (None, Some((first, second)), None) => $built::between($get(first), $get(second)),
            (None, None, Some(choices)) => $built::one_of(choices.into_iter().map($get)),
            _ => return Err("give only one of `value`, `between` and `one_of`"),
        };
        base.and_over_life(keys(over_life)).and_over_speed(keys(over_speed))
    }};
}

/// A varying number, written as a [`Span`] or as [`VaryingFields`].
#[derive(Deserialize)]
#[serde(try_from = "AnyValue<VaryingFields<f32>>")]
pub(super) struct VaryingValue(pub Varying);

impl TryFrom<AnyValue<VaryingFields<f32>>> for VaryingValue {
    type Error = &'static str;

    fn try_from(value: AnyValue<VaryingFields<f32>>) -> Result<Self, Self::Error> {
        Ok(Self(match value {
            AnyValue::Struct(fields) => {
                build_varying!(Varying, fields, std::convert::identity::<f32>, 1.0)
            }
            short => match Span::try_from(short)? {
                Span(least, most) if least == most => Varying::constant(least),
                Span(least, most) => Varying::between(least, most),
            },
        }))
    }
}

/// A varying colour, written as a [`ColorValue`] or as [`VaryingFields`].
#[derive(Deserialize)]
#[serde(try_from = "AnyValue<VaryingFields<ColorValue>>")]
pub(super) struct VaryingColorValue(pub VaryingColor);

impl TryFrom<AnyValue<VaryingFields<ColorValue>>> for VaryingColorValue {
    type Error = &'static str;

    fn try_from(value: AnyValue<VaryingFields<ColorValue>>) -> Result<Self, Self::Error> {
        Ok(Self(match value {
            AnyValue::Struct(fields) => {
                build_varying!(VaryingColor, fields, |color: ColorValue| color.0, Color::WHITE)
            }
            short => ColorValue::try_from(short)?.0.into(),
        }))
    }
}

/// The value of a behaviour's parameter: numbers, or a colour as text.
#[derive(Deserialize)]
#[serde(try_from = "AnyValue<NoFields>")]
pub(super) struct ParamValue(pub Param);

impl TryFrom<AnyValue<NoFields>> for ParamValue {
    type Error = &'static str;

    fn try_from(value: AnyValue<NoFields>) -> Result<Self, Self::Error> {
        Ok(Self(match value {
            AnyValue::Numbers(numbers) => Param(numbers),
            other => ColorValue::try_from(other)?.0.into(),
        }))
    }
}
