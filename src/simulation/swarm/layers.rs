//! Hands what was sent to the swarm of an effect with layers on to the swarms of those layers.

use bevy::prelude::*;

use super::{
    dormancy::Awake,
    family::Family,
    spawn_queue::SpawnQueue,
    stand_in::{MOST_STAND_INS, StandIn},
    status::SwarmStatus,
};
use crate::simulation::fault::{SwarmError, warning};

/// Each burst becomes a stand-in emitter in each layer, which plays once.
pub(super) fn forward_to_layers(
    mut commands: Commands,
    families: Query<(Entity, &Family, &SwarmStatus), Awake>,
    mut queues: Query<(&mut SpawnQueue, &SwarmStatus)>,
) {
    let has_layers = |(_, family, status): &(_, &Family, &SwarmStatus)| {
        !family.layers.is_empty() && **status == SwarmStatus::Running
    };
    for (swarm, family, _) in families.iter().filter(has_layers) {
        let Some((mut queue, _)) =
            queues.get_mut(swarm).ok().filter(|(queue, _)| !queue.is_empty())
        else {
            continue;
        };
        if !std::mem::take(&mut queue.points).is_empty() {
            let cause = "the effect has layers, and no particles of its own; send the points to the effect of a layer";
            commands.queue(warning(swarm, SwarmError::Ignored { setting: "`SpawnPoints`", cause }));
        }
        let mut stand_ins = std::mem::take(&mut queue.stand_ins);
        stand_ins.extend(queue.bursts.drain(..).map(StandIn::of_burst));
        let mut layers = queues.iter_many_mut(&family.layers);
        while let Some((mut queue, status)) = layers.fetch_next() {
            let room = MOST_STAND_INS.saturating_sub(queue.stand_ins.len());
            let taken = if *status == SwarmStatus::Running { room.min(stand_ins.len()) } else { 0 };
            queue.stand_ins.extend_from_slice(&stand_ins[..taken]);
            queue.refused += (stand_ins.len() - taken) as u64;
        }
    }
}
