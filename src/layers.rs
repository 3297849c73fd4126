//! The bit mask that says which things meet, and which points a probe finds.

use bevy::prelude::*;

/// A bit mask. Particles meet the force fields, colliders, sensors and flock targets that share a bit with it.
/// A [`Probe`](crate::Probe::on_layers) can choose points in the same way.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// const RAIN: Layers = Layers(0b10);
///
/// let rain = Effect::new(9_000).with(Collision::die()).with(RAIN);
/// let roof = ParticleCollider::from(Cuboid::new(4.0, 0.1, 4.0)).on_layers(Layers::DEFAULT | RAIN);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[type_path = "bevy_motes::effect::collision"]
pub struct Layers(pub u32);

impl Layers {
    /// The mask of 1, with which everything starts.
    pub const DEFAULT: Self = Self(1);
    /// Every layer.
    pub const ALL: Self = Self(u32::MAX);
}

impl Default for Layers {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl std::ops::BitOr for Layers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
