//! Measures what a camera sees, in world units.

use bevy::{
    asset::RenderAssetUsages,
    image::{ImageSampler, ToExtents},
    prelude::*,
};
use wgpu::{TextureDimension, TextureFormat};

use crate::rig::Rig;

/// Cameras see 8 units in 64 pixels.
pub const SIDE: f32 = 8.0;
pub const PIXELS: u32 = 64;
pub const PIXEL: f32 = SIDE / PIXELS as f32;

pub struct Picture(Image);

impl Picture {
    pub fn of(rig: &mut Rig, camera: Entity) -> Self {
        Self(rig.picture(camera))
    }

    pub fn new(image: Image) -> Self {
        Self(image)
    }

    /// The light of each pixel, with the position of its middle.
    pub fn pixels(&self) -> impl Iterator<Item = (Vec2, Vec3)> {
        let size = self.0.width();
        (0..size * size).map(move |index| {
            let (x, y) = (index % size, index / size);
            let unit = (UVec2::new(x, y).as_vec2() + 0.5) / size as f32 - 0.5;
            (
                unit * Vec2::new(SIDE, -SIDE),
                self.0.get_color_at(x, y).unwrap().to_linear().to_vec3(),
            )
        })
    }

    pub fn at(&self, x: f32, y: f32) -> Vec3 {
        let pixel = ((Vec2::new(x, -y) / SIDE + 0.5) * self.0.width() as f32).as_uvec2();
        self.0.get_color_at(pixel.x, pixel.y).unwrap().to_linear().to_vec3()
    }

    pub fn total(&self) -> Vec3 {
        self.pixels().map(|(_, light)| light).sum()
    }

    /// Where its red is centred.
    pub fn centre(&self) -> Vec2 {
        self.pixels().map(|(position, light)| position * light.x).sum::<Vec2>() / self.total().x
    }

    /// The box around all pixels that are not black.
    pub fn extent(&self) -> Rect {
        let lit = self.pixels().filter(|(_, light)| *light != Vec3::ZERO);
        lit.fold(Rect::EMPTY, |rect, (position, _)| rect.union_point(position)).inflate(PIXEL / 2.0)
    }

    #[track_caller]
    pub fn assert_at(&self, x: f32, y: f32, expected: [f32; 3]) {
        let found = self.at(x, y);
        assert!(
            found.abs_diff_eq(expected.into(), 0.012),
            "{found} at ({x}, {y}), not {expected:?}"
        );
    }

    #[track_caller]
    pub fn assert_extent(&self, min: [f32; 2], max: [f32; 2]) {
        let found = self.extent();
        assert!(
            found.min.abs_diff_eq(min.into(), 1.01 * PIXEL)
                && found.max.abs_diff_eq(max.into(), 1.01 * PIXEL),
            "{found:?}, not {min:?} to {max:?}"
        );
    }
}

/// An image of these colours, row by row, that is not smoothed.
pub fn texture(rig: &mut Rig, columns: u32, colors: &[LinearRgba]) -> Handle<Image> {
    let size = UVec2::new(columns, colors.len() as u32 / columns).to_extents();
    let bytes = colors.iter().flat_map(|color| color.to_u8_array()).collect();
    let image = Image::new(
        size,
        TextureDimension::D2,
        bytes,
        TextureFormat::Rgba8Unorm,
        RenderAssetUsages::default(),
    );
    rig.add(Image { sampler: ImageSampler::nearest(), ..image })
}

/// Squares of this size, all of one colour.
pub fn squares(rig: &mut Rig, size: f32) -> bevy_motes::Effect {
    let white = texture(rig, 1, &[LinearRgba::WHITE]);
    bevy_motes::Effect::new(10)
        .with(bevy_motes::ParticleTexture::new(white))
        .with(bevy_motes::Size(size))
}
