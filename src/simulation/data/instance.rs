//! What the particles of one emitter share, as a record in their swarm's tables.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::TABLES;
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    maths::{MATHS, rotation_offset},
};

pub(crate) static INSTANCE: EmbeddedShader = embedded_shader!("instance.wgsl", MATHS, TABLES)
    .generating(|wgsl| {
        wgsl.entry_count::<InstanceRecord>();
        wgsl.loader::<InstanceRecord>("instance_at", "table_at");
    });

/// An emitter's tint and size, and in local space the rigid motion by which its particles keep up with it.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct InstanceRecord {
    pub tint: Vec4,
    /// The emitter's rotation about `pivot`, which `translation` follows.
    pub rotation: Quat,
    pub pivot: Vec3,
    /// A factor on the particles' size.
    pub size: f32,
    pub translation: Vec3,
    #[reflect(ignore)]
    pub padding: u32,
}

impl InstanceRecord {
    /// Moves a point with the emitter. It is exactly the same point if the emitter stands still.
    pub fn move_point(&self, position: Vec3) -> Vec3 {
        position + (self.translation + rotation_offset(self.rotation, position - self.pivot))
    }
}
