//! Builds the shapes of colliders, and gives them their slots.

use bevy::{ecs::system::SystemParam, math::bounding::Aabb3d, prelude::*};

use super::{
    slots::{ColliderKey, Slots, Stance},
    state::SceneLayers,
};
use crate::{
    maths::{Placement, Stretch},
    setting::check::require,
    simulation::{
        assets::{AssetStores, NotReady},
        colliders::{
            built::BuiltShape, collider::ParticleCollider, record::SLOT_MASK,
            triangles::assets::MeshTrees,
        },
        fault::SwarmError,
        feedback::step_feedback::HitListener,
    },
};

const MAX_COLLIDERS: usize = SLOT_MASK as usize;

#[derive(SystemParam)]
pub(super) struct ShapeAssets<'w, 's> {
    stores: AssetStores<'w>,
    trees: ResMut<'w, MeshTrees>,
    events: MessageReader<'w, 's, AssetEvent<Mesh>>,
}

impl ShapeAssets<'_, '_> {
    /// Says whether any mesh has changed.
    pub fn begin_round(&mut self) -> bool {
        self.trees.begin_round(self.events.read())
    }
}

/// The shape of a collider or a consuming sensor on one entity.
pub(super) struct ShapeOnEntity<'a> {
    pub key: ColliderKey,
    pub collider: &'a ParticleCollider,
    pub transform: &'a GlobalTransform,
    pub is_teleported: bool,
    pub listener: Option<HitListener>,
}

/// Takes in the shapes of one round.
pub(super) struct Intake<'a, 'w, 's> {
    pub slots: &'a mut Slots,
    pub layers: &'a mut SceneLayers,
    pub assets: ShapeAssets<'w, 's>,
    pub has_changed_meshes: bool,
    /// See [`SceneNeeds::lacking_triangles`](super::needs::SceneNeeds::lacking_triangles).
    pub lacking_triangles: u32,
}

impl Intake<'_, '_, '_> {
    /// Gives `None` while it is loading.
    pub fn build(
        &mut self,
        collider: &ParticleCollider,
        is_sensor: bool,
    ) -> Result<Option<BuiltShape>, SwarmError> {
        match BuiltShape::new(collider, is_sensor, &mut self.assets.trees, &self.assets.stores) {
            Ok(shape) => Ok(Some(shape)),
            Err(NotReady::Loading) => Ok(None),
            Err(NotReady::Fault(error)) => Err(error),
        }
    }

    /// Whether all running swarms can meet a shape of this collider.
    fn can_be_met(&self, shape: &BuiltShape, collider: &ParticleCollider) -> bool {
        self.lacking_triangles & collider.layers.0 == 0 || !shape.has_triangles()
    }

    /// A box around a collider, if some swarm has yet to meet it for want of its trees or of a kernel.
    pub fn awaited_bounds(
        &mut self,
        &ShapeOnEntity { collider, transform, .. }: &ShapeOnEntity,
    ) -> Option<Aabb3d> {
        if !collider.may_load()
            || self
                .build(collider, false)
                .ok()?
                .is_some_and(|shape| self.can_be_met(&shape, collider))
        {
            return None;
        }
        let place = if collider.prescale.is_some() {
            Placement::of(transform).pose.into()
        } else {
            transform.affine()
        };
        self.assets.trees.bounds_of(collider, place)
    }

    /// Gives a shape its slot, and says whether that is up to date. One that is being built anew stays as it was meanwhile.
    pub fn place(
        &mut self,
        ShapeOnEntity { key, collider, transform, is_teleported, listener }: ShapeOnEntity,
    ) -> Result<bool, SwarmError> {
        let is_known = self.slots.find(key).is_some();
        let count = self.slots.len() + usize::from(!is_known);
        require(count <= MAX_COLLIDERS, "the number of colliders", count, "under 1,048,576")
            .map_err(SwarmError::Component)?;
        let slot = self.slots.find_or_add(key);
        let own = self.slots.get(slot);
        let mut is_current = own.source.as_ref() == Some(collider)
            && !own.shape.is_outdated
            && !(own.shape.has_assets && self.has_changed_meshes);
        if !is_current {
            let shape = self.build(collider, key.is_sensor)?;
            self.layers.triangles |= if shape.as_ref().is_none_or(BuiltShape::has_triangles) {
                collider.layers.0
            } else {
                0
            };
            let has_old_shape = self.slots.get(slot).source.is_some();
            if let Some(shape) =
                shape.filter(|own| !has_old_shape || self.can_be_met(own, collider))
            {
                is_current = !shape.is_outdated;
                let own = self.slots.get_mut(slot);
                if own.source.as_ref() == Some(collider) && own.shape.shares_data_with(&shape) {
                    own.shape = shape;
                } else {
                    own.source = Some(collider.clone());
                    self.slots.set_shape(slot, shape).map_err(SwarmError::Component)?;
                }
            }
        }
        let placement = Placement::of(transform);
        let stretch = Stretch::of(transform, placement);
        let own = self.slots.get_mut(slot);
        own.shape.check(placement.pose, stretch).map_err(SwarmError::Component)?;
        self.layers.loading |= if own.source.is_none() { collider.layers.0 } else { 0 };
        let has_moved = Stance { pose: placement.pose, stretch } != own.shown();
        let is_first_jump = is_known && is_teleported && !own.is_teleported;
        (own.placement, own.stretch, own.is_teleported) = (placement, stretch, is_teleported);
        if std::mem::replace(&mut own.layers, collider.layers.0) != collider.layers.0 {
            self.slots.unsettle(slot);
        }
        if has_moved {
            self.slots.wake(slot);
        }
        self.slots.set_uses(slot, self.slots.all[slot].uses.wrapping_add(is_first_jump.into()));
        self.slots.set_listener(slot, listener);
        Ok(is_current)
    }
}
