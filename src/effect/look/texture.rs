//! The image on billboards and meshes.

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
        }
    }

    /// Cuts it into frames, left to right and then top to bottom, which play once over each life.
    #[must_use]
    pub fn flipbook(mut self, columns: u32, rows: u32) -> Self {
        self.grid = UVec2::new(columns, rows);
        self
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
        amount("the frame rate of `ParticleTexture`", self.frames_per_second.unwrap_or(0.0))
    }
}
