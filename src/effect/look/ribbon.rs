//! Strips that are drawn in place of billboards: through all of an emitter's particles, or from each to a target.

use bevy::prelude::*;

use crate::setting::check::{SettingError, amount, positive, require};

/// Joins each emitter's particles in the order of their births, with one smooth strip that reaches to the emitter.
///
/// Its width is their [`Size`](crate::Size) and its colour their [`Tint`](crate::Tint). It breaks where the emitter has
/// stopped or jumped. A texture has its left edge at birth and its right edge at death.
///
/// Give it a [`Rate`](crate::Rate) or a [`RateOverDistance`](crate::RateOverDistance). It cannot be the effect of a
/// sub-emitter. For a strip behind each particle, use a [`Trail`](crate::Trail).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// // Put its emitter at the middle of a blade that is one unit long.
/// let slash = Effect::new(100).with(Rate(240.0)).with(Lifetime::seconds(0.3)).with(Ribbon::across(Dir3::Y)).with(Size(1.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Ribbon {
    pub(crate) axis: Option<Vec3>,
    pub(crate) segments: u32,
    pub(crate) tile: Option<f32>,
}

impl Ribbon {
    /// It turns to face the camera.
    pub const FACING: Self = Self { axis: None, segments: 4, tile: None };

    /// Its width lies along this axis of the emitter, as that was at each birth. The top of a texture is towards `axis`.
    pub fn across(axis: Dir3) -> Self {
        Self { axis: Some(*axis), ..Self::FACING }
    }

    /// The straight parts of the curve between two particles, from 1 to 32. There are 4 by default.
    #[must_use]
    pub const fn segments(self, segments: u32) -> Self {
        Self { segments, ..self }
    }

    /// Repeats its texture every `length` units of the way that the emitter has gone, so that it stays in place.
    #[must_use]
    pub const fn tiled(self, length: f32) -> Self {
        Self { tile: Some(length), ..self }
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        let axis = self.axis.unwrap_or(Vec3::Y);
        require(axis.is_normalized(), "the axis of `Ribbon`", axis.to_array(), "a direction")?;
        require(
            (1..=32).contains(&self.segments),
            "the segments of `Ribbon`",
            self.segments,
            "from 1 to 32",
        )?;
        positive("the tile of `Ribbon`", self.tile.unwrap_or(1.0))
    }
}

/// Draws each particle as a strip from where it is to the [`BeamTarget`](crate::BeamTarget) of its emitter.
///
/// The particles are in [local space](crate::Space::Local), so both ends follow their entities. Their
/// [`Size`](crate::Size) is the width, and each has noise of its own. A texture has its left edge at the start.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn zap(commands: &mut Commands, effects: &mut Assets<Effect>, wand: Entity, victim: Entity) {
///     let bolts = Effect::new(8).with(Rate(20.0)).with(Lifetime::seconds(0.15)).with(Beam::default().noise(0.3, 0.8));
///     commands.entity(wand).insert((Emitter::new(effects.add(bolts)), BeamTarget::Entity(victim)));
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Beam {
    pub(crate) segments: u32,
    pub(crate) length: f32,
    pub(crate) amplitude: f32,
    pub(crate) wavelength: f32,
    pub(crate) pace: f32,
    pub(crate) widths: Vec3,
    pub(crate) tile: Option<f32>,
}

/// A straight beam of 64 segments.
impl Default for Beam {
    fn default() -> Self {
        Self {
            segments: 64,
            length: 1.0,
            amplitude: 0.0,
            wavelength: 1.0,
            pace: 0.0,
            widths: Vec3::ONE,
            tile: None,
        }
    }
}

impl Beam {
    /// The number of its straight parts, from 1 to 256.
    #[must_use]
    pub const fn segments(self, segments: u32) -> Self {
        Self { segments, ..self }
    }

    /// With no target, it reaches this far along the emitter's +Y. That is 1 by default.
    #[must_use]
    pub const fn length(self, length: f32) -> Self {
        Self { length, ..self }
    }

    /// Bends it aside by up to `amplitude`, with kinks about `size` apart and finer ones between. Its ends stay in place.
    #[must_use]
    pub const fn noise(self, amplitude: f32, size: f32) -> Self {
        Self { amplitude, wavelength: size, ..self }
    }

    /// The noise takes a new shape this many times in a second. With 0, the default, each particle keeps one.
    #[must_use]
    pub const fn pace(self, pace: f32) -> Self {
        Self { pace, ..self }
    }

    /// Multiplies its width at its start, its middle and its end.
    #[must_use]
    pub const fn widths(self, start: f32, middle: f32, end: f32) -> Self {
        Self { widths: Vec3::new(start, middle, end), ..self }
    }

    /// Repeats its texture every `length` units, in place of stretching it from end to end.
    #[must_use]
    pub const fn tiled(self, length: f32) -> Self {
        Self { tile: Some(length), ..self }
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        require(
            (1..=256).contains(&self.segments),
            "the segments of `Beam`",
            self.segments,
            "from 1 to 256",
        )?;
        amount("the length of `Beam`", self.length)?;
        amount("the amplitude of the noise of `Beam`", self.amplitude)?;
        positive("the size of the noise of `Beam`", self.wavelength)?;
        amount("the pace of `Beam`", self.pace)?;
        self.widths
            .to_array()
            .into_iter()
            .try_for_each(|width| amount("a width of `Beam`", width))?;
        positive("the tile of `Beam`", self.tile.unwrap_or(1.0))
    }
}
