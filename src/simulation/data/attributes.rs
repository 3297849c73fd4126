//! Optional data of each particle, kept beside the particles in channels of one word a slot.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;

use super::{TEXELS, particle::PARTICLE};
use crate::gpu::kernel::{
    compose::{EmbeddedShader, embedded_shader},
    generate::constants,
};

pub(crate) static ATTRIBUTES: EmbeddedShader =
    embedded_shader!("attributes.wgsl", PARTICLE, TEXELS).generating(|wgsl| {
        constants!(
            wgsl,
            TINT_CHANNELS,
            TINT_SIZE_CHANNEL,
            HIT_NORMAL_CHANNEL,
            POSE_ROTATION_CHANNEL
        );
    });

// The attributes that take several channels. Each `*_CHANNEL` counts from the attribute's first.
/// A tint is a colour in two words of half floats, and then a factor on size.
pub(crate) const TINT_CHANNELS: u32 = 3;
const TINT_SIZE_CHANNEL: u32 = 2;
/// A hit is a position, and then a packed normal, which is zero if there was no hit.
pub(crate) const HIT_CHANNELS: u32 = 4;
pub(crate) const HIT_NORMAL_CHANNEL: u32 = 3;
/// A spawn pose is a position, and then a rotation packed into two words.
pub(crate) const POSE_CHANNELS: u32 = 5;
const POSE_ROTATION_CHANNEL: u32 = 3;

/// An optional value of each particle, which takes one or more channels. Each is added when it is first needed,
/// so its zeros must be right for the particles that are already alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attribute {
    Mass,
    /// The high word of the serial number.
    HighSerial,
    /// The index of the particle's instance.
    Instance,
    /// The tint and size that a burst or a parent gave it.
    SpawnTint,
    /// The colour and size that a behaviour gave it.
    BehaviourTint,
    /// The position and rotation of its emitter when it was born.
    SpawnPose,
    /// The tag of the collider that it sticks to.
    Stuck,
    /// Where it first hit something in the last step, and the normal there.
    Hit,
    /// The index of its trail's ring of points.
    Trail,
    /// The `Attributes` of a behaviour, or those of its twin.
    Custom,
}

/// Where each of a swarm's attribute channels is. `attributes.wgsl` describes the fields.
#[derive(Clone, Copy, Default, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct Channels {
    pub capacity: u32,
    pub count: u32,
    pub first_word: u32,
    pub first_other_word: u32,
    pub channel_stride: u32,
    pub slot_stride: u32,
    pub first_trail: u32,
    pub trail_stride: u32,
    pub mass: u32,
    pub high_serial: u32,
    pub instance: u32,
    pub spawn_tint: u32,
    pub behaviour_tint: u32,
    pub spawn_pose: u32,
    pub stuck: u32,
    pub hit: u32,
    pub trail: u32,
    pub custom: u32,
    pub trail_points: u32,
    pub accelerations: u32,
    pub neighbour_forces: u32,
    pub is_half_precision: u32,
    pub count_texel: u32,
    pub particle_texel: u32,
}

impl Channels {
    /// The same channels in a data texture, where the counters, the particles and the attributes start at these texels.
    pub fn in_texels(self, count_texel: u32, particle_texel: u32, attribute_texel: u32) -> Self {
        let [first_word, first_trail] =
            [self.first_word, self.first_trail].map(|word| word + 4 * attribute_texel);
        Self { count_texel, particle_texel, first_word, first_trail, ..self }
    }
}
