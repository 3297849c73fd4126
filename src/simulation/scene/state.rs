//! The scene from frame to frame.

use std::{collections::BTreeMap, sync::Arc};

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    math::bounding::Aabb3d,
    platform::collections::HashMap,
    prelude::*,
};

use super::{
    decode::DecodedFields, depth::DepthSurface, flock_target::PlacedTarget,
    force_field::ForceField, upload::SceneBuffer,
};
use crate::{
    forces::images::{FieldImages, ImageBinding},
    gpu::error::ComputeError,
    maths::Placement,
    simulation::{
        colliders::{
            collider::ParticleCollider,
            heightfield::PlacedHeightfield,
            sensor::{ParticleSensor, SensorScene},
        },
        feedback::step_feedback::HitListener,
        time::pose_history::PoseHistory,
    },
};

#[derive(Resource, Default)]
pub(crate) struct Scene {
    /// A collider keeps its slot for as long as it exists, so that stuck particles can find it.
    pub(super) slots: Vec<ColliderSlot>,
    pub(super) slot_of: HashMap<ColliderKey, usize>,
    pub(super) listeners: Vec<HitListener>,
    /// The force fields, keyed by the order in which they were first seen. Their forces are summed in that order.
    pub(super) fields: BTreeMap<u64, PlacedField>,
    /// The key in `fields` of each field's entity.
    pub(super) field_order: EntityHashMap<u64>,
    pub(super) next_field_order: u64,
    pub layers: SceneLayers,
    pub(super) targets: Vec<PlacedTarget>,
    /// The sensors that report the particles which enter and leave them.
    pub(super) watchers: Vec<Watcher>,
    pub(super) images: FieldImages,
    pub(super) depth: Option<DepthSurface>,
    /// The entities whose faults were reported, and still stand.
    pub(super) faulty_colliders: EntityHashSet,
    pub(super) faulty_fields: EntityHashSet,
    pub(super) heightfields: Arc<[PlacedHeightfield]>,
    /// The buffer on the GPU, while a swarm there needs it. The second is for swarms that are held up.
    pub(super) buffers: [Option<Result<SceneBuffer, ComputeError>>; 2],
    pub(super) decoded: Arc<DecodedFields>,
}

/// One entity can have both a collider and a consuming sensor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ColliderKey {
    pub entity: Entity,
    pub is_sensor: bool,
}

#[derive(Default)]
pub(super) struct ColliderSlot {
    pub placed: Option<PlacedCollider>,
    /// It goes up when the slot gets a new collider or that is teleported, which lets stuck particles go.
    pub uses: u32,
}

pub(super) struct PlacedCollider {
    pub collider: ParticleCollider,
    /// The listener for its hits. A consuming sensor always has one.
    pub listener: Option<HitListener>,
    /// The index of that listener in [`Scene::listeners`], or `NONE`.
    pub listener_index: u32,
    pub poses: PoseHistory,
    /// Its pose when the latest step began.
    pub step_start: Isometry3d,
    pub scale: Vec3,
}

pub(super) struct PlacedField {
    pub field: ForceField,
    pub poses: PoseHistory,
    pub scale: Vec3,
    pub image: ImageBinding,
}

pub(super) struct Watcher {
    pub entity: Entity,
    pub sensor: ParticleSensor,
    pub poses: PoseHistory,
    /// Its pose when the latest step began.
    pub step_start: Isometry3d,
    pub scale: Vec3,
}

pub(crate) struct StrongField {
    pub reach: Aabb3d,
    pub acceleration: f32,
    pub layers: u32,
}

impl StrongField {
    /// A weaker one moves a particle at rest by no more than a few centimetres in three frames.
    const LEAST: f32 = 20.0;
}

/// The union of the layers of each kind of thing in the scene.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct SceneLayers {
    pub fields: u32,
    pub fields_with_images: u32,
    pub consuming_sensors: u32,
    pub watchers: u32,
}

/// What the scene has on a swarm's layers. It decides the variant of the effect's kernel.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct SceneFeatures {
    pub has_fields: bool,
    pub has_images: bool,
    pub has_consuming_sensors: bool,
}

impl SceneLayers {
    pub fn features_for(self, own: u32) -> SceneFeatures {
        let meets = |layers: u32| layers & own != 0;
        SceneFeatures {
            has_fields: meets(self.fields),
            has_images: meets(self.fields_with_images),
            has_consuming_sensors: meets(self.consuming_sensors),
        }
    }
}

impl Scene {
    /// The force fields that may bring a particle into view from far, between two readings of its bounds.
    pub fn strong_fields(&self) -> Vec<StrongField> {
        let strong = |placed: &PlacedField| {
            let placement = Placement { pose: placed.poses.shown, scale: placed.scale };
            let acceleration = placed.field.force.typical_acceleration();
            let reach = || placed.field.pack(placement, placed.image).1;
            (acceleration > StrongField::LEAST).then(|| StrongField {
                reach: reach(),
                acceleration,
                layers: placed.field.layers.0,
            })
        };
        self.fields.values().filter_map(strong).collect()
    }

    pub fn is_faulty(&self, entity: Entity) -> bool {
        self.faulty_colliders.contains(&entity) || self.faulty_fields.contains(&entity)
    }

    pub fn features_for(&self, layers: u32) -> SceneFeatures {
        self.layers.features_for(layers)
    }

    /// Whether a sensor on some of these layers reports the particles that enter it.
    pub fn watches(&self, layers: u32) -> bool {
        self.layers.watchers & layers != 0
    }

    /// Those sensors in the latest step, or else where they are shown, with their entities and their room.
    pub fn watchers(&self, has_moved: bool) -> Option<(SensorScene, Vec<Entity>, u32)> {
        self.watchers.first()?;
        let poses = |own: &Watcher| {
            if has_moved { [own.step_start, own.poses.last_step()] } else { [own.poses.shown; 2] }
        };
        let scene =
            SensorScene::new(self.watchers.iter().map(|own| (&own.sensor, poses(own), own.scale)));
        let room = self.watchers.iter().map(|own| own.sensor.room).fold(0, u32::saturating_add);
        Some((scene, self.watchers.iter().map(|own| own.entity).collect(), room))
    }

    /// The listeners of all colliders. A collider's record has the index of its own.
    pub fn listeners(&self) -> &[HitListener] {
        &self.listeners
    }

    /// The poses of an entity, if it has a collider that moves.
    pub fn mover(&self, entity: Entity) -> Option<&PoseHistory> {
        let slot = *self.slot_of.get(&ColliderKey { entity, is_sensor: false })?;
        Some(&self.slots[slot].placed.as_ref()?.poses).filter(|poses| !poses.is_still())
    }

    pub(super) fn colliders(&self) -> impl Iterator<Item = &PlacedCollider> {
        self.slots.iter().filter_map(|slot| slot.placed.as_ref())
    }
}
