//! Works out, from the top of a table, what separates its values and what each column means.

use super::{
    error::{Cause, ReadError},
    fields::{Separator, is_empty_row, without_trailing_comment},
    formats::TableKind,
    names::{ColumnName, FieldIndices, Header, column_names, starts_with_number_column},
    number::is_number,
    settings::{DecimalMark, PointColumn, PointFileSettings},
    text::{NumberedLines, comment, trim},
    warning::Warning,
};

pub(super) const MAX_ROW_BYTES: usize = 1 << 20;
/// The header must be among this many lines that are neither empty nor comments.
const HEADER_LINES: usize = 200;
const POSITION_FIRST: FieldIndices = [Some(0), Some(1), Some(2), None, None, None, None];

/// A line of the file, after its number.
type Line<'a> = (usize, &'a str);

/// Where a file's rows begin, how they are split, and which field holds which value.
pub(super) struct TableLayout {
    pub separator: Separator,
    pub field_indices: FieldIndices,
    /// The number of columns.
    pub count: usize,
    /// The number of the line that `count` was taken from: the header, or else the first row.
    pub reference_line: usize,
    /// The separator of the header, if there is one. It may differ from that of the rows.
    pub header_separator: Option<Separator>,
    /// Rows may have any number of columns after the ones that are used.
    pub open_ended: bool,
    /// The rows come after this line, which is the header if there is one.
    pub after_line: usize,
    pub stated_count: Option<StatedCount>,
}

/// A line above the rows that holds only the number of points.
#[derive(Clone, Copy)]
pub(super) struct StatedCount {
    pub line: usize,
    pub points: usize,
}

impl StatedCount {
    pub fn check(self, found: usize) -> Result<(), ReadError> {
        if found == self.points {
            return Ok(());
        }
        Err(Cause::WrongCount { stated: self.points, found }.on_line(self.line))
    }
}

/// A line that may be the header.
struct HeaderLine<'a> {
    line: usize,
    separator: Separator,
    header: Header<'a>,
}

impl<'a> HeaderLine<'a> {
    fn on((line, text): Line<'a>, separators: &[Separator]) -> Option<Self> {
        separators.iter().find_map(|&separator| {
            Some(Self { line, separator, header: Header::new(column_names(text, separator))? })
        })
    }

    /// Finds a separator with which `row` has numbers for x, y and z. The header's own is tried
    /// first.
    fn separator_of(&self, row: &str, separators: &[Separator]) -> Option<Separator> {
        let find = |separators| separator_of_row(row, separators, self.header.field_indices);
        find(std::slice::from_ref(&self.separator)).or_else(|| find(separators))
    }

    fn layout(
        &self,
        first_row: Option<&str>,
        separators: &[Separator],
        warnings: &mut Vec<Warning>,
    ) -> Result<TableLayout, ReadError> {
        self.header.check(warnings).map_err(|cause| cause.on_line(self.line))?;
        let separator = first_row.and_then(|row| self.separator_of(row, separators));
        Ok(TableLayout {
            separator: separator.unwrap_or(self.separator),
            field_indices: self.header.field_indices,
            count: self.header.names.len(),
            reference_line: self.line,
            header_separator: Some(self.separator),
            open_ended: false,
            after_line: self.line,
            stated_count: None,
        })
    }
}

/// The first of `separators` with which a line has numbers in the fields of x, y and z.
fn separator_of_row(
    line: &str,
    separators: &[Separator],
    field_indices: FieldIndices,
) -> Option<Separator> {
    separators.iter().copied().find(|separator| {
        let fields = separator.split(without_trailing_comment(line));
        // In `1, 2, 3` the commas are no decimal marks.
        let is_value = |field: &&str| !field.ends_with(',') && is_number(field);
        field_indices[..3].iter().flatten().all(|&index| fields.get(index).is_some_and(is_value))
    })
}

/// Finds the layout: from the settings, else from a header, else from a header in a comment, else
/// from the number of columns in the first row.
pub(super) fn find(
    text: &str,
    kind: TableKind,
    settings: &PointFileSettings,
    warnings: &mut Vec<Warning>,
) -> Result<TableLayout, ReadError> {
    let separators = match settings.separator {
        Some(' ') => &[Separator::Blanks][..],
        Some(separator) => &[Separator::Char(separator)],
        None => &Separator::ALL,
    };
    let stated = settings.field_indices();
    let header_on = |line| HeaderLine::on(line, separators);

    let mut first_lines = Vec::new();
    let mut commented_header = None;
    let mut first_numbers = None;
    let lines = NumberedLines::new(text).skip(settings.skip_lines);
    for (number, line) in lines.filter(|(_, line)| !is_empty_row(line)) {
        if line.len() > MAX_ROW_BYTES {
            return Err(Cause::RowTooLong.on_line(number));
        }
        if comment(line).is_some()
            && !(starts_with_number_column(line) && header_on((number, line)).is_some())
        {
            if first_numbers.is_none() {
                let is_header = |line: &HeaderLine| {
                    line.separator != Separator::Blanks || !line.header.is_prose()
                };
                commented_header = header_on((number, line)).filter(is_header).or(commented_header);
            }
            continue;
        }
        first_numbers = first_numbers.or_else(|| {
            let separator = separator_of_row(line, separators, stated.unwrap_or(POSITION_FIRST))?;
            Some((first_lines.len(), separator))
        });
        first_lines.push((number, line));
        if first_lines.len() == HEADER_LINES {
            break;
        }
    }

    if stated.is_none() {
        if let Some((index, header)) = last_header(&first_lines, separators) {
            let row = first_lines.get(index + 1).map(|(_, row)| *row);
            return match first_numbers {
                Some((first, _)) if first < index => {
                    Err(Cause::RowsAboveHeader(header.line).on_line(first_lines[first].0))
                }
                _ => header.layout(row, separators, warnings),
            };
        }
        // NumPy and CloudCompare write the header as a comment.
        if let Some(header) = commented_header
            && first_lines.first().is_none_or(|(number, _)| *number > header.line)
        {
            let row = first_lines.first().map(|(_, row)| *row);
            let width = row.and_then(|row| {
                let separator = header.separator_of(row, separators)?;
                Some(separator.split(without_trailing_comment(row)).len())
            });
            let names = header.header.names.len();
            if row.is_none() || width == Some(names) {
                return header.layout(row, separators, warnings);
            }
            if width > Some(names) && header.header.field_indices != POSITION_FIRST {
                warnings.push(Warning::ShortHeader(header.line));
            }
        }
    }
    match (first_numbers, first_lines.first()) {
        (Some((first, separator)), _) => {
            let (above, row) = (&first_lines[..first], first_lines[first]);
            headerless(above, row, separator, kind, settings, warnings)
        }
        (None, Some(&(number, line))) => Err(Cause::UnknownHeader(line.into()).on_line(number)),
        (None, None) => Err(Cause::NoPoints.on_line(1)),
    }
}

/// The header among `lines`, and its index. A title may mention x, y and z too, so it is the last
/// such line above the first row.
fn last_header<'a>(
    lines: &[Line<'a>],
    separators: &[Separator],
) -> Option<(usize, HeaderLine<'a>)> {
    let mut last = None::<(usize, HeaderLine)>;
    for (index, &line) in lines.iter().enumerate() {
        if let Some(header) = HeaderLine::on(line, separators) {
            // In joined files, a damaged row above a repeat of the header is no title.
            if last.as_ref().is_some_and(|(_, last)| last.header.names == header.header.names) {
                break;
            }
            last = Some((index, header));
        } else if let Some((_, header)) = &last
            && header.separator_of(line.1, separators).is_some()
        {
            break;
        }
    }
    last
}

/// The layout of a file whose columns are stated, or that has no header. `row` is its first row of
/// numbers, and `above` holds the lines before it.
fn headerless(
    above: &[Line],
    (number, row): Line,
    separator: Separator,
    kind: TableKind,
    settings: &PointFileSettings,
    warnings: &mut Vec<Warning>,
) -> Result<TableLayout, ReadError> {
    let row = without_trailing_comment(row);
    let count = separator.split(row).len();
    // `1,5, 2,5, 3,5` would pass for six integers.
    let mut values = trim(row).split(", ");
    if separator == Separator::COMMA
        && settings.decimal_mark != Some(DecimalMark::Point)
        && count == 2 * values.clone().count()
        && !row.contains('.')
        && values.all(|value| value.contains(','))
    {
        return Err(Cause::AmbiguousCommas.on_line(number));
    }

    let stated = settings.field_indices();
    // Stated columns overrule a header, whose names may then be any.
    let header = above
        .last()
        .filter(|(_, line)| stated.is_some() && !separator.split(line).into_iter().any(is_number));
    let mut stated_count = None;
    for &(number, line) in &above[..above.len() - usize::from(header.is_some())] {
        let fields = separator.split(line);
        if let [field] = fields[..]
            && let Ok(points) = field.parse()
        {
            stated_count = Some(StatedCount { line: number, points });
        } else if !is_title(line, &fields, count) {
            return Err(Cause::UnknownHeader(line.into()).on_line(number));
        }
    }

    let field_indices = match stated {
        Some(stated) => stated,
        None => guess_columns(count, kind, warnings).map_err(|cause| cause.on_line(number))?,
    };
    Ok(TableLayout {
        separator,
        field_indices,
        count: field_indices.iter().flatten().fold(count, |count, index| count.max(index + 1)),
        reference_line: number,
        header_separator: header.map(|_| separator),
        open_ended: stated.is_some() || kind == TableKind::Scan,
        after_line: header.map_or(number - 1, |(number, _)| *number),
        stated_count,
    })
}

/// What `count` columns with no names mean.
fn guess_columns(
    count: usize,
    kind: TableKind,
    warnings: &mut Vec<Warning>,
) -> Result<FieldIndices, Cause> {
    use PointColumn::*;
    let (columns, names): (&[_], _) = match (kind, count) {
        (TableKind::Scan, _) | (_, 3) => return Ok(POSITION_FIRST),
        (TableKind::Unknown, _) => return Err(Cause::UnnamedColumns(count)),
        (TableKind::Csv, 4) => (&[X, Y, Z, Mass], "x, y, z, mass"),
        (TableKind::Csv, 6) => (&[X, Y, Z, Vx, Vy, Vz], "x, y, z, vx, vy, vz"),
        (TableKind::Csv, 7) => (&[X, Y, Z, Vx, Vy, Vz, Mass], "x, y, z, vx, vy, vz, mass"),
        (TableKind::Csv, _) => return Err(Cause::UnknownColumns(count)),
    };
    warnings.push(Warning::GuessedColumns(names));
    Ok(PointColumn::field_indices(columns))
}

/// Whether a line above rows of `count` columns is surely a title, and not a damaged row or a
/// header with other names.
fn is_title(line: &str, fields: &[&str], count: usize) -> bool {
    let words = Separator::ALL.map(|separator| separator.split(line));
    let looks_like_data = words.iter().any(|words| {
        let numbers = words.iter().filter(|word| is_number(word)).count();
        let names = words.iter().filter(|word| ColumnName::new(word).is_standard()).count();
        2 * numbers >= words.len().max(1) && words.len() > 1 && numbers > 1 || names > 1
    });
    let starts_as_number =
        trim(line).starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.'));
    fields.len() != count && !looks_like_data && !starts_as_number
}
