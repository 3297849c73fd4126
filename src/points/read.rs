//! Reads the rows of a table as points.

use bevy::prelude::*;

use super::{
    Point, PointCloud,
    columns::{self, MAX_ROW_BYTES, NAMES, StatedCount, TableLayout, header_names},
    error::{Cause, LineError},
    fields::{Separator, is_empty_row, without_trailing_comment},
    number::{DecimalMarks, parse},
    text::{NumberedLines, comment},
};
use crate::octree::MAX_COORDINATE;

pub(super) fn read(text: &str, is_xyz: bool) -> Result<Vec<Point>, LineError> {
    let columns = columns::find(text, is_xyz)?;
    let mut lines = NumberedLines::new(text);
    let header = lines.by_ref().take(columns.after_line).last();
    let names = |line| header_names(comment(line).unwrap_or(line), columns.header_separator?);
    let header = header.and_then(|(_, line)| names(line));

    let mut rows = RowParser {
        columns: &columns,
        marks: default(),
        first_uneven: None,
        has_numeric_extra: false,
    };
    let mut points = Vec::new();
    let mut fields = Vec::new();
    while let Some((number, line)) = lines.next() {
        if is_empty_row(line) || rows.is_comment(line) {
            continue;
        }
        let point = next_row(text, line, &mut lines, columns.separator, &mut fields)
            .and_then(|width| rows.point(number, &fields, width));
        match point {
            Ok(_) if points.len() == PointCloud::MAX_FILE_POINTS => {
                return Err(Cause::TooManyPoints.on_line(number));
            }
            Ok(point) => points.push(point),
            // Files that were joined repeat their header.
            Err(_) if header.is_some() && names(line) == header => {}
            Err(cause) => return Err(cause.on_line(number)),
        }
    }

    if let (Some(error), true) = (rows.first_uneven, rows.has_numeric_extra) {
        return Err(error);
    }
    rows.marks.finish(columns.separator)?;
    match columns.stated_count {
        Some(StatedCount { line, points: stated }) if stated != points.len() => {
            Err(Cause::WrongCount { stated, found: points.len() }.on_line(line))
        }
        _ => Ok(points),
    }
}

/// Splits the row that starts with `line` into `fields`, and returns their number, counting empty
/// ones at the end. A quoted field may run on into later lines of `text`.
fn next_row<'a>(
    text: &'a str,
    line: &'a str,
    lines: &mut NumberedLines<'a>,
    separator: Separator,
    fields: &mut Vec<&'a str>,
) -> Result<usize, Cause> {
    const MAX_LINES: usize = 64;
    let offset = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    let mut row = line;
    for _ in 0..MAX_LINES {
        if row.len() > MAX_ROW_BYTES {
            return Err(Cause::RowTooLong);
        }
        if let Some(width) = separator.split_into(without_trailing_comment(row), fields) {
            return Ok(width);
        }
        let (_, more) = lines.next().ok_or(Cause::OpenQuote)?;
        // Two stray quotes must not hide the rows between them.
        if separator.split(&more.replace('"', "")).into_iter().filter_map(parse).count() >= 3
            && !more.contains('"')
        {
            return Err(Cause::OpenQuote);
        }
        row = &text[offset(line)..offset(more) + more.len()];
    }
    Err(Cause::OpenQuote)
}

/// Turns rows into points, and keeps what can be judged only at the end of the file.
struct RowParser<'a> {
    columns: &'a TableLayout,
    marks: DecimalMarks,
    /// The first row whose extra columns are too few or too many. If the extra columns hold text,
    /// that does no harm. If they hold numbers, a value may have slipped into the wrong column.
    first_uneven: Option<LineError>,
    /// Whether some row has a number in the column after the last one that is read.
    has_numeric_extra: bool,
}

impl RowParser<'_> {
    fn is_comment(&self, line: &str) -> bool {
        // A spreadsheet's #N/A is a bad value, and #12 in an extra column is a label.
        let fields = || self.columns.separator.split(line);
        let is_row = || {
            let fields = fields();
            let first = fields.first().copied().unwrap_or_default();
            let is_error =
                ["#N/A", "#NUM!", "#REF!", "#DIV/0!", "#VALUE!", "#NAME?"].contains(&first);
            let is_label = !self.columns.field_indices.contains(&Some(0))
                && first.trim_start_matches('#').starts_with(|c: char| c.is_alphanumeric())
                && fields.len() == self.columns.count
                && self
                    .columns
                    .field_indices
                    .iter()
                    .flatten()
                    .all(|&field_index| parse(fields[field_index]).is_some());
            is_error || is_label
        };
        comment(line).is_some() && !is_row()
    }

    /// Makes the point of one row. `width` is its number of fields, counting empty ones at the end.
    fn point(&mut self, line: usize, fields: &[&str], width: usize) -> Result<Point, Cause> {
        let TableLayout { field_indices, count, reference_line, separator, open_ended, .. } =
            *self.columns;
        let used = field_indices.iter().flatten().max().map_or(0, |last| last + 1);
        let found = if width < count { width } else { fields.len() };
        let ragged = || Cause::Ragged { found, expected: count, model: reference_line };
        let has_surplus = fields.len() > count && !open_ended;
        if width < used || (has_surplus && (separator != Separator::Blanks || used == count)) {
            return Err(ragged());
        }

        let mut values = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0];
        for ((value, name), field_index) in values.iter_mut().zip(NAMES).zip(field_indices) {
            if let Some(field_index) = field_index {
                let text = fields.get(field_index).copied().unwrap_or_default();
                *value = number(name, text)?;
                self.marks.record(line, name, text)?;
            }
        }
        if (width < count || has_surplus) && self.first_uneven.is_none() {
            self.first_uneven = Some(ragged().on_line(line));
        }
        if !open_ended && !self.has_numeric_extra {
            self.has_numeric_extra = fields.get(used).is_some_and(|field| parse(field).is_some());
        }
        let [x, y, z, vx, vy, vz, mass] = values;
        Ok(Point::new(Vec3::new(x, y, z)).with_velocity(Vec3::new(vx, vy, vz)).with_mass(mass))
    }
}

fn number(name: &'static str, text: &str) -> Result<f32, Cause> {
    match parse(text) {
        None if text.is_empty() => Err(Cause::Empty(name)),
        None => Err(Cause::NotANumber(name, text.into())),
        Some(value) if !value.is_finite() => Err(Cause::NotFinite(name, text.into())),
        Some(value) if name == "mass" && value < 0.0 => Err(Cause::NegativeMass(text.into())),
        Some(value) if name != "mass" && value.abs() > MAX_COORDINATE => {
            Err(Cause::OutOfRange(name, text.into()))
        }
        Some(value) => Ok(value),
    }
}
