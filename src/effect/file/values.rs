//! Ranges, colours and the values of parameters.

use bevy::{color::Color as BevyColor, prelude::*};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error, ser::SerializeTuple};

use super::any_value::{AnyValue, NoFields};
use crate::setting::decimal::{degrees, radians};

/// A range, written as `2` or `(1, 3)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Span<T = f32> {
    /// The same for all.
    One(T),
    /// A random value between these.
    Between(T, T),
}

impl<T: Copy + PartialEq> Span<T> {
    /// The range between two numbers, or the one number if they are equal.
    pub fn new(least: T, most: T) -> Self {
        if least == most { Self::One(least) } else { Self::Between(least, most) }
    }

    /// Its two ends.
    pub fn ends(self) -> (T, T) {
        match self {
            Self::One(value) => (value, value),
            Self::Between(least, most) => (least, most),
        }
    }

    pub(super) fn read<S>(value: AnyValue<S>, convert: fn(f64) -> Option<T>) -> Option<Self> {
        let AnyValue::Numbers(numbers) = value else { return None };
        match numbers[..] {
            [value] => Some(Self::One(convert(value)?)),
            [least, most] => Some(Self::Between(convert(least)?, convert(most)?)),
            _ => None,
        }
    }
}

impl Span<f64> {
    pub(super) fn to_radians(self) -> Vec2 {
        let (least, most) = self.ends();
        Vec2::new(radians(least), radians(most))
    }

    pub(super) fn of_radians(ends: Vec2) -> Self {
        Self::new(degrees(ends.x), degrees(ends.y))
    }
}

impl<T: Default> Default for Span<T> {
    fn default() -> Self {
        Self::One(T::default())
    }
}

pub(super) const EXPECTED_SPAN: &str = "expected a number, or a range such as (1, 3)";

macro_rules! read_spans {
    ($($number:ty: $convert:expr, $expected:expr;)*) => {$(
        impl<'de> Deserialize<'de> for Span<$number> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::read(AnyValue::<NoFields>::deserialize(deserializer)?, $convert)
                    .ok_or_else(|| D::Error::custom($expected))
            }
        }
    )*};
}

read_spans! {
    f32: |number| Some(number as f32), EXPECTED_SPAN;
    f64: Some, EXPECTED_SPAN;
    u32: |number| Some(number as u32).filter(|&count| f64::from(count) == number),
        "expected a whole number from 0 to 4,294,967,295, or a range such as (1, 3)";
}

/// A colour.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Color {
    /// In sRGB, such as `"#ff8800"` or `"#ff880080"`.
    Hex(String),
    /// In linear RGB, such as `(4, 2, 0)`.
    Rgb(f32, f32, f32),
    /// In linear RGB with alpha, such as `(4, 2, 0, 0.5)`.
    Rgba(f32, f32, f32, f32),
}

impl Color {
    /// As Bevy's type, unless its text is no colour.
    pub fn get(&self) -> Option<BevyColor> {
        match *self {
            Self::Hex(ref hex) => Srgba::hex(hex).ok().map(Into::into),
            Self::Rgb(red, green, blue) => Some(BevyColor::linear_rgb(red, green, blue)),
            Self::Rgba(red, green, blue, alpha) => {
                Some(BevyColor::linear_rgba(red, green, blue, alpha))
            }
        }
    }
}

/// White.
impl Default for Color {
    fn default() -> Self {
        Self::Hex("#ffffff".into())
    }
}

/// It is written in hex if that is exact.
impl From<LinearRgba> for Color {
    fn from(color: LinearRgba) -> Self {
        let hex = Self::Hex(Srgba::from(color).to_hex().to_lowercase());
        match color.to_f32_array() {
            _ if hex.get().is_some_and(|found| found.to_linear() == color) => hex,
            [red, green, blue, 1.0] => Self::Rgb(red, green, blue),
            [red, green, blue, alpha] => Self::Rgba(red, green, blue, alpha),
        }
    }
}

const EXPECTED_COLOR: &str =
    "expected a colour such as \"#ff8800\", (1, 0.5, 0) or (1, 0.5, 0, 0.25)";

impl Color {
    pub(super) fn read<S>(value: AnyValue<S>) -> Result<Self, &'static str> {
        match value {
            AnyValue::Text(hex) if Srgba::hex(&hex).is_ok() => Ok(Self::Hex(hex)),
            AnyValue::Numbers(numbers) => {
                match numbers.iter().map(|&number| number as f32).collect::<Vec<_>>()[..] {
                    [red, green, blue] => Ok(Self::Rgb(red, green, blue)),
                    [red, green, blue, alpha] => Ok(Self::Rgba(red, green, blue, alpha)),
                    _ => Err(EXPECTED_COLOR),
                }
            }
            _ => Err(EXPECTED_COLOR),
        }
    }
}

impl<'de> Deserialize<'de> for Color {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(AnyValue::<NoFields>::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

/// The value of a parameter.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Param {
    /// A number, or a vector or linear colour of up to four.
    Numbers(Vec<f64>),
    /// A colour in sRGB, such as `"#ff8800"`.
    Hex(String),
}

impl Param {
    pub(super) fn build(&self) -> crate::Param {
        match self {
            Self::Numbers(numbers) => crate::Param(numbers.clone()),
            Self::Hex(hex) => Srgba::hex(hex).unwrap_or_default().into(),
        }
    }

    pub(super) fn of(param: &crate::Param) -> Self {
        match LinearRgba::from_vec4(param.to_vec4()).into() {
            Color::Hex(hex) if Self::Hex(hex.clone()).build() == *param => Self::Hex(hex),
            _ => Self::Numbers(param.0.clone()),
        }
    }
}

/// The number 1.
impl Default for Param {
    fn default() -> Self {
        Self::Numbers(vec![1.0])
    }
}

impl Serialize for Param {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Hex(hex) => hex.serialize(serializer),
            Self::Numbers(numbers) if numbers.len() == 1 => numbers[0].serialize(serializer),
            Self::Numbers(numbers) => {
                let mut tuple = serializer.serialize_tuple(numbers.len())?;
                numbers.iter().try_for_each(|number| tuple.serialize_element(number))?;
                tuple.end()
            }
        }
    }
}

impl<'de> Deserialize<'de> for Param {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match AnyValue::<NoFields>::deserialize(deserializer)? {
            AnyValue::Numbers(numbers) => Ok(Self::Numbers(numbers)),
            AnyValue::Text(hex) if Srgba::hex(&hex).is_ok() => Ok(Self::Hex(hex)),
            _ => Err(D::Error::custom(EXPECTED_COLOR)),
        }
    }
}
