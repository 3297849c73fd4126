//! Takes one running swarm through the start of a frame, and through each of its steps.

use bevy::{ecs::query::QueryData, prelude::*};

use super::{
    commands::ParticleCommands,
    component::Swarm,
    family::Family,
    growth::GrowthLimit,
    spawn_queue::SpawnQueue,
    state::{CurrentState, SwarmState},
    status::{FaultState, SwarmStatus},
    throttle::Throttle,
    time::SwarmTime,
};
use crate::{
    gpu::error::ComputeError,
    simulation::{
        backend::{
            gpu::GpuParticles,
            particles::StepMeter,
            step::{SpawnEventList, SpawnEvents, Step},
        },
        data::instance::Activity,
        emit::{
            burst::PendingPoints,
            frame_input::{Births, EmitFrame, FrameInput},
            instances::Owner,
            parent::ParentFrame,
            requests::ActiveEmitter,
            round::Round,
        },
        fault::fault,
        feedback::step_feedback::{EventSink, EventSource, StepFeedback},
        scene::step::SceneStep,
        time::clock::SimulationClock,
    },
};

/// What all swarms share in one step.
pub(super) struct SharedStep<'a> {
    pub scene: SceneStep,
    pub limit: GrowthLimit,
    /// The step's feedback, if anybody listens.
    pub feedback: Option<StepFeedback>,
    pub commands: &'a mut ParticleCommands,
}

/// The calls of [`Swarm::clear`] that a swarm has acted on.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct ClearsDone(u32);

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct SteppedSwarm {
    pub entity: Entity,
    pub status: &'static SwarmStatus,
    pub family: &'static Family,
    pub throttle: &'static Throttle,
    pub current: &'static mut CurrentState,
    pub time: &'static mut SwarmTime,
    pub queue: &'static mut SpawnQueue,
    swarm: &'static Swarm,
    clears_done: &'static mut ClearsDone,
    faults: &'static mut FaultState,
}

impl SwarmState {
    /// Swarms that share the feedback's buffer wait for each other, so one with nothing to report gets no sink.
    fn sink<'a>(
        &self,
        entity: Entity,
        step: u64,
        scene: &SceneStep,
        feedback: &'a mut Option<StepFeedback>,
    ) -> Option<EventSink<'a>> {
        let effect = &self.compiled.effect;
        let may_report = self.compiled.raises_events()
            || effect.collision.is_some()
            || scene.features_for(effect).has_consuming_sensors;
        let source = EventSource { entity, generation: self.generation, step };
        feedback.as_mut().filter(|_| may_report)?.sink(source, self.particles.backend())
    }

    /// Lets a step go by in which it has no particles and no births.
    pub(super) fn skip_step(&mut self, dt: f64, time: f64) {
        self.version += 1;
        self.particles.skip_step(&self.compiled, dt as f32);
        self.instances.measure(self.version, time, std::iter::repeat(default()));
    }

    fn emit_frame<'a>(
        &'a mut self,
        time: &SwarmTime,
        throttle: &'a Throttle,
        clock: &SimulationClock,
    ) -> EmitFrame<'a> {
        EmitFrame {
            compiled: &self.compiled,
            instances: &mut self.instances,
            demand: &mut self.demand,
            steps: &throttle.steps,
            version: self.version,
            time: time.seconds,
            steps_taken: time.steps,
            slots: self.particles.slots(),
            dt: time.step_length(throttle, clock),
            time_scale: time.scale,
            grows: self.particles.layout().grows,
            limit: self.limit,
        }
    }
}

impl SteppedSwarmItem<'_, '_> {
    /// Takes a swarm through the frame at once if nothing can happen in it, and says whether it has done so.
    /// `has_sources` is whether an emitter or its parent may make particles in it.
    pub fn skip_if_idle(&mut self, clock: &SimulationClock, has_sources: bool) -> bool {
        let Some(state) = &mut self.current.0 else {
            return true;
        };
        state.is_idle = !has_sources
            && state.instances.len() == 0
            && self.queue.is_empty()
            && self.clears_done.0 == self.swarm.clears
            && state.particles.slots() == 0
            && !state.particles.may_shrink(&state.compiled);
        let is_idle = state.is_idle;
        let dt = self.time.step_length(self.throttle, clock);
        for _ in self.throttle.steps.iter().filter(|_| is_idle) {
            self.time.advance(dt);
            state.skip_step(dt, self.time.seconds);
        }
        is_idle
    }

    /// Clears the swarm and places waiting points if that is due, and makes the input for its steps.
    pub fn begin_frame(
        &mut self,
        clock: &SimulationClock,
        shared: &mut SharedStep,
        emitters: &mut [ActiveEmitter],
        parent: &ParentFrame,
    ) -> Result<FrameInput, ComputeError> {
        let has_steps = !self.throttle.steps.is_empty();
        if let Some(state) = &mut self.current.0 {
            state.limit = shared.limit.of(state);
            if let Some(new_indices) = state.instances.free_empty() {
                state.particles.renumber_instances(&new_indices)?;
                // The tallies that are on their way are of no use now.
                state.change();
            }
            if std::mem::replace(&mut self.clears_done.0, self.swarm.clears) != self.swarm.clears {
                state.change();
                state.particles.clear(&state.compiled)?;
            }
        }
        // Points wait for a step, unless time stands still and none is to come.
        if !self.queue.points.is_empty()
            && (has_steps || clock.is_standing() || self.time.scale == 0.0)
        {
            self.place_points(clock, shared)?;
        }
        let Some(state) = &mut self.current.0 else {
            return Ok(FrameInput::default());
        };
        let throttles = &self.throttle.instances;
        let mut bursts =
            if has_steps { std::mem::take(&mut self.queue.bursts) } else { Vec::new() };
        bursts.iter_mut().for_each(|burst| burst.emission = throttles.of(burst.owner).emission);
        emitters.sort_by_key(|emitter| emitter.state.order);
        for emitter in emitters.iter_mut() {
            let own = throttles.of(Owner::Emitter(emitter.entity));
            emitter.is_running &= own.activity != Activity::Asleep;
            emitter.emission = own.emission * self.throttle.load.emission;
        }
        for (_, instance) in state.instances.iter_mut() {
            instance.activity = throttles.of(instance.placing.owner).activity;
        }
        let input =
            state.emit_frame(&self.time, self.throttle, clock).input(&bursts, emitters, parent);
        state.particles.load(&state.compiled, &input)?;
        Ok(input)
    }

    /// The swarm of each sub-emitter, with what that one needs to know of this swarm's steps in the frame.
    pub fn children(
        &self,
        clock: &SimulationClock,
        round: &Round,
    ) -> impl Iterator<Item = (Entity, ParentFrame)> {
        let steps = self.throttle.steps.len();
        let time = self.time.seconds + steps as f64 * self.time.step_length(self.throttle, clock);
        self.current.0.iter().flat_map(
            move |SwarmState { compiled, instances, version, .. }| {
                let frames = compiled.effect.sub_emitters.iter().map(move |sub_emitter| {
                    let versions = *version..version + steps as u64;
                    ParentFrame::new(compiled, sub_emitter, instances, versions, time, round)
                });
                self.family.children.iter().copied().zip(frames)
            },
        )
    }

    /// Makes a particle of each waiting point, in a step of no length for each cloud.
    fn place_points(
        &mut self,
        clock: &SimulationClock,
        shared: &mut SharedStep,
    ) -> Result<(), ComputeError> {
        let Some(state) = &mut self.current.0 else {
            return Ok(());
        };
        for points in self.queue.points.drain(..) {
            let PendingPoints::Ready(cloud) = points else {
                continue;
            };
            let requested = cloud.points().len();
            let points = &cloud.points()
                [..requested.min(state.compiled.effect.capacity.min(state.limit) as usize)];
            let wanted = points.len() as u32;
            let input = state.emit_frame(&self.time, self.throttle, clock).points(wanted);
            let step = Step {
                dt: 0.0,
                time: self.time.seconds,
                births: &Births { requested: requested as u64, wanted, ..default() },
                events: None,
                holds_survivors: false,
                scene: &shared.scene,
                commands: &[],
                sink: state.sink(self.entity, self.time.steps, &shared.scene, &mut shared.feedback),
                substep: 0,
                substep_count: 1,
            };
            state.change();
            state.last_birth = state.version;
            state.particles.load(&state.compiled, &input)?;
            state.particles.add_points(&state.compiled, &step, points)?;
        }
        Ok(())
    }

    /// `child_limits` has the most particles of each sub-emitter's swarm, if that is running. Returns the events for each.
    pub fn step(
        &mut self,
        clock: &SimulationClock,
        births: &Births,
        shared: &mut SharedStep,
        events: Option<SpawnEvents>,
        child_limits: &[Option<u32>],
    ) -> Result<Vec<Option<SpawnEvents>>, ComputeError> {
        let Some(state) = &mut self.current.0 else {
            return Ok(Vec::new());
        };
        let dt = self.time.step_length(self.throttle, clock);
        self.time.advance(dt);
        let time = self.time.seconds;
        // In the frame in which a parent changes its backend, its children have yet to follow.
        let events = events.filter(|events| {
            events.most > 0
                && matches!(events.list, SpawnEventList::Gpu(_)) == state.particles.gpu().is_some()
        });
        let commands = shared.commands.take(state.generation);
        let has_births = !births.is_empty() || events.is_some();
        if !has_births && state.particles.slots() == 0 {
            state.skip_step(dt, time);
            return Ok(Vec::new());
        }
        state.change();
        if has_births {
            state.last_birth = state.version;
        }
        if !commands.is_empty() {
            state.instances.invalidate_bounds(state.version);
        }
        let step = Step {
            dt: dt as f32,
            time,
            births,
            events: events.as_ref(),
            holds_survivors: false,
            scene: &shared.scene,
            commands: &commands,
            sink: state.sink(self.entity, self.time.steps, &shared.scene, &mut shared.feedback),
            substep: 0,
            substep_count: 1,
        };
        // The time that a sub-emitter takes adds to that of its parent's steps.
        let steps = if self.family.is_sub_emitter() { 0 } else { self.throttle.load.step_every };
        let meter = self.throttle.meter.clone().map(|meter| StepMeter { meter, steps });
        let events = state.particles.step(&state.compiled, &step, child_limits, meter)?;
        state.particles.gpu_mut().into_iter().for_each(GpuParticles::tally);
        Ok(events)
    }

    /// Gives up particles that could not get the memory for a step.
    pub fn abandon(&mut self, commands: &mut Commands, error: ComputeError) {
        self.current.0 = None;
        self.faults.latest = Some(error.clone().into());
        commands.queue(fault(self.entity, error));
    }
}
