//! Reading values that may be written in more than one way, or that have rules of their own.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};

/// A value before its meaning is known: one number or several, a string, or a struct `S`.
pub(super) enum AnyValue<S> {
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
pub(super) struct NoFields {}

/// Reads an optional field and checks it at once, so that the parser can say where a bad value is.
pub(super) fn read_checked<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
    check: impl FnOnce(&T) -> Result<(), String>,
) -> Result<Option<T>, D::Error> {
    let field = Option::<T>::deserialize(deserializer)?;
    field.as_ref().map_or(Ok(()), check).map_err(D::Error::custom)?;
    Ok(field)
}
