//! The shapes that particles collide with, on both backends. Each is one Rust file and the shader beside it, or a folder of those.
//!
//! `docs/architecture.md` has the steps to add one.

pub(crate) mod built;
pub(crate) mod collider;
pub(crate) mod geometry;
pub(crate) mod inherited;
pub(crate) mod primitive;
pub(crate) mod record;
pub(crate) mod sensor;
pub(crate) mod shape;
pub(crate) mod shape_data;
pub(crate) mod sweep;

pub(crate) mod frustum;
pub(crate) mod half_space;
pub(crate) mod heightfield;
pub(crate) mod rounded_box;
pub(crate) mod triangles;
