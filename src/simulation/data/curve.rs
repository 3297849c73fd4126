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
        let [life, speed] = [&keys.life, &keys.speed]
            .map(|own| if keys.is_smooth { smoothed(own) } else { own.clone() });
        for &(input, value) in keys.random.iter().chain(&life).chain(&speed) {
            Keyframe { value, input, padding: default() }.append_to(entries);
        }
        Self {
            first_key,
            random_keys: keys.random.len() as u32,
            life_keys: life.len() as u32,
            speed_keys: speed.len() as u32,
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

/// Adds keys between the given ones, on the monotone cubic through those (Fritsch and Butland, 1984). It is level at both ends.
fn smoothed(keys: &[(f32, Vec4)]) -> Vec<(f32, Vec4)> {
    /// About how many keys there are then. Shaders search them one by one.
    const KEYS: usize = 32;
    let slope = |pair: &[(f32, Vec4)]| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0);
    let tangent = |index: usize| {
        let Some(three) = index.checked_sub(1).and_then(|first| keys.get(first..first + 3)) else {
            return Vec4::ZERO;
        };
        let (before, after) = (slope(&three[..2]), slope(&three[1..]));
        let mean = 2.0 * before * after / (before + after);
        Vec4::select((before * after).cmpgt(Vec4::ZERO) & mean.is_finite_mask(), mean, Vec4::ZERO)
    };
    let parts = (KEYS / keys.len().saturating_sub(1).max(1)).clamp(3, 16);
    let between = keys.windows(2).enumerate().flat_map(|(index, pair)| {
        let (width, tangents) = (pair[1].0 - pair[0].0, [tangent(index), tangent(index + 1)]);
        (0..if width > 0.0 { parts } else { 1 }).map(move |part| {
            let (share, rest) = (part as f32 / parts as f32, 1.0 - part as f32 / parts as f32);
            let level = pair[0].1.lerp(pair[1].1, share * share * (3.0 - 2.0 * share));
            (
                pair[0].0 + width * share,
                level + (tangents[0] * rest - tangents[1] * share) * (width * share * rest),
            )
        })
    });
    between.chain(keys.last().copied()).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_smooth_curve_meets_its_keys_and_stays_between_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in (1..=12).cycle().take(200) {
            let mut places: Vec<_> =
                (0..count).map(|_| f32::from(random.u8(..20)) / 20.0).collect();
            places.sort_by(f32::total_cmp);
            let keys: Vec<_> = places.iter().map(|&at| (at, Vec4::splat(random.f32()))).collect();
            let smooth = smoothed(&keys);
            assert!(
                keys.iter().all(|key| smooth.contains(key)) && smooth.is_sorted_by_key(|key| key.0)
            );
            for pair in keys.windows(2) {
                let (low, high) = (pair[0].1.x.min(pair[1].1.x), pair[0].1.x.max(pair[1].1.x));
                let mut within = smooth.iter().filter(|key| pair[0].0 < key.0 && key.0 < pair[1].0);
                assert!(
                    within.all(|key| (low - 1e-5..=high + 1e-5).contains(&key.1.x)),
                    "{keys:?}"
                );
            }
        }
        let eased = smoothed(&[(0.0, Vec4::ZERO), (1.0, Vec4::ONE)]);
        assert!(eased.contains(&(0.25, Vec4::splat(0.15625))));
    }
}
