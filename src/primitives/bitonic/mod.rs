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
struct KeyFormat {
    len: u32,
    flip_clear: u32,
    flip_set: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Merge {
    first_distance: u32,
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
        let bits = padded.ilog2();
        let blocks = padded / BLOCK;
        let mut work = self.ping_pong::<u32>(&[])?;
        self.resize(work.front(), padded as usize)?;
        self.resize(work.back(), padded as usize)?;

        let transpose_keys = |work: &mut PingPong<u32>, shape: UVec2| {
            let dispatch =
                self.dispatch_groups(&transpose, (shape + TILE - 1) / TILE).uniform("shape", shape);
            dispatch.bind("input", work.front()).bind("output", work.back()).run();
            work.swap();
        };

        let order = KeyFormat { len, flip_clear: K::FLIP_CLEAR, flip_set: K::FLIP_SET };
        let words = keys.raw();
        let dispatch = self.dispatch_groups(&sort_blocks, blocks).uniform("order", order);
        dispatch.bind("input", &words).bind("output", work.front()).run();

        // Each level merges runs into ones of 2^level keys, comparing across each lower bit in turn.
        for level in BLOCK_BITS + 1..=bits {
            let transpositions = (level - 1) / BLOCK_BITS;
            (0..transpositions).for_each(|_| transpose_keys(&mut work, UVec2::new(BLOCK, blocks)));
            for transpositions in (0..=transpositions).rev() {
                let level_bit = level - transpositions * BLOCK_BITS;
                let merge = Merge {
                    first_distance: 1 << (level_bit.min(BLOCK_BITS) - 1),
                    descending: if level < bits { 1 << level_bit } else { 0 },
                };
                self.dispatch_groups(&merge_blocks, blocks)
                    .uniform("merge", merge)
                    .bind("output", work.front())
                    .run();
                if transpositions > 0 {
                    transpose_keys(&mut work, UVec2::new(blocks, BLOCK));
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
