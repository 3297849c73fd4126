//! Settings that stretch, turn, shift and flip each particle's billboard or mesh, or fit it to pixels.

use bevy::prelude::*;

use super::Spin;
use crate::{
    effect::varying::Varying,
    setting::check::{SettingError, positive, require, vector},
};

/// Multiplies the [`Size`](crate::Size) along each of a particle's own axes. A billboard has only X and Y.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let splinters = Effect::new(100).with(SizeByAxis::new(0.2, 1.0..3.0, 0.2));
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct SizeByAxis(pub(crate) [Varying; 3]);

impl SizeByAxis {
    /// Each takes a number, a range or a [`Varying`], and has a random number of its own.
    pub fn new(x: impl Into<Varying>, y: impl Into<Varying>, z: impl Into<Varying>) -> Self {
        Self([x.into(), y.into(), z.into()])
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        self.0.iter().try_for_each(|axis| axis.0.check("`SizeByAxis`"))
    }
}

/// Turns each particle about its own X, then Y and then Z, within its [`Spin`]. A billboard leaves its plane, as confetti does.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let coins = Effect::new(100).with(SpinByAxis::default().y(Spin::RANDOM.speed_between(4.0, 6.0)));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
pub struct SpinByAxis(pub(crate) [Spin; 3]);

impl SpinByAxis {
    /// Sets the turn about X.
    #[must_use]
    pub const fn x(mut self, spin: Spin) -> Self {
        self.0[0] = spin;
        self
    }

    /// Sets the turn about Y.
    #[must_use]
    pub const fn y(mut self, spin: Spin) -> Self {
        self.0[1] = spin;
        self
    }

    /// Sets the turn about Z.
    #[must_use]
    pub const fn z(mut self, spin: Spin) -> Self {
        self.0[2] = spin;
        self
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        self.0.into_iter().try_for_each(Spin::check)
    }
}

/// The point of a billboard or mesh that lies at the particle, and that it turns and grows about.
///
/// For a mesh it is in the mesh's own space. A billboard reaches from -0.5 to 0.5 along X and Y, and Z is towards its front.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let grass = Effect::new(100).with(Billboard::upright(Dir3::Y)).with(Pivot(Vec3::new(0.0, -0.5, 0.0)));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
pub struct Pivot(pub Vec3);

impl Pivot {
    pub(super) fn check(self) -> Result<(), SettingError> {
        vector("`Pivot`", self.0)
    }
}

/// Mirrors the textures of some particles. Each field is the share of them, from 0 to 1.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let leaves = Effect::new(100).with(Flip { x: 0.5, y: 0.0 });
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
pub struct Flip {
    /// From left to right.
    pub x: f32,
    /// From top to bottom.
    pub y: f32,
}

impl Flip {
    pub(super) fn check(self) -> Result<(), SettingError> {
        [self.x, self.y].into_iter().try_for_each(|share| {
            require((0.0..=1.0).contains(&share), "a share of `Flip`", share, "from 0 to 1")
        })
    }
}

/// The [`Size`](crate::Size) is in pixels of the camera's target, however far a particle is and whatever the zoom.
///
/// Such particles are never culled, and cast no shadows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct SizeInPixels;

/// Draws each billboard with its lower left corner on a grid, so that pixel art does not shimmer. A mesh has its origin there.
///
/// ```
/// # use bevy_motes::prelude::*;
/// // One texel of the art is one unit of the world, at any zoom.
/// let dust = Effect::new(100).with(Planar).with(Size(8.0)).with(PixelSnap::World(1.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[non_exhaustive]
pub enum PixelSnap {
    /// The pixels of the camera's target.
    Screen,
    /// A grid of this spacing in the world's X and Y.
    World(f32),
}

impl PixelSnap {
    pub(super) fn check(self) -> Result<(), SettingError> {
        match self {
            Self::Screen => Ok(()),
            Self::World(spacing) => positive("the spacing of `PixelSnap`", spacing),
        }
    }
}
