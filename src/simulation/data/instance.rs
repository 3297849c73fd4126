//! What the particles of one instance share, as a record in their swarm's tables.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{NONE, TABLES, particle::PARTICLE};
use crate::{
    gpu::{
        kernel::compose::{EmbeddedShader, embedded_shader},
        record::{Entries, GpuEnum, gpu_enum},
    },
    maths::{MATHS, rotation_offset},
};

pub(crate) static INSTANCE: EmbeddedShader =
    embedded_shader!("instance.wgsl", MATHS, PARTICLE, TABLES).generating(|wgsl| {
        wgsl.entry_count::<InstanceRecord>();
        wgsl.variants::<Activity>("INSTANCE");
        wgsl.field_loaders::<InstanceRecord>("instance", "table_at");
        wgsl.loader::<InstanceRecord>("instance_at", "table_at");
    });

gpu_enum! {
    /// What a step does with the particles of an instance.
    pub(crate) enum Activity {
        Awake,
        /// They stand still, and do not age.
        Asleep,
        /// They vanish.
        Removed,
    }
}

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
    /// An [`Activity`].
    pub activity: u32,
}

impl InstanceRecord {
    /// `first` is the entry of the first instance, or [`NONE`] if all are awake.
    pub fn activity_of(tables: Entries, first: u32, index: u32) -> Activity {
        if first == NONE {
            Activity::Awake
        } else {
            Activity::from_id(tables.nth::<Self>(first, index).activity)
        }
    }

    /// Moves a point with the emitter. It is exactly the same point if the emitter stands still.
    pub fn move_point(&self, position: Vec3) -> Vec3 {
        position + (self.translation + rotation_offset(self.rotation, position - self.pivot))
    }
}
