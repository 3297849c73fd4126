//! Readies emitters for a frame, and tells them when they have finished.

use bevy::{
    camera::visibility::VisibilityPlugin,
    ecs::{entity::EntityHashMap, system::SystemParam},
    prelude::*,
};

use super::{
    clock::SimulationClock,
    emitter::{Emitter, EmitterFinished, FeedsSwarm, Nozzle},
    error::{SwarmError, fault},
    input::Feeder,
    runtime::{Live, Runtime},
    swarm::SwarmStatus,
    track::{Teleported, pose_and_scale},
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

type Placement<'a> = (&'a GlobalTransform, &'a InheritedVisibility, Has<Teleported>);

#[derive(SystemParam)]
pub(super) struct Emitters<'w, 's> {
    all: Query<
        'w,
        's,
        (Entity, &'static Emitter, &'static FeedsSwarm, &'static mut Nozzle, Placement<'static>),
    >,
    has_visibility: Option<Res<'w, HasVisibility>>,
    tree: Query<'w, 's, (&'static Visibility, Option<&'static ChildOf>)>,
}

/// What `InheritedVisibility` would say.
fn is_shown(tree: &Query<(&Visibility, Option<&ChildOf>)>, entity: Entity) -> bool {
    let line = std::iter::successors(tree.get(entity).ok(), |(_, parent)| {
        tree.get((*parent)?.parent()).ok()
    });
    // The line may be a circle.
    let mut settings = line.take(1024).map(|(visibility, _)| *visibility);
    settings.find(|setting| *setting != Visibility::Inherited) != Some(Visibility::Hidden)
}

impl Emitters<'_, '_> {
    /// The emitters of each swarm.
    pub fn begin_frame<'a>(
        &mut self,
        commands: &mut Commands,
        clock: &SimulationClock,
        swarm_of: impl Fn(Entity) -> Option<(&'a Runtime, &'a SwarmStatus)>,
    ) -> EntityHashMap<Vec<Feeder<'_>>> {
        let mut feeding = EntityHashMap::<Vec<_>>::default();
        for (entity, emitter, feeds, nozzle, (transform, visibility, has_jumped)) in &mut self.all {
            let (nozzle, (pose, scale), swarm) =
                (nozzle.into_inner(), pose_and_scale(transform), swarm_of(feeds.swarm()));
            let generation =
                swarm.and_then(|(runtime, _)| runtime.live.as_ref()).map(|live| live.generation);
            if (nozzle.restarts, nozzle.generation) != (emitter.restarts, generation) {
                (nozzle.restarts, nozzle.generation, nozzle.timeline) =
                    (emitter.restarts, generation, default());
            }
            match emitter.factors() {
                Ok(factors) => (nozzle.factors, nozzle.is_faulty) = (factors, false),
                Err(_) if std::mem::replace(&mut nozzle.is_faulty, true) => {}
                Err(error) => commands.queue(fault(entity, SwarmError::Component(error))),
            }
            let moves_on = swarm.is_some_and(|(runtime, status)| {
                *status == SwarmStatus::Running && runtime.time_scale > 0.0
            });
            nozzle.track.begin_frame(pose, clock, has_jumped || !moves_on);
            if emitter.despawns_when_finished && matches!(swarm, Some((_, SwarmStatus::Failed(_))))
            {
                finish(commands, entity, emitter);
            }
            let is_running = emitter.active
                && !nozzle.is_faulty
                && if self.has_visibility.is_some() {
                    visibility.get()
                } else {
                    is_shown(&self.tree, entity)
                };
            // It may be stopped before it has had a step, and has run all the same.
            nozzle.owes_event |= emitter.active && nozzle.timeline.is_new();
            let feeder =
                Feeder { entity, emitter, style: nozzle.factors.0, nozzle, scale, is_running };
            feeding.entry(feeds.swarm()).or_default().push(feeder);
        }
        feeding
    }
}

/// Tells the emitters of a swarm that have finished.
pub(super) fn end_frame(commands: &mut Commands, live: &mut Live, feeders: &mut [Feeder]) {
    for Feeder { entity, emitter, nozzle, .. } in feeders {
        if nozzle.owes_event
            && (!emitter.active
                || (!nozzle.is_fresh && nozzle.timeline.is_over(&live.loaded.effect)))
        {
            nozzle.owes_event = live.rows.may_have_particles(*entity);
            live.rows.wants_census |= nozzle.owes_event;
            if !nozzle.owes_event {
                finish(commands, *entity, emitter);
            }
        }
    }
    live.rows.end_frame();
}

pub(super) fn finish(commands: &mut Commands, entity: Entity, emitter: &Emitter) {
    commands.trigger(EmitterFinished { entity });
    if emitter.despawns_when_finished {
        commands.entity(entity).try_despawn();
    }
}
