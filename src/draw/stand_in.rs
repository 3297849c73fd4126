//! Plain discs that are drawn in place of a swarm's own particles.

use bevy::prelude::*;
use half::f16;

use super::texels::Piece;
use crate::{
    effect::{
        Effect,
        look::{Blend, Fog},
    },
    simulation::pool::{attributes::Planes, types::NONE},
};

#[derive(Component)]
#[component(clone_behavior = Ignore)]
pub(crate) struct StandIn {
    pub(super) effect: Effect,
    pub(super) count: u32,
    texels: Vec<UVec4>,
}

impl StandIn {
    pub fn new(discs: &[(Vec3, LinearRgba)], size: f32) -> Self {
        let particles = discs
            .iter()
            .flat_map(|(position, _)| [bytemuck::cast(position.extend(0.0)), UVec4::ZERO]);
        // As `save_look` in `attributes.wgsl` does it.
        let paints = discs.iter().map(|(_, color)| {
            let [low, high] = bytemuck::cast(
                color
                    .to_f32_array()
                    .map(|channel| f16::from_f32(channel).to_bits() ^ f16::ONE.to_bits()),
            );
            UVec4::new(low, high, size.to_bits() ^ 1_f32.to_bits(), 0)
        });
        let count = discs.len() as u32;
        let texels = std::iter::once(UVec4::splat(count)).chain(particles).chain(paints).collect();
        Self { effect: Effect::new(count).with(Blend::Mask(0.5)).with(Fog(false)), count, texels }
    }

    pub(super) fn words(&self) -> (Vec<Piece>, Planes) {
        let planes = Planes {
            capacity: self.count,
            plane_stride: 1,
            slot_stride: 4,
            paint: 0,
            stamp: NONE,
            ..default()
        };
        (vec![Piece::Memory(self.texels.clone())], planes.in_texels([0, 1, 1 + 2 * self.count]))
    }
}
