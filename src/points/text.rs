//! From bytes to numbered lines.

use std::borrow::Cow;

use super::error::Cause;

/// Decodes UTF-8, or UTF-16 with a byte order mark. Bytes of any other code page become replacement
/// characters, which harms only titles, comments and extra columns, since numbers are ASCII.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Cause> {
    // Decoding a binary file first would take up to three times its size.
    if encoding_rs::Encoding::for_bom(bytes).is_none() && bytes.contains(&0) {
        return Err(Cause::NotText);
    }
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') { Err(Cause::NotText) } else { Ok(text) }
}

/// Removes spaces of every kind, and the byte order marks that are left inside joined files.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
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
pub(super) struct NumberedLines<'a> {
    rest: &'a str,
    number: usize,
}

impl<'a> NumberedLines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, number: 0 }
    }
}

impl<'a> Iterator for NumberedLines<'a> {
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
