//! Turns a swarm's emitters and bursts into records, one set for each step of the frame.

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::{
    bounds::{BirthSite, ConservativeBounds},
    burst::Burst,
    emitter::{Emitter, EmitterState},
    instances::{EmitterInstances, InstanceStyle},
    timeline::BirthRun,
};
use crate::{
    effect::emission::Space,
    gpu::record::Record,
    simulation::{
        compiled::effect::CompiledEffect,
        data::{packing::pack_tint, spawn::Spawn},
        time::clock::PlannedStep,
    },
};

/// The particles that ask to be born in one step. Entries count from the start of the frame's records.
#[derive(Clone, Debug)]
pub(crate) struct Births {
    pub requested: u64,
    /// The entry of the step's first [`Spawn`]. Spawns that come after the capacity is surely full are left out.
    pub first_spawn: u32,
    pub spawn_count: u32,
    /// The entry of the emitters' instances, if particles in local space must move to keep up with them.
    pub moved_instances: Option<u32>,
    /// The most steps that a newborn has lived when this step ends, which is more than 1 if it is pre-warmed.
    pub most_steps: f32,
}

impl Default for Births {
    fn default() -> Self {
        Self {
            requested: 0,
            first_spawn: 0,
            spawn_count: 0,
            moved_instances: None,
            most_steps: 1.0,
        }
    }
}

/// The input of one swarm for all steps of a frame.
#[derive(Default)]
pub(crate) struct FrameInput {
    pub entries: Vec<UVec4>,
    pub steps: Vec<Births>,
    /// The entry of the emitters' instances at the end of the frame, unless they change nothing.
    pub first_instance: Option<u32>,
    /// Whether any burst has a tint or size of its own.
    pub has_spawn_tints: bool,
}

/// An emitter that feeds a swarm in this frame.
pub(crate) struct ActiveEmitter<'a> {
    pub entity: Entity,
    pub emitter: &'a Emitter,
    pub state: &'a mut EmitterState,
    pub scale: Vec3,
    /// It is active, visible and valid.
    pub is_running: bool,
}

/// One swarm's steps in one frame, and what emitting into it reads and updates.
pub(crate) struct EmitFrame<'a> {
    pub compiled: &'a CompiledEffect,
    pub instances: &'a mut EmitterInstances,
    pub bounds: &'a mut ConservativeBounds,
    pub steps: &'a [PlannedStep],
    /// The version of the particles, and the swarm's time, before the first step.
    pub version: u64,
    pub time: f64,
    /// The length of each step, in the swarm's own seconds.
    pub dt: f64,
    pub time_scale: f32,
    /// The share of their particles that emitters make.
    pub emission: f32,
}

/// The record of some births, before its place among the step's others is known.
struct SpawnRequest {
    spawn: Spawn,
    count: u32,
    /// The size that a burst gives its particles.
    size: f32,
}

impl EmitFrame<'_> {
    /// The bursts go into the first step.
    pub fn input(mut self, bursts: &[Burst], emitters: &mut [ActiveEmitter]) -> FrameInput {
        let mut input = FrameInput::default();
        let is_local = self.compiled.effect.space == Space::Local;
        for (index, step) in self.steps.iter().enumerate() {
            let version = self.version + 1 + index as u64;
            let mut requests = Vec::new();
            for burst in bursts.iter().filter(|burst| index == 0 && burst.count > 0) {
                input.has_spawn_tints |= burst.style() != InstanceStyle::PLAIN;
                requests.push(burst_request(burst, self.instances.shared()));
            }
            for emitter in emitters.iter_mut() {
                let poses @ [_, pose] = emitter.state.poses.step(step.end);
                let style = emitter.state.factors.style;
                self.instances.update(emitter.entity, style, pose);
                let first = requests.len();
                self.run_emitter(emitter, poses, &mut requests);
                for request in &mut requests[first..] {
                    request.spawn.instance =
                        self.instances.for_births(emitter.entity, style, pose, version);
                }
            }
            let time = self.time + index as f64 * self.dt;
            let mut births = self.write_spawns(&requests, version, time, &mut input.entries);
            if is_local && self.instances.have_moved() {
                births.moved_instances = Some(self.instances.write(&mut input.entries, true));
                self.bounds.invalidate(version);
            }
            self.instances.mark_followed();
            input.steps.push(births);
        }

        for ActiveEmitter { entity, state, .. } in emitters {
            self.instances.update(*entity, state.factors.style, state.poses.now);
        }
        self.bounds.follows_emitters = is_local && self.instances.have_moved();
        if !self.instances.are_plain() || self.bounds.follows_emitters {
            input.first_instance = Some(self.instances.write(&mut input.entries, is_local));
        }
        input
    }

    /// `version` is the one that the step makes, and `time` is when it starts.
    fn write_spawns(
        &mut self,
        requests: &[SpawnRequest],
        version: u64,
        time: f64,
        entries: &mut Vec<UVec4>,
    ) -> Births {
        let mut births = Births { first_spawn: entries.len() as u32, ..default() };
        for &SpawnRequest { spawn, count, size } in requests {
            if births.requested < u64::from(self.compiled.effect.capacity) {
                Spawn { first_birth: births.requested as u32, ..spawn }.append_to(entries);
                births.spawn_count += 1;
                births.most_steps = births.most_steps.max(1.0 - spawn.first_time);
                let site = BirthSite {
                    path: Aabb3d {
                        min: spawn.start.min(spawn.end).into(),
                        max: spawn.start.max(spawn.end).into(),
                    },
                    time: time + f64::from(spawn.first_time.min(0.0) * self.dt as f32),
                    scale: spawn.scale.abs().max_element(),
                    launch_factor: spawn.speed,
                    emitter_speed: spawn.velocity.length(),
                };
                self.bounds.add_births(self.compiled, version, site);
                self.bounds.largest_burst_size = self.bounds.largest_burst_size.max(size);
            }
            births.requested += u64::from(count);
        }
        births
    }

    /// Takes an emitter through one step between two poses. Its requests have no instance yet.
    fn run_emitter(
        &self,
        emitter: &mut ActiveEmitter,
        [from, to]: [Isometry3d; 2],
        requests: &mut Vec<SpawnRequest>,
    ) {
        let effect = &self.compiled.effect;
        let EmitterState { timeline, poses, owes_event, is_fresh, factors, .. } =
            &mut *emitter.state;
        if std::mem::take(is_fresh) && timeline.is_over(effect) {
            *timeline = default();
        }
        if !emitter.is_running
            || timeline.is_over(effect)
            || (effect.launch.inherited != 0.0 && !poses.knows_velocity())
        {
            return;
        }
        *owes_event = true;
        // `earlier` is how many seconds before the step the run's times count from.
        let mut add = |BirthRun { count, first, interval }, earlier: f64| {
            let spawn = Spawn {
                // In local space, particles born on the way have come along with the emitter.
                start: if effect.space == Space::Local { to } else { from }.translation.into(),
                first_birth: 0,
                end: to.translation.into(),
                first_time: ((first - earlier) / self.dt) as f32,
                rotation: to.rotation,
                scale: emitter.scale,
                interval: (interval / self.dt) as f32,
                velocity: poses.velocity / self.time_scale,
                speed: factors.speed,
                // Zeros stand for white and a size of 1.
                tint: UVec3::ZERO,
                instance: 0,
            };
            requests.extend((count > 0).then_some(SpawnRequest { spawn, count, size: 1.0 }));
        };
        let rate_factor = f64::from(factors.rate * self.emission);
        let prewarm = f64::from(effect.prewarm.0);
        if timeline.is_new() && prewarm > 0.0 {
            // Earlier particles would be dead by now, or would take the places of later ones.
            let window = prewarm
                .min(effect.lifetime.longest.into())
                .min(f64::from(effect.capacity) / (f64::from(effect.rate.0) * rate_factor));
            timeline.advance(effect, rate_factor, prewarm - window, 0.0, drop);
            timeline.advance(effect, rate_factor, window, 0.0, |run| add(run, window));
        }
        let distance = from.translation.distance(to.translation);
        let distance = if distance.is_finite() { distance.into() } else { 0.0 };
        timeline.advance(effect, rate_factor, self.dt, distance, |run| add(run, 0.0));
    }
}

fn burst_request(burst: &Burst, instance: u32) -> SpawnRequest {
    let InstanceStyle { tint, size } = burst.style();
    let spawn = Spawn {
        start: burst.position,
        first_birth: 0,
        end: burst.position,
        first_time: 0.0,
        rotation: burst.rotation,
        scale: Vec3::ONE,
        interval: 0.0,
        velocity: burst.velocity,
        speed: burst.speed,
        tint: pack_tint(tint, size).into(),
        instance,
    };
    SpawnRequest { spawn, count: burst.count, size }
}
