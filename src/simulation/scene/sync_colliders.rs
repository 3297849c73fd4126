//! Brings the scene's colliders and sensors up to date with their entities. It looks only at the colliders that have changed.

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{
    force_field::FieldRecord,
    intake::{Intake, ShapeAssets, ShapeOnEntity},
    needs::SceneNeeds,
    slots::ColliderKey,
    solids::Solids,
    state::{PlacedSensor, Scene},
    sync::{FaultReporter, MAX_FIELDS},
    upload::most_entries,
};
use crate::{
    gpu::{context::Compute, record::Record},
    maths::{Placement, Stretch},
    simulation::{
        colliders::{built::BuiltShape, inherited::MeshHierarchy, sensor::ParticleSensor},
        data::bvh::BvhNode,
        fault::SwarmError,
        feedback::step_feedback::HitListener,
        time::pose_history::{Arrival, FrameTiming, PoseHistory, Teleported},
    },
};

/// The links of a tree of triangles reach no farther.
const MOST_ENTRIES: u64 = 1 << 28;

/// Gives each collider a slot, and each consuming sensor too, since that is a collider that kills.
pub(super) fn sync_colliders(
    mut commands: Commands,
    (timing, compute, needs): (FrameTiming, Option<Res<Compute>>, Res<SceneNeeds>),
    scene: ResMut<Scene>,
    mut assets: ShapeAssets,
    mut solids: Solids,
    sensors: Query<(Entity, &ParticleSensor, &GlobalTransform, Has<Teleported>)>,
    hierarchy: MeshHierarchy,
) {
    let Scene {
        slots, known, replacements, sensors: placed_sensors, layers, faulty_colliders, ..
    } = scene.into_inner();
    let of_fields = MAX_FIELDS as u64 * u64::from(FieldRecord::ENTRIES + 2 * BvhNode::ENTRIES);
    slots.most_entries = compute
        .as_deref()
        .map_or(MOST_ENTRIES, most_entries)
        .min(MOST_ENTRIES)
        .saturating_sub(of_fields);
    slots.let_sleep();
    (layers.consuming_sensors, layers.watchers, layers.loading) = (0, 0, 0);
    let has_changed_meshes = assets.begin_round();
    if has_changed_meshes {
        let with_assets =
            slots.all.iter().flat_map(|slot| &slot.placed).filter(|own| own.shape.has_assets);
        known.unsettled.extend(with_assets.map(|own| own.key.entity));
    }
    let mut faults = FaultReporter::new(faulty_colliders);
    let lacking_triangles = needs.lacking_triangles;
    let mut intake = Intake { slots, layers, assets, has_changed_meshes, lacking_triangles };

    let (mut shapes, mut shapeless) = (Vec::new(), Vec::new());
    for entity in solids.changed(known) {
        // The kernels for triangles compile while a scene loads.
        intake.layers.triangles |= solids.layers_of_root(entity);
        match solids.shape_of(entity) {
            Some(shape) => shapes.push(shape),
            None => shapeless.push(entity),
        }
    }
    replacements.remove_gone(&shapeless, &shapes, &solids, &mut intake);
    for shape in shapes {
        let key @ ColliderKey { entity, .. } = shape.key;
        let outcome = intake.place(shape);
        if outcome != Ok(true) {
            known.unsettled.insert(entity);
        }
        if let Err(error) = outcome {
            intake.slots.remove(key);
            faults.report(&mut commands, entity, error);
        }
    }

    let mut earlier: EntityHashMap<_> =
        placed_sensors.drain(..).map(|own| (own.entity, own)).collect();
    for (entity, sensor, transform, is_teleported) in &sensors {
        let (key, old) = (ColliderKey { entity, is_sensor: true }, earlier.remove(&entity));
        let meshes = sensor.shape.takes_meshes().then(|| hierarchy.compound(entity, &sensor.shape));
        let (collider, placement) =
            (meshes.as_ref().unwrap_or(&sensor.shape), Placement::of(transform));
        let stretch = Stretch::of(transform, placement);
        let shape = intake.build(collider, true).and_then(|shape| {
            shape
                .iter()
                .try_for_each(|own| own.check(placement.pose, stretch))
                .map_err(SwarmError::Component)?;
            if sensor.consumes {
                let listener = Some(HitListener::of_sensor(entity, sensor.room > 0));
                intake.place(ShapeOnEntity {
                    key,
                    collider,
                    transform,
                    is_teleported,
                    listener,
                })?;
            }
            Ok(shape)
        });
        if shape.is_err() || !sensor.consumes {
            intake.slots.remove(key);
        }
        let Ok(shape) = shape.map_err(|error| faults.report(&mut commands, entity, error)) else {
            continue;
        };
        let (own_layers, room) = (collider.layers.0, if sensor.consumes { 0 } else { sensor.room });
        let if_so = |condition: bool| if condition { own_layers } else { 0 };
        intake.layers.consuming_sensors |= if_so(sensor.consumes);
        intake.layers.watchers |= if_so(room > 0);
        intake.layers.loading |= if_so(shape.is_none());
        intake.layers.has_triangle_sensors |= shape.as_ref().is_none_or(BuiltShape::has_triangles);
        let (old_shape, mut poses) = old.map(|own| (own.shape, own.poses)).unwrap_or_default();
        if room > 0 {
            poses.begin_frame(entity, placement, Arrival::teleported_if(is_teleported), &timing);
        } else {
            poses = PoseHistory::default();
        }
        let (shape, step_start) = (shape.unwrap_or(old_shape), poses.last_step());
        placed_sensors.push(PlacedSensor {
            entity,
            shape,
            layers: own_layers,
            pose: placement.pose,
            stretch,
            room,
            poses,
            step_start,
        });
    }
    earlier
        .into_keys()
        .for_each(|entity| intake.slots.remove(ColliderKey { entity, is_sensor: true }));
    intake.slots.begin_round(&timing);
}
