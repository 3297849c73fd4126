//! What follows from a swarm's not being ready.

use bevy::prelude::*;

use super::{
    emitter::{Emitter, FeedsSwarm, Nozzle},
    error::{SwarmError, warning},
    runtime::Runtime,
    swarm::SwarmStatus,
};

/// A swarm's events would be lost on a child that is not there yet, or not ready.
pub(super) fn wait_for_children(mut swarms: Query<(Entity, &mut Runtime)>) {
    let mut parents: Vec<_> = (swarms.iter())
        .filter_map(|(entity, runtime)| {
            let wanted = runtime.live.as_ref()?.loaded.effect.sub_emitters.len();
            (wanted > 0).then_some((runtime.ancestors.len(), entity, wanted))
        })
        .collect();
    parents.sort();
    for (_, parent, wanted) in parents.into_iter().rev() {
        let is_settled = |child: &&Entity| {
            swarms.get(**child).is_ok_and(|(_, child)| child.status != SwarmStatus::Waiting)
        };
        let settled = swarms
            .get(parent)
            .map_or(0, |(_, runtime)| runtime.children.iter().filter(is_settled).count());
        if let (true, Ok((_, mut runtime))) = (settled < wanted, swarms.get_mut(parent)) {
            runtime.status = SwarmStatus::Waiting;
        }
    }
}

pub(super) fn publish_status(mut swarms: Query<(&Runtime, &mut SwarmStatus)>) {
    for (runtime, mut status) in &mut swarms {
        status.set_if_neq(runtime.status.clone());
    }
}

/// An emitter's time stands still while its swarm waits, so a short-lived one may never emit.
pub(super) fn report_missed_emitter(
    removed: On<Remove, Emitter>,
    mut commands: Commands,
    emitters: Query<(&Nozzle, &FeedsSwarm)>,
    mut swarms: Query<&mut Runtime>,
) {
    if let Ok((nozzle, &FeedsSwarm(swarm))) = emitters.get(removed.entity)
        && swarm != removed.entity
        && nozzle.owes_event
        && nozzle.timeline.is_new()
        && let Ok(mut runtime) = swarms.get_mut(swarm)
        && runtime.status == SwarmStatus::Waiting
        && !std::mem::replace(&mut runtime.has_missed_emitter, true)
    {
        let cause = "it was removed while its swarm was still loading or compiling; keep a `Swarm` \
                     of its effect from the start, and begin once `Swarms::are_ready`";
        commands.queue(warning(swarm, SwarmError::Ignored { setting: "an `Emitter`", cause }));
    }
}
