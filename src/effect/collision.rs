//! What particles do when they meet a collider.

use bevy::prelude::*;

pub use crate::layers::Layers;
use crate::{
    gpu::record::gpu_enum,
    setting::check::{SettingError, amount, positive, require},
};

/// Makes particles meet [`ParticleCollider`](crate::ParticleCollider)s. Without it they pass through.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let sparks = Effect::new(1_000).with(Collision::bounce(0.4).friction(0.2).radius(0.02));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Collision {
    pub(crate) response: Response,
    pub(crate) restitution: f32,
    pub(crate) friction: f32,
    pub(crate) radius: f32,
    /// How thick the surfaces in the camera's depth buffer are taken to be, if particles collide with those.
    pub(crate) depth_thickness: Option<f32>,
}

gpu_enum! {
    /// What a particle does at a collider.
    #[derive(Reflect)]
    pub(crate) enum Response {
        Bounce,
        Stick,
        Die,
    }
}

impl Collision {
    /// They keep this share, from 0 to 1, of their speed into the surface. With 0 they slide.
    pub const fn bounce(restitution: f32) -> Self {
        Self {
            response: Response::Bounce,
            restitution,
            friction: 0.0,
            radius: 0.0,
            depth_thickness: None,
        }
    }

    /// They stay where they hit and move with the collider, until it is gone or teleported.
    pub const fn stick() -> Self {
        Self { response: Response::Stick, ..Self::bounce(0.0) }
    }

    /// They die where they hit.
    pub const fn die() -> Self {
        Self { response: Response::Die, ..Self::bounce(0.0) }
    }

    /// Sets the coefficient of Coulomb friction, which is 0 by default.
    #[must_use]
    pub const fn friction(mut self, friction: f32) -> Self {
        self.friction = friction;
        self
    }

    /// Sets the radius with which particles collide. At 0, the default, it is the [`Radius`], or that of
    /// [`MutualCollision`](crate::MutualCollision), or half the spacing of [`Fluid`](crate::Fluid), or 0.
    #[must_use]
    pub const fn radius(mut self, radius: f32) -> Self {
        self.radius = radius;
        self
    }

    /// They also meet what the camera with [`DepthCollider`](crate::DepthCollider) saw in the frame
    /// before, taken to be this thick. That is not swept, so faster particles need more thickness.
    #[must_use]
    pub const fn with_depth(mut self, thickness: f32) -> Self {
        self.depth_thickness = Some(thickness);
        self
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        require(
            (0.0..=1.0).contains(&self.restitution),
            "the bounce of `Collision`",
            self.restitution,
            "from 0 to 1",
        )?;
        amount("the friction of `Collision`", self.friction)?;
        amount("the radius of `Collision`", self.radius)?;
        positive("the depth's thickness of `Collision`", self.depth_thickness.unwrap_or(1.0))
    }
}

/// The radius of each particle as a thing in the game, times the scale of its emitter or burst.
///
/// It counts when [particles hit each other](crate::HitParticles), in the answers of the swarm's [`Octree`](crate::Octree), and at
/// colliders unless [`Collision::radius`] gives another. What is drawn has its own [`Size`](crate::Size).
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Radius(pub f32);
