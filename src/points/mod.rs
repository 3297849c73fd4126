//! Points as an asset, and the readers of point files.

mod builder;
mod columns;
pub(crate) mod error;
mod fields;
mod formats;
pub(crate) mod loader;
mod names;
mod number;
mod origin;
mod ply;
mod read;
pub(crate) mod settings;
mod text;
mod warning;

use std::{io::Read, path::Path, sync::Arc};

use bevy::{math::DVec3, prelude::*};

use error::{Cause, PointFileError, ReadError};
use formats::Format;
use settings::PointFileSettings;

/// A position, with the velocity and mass that a particle born there gets.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[non_exhaustive]
pub struct Point {
    /// Relative to the [`origin`](PointCloud::origin) of its cloud, which is zero in world space.
    pub position: Vec3,
    /// In units a second.
    pub velocity: Vec3,
    /// Finite and not negative.
    pub mass: f32,
}

impl Point {
    /// A point at rest, with a mass of 1.
    pub const fn new(position: Vec3) -> Self {
        Self { position, velocity: Vec3::ZERO, mass: 1.0 }
    }

    /// The same point with this velocity.
    #[must_use]
    pub const fn with_velocity(mut self, velocity: Vec3) -> Self {
        self.velocity = velocity;
        self
    }

    /// The same point with this mass.
    #[must_use]
    pub const fn with_mass(mut self, mass: f32) -> Self {
        self.mass = mass;
        self
    }
}

impl From<Vec3> for Point {
    fn from(position: Vec3) -> Self {
        Self::new(position)
    }
}

/// A list of points: loaded from a CSV, XYZ, PTS or PLY file, or collected from an iterator.
///
/// `docs/point-files.md` describes the files. [`SpawnPoints`](crate::SpawnPoints) makes particles
/// of them. Clones share the list.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let line: PointCloud = (0..100).map(|i| Vec3::X * i as f32).collect();
/// let file = PointCloud::parse("stars.csv", b"X;Y;Z;Mass\n1,5;2;3;10\n")?;
/// assert_eq!(file.points(), [Point::new(Vec3::new(1.5, 2.0, 3.0)).with_mass(10.0)]);
/// # Ok::<(), bevy_motes::PointFileError>(())
/// ```
#[derive(Asset, Clone, Debug, Default, Reflect)]
#[reflect(opaque, Clone, Debug, PartialEq)]
pub struct PointCloud {
    points: Arc<Vec<Point>>,
    origin: DVec3,
    warnings: Arc<[String]>,
}

impl PartialEq for PointCloud {
    fn eq(&self, other: &Self) -> bool {
        self.origin == other.origin && self.points == other.points
    }
}

impl PointCloud {
    /// The size of the largest file that is read: 1 GiB.
    pub const MAX_FILE_BYTES: u64 = 1 << 30;

    /// The most points that a file may hold.
    pub const MAX_FILE_POINTS: usize = 1 << 26;

    /// The points, in the order of the file's rows.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// The place in the file's coordinates that the positions are measured from.
    ///
    /// It is zero, unless [`PointFileSettings::origin`] states it, or the points lie so far from
    /// zero that `f32` would spoil their spacing, as those of a survey do.
    /// [`SpawnPoints`](crate::SpawnPoints) puts it at the world's zero, and
    /// [`Shape::points`](crate::Shape::points) at the emitter.
    ///
    /// ```
    /// # use bevy_motes::prelude::*;
    /// let cloud = PointCloud::parse("site.xyz", b"289814.15 4320978.61 170.76\n")?;
    /// let in_file = cloud.origin() + cloud.points()[0].position.as_dvec3();
    /// assert!((in_file.y - 4_320_978.61).abs() < 1e-6);
    /// # Ok::<(), bevy_motes::PointFileError>(())
    /// ```
    pub fn origin(&self) -> DVec3 {
        self.origin
    }

    /// What may have been misread in the file, such as a skipped column that could be a velocity.
    /// Each was also logged when the file was read.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Reads the contents of a file. `path` names it in errors, and its extension says what the
    /// columns mean if there is no header.
    ///
    /// # Errors
    /// If a value is bad or not finite, or the file is ambiguous, too large or of another format.
    pub fn parse(path: impl AsRef<Path>, bytes: &[u8]) -> Result<Self, PointFileError> {
        Self::parse_with(path, bytes, &default())
    }

    /// As [`parse`](Self::parse), with settings that state what would be guessed.
    ///
    /// # Errors
    /// As [`parse`](Self::parse), or if a setting is not valid.
    pub fn parse_with(
        path: impl AsRef<Path>,
        bytes: &[u8],
        settings: &PointFileSettings,
    ) -> Result<Self, PointFileError> {
        let path = path.as_ref();
        let cloud = Self::decode(path, bytes, settings).map_err(|error| error.in_file(path))?;
        for warning in cloud.warnings() {
            warn!("{warning}");
        }
        if settings.origin.is_none() && cloud.origin != DVec3::ZERO {
            info!(
                "{}: positions are measured from {}, to keep their digits; \
                 to line up several files, give them one `PointFileSettings::origin`",
                path.display(),
                cloud.origin
            );
        }
        Ok(cloud)
    }

    fn decode(path: &Path, bytes: &[u8], settings: &PointFileSettings) -> Result<Self, ReadError> {
        settings.check()?;
        if bytes.len() as u64 > Self::MAX_FILE_BYTES {
            return Err(Cause::TooLarge.into());
        }
        let builder = match formats::detect(path, bytes, settings)? {
            Format::Ply => ply::read(bytes, settings)?,
            Format::Table(kind) => read::read(&text::decode(bytes)?, kind, settings)?,
        };
        Ok(builder.finish(path, settings.origin)?)
    }

    /// Reads a file at any path, blocking. For files under `assets/`, use the `AssetServer`.
    ///
    /// # Errors
    /// If it cannot be opened, or as [`parse`](Self::parse).
    pub fn read(path: impl AsRef<Path>) -> Result<Self, PointFileError> {
        Self::read_with(path, &default())
    }

    /// As [`read`](Self::read), with settings that state what would be guessed.
    ///
    /// # Errors
    /// If it cannot be opened, or as [`parse_with`](Self::parse_with).
    pub fn read_with(
        path: impl AsRef<Path>,
        settings: &PointFileSettings,
    ) -> Result<Self, PointFileError> {
        let path = path.as_ref();
        let unreadable = |error: std::io::Error| Cause::Unreadable(error.to_string()).in_file(path);
        let file = std::fs::File::open(path).map_err(unreadable)?;
        if file.metadata().map_err(unreadable)?.len() > Self::MAX_FILE_BYTES {
            return Err(Cause::TooLarge.in_file(path));
        }
        let mut bytes = Vec::new();
        file.take(Self::MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        Self::parse_with(path, &bytes, settings)
    }
}

impl<P: Into<Point>> FromIterator<P> for PointCloud {
    fn from_iter<I: IntoIterator<Item = P>>(points: I) -> Self {
        Self { points: Arc::new(points.into_iter().map(Into::into).collect()), ..default() }
    }
}
