//! Plain discs that are drawn in place of a swarm's own particles.

use bevy::prelude::*;

use super::{data_texture::BufferSource, swarm_buffers::SwarmBuffers};
use crate::{
    effect::{
        Effect,
        look::{Blend, Fog},
    },
    simulation::data::{NONE, attributes::Channels, packing::pack_tint},
};

/// The overlay puts this on a swarm to show it in false colours.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
pub(crate) struct DebugProxy {
    pub(super) effect: Effect,
    pub(super) count: u32,
    /// The contents of its data texture: the count, two texels for each particle, and then each one's tint.
    texels: Vec<UVec4>,
}

impl DebugProxy {
    pub fn new(discs: &[(Vec3, LinearRgba)], size: f32) -> Self {
        let particles = discs
            .iter()
            .flat_map(|(position, _)| [bytemuck::cast(position.extend(0.0)), UVec4::ZERO]);
        let tints =
            discs.iter().map(|(_, color)| UVec3::from(pack_tint(color.to_vec4(), size)).extend(0));
        let count = discs.len() as u32;
        let texels = std::iter::once(UVec4::splat(count)).chain(particles).chain(tints).collect();
        Self { effect: Effect::new(count).with(Blend::Mask(0.5)).with(Fog(false)), count, texels }
    }

    pub(super) fn buffers(&self) -> SwarmBuffers {
        let channels = Channels {
            capacity: self.count,
            channel_stride: 1,
            slot_stride: 4,
            behaviour_tint: 0,
            spawn_tint: NONE,
            rotation: NONE,
            scale: NONE,
            ..default()
        };
        SwarmBuffers {
            sources: [BufferSource::Memory(self.texels.clone())].into(),
            channels: channels.in_texels(0, 1, 1 + 2 * self.count),
        }
    }
}
