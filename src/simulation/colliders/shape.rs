//! A collider's shape as its component stores it.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    collider::ParticleCollider, heightfield::Heightfield, triangles::source::TriangleSource,
};

/// Stored scenes hold these variants and fields, so they keep their names.
#[derive(Clone, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::simulation::scene::collider"]
pub(crate) enum ColliderShape {
    Rounded {
        half: Vec3,
        radius: f32,
        tilt: Quat,
    },
    HalfSpace(Vec3),
    Heightfield(Heightfield),
    Frustum {
        radii: Vec2,
        height: f32,
    },
    Triangles {
        source: TriangleSource,
        is_solid: bool,
    },
    Mesh(Handle<Mesh>),
    /// Every mesh on and under the entity.
    Meshes,
    Compound(Compound),
}

/// Clones share their parts.
#[derive(Clone, Debug, Reflect)]
#[reflect(opaque, Clone, Debug, PartialEq)]
pub(crate) struct Compound(pub Arc<[(Transform, ParticleCollider)]>);

impl PartialEq for Compound {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}
