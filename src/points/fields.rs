//! Splits a line into fields.
//!
//! The `csv` crate does not split on runs of spaces, and lets an unclosed quote swallow the rest of
//! a file without a word.

use super::text::{comment, trim};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Char(char),
    /// Any run of spaces and tabs.
    Blanks,
}

impl Separator {
    pub const COMMA: Self = Self::Char(',');
    pub const SEMICOLON: Self = Self::Char(';');
    /// All separators, in the order in which they are tried.
    pub const ALL: [Self; 5] =
        [Self::SEMICOLON, Self::Char('\t'), Self::Char('|'), Self::COMMA, Self::Blanks];

    fn matches(self, c: char) -> bool {
        match self {
            Self::Char(separator) => c == separator,
            Self::Blanks => c.is_whitespace(),
        }
    }

    /// Replaces `fields` with the fields of `line`, trimmed and unquoted, without the empty ones at
    /// the end. Returns the number of fields including those empty ones, or `None` if a quote is
    /// left open.
    pub fn split_into<'a>(self, line: &'a str, fields: &mut Vec<&'a str>) -> Option<usize> {
        fields.clear();
        let is_padding = |c: char| c.is_whitespace() && (self == Self::Blanks || !self.matches(c));
        let mut rest = line;
        loop {
            rest = rest.trim_start_matches(is_padding);
            if self == Self::Blanks
                && (rest.is_empty() || (!rest.starts_with('"') && comment(rest).is_some()))
            {
                return Some(fields.len());
            }
            let quoted = match rest.strip_prefix('"') {
                Some(inside) => closing_quote(inside)? + 2,
                None => 0,
            };
            let end =
                rest[quoted..].find(|c| self.matches(c)).map_or(rest.len(), |end| quoted + end);
            let field = trim(&rest[..end]);
            fields.push(
                field
                    .strip_prefix('"')
                    .and_then(|field| field.strip_suffix('"'))
                    .map_or(field, trim),
            );
            let mut after = rest[end..].chars();
            if after.next().is_none() {
                break;
            }
            rest = after.as_str();
        }
        let with_empty = fields.len();
        fields.truncate(
            fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1),
        );
        Some(with_empty)
    }

    /// The fields of `line`, or none if a quote is left open.
    pub fn split(self, line: &str) -> Vec<&str> {
        let mut fields = Vec::new();
        self.split_into(line, &mut fields).map_or(Vec::new(), |_| fields)
    }
}

/// The index of the quote that ends a field. Doubled quotes are part of it.
fn closing_quote(inside: &str) -> Option<usize> {
    let mut from = 0;
    loop {
        let quote = from + inside[from..].find('"')?;
        if !inside[quote + 1..].starts_with('"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

/// The line up to a `#` or `//` that follows a space and is outside quotes.
pub(super) fn without_trailing_comment(line: &str) -> &str {
    let mut quoted = false;
    for (index, pair) in line.as_bytes().windows(2).enumerate() {
        quoted ^= pair[0] == b'"';
        let starts_comment = pair[1] == b'#' || line.as_bytes()[index + 1..].starts_with(b"//");
        if !quoted && pair[0] == b' ' && starts_comment {
            return &line[..index];
        }
    }
    line
}

/// Whether a line holds nothing but separators, as an empty row of a spreadsheet does.
pub(super) fn is_empty_row(line: &str) -> bool {
    trim(line).chars().all(|c| c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"'))
}
