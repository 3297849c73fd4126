//! Takes all running swarms through the steps of one frame.

use bevy::{ecs::entity::EntityHashMap, math::bounding::Aabb3d, prelude::*};

use super::{
    burst::Points,
    clock::SimulationClock,
    error::fault,
    feed::{self, Emitters},
    hearing::{
        events::EventBudget,
        reports::{Outlet, Reports, Speaker},
    },
    input::{Births, Feeder, FrameInput},
    order::Orders,
    pool::kernels::Variant,
    reach::Region,
    runtime::{Live, Runtime},
    scene::{Scene, SceneStep},
    step::{EventList, Events, Step},
    swarm::{Swarm, SwarmStatus},
};
use crate::gpu::{buffer::GpuBuffer, error::ComputeError, journal::Journal};

/// What all swarms share in one step.
struct Stage<'a> {
    scene: SceneStep,
    reports: Option<Reports>,
    orders: &'a mut Orders,
}

impl Live {
    fn is_general(&self, scene: &Scene) -> bool {
        Variant::new(self.pool.layout(), &self.loaded.effect, scene.around(&self.loaded.effect))
            .is_general
    }

    fn raises_events(&self) -> bool {
        let effect = &self.loaded.effect;
        effect.report_births.is_some()
            || effect.report_deaths.is_some()
            || self.loaded.hooks.as_ref().is_some_and(|hooks| hooks.raises)
            || self.loaded.twin.is_some()
    }

    /// Swarms that share the reports wait for each other, so one with nothing to say is left out.
    fn outlet<'a>(
        &self,
        entity: Entity,
        step: u64,
        scene: &SceneStep,
        reports: &'a mut Option<Reports>,
    ) -> Option<Outlet<'a>> {
        let effect = &self.loaded.effect;
        let may_speak =
            self.raises_events() || effect.collision.is_some() || scene.around(effect).has_sinks;
        reports.as_mut().filter(|_| may_speak).and_then(|reports| {
            reports
                .outlet(Speaker { entity, generation: self.generation, step }, self.pool.backend())
        })
    }
}

/// What a parent hands to a child in one step.
struct Legacy {
    events: Events,
    /// Where the parent's particles are, and whether that is sure.
    region: (Option<Region>, bool),
}

impl Runtime {
    fn step_length(&self, clock: &SimulationClock) -> f64 {
        clock.timestep() * f64::from(self.time_scale) * f64::from(self.pace.load.step_every)
    }

    /// Clears the swarm and places waiting points if that is due, and makes the input for its steps.
    fn begin_frame(
        &mut self,
        (entity, swarm): (Entity, &Swarm),
        clock: &SimulationClock,
        Stage { scene, reports, .. }: &mut Stage,
        feeders: &mut [Feeder],
    ) -> Result<FrameInput, ComputeError> {
        let dt = self.step_length(clock);
        let Some(live) = &mut self.live else {
            return Ok(FrameInput::default());
        };
        if std::mem::replace(&mut self.clears, swarm.clears) != swarm.clears {
            live.version += 1;
            live.pool.clear(&live.loaded)?;
        }
        let ends = &self.pace.steps;
        if !self.inbox.points.is_empty()
            && (!ends.is_empty() || clock.is_standing() || self.time_scale == 0.0)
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
                orders: &[],
                outlet: live.outlet(entity, self.steps, scene, reports),
                part: (0, 1),
            };
            live.version += 1;
            live.last_birth = live.version;
            live.reach.lose_track(live.version);
            live.pool.load(&live.loaded, &default(), live.rows.len())?;
            live.pool.place(&live.loaded, &step, &clouds)?;
        }
        if !self.ancestors.is_empty() {
            live.rows.shared();
        }
        let bursts =
            if ends.is_empty() { Vec::new() } else { std::mem::take(&mut self.inbox.bursts) };
        feeders.sort_by_key(|feeder| feeder.nozzle.order);
        let input =
            FrameInput::new(live, self.time, (dt, self.time_scale), &self.pace, &bursts, feeders);
        live.pool.load(&live.loaded, &input, live.rows.len())?;
        Ok(input)
    }

    /// Returns what each child inherits.
    fn step(
        &mut self,
        (entity, dt): (Entity, f64),
        births: &Births,
        Stage { scene, reports, orders }: &mut Stage,
        legacy: Option<Legacy>,
        children: &[Option<u32>],
    ) -> Result<Vec<Option<Legacy>>, ComputeError> {
        let Some(live) = &mut self.live else {
            return Ok(Vec::new());
        };
        self.steps += 1;
        self.time += dt;
        live.version += 1;
        // In the frame in which a parent changes its backend, its children have yet to follow.
        let fits = |legacy: &Legacy| {
            matches!(legacy.events.list, EventList::Gpu(_)) == live.pool.gpu().is_some()
        };
        let legacy = legacy.filter(|legacy| legacy.events.most > 0 && fits(legacy));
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
        let orders = orders.take(live.generation);
        if !orders.is_empty() {
            live.reach.lose_track(live.version);
        }
        let step = Step {
            dt: dt as f32,
            time: self.time,
            births,
            events: legacy.as_ref().map(|legacy| &legacy.events),
            shared_row,
            scene,
            orders: &orders,
            outlet: live.outlet(entity, self.steps, scene, reports),
            part: (0, 1),
        };
        let children = &children[..children.len().min(live.loaded.effect.sub_emitters.len())];
        // The time of a sub-emitter adds to that of its parent's steps.
        let covered = if self.ancestors.is_empty() { self.pace.load.step_every } else { 0 };
        let meter = self.pace.meter.clone().map(|meter| (meter, covered));
        let events = live.pool.step(&live.loaded, &step, children, meter)?;
        let legacy = |events| Legacy {
            events,
            region: (live.reach.region(&live.loaded, self.time), live.reach.is_sure()),
        };
        Ok(events.into_iter().map(|events| events.map(legacy)).collect())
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

pub(super) fn step_swarms(
    mut commands: Commands,
    (journal, clock, budget): (Res<Journal>, Res<SimulationClock>, Res<EventBudget>),
    (mut scene, mut orders): (ResMut<Scene>, ResMut<Orders>),
    mut report_memory: Local<Option<GpuBuffer<u32>>>,
    mut swarms: Query<(Entity, &Swarm, &mut Runtime, &SwarmStatus)>,
    mut emitters: Emitters,
) {
    let mut feeding = emitters.begin_frame(&mut commands, &clock, |swarm| {
        swarms.get(swarm).ok().map(|(_, _, runtime, status)| (runtime, status))
    });
    let lives = || swarms.iter().flat_map(|(_, _, runtime, _)| &runtime.live);
    let general = || lives().filter(|live| live.is_general(&scene));
    let (needs_scene, compute) = (
        general().next().is_some(),
        general().find_map(|live| Some(live.pool.gpu()?.compute.clone())),
    );
    let (listeners, has_hit_events) = scene.listeners();
    let budget = (has_hit_events || lives().any(Live::raises_events)).then_some(&*budget);
    let is_heard = needs_scene && (budget.is_some() || !listeners.is_empty());
    report_memory.take_if(|_| !is_heard || compute.is_none());
    let mut open_reports = |is_due: bool| {
        let mut reports = (is_heard && is_due).then(|| Reports::new(listeners.clone(), budget))?;
        let opened =
            compute.iter().try_for_each(|compute| reports.open_to_gpu(compute, &mut report_memory));
        opened.unwrap_or_else(|error| journal.report(error));
        Some(reports)
    };
    let send = |stage: Stage, step| {
        stage
            .reports
            .map_or(Ok(()), |reports| reports.send(&journal, step))
            .unwrap_or_else(|error| journal.report(error))
    };
    let first_step = clock.steps() - clock.step_ends().len() as u64;

    let idle = scene.idle(compute.as_ref());
    let reports =
        open_reports(swarms.iter().any(|(_, _, runtime, _)| !runtime.inbox.points.is_empty()));
    let mut stage = Stage { scene: idle.clone(), reports, orders: &mut orders };
    let (mut running, mut capacities) = (Vec::new(), EntityHashMap::default());
    for (entity, swarm, mut runtime, _) in
        swarms.iter_mut().filter(|(.., status)| **status == SwarmStatus::Running)
    {
        match runtime.begin_frame(
            (entity, swarm),
            &clock,
            &mut stage,
            feeding.entry(entity).or_default(),
        ) {
            Ok(input) => {
                let fed = runtime.live.iter().filter(|_| !runtime.ancestors.is_empty());
                capacities.extend(fed.map(|live| (entity, live.loaded.effect.capacity)));
                running.push((entity, runtime, input));
            }
            Err(error) => runtime.abandon(&mut commands, entity, error),
        }
    }
    send(stage, first_step);
    running.sort_by_key(|(_, runtime, _)| runtime.ancestors.len());

    // Step by step and not swarm by swarm, so that neighbouring dispatches do not wait for each other.
    for (index, &end) in clock.step_ends().iter().enumerate() {
        let mut stage = Stage {
            scene: scene.step(&idle, end, needs_scene),
            reports: open_reports(true),
            orders: &mut orders,
        };
        let mut legacies = EntityHashMap::default();
        for (entity, runtime, input) in &mut running {
            let own = runtime.pace.steps.iter().position(|(due, _)| *due == index);
            let Some(births) = own.and_then(|own| input.steps.get(own)) else {
                continue;
            };
            let children: Vec<_> =
                runtime.children.iter().map(|child| capacities.get(child).copied()).collect();
            let dt = runtime.step_length(&clock);
            match runtime.step(
                (*entity, dt),
                births,
                &mut stage,
                legacies.remove(entity),
                &children,
            ) {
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
        send(stage, first_step + index as u64 + 1);
    }
    for (entity, runtime, _) in &mut running {
        runtime.live.iter_mut().for_each(|live| {
            feed::end_frame(&mut commands, live, feeding.entry(*entity).or_default())
        });
    }
}
