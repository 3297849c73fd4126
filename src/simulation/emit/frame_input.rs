//! Turns a swarm's emitters and bursts into records, one set for each step of the frame.

use bevy::{math::bounding::Aabb3d, prelude::*};
use smallvec::SmallVec;

use super::{
    bounds::{BirthSite, NewParticles},
    burst::QueuedBurst,
    instances::{InstanceStyle, Instances, Owner, Placing},
    parent::ParentFrame,
    requests::{ActiveEmitter, Requests, SpawnRequest, thin_alike},
    round::Round,
};
use crate::{
    effect::{Effect, emission::Space},
    gpu::record::Record,
    simulation::{
        compiled::effect::CompiledEffect,
        data::{NONE, instance::Activity, spawn::Spawn},
        time::clock::PlannedStep,
    },
};

/// The particles that ask to be born in one pass. Entries count from the start of the frame's records.
#[derive(Clone, Debug)]
pub(crate) struct Births {
    pub requested: u64,
    /// How many of those the spawns hold. The others could not fit in an empty instance or an empty swarm.
    pub wanted: u32,
    /// The entry of the first [`Spawn`].
    pub first_spawn: u32,
    pub spawn_count: u32,
    /// Some instance may have no room for all that it asks for.
    pub may_overflow: bool,
    /// The entry of its [`Ration`](crate::simulation::data::ration::Ration), if it has one.
    pub ration: Option<u32>,
    /// The entry of the instances, if particles in local space must move to keep up with them.
    pub moved_instances: Option<u32>,
    /// The most steps that a newborn has lived when this step ends, which is more than 1 if it is pre-warmed.
    pub most_steps: f32,
    /// The passes before the step, which only add pre-warmed particles.
    pub catch_up: Vec<Self>,
}

impl Default for Births {
    fn default() -> Self {
        Self {
            requested: 0,
            wanted: 0,
            first_spawn: 0,
            spawn_count: 0,
            may_overflow: false,
            ration: None,
            moved_instances: None,
            most_steps: 1.0,
            catch_up: Vec::new(),
        }
    }
}

impl Births {
    pub fn is_empty(&self) -> bool {
        self.requested == 0 && self.catch_up.is_empty()
    }
}

/// The input of one swarm for all steps of a frame.
#[derive(Default)]
pub(crate) struct FrameInput {
    pub entries: Vec<UVec4>,
    pub steps: SmallVec<[Births; 1]>,
    /// The entry of the instances at the end of the frame, unless they change nothing.
    pub first_instance: Option<u32>,
    /// The entry of the table that gives the swarm's instance for each of its parent's, four to an entry.
    pub parent_instances: u32,
    /// The instance of [`Owner::Crowd`].
    pub crowd_instance: Option<u32>,
    /// The instance of the points that are being placed.
    pub points_instance: u32,
    pub are_all_awake: bool,
    /// All indices of instances are below this.
    pub instances: u32,
    /// The swarm takes no births beyond this many particles.
    pub limit: u32,
    /// The most particles of one instance. It is never [`NONE`].
    pub instance_capacity: u32,
    /// No pass of this frame fills more slots than this. It leans on readbacks, so no result may depend on it.
    pub most_particles: u32,
    /// About how many particles it has at most. It is the same in every run, so results may depend on it.
    pub expected_particles: u32,
    pub has_spawns: bool,
    /// Whether any burst has a tint or size of its own.
    pub has_spawn_tints: bool,
    /// The round of its emitters or of its parent's events.
    pub round: Round,
}

/// What a swarm has been asked for lately, from which [`FrameInput::expected_particles`] follows.
#[derive(Default)]
pub(crate) struct Demand {
    /// The births so far, each fading over a lifetime, as of the swarm's time at the last of them.
    recent_births: f64,
    last_birth: f64,
    /// How many emitters and bursts have ever started.
    newcomers: u32,
    /// The id of the parent's effect, and the version of its particles, after the last steps whose events were allowed for.
    pub(super) parent_seen: (u64, u64),
}

impl Demand {
    fn recent_births(&self, effect: &Effect, time: f64) -> f64 {
        self.recent_births
            * ((self.last_birth - time).min(0.0) / f64::from(effect.lifetime.longest)).exp()
    }

    /// Only births change it, since an idle swarm may or may not skip a frame.
    fn add_births(&mut self, effect: &Effect, time: f64, count: u32) {
        if count > 0 {
            self.recent_births = self.recent_births(effect, time) + f64::from(count);
            self.last_birth = time;
        }
    }
}

/// One swarm's steps in one frame, and what emitting into it reads and updates.
pub(crate) struct EmitFrame<'a> {
    pub compiled: &'a CompiledEffect,
    pub instances: &'a mut Instances,
    pub demand: &'a mut Demand,
    pub steps: &'a [PlannedStep],
    /// The version of the particles, the swarm's steps and its time, before the first step.
    pub version: u64,
    pub steps_taken: u64,
    pub time: f64,
    /// The length of each step, in the swarm's own seconds.
    pub dt: f64,
    pub time_scale: f32,
    /// Each instance has the effect's capacity to itself.
    pub grows: bool,
    pub limit: u32,
    /// No more slots than this are in use. They may be more than a limit that was just lowered.
    pub slots: u32,
}

impl EmitFrame<'_> {
    /// The bursts go into the first step.
    pub fn input(
        mut self,
        bursts: &[QueuedBurst],
        emitters: &mut [ActiveEmitter],
        parent: &ParentFrame,
    ) -> FrameInput {
        let spawns = self.steps.len() * emitters.len() + bursts.len();
        let mut input = FrameInput {
            entries: Vec::with_capacity(spawns * Spawn::ENTRIES as usize),
            ..default()
        };
        let effect = &self.compiled.effect;
        let is_local = effect.space == Space::Local;
        let round = parent.round.clone().unwrap_or_else(|| self.round_of(emitters));
        let rationing = round.needs_rationing(effect, self.limit, self.dt).then_some(&round);
        let events_may_overflow = !self.steps.is_empty() && self.expect_events(parent);
        for (index, step) in self.steps.iter().enumerate() {
            let (version, time) =
                (self.version + 1 + index as u64, self.time + index as f64 * self.dt);
            let mut requests = Requests::with_capacity(emitters.len());
            for burst in bursts.iter().filter(|_| index == 0) {
                input.has_spawn_tints |= burst.burst.style() != InstanceStyle::PLAIN;
                requests.add_burst(burst);
            }
            for emitter in emitters.iter_mut() {
                let poses @ [_, pose] = emitter.state.poses.step(step.end);
                if is_local {
                    self.instances.update(emitter.placing(pose), is_local);
                }
                requests.run_emitter(effect, emitter, poses, self.dt, self.time_scale);
            }

            self.demand.newcomers = self.demand.newcomers.saturating_add(requests.newcomers);
            let passes = requests.catch_up.into_iter().filter(|pass| !pass.is_empty());
            let catch_up = passes
                .map(|pass| self.write_spawns(pass, version, time - self.dt, rationing, &mut input))
                .collect();
            let mut births = Births {
                catch_up,
                ..self.write_spawns(requests.of_step, version, time, rationing, &mut input)
            };
            births.may_overflow |= events_may_overflow;
            if is_local {
                births.moved_instances =
                    self.instances.follow_emitters(version, &mut input.entries);
            }
            input.steps.push(births);
        }
        emitters.iter().for_each(|emitter| {
            self.instances.update(emitter.placing(emitter.state.poses.now), is_local)
        });
        if !self.steps.is_empty() {
            input.parent_instances = self.write_parents(parent, &mut input.entries);
        }
        if !self.instances.are_plain(is_local) {
            input.first_instance = Some(self.instances.write(&mut input.entries, is_local));
        }
        input.crowd_instance = self.instances.index_of(Owner::Crowd);
        self.completed(FrameInput { round, ..input })
    }

    /// The round of a swarm's own emitters. It is left empty if they all fit when full, and no sub-emitter needs it.
    fn round_of(&self, emitters: &[ActiveEmitter]) -> Round {
        let effect = &self.compiled.effect;
        let all_fit = effect.capacity.saturating_mul(emitters.len() as u32) <= self.limit;
        if all_fit && effect.sub_emitters.is_empty() {
            return Round::default();
        }
        let running = emitters.iter().filter_map(|emitter| emitter.running(effect));
        Round::new(effect, running, self.demand.newcomers)
    }

    /// The input of a step of no length that places this many points, as one instance.
    pub fn points(self, count: u32) -> FrameInput {
        let (pose, style) = (Isometry3d::IDENTITY, InstanceStyle::PLAIN);
        let (index, instance) = self.instances.for_births(Placing {
            owner: Owner::new_burst(),
            pose,
            style,
            sort_bias: 0.0,
        });
        instance.add_births(self.compiled, self.version + 1, NewParticles::now(count), None);
        instance.bounds.invalidate(self.version + 1);
        self.demand.add_births(&self.compiled.effect, self.time, count);
        self.demand.newcomers = self.demand.newcomers.saturating_add(1);
        self.completed(FrameInput {
            points_instance: index,
            steps: [default()].into(),
            ..default()
        })
    }

    /// Adds what follows from the instances.
    fn completed(self, input: FrameInput) -> FrameInput {
        let capacity = self.compiled.effect.capacity;
        let instances = || self.instances.iter().map(|(_, instance)| instance);
        let most_alive: u64 =
            instances().map(|instance| u64::from(instance.most_alive(capacity))).sum();
        let recent_births = self.demand.recent_births(&self.compiled.effect, self.time) as u32;
        let expected = recent_births.min(capacity.saturating_mul(self.demand.newcomers));
        FrameInput {
            are_all_awake: instances().all(|instance| instance.activity == Activity::Awake),
            instances: self.instances.end(),
            limit: self.limit,
            instance_capacity: if self.grows { capacity } else { NONE - 1 },
            most_particles: most_alive.min(self.limit.max(self.slots).into()) as u32,
            expected_particles: expected.max(capacity).min(self.limit),
            ..input
        }
    }

    /// `version` is the one that the pass makes, and `time` is when it starts.
    fn write_spawns(
        &mut self,
        mut requests: Vec<SpawnRequest>,
        version: u64,
        time: f64,
        rationing: Option<&Round>,
        input: &mut FrameInput,
    ) -> Births {
        let capacity = self.compiled.effect.capacity;
        let most = if self.grows { capacity } else { u32::MAX };
        let (mut requested, mut rationed) = (0, 0);
        for SpawnRequest { spawn, .. } in &mut requests {
            requested += u64::from(spawn.count);
            (spawn.count, spawn.rationed) = (spawn.count.min(most), spawn.rationed.min(most));
            rationed += u64::from(spawn.rationed);
        }
        let ration = rationing.map(|round| {
            round.ration(&self.compiled.effect, time, rationed).append_to(&mut input.entries)
        });
        let first_spawn = input.entries.len() as u32;
        let mut births = Births { requested, ration, first_spawn, ..default() };
        thin_alike(&mut requests, self.limit, self.steps_taken + (version - self.version));
        for SpawnRequest { spawn, placing, size } in requests {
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
            let (index, instance) = self.instances.for_births(placing);
            let born = NewParticles::now(spawn.count);
            instance.add_births(self.compiled, version, born, site.bounds(self.compiled));
            instance.birth_size = instance.birth_size.max(size);
            births.may_overflow |=
                self.grows && instance.bounds.most_alive() > instance.most_alive(capacity);
            Spawn { first_birth: births.wanted, instance: index, ..spawn }
                .append_to(&mut input.entries);
            births.wanted += spawn.count;
            births.spawn_count += 1;
            births.most_steps = births.most_steps.max(1.0 - spawn.first_time);
        }
        self.demand.add_births(&self.compiled.effect, time, births.wanted);
        input.has_spawns |= births.spawn_count > 0;
        births
    }
}
