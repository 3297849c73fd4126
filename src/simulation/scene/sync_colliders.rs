//! Brings the scene's colliders and sensors up to date with their entities. It looks only at the colliders that have changed.

use bevy::{
    ecs::{
        entity::{EntityHashMap, EntityHashSet},
        query::QueryData,
        system::SystemParam,
    },
    prelude::*,
};

use super::{
    force_field::FieldRecord,
    slots::{ColliderKey, Slots, Stance},
    state::{PlacedSensor, Scene, SceneLayers},
    sync::{FaultReporter, MAX_FIELDS},
    upload::most_entries,
};
use crate::{
    gpu::{context::Compute, record::Record},
    maths::{Placement, Stretch},
    setting::check::require,
    simulation::{
        assets::{AssetStores, NotReady},
        colliders::{
            built::BuiltShape,
            collider::ParticleCollider,
            inherited::{InheritedCollider, MeshHierarchy},
            record::SLOT_MASK,
            sensor::ParticleSensor,
            triangles::assets::MeshTrees,
        },
        data::bvh::BvhNode,
        fault::SwarmError,
        feedback::{contact_force::ContactForce, hits::Hits, step_feedback::HitListener},
        time::pose_history::{Arrival, FrameTiming, PoseHistory, Teleported},
    },
};

const MAX_COLLIDERS: usize = SLOT_MASK as usize;
/// The links of a tree of triangles reach no farther.
const MOST_ENTRIES: u64 = 1 << 28;

/// The entities with colliders that have been looked at.
#[derive(Default)]
pub(super) struct KnownColliders {
    entities: EntityHashSet,
    /// The sum of their hashes. Bevy does not tell when an entity is disabled or enabled, but this then differs from that of a query.
    checksum: u64,
    /// The listener of each that takes meshes.
    roots: EntityHashMap<Option<HitListener>>,
    /// Those to look at in the next round, whether or not they change.
    pub unsettled: EntityHashSet,
}

fn hash_of(entity: Entity) -> u64 {
    let product = entity.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 32
}

impl KnownColliders {
    pub fn contains(&self, entity: Entity) -> bool {
        self.entities.contains(&entity)
    }

    fn insert(&mut self, entity: Entity) {
        if self.entities.insert(entity) {
            self.checksum = self.checksum.wrapping_add(hash_of(entity));
        }
    }

    fn remove(&mut self, entity: Entity) {
        self.roots.remove(&entity);
        if self.entities.remove(&entity) {
            self.checksum = self.checksum.wrapping_sub(hash_of(entity));
        }
    }
}

#[derive(QueryData)]
pub(super) struct Solid {
    entity: Entity,
    colliders: AnyOf<(Ref<'static, ParticleCollider>, Ref<'static, InheritedCollider>)>,
    transform: Ref<'static, GlobalTransform>,
    is_teleported: Has<Teleported>,
    hits: Option<Ref<'static, Hits>>,
    force: Option<Ref<'static, ContactForce>>,
}

impl SolidItem<'_, '_> {
    fn has_changed(&self) -> bool {
        self.transform.is_changed()
            || self.is_teleported
            || self.colliders.0.as_ref().is_some_and(Ref::is_changed)
            || self.colliders.1.as_ref().is_some_and(Ref::is_changed)
            || self.hits.as_ref().is_some_and(Ref::is_changed)
            || self.force.as_ref().is_some_and(Ref::is_added)
    }

    fn listener(&self) -> Option<HitListener> {
        HitListener::of_collider(self.entity, self.hits.as_deref(), self.force.is_some())
    }
}

#[derive(SystemParam)]
pub(super) struct Solids<'w, 's> {
    all: Query<'w, 's, Solid>,
    lost_colliders:
        (RemovedComponents<'w, 's, ParticleCollider>, RemovedComponents<'w, 's, InheritedCollider>),
    lost_listeners: (RemovedComponents<'w, 's, Hits>, RemovedComponents<'w, 's, ContactForce>),
}

impl Solids<'_, '_> {
    /// The entities to look at, those that are gone first. Notes them as known, or forgets them.
    fn changed(&mut self, known: &mut KnownColliders) -> Vec<Entity> {
        let ((own, inherited), (hits, forces)) =
            (&mut self.lost_colliders, &mut self.lost_listeners);
        let lost = own.read().chain(inherited.read()).chain(hits.read()).chain(forces.read());
        let mut others: Vec<_> = lost.chain(known.unsettled.drain()).collect();
        others.sort_by_key(|entity| entity.index_u32());
        let (present, mut changed): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|&entity| self.all.contains(entity));
        changed.iter().for_each(|&entity| known.remove(entity));

        let (gone, mut checksum) = (changed.len(), 0_u64);
        self.all.iter().for_each(|solid| {
            checksum = checksum.wrapping_add(hash_of(solid.entity));
            if solid.has_changed() {
                changed.push(solid.entity);
            }
        });
        changed.extend(present);
        let mut has_new_listener = false;
        for solid in self.all.iter_many(&changed[gone..]) {
            known.insert(solid.entity);
            if solid.colliders.0.as_ref().is_some_and(|own| own.takes_meshes()) {
                let listener = solid.listener();
                has_new_listener |=
                    known.roots.insert(solid.entity, listener).is_some_and(|old| old != listener);
            }
        }
        if has_new_listener || checksum != known.checksum {
            changed.truncate(gone);
            changed.extend(known.entities.iter().filter(|&&entity| !self.all.contains(entity)));
            changed.iter().for_each(|&entity| known.remove(entity));
            self.all.iter().for_each(|solid| known.insert(*changed.push_mut(solid.entity)));
        }
        changed
    }

    /// The shape that an entity has by itself or from an ancestor, and its listener.
    fn shape_of<'a>(
        &self,
        solid: &'a SolidItem,
    ) -> Option<(&'a ParticleCollider, Option<HitListener>)> {
        if let Some(own) = solid.colliders.0.as_deref().filter(|own| !own.takes_meshes()) {
            return Some((own, solid.listener()));
        }
        let InheritedCollider { collider, root } = solid.colliders.1.as_deref()?;
        let of_root = |root: SolidItem| {
            Some(HitListener {
                lever: solid.transform.translation() - root.transform.translation(),
                ..root.listener()?
            })
        };
        Some((collider, self.all.get(*root).ok().and_then(of_root)))
    }
}

#[derive(SystemParam)]
pub(super) struct ShapeAssets<'w, 's> {
    stores: AssetStores<'w>,
    trees: ResMut<'w, MeshTrees>,
    events: MessageReader<'w, 's, AssetEvent<Mesh>>,
}

/// The shape of a collider or a consuming sensor on one entity.
struct ShapeOnEntity<'a> {
    key: ColliderKey,
    collider: &'a ParticleCollider,
    transform: &'a GlobalTransform,
    is_teleported: bool,
    listener: Option<HitListener>,
}

/// Takes in the shapes of one round.
struct Intake<'a, 'w, 's> {
    slots: &'a mut Slots,
    layers: &'a mut SceneLayers,
    assets: ShapeAssets<'w, 's>,
    has_changed_meshes: bool,
}

impl Intake<'_, '_, '_> {
    /// Gives `None` while it is loading.
    fn build(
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

    /// Gives a shape its slot, and says whether that is up to date. One that is being built anew stays as it was meanwhile.
    fn place(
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
            if let Some(shape) = shape {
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

/// Gives each collider a slot, and each consuming sensor too, since that is a collider that kills.
pub(super) fn sync_colliders(
    mut commands: Commands,
    (timing, compute): (FrameTiming, Option<Res<Compute>>),
    scene: ResMut<Scene>,
    mut assets: ShapeAssets,
    mut solids: Solids,
    sensors: Query<(Entity, &ParticleSensor, &GlobalTransform, Has<Teleported>)>,
    hierarchy: MeshHierarchy,
) {
    let Scene { slots, known, sensors: placed_sensors, layers, faulty_colliders, .. } =
        scene.into_inner();
    let of_fields = MAX_FIELDS as u64 * u64::from(FieldRecord::ENTRIES + 2 * BvhNode::ENTRIES);
    slots.most_entries = compute
        .as_deref()
        .map_or(MOST_ENTRIES, most_entries)
        .min(MOST_ENTRIES)
        .saturating_sub(of_fields);
    slots.let_sleep();
    (layers.consuming_sensors, layers.watchers, layers.loading) = (0, 0, 0);
    let has_changed_meshes = assets.trees.begin_round(assets.events.read());
    if has_changed_meshes {
        let with_assets =
            slots.all.iter().flat_map(|slot| &slot.placed).filter(|own| own.shape.has_assets);
        known.unsettled.extend(with_assets.map(|own| own.key.entity));
    }
    let mut faults = FaultReporter::new(faulty_colliders);
    let mut intake = Intake { slots, layers, assets, has_changed_meshes };

    for entity in solids.changed(known) {
        let (key, solid) = (ColliderKey { entity, is_sensor: false }, solids.all.get(entity).ok());
        // The kernels for triangles compile while a scene loads.
        let root = solid
            .as_ref()
            .and_then(|solid| solid.colliders.0.as_deref())
            .filter(|own| own.takes_meshes());
        intake.layers.triangles |= root.map_or(0, |root| root.layers.0);
        let Some((solid, (collider, listener))) =
            solid.as_ref().and_then(|solid| Some((solid, solids.shape_of(solid)?)))
        else {
            intake.slots.remove(key);
            continue;
        };
        let shape = ShapeOnEntity {
            key,
            collider,
            transform: &solid.transform,
            is_teleported: solid.is_teleported,
            listener,
        };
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
