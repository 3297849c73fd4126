//! Plays the emitters that came and went while their swarm was waiting to start, so that a first shot is seen.

use bevy::prelude::*;

use super::{spawn_queue::SpawnQueue, status::SwarmStatus};
use crate::{
    maths::Placement,
    simulation::emit::{
        emitter::{Emitter, EmitterState, FeedsSwarm},
        requests::ActiveEmitter,
    },
};

/// A missed emitter plays for as long as it would have, up to this many seconds.
const LONGEST_PLAY: f64 = 1.0;
/// A swarm keeps no more of them than this.
const MOST_MISSED: usize = 4096;

pub(super) struct MissedEmitter {
    pub entity: Entity,
    pub state: EmitterState,
    /// Where it was last.
    pub transform: GlobalTransform,
}

impl MissedEmitter {
    pub fn active(&mut self) -> ActiveEmitter<'_> {
        let stretch = Placement::of(&self.transform).scale;
        ActiveEmitter {
            entity: self.entity,
            state: &mut self.state,
            stretch,
            is_running: true,
            emission: 1.0,
        }
    }

    /// Counts the seconds that it has just played for, and says whether it goes on.
    pub fn goes_on_after(&mut self, seconds: f64) -> bool {
        self.state.waited -= seconds;
        seconds == 0.0 || self.state.waited > 0.5 * seconds
    }
}

pub(super) fn keep_missed_emitter(
    removed: On<Remove, Emitter>,
    emitters: Query<(&EmitterState, &FeedsSwarm, &GlobalTransform)>,
    mut swarms: Query<(&SwarmStatus, &mut SpawnQueue)>,
) {
    if let Ok((state, &FeedsSwarm(swarm), &transform)) = emitters.get(removed.entity)
        && state.last_ran.is_some()
        && state.timeline.is_new()
        && let Ok((SwarmStatus::Waiting, mut queue)) = swarms.get_mut(swarm)
        && queue.missed.len() < MOST_MISSED
    {
        let state = EmitterState { waited: state.waited.min(LONGEST_PLAY), ..state.clone() };
        queue.missed.push(MissedEmitter { entity: removed.entity, state, transform });
    }
}
