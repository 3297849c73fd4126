//! Hands [`ParticleCollider::from_meshes`] down to the meshes under its entity.

use bevy::{
    ecs::{
        entity::{EntityHashMap, EntityHashSet},
        entity_disabling::Disabled,
        system::SystemParam,
    },
    math::Affine3A,
    prelude::*,
};

use super::collider::ParticleCollider;
use crate::simulation::time::carriers::MOST_ANCESTORS;

/// The collider of a mesh whose entity, or else whose nearest ancestor with a collider, takes meshes.
#[derive(Component, PartialEq)]
#[component(clone_behavior = Ignore)]
pub(crate) struct InheritedCollider {
    pub collider: ParticleCollider,
    /// That entity or ancestor.
    pub root: Entity,
}

/// The meshes in a hierarchy.
#[derive(SystemParam)]
pub(crate) struct MeshHierarchy<'w, 's> {
    meshes: Query<'w, 's, AnyOf<(&'static Mesh3d, &'static Mesh2d)>, Allow<Disabled>>,
    children: Query<'w, 's, &'static Children, Allow<Disabled>>,
    transforms: Query<'w, 's, &'static Transform>,
}

impl MeshHierarchy<'_, '_> {
    fn mesh_of(&self, entity: Entity) -> Option<&Handle<Mesh>> {
        let (in_3d, in_2d) = self.meshes.get(entity).ok()?;
        in_3d.map(|mesh| &mesh.0).or(in_2d.map(|mesh| &mesh.0))
    }

    fn children_of(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        self.children.get(entity).into_iter().flatten().copied()
    }

    /// One compound of all meshes on and under an entity, as they are placed now. `like` gives its other settings.
    pub fn compound(&self, root: Entity, like: &ParticleCollider) -> ParticleCollider {
        let (mut parts, mut seen) = (Vec::new(), EntityHashSet::default());
        let mut waiting = vec![(root, Affine3A::IDENTITY)];
        while let Some((entity, place)) = waiting.pop() {
            let part = self.mesh_of(entity).map(|mesh| mesh.clone().into());
            parts.extend(part.map(|part| (Transform::from_matrix(place.into()), part)));
            let placed =
                |child| Some((child, place * self.transforms.get(child).ok()?.compute_affine()));
            waiting.extend(
                self.children_of(entity).filter(|&child| seen.insert(child)).filter_map(placed),
            );
        }
        ParticleCollider { shape: ParticleCollider::compound(parts).shape, ..*like }
    }
}

/// The entities whose meshes, colliders or parents have changed.
#[derive(SystemParam)]
pub(crate) struct HierarchyChanges<'w, 's> {
    colliders: Query<
        'w,
        's,
        (Entity, &'static ParticleCollider),
        (Changed<ParticleCollider>, Allow<Disabled>),
    >,
    others: Query<
        'w,
        's,
        Entity,
        (Or<(Changed<ChildOf>, Changed<Mesh3d>, Changed<Mesh2d>)>, Allow<Disabled>),
    >,
    lost_colliders: RemovedComponents<'w, 's, ParticleCollider>,
    lost_parents: RemovedComponents<'w, 's, ChildOf>,
    lost_meshes: (RemovedComponents<'w, 's, Mesh3d>, RemovedComponents<'w, 's, Mesh2d>),
}

pub(crate) fn inherit_colliders(
    mut commands: Commands,
    mut roots: Local<EntityHashSet>,
    mut changes: HierarchyChanges,
    hierarchy: MeshHierarchy,
    (colliders, parents): (
        Query<&ParticleCollider, Allow<Disabled>>,
        Query<&ChildOf, Allow<Disabled>>,
    ),
    inherited: Query<&InheritedCollider, Allow<Disabled>>,
) {
    let had_roots = !roots.is_empty();
    let mut waiting: Vec<_> = changes.lost_colliders.read().collect();
    waiting.iter().for_each(|entity| _ = roots.remove(entity));
    for (entity, collider) in &changes.colliders {
        _ = if collider.takes_meshes() { roots.insert(entity) } else { roots.remove(&entity) };
        waiting.push(entity);
    }
    let (in_3d, in_2d) = &mut changes.lost_meshes;
    waiting.extend(changes.lost_parents.read().chain(in_3d.read()).chain(in_2d.read()));
    if !had_roots && roots.is_empty() {
        return;
    }
    waiting.extend(&changes.others);

    // The nearest entity with a collider, from each that has been looked at.
    let mut nearest = EntityHashMap::<Option<Entity>>::default();
    while let Some(entity) = waiting.pop() {
        if nearest.contains_key(&entity) {
            continue;
        }
        let ancestors =
            std::iter::successors(Some(entity), |&own| Some(parents.get(own).ok()?.parent()));
        let known =
            |own| nearest.get(&own).copied().or(colliders.contains(own).then_some(Some(own)));
        let root = ancestors.take(MOST_ANCESTORS).find_map(known).flatten();
        nearest.insert(entity, root);
        waiting.extend(hierarchy.children_of(entity));

        let wanted = root.zip(hierarchy.mesh_of(entity)).and_then(|(root, mesh)| {
            let collider = colliders.get(root).ok().filter(|own| own.takes_meshes())?;
            Some(InheritedCollider { collider: collider.of_mesh(mesh), root })
        });
        if inherited.get(entity).ok() != wanted.as_ref() {
            match wanted {
                Some(wanted) => commands.entity(entity).try_insert(wanted),
                None => commands.entity(entity).try_remove::<InheritedCollider>(),
            };
        }
    }
}
