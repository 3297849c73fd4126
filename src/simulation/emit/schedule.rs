//! Decides in which of a frame's steps each burst and each emitter makes its particles.
//!
//! A burst, or an emitter that has just started, has no past: it is placed as of the frame's end. The frame's steps find a
//! moving collider where it was before that, which may be right on the place. Beside one, it waits for the closing step.

use bevy::prelude::*;
use smallvec::SmallVec;

use super::{
    burst::QueuedBurst,
    frame_input::EmitFrame,
    requests::{ActiveEmitter, EmitStep, Requests},
    ribbon::RibbonPath,
};
use crate::{
    effect::{emission::Space, parameter::Driven},
    maths::hash,
    simulation::{
        scene::movers::{Movers, NearMovers},
        time::{
            clock::{PlannedStep, Round},
            pose_history::PoseHistory,
        },
    },
};

/// What calls for the closing step, besides particles that would be missed.
#[derive(Clone, Copy)]
pub(crate) struct ClosingNeeds<'a> {
    /// The swarm takes it even with no births for it.
    pub must_close: bool,
    /// Bursts and starting emitters near these wait for it.
    pub movers: &'a Movers<'a>,
}

/// What is asked of each of a frame's steps, and of its closing step.
struct Schedule {
    steps: SmallVec<[Requests; 1]>,
    closing: Requests,
}

impl EmitFrame<'_> {
    /// The steps that the swarm takes, and what is asked of each. They end with the closing step if there are births
    /// for it, or if the swarm `must_close`.
    pub(super) fn requests(
        &mut self,
        bursts: &mut Vec<QueuedBurst>,
        emitters: &mut [ActiveEmitter],
        ClosingNeeds { must_close, movers }: ClosingNeeds,
    ) -> (SmallVec<[PlannedStep; 2]>, SmallVec<[Requests; 1]>) {
        let mut schedule = Schedule {
            steps: self.steps.iter().map(|_| Requests::with_capacity(emitters.len())).collect(),
            closing: Requests { lateness: self.lateness(0.0), ..default() },
        };
        if self.closing.is_some() || !self.steps.is_empty() {
            bursts
                .extract_if(.., |burst| !self.holds_back(burst, movers))
                .for_each(|burst| self.add_burst(&mut schedule, &burst, movers));
        }
        emitters.iter_mut().for_each(|emitter| self.ready(emitter));
        self.run_emitters(&mut schedule, emitters, movers);
        let Schedule { steps: mut requests, closing: mut last } = schedule;
        let is_driven = self.compiled.effect.is_driven(Driven::Lifetime);
        if let Some(closing) = self.closing.filter(|_| self.would_miss_births() || is_driven) {
            let time = last.time_of_late_birth(self.lateness(0.0), closing);
            let defaults = &self.compiled.defaults;
            self.sight.defer_last_births(self.steps, &mut requests, &mut last, time, defaults);
        }
        let newcomers = requests.iter().chain([&last]).map(|own| own.newcomers);
        self.demand.newcomers = newcomers.fold(self.demand.newcomers, u32::saturating_add);
        let mut steps = SmallVec::from_slice(self.steps);
        if let Some(closing) = self.closing.filter(|_| must_close || !last.is_empty()) {
            steps.push(closing);
            requests.push(last);
        }
        (steps, requests)
    }

    /// Gives an emitter what follows from the swarm: its parameters, a seed for its timeline, and the path of a ribbon.
    fn ready(&mut self, ActiveEmitter { state, is_running, .. }: &mut ActiveEmitter) {
        let effect = &self.compiled.effect;
        state.params = state
            .given
            .as_ref()
            .map(|given| self.compiled.params_for(given, state.params.as_ref()));
        let seed = *state.timeline.seed.get_or_insert_with(|| {
            self.demand.plays = self.demand.plays.wrapping_add(1);
            hash(effect.seed.0 ^ hash(self.demand.plays))
        });
        if effect.look.ribbon().is_some() {
            let path =
                (*is_running && self.clock.round() != Round::Rest).then_some(&state.poses.path);
            let ribbon = state
                .ribbon
                .get_or_insert_with(|| RibbonPath::new(seed, effect.space == Space::Local).into());
            let params = state.params.as_ref().unwrap_or(&self.compiled.defaults);
            ribbon.is_broken |= state.factors.rate * params.rate == 0.0;
            ribbon.begin_frame(path, self.elapsed, self.usual_dt);
        } else {
            state.ribbon = None;
        }
    }

    /// The length of all its steps together.
    fn seconds(&self) -> f64 {
        self.steps.iter().map(|step| step.dt).sum()
    }

    /// While the clock is paused, emitters play for exactly the steps that are asked for.
    fn overstep(&self) -> f64 {
        if self.closing.is_some() { self.sight.overstep } else { 0.0 }
    }

    /// The lateness of a birth at the frame's end, beside colliders that are followed `lag` seconds late.
    fn lateness(&self, lag: f32) -> f32 {
        self.overstep() as f32 + lag * self.time_scale
    }

    /// Whether what is born at the frame's start may not be seen, and can be born in the closing step instead.
    fn would_miss_births(&self) -> bool {
        self.closing.is_some()
            && (self.steps.is_empty()
                || self.sight.dies_at_hit
                || self.sight.misses(self.seconds()))
    }

    fn movers_near<'m, 'a>(
        &self,
        movers: &'m Movers<'a>,
        place: Vec3,
    ) -> Option<NearMovers<'m, 'a>> {
        self.closing.and_then(|_| movers.near(self.collision_layers, place))
    }

    /// Whether a burst waits for the closing step of the frame's last round, as it would in a frame of one round.
    fn holds_back(&self, burst: &QueuedBurst, movers: &Movers) -> bool {
        burst.is_of_frame
            && self.clock.can_hold_back()
            && (self.clock.holds_back(self.sight.lifetime.shortest)
                || movers.near(self.collision_layers, burst.burst.position).is_some())
    }

    fn add_burst(&self, schedule: &mut Schedule, burst: &QueuedBurst, movers: &Movers) {
        let near = self.movers_near(movers, burst.burst.position);
        // A place that a collider has run over is from an earlier time, as a `GlobalTransform` is in `Update`.
        if let Some(near) = near.as_ref().filter(|near| near.cover_now()) {
            let start_of = |index: usize| index.checked_sub(1).map(|last| self.steps[last].end);
            if let Some(index) =
                (0..self.steps.len()).rfind(|&index| !near.cover_at(start_of(index)))
            {
                return schedule.steps[index].add_burst(self.compiled, burst, 0.0, 0.0);
            }
            if self.steps.is_empty() && !near.cover_at(None) {
                return schedule.closing.add_burst(self.compiled, burst, 1.0, 0.0);
            }
        }
        if let Some(closing) = self.closing.filter(|_| near.is_some() || self.would_miss_births()) {
            let lateness = self.lateness(near.map_or(0.0, |near| near.lag()));
            let time = schedule.closing.time_of_late_birth(lateness, closing);
            schedule.closing.add_burst(self.compiled, burst, time, 0.0);
        } else {
            schedule.steps[0].add_burst(
                self.compiled,
                burst,
                0.0,
                self.seconds() + self.overstep(),
            );
        }
    }

    fn run_emitters(
        &self,
        schedule: &mut Schedule,
        emitters: &mut [ActiveEmitter],
        movers: &Movers,
    ) {
        let (time_scale, whole_lead) = (self.time_scale, self.seconds() + self.overstep());
        for emitter in emitters {
            let state = &mut *emitter.state;
            match emitter.is_running {
                true => state.unspent += self.elapsed,
                false if self.closing.is_none() => state.unspent = 0.0,
                false => {}
            }
            let lag = state.has_started.then(|| self.opening_lag(&state.poses, movers)).flatten();
            let lateness = match emitter.is_running || state.timeline.is_new() {
                true => self.lateness(lag.unwrap_or(0.0)),
                false => state.ending.overstep as f32,
            };
            let mut lead = whole_lead;
            let steps = self.steps.iter().zip(&mut schedule.steps);
            for (index, (&step, requests)) in
                (1..).zip(steps.chain(self.closing.iter().zip([&mut schedule.closing])))
            {
                lead -= step.seconds();
                let later_steps = (self.steps.len() as u32).saturating_sub(index);
                let waits = lag.is_some() && !step.is_closing();
                requests.run_emitter(
                    self.compiled,
                    emitter,
                    EmitStep {
                        step,
                        lead,
                        later_steps,
                        time_scale,
                        elapsed: self.frame_seconds,
                        waits,
                        lateness,
                    },
                );
            }
            if emitter.is_running {
                emitter.state.ending.velocity = emitter.velocity(1.0, time_scale);
                emitter.state.ending.overstep = self.overstep();
            }
        }
    }

    /// The seconds by which colliders are followed late, if an emitter that starts must wait for the closing step.
    fn opening_lag(&self, poses: &PoseHistory, movers: &Movers) -> Option<f32> {
        let near = self.movers_near(movers, poses.shown.translation.into());
        let rides = poses.is_riding && self.closing.is_some();
        near.map(|near| near.lag()).or(rides.then_some(poses.lag))
    }
}
