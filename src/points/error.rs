//! Why a point file was refused.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use thiserror::Error;

/// A point file could not be read. It prints as `file:line: cause and fix`.
#[derive(Error, Clone, Debug, PartialEq, Eq)]
pub struct PointFileError {
    path: PathBuf,
    line: Option<usize>,
    cause: Cause,
}

impl PointFileError {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The line at fault, counted from 1, unless it is the whole file.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

impl fmt::Display for PointFileError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))?;
        write!(f, ": {}", self.cause)
    }
}

/// A piece of the file, cut short and escaped for a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Excerpt(String);

impl From<&str> for Excerpt {
    fn from(text: &str) -> Self {
        const SHOWN: usize = 60;
        let shown: String =
            text.chars().take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect();
        Self(if text.chars().nth(SHOWN).is_some() { shown + "…" } else { shown })
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.0)
    }
}

#[derive(Error, Clone, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    #[error("it cannot be read: {0}")]
    Unreadable(String),
    #[error("it is larger than the limit of 1 GiB; split it or thin it out")]
    TooLarge,
    #[error("it has more than the limit of 67,108,864 points; split it or thin it out")]
    TooManyPoints,
    #[error("the row is longer than the limit of 1 MiB; put one point on each line")]
    RowTooLong,
    #[error("it is not text; export the points as CSV")]
    NotText,
    #[error("there is no header with x, y and z, and no row of numbers; add one")]
    NoPoints,
    #[error("a quote is opened and never closed; close it or remove it")]
    OpenQuote,
    #[error("the header names `{0}` twice; rename one of them")]
    NamedTwice(&'static str),
    #[error(
        "{0} is neither a row of numbers nor a header with x, y and z; \
         correct it, or start it with # if it is a title"
    )]
    UnknownHeader(Excerpt),
    #[error("there are numbers above the header on line {0}; remove them or start them with #")]
    RowsAboveHeader(usize),
    #[error("it gives a count of {stated} points, but {found} follow; correct or remove the line")]
    WrongCount { stated: usize, found: usize },
    #[error(
        "with no header there must be 3, 4 (mass), 6 (velocity) or 7 (both) columns, \
         and there are {0}; add a header that names x, y and z"
    )]
    UnknownColumns(usize),
    #[error(
        "the row has {found} values where line {model} has {expected}; give every row the same \
         columns, and quote values that hold the separator"
    )]
    Ragged { found: usize, expected: usize, model: usize },
    #[error("its commas could be separators or decimal marks; separate the values with semicolons")]
    AmbiguousCommas,
    #[error("`{0}` is empty; fill it in or remove the row")]
    Empty(&'static str),
    #[error(
        "`{0}` is {1}, which is not a number; write it like 1234.5, with no unit or thousands separator"
    )]
    NotANumber(&'static str, Excerpt),
    #[error("`{0}` is {1}, which is not finite as an f32; correct it or remove the row")]
    NotFinite(&'static str, Excerpt),
    #[error("`{0}` is {1}, beyond the limit of ±1e18; use larger units")]
    OutOfRange(&'static str, Excerpt),
    #[error("`mass` is {0}, which is negative; use 0 or more")]
    NegativeMass(Excerpt),
    #[error(
        "`{0}` is {1}, but line {2} has the other decimal mark; \
         use points or commas throughout, and no thousands separators"
    )]
    MixedMarks(&'static str, Excerpt, usize),
    #[error(
        "the comma in {0} could be a decimal mark or a thousands separator; \
         use decimal points, or separate the values with semicolons"
    )]
    AmbiguousMark(Excerpt),
}

impl Cause {
    pub fn in_file(self, path: &Path) -> PointFileError {
        PointFileError { path: path.into(), line: None, cause: self }
    }

    pub fn on_line(self, line: usize) -> LineError {
        LineError { line, cause: self }
    }
}

/// A fault on one line of a file whose path is not yet attached.
pub(super) struct LineError {
    /// Counted from 1.
    pub line: usize,
    pub cause: Cause,
}

impl LineError {
    pub fn in_file(self, path: &Path) -> PointFileError {
        PointFileError { line: Some(self.line), ..self.cause.in_file(path) }
    }
}
