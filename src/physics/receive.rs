//! Sums the contact that has arrived for colliders into that of their bodies.

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{coupling::BodyCoupling, load::Arrived};
use crate::simulation::feedback::{contact_force::ContactForce, contact_log::ContactLog};

/// Put it beside a [`ParticleCollider`](crate::ParticleCollider) to name the rigid body that its particles push.
///
/// That is often the collider's own entity. The body has a [`BodyCoupling`] while particles touch any of its colliders.
/// The plugins for Avian insert this themselves.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[reflect(Component)]
#[require(ContactForce)]
pub struct CoupledTo(#[entities] pub Entity);

pub(super) fn pass_to_bodies(
    mut commands: Commands,
    (log, time): (Res<ContactLog>, Res<Time<Real>>),
    colliders: Query<&CoupledTo>,
    transforms: Query<&GlobalTransform>,
    mut couplings: Query<(Entity, &mut BodyCoupling)>,
) {
    let Some(arrival) = &log.arrival else {
        return;
    };
    let mut touched = EntityHashMap::<Arrived>::default();
    for (&collider, contact) in &arrival.contacts {
        if let Ok(&CoupledTo(body)) = colliders.get(collider)
            && let (Ok(own), Ok(of_body)) = (transforms.get(collider), transforms.get(body))
        {
            touched
                .entry(body)
                .or_default()
                .add(contact, of_body.translation() - own.translation());
        }
    }
    for (body, mut coupling) in &mut couplings {
        coupling.wait(time.delta_secs().min(arrival.timing.game_seconds));
        coupling.receive(&touched.remove(&body).unwrap_or_default(), arrival.timing);
        if coupling.is_spent() {
            commands.entity(body).try_remove::<BodyCoupling>();
        }
    }
    for (body, arrived) in touched {
        let mut coupling = BodyCoupling::default();
        coupling.receive(&arrived, arrival.timing);
        commands.entity(body).try_insert(coupling);
    }
}
