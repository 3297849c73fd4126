//! Takes one running swarm through the start of a frame, and through each of its steps.

use bevy::{ecs::query::QueryData, prelude::*};

use super::{
    commands::ParticleCommands,
    component::Swarm,
    family::{Family, first_lifetime},
    following::TargetSwarm,
    growth::GrowthLimit,
    lane::Lane,
    meetings::Meetings,
    prepare::Preparation,
    spawn_queue::SpawnQueue,
    stand_in::StandIn,
    state::{CurrentState, SwarmState},
    status::{FaultState, SwarmStatus},
    throttle::Throttle,
    time::SwarmTime,
};
use crate::{
    effect::{Effect, collision::Response, emission::Space, look::DrawnBody},
    gpu::error::ComputeError,
    maths::Placement,
    points::Point,
    simulation::{
        backend::{
            gpu::GpuParticles,
            particles::StepMeter,
            step::{SpawnEventList, SpawnEvents, Step},
        },
        data::instance::Activity,
        emit::{
            burst::{PendingPoints, SpawnPoints},
            frame::{Leader, Leaders},
            frame_input::{Births, EmitFrame, FrameInput},
            parent::ParentFrame,
            requests::ActiveEmitter,
            schedule::ClosingNeeds,
            sight::{Sight, steps_for_flashes},
        },
        fault::fault,
        feedback::step_feedback::EventSink,
        scene::{movers::Movers, step::SceneStep},
        time::clock::{PlannedStep, Round, SLACK, SimulationClock},
    },
};

/// What all swarms share in one frame.
pub(super) struct FrameContext<'a> {
    pub clock: &'a SimulationClock,
    pub effects: &'a Assets<Effect>,
    pub limit: GrowthLimit,
    pub leaders: &'a Leaders,
}

/// What they share before the frame's steps.
#[derive(Clone, Copy)]
pub(super) struct SharedFrame<'a> {
    pub commands: &'a ParticleCommands,
    pub movers: &'a Movers<'a>,
}

/// What a swarm shares with others in one step.
pub(super) struct SharedStep<'a, 'l> {
    pub scene: &'a SceneStep,
    pub lane: &'a mut Lane<'l>,
    pub commands: &'a mut ParticleCommands,
    pub meetings: &'a Meetings,
}

/// The calls of [`Swarm::clear`] that a swarm has acted on.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct ClearsDone(pub(super) u32);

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
    pub swarm: &'static Swarm,
    preparation: &'static Preparation,
    clears_done: &'static mut ClearsDone,
    pub faults: &'static mut FaultState,
}

impl SwarmState {
    /// Swarms that share the feedback's buffer wait for each other, so one with nothing to report gets no sink.
    pub(super) fn sink<'a>(
        &self,
        (entity, is_kept): (Entity, bool),
        step: u64,
        scene: &SceneStep,
        lane: &'a mut Lane,
    ) -> Option<EventSink<'a>> {
        let effect = &self.compiled.effect;
        let may_report = self.compiled.event_needs().records() > 0
            || effect.collision.is_some()
            || self
                .particles
                .features(scene.features_for(self.compiled.layers_in_use))
                .has_consuming_sensors;
        may_report
            .then(|| lane.feedback(is_kept))??
            .sink(self.event_source(entity, step), self.particles.backend())
    }

    /// Lets a step go by in which it has no particles and no births.
    pub(super) fn skip_step(&mut self, dt: f64, usual_dt: f64, time: f64) {
        self.version += 1;
        self.particles.skip_step(&self.compiled, dt as f32, usual_dt as f32);
        self.instances.measure(self.version, time, std::iter::repeat(default()));
    }

    fn emit_frame<'a>(
        &'a mut self,
        time: &SwarmTime,
        throttle: &'a Throttle,
        is_layer: bool,
        context: &FrameContext<'a>,
    ) -> EmitFrame<'a> {
        let (effect, clock) = (&self.compiled.effect, context.clock);
        EmitFrame {
            compiled: &self.compiled,
            instances: &mut self.instances,
            demand: &mut self.demand,
            steps: &throttle.steps,
            version: self.version,
            time: time.seconds,
            steps_taken: time.steps,
            slots: self.particles.slots(),
            usual_dt: throttle.usual_dt,
            closing: (!time.is_paused && !clock.is_paused() && clock.round() != Round::Step)
                .then(|| PlannedStep::closing(clock)),
            sight: Sight {
                lifetime: first_lifetime(effect, context.effects),
                overstep: time.overstep.into(),
                dies_at_hit: effect.collision.is_some_and(|own| own.response == Response::Die)
                    && effect.look.body != DrawnBody::Invisible,
            },
            collision_layers: throttle.traits.collision_layers,
            leaders: (effect.space == Space::Local).then_some(context.leaders),
            time_scale: time.scale,
            elapsed: time.elapsed,
            frame_seconds: time.frame_seconds,
            clock,
            grows: self.particles.layout().grows,
            limit: self.limit,
            is_layer,
        }
    }
}

impl<'w> SteppedSwarmReadOnlyItem<'w, '_> {
    pub fn as_target(&self) -> TargetSwarm<'w> {
        TargetSwarm {
            state: self.current.0.as_ref(),
            status: Some(self.status),
            layers: &self.family.layers,
            is_moving: self.time.scale > 0.0,
            has_local_space: self.throttle.traits.has_local_space,
            collides: self.throttle.traits.collision_layers != 0,
        }
    }
}

impl SteppedSwarmItem<'_, '_> {
    pub fn gpu(&self) -> Option<&GpuParticles> {
        self.current.0.as_ref()?.particles.gpu()
    }

    /// Whether its particles may go anywhere in the step of their birth, or be drawn to, even if that lets no time go by.
    pub fn meets_scene_at_birth(&self) -> bool {
        let effect = self.current.0.as_ref().map(|state| &state.compiled.effect);
        self.foresight().is_some()
            || effect.is_some_and(|effect| effect.prewarm.0 > 0.0 || effect.spacing().is_some())
    }

    /// How many steps of the clock there may be from one of its contacts with colliders to the next.
    pub fn contact_stride(&self, clock: &SimulationClock) -> u32 {
        match self.throttle.traits {
            traits if traits.collision_layers == 0 || self.time.scale <= 0.0 => 1,
            traits if traits.is_stiff => {
                // In slow motion the clock's steps get shorter, and those of balls and liquids do not.
                let seconds =
                    clock.frame_steps().next_back().map_or(clock.timestep(), |step| step.seconds);
                (clock.timestep() / (seconds * f64::from(self.time.scale)) - SLACK).ceil() as u32
            }
            _ => self.throttle.load.step_every,
        }
    }

    /// See [`Step::foresight`].
    fn foresight(&self) -> Option<f32> {
        let effect = &self.current.0.as_ref()?.compiled.effect;
        self.throttle.most_overstep.filter(|_| effect.shows_contacts())
    }

    /// Adds its stand-ins to what particles in local space follow.
    pub fn add_stand_in_leaders(&self, leaders: &mut Leaders) {
        for stand_in in self.queue.stand_ins.iter().filter(|_| self.throttle.traits.has_local_space)
        {
            let swarm = TargetSwarm { state: self.current.0.as_ref(), ..default() };
            let leader = swarm.leader(
                &stand_in.transform,
                Placement::of(&stand_in.transform),
                &stand_in.state,
                false,
            );
            leaders.insert(stand_in.owner, Leader { is_gone: true, ..leader });
        }
    }

    /// Takes a swarm through the frame at once if nothing can happen in it, and says whether it has done so.
    /// `has_sources` is whether an emitter or its parent may make particles in it.
    pub fn skip_if_idle(&mut self, has_sources: bool) -> bool {
        let Some(state) = &mut self.current.0 else {
            return true;
        };
        state.is_idle = !has_sources
            && state.instances.len() == 0
            && self.queue.is_empty()
            && self.clears_done.0 == self.swarm.clears
            && state.particles.slots() == 0
            && !state.particles.may_shrink(&state.compiled)
            // It would lose track of the time and of the colliders between its steps.
            && !self.throttle.spans_steps();
        let is_idle = state.is_idle;
        for step in self.throttle.steps.iter().filter(|_| is_idle) {
            self.time.advance(step.dt);
            state.skip_step(step.dt, self.throttle.usual_dt, self.time.seconds);
        }
        is_idle
    }

    /// Clears the swarm and places waiting points if that is due, and makes the input for its steps.
    pub fn begin_frame(
        &mut self,
        context: &FrameContext,
        lane: &mut Lane,
        emitters: &mut [ActiveEmitter],
        parent: &ParentFrame,
        SharedFrame { commands, movers }: SharedFrame,
    ) -> Result<FrameInput, ComputeError> {
        if let Some(state) = &mut self.current.0 {
            state.limit = context.limit.of(state);
            if let Some(new_indices) = state.instances.free_empty() {
                state.particles.renumber_instances(&new_indices)?;
                // The tallies that are on their way are of no use now.
                state.change();
            }
            if std::mem::replace(&mut self.clears_done.0, self.swarm.clears) != self.swarm.clears {
                state.change();
                state.particles.clear(&state.compiled)?;
                // What has been fired in this frame is yet to begin, and is kept.
                self.queue.stand_ins.retain(|own| own.state.timeline.is_new());
            }
        }
        let places_points = !self.queue.points.is_empty() && self.preparation.has_points;
        if places_points {
            self.place_points(context, lane)?;
        }
        // Kills and the contacts of new points must not wait for a frame that has a step.
        let has_kills = |state: &SwarmState| commands.has_kills(state.generation);
        let needs_step = self.current.0.as_ref().is_some_and(has_kills)
            || (places_points && self.foresight().is_some());
        let must_close = parent.closes || (needs_step && self.throttle.steps.is_empty());
        let closing_needs = ClosingNeeds { must_close, movers };
        if self.queue.stand_ins.is_empty() {
            return self.load_input(context, emitters, parent, closing_needs);
        }
        let is_missed = self
            .current
            .0
            .iter()
            .any(|state| context.clock.holds_back(state.compiled.effect.lifetime.shortest));
        let is_held =
            |own: &mut StandIn| is_missed && own.is_of_frame && own.state.timeline.is_new();
        let mut stand_ins: Vec<_> =
            self.queue.stand_ins.extract_if(.., |own| !is_held(own)).collect();
        let present = emitters.iter_mut().map(|own| ActiveEmitter { state: own.state, ..*own });
        let mut all: Vec<_> = present.chain(stand_ins.iter_mut().map(StandIn::active)).collect();
        let input = self.load_input(context, &mut all, parent, closing_needs);
        let effect = self.current.0.as_ref().map(|state| &state.compiled.effect);
        stand_ins.retain_mut(|emitter| {
            effect.is_some_and(|effect| emitter.goes_on_after(self.time.elapsed, effect))
        });
        self.queue.stand_ins.append(&mut stand_ins);
        input
    }

    fn load_input(
        &mut self,
        context: &FrameContext,
        emitters: &mut [ActiveEmitter],
        parent: &ParentFrame,
        closing_needs: ClosingNeeds,
    ) -> Result<FrameInput, ComputeError> {
        let Some(state) = &mut self.current.0 else {
            return Ok(FrameInput::default());
        };
        let throttles = &self.throttle.instances;
        let bursts = &mut self.queue.bursts;
        bursts.iter_mut().for_each(|burst| burst.emission = throttles.of(burst.owner).emission);
        emitters.sort_by_key(|emitter| emitter.state.order);
        for emitter in emitters.iter_mut() {
            let own = throttles.of(emitter.owner);
            emitter.is_running &= own.activity != Activity::Asleep;
            emitter.emission = own.emission * self.throttle.load.emission;
        }
        for (_, instance) in state.instances.iter_mut() {
            instance.activity = throttles.of(instance.placing.owner).activity;
        }
        let has_flashes = parent.is_at_ends && !self.throttle.traits.is_stiff;
        let own_steps = has_flashes
            .then(|| steps_for_flashes(&self.throttle.steps, state.compiled.effect.lifetime))
            .flatten();
        let frame =
            state.emit_frame(&self.time, self.throttle, self.family.inherited.is_layer(), context);
        let input = EmitFrame { steps: own_steps.as_deref().unwrap_or(frame.steps), ..frame }
            .input(bursts, emitters, parent, closing_needs);
        input.attribute_error.iter().for_each(|error| self.faults.note(error.clone()));
        state.particles.load(&state.compiled, &input)?;
        Ok(input)
    }

    /// The swarm of each sub-emitter, with what that one needs to know of this swarm's steps in the frame.
    pub fn children(&self, input: &FrameInput) -> impl Iterator<Item = (Entity, ParentFrame)> {
        let time =
            input.steps.iter().fold(self.time.seconds, |time, (step, _)| time + step.seconds());
        self.current.0.iter().flat_map(
            move |SwarmState { compiled, instances, version, .. }| {
                let frames = compiled.effect.sub_emitters.iter().map(move |sub_emitter| {
                    let versions = *version..version + input.steps.len() as u64;
                    ParentFrame::new(compiled, sub_emitter, instances, versions, time, input)
                });
                self.family.children.iter().copied().zip(frames)
            },
        )
    }

    /// Makes a particle of each waiting point, in a step of no length for each cloud.
    fn place_points(
        &mut self,
        context: &FrameContext,
        lane: &mut Lane,
    ) -> Result<(), ComputeError> {
        let Some(state) = &mut self.current.0 else {
            return Ok(());
        };
        let scene = &lane.empty_scene.clone();
        self.time.last_closing = self.time.overstep;
        for SpawnPoints { points, labels, attributes, offset, .. } in self.queue.points.drain(..) {
            let PendingPoints::Ready(cloud) = points else {
                continue;
            };
            let requested = cloud.points().len();
            let points = &cloud.points()
                [..requested.min(state.compiled.effect.capacity.min(state.limit) as usize)];
            let shifted = (offset != Vec3::ZERO).then(|| {
                points
                    .iter()
                    .map(|&point| Point { position: point.position + offset, ..point })
                    .collect::<Vec<_>>()
            });
            let points = shifted.as_deref().unwrap_or(points);
            let closing = PlannedStep::closing(context.clock);
            let input = state
                .emit_frame(&self.time, self.throttle, self.family.inherited.is_layer(), context)
                .points(points.len() as u32, closing, &labels, attributes.as_deref());
            input.attribute_error.iter().for_each(|error| self.faults.note(error.clone()));
            let step = Step {
                dt: 0.0,
                usual_dt: self.throttle.usual_dt as f32,
                time: self.time.seconds,
                number: self.time.steps,
                repeats: 1,
                pace: 1.0,
                births: &Births { requested: requested as u64, ..input.steps[0].1.clone() },
                events: None,
                holds_survivors: false,
                foresight: None,
                scene,
                commands: &[],
                keeps_ways: false,
                targets: &[],
                sink: state.sink((self.entity, self.family.is_kept), self.time.steps, scene, lane),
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
        planned: PlannedStep,
        births: &Births,
        shared: SharedStep,
        events: Option<SpawnEvents>,
        child_limits: &[Option<u32>],
    ) -> Result<Vec<Option<SpawnEvents>>, ComputeError> {
        let is_drawn = planned.is_closing()
            || self.throttle.steps.last().is_some_and(|last| last.index == planned.index);
        let foresight = self.foresight().filter(|_| is_drawn);
        let Some(state) = &mut self.current.0 else {
            return Ok(Vec::new());
        };
        let commands = if planned.is_closing() {
            self.time.last_closing = self.time.overstep;
            shared.commands.take_kills(state.generation)
        } else {
            self.time.advance(planned.dt);
            shared.commands.take(state.generation)
        };
        let (time, usual_dt) =
            (self.time.seconds, self.throttle.usual_dt * f64::from(planned.repeats));
        // In the frame in which a parent changes its backend, its children have yet to follow.
        let events = events.filter(|events| {
            events.most > 0
                && matches!(events.list, SpawnEventList::Gpu(_)) == state.particles.gpu().is_some()
        });
        let has_births = !births.is_empty() || events.is_some();
        if !has_births && state.particles.slots() == 0 {
            state.skip_step(planned.seconds(), usual_dt, time);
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
            dt: planned.dt as f32,
            usual_dt: usual_dt as f32,
            time,
            number: self.time.steps,
            repeats: planned.repeats,
            pace: planned.pace,
            births,
            events: events.as_ref(),
            holds_survivors: planned.is_closing(),
            foresight,
            scene: shared.scene,
            commands: &commands,
            keeps_ways: shared.meetings.keeps_ways,
            targets: &shared.meetings.searched,
            sink: state.sink(
                (self.entity, self.family.is_kept),
                self.time.steps,
                shared.scene,
                shared.lane,
            ),
            substep: 0,
            substep_count: 1,
        };
        // The time that a sub-emitter, a layer or a closing step takes adds to that of the other steps.
        let steps = if self.family.is_child() || planned.is_closing() {
            0
        } else {
            self.throttle.load.step_every
        };
        let meter = self.throttle.meter.clone().map(|meter| StepMeter { meter, steps });
        let events = state.particles.step(&state.compiled, &step, child_limits, meter)?;
        state.particles.gpu_mut().into_iter().for_each(GpuParticles::tally);
        Ok(events)
    }

    /// Gives up particles that could not get the memory for a step.
    pub fn abandon(&mut self, commands: &mut Commands, error: ComputeError) {
        self.current.0 = None;
        self.faults.latest = Some(error.clone().into());
        self.faults.retry_later();
        commands.queue(fault(self.entity, error));
    }
}
