//! Moves the origin of the world, for games that keep the player near it.

use bevy::{ecs::entity_disabling::Disabled, prelude::*};

use super::{
    save::{catch_up, pending::PendingRestore},
    spawn_queue::SpawnQueue,
    state::CurrentState,
    stats::SwarmStats,
    time::SwarmTime,
};
use crate::simulation::{
    emit::{beam::BeamTarget, emitter_state::EmitterState},
    fault::fault,
    scene::state::Scene,
    time::{carriers::Carriers, fixed_motion::FixedMotion, origin::Origin},
};

/// Trigger it to make another point the origin of the world. All particles, their trails and all that is remembered of emitters and
/// colliders move at once, so nothing is seen to happen and stuck particles stay stuck.
///
/// Move your entities by the same way in the same frame, with no [`Teleported`](crate::Teleported), or let it do that.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::{ShiftOrigin, prelude::*};
/// fn recentre(mut commands: Commands, camera: Single<&Transform, With<Camera>>) {
///     if camera.translation.length() > 1_000.0 {
///         commands.trigger(ShiftOrigin::to(camera.translation.round()).with_entities());
///     }
/// }
/// ```
#[derive(Event, Clone, Copy, Debug)]
pub struct ShiftOrigin {
    new_origin: Vec3,
    moves_entities: bool,
}

impl ShiftOrigin {
    /// This point is subtracted from all positions.
    pub const fn to(new_origin: Vec3) -> Self {
        Self { new_origin, moves_entities: false }
    }

    /// It also moves the `Transform` of every entity that has no parent. A [`Rewind`](crate::Rewind) does not undo such a shift.
    #[must_use]
    pub const fn with_entities(self) -> Self {
        Self { moves_entities: true, ..self }
    }
}

pub(super) fn queue_shift(shift: On<ShiftOrigin>, mut commands: Commands) {
    let ShiftOrigin { new_origin, moves_entities } = *shift;
    if !new_origin.is_finite() {
        return error!(
            "`ShiftOrigin` has the point {new_origin}, and is ignored; it must be finite"
        );
    }
    commands.queue(move |world: &mut World| {
        // What was fired before is in the old coordinates.
        catch_up(world);
        shift_by(world, -new_origin);
        if moves_entities {
            world.resource_mut::<Origin>().lasting -= new_origin.as_dvec3();
            let mut roots =
                world.query_filtered::<&mut Transform, (Without<ChildOf>, Allow<Disabled>)>();
            roots.iter_mut(world).for_each(|mut transform| transform.translation -= new_origin);
        } else {
            world.resource_mut::<Origin>().undoable -= new_origin.as_dvec3();
        }
    });
}

/// Adds an offset to all positions that the simulation holds. The caller brings the [`Origin`] up to date.
pub(super) fn shift_by(world: &mut World, offset: Vec3) {
    if offset != Vec3::ZERO {
        _ = world.run_system_cached_with(shift_surroundings, offset);
        let all: Vec<_> = world
            .query_filtered::<Entity, (With<CurrentState>, Allow<Disabled>)>()
            .iter(world)
            .collect();
        shift_swarms(world, &all, offset);
    }
}

/// The same for the particles of some swarms, and for what waits for them.
pub(super) fn shift_swarms(world: &mut World, swarms: &[Entity], offset: Vec3) {
    if offset != Vec3::ZERO {
        _ = world.run_system_cached_with(shift_listed, (swarms.to_vec(), offset));
    }
}

fn shift_surroundings(
    In(offset): In<Vec3>,
    (mut scene, mut carriers, mut fixed): (ResMut<Scene>, ResMut<Carriers>, ResMut<FixedMotion>),
    mut emitters: Query<(&mut EmitterState, Option<&mut BeamTarget>), Allow<Disabled>>,
    mut restores: Query<&mut PendingRestore, Allow<Disabled>>,
) {
    scene.shift(offset);
    fixed.shift(offset);
    carriers.0.values_mut().for_each(|poses| poses.shift(offset));
    restores.iter_mut().for_each(|mut pending| pending.shift(offset));
    for (mut state, target) in &mut emitters {
        state.shift(offset);
        if let Some(BeamTarget::Point(point)) = target.map(Mut::into_inner) {
            *point += offset;
        }
    }
}

fn shift_listed(
    In((listed, offset)): In<(Vec<Entity>, Vec3)>,
    mut commands: Commands,
    mut swarms: Query<
        (Entity, &mut CurrentState, &mut SpawnQueue, &mut SwarmTime, &mut SwarmStats),
        Allow<Disabled>,
    >,
) {
    let mut swarms = swarms.iter_many_mut(listed);
    while let Some((entity, current, queue, mut time, mut stats)) = swarms.fetch_next() {
        time.colliders.iter_mut().for_each(|poses| poses.shift(offset));
        if let Some(bounds) = &mut stats.bounds {
            (bounds.min, bounds.max) =
                (bounds.min + Vec3A::from(offset), bounds.max + Vec3A::from(offset));
        }
        if !queue.is_empty() {
            queue.into_inner().shift(offset);
        }
        if let Some(state) =
            current.into_inner().0.as_mut().filter(|state| state.instances.len() > 0)
        {
            state.change();
            let are_carried = state.instances.shift(offset, state.version);
            state
                .particles
                .shift(&state.compiled, offset, &are_carried)
                .unwrap_or_else(|error| commands.queue(fault(entity, error)));
        }
    }
}
