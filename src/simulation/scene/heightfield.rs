//! Terrain for particles to collide with.

use std::sync::Arc;

use bevy::{math::bounding::Aabb3d, prelude::*};

use crate::effect::check::{SettingError, positive, require, signed};

/// A grid of heights, joined bilinearly, for a [`ParticleCollider`](crate::ParticleCollider). Clones share it.
///
/// It is centred on its entity, with its first height at the least X and Z and its rows along X.
/// Particles that start well beneath it are left there.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::{Heightfield, prelude::*};
/// let dunes = Heightfield::from_fn(UVec2::splat(65), Vec2::splat(100.0), |place| (0.2 * place.x).sin())?;
/// let collider = ParticleCollider::from(dunes);
/// # Ok::<(), bevy_motes::SettingError>(())
/// ```
#[derive(Clone, Debug, Reflect)]
#[reflect(opaque, Clone, Debug, PartialEq)]
pub struct Heightfield(Arc<Grid>);

#[derive(Debug)]
struct Grid {
    size: Vec2,
    points: UVec2,
    heights: Vec<f32>,
    range: Vec2,
}

/// Equal only if they share their heights.
impl PartialEq for Heightfield {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

fn check_grid(points: UVec2) -> Result<(), SettingError> {
    require(
        points.min_element() >= 2 && points.max_element() <= 4097,
        "the grid of `Heightfield`",
        points.to_array(),
        "from 2 to 4,097 points on each side",
    )
}

impl Heightfield {
    /// `points.x` by `points.y` heights, which cover `size` in X and Z.
    ///
    /// # Errors
    /// If a side has fewer than 2 or more than 4,097 points, or the heights are too few, too many or
    /// not finite.
    pub fn new(points: UVec2, size: Vec2, heights: Vec<f32>) -> Result<Self, SettingError> {
        check_grid(points)?;
        require(
            heights.len() == points.element_product() as usize,
            "the number of heights of `Heightfield`",
            heights.len(),
            "one for each point",
        )?;
        size.to_array()
            .into_iter()
            .try_for_each(|side| positive("a side of `Heightfield`", side))?;
        heights.iter().try_for_each(|&height| signed("a height of `Heightfield`", height))?;
        let range = heights.iter().fold(Vec2::new(f32::MAX, f32::MIN), |range, &height| {
            Vec2::new(range.x.min(height), range.y.max(height))
        });
        Ok(Self(Arc::new(Grid { size, points, heights, range })))
    }

    /// Asks `height` for the height at the X and Z of each point.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn from_fn(
        points: UVec2,
        size: Vec2,
        mut height: impl FnMut(Vec2) -> f32,
    ) -> Result<Self, SettingError> {
        check_grid(points)?;
        let place = |index: u32| {
            (UVec2::new(index % points.x, index / points.x).as_vec2() / (points - 1).as_vec2()
                - 0.5)
                * size
        };
        Self::new(
            points,
            size,
            (0..points.element_product()).map(|index| height(place(index))).collect(),
        )
    }

    pub(crate) fn grid(&self) -> UVec2 {
        self.0.points
    }

    pub(crate) fn half_size(&self) -> Vec2 {
        self.0.size / 2.0
    }

    pub(crate) fn heights(&self) -> &[f32] {
        &self.0.heights
    }

    /// It reaches a cell below the lowest point, from where `sweep.wgsl` lifts particles.
    pub(super) fn bounds(&self, scale: Vec3) -> Aabb3d {
        let (half, range) = (self.half_size() * scale.xz(), self.0.range * scale.y);
        let cell = (2.0 * half / (self.grid() - 1).as_vec2()).max_element();
        Aabb3d {
            min: Vec3A::new(-half.x, range.x - cell, -half.y),
            max: Vec3A::new(half.x, range.y, half.y),
        }
    }
}
