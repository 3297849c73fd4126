//! The image on billboards and meshes.

use std::ops::RangeInclusive;

use bevy::prelude::*;

use crate::setting::check::{SettingError, amount, require};

/// A 2D image on each billboard or mesh, which may be a flipbook.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// # let atlas = Handle::<Image>::default();
/// let flames = ParticleTexture::new(atlas).flipbook(8, 4).frames_per_second(24.0).random_start();
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
pub struct ParticleTexture {
    pub(crate) image: Handle<Image>,
    /// The flipbook's columns and rows.
    pub(crate) grid: UVec2,
    pub(crate) frames_per_second: Option<f32>,
    pub(crate) starts_at_random: bool,
    pub(crate) blends_frames: bool,
    /// The frames in pixels, if they are not those of the grid.
    #[reflect(default)]
    pub(crate) atlas: Vec<URect>,
    /// The first and the last frame that play, unless all do.
    #[reflect(default)]
    pub(crate) frames: Option<UVec2>,
    #[reflect(default)]
    pub(crate) is_grayscale_mask: bool,
}

/// Plain white, which makes a billboard a square with hard edges.
impl Default for ParticleTexture {
    fn default() -> Self {
        Self::new(Handle::default())
    }
}

impl ParticleTexture {
    /// The whole image.
    pub const fn new(image: Handle<Image>) -> Self {
        Self {
            image,
            grid: UVec2::ONE,
            frames_per_second: None,
            starts_at_random: false,
            blends_frames: false,
            atlas: Vec::new(),
            frames: None,
            is_grayscale_mask: false,
        }
    }

    /// Cuts it into frames, left to right and then top to bottom, which play once over each life.
    #[must_use]
    pub fn flipbook(mut self, columns: u32, rows: u32) -> Self {
        (self.grid, self.atlas) = (UVec2::new(columns, rows), Vec::new());
        self
    }

    /// Takes its frames from a sprite sheet's layout instead, which may have up to 4,096. Each fills the whole billboard.
    #[must_use]
    pub fn atlas(mut self, layout: &TextureAtlasLayout) -> Self {
        (self.grid, self.atlas) = (UVec2::ONE, layout.textures.clone());
        self
    }

    /// Plays only these frames of the flipbook or the atlas, which count from 0.
    #[must_use]
    pub fn frames(mut self, frames: RangeInclusive<u32>) -> Self {
        self.frames = Some(UVec2::new(*frames.start(), *frames.end()));
        self
    }

    fn frame_count(&self) -> u32 {
        self.grid.element_product().max(self.atlas.len() as u32)
    }

    /// The first frame that plays, and how many do.
    pub(crate) fn played_frames(&self) -> UVec2 {
        self.frames
            .map_or(UVec2::new(0, self.frame_count()), |range| range.with_y(range.y - range.x + 1))
    }

    /// Loops the frames at this rate instead. With 0, each particle keeps its first.
    #[must_use]
    pub fn frames_per_second(mut self, rate: f32) -> Self {
        self.frames_per_second = Some(rate);
        self
    }

    /// Starts each particle at a random frame.
    #[must_use]
    pub fn random_start(mut self) -> Self {
        self.starts_at_random = true;
        self
    }

    /// Takes its red for its opacity, and white for its colour. That is for a shape that is drawn in white on black.
    #[must_use]
    pub fn grayscale_mask(mut self) -> Self {
        self.is_grayscale_mask = true;
        self
    }

    /// Fades from each frame to the next.
    #[must_use]
    pub fn blend_frames(mut self) -> Self {
        self.blends_frames = true;
        self
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        let fits = self.grid.to_array().iter().all(|count| (1..=1024).contains(count));
        require(
            fits,
            "the flipbook of `ParticleTexture`",
            self.grid.to_array(),
            "from 1 to 1,024 columns and rows",
        )?;
        require(
            self.atlas.len() <= 4096,
            "the number of frames in the atlas of `ParticleTexture`",
            self.atlas.len(),
            "at most 4,096",
        )?;
        self.atlas.iter().try_for_each(|frame| {
            require(
                frame.min.cmplt(frame.max).all() && frame.max.max_element() <= u16::MAX.into(),
                "a frame in the atlas of `ParticleTexture`",
                frame.min.to_array()..frame.max.to_array(),
                "at least a pixel wide and high, and within 65,535 pixels of the corner",
            )
        })?;
        let UVec2 { x: first, y: last } = self.frames.unwrap_or_default();
        if first > last || last >= self.frame_count() {
            let expected = format!("within 0..={}, with the lower first", self.frame_count() - 1);
            return Err(SettingError::new(
                "the range of frames of `ParticleTexture`",
                first..=last,
                expected,
            ));
        }
        amount("the frame rate of `ParticleTexture`", self.frames_per_second.unwrap_or(0.0))
    }
}
