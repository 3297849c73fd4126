//! From bytes to numbered lines.

use std::borrow::Cow;

use super::error::Cause;

/// Decodes UTF-8, or UTF-16 with a byte order mark. In any other code page only titles, comments
/// and extra columns can suffer, since numbers are ASCII.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Cause> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units = rest.as_chunks().0.iter().copied().map(unit);
        char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => Cow::Owned(utf16(rest, u16::from_le_bytes)),
        [0xfe, 0xff, rest @ ..] => Cow::Owned(utf16(rest, u16::from_be_bytes)),
        _ => String::from_utf8_lossy(bytes),
    };
    if text.contains('\0') { Err(Cause::NotText) } else { Ok(text) }
}

/// Removes spaces of every kind, byte order marks, and the end-of-file mark of DOS.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\x1a'))
}

/// What follows the comment mark, if the text starts with one. A spreadsheet may have quoted it.
pub(super) fn comment(text: &str) -> Option<&str> {
    let text = trim(text);
    let text = text.strip_prefix('"').unwrap_or(text);
    text.starts_with(['#', '%'])
        .then(|| text.trim_start_matches(['#', '%']))
        .or(text.strip_prefix("//"))
}

/// Lines that end in LF, CRLF or CR, with their numbers.
#[derive(Clone)]
pub(super) struct Lines<'a> {
    rest: &'a str,
    number: usize,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim_start_matches('\u{feff}'), number: 0 }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = (usize, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() {
            return None;
        }
        let end = self.rest.bytes().position(|byte| matches!(byte, b'\n' | b'\r'));
        let (line, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or_default();
        self.number += 1;
        Some((self.number, line))
    }
}
