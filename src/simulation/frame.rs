//! Takes all running swarms through the steps of one frame.

use bevy::{
    camera::visibility::VisibilityPlugin, ecs::entity::EntityHashMap, math::bounding::Aabb3d,
    prelude::*,
};

use super::{
    burst::Points,
    clock::SimulationClock,
    emitter::{Emitter, EmitterFinished, FeedsSwarm, Nozzle},
    error::{SwarmError, fault},
    input::{Births, Feeder, FrameInput},
    pool::events::Events,
    reach::Region,
    rows::Style,
    runtime::Runtime,
    scene::{Scene, SceneStep},
    step::{self, Backend, Step},
    swarm::{Swarm, SwarmStatus},
    track::{Teleported, pose_and_scale},
};
use crate::gpu::{context::Compute, error::ComputeError};

/// Present if Bevy works out `InheritedVisibility`. Without that, nothing counts as hidden.
#[derive(Resource)]
pub(super) struct HasVisibility;

impl HasVisibility {
    pub fn detect(app: &mut App) {
        if app.is_plugin_added::<VisibilityPlugin>() {
            app.insert_resource(Self);
        }
    }
}

/// What a parent hands to a child in one step.
struct Legacy {
    events: Events,
    /// Where the parent's particles are, and whether that is sure.
    region: (Option<Region>, bool),
}

impl Runtime {
    /// Clears the swarm and places waiting points if that is due, and makes the input for its steps.
    fn begin_frame(
        &mut self,
        swarm: &Swarm,
        clock: &SimulationClock,
        scene: &SceneStep,
        feeders: &mut [Feeder],
    ) -> Result<FrameInput, ComputeError> {
        let Some(live) = &mut self.live else {
            return Ok(FrameInput::default());
        };
        if std::mem::replace(&mut self.clears, swarm.clears) != swarm.clears {
            live.version += 1;
            step::clear(&mut live.pool, &live.loaded);
        }
        let ends = if self.pace > 0.0 { clock.step_ends() } else { &[] };
        if !self.inbox.points.is_empty()
            && (!ends.is_empty() || clock.is_standing() || self.pace == 0.0)
        {
            let ready = |points| if let Points::Ready(cloud) = points { Some(cloud) } else { None };
            let clouds: Vec<_> = self.inbox.points.drain(..).filter_map(ready).collect();
            let births = Births {
                requested: clouds.iter().map(|cloud| cloud.points().len() as u64).sum(),
                ..default()
            };
            let step = Step {
                dt: 0.0,
                time: self.time,
                births: &births,
                events: None,
                shared_row: live.rows.shared(),
                scene,
            };
            live.version += 1;
            live.last_birth = live.version;
            live.reach.lose_track(live.version);
            live.pool.load(&live.loaded, &default(), live.rows.len())?;
            step::place(&mut live.pool, &live.loaded, &step, &clouds)?;
        }
        if !self.ancestors.is_empty() {
            live.rows.shared();
        }
        let bursts =
            if ends.is_empty() { Vec::new() } else { std::mem::take(&mut self.inbox.bursts) };
        feeders.sort_by_key(|feeder| feeder.nozzle.order);
        let input = FrameInput::new(
            live,
            self.time,
            (clock.timestep() * f64::from(self.pace), self.pace),
            ends,
            &bursts,
            feeders,
        );
        live.pool.load(&live.loaded, &input, live.rows.len())?;
        Ok(input)
    }

    /// Returns what each child inherits.
    fn step(
        &mut self,
        dt: f64,
        births: &Births,
        scene: &SceneStep,
        legacy: Option<Legacy>,
        children: &[Option<u32>],
    ) -> Result<Vec<Option<Legacy>>, ComputeError> {
        let Some(live) = &mut self.live else {
            return Ok(Vec::new());
        };
        self.steps += 1;
        self.time += dt;
        live.version += 1;
        let legacy = legacy.filter(|legacy| legacy.events.most > 0);
        if births.requested > 0 || legacy.is_some() {
            live.last_birth = live.version;
        }
        if let Some(Legacy { region: (region, is_sure), .. }) = legacy {
            region.inspect(|region| {
                live.reach.add_births(
                    &live.loaded,
                    live.version,
                    self.time,
                    region.bounds,
                    1.0,
                    (1.0, region.speed),
                )
            });
            if !is_sure {
                live.reach.lose_track(live.version);
            }
        }
        let shared_row = if self.ancestors.is_empty() { 0 } else { live.rows.shared() };
        let step = Step {
            dt: dt as f32,
            time: self.time,
            births,
            events: legacy.map(|legacy| legacy.events),
            shared_row,
            scene,
        };
        let children = &children[..children.len().min(live.loaded.effect.sub_emitters.len())];
        let events = step::step(&mut live.pool, &live.loaded, &step, children)?;
        let legacy = |events| Legacy {
            events,
            region: (live.reach.region(&live.loaded, self.time), live.reach.is_sure()),
        };
        Ok(events.into_iter().map(|events| events.map(legacy)).collect())
    }

    /// Tells the emitters that have finished.
    fn end_frame(&mut self, commands: &mut Commands, feeders: &mut [Feeder]) {
        let Some(live) = &mut self.live else {
            return;
        };
        for Feeder { entity, emitter, nozzle, .. } in feeders {
            if nozzle.owes_event
                && (!emitter.active || nozzle.timeline.is_over(&live.loaded.effect))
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

    /// Gives up a pool that could not get the memory for a step.
    fn abandon(&mut self, commands: &mut Commands, entity: Entity, error: ComputeError) {
        self.live = None;
        self.fault = Some(error.clone().into());
        commands.queue(fault(entity, error));
    }

    /// A box around all that is drawn of it, `overstep` of its own seconds after its last step, and
    /// whether that is sure.
    pub(crate) fn drawn_bounds(&mut self, overstep: f32) -> (Option<Aabb3d>, bool) {
        let time = self.time + f64::from(overstep);
        self.live.as_mut().map_or((None, true), |live| {
            (live.reach.drawn(&live.loaded, time, live.rows.largest_size()), live.reach.is_sure())
        })
    }
}

fn finish(commands: &mut Commands, entity: Entity, emitter: &Emitter) {
    commands.trigger(EmitterFinished { entity });
    if emitter.despawns_when_finished {
        commands.entity(entity).try_despawn();
    }
}

type Emitters<'a> = (
    Entity,
    &'a Emitter,
    &'a FeedsSwarm,
    &'a mut Nozzle,
    (&'a GlobalTransform, &'a InheritedVisibility, Has<Teleported>),
);

pub(super) fn step_swarms(
    mut commands: Commands,
    (compute, clock, mut scene): (Res<Compute>, Res<SimulationClock>, ResMut<Scene>),
    has_visibility: Option<Res<HasVisibility>>,
    mut swarms: Query<(Entity, &Swarm, &mut Runtime, &SwarmStatus)>,
    mut emitters: Query<Emitters>,
) {
    let mut feeding = EntityHashMap::<Vec<_>>::default();
    for (entity, emitter, feeds, nozzle, (transform, visibility, has_jumped)) in &mut emitters {
        let (nozzle, (pose, scale), style) =
            (nozzle.into_inner(), pose_and_scale(transform), emitter.style());
        if std::mem::replace(&mut nozzle.restarts, emitter.restarts) != emitter.restarts {
            nozzle.timeline = default();
        }
        if let (false, Err(error)) =
            (std::mem::replace(&mut nozzle.is_faulty, style.is_err()), &style)
        {
            commands.queue(fault(entity, SwarmError::Component(error.clone())));
        }
        let swarm = swarms.get(feeds.swarm()).ok();
        let moves_on = swarm.is_some_and(|(_, _, runtime, status)| {
            *status == SwarmStatus::Running && runtime.pace > 0.0
        });
        nozzle.track.begin_frame(pose, &clock, has_jumped || !moves_on);
        if emitter.despawns_when_finished && matches!(swarm, Some((.., SwarmStatus::Failed(_)))) {
            finish(&mut commands, entity, emitter);
        }
        let is_running =
            emitter.active && style.is_ok() && (visibility.get() || has_visibility.is_none());
        let feeder = Feeder {
            entity,
            emitter,
            nozzle,
            style: style.unwrap_or(Style::PLAIN),
            scale,
            is_running,
        };
        feeding.entry(feeds.swarm()).or_default().push(feeder);
    }

    let mut running = Vec::new();
    let mut capacities = EntityHashMap::default();
    let needs_scene = |runtime: &Runtime| {
        runtime.live.as_ref().is_some_and(|live| live.pool.needs_scene(&live.loaded, &scene))
    };
    let is_needed = swarms.iter().any(|(_, _, runtime, _)| needs_scene(runtime));
    let idle = scene.idle(&compute, is_needed);
    for (entity, swarm, mut runtime, _) in
        swarms.iter_mut().filter(|(.., status)| **status == SwarmStatus::Running)
    {
        match idle.as_ref().map_err(Clone::clone).and_then(|idle| {
            runtime.begin_frame(swarm, &clock, idle, feeding.entry(entity).or_default())
        }) {
            Ok(input) => {
                capacities.extend(
                    runtime
                        .live
                        .iter()
                        .filter(|_| !runtime.ancestors.is_empty())
                        .map(|live| (entity, live.loaded.effect.capacity)),
                );
                running.push((entity, runtime, input));
            }
            Err(error) => runtime.abandon(&mut commands, entity, error),
        }
    }
    running.sort_by_key(|(_, runtime, _)| runtime.ancestors.len());

    // Step by step and not swarm by swarm, so that neighbouring dispatches do not wait for each other.
    for (index, &end) in clock.step_ends().iter().enumerate() {
        let scene = idle.clone().and_then(|idle| scene.step(&compute, &idle, end));
        let mut legacies = EntityHashMap::default();
        for (entity, runtime, input) in &mut running {
            let Some(births) = input.steps.get(index) else {
                continue;
            };
            let children: Vec<_> =
                runtime.children.iter().map(|child| capacities.get(child).copied()).collect();
            let dt = clock.timestep() * f64::from(runtime.pace);
            match scene.as_ref().map_err(Clone::clone).and_then(|scene| {
                runtime.step(dt, births, scene, legacies.remove(entity), &children)
            }) {
                Ok(left) => legacies.extend(
                    runtime
                        .children
                        .iter()
                        .zip(left)
                        .filter_map(|(&child, legacy)| Some((child, legacy?))),
                ),
                Err(error) => runtime.abandon(&mut commands, *entity, error),
            }
        }
    }
    for (entity, runtime, _) in &mut running {
        runtime.end_frame(&mut commands, feeding.entry(*entity).or_default());
    }
}
