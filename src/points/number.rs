//! Reads numbers, and makes sure that a file's decimal marks have one meaning.

use super::{
    error::{Cause, Excerpt, Fault},
    fields::Separator,
};

/// Reads a number with a decimal point or comma, and a plain or typographic minus sign. The result
/// may be infinite or NaN.
pub(super) fn parse(text: &str) -> Option<f32> {
    text.parse().ok().or_else(|| text.replace(',', ".").replace('\u{2212}', "-").parse().ok())
}

/// Whether it looks like 1,234 or 123,456.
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
pub(super) struct Marks {
    /// The first line with each mark.
    point: Option<usize>,
    comma: Option<(usize, Excerpt)>,
    /// Some comma cannot be a thousands separator.
    comma_is_decimal: bool,
}

impl Marks {
    pub fn see(&mut self, line: usize, column: &'static str, text: &str) -> Result<(), Cause> {
        let other = if text.contains('.') {
            self.point.get_or_insert(line);
            self.comma.as_ref().map(|(line, _)| *line)
        } else if text.contains(',') {
            self.comma.get_or_insert_with(|| (line, text.into()));
            self.comma_is_decimal = self.comma_is_decimal || !could_be_thousands(text);
            self.point
        } else {
            None
        };
        other.map_or(Ok(()), |other| Err(Cause::MixedMarks(column, text.into(), other)))
    }

    /// Refuses a file in which every comma could also group thousands. Semicolons as separators
    /// settle the question, since spreadsheets write them together with decimal commas.
    pub fn finish(self, separator: Separator) -> Result<(), Fault> {
        let settled = self.comma_is_decimal || separator == Separator::SEMICOLON;
        match self.comma {
            Some((line, text)) if !settled => Err((line, Cause::AmbiguousMark(text))),
            _ => Ok(()),
        }
    }
}
