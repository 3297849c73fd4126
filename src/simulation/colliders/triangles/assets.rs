//! The trees of mesh assets. All colliders with one mesh share its tree.

use std::sync::Arc;

use bevy::{
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    platform::collections::HashMap,
    prelude::*,
};

use super::{source::TriangleSource, tree::TriangleTree};
use crate::simulation::{
    assets::{AssetStores, NotReady},
    colliders::{collider::ParticleCollider, shape::ColliderShape},
    fault::unusable,
};

#[derive(Resource, Default)]
pub(crate) struct MeshTrees {
    trees: HashMap<AssetId<Mesh>, MeshTree>,
    /// The rounds since the unused were last dropped.
    rounds: u32,
}

struct MeshTree {
    source: TriangleSource,
    /// The latest tree, which serves while the next is built.
    built: Option<Result<Arc<TriangleTree>, String>>,
    /// The mesh has changed since it was read.
    is_outdated: bool,
    /// A collider has asked for it since the unused were last dropped.
    was_asked: bool,
}

pub(crate) struct FoundTree {
    pub tree: Arc<TriangleTree>,
    /// The mesh has changed since, and another tree will follow.
    pub is_outdated: bool,
}

impl MeshTrees {
    /// Takes in a round's events, and says whether a mesh that has a tree has changed.
    pub fn begin_round<'a>(&mut self, events: impl Iterator<Item = &'a AssetEvent<Mesh>>) -> bool {
        const ROUNDS_KEPT: u32 = 64;
        self.rounds = (self.rounds + 1) % ROUNDS_KEPT;
        if self.rounds == 0 {
            self.trees.retain(|_, own| {
                // The source holds it too.
                let is_used = |tree: &Arc<_>| Arc::strong_count(tree) > 2;
                std::mem::take(&mut own.was_asked)
                    || own.built.iter().flatten().any(is_used)
                    || own.source.tree().is_none()
            });
        }
        let mut has_changed = false;
        for event in events {
            if let AssetEvent::Unused { id } = event {
                self.trees.remove(id);
            } else if let AssetEvent::Modified { id } | AssetEvent::Removed { id } = event
                && let Some(own) = self.trees.get_mut(id)
            {
                (own.is_outdated, has_changed) = (true, true);
            }
        }
        has_changed
    }

    /// A box around those triangles of a collider that have been read, whether or not their trees are built.
    pub fn bounds_of(&self, collider: &ParticleCollider, place: Affine3A) -> Option<Aabb3d> {
        let own = match &collider.shape {
            ColliderShape::Triangles { source, .. } => source.bounds()?,
            ColliderShape::Mesh(mesh) => self.trees.get(&mesh.id())?.source.bounds()?,
            ColliderShape::Compound(parts) => {
                let boxes = parts
                    .0
                    .iter()
                    .filter_map(|(own, part)| self.bounds_of(part, place * own.compute_affine()));
                return boxes.reduce(|one, other| one.merge(&other));
            }
            _ => return None,
        };
        Some(Aabb3d::new(
            place.transform_point3a(own.center()),
            place.matrix3.abs() * own.half_size(),
        ))
    }

    pub fn get(
        &mut self,
        handle: &Handle<Mesh>,
        stores: &AssetStores,
    ) -> Result<FoundTree, NotReady> {
        let read = || stores.fetch(&stores.meshes, handle, "mesh").map(TriangleSource::of_mesh);
        let own = match self.trees.get_mut(&handle.id()) {
            Some(own) => own,
            None => {
                let new =
                    MeshTree { source: read()?, built: None, is_outdated: false, was_asked: true };
                self.trees.entry(handle.id()).or_insert(new)
            }
        };
        own.was_asked = true;
        let mut finished = own.source.tree().cloned();
        // One build at a time, so that a mesh which changes in every frame still gets trees.
        if finished.is_some() && own.is_outdated {
            (own.built, own.source, own.is_outdated) = (finished, read()?, false);
            finished = own.source.tree().cloned();
        }
        let is_outdated = finished.is_none();
        own.built = finished.or(own.built.take());
        let built = own
            .built
            .clone()
            .filter(|built| built.is_ok() || !is_outdated)
            .ok_or(NotReady::Loading)?;
        let tree = built.map_err(|cause| {
            let name = handle.path().map_or_else(|| handle.id().to_string(), ToString::to_string);
            unusable("mesh", format!("`{name}`: {cause}"))
        })?;
        Ok(FoundTree { tree, is_outdated })
    }
}
