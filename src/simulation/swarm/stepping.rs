//! Takes one running swarm through the start of a frame, and through each of its steps.

use bevy::{ecs::query::QueryData, prelude::*};

use super::{
    commands::ParticleCommands,
    component::Swarm,
    family::Family,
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
            particles::StepMeter,
            step::{SpawnEventList, SpawnEvents, Step},
        },
        emit::{
            bounds::{BirthSite, Estimate, MovingBounds},
            burst::PendingPoints,
            frame_input::{ActiveEmitter, Births, EmitFrame, FrameInput},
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
    /// The step's feedback, if anybody listens.
    pub feedback: Option<StepFeedback>,
    pub commands: &'a mut ParticleCommands,
}

/// A sub-emitter's spawn events from the parent swarm's last step.
pub(super) struct ParentEvents {
    events: SpawnEvents,
    /// Where the parent's particles are, and so where the events are.
    bounds: Estimate<MovingBounds>,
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
}

impl SteppedSwarmItem<'_, '_> {
    /// Clears the swarm and places waiting points if that is due, and makes the input for its steps.
    pub fn begin_frame(
        &mut self,
        clock: &SimulationClock,
        shared: &mut SharedStep,
        emitters: &mut [ActiveEmitter],
    ) -> Result<FrameInput, ComputeError> {
        let steps = &self.throttle.steps[..];
        if let Some(state) = &mut self.current.0
            && std::mem::replace(&mut self.clears_done.0, self.swarm.clears) != self.swarm.clears
        {
            state.version += 1;
            state.particles.clear(&state.compiled)?;
        }
        // Points wait for a step, unless time stands still and none is to come.
        if !self.queue.points.is_empty()
            && (!steps.is_empty() || clock.is_standing() || self.time.scale == 0.0)
        {
            self.place_points(shared)?;
        }
        let Some(state) = &mut self.current.0 else {
            return Ok(FrameInput::default());
        };
        if self.family.is_sub_emitter() {
            state.instances.shared();
        }
        let bursts =
            if steps.is_empty() { Vec::new() } else { std::mem::take(&mut self.queue.bursts) };
        emitters.sort_by_key(|emitter| emitter.state.order);
        let frame = EmitFrame {
            compiled: &state.compiled,
            instances: &mut state.instances,
            bounds: &mut state.bounds,
            steps,
            version: state.version,
            time: self.time.seconds,
            dt: self.time.step_length(self.throttle, clock),
            time_scale: self.time.scale,
            emission: self.throttle.load.emission,
        };
        let input = frame.input(&bursts, emitters);
        state.particles.load(&state.compiled, &input, state.instances.len())?;
        Ok(input)
    }

    /// Makes a particle of each waiting point, in a step of no length.
    fn place_points(&mut self, shared: &mut SharedStep) -> Result<(), ComputeError> {
        let Some(state) = &mut self.current.0 else {
            return Ok(());
        };
        let ready =
            |points| if let PendingPoints::Ready(cloud) = points { Some(cloud) } else { None };
        let clouds: Vec<_> = self.queue.points.drain(..).filter_map(ready).collect();
        let requested = clouds.iter().map(|cloud| cloud.points().len() as u64).sum();
        let step = Step {
            dt: 0.0,
            time: self.time.seconds,
            births: &Births { requested, ..default() },
            events: None,
            shared_instance: state.instances.shared(),
            scene: &shared.scene,
            commands: &[],
            sink: state.sink(self.entity, self.time.steps, &shared.scene, &mut shared.feedback),
            substep: 0,
            substep_count: 1,
        };
        state.version += 1;
        state.last_birth = state.version;
        state.bounds.invalidate(state.version);
        state.particles.load(&state.compiled, &default(), state.instances.len())?;
        state.particles.add_points(&state.compiled, &step, &clouds)
    }

    /// `children` has the capacity of each sub-emitter's swarm, if that is running. Returns the events for each.
    pub fn step(
        &mut self,
        clock: &SimulationClock,
        births: &Births,
        shared: &mut SharedStep,
        parent: Option<ParentEvents>,
        children: &[Option<u32>],
    ) -> Result<Vec<Option<ParentEvents>>, ComputeError> {
        let Some(state) = &mut self.current.0 else {
            return Ok(Vec::new());
        };
        let dt = self.time.step_length(self.throttle, clock);
        self.time.steps += 1;
        self.time.seconds += dt;
        let time = self.time.seconds;
        state.version += 1;

        // In the frame in which a parent changes its backend, its children have yet to follow.
        let parent = parent.filter(|ParentEvents { events, .. }| {
            events.most > 0
                && matches!(events.list, SpawnEventList::Gpu(_)) == state.particles.gpu().is_some()
        });
        if births.requested > 0 || parent.is_some() {
            state.last_birth = state.version;
        }
        let parent_bounds = parent.as_ref().map(|parent| parent.bounds);
        if let Some(MovingBounds { bounds: path, speed: emitter_speed, .. }) =
            parent_bounds.and_then(|bounds| bounds.known)
        {
            let site = BirthSite { path, time, scale: 1.0, launch_factor: 1.0, emitter_speed };
            state.bounds.add_births(&state.compiled, state.version, site);
        }
        let commands = shared.commands.take(state.generation);
        if !commands.is_empty() || parent_bounds.is_some_and(|bounds| !bounds.is_certain) {
            state.bounds.invalidate(state.version);
        }

        let is_sub_emitter = self.family.is_sub_emitter();
        let step = Step {
            dt: dt as f32,
            time,
            births,
            events: parent.as_ref().map(|parent| &parent.events),
            shared_instance: if is_sub_emitter { state.instances.shared() } else { 0 },
            scene: &shared.scene,
            commands: &commands,
            sink: state.sink(self.entity, self.time.steps, &shared.scene, &mut shared.feedback),
            substep: 0,
            substep_count: 1,
        };
        let children = &children[..children.len().min(state.compiled.effect.sub_emitters.len())];
        // The time that a sub-emitter takes adds to that of its parent's steps.
        let steps = if is_sub_emitter { 0 } else { self.throttle.load.step_every };
        let meter = self.throttle.meter.clone().map(|meter| StepMeter { meter, steps });
        let events = state.particles.step(&state.compiled, &step, children, meter)?;
        let for_child =
            |events| ParentEvents { events, bounds: state.bounds.at(&state.compiled, time) };
        Ok(events.into_iter().map(|events| events.map(for_child)).collect())
    }

    /// Gives up particles that could not get the memory for a step.
    pub fn abandon(&mut self, commands: &mut Commands, error: ComputeError) {
        self.current.0 = None;
        self.faults.latest = Some(error.clone().into());
        commands.queue(fault(self.entity, error));
    }
}
