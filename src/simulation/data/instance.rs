//! What the particles of one instance share, as a record in their swarm's tables.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{NONE, TABLES, particle::PARTICLE};
use crate::gpu::{
    kernel::compose::{EmbeddedShader, embedded_shader},
    record::{Entries, GpuEnum, gpu_enum},
};

pub(crate) static INSTANCE: EmbeddedShader = embedded_shader!("instance.wgsl", PARTICLE, TABLES)
    .generating(|wgsl| {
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

/// What an emitter changes about all its particles, whenever they were born.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct InstanceRecord {
    pub tint: Vec4,
    /// A factor on the particles' size.
    pub size: f32,
    /// An [`Activity`].
    pub activity: u32,
    /// A factor on their lifetimes, for drawing.
    pub lifetime: f32,
    #[reflect(ignore)]
    pub padding: u32,
}

impl InstanceRecord {
    pub const PLAIN: Self = Self {
        tint: Vec4::ONE,
        size: 1.0,
        activity: Activity::Awake as u32,
        lifetime: 1.0,
        padding: 0,
    };

    /// `first` is the entry of the first instance, or [`NONE`] if all are awake.
    pub fn activity_of(tables: Entries, first: u32, index: u32) -> Activity {
        if first == NONE {
            Activity::Awake
        } else {
            Activity::from_id(tables.nth::<Self>(first, index).activity)
        }
    }
}
