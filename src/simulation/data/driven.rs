//! What an instance's parameters come to, as a block in its swarm's tables.
//!
//! A block is a [`DrivenRecord`], then an entry for each field of the behaviour's `Params`, and then the same for the
//! material. The block of the defaults is among the effect's entries. In a frame in which any instance has values of its
//! own, each gets a block among the frame's.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{TABLES, attributes::ATTRIBUTES, params::PARAMS};
use crate::gpu::kernel::compose::{EmbeddedShader, embedded_shader};

pub(crate) static DRIVEN: EmbeddedShader =
    embedded_shader!("driven.wgsl", ATTRIBUTES, PARAMS, TABLES).generating(|wgsl| {
        wgsl.entry_count::<DrivenRecord>();
        wgsl.field_loaders::<DrivenRecord>("driven", "table_at");
    });

/// The settings of the step that parameters can drive.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct DrivenRecord {
    /// Factors on the shape, and on the speed of the launch.
    pub stretch: Vec3,
    pub speed: f32,
    /// These three replace the effect's.
    pub direction: Vec3,
    pub spread: f32,
    pub gravity: Vec3,
    /// Factors on the drag, the lifetime and the effect's own forces.
    pub drag: f32,
    pub lifetime: f32,
    pub forces: f32,
    /// The factor on the particles that each event of a parent makes.
    pub event_factor: f32,
    #[reflect(ignore)]
    pub padding: u32,
}

/// Where the blocks of a swarm's instances are in its tables.
#[derive(Clone, Copy, Default)]
pub(crate) struct ParamBlocks {
    pub first: u32,
    /// The entries from one instance's block to the next. It is 0 if all share one.
    pub stride: u32,
}
