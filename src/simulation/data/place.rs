//! Where a swarm's data lies in the buffers of a slab.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;

use crate::gpu::kernel::compose::{EmbeddedShader, embedded_shader};

pub(crate) static PLACE: EmbeddedShader = embedded_shader!("place.wgsl");

/// `place.wgsl` describes the fields. All are 0 for a swarm with buffers of its own.
#[derive(Clone, Copy, Default, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct Place {
    pub swarm: u32,
    pub first_mask_word: u32,
    pub first_particle: u32,
    pub first_source: u32,
    pub first_table: u32,
    pub first_attribute: u32,
    pub first_tally: u32,
    pub padding: u32,
}
