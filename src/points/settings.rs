//! What a user can state about a point file, so that it need not be guessed.

use bevy::math::DVec3;
use serde::{Deserialize, Serialize};

use super::{error::Cause, names::FieldIndices};
use crate::octree::MAX_COORDINATE;

/// How to read a point file. Whatever is `None` is worked out from the file.
///
/// Give it to [`PointCloud::read_with`](crate::PointCloud::read_with) or
/// [`parse_with`](crate::PointCloud::parse_with), to the `AssetServer`, or in a `.meta` file.
///
/// ```
/// # use bevy::{math::DVec3, prelude::*};
/// # use bevy_motes::{PointFileSettings, prelude::*};
/// /// Tiles of one survey line up, since they share an origin.
/// fn load_tile(assets: &AssetServer, path: &'static str) -> Handle<PointCloud> {
///     let origin = DVec3::new(665_000.0, 5_648_000.0, 0.0);
///     assets
///         .load_builder()
///         .with_settings(move |settings: &mut PointFileSettings| settings.origin = Some(origin))
///         .load(path)
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PointFileSettings {
    /// What the columns hold, from the left, whatever a header calls them. Further columns are
    /// skipped. In a PLY file, the columns are the properties of a vertex.
    pub columns: Option<Vec<PointColumn>>,
    /// The place in the file's coordinates that becomes [`origin`](crate::PointCloud::origin).
    /// Zero keeps the coordinates as they are.
    pub origin: Option<DVec3>,
    /// The decimal mark. Once it is stated, the other mark may group thousands.
    pub decimal_mark: Option<DecimalMark>,
    /// The character between values. A space stands for any run of spaces and tabs.
    /// PLY files ignore it.
    pub separator: Option<char>,
    /// The number of lines to pass over at the top of the file. PLY files ignore it.
    pub skip_lines: usize,
}

impl PointFileSettings {
    /// The same settings with these [`columns`](Self::columns).
    #[must_use]
    pub fn with_columns(mut self, columns: impl IntoIterator<Item = PointColumn>) -> Self {
        self.columns = Some(columns.into_iter().collect());
        self
    }

    /// The same settings with this [`origin`](Self::origin).
    #[must_use]
    pub fn with_origin(mut self, origin: DVec3) -> Self {
        self.origin = Some(origin);
        self
    }

    /// The same settings with this [`decimal_mark`](Self::decimal_mark).
    #[must_use]
    pub fn with_decimal_mark(mut self, mark: DecimalMark) -> Self {
        self.decimal_mark = Some(mark);
        self
    }

    /// The same settings with this [`separator`](Self::separator).
    #[must_use]
    pub fn with_separator(mut self, separator: char) -> Self {
        self.separator = Some(separator);
        self
    }

    /// The same settings with this [`skip_lines`](Self::skip_lines).
    #[must_use]
    pub fn with_skip_lines(mut self, lines: usize) -> Self {
        self.skip_lines = lines;
        self
    }

    pub(super) fn check(&self) -> Result<(), Cause> {
        if let Some(columns) = &self.columns {
            let count = |wanted| columns.iter().filter(|&&column| column == wanted).count();
            let counts = PointColumn::READ.map(count);
            if counts[..3].contains(&0) || counts.iter().any(|&count| count > 1) {
                return Err(Cause::BadSetting("columns", "list X, Y and Z, and only Skip twice"));
            }
        }
        let limit = DVec3::splat(MAX_COORDINATE.into());
        if self.origin.is_some_and(|origin| !origin.abs().cmple(limit).all()) {
            return Err(Cause::BadSetting("origin", "use coordinates within ±1e18"));
        }
        if self.separator.is_some_and(|c| c.is_alphanumeric() || "\"\r\n.+-".contains(c)) {
            let fix = "use no letter, digit, sign, point, quote or line end";
            return Err(Cause::BadSetting("separator", fix));
        }
        Ok(())
    }

    /// Where each value is in a row, if the columns are stated.
    pub(super) fn field_indices(&self) -> Option<FieldIndices> {
        self.columns.as_deref().map(PointColumn::field_indices)
    }
}

/// What one column of a point file holds.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::{PointColumn::*, PointFileSettings, prelude::*};
/// // A surveyor's number, northing, easting and elevation.
/// let settings = PointFileSettings::default().with_columns([Skip, Y, X, Z]);
/// let cloud = PointCloud::parse_with("site.csv", b"101,20,10,3\n", &settings)?;
/// assert_eq!(cloud.points(), [Point::new(Vec3::new(10.0, 20.0, 3.0))]);
/// # Ok::<(), bevy_motes::PointFileError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PointColumn {
    /// The position along X.
    X,
    /// The position along Y.
    Y,
    /// The position along Z.
    Z,
    /// The velocity along X.
    Vx,
    /// The velocity along Y.
    Vy,
    /// The velocity along Z.
    Vz,
    /// The mass.
    Mass,
    /// Anything else. It is not read.
    Skip,
}

impl PointColumn {
    /// The columns that are read, in the order of [`FieldIndices`].
    const READ: [Self; 7] = [Self::X, Self::Y, Self::Z, Self::Vx, Self::Vy, Self::Vz, Self::Mass];

    pub(super) fn field_indices(columns: &[Self]) -> FieldIndices {
        Self::READ.map(|wanted| columns.iter().position(|&column| column == wanted))
    }
}

/// The character between the whole part of a number and its fraction.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::{DecimalMark, PointFileSettings, prelude::*};
/// let settings = PointFileSettings::default().with_decimal_mark(DecimalMark::Comma);
/// let cloud = PointCloud::parse_with("a.xyz", b"1,250 2.000 3.000,5\n", &settings)?;
/// assert_eq!(cloud.points()[0].position, Vec3::new(1.25, 2000.0, 3000.5));
/// # Ok::<(), bevy_motes::PointFileError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DecimalMark {
    /// As in `1234.5` or `1,234.5`.
    Point,
    /// As in `1234,5` or `1.234,5`.
    Comma,
}
