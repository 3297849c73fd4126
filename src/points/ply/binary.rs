//! Reads the rows of a binary PLY file, in either byte order.

use std::{
    fmt,
    io::{BufRead, ErrorKind},
};

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_ply::{PlyHeader, PlyReader, RowVisitor};
use smallvec::SmallVec;

use super::{is_vertex, truncated};
use crate::points::{
    builder::{CloudBuilder, DEFAULT_VALUES},
    error::Cause,
    names::{FieldIndices, NAMES},
    number::check_range,
};

/// Reads every element, so that a file that is cut short anywhere is noticed.
pub(super) fn read(
    mut reader: &mut PlyReader<impl BufRead>,
    header: &PlyHeader,
    field_indices: FieldIndices,
    cloud: &mut CloudBuilder,
) -> Result<(), Cause> {
    for element in &header.elem_defs {
        let mut result = Ok(());
        let wanted = is_vertex(element);
        let mut visitor = RowVisitor::new(|row: Row| {
            if wanted && result.is_ok() {
                result = push(&row, field_indices, cloud)
                    .map_err(|cause| Cause::InVertex(cloud.len(), Box::new(cause)));
            }
        });
        reader.next_value_seed(&mut visitor).map_err(|error| match error.0.kind() {
            ErrorKind::UnexpectedEof => truncated(element),
            _ => Cause::PlyList(element.name.as_str().into()),
        })?;
        result?;
    }
    Ok(())
}

fn push(
    Row(row): &Row,
    field_indices: FieldIndices,
    cloud: &mut CloudBuilder,
) -> Result<(), Cause> {
    let mut values = DEFAULT_VALUES;
    for ((value, name), index) in values.iter_mut().zip(NAMES).zip(field_indices) {
        if let Some(number) = index.map(|index| row[index]) {
            *value = check_range(name, number.into(), || format!("{number:e}").as_str().into())?;
        }
    }
    cloud.push(values)
}

/// One number for each property of an element, in the header's order.
#[derive(Default)]
struct Row(SmallVec<[f64; 16]>);

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Row {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the properties of an element")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut properties: A) -> Result<Self, A::Error> {
        while let Some((IgnoredAny, Property(number))) = properties.next_entry()? {
            self.0.push(number);
        }
        Ok(self)
    }
}

/// A scalar of any PLY type, all of which `f64` holds exactly. A list is passed over, and gives 0.
struct Property(f64);

impl<'de> Deserialize<'de> for Property {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(0.0))
    }
}

impl<'de> Visitor<'de> for Property {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number or a list")
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self, E> {
        Ok(Self(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self, E> {
        Ok(Self(number))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| self)
    }
}
