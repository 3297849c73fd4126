//! What particles tell the game: hits, births, deaths, sensors, and where one particle is.

pub(crate) mod events;
pub(crate) mod follow;
pub(crate) mod hits;
pub(super) mod reports;
pub(crate) mod sensor;

use bevy::math::DVec3;

use super::pool::kernels::{ATTRIBUTES, STEP};
use crate::gpu::kernel::compose::{EmbeddedShader, embedded_shader};

pub(super) static REPORTS: EmbeddedShader = embedded_shader!("reports.wgsl", ATTRIBUTES, STEP);

/// Reads six words that `add_vector` in `reports.wgsl` has summed.
fn summed_vector(words: &[u32]) -> DVec3 {
    DVec3::from_array([0, 2, 4].map(|at| {
        (i64::from(words[at + 1]) << 32 | i64::from(words[at])) as f64 / f64::from(1 << 24)
    }))
}
