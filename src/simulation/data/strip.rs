//! The end of an instance's ribbon or beams, as a record in its swarm's tables.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{NONE, TABLES};
use crate::gpu::kernel::compose::{EmbeddedShader, embedded_shader};

pub(crate) static STRIP_END: EmbeddedShader =
    embedded_shader!("strip.wgsl", TABLES).generating(|wgsl| {
        wgsl.entry_count::<StripEnd>();
        wgsl.loader::<StripEnd>("strip_end_at", "table_at");
    });

/// A ribbon ends at its emitter, as if a particle were born there now. Beams end at their target, and use only the
/// first two fields.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct StripEnd {
    /// In local space, that of a ribbon is within its instance's frame. That of beams is always in the world.
    pub position: Vec3,
    /// The [strand](super::attributes::Attribute::Strand) that reaches it, or [`NONE`] if there is no such end.
    pub strand: u32,
    pub rotation: Quat,
    pub distance: f32,
    #[reflect(ignore)]
    pub padding: [u32; 3],
}

impl StripEnd {
    pub const NONE: Self = Self {
        position: Vec3::ZERO,
        strand: NONE,
        rotation: Quat::IDENTITY,
        distance: 0.0,
        padding: [0; 3],
    };
}
