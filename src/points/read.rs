//! Reads the rows of a table as points.

use super::{
    builder::{CloudBuilder, DEFAULT_VALUES, PointValues},
    columns::{self, MAX_ROW_BYTES, StatedCount, TableLayout},
    error::{Cause, ReadError},
    fields::{Separator, is_empty_row, without_trailing_comment},
    formats::TableKind,
    names::{NAMES, column_names},
    number::{self, DecimalMarks, is_number},
    settings::{DecimalMark, PointFileSettings},
    text::{NumberedLines, comment, trim},
    warning::Warning,
};

pub(super) fn read(
    text: &str,
    kind: TableKind,
    settings: &PointFileSettings,
) -> Result<CloudBuilder, ReadError> {
    let mut cloud = CloudBuilder::default();
    let columns = columns::find(text, kind, settings, &mut cloud.warnings)?;
    let mut lines = NumberedLines::new(text);
    let header = lines.by_ref().take(columns.after_line).last();
    let names = |line| Some(column_names(line, columns.header_separator?));
    let header = header.and_then(|(_, line)| names(line));

    let mut rows = RowParser {
        columns: &columns,
        stated_mark: settings.decimal_mark,
        marks: DecimalMarks::default(),
        first_uneven: None,
        has_numeric_extra: false,
    };
    // A `.pts` file of several scans has a count above each. This is the last count, and the number
    // of points before it.
    let mut block = columns.stated_count.map(|count| (count, 0));
    let mut fields = Vec::new();
    while let Some((number, line)) = lines.next() {
        if is_empty_row(line) || rows.is_comment(line) {
            continue;
        }
        if let Some((count, start)) = block
            && kind == TableKind::Scan
            && let Ok(points) = trim(line).parse()
        {
            count.check(cloud.len() - start)?;
            block = Some((StatedCount { line: number, points }, cloud.len()));
            continue;
        }
        let values = next_row(text, line, &mut lines, columns.separator, &mut fields)
            .and_then(|width| rows.values(number, &fields, width));
        match values {
            Ok(values) => cloud.push(values).map_err(|cause| cause.on_line(number))?,
            // Files that were joined repeat their header.
            Err(_) if header.is_some() && names(line) == header => {}
            Err(cause) => return Err(cause.on_line(number)),
        }
    }

    match rows.first_uneven {
        Some((line, _)) if columns.open_ended => {
            cloud.warnings.push(Warning::UnevenRows { line, model: columns.reference_line });
        }
        Some((line, cause)) if rows.has_numeric_extra => return Err(cause.on_line(line)),
        _ => {}
    }
    rows.marks.finish(columns.separator)?;
    if let Some((count, start)) = block {
        count.check(cloud.len() - start)?;
    }
    Ok(cloud)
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
        if separator
            .split(&more.replace('"', ""))
            .into_iter()
            .filter(|field| is_number(field))
            .count()
            >= 3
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
    stated_mark: Option<DecimalMark>,
    marks: DecimalMarks,
    /// The line of the first row whose extra columns are too few or too many. If those hold numbers,
    /// a value may have slipped into the wrong column.
    first_uneven: Option<(usize, Cause)>,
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
                    .all(|&field_index| is_number(fields[field_index]));
            is_error || is_label
        };
        comment(line).is_some() && !is_row()
    }

    /// Reads one row. `width` is its number of fields, counting empty ones at the end.
    fn values(&mut self, line: usize, fields: &[&str], width: usize) -> Result<PointValues, Cause> {
        let TableLayout { field_indices, count, reference_line, separator, open_ended, .. } =
            *self.columns;
        let used = field_indices.iter().flatten().max().map_or(0, |last| last + 1);
        let found = if width < count { width } else { fields.len() };
        let ragged = || Cause::Ragged { found, expected: count, model: reference_line };
        let has_surplus = fields.len() > count && !open_ended;
        if width < used || (has_surplus && (separator != Separator::Blanks || used == count)) {
            return Err(ragged());
        }

        let mut values = DEFAULT_VALUES;
        for ((value, name), field_index) in values.iter_mut().zip(NAMES).zip(field_indices) {
            if let Some(field_index) = field_index {
                let text = fields.get(field_index).copied().unwrap_or_default();
                *value = number::read(name, text, self.stated_mark)?;
                if self.stated_mark.is_none() {
                    self.marks.record(line, name, text)?;
                }
            }
        }
        if (width < count || fields.len() > count) && self.first_uneven.is_none() {
            self.first_uneven = Some((line, ragged()));
        }
        if !self.has_numeric_extra {
            self.has_numeric_extra = fields.get(used).is_some_and(|field| is_number(field));
        }
        Ok(values)
    }
}
