//! Works out, from the top of a file, what separates its values and what each column means.

use super::{
    error::{Cause, LineError},
    fields::{Separator, is_empty_row, without_trailing_comment},
    number::parse,
    text::{NumberedLines, comment, trim},
};

/// The names of the columns that are read, as [`plain_name`] gives them.
pub(super) const NAMES: [&str; 7] = ["x", "y", "z", "vx", "vy", "vz", "mass"];
pub(super) const MAX_ROW_BYTES: usize = 1 << 20;
/// The header must be among this many lines that are neither empty nor comments.
const HEADER_LINES: usize = 200;

/// Where a file's rows begin, how they are split, and which field holds which value.
pub(super) struct TableLayout {
    pub separator: Separator,
    /// For each of [`NAMES`], the index of its field in a row, if the file has that column.
    pub field_indices: [Option<usize>; 7],
    /// The number of columns.
    pub count: usize,
    /// The number of the line that `count` was taken from: the header, or else the first row.
    pub reference_line: usize,
    /// The separator of the header, if there is one. It may differ from that of the rows.
    pub header_separator: Option<Separator>,
    /// Rows may have any number of columns after the ones that are used.
    pub open_ended: bool,
    /// The rows come after this line.
    pub after_line: usize,
    pub stated_count: Option<StatedCount>,
}

/// A line above the rows that holds only the number of points.
pub(super) struct StatedCount {
    pub line: usize,
    pub points: usize,
}

/// A column's name without case, unit or underscores: `V_x (m/s)` is `vx`.
fn plain_name(field: &str) -> String {
    let name = field.split(['(', '[']).next().unwrap_or_default();
    name.chars()
        .filter(|c| !(c.is_whitespace() || matches!(c, '_' | '\'')))
        .flat_map(char::to_lowercase)
        .collect()
}

/// The names on a line, if x, y and z are among them.
pub(super) fn header_names(line: &str, separator: Separator) -> Option<Vec<String>> {
    let mut names: Vec<_> =
        separator.split(without_trailing_comment(line)).into_iter().map(plain_name).collect();
    if separator == Separator::Blanks {
        // A unit after a space is no column.
        names.retain(|name| !name.is_empty());
    }
    NAMES[..3].iter().all(|axis| names.iter().any(|name| name == axis)).then_some(names)
}

/// A line that may be the header.
struct HeaderLine {
    line: usize,
    separator: Separator,
    names: Vec<String>,
}

impl HeaderLine {
    fn on(line: usize, text: &str) -> Option<Self> {
        let names =
            |separator| Some(Self { line, separator, names: header_names(text, separator)? });
        Separator::ALL.into_iter().find_map(names)
    }

    /// Finds a separator with which `row` has numbers for x, y and z. The header's own is tried
    /// first.
    fn separator_of(&self, row: &str) -> Option<Separator> {
        std::iter::once(self.separator).chain(Separator::ALL).find(|separator| {
            let fields = separator.split(without_trailing_comment(row));
            let axes = self
                .names
                .iter()
                .enumerate()
                .filter(|(_, name)| NAMES[..3].contains(&name.as_str()));
            let mut values =
                axes.map(|(field_index, _)| fields.get(field_index).and_then(|field| parse(field)));
            values.all(|value| value.is_some())
        })
    }

    fn columns(&self, first_row: Option<&str>) -> Result<TableLayout, LineError> {
        let mut field_indices = [None; 7];
        for (field_index, name) in self.names.iter().enumerate() {
            if let Some(known) = NAMES.iter().position(|known| known == name)
                && field_indices[known].replace(field_index).is_some()
            {
                return Err(Cause::NamedTwice(NAMES[known]).on_line(self.line));
            }
        }
        let skipped: Vec<_> = self
            .names
            .iter()
            .filter(|name| !name.is_empty() && !NAMES.contains(&name.as_str()))
            .take(16)
            .collect();
        if !skipped.is_empty() && field_indices.contains(&None) {
            bevy::log::info!(
                "a point file's columns {skipped:?} are skipped; those that are read are {NAMES:?}"
            );
        }
        Ok(TableLayout {
            separator: first_row.and_then(|row| self.separator_of(row)).unwrap_or(self.separator),
            field_indices,
            count: self.names.len(),
            reference_line: self.line,
            header_separator: Some(self.separator),
            open_ended: false,
            after_line: self.line,
            stated_count: None,
        })
    }
}

/// The separator with which a line starts with three numbers.
fn separator_of_numbers(line: &str) -> Option<Separator> {
    Separator::ALL.into_iter().find(|separator| {
        let fields = separator.split(without_trailing_comment(line));
        // In `1, 2, 3` the commas are no decimal marks.
        fields.len() >= 3
            && fields[..3].iter().all(|field| !field.ends_with(',') && parse(field).is_some())
    })
}

/// Finds the layout from the first lines: a header, else a header in a comment, else the number of
/// columns in the first row.
pub(super) fn find(text: &str, is_xyz: bool) -> Result<TableLayout, LineError> {
    let mut first_lines = Vec::new();
    let mut commented_header = None;
    let mut first_numbers = None;
    for (number, line) in NumberedLines::new(text).filter(|(_, line)| !is_empty_row(line)) {
        if line.len() > MAX_ROW_BYTES {
            return Err(Cause::RowTooLong.on_line(number));
        }
        if let Some(inside) = comment(line).filter(|_| !starts_with_number_column(line)) {
            if first_numbers.is_none() {
                commented_header = HeaderLine::on(number, inside).or(commented_header);
            }
            continue;
        }
        first_numbers = first_numbers
            .or(separator_of_numbers(line).map(|separator| (first_lines.len(), separator)));
        first_lines.push((number, line));
        if first_lines.len() == HEADER_LINES {
            break;
        }
    }

    // A title may mention x, y and z too, so the header is the last such line above the first row.
    let mut header = None::<(usize, HeaderLine)>;
    for (index, &(number, line)) in first_lines.iter().enumerate() {
        match HeaderLine::on(number, line) {
            Some(found) => header = Some((index, found)),
            None if header
                .as_ref()
                .is_some_and(|(_, header)| header.separator_of(line).is_some()) =>
            {
                break;
            }
            None => {}
        }
    }
    if let Some((index, header)) = header {
        return match first_numbers {
            Some((first, _)) if first < index => {
                Err(Cause::RowsAboveHeader(header.line).on_line(first_lines[first].0))
            }
            _ => header.columns(first_lines.get(index + 1).map(|(_, row)| *row)),
        };
    }
    // NumPy and CloudCompare write the header as a comment.
    if let Some(header) = commented_header {
        let row = first_lines.iter().find(|(number, _)| *number > header.line).map(|(_, row)| *row);
        let width = |row| {
            header
                .separator_of(row)
                .map(|separator| separator.split(without_trailing_comment(row)).len())
        };
        let nothing_above = first_lines.first().is_none_or(|(number, _)| *number > header.line);
        if nothing_above && row.is_none_or(|row| width(row) == Some(header.names.len())) {
            return header.columns(row);
        }
    }
    match (first_numbers, first_lines.first()) {
        (Some((first, separator)), _) => {
            let (number, row) = first_lines[first];
            headerless(&first_lines[..first], number, row, separator, is_xyz)
        }
        (None, Some(&(number, line))) => Err(Cause::UnknownHeader(line.into()).on_line(number)),
        (None, None) => Err(Cause::NoPoints.on_line(1)),
    }
}

/// Whether the `#` that starts a line is the name of a column, as in `#,x,y,z`.
fn starts_with_number_column(line: &str) -> bool {
    let rest = trim(line).strip_prefix('#');
    rest.is_some_and(|rest| rest.starts_with([',', ';'])) && HeaderLine::on(0, line).is_some()
}

/// The layout of a file with no header. `row` is its first row of numbers, on line `number`, and
/// `above` holds the numbered lines before it.
fn headerless(
    above: &[(usize, &str)],
    number: usize,
    row: &str,
    separator: Separator,
    is_xyz: bool,
) -> Result<TableLayout, LineError> {
    let row = without_trailing_comment(row);
    let count = separator.split(row).len();
    // `1,5, 2,5, 3,5` would pass for six integers.
    let mut values = trim(row).split(", ");
    if separator == Separator::COMMA
        && count == 2 * values.clone().count()
        && !row.contains('.')
        && values.all(|value| value.contains(','))
    {
        return Err(Cause::AmbiguousCommas.on_line(number));
    }

    let mut stated_count = None;
    for &(number, line) in above {
        let fields = separator.split(line);
        if let [field] = fields[..]
            && let Ok(stated) = field.parse()
        {
            stated_count = Some(StatedCount { line: number, points: stated });
        } else if !is_title(line, &fields, count) {
            return Err(Cause::UnknownHeader(line.into()).on_line(number));
        }
    }

    let used: &[usize] = match count {
        _ if is_xyz => &[0, 1, 2],
        3 => &[0, 1, 2],
        4 => &[0, 1, 2, 6],
        6 => &[0, 1, 2, 3, 4, 5],
        7 => &[0, 1, 2, 3, 4, 5, 6],
        _ => return Err(Cause::UnknownColumns(count).on_line(number)),
    };
    Ok(TableLayout {
        separator,
        field_indices: std::array::from_fn(|name| used.iter().position(|&known| known == name)),
        count: if is_xyz { 3 } else { count },
        reference_line: number,
        header_separator: None,
        open_ended: is_xyz,
        after_line: number - 1,
        stated_count,
    })
}

/// Whether a line above rows of `count` columns is surely a title, and not a damaged row or a
/// header with other names.
fn is_title(line: &str, fields: &[&str], count: usize) -> bool {
    let words = Separator::ALL.map(|separator| separator.split(line));
    let looks_like_data = words.iter().any(|words| {
        let numbers = words.iter().filter(|word| parse(word).is_some()).count();
        let names = words.iter().filter(|word| NAMES.contains(&plain_name(word).as_str())).count();
        2 * numbers >= words.len().max(1) && words.len() > 1 && numbers > 1 || names > 1
    });
    let starts_as_number =
        trim(line).starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.'));
    fields.len() != count && !looks_like_data && !starts_as_number
}
