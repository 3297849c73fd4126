//! Plays what emitters had yet to make when they were removed.
//!
//! One may come and go while its swarm waits to start, or within the ticks of one frame. Any other has run for a part of
//! a step that has yet to be taken.

use bevy::{camera::visibility::RenderLayers, prelude::*};

use super::{route::PendingSpawns, spawn_queue::SpawnQueue, status::SwarmStatus};
use crate::{
    maths::Placement,
    simulation::emit::{
        emitter::{Emitter, EmitterState, Ending, FeedsSwarm},
        requests::ActiveEmitter,
    },
};

/// A missed emitter plays for as long as it would have, up to this many seconds.
const LONGEST_PLAY: f64 = 1.0;
/// A swarm keeps no more of them than this.
pub(super) const MOST_MISSED: usize = 4096;

#[derive(Clone)]
pub(super) struct MissedEmitter {
    pub entity: Entity,
    /// It plays on for `waited` seconds, and then for what is unspent.
    pub state: EmitterState,
    /// Where it was last.
    pub transform: GlobalTransform,
    is_running: bool,
}

impl MissedEmitter {
    pub fn active(&mut self) -> ActiveEmitter<'_> {
        let (stretch, is_running) = (Placement::of(&self.transform).scale, self.is_running);
        ActiveEmitter {
            entity: self.entity,
            state: &mut self.state,
            stretch,
            is_running,
            emission: 1.0,
        }
    }

    /// Counts the seconds that it has just played for, and says whether it goes on.
    pub fn goes_on_after(&mut self, seconds: f64) -> bool {
        let state = &mut self.state;
        let (was_running, is_due) =
            (self.is_running, state.unspent > 1e-4 && state.timeline.is_new());
        state.waited -= seconds;
        state.has_started = false;
        self.is_running &= seconds == 0.0 || state.waited > 0.5 * seconds;
        was_running || is_due
    }
}

pub(super) fn keep_missed_emitter(
    removed: On<Remove, Emitter>,
    time: Option<Res<Time>>,
    mut pending: ResMut<PendingSpawns>,
    emitters: Query<(&Emitter, &EmitterState, Option<&FeedsSwarm>, &GlobalTransform)>,
    (transforms, looks): (TransformHelper, Query<(&Visibility, Option<&RenderLayers>)>),
    mut swarms: Query<(&SwarmStatus, &mut SpawnQueue)>,
) {
    let entity = removed.entity;
    let Ok((emitter, state, feeds, &transform)) = emitters.get(entity) else {
        return;
    };
    if let Some((then, now)) = state.inserted_at.zip(time) {
        let lived = now.elapsed().saturating_sub(then).as_secs_f64();
        if let (Ok(factors), Ok(transform), Ok((visibility, layers))) =
            (emitter.factors(), transforms.compute_global_transform(entity), looks.get(entity))
            && lived > 0.0
            && emitter.active
            && *visibility != Visibility::Hidden
        {
            let pose = Placement::of(&transform).pose;
            let mut state = EmitterState {
                factors,
                ending: Ending { pose, ..default() },
                unspent: lived.min(LONGEST_PLAY),
                ..default()
            };
            state.poses.shown = pose;
            state.poses.forget_path();
            let missed = MissedEmitter { entity, state, transform, is_running: false };
            pending.missed.push((
                emitter.target.clone(),
                layers.cloned().unwrap_or_default(),
                missed,
            ));
        }
    } else if let Some(Ok((status, mut queue))) = feeds.map(|feeds| swarms.get_mut(feeds.swarm())) {
        let is_running =
            *status == SwarmStatus::Waiting && state.last_ran.is_some() && state.timeline.is_new();
        if (is_running || state.unspent > 1e-4) && queue.missed.len() < MOST_MISSED {
            let mut state =
                EmitterState { waited: state.waited.min(LONGEST_PLAY), ..state.clone() };
            state.poses.forget_path();
            queue.missed.push(MissedEmitter { entity, state, transform, is_running });
        }
    }
}
