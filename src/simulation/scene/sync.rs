//! Brings the scene's colliders and force fields up to date with their entities.

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    prelude::*,
};

use super::{
    force_field::{FieldRecord, ForceField},
    needs::SceneNeeds,
    state::{ColliderKey, PlacedCollider, PlacedField, Scene, Watcher},
    upload::most_entries,
};
use crate::{
    forces::images::ImageOwner,
    gpu::{context::Compute, record::Record},
    maths::Placement,
    setting::check::{SettingError, require},
    simulation::{
        assets::{AssetStores, NotReady},
        colliders::{
            collider::ParticleCollider,
            heightfield::Heightfield,
            record::{ColliderRecord, SLOT_MASK},
            sensor::ParticleSensor,
        },
        data::{NONE, bvh::BvhNode},
        fault::{SwarmError, fault, warning},
        feedback::{contact_force::ContactForce, hits::Hits, step_feedback::HitListener},
        time::{
            carriers::{Carriers, Hierarchy},
            pose_history::{Arrival, FrameTiming, PoseHistory, Teleported},
        },
    },
};

const MAX_COLLIDERS: usize = SLOT_MASK as usize;
/// Every particle may have to visit each of the fields that reach it.
const MAX_FIELDS: usize = 4096;

/// Reports each entity's fault once, however many frames it lasts.
struct FaultReporter<'a> {
    last_frame: EntityHashSet,
    this_frame: &'a mut EntityHashSet,
}

impl<'a> FaultReporter<'a> {
    fn new(faulty: &'a mut EntityHashSet) -> Self {
        Self { last_frame: std::mem::take(faulty), this_frame: faulty }
    }

    fn report(&mut self, commands: &mut Commands, entity: Entity, error: SwarmError) {
        if !self.last_frame.contains(&entity) {
            commands.queue(fault(entity, error));
        }
        self.this_frame.insert(entity);
    }
}

/// What is left of the scene's buffer on the GPU. A collider that does not fit is left out, and all else goes on.
struct SceneRoom<'a> {
    entries: u64,
    heightfields: Vec<&'a Heightfield>,
}

impl<'a> SceneRoom<'a> {
    /// The entries of a collider, with its two nodes of the tree.
    const EACH: u64 = (ColliderRecord::ENTRIES + 2 * BvhNode::ENTRIES) as u64;

    fn new(compute: Option<&Compute>) -> Self {
        let of_fields = MAX_FIELDS as u64 * u64::from(FieldRecord::ENTRIES + 2 * BvhNode::ENTRIES);
        let entries = compute.map_or(u32::MAX.into(), most_entries).min(u32::MAX.into());
        Self { entries: entries.saturating_sub(of_fields), heightfields: Vec::new() }
    }

    fn take(&mut self, collider: &'a ParticleCollider) -> Result<(), SettingError> {
        let new = collider.shape.heightfield().filter(|own| !self.heightfields.contains(own));
        let entries = Self::EACH + new.map_or(0, |own| own.heights().len().div_ceil(4) as u64 + 1);
        require(
            entries <= self.entries,
            "the size in bytes of `ParticleCollider`",
            entries * size_of::<UVec4>() as u64,
            "within what the others leave of the device's largest buffer; use fewer or coarser heightfields",
        )?;
        self.entries -= entries;
        self.heightfields.extend(new);
        Ok(())
    }
}

/// The shape of a collider or a sensor on one entity.
struct ShapeOnEntity<'a> {
    key: ColliderKey,
    collider: &'a ParticleCollider,
    placement: Placement,
    is_teleported: bool,
    listener: Option<HitListener>,
    /// A sensor that only counts is checked here, but takes no slot.
    stops_particles: bool,
}

/// Gives each collider a slot, and each consuming sensor too, since that is a collider that kills.
pub(super) fn sync_colliders(
    mut commands: Commands,
    timing: FrameTiming,
    compute: Option<Res<Compute>>,
    scene: ResMut<Scene>,
    colliders: Query<(
        Entity,
        &ParticleCollider,
        &GlobalTransform,
        Has<Teleported>,
        Option<&Hits>,
        Has<ContactForce>,
    )>,
    sensors: Query<(Entity, &ParticleSensor, &GlobalTransform, Has<Teleported>)>,
) {
    let Scene { slots, slot_of, listeners, layers, faulty_colliders, .. } = scene.into_inner();
    let mut faults = FaultReporter::new(faulty_colliders);
    slot_of.retain(|&ColliderKey { entity, is_sensor }, slot| {
        let exists = if is_sensor {
            sensors.get(entity).is_ok_and(|(_, sensor, ..)| sensor.consumes)
        } else {
            colliders.contains(entity)
        };
        let stays = exists && !faults.last_frame.contains(&entity);
        slots[*slot].placed.take_if(|_| !stays);
        stays
    });
    let mut vacant: Vec<_> =
        (0..slots.len()).rev().filter(|&slot| slots[slot].placed.is_none()).collect();

    let solid =
        colliders.iter().map(|(entity, collider, transform, is_teleported, hits, has_forces)| {
            ShapeOnEntity {
                key: ColliderKey { entity, is_sensor: false },
                collider,
                placement: Placement::of(transform),
                is_teleported,
                listener: HitListener::of_collider(entity, hits, has_forces),
                stops_particles: true,
            }
        });
    let sensing = sensors.iter().map(|(entity, sensor, transform, is_teleported)| ShapeOnEntity {
        key: ColliderKey { entity, is_sensor: true },
        collider: &sensor.shape,
        placement: Placement::of(transform),
        is_teleported,
        listener: Some(HitListener::of_sensor(entity, sensor.room > 0)),
        stops_particles: sensor.consumes,
    });
    layers.consuming_sensors = 0;
    let mut room = SceneRoom::new(compute.as_deref());
    for shape in solid.chain(sensing) {
        let ShapeOnEntity { key, collider, placement, is_teleported, listener, .. } = shape;
        let has_room = slot_of.len() < MAX_COLLIDERS || slot_of.contains_key(&key);
        let limit =
            require(has_room, "the number of colliders", slot_of.len() + 1, "under 1,048,576");
        if let Err(error) = collider.check(placement).and(limit).and_then(|()| room.take(collider))
        {
            faults.report(&mut commands, key.entity, SwarmError::Component(error));
            continue;
        }
        if !shape.stops_particles {
            continue;
        }
        let index = *slot_of.entry(key).or_insert_with(|| {
            vacant.pop().unwrap_or_else(|| {
                slots.push(default());
                slots.len() - 1
            })
        });
        let slot = &mut slots[index];
        slot.uses = slot.uses.wrapping_add(u32::from(slot.placed.is_none() || is_teleported));
        let mut poses = slot.placed.take().map_or_else(PoseHistory::default, |placed| placed.poses);
        poses.begin_frame(key.entity, placement, Arrival::teleported_if(is_teleported), &timing);
        let scale = placement.scale;
        slot.placed = Some(PlacedCollider {
            collider: collider.clone(),
            listener,
            listener_index: NONE,
            step_start: poses.last_step(),
            poses,
            scale,
        });
        layers.consuming_sensors |= if key.is_sensor { collider.layers.0 } else { 0 };
    }

    listeners.clear();
    for placed in slots.iter_mut().filter_map(|slot| slot.placed.as_mut()) {
        if let Some(listener) = placed.listener {
            placed.listener_index = listeners.len() as u32;
            listeners.push(listener);
        }
    }
}

pub(super) fn sync_watchers(
    timing: FrameTiming,
    scene: ResMut<Scene>,
    sensors: Query<(Entity, &ParticleSensor, &GlobalTransform, Has<Teleported>)>,
) {
    let Scene { watchers, layers, faulty_colliders, .. } = scene.into_inner();
    let mut old: EntityHashMap<_> = watchers.drain(..).map(|own| (own.entity, own.poses)).collect();
    layers.watchers = 0;
    for (entity, sensor, transform, is_teleported) in &sensors {
        if sensor.room > 0 && !sensor.consumes && !faulty_colliders.contains(&entity) {
            let (placement, mut poses) =
                (Placement::of(transform), old.remove(&entity).unwrap_or_default());
            poses.begin_frame(entity, placement, Arrival::teleported_if(is_teleported), &timing);
            watchers.push(Watcher {
                entity,
                sensor: sensor.clone(),
                step_start: poses.last_step(),
                poses,
                scale: placement.scale,
            });
            layers.watchers |= sensor.shape.layers.0;
        }
    }
}

pub(super) fn sync_carriers(
    timing: FrameTiming,
    scene: Res<Scene>,
    hierarchy: Hierarchy,
    mut carriers: ResMut<Carriers>,
) {
    let moves =
        |slot: usize| scene.slots[slot].placed.as_ref().is_some_and(|own| !own.poses.is_still());
    let moving = scene.slot_of.iter().filter(|(_, slot)| moves(**slot)).map(|(key, _)| key.entity);
    carriers.begin_frame(moving, &hierarchy, &timing);
}

pub(super) fn sync_fields(
    mut commands: Commands,
    timing: FrameTiming,
    stores: AssetStores,
    needs: Res<SceneNeeds>,
    scene: ResMut<Scene>,
    entities: Query<(Entity, &ForceField, &GlobalTransform, Has<Teleported>)>,
) {
    let Scene { fields, field_order, next_field_order, layers, images, faulty_fields, .. } =
        scene.into_inner();
    let mut faults = FaultReporter::new(faulty_fields);
    let mut old = std::mem::take(fields);
    field_order.retain(|&entity, _| entities.contains(entity));
    (layers.fields, layers.fields_with_images) = (0, 0);
    *images = needs.reserved_images.clone();
    for (entity, field, transform, is_teleported) in &entities {
        let placement = Placement::of(transform);
        let count = fields.len() + 1;
        let limit =
            require(count <= MAX_FIELDS, "the number of force fields", count, "at most 4,096");
        let checked = field.check(placement).and(limit).map_err(SwarmError::Component);
        let bound = checked
            .map_err(NotReady::Fault)
            .and_then(|()| stores.bind_image(&field.force, images, ImageOwner::ForceField));
        let image = match bound {
            Ok(image) => image,
            Err(NotReady::Loading) => continue,
            Err(NotReady::Fault(error)) => {
                faults.report(&mut commands, entity, error);
                continue;
            }
        };
        *next_field_order += 1;
        let order = *field_order.entry(entity).or_insert(*next_field_order);
        let mut poses = old.remove(&order).map_or_else(PoseHistory::default, |placed| placed.poses);
        poses.begin_frame(entity, placement, Arrival::teleported_if(is_teleported), &timing);
        fields.insert(
            order,
            PlacedField { field: field.clone(), poses, scale: placement.scale, image },
        );
        layers.fields |= field.layers.0;
        layers.fields_with_images |= field.force.image().map_or(0, |_| field.layers.0);
    }
}

pub(super) fn report_stray_hits(
    mut commands: Commands,
    strays: Query<
        (Entity, Has<Hits>),
        (Or<(Added<Hits>, Added<ContactForce>)>, Without<ParticleCollider>),
    >,
) {
    for (entity, has_hits) in &strays {
        let setting = if has_hits { "`Hits`" } else { "`ContactForce`" };
        let cause = "its entity has no `ParticleCollider`; add one";
        commands.queue(warning(entity, SwarmError::Ignored { setting, cause }));
    }
}
