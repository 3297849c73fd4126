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

/// A number, some numbers, a string, or a struct `S`.
enum Loose<S> {
    Numbers(Vec<f64>),
    Text(String),
    Struct(S),
}

impl<'de, S: Deserialize<'de>> Deserialize<'de> for Loose<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Any<S>(PhantomData<S>);
        impl<'de, S: Deserialize<'de>> Visitor<'de> for Any<S> {
            type Value = Loose<S>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a number, numbers in brackets, a colour, or named fields")
            }

            fn visit_f64<E: Error>(self, number: f64) -> Result<Loose<S>, E> {
                Ok(Loose::Numbers(vec![number]))
            }

            fn visit_i64<E: Error>(self, number: i64) -> Result<Loose<S>, E> {
                self.visit_f64(number as f64)
            }

            fn visit_u64<E: Error>(self, number: u64) -> Result<Loose<S>, E> {
                self.visit_f64(number as f64)
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Loose<S>, E> {
                Ok(Loose::Text(text.into()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Loose<S>, A::Error> {
                std::iter::from_fn(|| items.next_element().transpose())
                    .collect::<Result<_, _>>()
                    .map(Loose::Numbers)
            }

            fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Loose<S>, A::Error> {
                S::deserialize(MapAccessDeserializer::new(fields)).map(Loose::Struct)
            }
        }
        deserializer.deserialize_any(Any(PhantomData))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoFields {}

/// `2` or `(1, 3)`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Loose<NoFields>")]
pub(super) struct Span(pub f32, pub f32);

impl<S> TryFrom<Loose<S>> for Span {
    type Error = &'static str;

    fn try_from(loose: Loose<S>) -> Result<Self, Self::Error> {
        match loose {
            Loose::Numbers(numbers) if (1..=2).contains(&numbers.len()) => {
                Ok(Self(numbers[0] as f32, numbers[numbers.len() - 1] as f32))
            }
            _ => Err("expected a number, or a range such as (1, 3)"),
        }
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Vector(f32, f32, f32);

impl Vector {
    pub fn get(self) -> Vec3 {
        Vec3::new(self.0, self.1, self.2)
    }
}

/// A vector of any length but 0.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Vector")]
pub(super) struct Direction(pub Dir3);

impl TryFrom<Vector> for Direction {
    type Error = &'static str;

    fn try_from(vector: Vector) -> Result<Self, Self::Error> {
        Dir3::new(vector.get())
            .map(Self)
            .map_err(|_| "a direction must be finite and not (0, 0, 0)")
    }
}

/// `"#ff8800"` in sRGB, or `(4, 2, 0)` and `(4, 2, 0, 0.5)` in linear RGB.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Loose<NoFields>")]
struct Paint(Color);

impl<S> TryFrom<Loose<S>> for Paint {
    type Error = &'static str;

    fn try_from(loose: Loose<S>) -> Result<Self, Self::Error> {
        let color = match loose {
            Loose::Text(hex) => Srgba::hex(hex).ok().map(Color::from),
            Loose::Numbers(numbers) => {
                match numbers.iter().map(|&number| number as f32).collect::<Vec<_>>()[..] {
                    [red, green, blue] => Some(Color::linear_rgb(red, green, blue)),
                    [red, green, blue, alpha] => Some(Color::linear_rgba(red, green, blue, alpha)),
                    _ => None,
                }
            }
            Loose::Struct(_) => None,
        };
        color
            .map(Self)
            .ok_or("expected a colour such as \"#ff8800\", (1, 0.5, 0) or (1, 0.5, 0, 0.25)")
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spelled<T> {
    value: Option<T>,
    between: Option<(T, T)>,
    one_of: Option<Vec<T>>,
    over_life: Option<Vec<(f32, T)>>,
    over_speed: Option<Vec<(f32, T)>>,
}

macro_rules! build {
    ($built:ident, $fields:expr, $get:expr, $one:expr) => {{
        let Spelled { value, between, one_of, over_life, over_speed } = $fields;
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

#[derive(Deserialize)]
#[serde(try_from = "Loose<Spelled<f32>>")]
pub(super) struct Numbers(pub Varying);

impl TryFrom<Loose<Spelled<f32>>> for Numbers {
    type Error = &'static str;

    fn try_from(loose: Loose<Spelled<f32>>) -> Result<Self, Self::Error> {
        Ok(Self(match loose {
            Loose::Struct(fields) => build!(Varying, fields, std::convert::identity::<f32>, 1.0),
            short => match Span::try_from(short)? {
                Span(least, most) if least == most => Varying::constant(least),
                Span(least, most) => Varying::between(least, most),
            },
        }))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Loose<Spelled<Paint>>")]
pub(super) struct Colors(pub VaryingColor);

impl TryFrom<Loose<Spelled<Paint>>> for Colors {
    type Error = &'static str;

    fn try_from(loose: Loose<Spelled<Paint>>) -> Result<Self, Self::Error> {
        Ok(Self(match loose {
            Loose::Struct(fields) => {
                build!(VaryingColor, fields, |paint: Paint| paint.0, Color::WHITE)
            }
            short => Paint::try_from(short)?.0.into(),
        }))
    }
}

/// The value of a behaviour's parameter: numbers, or a colour as text.
#[derive(Deserialize)]
#[serde(try_from = "Loose<NoFields>")]
pub(super) struct Lanes(pub Param);

impl TryFrom<Loose<NoFields>> for Lanes {
    type Error = &'static str;

    fn try_from(loose: Loose<NoFields>) -> Result<Self, Self::Error> {
        Ok(Self(match loose {
            Loose::Numbers(numbers) => Param(numbers),
            other => Paint::try_from(other)?.0.into(),
        }))
    }
}
