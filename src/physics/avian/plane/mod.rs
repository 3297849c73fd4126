//! The plugin for Avian in 2D.

#[path = "../bodies.rs"]
mod bodies;
#[path = "../colliders.rs"]
mod colliders;
mod shapes;
mod vectors;

use avian2d as avian;
use bevy::prelude::*;

/// Makes Avian's colliders stop particles, and lets particles push and turn its dynamic bodies. It needs the cargo feature
/// `avian2d`.
///
/// Each collider gets a [`ParticleCollider`](crate::ParticleCollider) of its shape, on the layers that it is a member of.
/// Sensors and disabled colliders get none, and one of your own is never replaced. See
/// [`NoParticleCollider`](crate::NoParticleCollider) and [`NoParticlePush`](crate::NoParticlePush) for exceptions.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// App::new().add_plugins((DefaultPlugins, avian2d::PhysicsPlugins::default(), MotesPlugins, Avian2dParticlesPlugin));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Avian2dParticlesPlugin;

impl Plugin for Avian2dParticlesPlugin {
    fn build(&self, app: &mut App) {
        bodies::plugin(app);
    }
}
