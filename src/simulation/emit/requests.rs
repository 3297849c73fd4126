//! The births that emitters and bursts ask for in one step.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    burst::QueuedBurst,
    emitter::LEAST_SCALE,
    emitter_state::EmitterState,
    frame::Frame,
    instances::{InstanceStyle, Owner, Placing},
    prewarm::{CATCH_UP_PASSES, prewarm},
    singles,
    timeline::{BirthRun, RateFactor, Timeline},
};
use crate::{
    effect::{Effect, emission::Space},
    maths::hash,
    simulation::{
        compiled::{effect::CompiledEffect, params::InstanceParams},
        data::{
            attribute_fields::AttributeValues, packing::pack_tint, spawn::Spawn, strip::StripEnd,
        },
        time::clock::PlannedStep,
    },
};

/// An emitter that feeds a swarm in this frame.
pub(crate) struct ActiveEmitter<'a> {
    pub owner: Owner,
    pub state: &'a mut EmitterState,
    /// The scale of its entity.
    pub stretch: Vec3,
    /// It is active, visible, valid and awake.
    pub is_running: bool,
    /// The share of its particles that it makes.
    pub emission: f32,
}

/// The record of some births, before its instance and its place among the step's others are known.
#[derive(Clone)]
pub(super) struct SpawnRequest {
    pub spawn: Spawn,
    pub placing: Placing,
    pub params: Option<Arc<InstanceParams>>,
    pub attributes: Option<Arc<AttributeValues>>,
    /// The size that a burst gives its particles.
    pub size: f32,
    /// It is what an emitter makes as it starts.
    pub is_opening: bool,
}

/// One step of a swarm, as its emitters see it.
#[derive(Clone, Copy)]
pub(super) struct EmitStep {
    pub step: PlannedStep,
    /// The swarm's own seconds from its end to the frame's time, and how many steps follow it.
    pub lead: f64,
    pub later_steps: u32,
    pub time_scale: f32,
    /// The swarm's own seconds since the frame before.
    pub elapsed: f64,
    /// The emitter makes nothing before the closing step.
    pub waits: bool,
    /// That of what it makes in the closing step.
    pub lateness: f32,
}

/// Less than this share of a step is rounding.
const LEAST_SHARE: f64 = 2e-3;

/// The requests of one step, and those of the passes before it.
#[derive(Default)]
pub(super) struct Requests {
    pub of_step: Vec<SpawnRequest>,
    pub catch_up: [Vec<SpawnRequest>; CATCH_UP_PASSES],
    /// How many bursts and newly started emitters are among them.
    pub newcomers: u32,
    /// See [`Births::lateness`](super::frame_input::Births::lateness).
    pub lateness: f32,
}

impl Requests {
    pub fn with_capacity(requests: usize) -> Self {
        Self { of_step: Vec::with_capacity(requests), ..default() }
    }

    /// The [first time](Spawn::first_time) of a spawn in the closing step whose particles have this lateness.
    pub fn time_of_late_birth(&mut self, lateness: f32, closing: PlannedStep) -> f32 {
        self.lateness = self.lateness.max(lateness);
        1.0 + lateness / closing.dt as f32
    }

    /// `first_time` is 0 for the start of the step, and 1 for its end. That is `lead` seconds before the frame's time.
    pub fn add_burst(
        &mut self,
        compiled: &CompiledEffect,
        QueuedBurst { burst, owner, emission, .. }: &QueuedBurst,
        first_time: f32,
        lead: f64,
    ) {
        // Its position is that of the frame's time, which the velocity that it hands on must lead to.
        let position =
            burst.position - burst.velocity * compiled.effect.launch.inherited * lead as f32;
        let params = burst.params.as_ref().map(|given| compiled.params_for(given, None));
        let driven = (f64::from(burst.count)
            * f64::from(params.as_ref().unwrap_or(&compiled.defaults).rate))
        .round();
        let count = (driven * f64::from(*emission)).ceil() as u32;
        let (scale, rotation) = (burst.scale.max(LEAST_SCALE), burst.rotation.normalize());
        let InstanceStyle { tint, size } = burst.style();
        let spawn = Spawn {
            start: position,
            first_birth: 0,
            end: position,
            first_time,
            start_rotation: rotation,
            end_rotation: rotation,
            stretch: Vec3::splat(scale),
            interval: 0.0,
            velocity: burst.velocity,
            speed: burst.speed * scale,
            tint: pack_tint(tint, size).into(),
            instance: 0,
            count,
            rationed: 0,
            scale,
            scatter: compiled.scatter_of(count.min(compiled.effect.capacity), scale),
            labels: burst.labels.words(),
            ..bytemuck::Zeroable::zeroed()
        };
        let placing = Placing {
            owner: *owner,
            source: burst.labels.source,
            position: burst.position.into(),
            style: InstanceStyle::PLAIN,
            sort_bias: burst.sort_bias,
            aim: burst.aim,
            is_distinct: params.is_some() || burst.aim.is_some() || burst.labels.source.is_some(),
        };
        self.of_step.extend((spawn.count > 0).then_some(SpawnRequest {
            spawn,
            placing,
            params,
            attributes: burst.labels.attributes.clone(),
            size,
            is_opening: false,
        }));
        self.newcomers += 1;
    }

    /// Takes an emitter through one step. In the closing step, only one that has just started or stopped makes anything.
    pub fn run_emitter(
        &mut self,
        compiled: &CompiledEffect,
        emitter: &mut ActiveEmitter,
        own: EmitStep,
    ) {
        let (first, earlier) = (self.of_step.len(), self.catch_up.each_ref().map(Vec::len));
        self.add_runs(compiled, emitter, own);
        let needs_singles = singles::are_needed(&compiled.effect);
        if needs_singles || compiled.effect.fluid.is_some() {
            for (requests, first) in
                self.catch_up.iter_mut().zip(earlier).chain([(&mut self.of_step, first)])
            {
                match needs_singles {
                    true => emitter.split_into_singles(&compiled.effect, requests, first, own),
                    false => emitter.pour(compiled, requests, first, own),
                }
            }
        }
    }

    fn add_runs(&mut self, compiled: &CompiledEffect, emitter: &mut ActiveEmitter, own: EmitStep) {
        let (effect, step @ PlannedStep { dt, .. }) = (&compiled.effect, own.step);
        let state = &mut *emitter.state;
        let is_at_frame_end = effect.has_late_births() || state.has_started;
        let mut poses = match (step.is_closing(), is_at_frame_end) {
            (false, _) => state.poses.step(step.end),
            (true, false) => [state.poses.last_step(); 2],
            (true, true) => [state.poses.shown; 2],
        };
        if std::mem::take(&mut state.is_fresh) && state.timeline.is_over(effect) {
            state.timeline = state.timeline.restarted();
        }
        if !emitter.is_running {
            poses = if step.is_closing() { [state.ending.pose; 2] } else { state.ending.way(dt) };
        }
        if own.waits {
            return;
        }
        // The restarts of the frame's ticks are spread over its steps.
        let is_due = emitter.is_running && !state.timeline.is_new() && !step.is_closing();
        let restarts = if is_due || (emitter.is_running && own.later_steps == 0) {
            (state.restarting_ticks + own.later_steps / 2) / (own.later_steps + 1)
        } else {
            0
        };
        state.restarting_ticks -= restarts;
        let seconds = emitter.spend(effect, own);
        let is_new = emitter.state.timeline.is_new();
        let is_playing = seconds > 0.0 || (emitter.is_running && is_new && step.is_closing());
        if restarts == 0 && (!is_playing || emitter.state.timeline.is_over(effect)) {
            return;
        }

        // One that has started since the step began has gone its way in only a part of that.
        let (mut path, [from, to]) = (poses, poses.map(|pose| pose.translation));
        let [start, end] = poses.map(|pose| emitter.layer_pose(effect, pose).translation);
        let mut distance = start.distance(end);
        if !step.is_closing() && seconds > 0.0 && seconds < dt {
            if emitter.is_running && !emitter.state.poses.is_riding {
                path[0].translation = to + (from - to) * (dt / seconds) as f32;
            } else {
                distance *= (seconds / dt) as f32;
            }
        }
        let ending = emitter.state.ending;
        let (template, placing, factor) =
            (emitter.spawn(effect, path, own), emitter.placing(effect), emitter.rate(compiled));
        let life = emitter.params(compiled).driven.lifetime;
        let EmitterState {
            timeline,
            poses: history,
            owes_event,
            owes_velocity,
            factors,
            params,
            labels,
            ..
        } = &mut *emitter.state;
        *owes_event = true;
        *owes_velocity |= effect.launch.inherited != 0.0 && !history.knows_velocity();
        let latest = step.is_closing().then(|| self.time_of_late_birth(own.lateness, step));
        // The run's times count from this share of the pass.
        let request = |BirthRun { count, first, interval }, share: f64| {
            let at_once = if interval == 0.0 { count.min(effect.capacity) } else { 0 };
            let time = (share + first / dt) as f32;
            let spawn = Spawn {
                first_time: latest.filter(|_| time >= 1.0).unwrap_or(time.min(1.0)),
                interval: (interval / dt) as f32,
                count,
                rationed: count,
                scatter: compiled.scatter_of(at_once, template.stretch.abs().max_element()),
                ..template
            };
            let is_opening = (is_new || restarts > 0) && interval == 0.0;
            (count > 0).then(|| SpawnRequest {
                spawn,
                placing,
                params: params.clone(),
                attributes: labels.attributes.clone(),
                size: 1.0,
                is_opening,
            })
        };

        // No time goes by in the closing step or in a pass before a step, so their end is now.
        let start = if step.is_closing() {
            1.0
        } else if emitter.is_running {
            1.0 - seconds / dt
        } else {
            (ending.overstep - seconds).max(0.0) / dt
        };
        for _ in 0..restarts {
            timeline.open(effect, factor, |run| self.of_step.extend(request(run, start)));
            *timeline = timeline.restarted();
        }
        self.newcomers += u32::from(is_new);
        if timeline.is_new() && effect.prewarm.0 > 0.0 {
            prewarm(timeline, effect, factor, life, dt, |pass, run| match pass {
                Some(pass) => self.catch_up[pass].extend(request(run, 1.0)),
                None => self.of_step.extend(request(run, start)),
            });
        }
        let emit = |run| self.of_step.extend(request(run, start));
        if seconds == 0.0 {
            return timeline.open(effect, factor, emit);
        }
        let distance = distance / (factors.scale * effect.pose.scale);
        let is_measurable = distance.is_finite() && factors.scale > LEAST_SCALE;
        timeline.advance(
            effect,
            factor,
            seconds,
            if is_measurable { distance.into() } else { 0.0 },
            emit,
        );
    }

    pub fn is_empty(&self) -> bool {
        self.of_step.is_empty() && self.catch_up.iter().all(Vec::is_empty)
    }
}

impl ActiveEmitter<'_> {
    /// The factor on its counts and its timeline, if it has more to emit.
    pub(super) fn running(&self, compiled: &CompiledEffect) -> Option<(f64, &Timeline)> {
        let timeline = &self.state.timeline;
        (self.is_running && !timeline.is_over(&compiled.effect))
            .then(|| (self.rate(compiled).whole(), timeline))
    }

    /// Takes from its unspent time the seconds that it plays for in a step.
    fn spend(&mut self, effect: &Effect, EmitStep { step, lead, .. }: EmitStep) -> f64 {
        let state = &mut *self.state;
        let due = match (self.is_running, step.is_closing()) {
            (true, false) => state.unspent - lead,
            // A stream is seen in the frame in which it starts, and may not live to the next step.
            (true, true) if !(state.has_started && effect.rate.0 > 0.0) => 0.0,
            _ => state.unspent,
        };
        let seconds = match due / step.dt {
            ..LEAST_SHARE => 0.0,
            share if share > 1.0 - LEAST_SHARE && !step.is_closing() => step.dt,
            _ => due,
        };
        // Rounding must not add up.
        state.unspent = if seconds == step.dt && self.is_running && !step.is_closing() {
            lead
        } else {
            (state.unspent - seconds).max(0.0)
        };
        seconds
    }

    pub(super) fn params<'a>(&'a self, compiled: &'a CompiledEffect) -> &'a InstanceParams {
        self.state.params.as_ref().unwrap_or(&compiled.defaults)
    }

    pub(super) fn rate(&self, compiled: &CompiledEffect) -> RateFactor {
        RateFactor {
            own: self.state.factors.rate * self.params(compiled).rate,
            emission: self.emission,
        }
    }

    /// Where the effect is in the world, if the emitter has this pose. Only a layer is anywhere else.
    pub(super) fn layer_pose(&self, effect: &Effect, pose: Isometry3d) -> Isometry3d {
        effect.pose.placed(pose, self.stretch * self.state.factors.scale)
    }

    /// Where it is in local space, within the emitter's frame.
    fn local_pose(&self, effect: &Effect) -> Isometry3d {
        effect.pose.placed(Isometry3d::IDENTITY, Vec3::splat(self.state.factors.scale))
    }

    /// The end of its ribbon, while it lays one.
    pub(super) fn ribbon_end(&self, effect: &Effect) -> Option<StripEnd> {
        let EmitterState { ribbon, timeline, poses, factors, .. } = &*self.state;
        let is_laying = self.is_running && timeline.is_streaming(effect);
        let pose = if effect.space == Space::Local {
            self.local_pose(effect)
        } else {
            self.layer_pose(effect, poses.shown)
        };
        ribbon.as_ref().filter(|_| is_laying)?.end(effect, pose, factors.speed * factors.scale)
    }

    /// Its velocity at some share of the frame, in a swarm's own time.
    pub(super) fn velocity(&self, share: f32, time_scale: f32) -> Vec3 {
        let poses = &self.state.poses;
        poses.path.velocity_at(share).unwrap_or(poses.velocity)
            / if time_scale > 0.0 { time_scale } else { 1.0 }
    }

    /// The record of its births between two poses, with no count and no times.
    fn spawn(
        &self,
        effect: &Effect,
        mut poses: [Isometry3d; 2],
        EmitStep { step, lead, time_scale, .. }: EmitStep,
    ) -> Spawn {
        let (factors, path) = (self.state.factors, &self.state.poses.path);
        let velocity = match self.is_running {
            true => self.velocity(step.end, time_scale),
            false => self.state.ending.velocity,
        };
        if self.is_running
            && path.is_still()
            && !step.is_closing()
            && effect.launch.inherited != 0.0
        {
            // It has no past, and the velocity that it hands on must lead to where it is at the frame's time.
            for (pose, lead) in poses.iter_mut().zip([lead + step.dt, lead]) {
                pose.translation -= Vec3A::from(velocity * effect.launch.inherited * lead as f32);
            }
        }
        let ([from, to], stretch, velocity) = match effect.space {
            Space::World => {
                (poses.map(|pose| self.layer_pose(effect, pose)), self.stretch, velocity)
            }
            Space::Local => (
                [self.local_pose(effect); 2],
                Vec3::ONE,
                Frame::undo(poses[1].rotation, self.stretch, velocity),
            ),
        };
        let scale = factors.scale * effect.pose.scale;
        Spawn {
            start: from.translation.into(),
            end: to.translation.into(),
            start_rotation: if from.rotation.dot(to.rotation) < 0.0 {
                -from.rotation
            } else {
                from.rotation
            },
            end_rotation: to.rotation,
            stretch: effect.pose.stretched(stretch * factors.scale),
            velocity,
            speed: factors.speed * scale,
            scale: scale.copysign(stretch.x),
            labels: self.state.labels.words(),
            // Zeros stand for a white tint and a size of 1.
            ..bytemuck::Zeroable::zeroed()
        }
    }

    pub(super) fn placing(&self, effect: &Effect) -> Placing {
        let factors = self.state.factors;
        Placing {
            owner: self.owner,
            source: self.state.labels.source,
            position: self.layer_pose(effect, self.state.poses.shown).translation,
            style: factors.style,
            sort_bias: factors.sort_bias,
            aim: self.state.aim,
            is_distinct: true,
        }
    }
}

/// Cuts requests down to `limit` particles in all, each by the same share. The number of the `step` varies which are rounded up.
pub(super) fn thin_alike(requests: &mut Vec<SpawnRequest>, limit: u32, step: u64) {
    let total: u64 = requests.iter().map(|request| u64::from(request.spawn.count)).sum();
    if total <= u64::from(limit) {
        return;
    }
    let mut carried = u64::from(hash(step as u32)) % total;
    requests.retain_mut(|SpawnRequest { spawn, .. }| {
        carried += u64::from(spawn.count) * u64::from(limit);
        let kept = (carried / total) as u32;
        carried %= total;
        spawn.interval *= spawn.count as f32 / kept.max(1) as f32;
        spawn.count = kept;
        kept > 0
    });
}
