//! The counts that a swarm keeps beside its particles.

use bevy::{math::bounding::Aabb3d, prelude::*};
use encase::ShaderType;

use super::packing::{join_u64, split_u64};
use crate::gpu::kernel::{
    compose::{EmbeddedShader, embedded_shader},
    generate::{Wgsl, constants},
};

pub(crate) static COUNTERS: EmbeddedShader =
    embedded_shader!("counters.wgsl").generating(|wgsl| constants!(wgsl, BOUNDS_WORDS));

/// The words of an `Extent` of `workgroup.wgsl`: the lowest corner, the highest corner and the top speed.
const BOUNDS_WORDS: u32 = 7;

/// The counts of a [`Counters`] that only grow.
#[derive(Clone, Copy, Default)]
pub(crate) struct RunningTotals {
    pub serial: u64,
    pub spawned: u64,
    pub diverged: u64,
    pub crowded: u64,
}

/// The counts of one swarm, which `counters.wgsl` describes. In the buffer, the dead mask follows them.
#[derive(Clone, Copy, Debug, Default, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct Counters {
    filled: u32,
    pub len: u32,
    pub alive: u32,
    first_born: u32,
    serial: UVec2,
    spawned: UVec2,
    diverged: UVec2,
    crowded: [u32; 2],
    cut_short: [u32; 2],
    padding: UVec2,
    bounds: [u32; BOUNDS_WORDS as usize],
    next_bounds: [u32; BOUNDS_WORDS as usize],
    invalid_births: u32,
    diverging: u32,
    first_free: u32,
    free_count: u32,
    freeing: u32,
    trails_used: u32,
}

impl Counters {
    /// The slots that one `MaskWord` of the dead mask covers, and its size in bytes.
    pub const WORD_SLOTS: u32 = 32;
    pub const WORD_BYTES: u64 = 16;
    /// The slots of one page of the dead mask, which one workgroup sums.
    pub const PAGE_SLOTS: u32 = 256 * Self::WORD_SLOTS;

    /// The counters as the GPU would have them. `speed` is the largest absolute component of any velocity.
    pub fn new(len: u32, alive: u32, totals: RunningTotals, bounds: Aabb3d, speed: f32) -> Self {
        // Maps floats to integers in the same order, as the GPU does for `atomicMax`. Minima are inverted.
        let code = |value: f32| {
            if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 31 }
        };
        let [[a, b, c], [x, y, z]] =
            [bounds.min, bounds.max].map(|corner| corner.to_array().map(code));
        Self {
            len,
            alive,
            serial: split_u64(totals.serial),
            spawned: split_u64(totals.spawned),
            diverged: split_u64(totals.diverged),
            crowded: split_u64(totals.crowded).into(),
            bounds: [!a, !b, !c, x, y, z, speed.to_bits()],
            ..default()
        }
    }

    /// How many particles ever asked to be born.
    pub fn requested(&self) -> u64 {
        join_u64(self.serial)
    }

    pub fn spawned(&self) -> u64 {
        join_u64(self.spawned)
    }

    /// How many particles were removed because their position or velocity left the valid range.
    pub fn diverged(&self) -> u64 {
        join_u64(self.diverged)
    }

    /// How many searches for neighbours met the bound on work.
    pub fn crowded(&self) -> u64 {
        join_u64(self.crowded.into())
    }

    /// How many moves among colliders and fields met the bound on work.
    pub fn cut_short(&self) -> u64 {
        join_u64(self.cut_short.into())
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

/// Gives `COUNTERS_LEN_WORD` to a shader that reads the counters as bare words.
pub(crate) fn write_len_word(wgsl: &mut Wgsl) {
    wgsl.constant("COUNTERS_LEN_WORD", std::mem::offset_of!(Counters, len) as u32 / 4);
}

/// On a downlevel device, the entries of the counters' buffer at which other
/// buffers are copied in. They count from the start of the dead mask.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(crate) struct PackedOffsets {
    pub scene: u32,
    pub tables: u32,
    pub parent_events: u32,
    pub feedback: u32,
}
