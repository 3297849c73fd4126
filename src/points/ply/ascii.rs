//! Reads the rows of a PLY file in text.
//!
//! `serde_ply` would round a `float` to `f32` before an origin is taken from it, and it ignores line
//! ends, so one missing value would shift all later ones.

use serde_ply::{PlyHeader, PlyProperty, PropertyType};

use super::{is_vertex, truncated};
use crate::points::{
    builder::{CloudBuilder, DEFAULT_VALUES},
    error::{Cause, ReadError},
    names::{FieldIndices, NAMES},
    number,
    settings::DecimalMark,
    text::{NumberedLines, decode, trim},
};

/// `body` follows a header of `header_lines` lines.
pub(super) fn read(
    body: &[u8],
    header_lines: usize,
    header: &PlyHeader,
    field_indices: FieldIndices,
    mark: Option<DecimalMark>,
    cloud: &mut CloudBuilder,
) -> Result<(), ReadError> {
    let not_text = |_| Cause::PlyHeader("says `ascii`, but the data is not text".into());
    let text = decode(body).map_err(not_text)?;
    let mut rows = NumberedLines::new(&text)
        .map(|(number, row)| (header_lines + number, row))
        .filter(|(_, row)| !trim(row).is_empty());
    let mut fields = Vec::new();
    let mut read_vertex = |row, properties| {
        split_into(row, properties, &mut fields).ok_or(Cause::PlyRow)?;
        let mut values = DEFAULT_VALUES;
        for ((value, name), index) in values.iter_mut().zip(NAMES).zip(field_indices) {
            if let Some(index) = index {
                *value = number::read(name, fields[index], mark)?;
            }
        }
        cloud.push(values)
    };
    for element in &header.elem_defs {
        for _ in 0..element.count {
            let (line, row) = rows.next().ok_or_else(|| truncated(element))?;
            if is_vertex(element) {
                read_vertex(row, &element.properties).map_err(|cause| cause.on_line(line))?;
            }
        }
    }
    rows.next().map_or(Ok(()), |(line, _)| Err(Cause::PlySurplus.on_line(line)))
}

/// Replaces `fields` with one word for each property, which for a list is its length. Returns
/// `None` if the row has too few or too many words.
fn split_into<'a>(
    row: &'a str,
    properties: &[PlyProperty],
    fields: &mut Vec<&'a str>,
) -> Option<()> {
    fields.clear();
    let mut words = row.split_whitespace();
    for property in properties {
        let word = words.next()?;
        fields.push(word);
        if let PropertyType::List { .. } = property.property_type {
            (0..word.parse::<usize>().ok()?).try_for_each(|_| words.next().map(drop))?;
        }
    }
    words.next().is_none().then_some(())
}
