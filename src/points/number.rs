//! Reads numbers, and makes sure that a file's decimal marks have one meaning.

use super::{
    error::{Cause, Excerpt, ReadError},
    fields::Separator,
    settings::DecimalMark,
};
use crate::octree::MAX_COORDINATE;

/// A number of a file, in both precisions.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub double: f64,
    /// Rounded straight from the file's digits. By way of `double`, the last bit could differ.
    pub single: f32,
}

impl From<f64> for Number {
    fn from(double: f64) -> Self {
        Self { double, single: double as f32 }
    }
}

/// Reads a number with a plain or typographic minus sign. With no `mark`, a point or a comma is the
/// decimal mark. With one, the other may group thousands. The result may be infinite or NaN.
fn parse(text: &str, mark: Option<DecimalMark>) -> Option<Number> {
    let plain =
        |text: &str| Some(Number { double: text.parse().ok()?, single: text.parse().ok()? });
    let any_mark = |text: &str| {
        plain(text).or_else(|| plain(&text.replace(',', ".").replace('\u{2212}', "-")))
    };
    let (decimal, grouping) = match mark {
        None => return any_mark(text),
        Some(DecimalMark::Point) => ('.', ','),
        Some(DecimalMark::Comma) => (',', '.'),
    };
    if !text.contains(grouping) {
        return any_mark(text);
    }
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    (groups_thousands(whole, grouping) && !fraction.contains(grouping))
        .then(|| any_mark(&text.replace(grouping, "")))?
}

/// Whether a text is a number with one decimal mark or the other.
pub(super) fn is_number(text: &str) -> bool {
    [DecimalMark::Point, DecimalMark::Comma]
        .into_iter()
        .any(|mark| parse(text, Some(mark)).is_some())
}

/// Reads the field of the column `name`, and checks its range.
pub(super) fn read(
    name: &'static str,
    text: &str,
    mark: Option<DecimalMark>,
) -> Result<Number, Cause> {
    match parse(text, mark) {
        Some(number) => check_range(name, number, || text.into()),
        None if text.is_empty() => Err(Cause::Empty(name)),
        None if is_number(text) => Err(Cause::WrongMark(name, text.into())),
        None => Err(Cause::NotANumber(name, text.into())),
    }
}

/// Checks that the column `name` may hold a number. `text` gives the number for a message.
pub(super) fn check_range(
    name: &'static str,
    number: Number,
    text: impl FnOnce() -> Excerpt,
) -> Result<Number, Cause> {
    match number.single {
        value if !value.is_finite() => Err(Cause::NotFinite(name, text())),
        value if name == "mass" && value < 0.0 => Err(Cause::NegativeMass(text())),
        value if name != "mass" && value.abs() > MAX_COORDINATE => {
            Err(Cause::OutOfRange(name, text()))
        }
        _ => Ok(number),
    }
}

/// Whether a text is a whole number in which `mark` groups thousands, as in 1,234 or 12,345,678.
fn groups_thousands(text: &str, mark: char) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    text.trim_start_matches(['-', '+', '\u{2212}']).split_once(mark).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && digits(first)
            && rest.split(mark).all(|group| group.len() == 3 && digits(group))
    })
}

/// What the numbers so far say about the file's decimal mark.
#[derive(Default)]
pub(super) struct DecimalMarks {
    /// The first line that has a decimal point.
    point: Option<usize>,
    comma: Option<FirstComma>,
    /// Some comma cannot be a thousands separator.
    comma_is_decimal: bool,
}

/// The first number in the file that has a comma.
struct FirstComma {
    line: usize,
    text: Excerpt,
}

impl DecimalMarks {
    /// Records the decimal mark of one number, and fails if an earlier number had the other mark.
    pub fn record(&mut self, line: usize, column: &'static str, text: &str) -> Result<(), Cause> {
        let other = if text.contains('.') {
            self.point.get_or_insert(line);
            self.comma.as_ref().map(|comma| comma.line)
        } else if text.contains(',') {
            self.comma.get_or_insert_with(|| FirstComma { line, text: text.into() });
            self.comma_is_decimal = self.comma_is_decimal || !groups_thousands(text, ',');
            self.point
        } else {
            None
        };
        other.map_or(Ok(()), |other| Err(Cause::MixedMarks(column, text.into(), other)))
    }

    /// Refuses a file in which every comma could also group thousands. Semicolons as separators
    /// settle the question, since spreadsheets write them together with decimal commas.
    pub fn finish(self, separator: Separator) -> Result<(), ReadError> {
        let settled = self.comma_is_decimal || separator == Separator::SEMICOLON;
        match self.comma {
            Some(FirstComma { line, text }) if !settled => {
                Err(Cause::AmbiguousMark(text).on_line(line))
            }
            _ => Ok(()),
        }
    }
}
