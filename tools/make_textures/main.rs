//! Writes the examples' textures into `assets/textures`: `cargo run --example make_textures`.

mod dungeon;
mod noise;
mod painted;
mod pixels;

use bevy::{image::ToExtents, prelude::*};
use wgpu::{TextureDimension, TextureFormat};

fn main() -> Result {
    let [one, four] = [UVec2::ONE, UVec2::splat(2)];
    save_frames("smoke", four, 192, painted::smoke)?;
    save_frames("flame", UVec2::splat(4), 112, painted::flame)?;
    save_frames("petal", UVec2::new(4, 2), 48, painted::petal)?;
    save_frames("star", one, 96, painted::star)?;
    save_frames("billow", four, 160, painted::billow)?;
    save_frames("ring", one, 256, painted::ring)?;
    save_frames("slash", one, 192, painted::slash)?;
    save_frames("noise", one, 128, painted::noise)?;
    save_frames("stone", four, 48, painted::stone)?;
    save_frames("stone_normals", four, 48, painted::stone_normals)?;
    save_frames("coin_normals", one, 64, painted::coin_normals)?;
    save_frames("imp", UVec2::new(4, 1), 32, dungeon::imp)?;
    save_frames("gem", one, 24, dungeon::gem)?;
    save_frames("wizard", one, 96, dungeon::wizard)?;
    save_frames("glow", one, 128, dungeon::glow)?;
    save_frames("flagstones", UVec2::splat(4), 64, dungeon::flagstone)?;
    save("pixel_sheet", pixels::SHEET_SIZE, pixels::sheet)?;
    save("pixel_title", pixels::TITLE_SIZE, pixels::title)?;
    save("pixel_keep", pixels::KEEP_SIZE, pixels::keep)
}

/// Saves a flipbook of square frames with this many texels on a side.
fn save_frames(name: &str, grid: UVec2, side: u32, paint: fn(f32, Vec2) -> Srgba) -> Result {
    save(name, grid * side, |at| {
        let frame = (at.y / side * grid.x + at.x / side) as f32 / grid.element_product() as f32;
        paint(frame, (((at % side).as_vec2() + 0.5) / side as f32 - 0.5) * Vec2::new(2.0, -2.0))
    })
}

/// `paint` gets each texel, from the top left.
fn save(name: &str, size: UVec2, paint: impl Fn(UVec2) -> Srgba) -> Result {
    let texel = |index: u32| paint(UVec2::new(index % size.x, index / size.x)).to_u8_array();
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
