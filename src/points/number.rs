//! Reads numbers, and makes sure that a file's decimal marks have one meaning.

use super::{
    error::{Cause, Excerpt, LineError},
    fields::Separator,
};

/// Reads a number with a decimal point or comma, and a plain or typographic minus sign. The result
/// may be infinite or NaN.
pub(super) fn parse(text: &str) -> Option<f32> {
    text.parse().ok().or_else(|| text.replace(',', ".").replace('\u{2212}', "-").parse().ok())
}

/// Whether the comma of a number could group thousands, as in 1,234 or 123,456.
fn could_be_thousands(text: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    text.trim_start_matches(['-', '+', '\u{2212}']).split_once(',').is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && rest.len() == 3
            && digits(whole)
            && digits(rest)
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
            self.comma_is_decimal = self.comma_is_decimal || !could_be_thousands(text);
            self.point
        } else {
            None
        };
        other.map_or(Ok(()), |other| Err(Cause::MixedMarks(column, text.into(), other)))
    }

    /// Refuses a file in which every comma could also group thousands. Semicolons as separators
    /// settle the question, since spreadsheets write them together with decimal commas.
    pub fn finish(self, separator: Separator) -> Result<(), LineError> {
        let settled = self.comma_is_decimal || separator == Separator::SEMICOLON;
        match self.comma {
            Some(FirstComma { line, text }) if !settled => {
                Err(Cause::AmbiguousMark(text).on_line(line))
            }
            _ => Ok(()),
        }
    }
}
