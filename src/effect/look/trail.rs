//! Strips and tubes behind particles.

use bevy::prelude::*;

use crate::{
    effect::varying::{Varying, VaryingColor},
    setting::check::{SettingError, duration, require},
};

/// A strip along each particle's latest path, which ends with the particle.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let comets = Effect::new(100).with(Trail::new(0.5).width(Varying::over_life([(0.0, 0.6), (1.0, 0.0)])));
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::look"]
pub struct Trail {
    pub(crate) seconds: f32,
    pub(crate) segments: u32,
    pub(crate) width: Varying,
    pub(crate) tint: VaryingColor,
    pub(crate) image: Option<Handle<Image>>,
    /// Those of its tube, unless it is flat.
    #[reflect(default)]
    pub(crate) sides: Option<u32>,
}

impl Trail {
    /// The path of this many seconds, in 16 segments. It tapers and fades towards its end.
    pub fn new(seconds: f32) -> Self {
        Self {
            seconds,
            segments: 16,
            width: Varying::over_life([(0.0, 1.0), (1.0, 0.0)]),
            tint: VaryingColor::over_life([
                (0.0, Color::WHITE),
                (1.0, Color::WHITE.with_alpha(0.0)),
            ]),
            image: None,
            sides: None,
        }
    }

    /// From 2 to 128. Each takes 12 bytes for each unit of capacity.
    #[must_use]
    pub fn segments(mut self, segments: u32) -> Self {
        self.segments = segments;
        self
    }

    /// Multiplies the particle's size. Keys over life run along the trail, from its head.
    #[must_use]
    pub fn width(mut self, width: impl Into<Varying>) -> Self {
        self.width = width.into();
        self
    }

    /// Multiplies the particle's colour. Keys over life run along the trail, from its head.
    #[must_use]
    pub fn tint(mut self, tint: impl Into<VaryingColor>) -> Self {
        self.tint = tint.into();
        self
    }

    /// Stretches an image along it, with its left edge at the head.
    #[must_use]
    pub fn texture(mut self, image: Handle<Image>) -> Self {
        self.image = Some(image);
        self
    }

    /// Makes it a tube with this many sides, from 3 to 32. A texture goes once round it.
    #[must_use]
    pub fn tube(mut self, sides: u32) -> Self {
        self.sides = Some(sides);
        self
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        duration("the length of `Trail`", self.seconds)?;
        require(
            (2..=128).contains(&self.segments),
            "the segments of `Trail`",
            self.segments,
            "from 2 to 128",
        )?;
        let sides = self.sides.unwrap_or(3);
        require(
            (3..=32).contains(&sides),
            "the sides of the tube of `Trail`",
            sides,
            "from 3 to 32",
        )?;
        self.width.0.check("the width of `Trail`").and(self.tint.0.check("the tint of `Trail`"))
    }
}
