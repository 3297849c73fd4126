//! Readies emitters for a frame, and tells them when they have finished.

use bevy::{
    camera::visibility::VisibilityPlugin,
    ecs::{entity::EntityHashMap, query::QueryData, system::SystemParam},
    prelude::*,
};
use smallvec::SmallVec;

use super::{dormancy::Dormant, state::SwarmState, time::SwarmTime};
use crate::{
    maths::Placement,
    simulation::{
        emit::{
            emitter::{Emitter, EmitterFinished, EmitterState, FeedsSwarm},
            instances::Owner,
            requests::ActiveEmitter,
        },
        fault::{SwarmError, fault},
        time::{clock::SimulationClock, pose_history::Teleported},
    },
};

/// Present if Bevy works out `InheritedVisibility`. A server does not.
#[derive(Resource)]
pub(super) struct HasVisibility;

impl HasVisibility {
    pub fn detect(app: &mut App) {
        if app.is_plugin_added::<VisibilityPlugin>() {
            app.insert_resource(Self);
        }
    }
}

#[derive(QueryData)]
#[query_data(mutable)]
struct RoutedEmitter {
    entity: Entity,
    emitter: &'static Emitter,
    feeds: &'static FeedsSwarm,
    state: &'static mut EmitterState,
    transform: Ref<'static, GlobalTransform>,
    visibility: &'static InheritedVisibility,
    is_teleported: Has<Teleported>,
}

/// The emitters that have found their swarms.
#[derive(SystemParam)]
pub(super) struct Emitters<'w, 's> {
    all: Query<'w, 's, RoutedEmitter>,
    dormant: Query<'w, 's, &'static SwarmTime, With<Dormant>>,
    showing: Showing<'w, 's>,
    /// How many swarms were fed in the frame before.
    fed_swarms: Local<'s, usize>,
}

/// Says which entities are shown, on a server too.
#[derive(SystemParam)]
pub(super) struct Showing<'w, 's> {
    has_visibility: Option<Res<'w, HasVisibility>>,
    hierarchy: Query<'w, 's, (&'static Visibility, Option<&'static ChildOf>)>,
}

impl Showing<'_, '_> {
    pub fn shows(&self, entity: Entity, inherited: &InheritedVisibility) -> bool {
        if self.has_visibility.is_some() {
            return inherited.get();
        }
        let ancestors = std::iter::successors(self.hierarchy.get(entity).ok(), |(_, parent)| {
            self.hierarchy.get((*parent)?.parent()).ok()
        });
        // The hierarchy may have a cycle.
        let mut settings = ancestors.take(1024).map(|(visibility, _)| *visibility);
        settings.find(|setting| *setting != Visibility::Inherited) != Some(Visibility::Hidden)
    }
}

/// What an emitter needs to know of the swarm that it feeds.
#[derive(Default)]
pub(super) struct TargetSwarm<'a> {
    pub state: Option<&'a SwarmState>,
    /// It is running, and its time goes by.
    pub is_moving: bool,
    pub has_failed: bool,
}

/// Whether an emitter makes no particles, has none, and is not about to finish.
fn is_idle(emitter: &Emitter, state: &EmitterState, is_held_up: bool, swarm: &SwarmState) -> bool {
    let has_stopped = !emitter.active || state.timeline.is_over(&swarm.compiled.effect);

    !state.is_fresh
        && if has_stopped { !state.owes_event } else { is_held_up && swarm.instances.len() == 0 }
}

impl Emitters<'_, '_> {
    /// Brings each emitter up to date, and returns those of each swarm that have anything to do.
    pub fn begin_frame<'a>(
        &mut self,
        commands: &mut Commands,
        clock: &SimulationClock,
        swarm_of: impl Fn(Entity) -> Option<TargetSwarm<'a>>,
    ) -> EntityHashMap<SmallVec<[ActiveEmitter<'_>; 1]>> {
        let mut by_swarm = EntityHashMap::<SmallVec<_>>::with_capacity(*self.fed_swarms);
        for item in &mut self.all {
            let RoutedEmitterItem {
                entity,
                emitter,
                feeds,
                state,
                transform,
                visibility,
                is_teleported,
            } = item;
            let state = state.into_inner();
            if let Ok(time) = self.dormant.get(feeds.swarm()) {
                if transform.is_changed() || !state.poses.is_still() {
                    state.poses.begin_frame(
                        Placement::of(&transform).pose,
                        clock,
                        is_teleported || time.scale == 0.0,
                    );
                    state.poses.skip_steps(clock);
                }
                continue;
            }
            let Placement { pose, scale } = Placement::of(&transform);
            let swarm = swarm_of(feeds.swarm()).unwrap_or_default();
            let generation = swarm.state.map(|state| state.generation);
            if (state.restarts, state.generation) != (emitter.restarts, generation) {
                (state.restarts, state.generation, state.timeline) =
                    (emitter.restarts, generation, default());
            }
            match emitter.factors() {
                Ok(factors) => (state.factors, state.is_faulty) = (factors, false),
                Err(_) if std::mem::replace(&mut state.is_faulty, true) => {}
                Err(error) => commands.queue(fault(entity, SwarmError::Component(error))),
            }

            state.poses.begin_frame(pose, clock, is_teleported || !swarm.is_moving);
            if emitter.despawns_when_finished && swarm.has_failed {
                finish(commands, entity, emitter);
            }
            let is_running =
                emitter.active && !state.is_faulty && self.showing.shows(entity, visibility);
            // It may be stopped before it has had a step, and has run all the same.
            state.owes_event |= emitter.active && state.timeline.is_new();
            // Without Bevy's visibility, nothing would wake its swarm when it is shown again.
            let is_held_up = !is_running && self.showing.has_visibility.is_some();
            if swarm.state.is_some_and(|swarm| is_idle(emitter, state, is_held_up, swarm)) {
                state.poses.skip_steps(clock);
                continue;
            }
            let active = ActiveEmitter { entity, emitter, state, scale, is_running, emission: 1.0 };
            by_swarm.entry(feeds.swarm()).or_default().push(active);
        }
        *self.fed_swarms = by_swarm.len();
        by_swarm
    }
}

/// Tells the emitters of a swarm that have finished.
pub(super) fn end_frame(
    commands: &mut Commands,
    swarm: &SwarmState,
    emitters: &mut [ActiveEmitter],
) {
    for ActiveEmitter { entity, emitter, state, .. } in emitters {
        if state.owes_event
            && (!emitter.active
                || (!state.is_fresh && state.timeline.is_over(&swarm.compiled.effect)))
        {
            state.owes_event = swarm.instances.may_have_particles(Owner::Emitter(*entity));
            if !state.owes_event {
                finish(commands, *entity, emitter);
            }
        }
    }
}

pub(super) fn finish(commands: &mut Commands, entity: Entity, emitter: &Emitter) {
    commands.trigger(EmitterFinished { entity });
    if emitter.despawns_when_finished {
        commands.entity(entity).try_despawn();
    }
}
