//! What the names in a header mean.

use std::collections::HashSet;

use super::{
    error::Cause,
    fields::{Separator, without_trailing_comment},
    text::{comment, trim},
    warning::Warning,
};

/// The standard names of the values that are read.
pub(super) const NAMES: [&str; 7] = ["x", "y", "z", "vx", "vy", "vz", "mass"];
/// The index of `vx` in [`NAMES`].
const VELOCITY: usize = 3;
/// The index of `mass` in [`NAMES`].
const MASS: usize = 6;

/// For each of [`NAMES`], the index of its field in a row, if the file has that column.
pub(super) type FieldIndices = [Option<usize>; 7];

const AXES: [&str; 3] = ["x", "y", "z"];
const POSITION_WORDS: &str =
    "pos position positions point points coord coords coordinate coordinates loc location";
const VELOCITY_WORDS: &str = "vel velo velocity velocities";
const LENGTH_UNITS: &str = "nm um mm cm m km ft au ly pc kpc mpc meters metres feet ms kms mps";
const TIME_UNITS: &str = "per s sec h d day yr myr";
const MASS_UNITS: &str = "kg amu msun msol";

/// Whether `word` is one of the words of `list`.
fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// How surely a name stands for a value. Of two columns for one value, the surer is read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// One of [`NAMES`].
    Standard,
    /// Such as `pos_x` or `m`.
    Synonym,
    /// Such as `px` or `rx`, which beside another position is a momentum or a rotation.
    Fallback,
}

/// The name of one column.
pub(super) struct ColumnName<'a> {
    /// As the file has it.
    text: &'a str,
    /// Without case, underscores or a unit in brackets: `V_x (m/s)` is `vx`.
    plain: String,
    /// In lower case, without a unit: `velX_km_s` is `vel` and `x`, and `Pos[0]` is `pos` and `0`.
    words: Vec<String>,
    /// The words, joined. It is `plain` if punctuation does more than join them, so that `-x` and
    /// the `x,` of a sentence are not `x`.
    key: String,
}

impl<'a> ColumnName<'a> {
    pub fn new(text: &'a str) -> Self {
        let (name, bracketed) = text.split_once(['(', '[']).unwrap_or((text, ""));
        let plain: String = name
            .chars()
            .filter(|c| !(c.is_whitespace() || matches!(c, '_' | '\'')))
            .flat_map(char::to_lowercase)
            .collect();
        let mut words = split_words(name);
        let is_unit = |word: &String| is_in(LENGTH_UNITS, word) || is_in(TIME_UNITS, word);
        let is_mass = words.first().is_some_and(|word| is_in("m mass", word));
        let units = words.iter().skip(1).rev().take_while(|word| is_unit(word)).count();
        if is_mass {
            words.pop_if(|word| is_in(MASS_UNITS, word));
        } else if units > 0 && is_in(LENGTH_UNITS, &words[words.len() - units]) {
            words.truncate(words.len() - units);
        }
        if let [component @ (b'0'..=b'3' | b'x'..=b'z' | b'X'..=b'Z'), b')' | b']', ..] =
            bracketed.as_bytes()
        {
            words.push(char::from(component.to_ascii_lowercase()).into());
        }
        let inner = plain.trim_matches(|c: char| !c.is_alphanumeric());
        let is_joined =
            inner == plain && inner.chars().all(|c| c.is_alphanumeric() || ".:-/".contains(c));
        let key = if is_joined { words.concat() } else { plain.clone() };
        Self { text, plain, words, key }
    }

    pub fn is_standard(&self) -> bool {
        NAMES.contains(&self.plain.as_str())
    }

    /// The index in [`NAMES`] of the value that the name stands for. `header` holds the keys of all
    /// names in its header.
    fn meaning(&self, header: &HashSet<&str>) -> Option<(usize, Rank)> {
        if let Some(value) = NAMES.iter().position(|name| *name == self.plain) {
            return Some((value, Rank::Standard));
        }
        let value = match self.key.as_str() {
            "easting" => 0,
            "northing" => 1,
            "elevation" | "elev" | "altitude" => 2,
            "height" if header.contains("easting") => 2,
            "m" | "mass" | "masses" => MASS,
            key => match numbered(key, header).or_else(|| lettered(key))? {
                ("p" | "r", axis) => return Some((axis, Rank::Fallback)),
                (stem, axis) if stem.is_empty() || is_in(POSITION_WORDS, stem) => axis,
                (stem, axis) if stem == "v" || is_in(VELOCITY_WORDS, stem) => VELOCITY + axis,
                _ => return None,
            },
        };
        Some((value, Rank::Synonym))
    }

    /// The index in [`NAMES`] of a value that the name mentions among words that are not
    /// understood, as `stellar_mass` and `vx0` do.
    fn mentioned_value(&self) -> Option<usize> {
        let has = |list: &str| self.words.iter().any(|word| is_in(list, word));
        let axis = AXES.into_iter().position(has);
        let component = NAMES[VELOCITY..MASS].iter().position(|name| has(name));
        match component.or(axis.filter(|_| has("v") || has(VELOCITY_WORDS))) {
            Some(axis) => Some(VELOCITY + axis),
            None => (axis.is_none() && has("mass masses")).then_some(MASS),
        }
    }

    /// Whether some programs give this name to a velocity.
    fn may_be_velocity(&self, header: &HashSet<&str>) -> bool {
        let key = self.key.as_str();
        // Without `w`, `u` and `v` are texture coordinates.
        let is_uvw = is_in("u v w", key) && ["u", "v", "w"].iter().all(|key| header.contains(key));
        is_uvw
            || is_in("ux uy uz u0 u1 u2 u3 v0 v1 v2 v3 px py pz xdot ydot zdot dxdt dydt dzdt", key)
            || NAMES[VELOCITY..MASS].iter().any(|name| key.starts_with(name))
            || ["veloc", "speed", "momentum"].iter().any(|part| key.contains(part))
            || self.words.iter().any(|word| is_in(VELOCITY_WORDS, word))
    }

    /// Whether some programs give this name to a mass.
    fn may_be_mass(&self) -> bool {
        self.key.contains("mass")
            || is_in("weight gm msun msol mstar mtot", &self.key)
            || self.words.first().is_some_and(|word| word == "m")
    }
}

impl PartialEq for ColumnName<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

/// The names on a line of text, which may be a comment.
pub(super) fn column_names(line: &str, separator: Separator) -> Vec<ColumnName<'_>> {
    let line = comment(line).filter(|_| !starts_with_number_column(line)).map_or(line, |inside| {
        // A label, as in `# columns: x y z`, is no column.
        let labelled = trim(inside)
            .split_once(": ")
            .filter(|(label, _)| label.chars().all(char::is_alphabetic));
        labelled.map_or(inside, |(_, names)| names)
    });
    let fields = separator.split(without_trailing_comment(line));
    // Nor is a unit after a space.
    let is_column = |name: &ColumnName| separator != Separator::Blanks || !name.plain.is_empty();
    fields.into_iter().map(ColumnName::new).filter(is_column).collect()
}

/// Whether the `#` that starts a line would be the name of a column, as in `#,x,y,z`.
pub(super) fn starts_with_number_column(line: &str) -> bool {
    trim(line).strip_prefix('#').is_some_and(|rest| rest.starts_with([',', ';']))
}

/// Splits at punctuation, before a capital that follows a small letter, and around digits.
fn split_words(name: &str) -> Vec<String> {
    let mut words = Vec::<String>::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_alphanumeric() {
            let continues = previous.is_alphanumeric()
                && previous.is_numeric() == c.is_numeric()
                && !(previous.is_lowercase() && c.is_uppercase());
            match words.last_mut() {
                Some(word) if continues => word.extend(c.to_lowercase()),
                _ => words.push(c.to_lowercase().collect()),
            }
        }
        previous = c;
    }
    words
}

/// The stem and the axis of a key such as `posx` or `xpos`.
fn lettered(key: &str) -> Option<(&str, usize)> {
    // Only a whole word counts after the axis, since `xp` and `xv` could be anything.
    let is_word = |stem: &&str| is_in(POSITION_WORDS, stem) || is_in(VELOCITY_WORDS, stem);
    let axes = || AXES.into_iter().enumerate();
    axes()
        .find_map(|(axis, letter)| Some((key.strip_prefix(letter).filter(is_word)?, axis)))
        .or_else(|| axes().find_map(|(axis, letter)| Some((key.strip_suffix(letter)?, axis))))
}

/// The stem and the axis of a key such as `points0`, if the header numbers exactly three
/// components of that stem, from 0 or from 1.
fn numbered<'a>(key: &'a str, header: &HashSet<&str>) -> Option<(&'a str, usize)> {
    // Spreadsheets call any columns `V1`, `V2` and `V3`, so a stem of one letter says nothing.
    let stem = key.strip_suffix(['0', '1', '2', '3']).filter(|stem| stem.len() > 1)?;
    let number: usize = key[stem.len()..].parse().ok()?;
    match [0, 1, 2, 3, 4].map(|number| header.contains(format!("{stem}{number}").as_str())) {
        [true, true, true, false, _] => Some((stem, number)),
        [false, true, true, true, false] => Some((stem, number - 1)),
        _ => None,
    }
}

/// The names of a file's columns, among which are the three of a position.
pub(super) struct Header<'a> {
    pub names: Vec<ColumnName<'a>>,
    pub field_indices: FieldIndices,
    /// The index in [`NAMES`] of a value that two columns have the same claim to.
    named_twice: Option<usize>,
}

impl<'a> Header<'a> {
    /// Returns `None` unless the names give a whole position.
    pub fn new(names: Vec<ColumnName<'a>>) -> Option<Self> {
        let keys = keys(&names);
        let meanings: Vec<_> = names.iter().map(|name| name.meaning(&keys)).collect();
        let ranks: [_; 7] = std::array::from_fn(|value| {
            let claims = meanings.iter().flatten().filter(|meaning| meaning.0 == value);
            claims.map(|meaning| meaning.1).min()
        });
        let fallbacks = [ranks[0]?, ranks[1]?, ranks[2]?].map(|rank| rank == Rank::Fallback);
        if fallbacks.contains(&true) && fallbacks.contains(&false) {
            return None;
        }

        let (mut field_indices, mut named_twice) = ([None; 7], None);
        for (field_index, meaning) in meanings.into_iter().enumerate() {
            if let Some((value, rank)) = meaning
                && ranks[value] == Some(rank)
                && field_indices[value].replace(field_index).is_some()
            {
                named_twice.get_or_insert(value);
            }
        }
        Some(Self { names, field_indices, named_twice })
    }

    /// Whether the names read as a sentence, such as `x y and z in m`.
    pub fn is_prose(&self) -> bool {
        let words = "and are in is of the with columns coordinates points positions";
        self.names.iter().any(|name| is_in(words, &name.plain))
    }

    /// Refuses a header that is ambiguous or half understood, and warns of skipped columns that
    /// may hold a value that the points lack.
    pub fn check(&self, warnings: &mut Vec<Warning>) -> Result<(), Cause> {
        const MAX_WARNINGS: usize = 8;
        if let Some(value) = self.named_twice {
            return Err(Cause::NamedTwice(NAMES[value]));
        }
        let keys = keys(&self.names);
        let lacks = |value: usize| self.field_indices[value].is_none();
        let skipped = (self.names.iter().enumerate())
            .filter(|(field_index, _)| !self.field_indices.contains(&Some(*field_index)));
        for (_, name) in skipped {
            if let Some(value) = name.mentioned_value().filter(|&value| lacks(value)) {
                return Err(Cause::UnclearName(name.text.into(), NAMES[value]));
            }
            if warnings.len() >= MAX_WARNINGS {
                continue;
            }
            if (VELOCITY..MASS).any(lacks) && name.may_be_velocity(&keys) {
                warnings.push(Warning::SkippedColumn(name.text.into(), "`vx`, `vy` or `vz`"));
            } else if lacks(MASS) && name.may_be_mass() {
                warnings.push(Warning::SkippedColumn(name.text.into(), "`mass`"));
            }
        }
        Ok(())
    }
}

fn keys<'a>(names: &'a [ColumnName]) -> HashSet<&'a str> {
    names.iter().map(|name| name.key.as_str()).collect()
}
