//! The formats of particles and tables in memory, which both backends and drawing share.
//!
//! Where a WGSL file has the name of a Rust file, the two describe the same data.

pub(crate) mod attribute_fields;
pub(crate) mod attributes;
pub(crate) mod bvh;
pub(crate) mod counters;
pub(crate) mod curve;
pub(crate) mod details;
pub(crate) mod driven;
pub(crate) mod edit;
pub(crate) mod found_data;
pub(crate) mod frame;
pub(crate) mod id;
pub(crate) mod instance;
pub(crate) mod packing;
pub(crate) mod params;
pub(crate) mod particle;
pub(crate) mod particle_data;
pub(crate) mod place;
pub(crate) mod ration;
pub(crate) mod scene;
pub(crate) mod spawn;
pub(crate) mod stored_attributes;
pub(crate) mod strip;
pub(crate) mod tally;
pub(crate) mod targets;
pub(crate) mod trail_clock;
pub(crate) mod way;

use crate::gpu::kernel::compose::{EmbeddedShader, embedded_shader};

/// Stands in place of an index where there is none.
pub(crate) const NONE: u32 = u32::MAX;

pub(super) static TEXELS: EmbeddedShader = embedded_shader!("texels.wgsl");
pub(crate) static TABLES: EmbeddedShader =
    embedded_shader!("tables.wgsl", counters::COUNTERS, TEXELS);
pub(super) static BODY: EmbeddedShader = embedded_shader!("body.wgsl", params::PARAMS);
pub(crate) static LOCAL: EmbeddedShader =
    embedded_shader!("local.wgsl", BODY, frame::FRAME, driven::DRIVEN);
