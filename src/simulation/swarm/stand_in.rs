//! Emitters with no entity. They play what emitters had yet to make when they were removed, and the bursts of effects
//! with layers.
//!
//! An emitter may come and go while its swarm waits to start, or within the ticks of one frame. Any other has run for a part of
//! a step that has yet to be taken.

use bevy::{camera::visibility::RenderLayers, prelude::*};

use super::{route::PendingSpawns, spawn_queue::SpawnQueue, status::SwarmStatus};
use crate::{
    effect::Effect,
    maths::Placement,
    simulation::{
        emit::{
            burst::QueuedBurst,
            emitter::{Emitter, EmitterFactors, FeedsSwarm, LEAST_SCALE},
            emitter_state::{EmitterState, Ending},
            instances::Owner,
            requests::ActiveEmitter,
            timeline::Timeline,
        },
        time::pose_history::PoseHistory,
    },
};

/// A missed emitter plays for as long as it would have, up to this many seconds.
const LONGEST_PLAY: f64 = 1.0;
/// A swarm keeps no more stand-ins than this.
pub(super) const MOST_STAND_INS: usize = 1 << 14;

#[derive(Clone)]
pub(super) struct StandIn {
    pub owner: Owner,
    /// That of an emitter plays on for `waited` seconds, and then for what is unspent.
    pub state: EmitterState,
    /// Where it was last.
    pub transform: GlobalTransform,
    pub is_running: bool,
    /// See [`QueuedBurst::is_of_frame`].
    pub is_of_frame: bool,
}

impl StandIn {
    /// It plays its effect's cycle once.
    pub fn of_burst(QueuedBurst { burst, owner, is_of_frame, .. }: QueuedBurst) -> Self {
        let pose = Isometry3d::new(burst.position, burst.rotation.normalize());
        let state = EmitterState {
            factors: EmitterFactors {
                style: burst.style(),
                sort_bias: burst.sort_bias,
                rate: burst.count as f32,
                speed: burst.speed,
                scale: burst.scale.max(LEAST_SCALE),
            },
            timeline: Timeline::once(),
            poses: PoseHistory::fixed(pose, burst.velocity),
            has_started: true,
            given: burst.params,
            aim: burst.aim,
            labels: burst.labels,
            ..default()
        };
        Self {
            owner,
            state,
            transform: GlobalTransform::from_isometry(pose),
            is_running: true,
            is_of_frame,
        }
    }

    pub fn active(&mut self) -> ActiveEmitter<'_> {
        let (stretch, is_running) = (Placement::of(&self.transform).scale, self.is_running);
        ActiveEmitter {
            owner: self.owner,
            state: &mut self.state,
            stretch,
            is_running,
            emission: 1.0,
        }
    }

    /// Counts the seconds that it has just played for, and says whether it goes on.
    pub fn goes_on_after(&mut self, seconds: f64, effect: &Effect) -> bool {
        let state = &mut self.state;
        if matches!(self.owner, Owner::Burst(_)) {
            state.has_started &= state.timeline.is_new();
            return !state.timeline.is_over(effect);
        }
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
                labels: emitter.labels(entity),
                given: Some(emitter.params.clone().into()).filter(|_| !emitter.params.0.is_empty()),
                ..default()
            };
            state.poses.shown = pose;
            state.poses.forget_path();
            let missed = StandIn {
                owner: Owner::Emitter(entity),
                state,
                transform,
                is_running: false,
                is_of_frame: true,
            };
            pending.missed.push((
                emitter.target.clone(),
                layers.cloned().unwrap_or_default(),
                missed,
            ));
        }
    } else if let Some(&FeedsSwarm(swarm)) = feeds {
        let is_waiting = swarms.get(swarm).is_ok_and(|(status, _)| *status == SwarmStatus::Waiting);
        // Until the whole effect runs, its layers get their stand-ins from its own.
        let layers = state.layers.iter().filter(|_| !is_waiting).map(|own| (own.swarm, &own.state));
        for (swarm, state) in [(swarm, state)].into_iter().chain(layers) {
            let is_running = is_waiting && state.last_ran.is_some() && state.timeline.is_new();
            if let Ok((_, mut queue)) = swarms.get_mut(swarm)
                && (is_running || state.unspent > 1e-4)
                && queue.stand_ins.len() < MOST_STAND_INS
            {
                let mut state = EmitterState {
                    waited: state.waited.min(LONGEST_PLAY),
                    layers: Vec::new(),
                    ..state.clone()
                };
                state.poses.forget_path();
                queue.stand_ins.push(StandIn {
                    owner: Owner::Emitter(entity),
                    state,
                    transform,
                    is_running,
                    is_of_frame: false,
                });
            }
        }
    }
}
