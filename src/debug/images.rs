//! Numbers as colours and images.

use bevy::{
    image::{ImageSampler, ToExtents},
    prelude::*,
};
use wgpu::{TextureDimension, TextureFormat};

use crate::simulation::query::snapshot::ParticleSnapshot;

const SLICE_PIXELS: usize = 64;
/// The share of a swarm's depth that a slice takes in.
const SLICE_DEPTH: f32 = 0.2;

/// The colour ramp, from dark blue at 0 over green to yellow at 1. NaN is magenta.
pub(super) fn ramp(share: f32) -> LinearRgba {
    let stops = [Srgba::rgb(0.15, 0.1, 0.6), Srgba::rgb(0.1, 0.7, 0.55), Srgba::rgb(1.0, 0.9, 0.1)];
    let place = 2.0 * share.clamp(0.0, 1.0);
    let stop = usize::from(share > 0.5);
    if share.is_nan() {
        LinearRgba::rgb(1.0, 0.0, 1.0)
    } else {
        stops[stop].mix(&stops[stop + 1], place - stop as f32).into()
    }
}

/// Where a value is between the ends of a range.
pub(super) fn share_of(value: f32, [low, high]: [f32; 2]) -> f32 {
    if value.is_finite() { (value - low) / (high - low).max(f32::MIN_POSITIVE) } else { f32::NAN }
}

/// Makes an image of colours that go row by row. The last row is padded with transparent pixels.
pub(super) fn image_of(columns: usize, colors: impl ExactSizeIterator<Item = LinearRgba>) -> Image {
    let rows = colors.len().div_ceil(columns).max(1);
    let mut bytes: Vec<_> = colors.flat_map(|color| Srgba::from(color).to_u8_array()).collect();
    bytes.resize(4 * columns * rows, 0);
    let size = UVec2::new(columns as u32, rows as u32).to_extents();
    Image {
        sampler: ImageSampler::nearest(),
        ..Image::new(size, TextureDimension::D2, bytes, TextureFormat::Rgba8UnormSrgb, default())
    }
}

/// An image of values, and the range that its colours span.
pub(super) fn heat_map(columns: usize, values: &[f32]) -> (Image, [f32; 2]) {
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let range = [f32::min, f32::max].map(|pick| finite().reduce(pick).unwrap_or(0.0));
    (image_of(columns, values.iter().map(|&value| ramp(share_of(value, range)))), range)
}

/// A heat map of the particle count in a slab through the middle of their bounds, seen against `normal`.
pub(super) fn slice(particles: &ParticleSnapshot, normal: Dir3) -> (Image, [f32; 2]) {
    let view = Transform::IDENTITY
        .looking_to(-normal, if normal.y.abs() > 0.9 { Vec3::NEG_Z } else { Vec3::Y })
        .rotation
        .inverse();
    let places = || particles.iter().map(|particle| view * particle.position);
    let [low, high] = [Vec3::min, Vec3::max].map(|pick| places().reduce(pick).unwrap_or_default());
    let middle = low.midpoint(high);
    let size = high - low;
    let mut counts = vec![0.0; SLICE_PIXELS * SLICE_PIXELS];
    for offset in places().map(|place| place - middle).filter(|offset| {
        offset.z.abs() <= SLICE_DEPTH / 2.0 * size.z.max(0.01 * size.max_element())
    }) {
        let unit = offset.xy() * Vec2::new(1.0, -1.0)
            / size.xy().max_element().max(f32::MIN_POSITIVE)
            + 0.5;
        let [x, y] = unit
            .to_array()
            .map(|unit| ((unit * SLICE_PIXELS as f32) as usize).min(SLICE_PIXELS - 1));
        counts[y * SLICE_PIXELS + x] += 1.0;
    }
    heat_map(SLICE_PIXELS, &counts)
}
