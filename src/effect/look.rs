//! Settings for how particles look.

use bevy::prelude::*;

use super::check::{SettingError, amount, require};

/// Draws each particle as a soft round spot that faces the camera and adds its light to the scene.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let embers = Billboard::new(0.05, Color::srgb(1.0, 0.2, 0.0)).color_at_speed(8.0, Color::WHITE);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Billboard {
    pub(crate) size: f32,
    pub(crate) color: LinearRgba,
    pub(crate) fast: Option<(f32, LinearRgba)>,
}

impl Default for Billboard {
    fn default() -> Self {
        Self::new(0.1, Color::WHITE)
    }
}

impl Billboard {
    /// Spots `size` world units wide. Alpha scales the colour.
    ///
    /// A spot narrower than two pixels is drawn that wide and dimmer, so that it does not flicker.
    pub fn new(size: f32, color: impl Into<Color>) -> Self {
        Self { size, color: color.into().to_linear(), fast: None }
    }

    /// Blends from the first colour at rest to `color` at `speed` and above.
    #[must_use]
    pub fn color_at_speed(mut self, speed: f32, color: impl Into<Color>) -> Self {
        self.fast = Some((speed, color.into().to_linear()));
        self
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        amount("the size of `Billboard`", self.size)?;
        let (speed, fast) = self.fast.unwrap_or((1.0, self.color));
        require(
            speed > 0.0 && speed.is_finite(),
            "the speed of `Billboard`",
            speed,
            "finite and more than 0",
        )?;
        let mut channels = [self.color, fast].into_iter().flat_map(LinearRgba::to_f32_array);
        channels.try_for_each(|channel| amount("a colour channel of `Billboard`", channel))
    }
}
