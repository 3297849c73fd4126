//! The plugins for Avian. Its crates for 2D and 3D have the same names for most things, so the two share their source.
//!
//! They use nothing of this crate but its public API.
#![allow(
    clippy::duplicate_mod,
    reason = "each copy of a shared file is compiled against another of Avian's crates"
)]

#[cfg(feature = "avian2d")]
pub(crate) mod plane;
mod shape_cache;
#[cfg(feature = "avian3d")]
pub(crate) mod space;

use bevy::prelude::*;

/// Put it on one of Avian's colliders to let particles pass through, or on a rigid body for all its colliders.
///
/// A [`ParticleCollider`](crate::ParticleCollider) of your own on that entity still stops them, and pushes the body.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct NoParticleCollider;

/// Put it on one of Avian's colliders, or on a rigid body for all its colliders, to stop particles without being pushed by them.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct NoParticlePush;
