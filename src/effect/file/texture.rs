//! The setting of a file for the image on particles, and its frames.

use bevy::prelude::*;
use serde::{Deserialize, Deserializer, Serialize};

use super::any_value::read_checked;
use crate::{
    ParticleTexture,
    setting::file::{Maybe, Path, Paths, SaveError, forms, unless},
};

forms! {
    /// The form of [`ParticleTexture`] in a file. It may have only one of `flipbook` and `atlas`.
    Texture {
        optional:
        /// The image. With no fields at all, the texture is plain white.
        image: Option<Path>,
        /// The columns and rows of its frames.
        flipbook: Option<(u32, u32)>,
        /// Its frames in pixels.
        atlas: Option<Atlas>,
        /// The first and the last frame that play, counted from 0.
        frames: Option<(u32, u32)>,
        /// The rate at which the frames loop. Without one they play once over each life.
        frames_per_second: Option<f32>,
        /// Whether each particle starts at a random frame.
        random_start: bool,
        /// Whether each frame fades to the next.
        blend_frames: bool,
        /// Whether its red is its opacity.
        grayscale_mask: bool,
    }

    /// The parts of [`Atlas::Grid`].
    Grid {
        /// The width and height of each frame.
        tile: (u32, u32) = (16, 16),
        /// The frames in each row.
        columns: u32 = 1,
        /// The number of rows.
        rows: u32 = 1,
        optional:
        /// The gaps between columns and between rows.
        padding: Option<(u32, u32)>,
        /// The top left corner of the first frame.
        offset: Option<(u32, u32)>,
    }
}

/// The frames of a sprite sheet, in pixels from its top left corner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Atlas {
    /// Equal frames, left to right and then top to bottom.
    Grid(Grid),
    /// The X, Y, width and height of each frame.
    Frames(Vec<(u32, u32, u32, u32)>),
}

/// One frame of 16 by 16 pixels.
impl Default for Atlas {
    fn default() -> Self {
        Self::Grid(default())
    }
}

impl Grid {
    /// Whether Bevy can lay it out without an overflow, and in little memory.
    fn is_small(&self) -> bool {
        let lengths = [Some(self.tile), self.padding, self.offset].into_iter().flatten();
        (1..=4096).contains(&self.columns.saturating_mul(self.rows))
            && lengths.map(UVec2::from).all(|length| length.max_element() <= u16::MAX.into())
    }

    /// The grid that these frames would have if they were one.
    fn guess(frames: &[URect]) -> Option<Self> {
        let first = frames.first()?;
        let columns = frames.iter().take_while(|frame| frame.min.y == first.min.y).count();
        let gap = |next: usize| {
            frames.get(next).map_or(UVec2::ZERO, |next| next.min.saturating_sub(first.max))
        };
        Some(Self {
            tile: first.size().into(),
            columns: columns as u32,
            rows: (frames.len() / columns) as u32,
            padding: unless((gap(1).x, gap(columns).y), (0, 0)),
            offset: unless(first.min.into(), (0, 0)),
        })
    }
}

impl Atlas {
    fn layout(&self) -> TextureAtlasLayout {
        let textures = match self {
            Self::Grid(grid) if grid.is_small() => {
                let [padding, offset] = [grid.padding, grid.offset].map(|it| it.map(UVec2::from));
                let (tile, columns, rows) = (grid.tile.into(), grid.columns, grid.rows);
                return TextureAtlasLayout::from_grid(tile, columns, rows, padding, offset);
            }
            Self::Grid(_) => Vec::new(),
            Self::Frames(frames) => (frames.iter())
                .map(|&(x, y, width, height)| {
                    URect::new(x, y, x.saturating_add(width), y.saturating_add(height))
                })
                .collect(),
        };
        TextureAtlasLayout { size: UVec2::ZERO, textures }
    }

    fn of(frames: &[URect]) -> Option<Self> {
        let grid = Self::Grid(Grid::guess(frames)?);
        if grid.layout().textures == frames {
            return Some(grid);
        }
        let listed = frames.iter().map(|it| (it.min.x, it.min.y, it.width(), it.height()));
        Some(Self::Frames(listed.collect()))
    }
}

impl Texture {
    pub(super) fn read<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<Self>, D::Error> {
        read_checked(reader, |texture: &Self| {
            Err(match &texture.atlas {
                _ if texture.image.is_none() && *texture != default() => "missing field `image`",
                Some(_) if texture.flipbook.is_some() => "give only one of `flipbook` and `atlas`",
                Some(Atlas::Grid(grid)) if !grid.is_small() => {
                    "a grid must have from 1 to 4,096 frames, within 65,535 pixels of the corner"
                }
                Some(Atlas::Frames(frames)) if frames.is_empty() => "an atlas must have a frame",
                _ => return Ok(()),
            }
            .into())
        })
    }

    pub(super) fn build(&self, paths: &mut Paths) -> ParticleTexture {
        ParticleTexture::new(self.image.as_ref().map_or_else(default, |path| paths.texture(path)))
            .maybe(self.flipbook, |texture, (columns, rows)| texture.flipbook(columns, rows))
            .maybe(self.atlas.as_ref(), |texture, atlas| texture.atlas(&atlas.layout()))
            .maybe(self.frames, |texture, (first, last)| texture.frames(first..=last))
            .maybe(self.frames_per_second, ParticleTexture::frames_per_second)
            .when(self.random_start, ParticleTexture::random_start)
            .when(self.blend_frames, ParticleTexture::blend_frames)
            .when(self.grayscale_mask, ParticleTexture::grayscale_mask)
    }

    pub(super) fn of(texture: &ParticleTexture) -> Result<Self, SaveError> {
        let ParticleTexture {
            ref image,
            grid,
            frames_per_second,
            starts_at_random,
            blends_frames,
            ref atlas,
            frames,
            is_grayscale_mask,
        } = *texture;
        Ok(Self {
            image: (*texture != default())
                .then(|| Path::of(image.path(), "the texture"))
                .transpose()?,
            flipbook: unless(grid.into(), (1, 1)),
            atlas: Atlas::of(atlas),
            frames: frames.map(Into::into),
            frames_per_second,
            random_start: starts_at_random,
            blend_frames: blends_frames,
            grayscale_mask: is_grayscale_mask,
        })
    }
}
