//! Readies emitters for a frame, and tells them when they have finished.

use bevy::{
    camera::visibility::VisibilityPlugin,
    ecs::{
        entity::EntityHashMap, entity_disabling::Disabled, query::QueryData, system::SystemParam,
    },
    prelude::*,
};
use smallvec::SmallVec;

use super::{
    dormancy::Dormant,
    following::{Following, Riding, SeenEmitter, TargetSwarm},
    param_check::wrong_params,
    status::SwarmStatus,
    time::SwarmTime,
};
use crate::{
    effect::Effect,
    maths::Placement,
    simulation::{
        emit::{
            beam::BeamTarget,
            emitter::{Emitter, EmitterFinished, FeedsSwarm},
            emitter_state::{EmitterState, LayerState},
            frame::{Leader, Leaders},
            instances::Owner,
            requests::ActiveEmitter,
            surface::Surfaces,
            timeline::Timeline,
        },
        fault::{SwarmError, fault},
        scene::state::Scene,
        time::{
            carriers::MOST_ANCESTORS,
            clock::{Round, SimulationClock},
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
    emitter: Ref<'static, Emitter>,
    feeds: &'static FeedsSwarm,
    state: &'static mut EmitterState,
    transform: Ref<'static, GlobalTransform>,
    visibility: &'static InheritedVisibility,
    own_visibility: Ref<'static, Visibility>,
    beam_target: Option<&'static BeamTarget>,
    is_teleported: Has<Teleported>,
    is_disabled: Has<Disabled>,
}

/// The emitters that have found their swarms.
#[derive(SystemParam)]
pub(super) struct Emitters<'w, 's> {
    all: Query<'w, 's, RoutedEmitter>,
    dormant: Query<'w, 's, &'static SwarmTime, With<Dormant>>,
    showing: Showing<'w, 's>,
    riding: Riding<'w, 's>,
    surfaces: Surfaces<'w, 's>,
    transforms: Query<'w, 's, &'static GlobalTransform>,
    effects: Res<'w, Assets<Effect>>,
    /// How many swarms were fed in the frame before.
    fed_swarms: Local<'s, usize>,
    round: ResMut<'w, EmitterRound>,
}

/// Counts the rounds that emitters have been through.
#[derive(Resource, Default)]
pub(super) struct EmitterRound(pub u64);

/// Says which entities are shown, on a server too.
#[derive(SystemParam)]
pub(super) struct Showing<'w, 's> {
    has_visibility: Option<Res<'w, HasVisibility>>,
    clock: Res<'w, SimulationClock>,
    hierarchy: Query<'w, 's, (&'static Visibility, Option<&'static ChildOf>)>,
}

impl Showing<'_, '_> {
    pub fn shows(&self, entity: Entity, inherited: &InheritedVisibility) -> bool {
        // A step comes before Bevy has worked that out for the frame.
        if self.has_visibility.is_some() && self.clock.round() != Round::Step {
            return inherited.get();
        }
        let ancestors = std::iter::successors(self.hierarchy.get(entity).ok(), |(_, parent)| {
            self.hierarchy.get((*parent)?.parent()).ok()
        });
        let mut settings = ancestors.take(MOST_ANCESTORS).map(|(visibility, _)| *visibility);
        settings.find(|setting| *setting != Visibility::Inherited) != Some(Visibility::Hidden)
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

/// Takes in an emitter's factors and parameters, and reports those that are newly wrong.
fn take_settings(
    commands: &mut Commands,
    (entity, emitter): (Entity, &Ref<Emitter>),
    state: &mut EmitterState,
    swarm: &TargetSwarm,
    effects: &Assets<Effect>,
) {
    match emitter.factors() {
        Ok(factors) => (state.factors, state.is_faulty) = (factors, false),
        Err(_) if std::mem::replace(&mut state.is_faulty, true) => {}
        Err(error) => commands.queue(fault(entity, SwarmError::Component(error))),
    }
    if emitter.is_changed() || state.labels.source.is_none() {
        state.labels = emitter.labels(entity);
    }
    let is_same =
        state.given.as_ref().map_or(emitter.params.0.is_empty(), |given| **given == emitter.params);
    if !is_same {
        state.given = (!emitter.params.0.is_empty()).then(|| emitter.params.clone().into());
        state.checked_for = None;
    }
    if let Some(compiled) = swarm
        .state
        .map(|state| &state.compiled)
        .filter(|_| swarm.status == Some(&SwarmStatus::Running))
        && state.checked_for.replace(compiled.id) != Some(compiled.id)
    {
        let errors: Box<[_]> = wrong_params(&emitter.params, &compiled.effect, effects).collect();
        let new = errors.iter().filter(|error| !state.param_errors.contains(error));
        new.for_each(|error| commands.queue(fault(entity, error.clone())));
        state.param_errors = errors;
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
        let mut stopped = Vec::new();
        self.round.0 += 1;
        self.surfaces.forget_changed();
        let mut following = Following {
            timing,
            scene,
            riding: &self.riding,
            surfaces: &mut self.surfaces,
            frame: self.round.0,
            has_visibility: self.showing.has_visibility.is_some(),
            leaders: default(),
            faults: Vec::new(),
        };
        for item in &mut self.all {
            let RoutedEmitterItem {
                entity, emitter, feeds, state, transform, is_teleported, ..
            } = item;
            let state = state.into_inner();
            state.inserted_at = None;
            if item.is_disabled {
                let hidden = Leader { has_jumped: true, is_hidden: true, ..default() };
                following.leaders.extend(state.leads.then_some((Owner::Emitter(entity), hidden)));
                continue;
            }
            if let Ok(time) = self.dormant.get(feeds.swarm()) {
                if transform.is_changed() || !state.poses.is_still() {
                    state.for_all(|state| {
                        let arrival = Arrival::teleported_if(is_teleported);
                        state.poses.begin_frame(entity, Placement::of(&transform), arrival, timing);
                        state.poses.skip_steps(&timing.clock);
                        if time.scale == 0.0 {
                            state.poses.forget_path();
                        }
                    });
                }
                continue;
            }
            let swarm = swarm_of(feeds.swarm()).unwrap_or_default();
            take_settings(commands, (entity, &emitter), state, &swarm, &self.effects);
            state.aim =
                item.beam_target.and_then(|target| target.position(&self.transforms).or(state.aim));
            let seen = SeenEmitter {
                entity,
                emitter: &emitter,
                transform: &transform,
                placement: Placement::of(&transform),
                is_shown: self.showing.shows(entity, item.visibility),
                is_teleported,
                is_changed: emitter.is_changed(),
                is_of_step: [emitter.last_changed(), item.own_visibility.last_changed()]
                    .into_iter()
                    .any(|change| timing.stepped.has_made(change)),
            };
            state.share_with_layers(swarm.layers);
            let is_running = following.follow(&seen, state, &swarm);
            let mut has_failed = matches!(swarm.status, Some(SwarmStatus::Failed(_)));
            let is_finishing = if state.layers.is_empty() {
                let is_finishing = state.owes_event && seen.has_stopped(state, &swarm);
                if let Some(active) = following.activate(&seen, state, &swarm, is_running) {
                    by_swarm.entry(feeds.swarm()).or_default().push(active);
                }
                is_finishing
            } else {
                let (mut owes_event, mut have_stopped, mut have_failed) = (false, true, true);
                (state.restarting_ticks, state.has_endless_layer) = (0, false);
                for LayerState { swarm: layer, state: own } in &mut state.layers {
                    let target = swarm_of(*layer).unwrap_or_default();
                    if matches!(target.status, Some(SwarmStatus::Failed(_))) {
                        continue;
                    }
                    let is_running = following.follow(&seen, own, &target);
                    (owes_event, have_failed) = (owes_event || own.owes_event, false);
                    have_stopped &= seen.has_stopped(own, &target);
                    state.has_endless_layer |=
                        target.state.is_some_and(|own| !Timeline::has_end(&own.compiled.effect));
                    if let Some(active) = following.activate(&seen, own, &target, is_running) {
                        by_swarm.entry(*layer).or_default().push(active);
                    }
                }
                (has_failed, state.are_layers_over) = (has_failed || have_failed, have_stopped);
                owes_event && have_stopped && swarm.status == Some(&SwarmStatus::Running)
            };
            stopped.extend(is_finishing.then_some((entity, feeds.swarm())));
            if has_failed && emitter.despawns_when_finished {
                finish(commands, entity, &emitter);
            }
        }
        *self.fed_swarms = by_swarm.len();
        following
            .faults
            .into_iter()
            .for_each(|(entity, error)| commands.queue(fault(entity, error)));
        FrameEmitters { by_swarm, leaders: following.leaders, stopped }
    }

    /// Tells a stopped emitter that it has finished.
    pub fn finish(&mut self, commands: &mut Commands, entity: Entity) {
        if let Ok(mut item) = self.all.get_mut(entity) {
            item.state.for_all(|state| state.owes_event = false);
            finish(commands, entity, &item.emitter);
        }
    }
}

pub(super) fn finish(commands: &mut Commands, entity: Entity, emitter: &Emitter) {
    commands.trigger(EmitterFinished { entity });
    if emitter.despawns_when_finished {
        commands.entity(entity).try_despawn();
    }
}
