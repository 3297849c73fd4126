//! A sparse octree over points with queries and Barnes-Hut gravity on it, and a complete octree.
//!
//! It knows points, not particles. `docs/architecture.md` explains the build.

pub(crate) mod build;
pub(crate) mod complete;
pub(crate) mod cpu;
pub(crate) mod entities;
pub(crate) mod gravity;
pub(crate) mod nodes;
pub(crate) mod properties;
pub(crate) mod query;
pub(crate) mod snapshot;
pub(crate) mod tree;

use crate::gpu::kernel::compose::{EmbeddedShader, embedded_shader};

/// The types and keys that all of the octree's shaders share.
pub(crate) static TYPES: EmbeddedShader = embedded_shader!("types.wgsl");
/// The second moments of a node's mass, which the build writes and gravity reads.
static MOMENTS: EmbeddedShader = embedded_shader!("moments.wgsl");

/// The level of the smallest cells, as in `types.wgsl`. The root is level 0.
pub(crate) const MAX_DEPTH: u32 = 20;

/// The largest coordinate, as in `types.wgsl`. Squared distances stay finite below it.
pub(crate) const MAX_COORDINATE: f32 = 1e18;

/// Whether every coordinate is within ±[`MAX_COORDINATE`]. It is false for NaN.
pub(crate) fn is_in_range(value: impl Into<bevy::math::Vec3A>) -> bool {
    value.into().abs().cmple(bevy::math::Vec3A::splat(MAX_COORDINATE)).all()
}
