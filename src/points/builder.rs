//! Collects the values that a reader finds, and makes a cloud of them.

use std::{path::Path, sync::Arc};

use bevy::math::{DVec3, Vec3};

use super::{Point, PointCloud, error::Cause, number::Number, origin, warning::Warning};

/// The values of one point, in the order of [`NAMES`](super::names::NAMES).
pub(super) type PointValues = [Number; 7];

/// The values for columns that a file lacks: at rest, with a mass of 1.
pub(super) const DEFAULT_VALUES: PointValues = {
    let zero = Number { double: 0.0, single: 0.0 };
    [zero, zero, zero, zero, zero, zero, Number { double: 1.0, single: 1.0 }]
};

#[derive(Default)]
pub(super) struct CloudBuilder {
    points: Vec<Point>,
    /// The position of each point with all its digits, kept until the origin is known.
    positions: Vec<DVec3>,
    pub warnings: Vec<Warning>,
}

impl CloudBuilder {
    pub fn len(&self) -> usize {
        self.points.len()
    }

    pub fn push(&mut self, [x, y, z, vx, vy, vz, mass]: PointValues) -> Result<(), Cause> {
        if self.len() == PointCloud::MAX_FILE_POINTS {
            return Err(Cause::TooManyPoints);
        }
        self.points
            .try_reserve(1)
            .and(self.positions.try_reserve(1))
            .or(Err(Cause::OutOfMemory))?;
        self.positions.push(DVec3::new(x.double, y.double, z.double));
        self.points.push(Point {
            position: Vec3::new(x.single, y.single, z.single),
            velocity: Vec3::new(vx.single, vy.single, vz.single),
            mass: mass.single,
        });
        Ok(())
    }

    /// Measures the positions from `origin`, or else from one that suits them. `path` names the
    /// file in warnings.
    pub fn finish(mut self, path: &Path, origin: Option<DVec3>) -> Result<PointCloud, Cause> {
        let origin = origin.unwrap_or_else(|| origin::choose(&self.positions));
        for axis in (0..3).filter(|&axis| origin[axis] != 0.0) {
            for (point, position) in self.points.iter_mut().zip(&self.positions) {
                point.position[axis] =
                    origin::offset(position[axis], origin[axis]).ok_or(Cause::FarFromOrigin)?;
            }
        }
        let warnings = self.warnings.iter().map(|warning| format!("{}: {warning}", path.display()));
        Ok(PointCloud { points: Arc::new(self.points), origin, warnings: warnings.collect() })
    }
}
