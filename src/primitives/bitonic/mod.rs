//! A bitonic sort. It uses only what any user of the crate can, so it is also a worked example.
//!
//! A workgroup can compare only keys whose indices differ in the low nine bits. Transposing the keys,
//! as rows of 512, rotates the next nine bits into that place.

use bevy::prelude::*;
use encase::ShaderType;

use crate::{Compute, ComputeError, GpuBuffer, PingPong, Scalar};

const BLOCK_BITS: u32 = 9;
const BLOCK: u32 = 1 << BLOCK_BITS;
const TILE: u32 = 16;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Keys {
    len: u32,
    flip_clear: u32,
    flip_set: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Merge {
    reach: u32,
    descending: u32,
}

impl Compute {
    /// Sorts `keys` as [`sort`](Self::sort) does, with a bitonic network.
    ///
    /// It is slower than the radix sort but for a few thousand keys, and each call allocates two
    /// buffers of the next power of two.
    ///
    /// # Errors
    /// If the device has no room for those, or there are more than 2³¹ keys.
    pub fn bitonic_sort<K: Scalar>(&self, keys: &GpuBuffer<K>) -> Result<(), ComputeError> {
        let len = super::count("a sort", keys)?;
        if len < 2 {
            return Ok(());
        }
        let shader = Shader::from_wgsl(include_str!("bitonic.wgsl"), "bevy_motes/bitonic.wgsl");
        let [sort_blocks, merge_blocks, transpose, store_keys] =
            ["sort_blocks", "merge_blocks", "transpose", "store_keys"]
                .map(|name| self.kernel(shader.clone(), name));
        let padded = len.next_power_of_two().max(BLOCK);
        let (bits, blocks) = (padded.ilog2(), padded / BLOCK);
        let mut work = self.ping_pong::<u32>(&[])?;
        self.resize(work.front(), padded as usize)?;
        self.resize(work.back(), padded as usize)?;

        let turn = |work: &mut PingPong<u32>, shape: UVec2| {
            let dispatch =
                self.dispatch_groups(&transpose, (shape + TILE - 1) / TILE).uniform("shape", shape);
            dispatch.bind("input", work.front()).bind("output", work.back()).run();
            work.swap();
        };
        let (flip_clear, flip_set) = K::FLIPS;
        let order = Keys { len, flip_clear, flip_set };
        let words = keys.raw();
        let dispatch = self.dispatch_groups(&sort_blocks, blocks).uniform("order", order);
        dispatch.bind("input", &words).bind("output", work.front()).run();

        // Each level merges runs into ones of 2^level keys, comparing across each lower bit in turn.
        for level in BLOCK_BITS + 1..=bits {
            let turns = (level - 1) / BLOCK_BITS;
            (0..turns).for_each(|_| turn(&mut work, UVec2::new(BLOCK, blocks)));
            for turns in (0..=turns).rev() {
                let place = level - turns * BLOCK_BITS;
                let merge = Merge {
                    reach: 1 << (place.min(BLOCK_BITS) - 1),
                    descending: if level < bits { 1 << place } else { 0 },
                };
                self.dispatch_groups(&merge_blocks, blocks)
                    .uniform("merge", merge)
                    .bind("output", work.front())
                    .run();
                if turns > 0 {
                    turn(&mut work, UVec2::new(blocks, BLOCK));
                }
            }
        }
        self.dispatch(&store_keys, len)
            .uniform("order", order)
            .bind("input", work.front())
            .bind("output", &words)
            .run();
        Ok(())
    }
}
