//! The plugin for Avian in 3D.

#[path = "../bodies.rs"]
mod bodies;
#[path = "../colliders.rs"]
mod colliders;
mod shapes;
mod vectors;

use avian3d as avian;
use bevy::prelude::*;

/// Makes Avian's colliders stop particles, and lets particles push and turn its dynamic bodies. It needs the cargo feature
/// `avian3d`.
///
/// Each collider gets a [`ParticleCollider`](crate::ParticleCollider) of its shape, on the layers that it is a member of.
/// Sensors and disabled colliders get none, and one of your own is never replaced. See
/// [`NoParticleCollider`](crate::NoParticleCollider) and [`NoParticlePush`](crate::NoParticlePush) for exceptions.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// App::new().add_plugins((DefaultPlugins, avian3d::PhysicsPlugins::default(), MotesPlugins, Avian3dParticlesPlugin));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Avian3dParticlesPlugin;

impl Plugin for Avian3dParticlesPlugin {
    fn build(&self, app: &mut App) {
        bodies::plugin(app);
    }
}
