//! From the bytes of a file to its values, or to an error that says where they are wrong.

use serde::{Deserialize, Deserializer};
use thiserror::Error;

use super::{
    EffectFile, MAX_BYTES, MAX_NESTING, NEWEST_VERSION, any_value::read_checked, check, comments,
    outline::Outline, ron_options,
};
use crate::effect::Effect;

/// What errors call a file that has no name.
pub(super) const UNNAMED: &str = "unsaved.motes.ron";

/// Why an effect file cannot be read.
#[derive(Error, Clone, Debug, PartialEq, Eq)]
#[error("{file}:{line}:{column}: {cause}")]
pub struct EffectFileError {
    file: String,
    line: usize,
    column: usize,
    cause: String,
}

impl EffectFileError {
    pub(super) fn new(file: &str, (line, column): (usize, usize), cause: impl ToString) -> Self {
        Self { file: file.into(), line, column, cause: cause.to_string() }
    }

    /// The file's asset path.
    pub fn path(&self) -> &std::path::Path {
        self.file.as_ref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column in that line, counted from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// What is wrong there, in words.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

/// Reads a version number, and fails unless this crate can read that version.
pub(super) fn read_version<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<u32>, D::Error> {
    read_checked(reader, |&version| match version {
        1..=NEWEST_VERSION => Ok(()),
        0 => Err("versions start at 1".into()),
        _ => Err(format!(
            "the file has version {version}, but this bevy_motes reads up to {NEWEST_VERSION}; update the crate"
        )),
    })
}

/// The version alone. It is read first, since a newer file's other fields may mean nothing here.
#[derive(Deserialize)]
#[serde(rename = "Effect")]
struct Header {
    #[expect(dead_code, reason = "reading it checks it")]
    #[serde(default, deserialize_with = "read_version")]
    version: Option<u32>,
}

fn describe(error: &ron::Error) -> String {
    match error {
        ron::Error::SuggestRawIdentifier(found) => format!(
            "expected a name, but found `{found}`; name each value, as in `Sphere(radius: 1)`"
        ),
        ron::Error::ExceededRecursionLimit => "it is nested too deeply".into(),
        other => other.to_string(),
    }
}

/// The line and the column that follow a text.
fn end_of(text: &str) -> (usize, usize) {
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    (text.matches('\n').count() + 1, last_line.chars().count() + 1)
}

impl EffectFile {
    /// Reads and checks the contents of a `.motes.ron` file. `name` names it in errors.
    ///
    /// # Errors
    /// As the asset loader would give: bad syntax, an unknown field, a bad value or a newer version.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, EffectFileError> {
        if bytes.len() as u64 > MAX_BYTES {
            return Err(EffectFileError::new(name, (1, 1), "it is larger than the limit of 1 MiB"));
        }
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
        let text = &*text;
        if is_damaged {
            let mut lines = text.lines();
            let line = lines.position(|line| line.contains(char::REPLACEMENT_CHARACTER));
            let cause = "it is not UTF-8 or UTF-16; save it as UTF-8";
            return Err(EffectFileError::new(name, (line.unwrap_or(0) + 1, 1), cause));
        }
        let options = ron_options().with_recursion_limit(MAX_NESTING);
        let located = |error: ron::error::SpannedError| {
            let end = error.span.end;
            EffectFileError::new(name, (end.line, end.col), describe(&error.code))
        };
        if let Err(error @ ron::error::SpannedError { code: ron::Error::Message(_), .. }) =
            options.from_str::<Header>(text)
        {
            return Err(located(error));
        }
        let mut file = options.from_str::<Self>(text).map_err(located)?;
        let outline = Outline::of(text);
        check::whole(&file).map_err(|fault| {
            EffectFileError::new(name, end_of(&text[..fault.offset(&outline.root)]), fault.cause)
        })?;
        file.comments = comments::collect(&outline);
        Ok(file)
    }

    /// Checks that its text would load, as after an edit.
    ///
    /// # Errors
    /// As for [`parse`](Self::parse), with the line and the column in the text of [`to_ron`](Self::to_ron).
    pub fn check(&self) -> Result<(), EffectFileError> {
        Self::parse(UNNAMED, self.to_ron().as_bytes()).map(drop)
    }
}

impl Effect {
    /// Checks the contents of a `.motes.ron` file, for tools. `file` names it in errors.
    ///
    /// # Errors
    /// As the asset loader would give: bad syntax, an unknown field, a bad value or a newer version.
    pub fn check_file(file: &str, bytes: &[u8]) -> Result<(), EffectFileError> {
        EffectFile::parse(file, bytes).map(drop)
    }
}
