//! Applies the push of particles to Avian's bodies.

use bevy::prelude::*;

use super::{
    avian::prelude::{
        ComputedAngularInertia, ComputedCenterOfMass, ComputedMass, Forces, Gravity, GravityScale,
        Physics, PhysicsLengthUnit, PhysicsSchedule, PhysicsStepSystems, PhysicsTime,
        ReadRigidBodyForces, RigidBody, RigidBodyDisabled, SleepThreshold, Sleeping, WakeBody,
        WriteRigidBodyForces,
    },
    colliders::sync_colliders,
    vectors::{angular_from, angular_to, linear_from, linear_to, world_inertia},
};
use crate::{BodyCoupling, BodyState, MotesSystems};

pub(super) fn plugin(app: &mut App) {
    app.add_systems(PostUpdate, sync_colliders.before(MotesSystems::Route)).add_systems(
        PhysicsSchedule,
        // Avian makes any ambiguity an error, and forces add up in any order.
        push_bodies.in_set(PhysicsStepSystems::First).ambiguous_with_all(),
    );
}

fn push_bodies(
    mut commands: Commands,
    (time, gravity, unit): (Res<Time<Physics>>, Res<Gravity>, Res<PhysicsLengthUnit>),
    mut bodies: Query<(Entity, &mut BodyCoupling, &RigidBody, Forces), Without<RigidBodyDisabled>>,
    masses: Query<(
        &ComputedMass,
        &ComputedAngularInertia,
        &ComputedCenterOfMass,
        Option<&GravityScale>,
    )>,
    sleepers: Query<Option<&SleepThreshold>, With<Sleeping>>,
) {
    for (entity, mut coupling, _, mut forces) in bodies.iter_mut().filter(|own| own.2.is_dynamic())
    {
        let Ok((mass, inertia, center, gravity_scale)) = masses.get(entity) else {
            continue;
        };
        let threshold = sleepers.get(entity).ok().map(|own| own.copied().unwrap_or_default());
        let body = BodyState {
            mass: mass.value(),
            inertia: world_inertia(inertia, forces.rotation()),
            center_of_mass: linear_from(forces.rotation() * center.0),
            velocity: linear_from(forces.linear_velocity()),
            angular_velocity: angular_from(forces.angular_velocity()),
            gravity: linear_from(gravity.0) * gravity_scale.map_or(1.0, |scale| scale.0),
            sleeps_below: threshold.map(|own| own.linear * unit.0),
            time_scale: time.relative_speed(),
        };
        let push = coupling.step(&body, time.delta_secs());
        let (force, torque) = (linear_to(push.force), angular_to(push.torque));
        if push.wakes {
            forces.apply_force(force);
            forces.apply_torque(torque);
            if threshold.is_some() {
                // Avian would wake it only at the end of this step, and lose the force.
                commands.queue_silenced(WakeBody(entity));
            }
        } else {
            forces.non_waking().apply_force(force);
            forces.non_waking().apply_torque(torque);
        }
    }
}
