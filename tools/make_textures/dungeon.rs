//! The sprites of the `survivors` example. Their painters take what those of [`painted`](crate::painted) take.

use std::f32::consts::TAU;

use bevy::prelude::*;

use crate::noise::{clouds, smooth};

/// How much of a texel is covered, for a function that is negative inside a shape.
fn cover(distance: f32) -> f32 {
    smooth(0.04, -0.04, distance)
}

/// A horned blob with bright eyes, which waddles once in its frames. It is grey, to be tinted.
pub fn imp(turn: f32, place: Vec2) -> Srgba {
    let (sway, hop) = (TAU * turn).sin_cos();
    let at = Vec2::from_angle(0.16 * sway).rotate(place) - Vec2::Y * 0.04 * hop;
    let half = Vec2::new(at.x.abs(), at.y);
    let body = (at + Vec2::Y * 0.14).length() - 0.64;
    let horn = (half.x - 0.42 - 0.3 * (at.y - 0.4)).abs().max(0.2 - at.y) - 0.36 * (0.8 - at.y);
    let outline = body.min(horn.max(0.2 - at.y));
    let eye = (half.distance(Vec2::new(0.27, -0.06)) - 0.19).max(at.y - 0.5 * half.x + 0.08);
    let skin = (0.42 + 0.2 * at.y) * cover(outline + 0.02);
    Srgba::gray(skin.lerp(1.0, cover(eye))).with_alpha(cover(outline - 0.12))
}

/// A cut stone with four facets. It is grey, to be tinted.
pub fn gem(_: f32, place: Vec2) -> Srgba {
    let facet = 0.68 + 0.2 * place.y.signum() - 0.12 * place.x.signum();
    Srgba::gray(facet).with_alpha(cover(1.5 * place.x.abs() + place.y.abs() - 0.9))
}

/// A figure in a robe and a pointed hat.
pub fn wizard(_: f32, place: Vec2) -> Srgba {
    let Vec2 { x, y } = place;
    let parts = [
        ((x.abs() - 0.24 + 0.32 * y).max(y - 0.1).max(-0.82 - y), Srgba::rgb(0.92, 0.93, 1.0)),
        (place.length() - 0.27, Srgba::rgb(1.0, 0.76, 0.58)),
        ((x.abs() - 0.42 * (0.9 - y)).max(0.15 - y), Srgba::rgb(1.0, 0.72, 0.2)),
        ((Vec2::new(x / 5.0, y - 0.18)).length() - 0.11, Srgba::rgb(1.0, 0.6, 0.12)),
        (Vec2::new(x.abs() - 0.11, y + 0.04).length() - 0.045, Srgba::BLACK),
    ];
    let outline = parts.iter().map(|part| part.0).fold(f32::MAX, f32::min);
    let paint =
        |under: Srgba, &(distance, color): &(f32, Srgba)| under.mix(&color, cover(2.0 * distance));
    (parts.iter().fold(Srgba::BLACK, paint) * (0.9 - 0.3 * x.max(0.0)))
        .with_alpha(cover(outline - 0.07))
}

/// A pool of light.
pub fn glow(_: f32, place: Vec2) -> Srgba {
    Srgba::WHITE.with_alpha(smooth(1.0, 0.0, place.length()).powi(3))
}

/// One worn, square stone with its joints. Each frame is another.
pub fn flagstone(frame: f32, place: Vec2) -> Srgba {
    let at = place.extend(frame * 160.0 + 0.5);
    let edge = (place.abs() - 0.8).max(Vec2::ZERO).length() + 0.04 * clouds(3.0 * at, 2);
    let shade = 0.8 + 0.2 * clouds(at.with_xy(Vec2::splat(0.3)), 1) + 0.16 * clouds(1.5 * at, 4);
    let bevel = 0.15 * smooth(0.04, 0.14, edge) * place.y;
    Srgba::gray(((shade + bevel) * (0.5 + 0.5 * smooth(0.19, 0.13, edge))).min(1.0))
}
