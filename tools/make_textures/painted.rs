//! Smooth textures. Each painter gets the share of the frames that come before, and a place from -1 to 1 with +Y up.

use std::f32::consts::{PI, TAU};

use bevy::prelude::*;

use crate::noise::{chance, clouds, smooth};

pub fn smoke(frame: f32, place: Vec2) -> Srgba {
    let at = (place * 1.7).extend(frame * 40.0 + 0.5);
    let billow = clouds(at + 0.5 * Vec3::new(clouds(at + 11.0, 2), clouds(at - 5.0, 2), 0.0), 5);
    let density =
        smooth(0.95, 0.0, place.length() - 0.6 * billow) * smooth(1.0, 0.7, place.length());
    Srgba::gray((0.85 + 0.35 * billow).min(1.0))
        .with_alpha(density * (0.75 + 0.7 * billow).clamp(0.0, 1.0))
}

/// A tongue that tears into wisps as it ages.
pub fn flame(age: f32, place: Vec2) -> Srgba {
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
pub fn petal(turn: f32, place: Vec2) -> Srgba {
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

pub fn star(_: f32, place: Vec2) -> Srgba {
    let ray =
        |along: f32, across: f32| (1.0 - along.abs()).powi(3) * (-(across * 22.0).powi(2)).exp();
    let core = (-place.length() * 9.0).exp() * smooth(1.0, 0.5, place.length());
    Srgba::WHITE.with_alpha((1.5 * core + ray(place.x, place.y) + ray(place.y, place.x)).min(1.0))
}

/// A cloud of round lumps, which are brighter at their middles and tops.
pub fn billow(frame: f32, place: Vec2) -> Srgba {
    let at = (place * 2.2).extend(frame * 40.0 + 0.5);
    let lumps = |at: Vec3| {
        (0..4)
            .map(|octave| clouds(at * 2_f32.powi(octave), 1).abs() * 0.6_f32.powi(octave))
            .sum::<f32>()
    };
    let (here, above) = (lumps(at), lumps(at + Vec3::Y * 0.12));
    let density =
        smooth(0.72, 0.3, place.length() - 0.55 * here) * smooth(1.0, 0.8, place.length());
    Srgba::gray((0.42 + 0.9 * here + 0.7 * (here - above)).clamp(0.0, 1.0)).with_alpha(density)
}

/// A sharp front with a streaked wake inside it.
pub fn ring(_: f32, place: Vec2) -> Srgba {
    let radius = place.length();
    let streaks = clouds((place.normalize_or_zero() * 7.0).extend(radius), 3);
    let wake = smooth(0.5 - 0.4 * streaks, 0.97, radius).powi(3) * (0.75 + 0.6 * streaks);
    Srgba::WHITE.with_alpha((wake * smooth(0.99, 0.95, radius)).clamp(0.0, 1.0))
}

/// Streaks along X, which are brightest at the upper edge and thin out towards the right.
pub fn slash(_: f32, place: Vec2) -> Srgba {
    let (age, height) = (place.x.midpoint(1.0), place.y.midpoint(1.0));
    let streaks = clouds(Vec3::new(1.2 * age, 14.0 * height, 0.5), 3);
    let body =
        smooth(0.0, 0.9, height - 0.75 * age + 0.5 * streaks).powi(2) * (0.5 + 0.6 * streaks);
    let edge = smooth(0.88 + 0.08 * age, 0.97, height);
    Srgba::WHITE.with_alpha(((body + edge) * smooth(1.0, 0.97, height)).clamp(0.0, 1.0))
}

/// Its channels are unrelated.
pub fn noise(_: f32, place: Vec2) -> Srgba {
    let channel =
        |depth: f32| (0.5 + 0.85 * clouds((place * 2.5).extend(depth), 4)).clamp(0.0, 1.0);
    LinearRgba::rgb(channel(0.5), channel(9.5), channel(21.5)).into()
}

/// The normal of the facet of a stone that is seen at a place, if any is.
fn facet(frame: f32, place: Vec2) -> Option<Vec3> {
    let planes = (0..24).map(|index| {
        let random = chance(frame + index as f32);
        let (turn, rise) = (2.4 * index as f32 + random.x, (index as f32 + 0.5) / 24.0);
        let normal = (Vec2::from_angle(turn) * (1.0 - rise * rise).sqrt()).extend(rise);
        ((0.55 + 0.25 * random.y - normal.xy().dot(place)) / normal.z, normal)
    });
    let (height, normal) = planes.min_by(|one, other| one.0.total_cmp(&other.0))?;
    (height > 0.0 && place.length() < 0.98).then_some(normal)
}

pub fn stone(frame: f32, place: Vec2) -> Srgba {
    let grain = 0.8 + 0.3 * clouds((place * 4.0).extend(frame * 9.0), 3);
    Srgba::gray(grain.min(1.0)).with_alpha(facet(frame, place).map_or(0.0, |_| 1.0))
}

pub fn stone_normals(frame: f32, place: Vec2) -> Srgba {
    Srgba::from_vec3(facet(frame, place).unwrap_or(Vec3::Z) * 0.5 + 0.5)
}

/// A raised rim around a raised star.
pub fn coin_normals(_: f32, place: Vec2) -> Srgba {
    let height = |at: Vec2| {
        let to_point = ((5.0 * at.to_angle() / TAU).rem_euclid(1.0) - 0.5).abs() * TAU / 5.0;
        let star = 0.2 - at.length() * (to_point - 1.22).cos();
        0.07 * smooth(0.72, 0.84, at.length()) * smooth(1.04, 0.9, at.length())
            + 0.6 * star.max(0.0)
    };
    let slope =
        Vec2::AXES.map(|axis| (height(place - 0.02 * axis) - height(place + 0.02 * axis)) / 0.04);
    Srgba::from_vec3(Vec2::from(slope).extend(1.0).normalize() * 0.5 + 0.5)
}
