//! Points as an asset, and the reader of `.csv` and `.xyz` text.

mod columns;
pub(crate) mod error;
mod fields;
pub(crate) mod loader;
mod number;
mod read;
mod text;

use std::{io::Read, path::Path, sync::Arc};

use bevy::prelude::*;

use error::{Cause, PointFileError};

/// A position, with the velocity and mass that a particle born there gets.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[non_exhaustive]
pub struct Point {
    /// In world space.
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

/// A list of points: loaded from a `.csv` or `.xyz` file, or collected from an iterator.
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
#[derive(Asset, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(opaque, Clone, Debug, PartialEq)]
pub struct PointCloud {
    points: Arc<Vec<Point>>,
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

    /// Reads the contents of a file. `path` names it in errors, and tells `.xyz` from `.csv`.
    ///
    /// # Errors
    /// If a value is bad or not finite, or the file is ambiguous or too large.
    pub fn parse(path: impl AsRef<Path>, bytes: &[u8]) -> Result<Self, PointFileError> {
        let path = path.as_ref();
        if bytes.len() as u64 > Self::MAX_FILE_BYTES {
            return Err(Cause::TooLarge.in_file(path));
        }
        let is_xyz =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xyz"));
        let text = text::decode(bytes).map_err(|cause| cause.in_file(path))?;
        let points = read::read(&text, is_xyz).map_err(|error| error.in_file(path))?;
        Ok(Self { points: Arc::new(points) })
    }

    /// Reads a file at any path, blocking. For files under `assets/`, use the `AssetServer`.
    ///
    /// # Errors
    /// If it cannot be opened, or as [`parse`](Self::parse).
    pub fn read(path: impl AsRef<Path>) -> Result<Self, PointFileError> {
        let path = path.as_ref();
        let unreadable = |error: std::io::Error| Cause::Unreadable(error.to_string()).in_file(path);
        let file = std::fs::File::open(path).map_err(unreadable)?;
        if file.metadata().map_err(unreadable)?.len() > Self::MAX_FILE_BYTES {
            return Err(Cause::TooLarge.in_file(path));
        }
        let mut bytes = Vec::new();
        file.take(Self::MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        Self::parse(path, &bytes)
    }
}

impl<P: Into<Point>> FromIterator<P> for PointCloud {
    fn from_iter<I: IntoIterator<Item = P>>(points: I) -> Self {
        Self { points: Arc::new(points.into_iter().map(Into::into).collect()) }
    }
}
