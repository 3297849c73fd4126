//! Pixel art. Each painter gets a texel, from the top left.

use bevy::prelude::*;

use crate::noise::{chance, clouds};

pub const SHEET_SIZE: UVec2 = UVec2::new(64, 16);
pub const TITLE_SIZE: UVec2 = UVec2::new(29, 7);
pub const KEEP_SIZE: UVec2 = UVec2::new(256, 144);

/// Frames of 8 by 8: a flame that turns to smoke, and below that four of a leaf and four of a sparkle.
const SHEET: [&str; 16] = [
    "                   r        r     r         s      s            ",
    "           o       or      rr     rr      s        ss       s   ",
    "    y     oyo     royr    ror      rr     ss s      s      s    ",
    "   ywy    oywo   roywor   royr    ror      sss                  ",
    "   ywy   oywwyo  roywyo   royor   rorr    sss      s            ",
    "    y     oyyo    oyyo     ror     rr      s                    ",
    "           oo      rr                                           ",
    "                                                                ",
    "                                                   w       y    ",
    "                                           y       w            ",
    "     oo             o                      w      ywy           ",
    "   oyor   ooyoo    oy     oo       w     ywwwy  wwwwwww y  w  y ",
    "  oyrr   r rrr     yr     ryor             w      ywy           ",
    "  rr               r       rr              y       w            ",
    " r                 r          r                    w       y    ",
    "                                                                ",
];

const TITLE: [&str; 7] = [
    "w   w  www  wwwww wwwww  wwww",
    "ww ww w   w   w   w     w    ",
    "y y y y   y   y   y     y    ",
    "y y y y   y   y   yyyy   yyy ",
    "o   o o   o   o   o         o",
    "o   o o   o   o   o         o",
    "r   r  rrr    r   rrrrr rrrr ",
];

fn rgb(hex: u32) -> Srgba {
    let [_, red, green, blue] = hex.to_be_bytes();
    Srgba::rgb_u8(red, green, blue)
}

fn drawn(rows: &[&str], at: UVec2) -> Srgba {
    match rows[at.y as usize].as_bytes()[at.x as usize] {
        b'w' => rgb(0xfff6d6),
        b'y' => rgb(0xffd04a),
        b'o' => rgb(0xf5822a),
        b'r' => rgb(0xb93a32),
        b's' => rgb(0x4d4260),
        _ => Srgba::NONE,
    }
}

pub fn sheet(at: UVec2) -> Srgba {
    drawn(&SHEET, at)
}

pub fn title(at: UVec2) -> Srgba {
    drawn(&TITLE, at)
}

/// A wall with two towers, before hills and a night sky.
pub fn keep(at: UVec2) -> Srgba {
    let (x, y) = (at.x as i32 - 128, 143 - at.y as i32);
    let place = Vec2::new(x as f32, y as f32);
    let dither = [[0.0, 0.5], [0.75, 0.25]][at.y as usize % 2][at.x as usize % 2];
    let shade =
        |colors: &[u32], level: f32| rgb(colors[((level + dither) as usize).min(colors.len() - 1)]);
    let from_tower = (x.abs() - 80).abs();
    let top = if from_tower < 18 { 56 } else { 24 } + if (x.abs() + 3) % 10 < 6 { 5 } else { 0 };
    let ridge = |depth: f32| clouds(Vec3::new(place.x / 50.0, depth, 0.5), 3);
    if y < top {
        let brick = IVec2::new((x + 5 * (y / 5 % 2)).div_euclid(10), y / 5);
        let is_joint = y % 5 == 0 || (x + 5 * (y / 5 % 2)) % 10 == 0;
        let glow = 4.2 - Vec2::new(from_tower as f32, place.y - 62.0).length() / 13.0;
        let wear = chance((brick.x + 99 * brick.y) as f32).x;
        let level =
            glow.max(0.6) + 0.8 * wear - f32::from(is_joint) * 1.4 + f32::from(y == top - 1);
        shade(&[0x14101f, 0x231b33, 0x3b2a42, 0x66394a, 0xa05a4c, 0xd98b52], level.max(0.0))
    } else if y < 67 && from_tower < y - 59 {
        rgb(0x14101f)
    } else if place.y < 42.0 + 22.0 * ridge(0.5) {
        rgb(0x1f1f45)
    } else if place.y < 58.0 + 34.0 * ridge(7.5) {
        rgb(0x352f62)
    } else if place.distance(Vec2::new(-88.0, 116.0)) < 11.0
        && place.distance(Vec2::new(-83.0, 119.0)) > 10.0
    {
        rgb(0xfff6d6)
    } else if y > 84 && chance((x + 256 * y) as f32).x < 0.005 {
        rgb(0x9a9ad0)
    } else {
        shade(
            &[0x9a4f7a, 0x6b4078, 0x43336b, 0x282552, 0x17173a, 0x0e0e26],
            (place.y - 50.0).max(0.0) / 15.0,
        )
    }
}
