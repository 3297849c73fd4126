//! Writes the examples' textures into `assets/textures`: `cargo run --example make_textures`.

use std::f32::consts::{PI, TAU};

use bevy::{image::ToExtents, prelude::*};
use wgpu::{TextureDimension, TextureFormat};

fn main() -> Result {
    save("smoke", UVec2::splat(2), 192, smoke)?;
    save("flame", UVec2::splat(4), 112, flame)?;
    save("petal", UVec2::new(4, 2), 48, petal)?;
    save("star", UVec2::ONE, 96, star)
}

/// `paint` gets the share of the frames that come before, and a place from -1 to 1 with +Y up.
fn save(name: &str, grid: UVec2, side: u32, paint: fn(f32, Vec2) -> Srgba) -> Result {
    let size = grid * side;
    let texel = |index: u32| {
        let at = UVec2::new(index % size.x, index / size.x);
        let frame = (at.y / side * grid.x + at.x / side) as f32 / grid.element_product() as f32;
        paint(frame, (((at % side).as_vec2() + 0.5) / side as f32 - 0.5) * Vec2::new(2.0, -2.0))
            .to_u8_array()
    };
    let bytes = (0..size.element_product()).flat_map(texel).collect();
    let image = Image::new(
        size.to_extents(),
        TextureDimension::D2,
        bytes,
        TextureFormat::Rgba8UnormSrgb,
        default(),
    );
    Ok(image
        .try_into_dynamic()?
        .save(format!("{}/assets/textures/{name}.png", env!("CARGO_MANIFEST_DIR")))?)
}

fn smooth(from: f32, to: f32, value: f32) -> f32 {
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

fn clouds(place: Vec3, octaves: i32) -> f32 {
    (0..octaves)
        .map(|octave| {
            noise(place * 2_f32.powi(octave) + 7.3 * octave as f32) * 0.55_f32.powi(octave)
        })
        .sum()
}

fn smoke(frame: f32, place: Vec2) -> Srgba {
    let at = (place * 1.7).extend(frame * 40.0 + 0.5);
    let billow = clouds(at + 0.5 * Vec3::new(clouds(at + 11.0, 2), clouds(at - 5.0, 2), 0.0), 5);
    let density =
        smooth(0.95, 0.0, place.length() - 0.6 * billow) * smooth(1.0, 0.7, place.length());
    Srgba::gray((0.85 + 0.35 * billow).min(1.0))
        .with_alpha(density * (0.75 + 0.7 * billow).clamp(0.0, 1.0))
}

/// A tongue that tears into wisps as it ages.
fn flame(age: f32, place: Vec2) -> Srgba {
    let at = Vec3::new(place.x * 2.2, place.y * 1.3 - 1.6 * age, 1.4 * age + 0.5);
    let height = (place.y + 1.0) / 2.0;
    let across = place.x + clouds(at + 3.0, 3) * (0.15 + 0.75 * height);
    let body = 1.0 - Vec2::new(across / (0.8 - 0.6 * height), (place.y + 0.15) / 0.85).length();
    let heat = body + 0.55 * clouds(at * 1.5, 3) - 0.45 * age;
    let edge = smooth(0.0, 0.14, heat) * smooth(1.0, 0.85, place.abs().max_element());
    // A bright rim, as on a sheet of burning gas seen from the side.
    let glow = 0.45 + 0.35 * smooth(0.3, 0.08, heat) + 0.5 * smooth(0.35, 0.9, heat);
    Srgba::new(
        1.0,
        0.72 + 0.28 * smooth(0.05, 0.6, heat),
        0.5 + 0.5 * smooth(0.2, 0.8, heat),
        edge * glow.min(1.0),
    )
}

/// A cherry petal that rolls over once in its frames.
fn petal(turn: f32, place: Vec2) -> Srgba {
    let width = 0.25 + 0.75 * (PI * turn).cos().abs();
    let (x, y) =
        ((place.x - 0.3 * (TAU * turn).sin() * (place.y * place.y - 0.4)) / width, place.y);
    let body = 1.0 - Vec2::new(x / (0.5 + 0.2 * y), y / 0.9).length();
    let notch = 0.62 + 1.3 * x.abs() - y;
    let color =
        Srgba::rgb(0.95, 0.45, 0.62).mix(&Srgba::rgb(1.0, 0.88, 0.92), smooth(-0.9, 0.6, y));
    (color * (0.8 + 0.2 * width))
        .with_alpha(smooth(0.0, 0.08 / width, body) * smooth(0.0, 0.08, notch))
}

fn star(_: f32, place: Vec2) -> Srgba {
    let ray =
        |along: f32, across: f32| (1.0 - along.abs()).powi(3) * (-(across * 22.0).powi(2)).exp();
    let core = (-place.length() * 9.0).exp() * smooth(1.0, 0.5, place.length());
    Srgba::WHITE.with_alpha((1.5 * core + ray(place.x, place.y) + ray(place.y, place.x)).min(1.0))
}
