//! Lets colliders that are made of the same points share their data.

use std::{
    any::Any,
    collections::HashMap,
    hash::{DefaultHasher, Hasher},
    sync::{Arc, Weak},
};

use bevy::prelude::*;
use bytemuck::Pod;

use crate::ParticleCollider;

/// Points, and which of them each triangle or segment joins. A convex hull has no indices.
pub(super) struct Geometry<V, I> {
    pub vertices: Vec<V>,
    pub indices: Vec<I>,
}

/// One of Avian's shapes that has been converted.
struct Known {
    collider: Arc<ParticleCollider>,
    /// Whether the shape still exists. Until it is dropped, this also keeps other shapes from its address.
    is_alive: Box<dyn Fn() -> bool + Send + Sync>,
}

#[derive(Default)]
pub(super) struct ShapeCache {
    by_address: HashMap<usize, Known>,
    by_hash: HashMap<u64, Weak<ParticleCollider>>,
}

impl ShapeCache {
    /// The collider of a shape. `geometry` is called unless that very shape is known, and `build` unless an equal one is.
    pub fn get<S: ?Sized + Send + Sync + 'static, V: Pod, I: Pod, B>(
        &mut self,
        shape: &Arc<S>,
        geometry: impl FnOnce() -> Geometry<V, I>,
        build: B,
    ) -> ParticleCollider
    where
        B: FnOnce(Vec<V>, Vec<I>) -> ParticleCollider + Any,
    {
        let known = self.by_address.entry(Arc::as_ptr(shape).addr()).or_insert_with(|| {
            let (Geometry { vertices, indices }, mut hasher) = (geometry(), DefaultHasher::new());
            std::hash::Hash::hash(&(build.type_id(), vertices.len()), &mut hasher);
            hasher.write(bytemuck::cast_slice(&vertices));
            hasher.write(bytemuck::cast_slice(&indices));
            let equal = self.by_hash.entry(hasher.finish()).or_default();
            let collider = equal.upgrade().unwrap_or_else(|| Arc::new(build(vertices, indices)));
            *equal = Arc::downgrade(&collider);
            let shape = Arc::downgrade(shape);
            Known { collider, is_alive: Box::new(move || shape.strong_count() > 0) }
        });
        ParticleCollider::clone(&known.collider)
    }

    /// Forgets the shapes that are gone.
    pub fn prune(&mut self) {
        self.by_address.retain(|_, known| (known.is_alive)());
        self.by_hash.retain(|_, collider| collider.strong_count() > 0);
    }
}

/// A collider that is moved, turned or scaled within its entity.
pub(super) fn placed(transform: Transform, collider: ParticleCollider) -> ParticleCollider {
    if transform == Transform::IDENTITY {
        collider
    } else {
        ParticleCollider::compound([(transform, collider)])
    }
}

/// Where a shape that lies along Y must be put to run from one point to another.
pub(super) fn between(start: Vec3, end: Vec3) -> Transform {
    let way = (end - start).normalize_or(Vec3::Y);
    // The shape is the same both ways, and this keeps one of the plane from being turned out of it.
    let way = if way.y < 0.0 { -way } else { way };
    Transform::from_translation(start.midpoint(end))
        .with_rotation(Quat::from_rotation_arc(Vec3::Y, way))
}
