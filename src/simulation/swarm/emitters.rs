//! Readies emitters for a frame, and tells them when they have finished.

use bevy::{
    camera::visibility::VisibilityPlugin,
    ecs::{
        entity::EntityHashMap, entity_disabling::Disabled, query::QueryData, system::SystemParam,
    },
    prelude::*,
};
use smallvec::SmallVec;

use super::{dormancy::Dormant, state::SwarmState, status::SwarmStatus, time::SwarmTime};
use crate::{
    effect::emission::Space,
    maths::Placement,
    simulation::{
        emit::{
            emitter::{Emitter, EmitterFinished, EmitterState, FeedsSwarm},
            frame::{Frame, Leader, Leaders},
            instances::Owner,
            requests::ActiveEmitter,
        },
        fault::{SwarmError, fault},
        scene::state::Scene,
        time::{
            carriers::{Carriers, MOST_ANCESTORS},
            pose_history::{Arrival, FrameTiming, Teleported},
        },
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
    is_disabled: Has<Disabled>,
}

/// The emitters that have found their swarms.
#[derive(SystemParam)]
pub(super) struct Emitters<'w, 's> {
    all: Query<'w, 's, RoutedEmitter>,
    dormant: Query<'w, 's, &'static SwarmTime, With<Dormant>>,
    showing: Showing<'w, 's>,
    carriers: Res<'w, Carriers>,
    parents: Query<'w, 's, &'static ChildOf>,
    /// How many swarms were fed in the frame before.
    fed_swarms: Local<'s, usize>,
    /// Counts the frames.
    frame: Local<'s, u64>,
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
        let mut settings = ancestors.take(MOST_ANCESTORS).map(|(visibility, _)| *visibility);
        settings.find(|setting| *setting != Visibility::Inherited) != Some(Visibility::Hidden)
    }
}

/// What an emitter needs to know of the swarm that it feeds.
#[derive(Default)]
pub(super) struct TargetSwarm<'a> {
    pub state: Option<&'a SwarmState>,
    pub status: Option<&'a SwarmStatus>,
    /// It is running, and its time goes by.
    pub is_moving: bool,
    /// It or a descendant has particles in local space.
    pub has_local_space: bool,
    /// It or a descendant has particles that collide.
    pub collides: bool,
}

impl TargetSwarm<'_> {
    fn is_local(&self) -> bool {
        self.state.is_some_and(|state| state.compiled.effect.space == Space::Local)
    }

    fn is_planar(&self) -> bool {
        self.state.is_some_and(|state| state.compiled.effect.planar.is_some())
    }

    /// What particles in local space follow of an emitter with this transform and state.
    pub fn leader(
        &self,
        transform: &GlobalTransform,
        placement: Placement,
        state: &EmitterState,
        is_hidden: bool,
    ) -> Leader {
        Leader {
            shown: Frame::of(transform, placement, self.is_planar()),
            path: state.poses.path.clone(),
            last_step: state.poses.last_step(),
            lag: state.poses.lag,
            has_jumped: state.poses.has_jumped,
            is_riding: state.poses.is_riding,
            is_hidden,
            is_gone: false,
        }
    }
}

pub(super) type ActiveEmitters<'a> = SmallVec<[ActiveEmitter<'a>; 1]>;

/// The emitters of one frame.
pub(super) struct FrameEmitters<'a> {
    /// Those of each swarm that have anything to do.
    pub by_swarm: EntityHashMap<ActiveEmitters<'a>>,
    pub leaders: Leaders,
    /// Those that have stopped, and finish once their particles are gone. Each is with its swarm.
    pub stopped: Vec<(Entity, Entity)>,
}

/// Whether an emitter makes no particles, has none, and is not about to finish.
fn is_idle(
    emitter: &Emitter,
    state: &EmitterState,
    is_suspended: bool,
    swarm: &SwarmState,
) -> bool {
    let has_stopped = !emitter.active || state.timeline.is_over(&swarm.compiled.effect);

    !state.is_fresh
        && if has_stopped {
            !state.owes_event
        } else {
            is_suspended && swarm.instances.len() == 0 && state.unspent < 1e-6
        }
}

impl Emitters<'_, '_> {
    /// Brings each emitter up to date.
    pub fn begin_frame<'a>(
        &mut self,
        commands: &mut Commands,
        timing: &FrameTiming,
        scene: &Scene,
        swarm_of: impl Fn(Entity) -> Option<TargetSwarm<'a>>,
    ) -> FrameEmitters<'_> {
        let mut by_swarm = EntityHashMap::<SmallVec<_>>::with_capacity(*self.fed_swarms);
        let (mut leaders, mut stopped) = (Leaders::default(), Vec::new());
        let (clock, last_frame) = (&*timing.clock, Some(*self.frame));
        *self.frame += 1;
        for item in &mut self.all {
            let RoutedEmitterItem {
                entity,
                emitter,
                feeds,
                state,
                transform,
                visibility,
                is_teleported,
                is_disabled,
            } = item;
            let state = state.into_inner();
            state.inserted_at = None;
            if is_disabled {
                let hidden = Leader { has_jumped: true, is_hidden: true, ..default() };
                leaders.extend(state.leads.then_some((Owner::Emitter(entity), hidden)));
                continue;
            }
            if let Ok(time) = self.dormant.get(feeds.swarm()) {
                if transform.is_changed() || !state.poses.is_still() {
                    let arrival = Arrival::teleported_if(is_teleported);
                    state.poses.begin_frame(entity, Placement::of(&transform), arrival, timing);
                    state.poses.skip_steps(clock);
                    if time.scale == 0.0 {
                        state.poses.forget_path();
                    }
                }
                continue;
            }
            let swarm = swarm_of(feeds.swarm()).unwrap_or_default();
            let generation = swarm.state.map(|state| state.generation);
            if (state.restarts, state.generation) != (emitter.restarts, generation) {
                // This is the first of the restarts that ticks have counted.
                state.restarting_ticks =
                    if swarm.is_moving { state.restarting_ticks.saturating_sub(1) } else { 0 };
                state.ticked_restarts = emitter.restarts;
                (state.restarts, state.generation, state.timeline, state.last_ran) =
                    (emitter.restarts, generation, default(), None);
            }
            match emitter.factors() {
                Ok(factors) => (state.factors, state.is_faulty) = (factors, false),
                Err(_) if std::mem::replace(&mut state.is_faulty, true) => {}
                Err(error) => commands.queue(fault(entity, SwarmError::Component(error))),
            }

            let is_shown = self.showing.shows(entity, visibility);
            let is_running = emitter.active && !state.is_faulty && is_shown;
            state.has_started = is_running && state.last_ran != last_frame;
            let arrival = match state.has_started {
                true if !is_teleported && swarm.is_local() => Arrival::Resumed,
                true if !is_teleported => Arrival::Started,
                _ => Arrival::teleported_if(is_teleported),
            };
            let placement = Placement::of(&transform);
            state.poses.begin_frame(entity, placement, arrival, timing);
            if !swarm.is_moving {
                state.poses.forget_path();
            } else if swarm.collides && (state.has_started || is_teleported) {
                let ancestors = self.parents.iter_ancestors(entity).take(MOST_ANCESTORS);
                let carrier = std::iter::once(entity)
                    .chain(ancestors)
                    .find_map(|own| scene.mover(own).or_else(|| self.carriers.mover(own)));
                carrier.inspect(|carrier| state.poses.ride(carrier, timing));
            }
            if is_running {
                (state.last_ran, state.ending.pose) = (Some(*self.frame), state.poses.path.at(1.0));
            }
            state.leads |= swarm.has_local_space;
            if state.leads {
                leaders.insert(
                    Owner::Emitter(entity),
                    swarm.leader(&transform, placement, state, !is_shown),
                );
            }
            match swarm.status {
                Some(SwarmStatus::Waiting) if is_running => state.waited += clock.frame_span(),
                Some(SwarmStatus::Failed(_)) if emitter.despawns_when_finished => {
                    finish(commands, entity, emitter)
                }
                _ => {}
            }
            // It may be stopped before it has had a step, and has run all the same.
            state.owes_event |= emitter.active && state.timeline.is_new();
            // Without Bevy's visibility, nothing would wake its swarm when it is shown again.
            let is_suspended = !is_running && self.showing.has_visibility.is_some();
            if swarm.state.is_some_and(|swarm| is_idle(emitter, state, is_suspended, swarm)) {
                state.poses.skip_steps(clock);
                state.unspent = 0.0;
                continue;
            }
            let is_over = |swarm: &SwarmState| {
                !state.is_fresh && state.timeline.is_over(&swarm.compiled.effect)
            };
            if state.owes_event
                && swarm.status == Some(&SwarmStatus::Running)
                && (!emitter.active || swarm.state.is_some_and(is_over))
            {
                stopped.push((entity, feeds.swarm()));
            }
            let active = ActiveEmitter {
                entity,
                state,
                stretch: placement.scale,
                is_running,
                emission: 1.0,
            };
            by_swarm.entry(feeds.swarm()).or_default().push(active);
        }
        *self.fed_swarms = by_swarm.len();
        FrameEmitters { by_swarm, leaders, stopped }
    }

    /// Tells a stopped emitter that it has finished.
    pub fn finish(&mut self, commands: &mut Commands, entity: Entity) {
        if let Ok(mut item) = self.all.get_mut(entity) {
            item.state.owes_event = false;
            finish(commands, entity, item.emitter);
        }
    }
}

pub(super) fn finish(commands: &mut Commands, entity: Entity, emitter: &Emitter) {
    commands.trigger(EmitterFinished { entity });
    if emitter.despawns_when_finished {
        commands.entity(entity).try_despawn();
    }
}
