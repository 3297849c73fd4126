//! Values that differ between particles, and change with their age or speed.

use std::ops::{Range, RangeInclusive};

use bevy::prelude::*;

use crate::setting::check::{SettingError, require};

/// The most keys in one list.
const MAX_KEYS: usize = 64;
/// The number of keys that a [`Curve`] is sampled at.
const CURVE_KEYS: u32 = 33;

/// Clamps each component to zero or more, since colour conversions, fades and easing curves often dip below zero. A
/// component that is not finite is kept, so that a check refuses it.
pub(crate) fn not_negative(value: Vec4) -> Vec4 {
    value.map(|number| if number.is_finite() { number.max(0.0) } else { number })
}

/// Three lists of keys, each interpolated linearly. The value is their product.
#[derive(Clone, Debug, PartialEq, Reflect)]
pub(crate) struct Keys {
    /// Keyed by a random number from 0 to 1 that each particle keeps. It is never empty in a valid effect.
    pub random: Vec<(f32, Vec4)>,
    /// Keyed by the age as a share of the lifetime.
    pub life: Vec<(f32, Vec4)>,
    /// Keyed by the speed.
    pub speed: Vec<(f32, Vec4)>,
    /// The keys over life and speed are joined by curves, and not by straight lines.
    #[reflect(default)]
    pub is_smooth: bool,
}

impl Keys {
    /// The value, if it is the same for all particles at all times.
    pub fn constant(&self) -> Option<Vec4> {
        match (&self.random[..], self.life.len() + self.speed.len()) {
            ([(_, value)], 0) => Some(*value),
            _ => None,
        }
    }

    /// Multiplies the value by a constant.
    pub fn scale(&mut self, factor: Vec4) {
        self.random.iter_mut().for_each(|(_, value)| *value *= factor);
    }

    /// An upper bound on the value's first component.
    pub fn most(&self) -> f32 {
        let most = |keys: &Vec<(f32, Vec4)>| {
            keys.iter().map(|(_, value)| value.x).reduce(f32::max).unwrap_or(1.0)
        };
        [&self.random, &self.life, &self.speed].map(most).iter().product()
    }

    pub(super) fn check(&self, setting: &'static str) -> Result<(), SettingError> {
        require(
            !self.random.is_empty(),
            setting,
            format_args!("a choice of nothing"),
            "given a value",
        )?;
        for (keys, last, expected) in [
            (&self.random, 1.0, "given a value"),
            (&self.life, 1.0, "keyed in rising order, from 0 to 1"),
            (&self.speed, 1e18, "keyed by speeds in rising order, from 0 on"),
        ] {
            require(
                keys.len() <= MAX_KEYS,
                setting,
                format_args!("a list of {} keys", keys.len()),
                "at most 64 keys or 32 choices",
            )?;
            let positions: Vec<_> = keys.iter().map(|(at, _)| *at).collect();
            let is_ordered =
                positions.is_sorted() && positions.iter().all(|at| (0.0..=last).contains(at));
            require(is_ordered, setting, format_args!("keyed at {positions:?}"), expected)?;
            for number in keys.iter().flat_map(|(_, value)| value.to_array()) {
                require((0.0..=1e9).contains(&number), setting, number, "from 0 to 1e9")?;
            }
        }
        Ok(())
    }
}

macro_rules! varying {
    ($(#[$docs:meta])* $name:ident, $value:ty, $sample:ty, $one:expr, $to_vector:expr) => {
        $(#[$docs])*
        #[derive(Clone, Debug, PartialEq, Reflect)]
        pub struct $name(pub(crate) Keys);

        impl $name {
            fn keys(keys: impl IntoIterator<Item = (f32, $value)>) -> Vec<(f32, Vec4)> {
                keys.into_iter().take(MAX_KEYS + 1).map(|(at, value)| (at, $to_vector(value))).collect()
            }

            fn random(random: Vec<(f32, Vec4)>) -> Self {
                Self(Keys { random, life: Vec::new(), speed: Vec::new(), is_smooth: false })
            }

            /// The same for all.
            pub fn constant(value: $value) -> Self {
                Self::random(Self::keys([(0.0, value)]))
            }

            /// Each particle keeps a random blend of the two.
            pub fn between(first: $value, second: $value) -> Self {
                Self::random([Self::keys([(0.0, first)]), Self::keys([(1.0, second)])].concat())
            }

            /// Each particle keeps one of up to 32, at random.
            pub fn one_of(choices: impl IntoIterator<Item = $value>) -> Self {
                let choices = Self::keys(choices.into_iter().map(|value| (0.0, value)));
                let share = |index: usize| index as f32 / choices.len() as f32;
                let steps = choices.iter().enumerate().flat_map(|(index, &(_, value))| [(share(index), value), (share(index + 1), value)]);
                Self::random(steps.collect())
            }

            /// Up to 64 keys, from 0 at birth to 1 at death, joined by straight lines.
            pub fn over_life(keys: impl IntoIterator<Item = (f32, $value)>) -> Self {
                Self::constant($one).and_over_life(keys)
            }

            /// Up to 64 keys at speeds, joined by straight lines.
            pub fn over_speed(keys: impl IntoIterator<Item = (f32, $value)>) -> Self {
                Self::constant($one).and_over_speed(keys)
            }

            /// Follows a curve from 0 at birth to 1 at death, sampled at 33 keys.
            pub fn curve(curve: impl Curve<$sample>) -> Self {
                let positions = (0..CURVE_KEYS).map(|key| key as f32 / (CURVE_KEYS - 1) as f32);
                let mut sampled = Self::over_life(positions.map(|at| (at, curve.sample_clamped(at))));
                sampled.0.life.iter_mut().for_each(|(_, value)| *value = not_negative(*value));
                sampled
            }

            /// Joins its keys over life and speed by a smooth curve, which stays between each key and the next.
            #[must_use]
            pub fn smooth(mut self) -> Self {
                self.0.is_smooth = true;
                self
            }

            /// Multiplies it by keys as for [`over_life`](Self::over_life), in place of any earlier ones.
            #[must_use]
            pub fn and_over_life(mut self, keys: impl IntoIterator<Item = (f32, $value)>) -> Self {
                self.0.life = Self::keys(keys);
                self
            }

            /// Multiplies it by keys as for [`over_speed`](Self::over_speed), in place of any earlier ones.
            #[must_use]
            pub fn and_over_speed(mut self, keys: impl IntoIterator<Item = (f32, $value)>) -> Self {
                self.0.speed = Self::keys(keys);
                self
            }
        }
    };
}

varying! {
    /// A number that may be random, and may follow a particle's life or speed. An `f32` and a range
    /// convert to it.
    ///
    /// ```
    /// # use bevy_motes::prelude::*;
    /// let shrinking = Size(Varying::between(0.1, 0.3).and_over_life([(0.0, 1.0), (1.0, 0.0)]));
    /// ```
    Varying, f32, f32, 1.0, Vec4::splat
}

varying! {
    /// A colour that may be random, and may follow a particle's life or speed. Any of Bevy's colours
    /// converts to it. Blending is in linear RGB, and values above 1 glow under bloom.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_motes::prelude::*;
    /// let cooling = Tint(VaryingColor::over_life([(0.0, Color::WHITE), (1.0, Color::srgba(1.0, 0.2, 0.0, 0.0))]));
    /// ```
    VaryingColor, impl Into<Color>, Color, Color::WHITE, |color| not_negative(Into::<Color>::into(color).to_linear().to_vec4())
}

impl From<f32> for Varying {
    fn from(value: f32) -> Self {
        Self::constant(value)
    }
}

impl From<Range<f32>> for Varying {
    fn from(range: Range<f32>) -> Self {
        Self::between(range.start, range.end)
    }
}

impl From<RangeInclusive<f32>> for Varying {
    fn from(range: RangeInclusive<f32>) -> Self {
        Self::between(*range.start(), *range.end())
    }
}

impl<C: Into<Color>> From<C> for VaryingColor {
    fn from(color: C) -> Self {
        Self::constant(color)
    }
}
