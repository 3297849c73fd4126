//! Noise and easing that the painters share.

use bevy::prelude::*;

pub fn smooth(from: f32, to: f32, value: f32) -> f32 {
    SmoothStepCurve.sample_clamped((value - from) / (to - from))
}

/// Gradient noise, from about -0.7 to 0.7.
fn noise(place: Vec3) -> f32 {
    let corner = |index: u32| {
        let cell = place.floor() + UVec3::new(index & 1, index >> 1 & 1, index >> 2).as_vec3();
        let mut random = fastrand::Rng::with_seed(
            cell.as_i64vec3().dot([73_856_093, 19_349_663, 83_492_791].into()) as u64,
        );
        let weight =
            (place - cell).abs().map(|distance| smooth(1.0, 0.0, distance)).element_product();
        weight * (Vec3::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0).dot(place - cell)
    };
    (0..8).map(corner).sum()
}

pub fn clouds(place: Vec3, octaves: i32) -> f32 {
    (0..octaves)
        .map(|octave| {
            noise(place * 2_f32.powi(octave) + 7.3 * octave as f32) * 0.55_f32.powi(octave)
        })
        .sum()
}

/// Three random numbers in [0, 1) for a seed.
pub fn chance(seed: f32) -> Vec3 {
    let mut random = fastrand::Rng::with_seed(seed.to_bits().into());
    Vec3::new(random.f32(), random.f32(), random.f32())
}
