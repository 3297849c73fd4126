//! The scene from frame to frame.

use std::{collections::BTreeMap, sync::Arc};

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    math::bounding::Aabb3d,
    prelude::*,
};

use super::{
    decode::DecodedFields,
    depth::DepthSurface,
    flock_target::PlacedTarget,
    force_field::ForceField,
    replacements::Replacements,
    slots::{ColliderKey, PlacedCollider, Slots},
    solids::KnownColliders,
    upload::SceneBuffer,
};
use crate::{
    forces::images::{FieldImages, ImageBinding},
    gpu::error::ComputeError,
    maths::{Placement, Stretch},
    simulation::{
        colliders::{
            built::{BuiltShape, ShapeMotion},
            sensor::{SensorScene, SensorShape},
        },
        feedback::step_feedback::HitListener,
        time::pose_history::PoseHistory,
    },
};

#[derive(Resource, Default)]
pub(crate) struct Scene {
    pub(super) slots: Slots,
    pub(super) known: KnownColliders,
    pub(super) replacements: Replacements,
    /// The force fields, keyed by the order in which they were first seen. Their forces are summed in that order.
    pub(super) fields: BTreeMap<u64, PlacedField>,
    /// The key in `fields` of each field's entity.
    pub(super) field_order: EntityHashMap<u64>,
    pub(super) next_field_order: u64,
    pub layers: SceneLayers,
    pub(super) targets: Vec<PlacedTarget>,
    pub(super) sensors: Vec<PlacedSensor>,
    pub(super) images: FieldImages,
    pub(super) depth: Option<DepthSurface>,
    /// The entities whose faults were reported, and still stand.
    pub(super) faulty_colliders: EntityHashSet,
    pub(super) faulty_fields: EntityHashSet,

    /// The buffer on the GPU, while a swarm there needs it or it is costly to fill. The second is for swarms that are held up.
    pub(super) buffers: [Option<Result<SceneBuffer, ComputeError>>; 2],
    pub(super) decoded: Arc<DecodedFields>,
}

pub(super) struct PlacedField {
    pub field: ForceField,
    pub poses: PoseHistory,
    pub scale: Vec3,
    pub image: ImageBinding,
}

pub(super) struct PlacedSensor {
    pub entity: Entity,
    pub shape: BuiltShape,
    pub layers: u32,
    /// Its entity's transform.
    pub pose: Isometry3d,
    pub stretch: Stretch,
    /// How many particles it can report as they enter and leave. If that is not 0 it is a *watcher*, whose poses are followed.
    pub room: u32,
    pub poses: PoseHistory,
    /// Its pose when the latest step began.
    pub step_start: Isometry3d,
}

impl PlacedSensor {
    fn moving(&self, poses: [Isometry3d; 2]) -> SensorShape<'_> {
        SensorShape {
            entity: self.entity,
            shape: &self.shape,
            layers: self.layers,
            motion: ShapeMotion::rigid(poses, self.stretch),
        }
    }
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
    /// The colliders and sensors whose first trees are yet to be built.
    pub loading: u32,
    /// All colliders of triangles that there have been, so that kernels do not change as those come and go.
    pub triangles: u32,
    /// Whether there has been a sensor of triangles, on any layer.
    pub has_triangle_sensors: bool,
}

/// What the scene has on a swarm's layers. It decides the variant of the effect's kernel.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct SceneFeatures {
    pub has_fields: bool,
    pub has_images: bool,
    pub has_consuming_sensors: bool,
    pub has_triangles: bool,
}

impl SceneLayers {
    pub fn features_for(self, own: u32) -> SceneFeatures {
        let meets = |layers: u32| layers & own != 0;
        SceneFeatures {
            has_fields: meets(self.fields),
            has_images: meets(self.fields_with_images),
            has_consuming_sensors: meets(self.consuming_sensors),
            has_triangles: meets(self.triangles),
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

    /// Those sensors in the latest step, or else where they are shown, with their room.
    pub fn watchers(&self, has_moved: bool) -> Option<(SensorScene, u32)> {
        let watchers = || self.sensors.iter().filter(|own| own.room > 0);
        let room = watchers().map(|own| own.room).reduce(u32::saturating_add)?;
        let shapes = watchers().map(|own| {
            own.moving(if has_moved {
                [own.step_start, own.poses.last_step()]
            } else {
                [own.poses.shown; 2]
            })
        });
        Some((SensorScene::new(shapes, self.layers.has_triangle_sensors), room))
    }

    /// All sensors, where they are shown.
    pub fn sensors(&self) -> SensorScene {
        SensorScene::new(
            self.sensors.iter().map(|own| own.moving([own.pose; 2])),
            self.layers.has_triangle_sensors,
        )
    }

    pub fn has_sensors(&self) -> bool {
        !self.sensors.is_empty()
    }

    /// Whether it has looked at the colliders of all these entities, and has built the shapes of all that it has looked at.
    pub fn has_built(&self, mut colliders: impl Iterator<Item = Entity>) -> bool {
        self.layers.loading == 0 && colliders.all(|entity| self.known.contains(entity))
    }

    /// The shape and the layers of each collider and sensor, with its entity and whether it is a sensor.
    #[cfg(feature = "debug_overlay")]
    pub fn shapes(&self) -> impl Iterator<Item = (Entity, bool, &BuiltShape, u32)> {
        let solids =
            self.slots.all.iter().flat_map(|slot| &slot.placed).filter(|own| !own.key.is_sensor);
        let solids = solids.map(|own| (own.key.entity, false, &own.shape, own.layers));
        solids.chain(self.sensors.iter().map(|own| (own.entity, true, &own.shape, own.layers)))
    }

    /// The listeners of all colliders. A collider's record has the index of its own.
    pub fn listeners(&self) -> &[HitListener] {
        &self.slots.listeners
    }

    /// The poses of an entity, if it has a collider that moves.
    pub fn mover(&self, entity: Entity) -> Option<&PoseHistory> {
        let slot = self.slots.find(ColliderKey { entity, is_sensor: false })?;
        Some(&self.slots.get(slot).poses).filter(|poses| !poses.is_still())
    }

    /// The colliders that may be moving.
    pub(super) fn awake_colliders(&self) -> impl Iterator<Item = &PlacedCollider> {
        self.slots.awake().map(|slot| self.slots.get(slot))
    }
}
