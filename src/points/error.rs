//! Why a point file was refused.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use thiserror::Error;

use super::formats::OtherFormat;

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
    #[error("there is not enough memory for its points; split it or thin it out")]
    OutOfMemory,
    #[error("it is not text, and not PLY; export the points as CSV or PLY")]
    NotText,
    #[error("it is {}, which is not read; {}", .0.name, .0.fix)]
    OtherFormat(OtherFormat),
    #[error("`PointFileSettings::{0}` is not valid; {1}")]
    BadSetting(&'static str, &'static str),
    #[error("a point is more than 1e18 from `PointFileSettings::origin`; choose a nearer origin")]
    FarFromOrigin,
    #[error("there is no header with x, y and z, and no row of numbers; add one")]
    NoPoints,
    #[error("a quote is opened and never closed; close it or remove it")]
    OpenQuote,
    #[error("the header names `{0}` twice; rename one of them")]
    NamedTwice(&'static str),
    #[error(
        "the column {0} may or may not be `{1}`; name it `{1}` to read it, \
         or say what it holds in `PointFileSettings::columns`"
    )]
    UnclearName(Excerpt, &'static str),
    #[error(
        "{0} is neither a row of numbers nor a header with x, y and z; correct it, start it with # \
         if it is a title, or set `columns` or `skip_lines` in `PointFileSettings`"
    )]
    UnknownHeader(Excerpt),
    #[error("there are numbers above the header on line {0}; remove them or start them with #")]
    RowsAboveHeader(usize),
    #[error("it gives a count of {stated} points, but {found} follow; correct or remove the line")]
    WrongCount { stated: usize, found: usize },
    #[error(
        "with no header there must be 3, 4 (mass), 6 (velocity) or 7 (both) columns, \
         and there are {0}; add a header that names x, y and z, or set `PointFileSettings::columns`"
    )]
    UnknownColumns(usize),
    #[error(
        "there are {0} columns and no header, and those after the third could be a colour, a \
         velocity or a mass; add a header, set `PointFileSettings::columns`, or name the file \
         `.xyz` to read positions alone"
    )]
    UnnamedColumns(usize),
    #[error(
        "the row has {found} values where line {model} has {expected}; give every row the same \
         columns, and quote values that hold the separator"
    )]
    Ragged { found: usize, expected: usize, model: usize },
    #[error("its commas could be separators or decimal marks; separate the values with semicolons")]
    AmbiguousCommas,
    #[error("`{0}` is empty; fill it in or remove the row")]
    Empty(&'static str),
    #[error("`{0}` is {1}, which is not a number; write it like 1234.5, with no unit")]
    NotANumber(&'static str, Excerpt),
    #[error(
        "`{0}` is {1}, which is not a number unless the decimal mark is another; \
         write it like 1234.5, or give the file's mark in `PointFileSettings::decimal_mark`"
    )]
    WrongMark(&'static str, Excerpt),
    #[error("`{0}` is {1}, which is not finite as an f32; correct it or remove the row")]
    NotFinite(&'static str, Excerpt),
    #[error("`{0}` is {1}, beyond the limit of ±1e18; use larger units")]
    OutOfRange(&'static str, Excerpt),
    #[error("`mass` is {0}, which is negative; use 0 or more")]
    NegativeMass(Excerpt),
    #[error(
        "`{0}` is {1}, but line {2} has the other decimal mark; \
         use one mark throughout, or set `PointFileSettings::decimal_mark` if the other groups thousands"
    )]
    MixedMarks(&'static str, Excerpt, usize),
    #[error(
        "the comma in {0} could be a decimal mark or a thousands separator; \
         set `PointFileSettings::decimal_mark`, or save the file with decimal points"
    )]
    AmbiguousMark(Excerpt),
    #[error("its PLY header {0}; export the file again")]
    PlyHeader(String),
    #[error(
        "its PLY vertices have no x, y and z; export it with them, uncompressed, \
         or say which properties they are in `PointFileSettings::columns`"
    )]
    PlyWithoutPosition,
    #[error(
        "the PLY vertices have no single number where `{0}` should be; \
         say which properties to read in `PointFileSettings::columns`"
    )]
    PlyNotScalar(&'static str),
    #[error(
        "it ends before the {1} of {0} that its PLY header declares; copy or export the file again"
    )]
    PlyTruncated(Excerpt, usize),
    #[error("it holds more data than its PLY header declares; copy or export the file again")]
    PlySurplus,
    #[error("a list in the PLY element {0} has no valid length; export the file again")]
    PlyList(Excerpt),
    #[error(
        "the row does not have the values that the PLY header declares for a vertex; correct it"
    )]
    PlyRow,
    #[error("in vertex {0}, counted from 0, {1}")]
    InVertex(usize, Box<Cause>),
}

impl Cause {
    pub fn in_file(self, path: &Path) -> PointFileError {
        PointFileError { path: path.into(), line: None, cause: self }
    }

    pub fn on_line(self, line: usize) -> ReadError {
        ReadError { line: Some(line), cause: self }
    }
}

/// A fault in a file whose path is not yet attached.
pub(super) struct ReadError {
    /// Counted from 1.
    line: Option<usize>,
    cause: Cause,
}

impl From<Cause> for ReadError {
    fn from(cause: Cause) -> Self {
        Self { line: None, cause }
    }
}

impl ReadError {
    pub fn in_file(self, path: &Path) -> PointFileError {
        PointFileError { line: self.line, ..self.cause.in_file(path) }
    }
}
