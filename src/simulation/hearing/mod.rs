//! What particles tell the game: hits, births, deaths, sensors, and where one particle is.

pub(crate) mod events;
pub(crate) mod follow;
pub(crate) mod hits;
pub(crate) mod reports;
pub(crate) mod sensor;

use bevy::math::{DVec3, Vec3};

use super::pool::kernels::{ATTRIBUTES, STEP};
use crate::gpu::kernel::compose::{EmbeddedShader, embedded_shader};

pub(super) static REPORTS: EmbeddedShader = embedded_shader!("reports.wgsl", ATTRIBUTES, STEP);

/// Vectors are summed in integers of 64 bits with this many steps to the unit, as in `reports.wgsl`.
const STEPS: f64 = (1 << 24) as f64;

fn sums_in(words: &[u32]) -> [i64; 3] {
    [0, 2, 4].map(|at| i64::from(words[at + 1]) << 32 | i64::from(words[at]))
}

fn add_sums(words: &mut [u32], more: [i64; 3]) {
    let sums = sums_in(words);
    for (axis, sum) in
        sums.into_iter().zip(more).map(|(sum, more)| sum.wrapping_add(more)).enumerate()
    {
        (words[2 * axis], words[2 * axis + 1]) = (sum as u32, (sum >> 32) as u32);
    }
}

/// Adds to the sum in six words.
pub(super) fn add_vector(words: &mut [u32], vector: Vec3) {
    add_sums(
        words,
        vector.to_array().map(|part| (f64::from(part.clamp(-1e9, 1e9)) * STEPS).round() as i64),
    );
}

fn summed_vector(words: &[u32]) -> DVec3 {
    DVec3::from_array(sums_in(words).map(|sum| sum as f64 / STEPS))
}
