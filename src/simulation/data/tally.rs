//! The count and the bounds of the particles of one instance.

use bevy::{math::bounding::Aabb3d, prelude::*};
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::counters::COUNTERS;
use crate::gpu::kernel::compose::{EmbeddedShader, embedded_shader};

pub(crate) static TALLIES: EmbeddedShader =
    embedded_shader!("tally.wgsl", COUNTERS).generating(|wgsl| wgsl.word_offsets::<Tally>());

/// The words of an `Extent` of `workgroup.wgsl`: the lowest corner, the highest corner and the top speed.
pub(super) const BOUNDS_WORDS: u32 = 7;

/// The living particles of an instance or of a whole swarm. All zeros stands for none.
#[derive(Clone, Copy, Default, Pod, Zeroable, Reflect, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Tally {
    pub alive: u32,
    pub(super) bounds: [u32; BOUNDS_WORDS as usize],
}

impl Tally {
    /// The tally as the GPU would have it. `speed` is the largest absolute component of any velocity.
    pub fn new(alive: u32, bounds: Aabb3d, speed: f32) -> Self {
        // Maps floats to integers in the same order, as the GPU does for `atomicMax`. Minima are inverted.
        let code = |value: f32| {
            if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 31 }
        };
        let [[a, b, c], [x, y, z]] =
            [bounds.min, bounds.max].map(|corner| corner.to_array().map(code));
        Self { alive, bounds: [!a, !b, !c, x, y, z, speed.to_bits()] }
    }

    /// No particle is faster than this.
    pub fn top_speed(&self) -> f32 {
        let [.., largest_component] = self.bounds;
        f32::from_bits(largest_component) * 3_f32.sqrt()
    }

    /// The box around the living particles, if there are any.
    pub fn bounds(&self) -> Option<Aabb3d> {
        let float =
            |code: u32| f32::from_bits(if code >> 31 == 1 { code & !(1 << 31) } else { !code });
        let [a, b, c, x, y, z, _] = self.bounds;
        (self.alive > 0).then(|| Aabb3d {
            min: [!a, !b, !c].map(float).into(),
            max: [x, y, z].map(float).into(),
        })
    }
}
