//! Chooses the `f64` origin that a cloud's `f32` positions are measured from.

use bevy::math::DVec3;

use crate::octree::MAX_COORDINATE;

/// Rounding to `f32` may move a coordinate this far: half a millimetre, in metres. No coordinate
/// below 16,384 is moved farther.
const TOLERANCE: f64 = 0.0005;
/// An origin is worth having if the points are this many times as far from zero as they are wide.
const MIN_DISTANCE_IN_WIDTHS: f64 = 4.0;
/// The width of a cloud is judged from about this many of its points.
const SAMPLES: usize = 10_000;

/// On each axis, a round number amid the points if that saves digits, and zero otherwise.
pub(super) fn choose(positions: &[DVec3]) -> DVec3 {
    DVec3::from_array([0, 1, 2].map(|axis| {
        // Scanners write 0 0 0 for a pulse that did not return.
        let returned = positions.iter().filter(|position| **position != DVec3::ZERO);
        on_axis(returned.map(|position| position[axis])).unwrap_or(0.0)
    }))
}

fn on_axis(mut values: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    values.clone().find(|&value| (f64::from(value as f32) - value).abs() > TOLERANCE)?;

    let mut sample: Vec<_> =
        values.clone().step_by(values.clone().count().div_ceil(SAMPLES)).collect();
    sample.sort_unstable_by(f64::total_cmp);
    // Percentiles, so that a few stray points do not decide.
    let strays = sample.len() / 100;
    let (low, high) = (sample[strays], sample[sample.len() - 1 - strays]);
    let (middle, width) = (low.midpoint(high), high - low);
    if middle.abs() < (MIN_DISTANCE_IN_WIDTHS * width).max(16_384.0) {
        return None;
    }

    // The largest power of ten within the width. Products are the same on every machine, which
    // logarithms are not.
    let mut step = 1.0;
    while 10.0 * step <= width {
        step *= 10.0;
    }
    let origin = (middle / step).round() * step;
    values.all(|value| offset(value, origin).is_some()).then_some(origin)
}

/// A coordinate as measured from `origin`, unless that is out of range.
pub(super) fn offset(value: f64, origin: f64) -> Option<f32> {
    Some((value - origin) as f32).filter(|offset| offset.abs() <= MAX_COORDINATE)
}
