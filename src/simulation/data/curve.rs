//! Values that vary at random, over life and with speed, as keyframes in a swarm's tables.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;

use super::TABLES;
use crate::{
    effect::varying::Keys,
    gpu::{
        kernel::compose::{EmbeddedShader, embedded_shader},
        record::{Entries, Record},
    },
};

pub(crate) static CURVE: EmbeddedShader =
    embedded_shader!("curve.wgsl", TABLES).generating(|wgsl| {
        wgsl.entry_count::<Keyframe>();
        wgsl.field_loaders::<Keyframe>("keyframe", "table_at");
    });

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
struct Keyframe {
    value: Vec4,
    /// The random number, share of life or speed at which the curve has this value.
    input: f32,
    #[reflect(ignore)]
    padding: [u32; 3],
}

/// The product of three piecewise linear curves, whose keyframes lie end to end. One with no keys is 1.
#[derive(Clone, Copy, Default, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct KeyframeCurve {
    /// The entry of its first keyframe.
    pub first_key: u32,
    /// How many keyframes each curve has: over a particle's random number, its share of life, and its speed.
    random_keys: u32,
    life_keys: u32,
    speed_keys: u32,
}

impl KeyframeCurve {
    /// Appends the keyframes to `entries`, whose first has the index `base` in the tables.
    pub fn append(keys: &Keys, entries: &mut Vec<UVec4>, base: u32) -> Self {
        let first_key = base + entries.len() as u32;
        for &(input, value) in keys.random.iter().chain(&keys.life).chain(&keys.speed) {
            Keyframe { value, input, padding: default() }.append_to(entries);
        }
        Self {
            first_key,
            random_keys: keys.random.len() as u32,
            life_keys: keys.life.len() as u32,
            speed_keys: keys.speed.len() as u32,
        }
    }

    /// `random` and `life` are from 0 to 1.
    pub fn sample(self, tables: Entries, random: f32, life: f32, speed: f32) -> Vec4 {
        let first_life_key = self.first_key + Keyframe::ENTRIES * self.random_keys;
        let first_speed_key = first_life_key + Keyframe::ENTRIES * self.life_keys;
        self.sample_random(tables, random)
            * interpolate(tables, first_life_key, self.life_keys, life)
            * interpolate(tables, first_speed_key, self.speed_keys, speed)
    }

    /// The factor that a particle keeps for all its life.
    pub fn sample_random(self, tables: Entries, random: f32) -> Vec4 {
        interpolate(tables, self.first_key, self.random_keys, random)
    }
}

fn interpolate(tables: Entries, first: u32, count: u32, input: f32) -> Vec4 {
    let Some(last) = count.checked_sub(1) else {
        return Vec4::ONE;
    };
    let key = |index| tables.nth::<Keyframe>(first, index);
    let index = (0..last).find(|&index| key(index + 1).input > input).unwrap_or(last);
    let before = key(index);
    if index == last || input <= before.input {
        return before.value;
    }
    let after = key(index + 1);
    before.value.lerp(after.value, (input - before.input) / (after.input - before.input))
}
