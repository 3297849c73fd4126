//! What may have been misread in a point file that was loaded.

use thiserror::Error;

use super::error::Excerpt;

#[derive(Error, Debug)]
pub(super) enum Warning {
    #[error(
        "the column {0} is skipped; name it {1} to read it, \
         or say what it holds in `PointFileSettings::columns`"
    )]
    SkippedColumn(Excerpt, &'static str),
    #[error(
        "with no header, the columns are read as {0}, which is wrong for an id, an intensity or a \
         colour; add a header, or set `PointFileSettings::columns`"
    )]
    GuessedColumns(&'static str),
    #[error(
        "the comment on line {0} names fewer columns than the rows have, so it is not their header; \
         name them all, or set `PointFileSettings::columns`"
    )]
    ShortHeader(usize),
    #[error(
        "line {line} has another number of values than line {model}, so a value may be missing or \
         cut short; give every row the same columns"
    )]
    UnevenRows { line: usize, model: usize },
}
