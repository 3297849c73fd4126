//! Brings the scene's force fields and carriers up to date with their entities.

use bevy::{ecs::entity::EntityHashSet, prelude::*};

use super::{
    force_field::ForceField,
    needs::SceneNeeds,
    state::{PlacedField, Scene},
};
use crate::{
    forces::images::ImageOwner,
    maths::Placement,
    setting::check::require,
    simulation::{
        assets::{AssetStores, NotReady},
        colliders::collider::ParticleCollider,
        fault::{SwarmError, fault, warning},
        feedback::{contact_force::ContactForce, hits::Hits},
        time::{
            carriers::{Carriers, Hierarchy},
            pose_history::{Arrival, FrameTiming, PoseHistory, Teleported},
        },
    },
};

/// Every particle may have to visit each of the fields that reach it.
pub(super) const MAX_FIELDS: usize = 4096;

/// Reports each entity's fault once, however many frames it lasts.
pub(super) struct FaultReporter<'a> {
    last_frame: EntityHashSet,
    this_frame: &'a mut EntityHashSet,
}

impl<'a> FaultReporter<'a> {
    pub fn new(faulty: &'a mut EntityHashSet) -> Self {
        Self { last_frame: std::mem::take(faulty), this_frame: faulty }
    }

    pub fn report(&mut self, commands: &mut Commands, entity: Entity, error: SwarmError) {
        if !self.last_frame.contains(&entity) {
            commands.queue(fault(entity, error));
        }
        self.this_frame.insert(entity);
    }
}

pub(super) fn sync_carriers(
    timing: FrameTiming,
    scene: Res<Scene>,
    hierarchy: Hierarchy,
    mut carriers: ResMut<Carriers>,
) {
    let moving =
        scene.awake_colliders().filter(|own| !own.poses.is_still()).map(|own| own.key.entity);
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
