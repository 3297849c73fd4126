//! Turns a swarm's emitters and bursts into records, one set for each step of the frame.

use std::sync::Arc;

use bevy::{math::bounding::Aabb3d, prelude::*};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    bounds::{BirthSite, NewParticles},
    burst::QueuedBurst,
    frame::Leaders,
    instances::{InstanceStyle, Instances, Owner, Placing},
    labels::Labels,
    parent::{AbsentOwner, ParentFrame},
    requests::{ActiveEmitter, SpawnRequest, thin_alike},
    round::Round,
    schedule::ClosingNeeds,
    sight::Sight,
};
use crate::{
    effect::{Effect, emission::Space},
    gpu::record::Record,
    simulation::{
        compiled::{behaviour::twin::Twin, effect::CompiledEffect},
        data::{NONE, attribute_fields::AttributeValues, instance::Activity, spawn::Spawn},
        fault::AttributeError,
        time::clock::{PlannedStep, SimulationClock},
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
    /// Some instance may have no room for all that it asks for, or multiplies the count of the parent's events.
    pub need_admitting: bool,
    /// None multiplies that by more than this.
    pub most_event_factor: u32,
    /// The entry of its [`Ration`](crate::simulation::data::ration::Ration), if it has one.
    pub ration: Option<u32>,
    /// The entry of the instances' frames, in local space.
    pub first_frame: Option<u32>,
    /// The entry of a velocity for each instance, which is added to its particles before they move.
    pub first_kick: Option<u32>,
    /// The most steps that a newborn has lived when this step ends, which is more than 1 if it is pre-warmed.
    pub most_steps: f32,
    /// The most [`Lateness`](crate::simulation::data::attributes::Attribute::Lateness) of its spawns, which the
    /// particles of a parent's events take.
    pub lateness: f32,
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
            need_admitting: false,
            most_event_factor: 1,
            ration: None,
            first_frame: None,
            first_kick: None,
            most_steps: 1.0,
            lateness: 0.0,
            catch_up: Vec::new(),
        }
    }
}

impl Births {
    pub fn is_empty(&self) -> bool {
        self.requested == 0 && self.catch_up.is_empty()
    }
}

/// How some births differ from those of a plain emitter at the origin, and so which attributes they need.
#[derive(Clone, Copy, Default)]
pub(crate) struct SpawnTraits {
    /// They have a tint or a size of their own.
    pub are_tinted: bool,
    pub are_turned: bool,
    pub are_scaled: bool,
    pub are_mirrored: bool,
    pub are_tagged: bool,
    pub have_layers: bool,
}

impl SpawnTraits {
    fn include(&mut self, spawn: &Spawn) {
        self.are_tinted |= spawn.tint != UVec3::ZERO;
        self.are_turned |= [spawn.start_rotation, spawn.end_rotation] != [Quat::IDENTITY; 2];
        self.are_scaled |= spawn.scale.abs() != 1.0;
        self.are_mirrored |= spawn.scale < 0.0;
        self.include_labels(spawn);
    }

    fn include_labels(&mut self, spawn: &Spawn) {
        self.are_tagged |= spawn.labels.x != 0;
        self.have_layers |= spawn.labels.y != 0;
    }
}

pub(crate) type FrameSteps = SmallVec<[(PlannedStep, Births); 1]>;

/// The input of one swarm for all steps of a frame.
#[derive(Default)]
pub(crate) struct FrameInput {
    pub entries: Vec<UVec4>,
    pub steps: FrameSteps,
    /// The entry of the instances at the end of the frame, unless they change nothing.
    pub first_instance: Option<u32>,
    /// The entry of the frames that they are drawn in, in local space.
    pub drawn_frames: Option<u32>,
    /// The entry of the ends of their ribbons or beams.
    pub strip_ends: Option<u32>,
    /// The entry of their blocks of parameters, and their twins on the CPU, unless all have the defaults.
    pub first_block: Option<u32>,
    pub twins: Vec<Arc<dyn Twin>>,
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
    pub traits: SpawnTraits,
    /// The round of its emitters or of its parent's events.
    pub round: Round,
    pub absent: Vec<AbsentOwner>,
    /// Some first attributes did not fit the behaviour's, and were left out.
    pub attribute_error: Option<AttributeError>,
}

/// What a swarm has been asked for lately, from which [`FrameInput::expected_particles`] follows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Demand {
    /// The births so far, each fading over a lifetime, as of the swarm's time at the last of them.
    recent_births: f64,
    last_birth: f64,
    /// How many emitters and bursts have ever started.
    pub(super) newcomers: u32,
    /// How many timelines it has given a seed.
    pub(super) plays: u32,
    /// The id of the parent's effect, and the version of its particles, after the last steps whose events were allowed for.
    #[serde(skip)]
    pub(super) parent_seen: (u64, u64),
}

impl Demand {
    /// It knows nothing more of its parent, whose particles are other ones now.
    pub fn restored(&self) -> Self {
        Self { parent_seen: (u64::MAX, 0), ..self.clone() }
    }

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
    /// The length of a step when the game is not slowed, in the swarm's own seconds.
    pub usual_dt: f64,
    /// The closing step, unless the swarm or the clock is paused.
    pub closing: Option<PlannedStep>,
    pub sight: Sight,
    /// The layers of the colliders that stop its particles or those of its sub-emitters.
    pub collision_layers: u32,
    /// It is given in local space.
    pub leaders: Option<&'a Leaders>,
    pub time_scale: f32,
    /// The swarm's own seconds that emitters play for in this round, and those since the frame before.
    pub elapsed: f64,
    pub frame_seconds: f64,
    pub clock: &'a SimulationClock,
    /// Each instance has the effect's capacity to itself.
    pub grows: bool,
    pub limit: u32,
    /// No more slots than this are in use. They may be more than a limit that was just lowered.
    pub slots: u32,
    /// Its effect is a layer of another, whose emitters and bursts it shares with the other layers.
    pub is_layer: bool,
}

/// One pass over a swarm: a step, or one before it that adds pre-warmed particles.
#[derive(Clone, Copy)]
struct Pass<'a> {
    /// The version of the particles that it makes, and the swarm's time when it ends.
    version: u64,
    end: f64,
    step: PlannedStep,
    rationing: Option<&'a Round>,
}

impl EmitFrame<'_> {
    /// Takes the bursts, unless they must wait for a later frame.
    pub fn input(
        mut self,
        bursts: &mut Vec<QueuedBurst>,
        emitters: &mut [ActiveEmitter],
        parent: &ParentFrame,
        closing_needs: ClosingNeeds,
    ) -> FrameInput {
        let effect = &self.compiled.effect;
        self.instances.begin_frame(self.compiled);
        let round = parent.round.clone().unwrap_or_else(|| self.round_of(emitters));
        let rationing = round.needs_rationing(effect, self.limit, self.usual_dt).then_some(&round);
        let mut kicks = self.take_kicks(emitters);
        let (steps, requests) = self.requests(bursts, emitters, closing_needs);
        let spawns: usize = requests.iter().map(|own| own.of_step.len()).sum();
        let mut input = FrameInput {
            entries: Vec::with_capacity(spawns * Spawn::ENTRIES as usize),
            ..default()
        };
        if let Some(leaders) = self.leaders {
            self.instances
                .look_at(leaders, |travel, leader| travel.has_jumped |= leader.has_jumped);
        }
        self.follow_absent_owners(parent);
        let events = (!steps.is_empty()).then(|| self.expect_events(parent, &steps));

        let mut time = self.time;
        for ((version, step), requests) in (self.version + 1..).zip(steps).zip(requests) {
            let pass = Pass { version, end: time, step, rationing };
            let passes = requests.catch_up.into_iter().filter(|requests| !requests.is_empty());
            let catch_up =
                passes.map(|requests| self.write_spawns(requests, pass, &mut input)).collect();
            time += step.seconds();
            let mut births =
                self.write_spawns(requests.of_step, Pass { end: time, ..pass }, &mut input);
            (births.catch_up, births.lateness) = (catch_up, requests.lateness);
            if step.is_closing() {
                births.lateness = births.lateness.max(parent.lateness);
            }
            if let Some(events) = &events {
                births.need_admitting |= events.need_admitting;
                births.most_event_factor = events.most_factor;
            }
            births.first_kick =
                self.write_kicks(std::mem::take(&mut kicks), version, &mut input.entries);
            input.steps.push((step, births));
        }
        emitters.iter().for_each(|emitter| self.instances.update(self.compiled, emitter));
        if !input.steps.is_empty() {
            input.parent_instances = self.write_parents(parent, &mut input.entries);
        }
        if let Some(leaders) = self.leaders {
            // New instances too must be hidden with their emitters.
            self.instances.look_at(leaders, |travel, leader| {
                // With no past, it is ahead of the colliders until its next step.
                travel.has_jumped |= leader.has_jumped && !leader.is_riding;
                travel.seconds_behind = self.sight.overstep as f32 + leader.lag * self.time_scale;
            });
        }
        input.first_instance = (!self.instances.are_plain(self.compiled))
            .then(|| self.instances.write(self.compiled, &mut input.entries));
        input.first_block = self.instances.write_blocks(self.compiled, &mut input.entries);
        input.twins = self.instances.twins(self.compiled);
        input.strip_ends = effect
            .look
            .has_strips()
            .then(|| self.instances.write_strip_ends(effect, &mut input.entries));
        input.drawn_frames = self.is_local().then(|| {
            self.instances.write_shown_frames(&mut input.entries, effect.look.blend.is_solid())
        });
        input.absent = self.absent_owners(emitters, parent);
        input.crowd_instance = self.instances.index_of(Owner::Crowd);
        self.completed(FrameInput { round, ..input })
    }

    /// Whether some first attributes are meant for its particles. Those for another layer share no name with its own.
    fn takes(&self, values: &AttributeValues) -> bool {
        !self.is_layer
            || values
                .fields
                .0
                .iter()
                .any(|field| self.compiled.attributes.fields.find(&field.name).is_some())
    }

    fn is_local(&self) -> bool {
        self.compiled.effect.space == Space::Local
    }

    /// The velocity that each emitter owes its first particles, if that is now known and the frame has a step.
    fn take_kicks(&self, emitters: &mut [ActiveEmitter]) -> Vec<(Owner, Vec3)> {
        let effect = &self.compiled.effect;
        let is_due = |emitter: &&mut ActiveEmitter| {
            emitter.state.owes_velocity
                && emitter.state.poses.knows_velocity()
                && !self.steps.is_empty()
        };
        let kicks = emitters.iter_mut().filter(is_due).map(|emitter| {
            emitter.state.owes_velocity = false;
            let kick = emitter.velocity(0.0, self.time_scale) * effect.launch.inherited;
            (emitter.owner, if effect.planar.is_some() { kick.with_z(0.0) } else { kick })
        });
        kicks.filter(|(_, kick)| *kick != Vec3::ZERO && kick.is_finite()).collect()
    }

    /// Appends a velocity for each instance if any has one, and returns the entry of the first.
    fn write_kicks(
        &mut self,
        kicks: Vec<(Owner, Vec3)>,
        version: u64,
        entries: &mut Vec<UVec4>,
    ) -> Option<u32> {
        kicks.first()?;
        let first = entries.len();
        entries.resize(first + self.instances.end() as usize, UVec4::ZERO);
        for (owner, kick) in kicks {
            if let Some(index) = self.instances.index_of(owner) {
                entries[first + index as usize] = bytemuck::cast(kick.extend(0.0));
                self.instances.get_mut(owner)?.bounds.invalidate(version);
            }
        }
        Some(first as u32)
    }

    /// The round of a swarm's own emitters. It is left empty if they all fit when full, and no sub-emitter needs it.
    fn round_of(&self, emitters: &[ActiveEmitter]) -> Round {
        let effect = &self.compiled.effect;
        let all_fit = effect.capacity.saturating_mul(emitters.len() as u32) <= self.limit;
        if all_fit && effect.sub_emitters.is_empty() {
            return Round::default();
        }
        let running = emitters.iter().filter_map(|emitter| emitter.running(self.compiled));
        Round::new(effect, running, self.demand.newcomers)
    }

    /// The input of a step of no length that places this many points, as one instance.
    pub fn points(
        self,
        count: u32,
        step: PlannedStep,
        labels: &Labels,
        attributes: Option<&AttributeValues>,
    ) -> FrameInput {
        let (position, style) = (Vec3A::ZERO, InstanceStyle::PLAIN);
        let (index, instance) = self.instances.for_births(Placing {
            owner: Owner::new_burst(),
            source: None,
            position,
            style,
            sort_bias: 0.0,
            aim: None,
            is_distinct: false,
        });
        instance.add_births(self.compiled, self.version + 1, NewParticles::now(count), None, true);
        instance.bounds.invalidate(self.version + 1);
        self.demand.add_births(&self.compiled.effect, self.time, count);
        self.demand.newcomers = self.demand.newcomers.saturating_add(1);
        let mut entries = vec![UVec4::ZERO; Spawn::ENTRIES as usize];
        let appended = attributes.map(|AttributeValues { fields, words }| {
            let given = words.len() / fields.numbers().max(1);
            let words = words.get(..count as usize * fields.numbers()).ok_or_else(|| {
                AttributeError(format!("`SpawnPoints` has {count} points, but attributes for {given}; give each point its own"))
            })?;
            self.compiled.attributes.append(fields, words, &mut entries)
        });
        let attributes = if appended == Some(Ok(())) { Spawn::ENTRIES } else { 0 };
        let (spawn, mut traits) = (
            Spawn { labels: labels.words(), attributes, ..bytemuck::Zeroable::zeroed() },
            SpawnTraits::default(),
        );
        spawn.write_to(&mut entries);
        traits.include_labels(&spawn);
        let first_frame = self
            .is_local()
            .then(|| self.instances.write_frames(&mut entries, None, self.version + 1, None));
        self.completed(FrameInput {
            entries,
            points_instance: index,
            traits,
            attribute_error: appended.and_then(Result::err),
            steps: [(step, Births { wanted: count, first_frame, ..default() })].into(),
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

    fn write_spawns(
        &mut self,
        mut requests: Vec<SpawnRequest>,
        pass: Pass,
        input: &mut FrameInput,
    ) -> Births {
        let Pass { version, end, step, rationing } = pass;
        let time = end - step.dt;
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
        // The first attributes of the spawns follow the last of those.
        let (spawn_entries, mut attribute_entries) =
            (Spawn::ENTRIES * requests.len() as u32, Vec::new());
        for SpawnRequest { mut spawn, placing, params, attributes, size, .. } in requests {
            if let Some(values) = attributes.filter(|values| self.takes(values)) {
                let first = spawn_entries + attribute_entries.len() as u32;
                match self.compiled.attributes.append(
                    &values.fields,
                    &values.words,
                    &mut attribute_entries,
                ) {
                    Ok(()) => spawn.attributes = first,
                    Err(error) => input.attribute_error = Some(error),
                }
            }
            let site = BirthSite {
                path: Aabb3d {
                    min: (spawn.start.min(spawn.end) - spawn.scatter).into(),
                    max: (spawn.start.max(spawn.end) + spawn.scatter).into(),
                },
                time: time + f64::from(spawn.first_time.min(0.0)) * step.dt,
                scale: spawn.stretch.abs().max_element(),
                launch_factor: spawn.speed,
                emitter_speed: spawn.velocity.length(),
            };
            let (index, instance) = self.instances.for_births(placing);
            let born = NewParticles::now(spawn.count);
            instance.join(self.leaders, input.steps.last().map(|(last, _)| last.end));
            instance.take_params(self.compiled, params.as_ref());
            let bounds = instance.birth_bounds(self.compiled, site);
            instance.add_births(self.compiled, version, born, bounds, false);
            instance.birth_scale = instance.birth_scale.max(spawn.scale.abs());
            input.traits.include(&spawn);
            instance.birth_size = instance.birth_size.max(size);
            births.need_admitting |=
                self.grows && instance.bounds.most_alive() > instance.most_alive(capacity);
            Spawn { first_birth: births.wanted, instance: index, ..spawn }
                .append_to(&mut input.entries);
            births.wanted += spawn.count;
            births.spawn_count += 1;
            births.most_steps = births.most_steps.max(1.0 - spawn.first_time);
        }
        input.entries.append(&mut attribute_entries);
        self.demand.add_births(&self.compiled.effect, time, births.wanted);
        input.has_spawns |= births.spawn_count > 0;
        // No particle moves in the closing step, so one that was carried there would pass through colliders.
        let step = (!step.is_closing() || self.compiled.effect.collision.is_none()).then_some(step);
        births.first_frame = self
            .is_local()
            .then(|| self.instances.write_frames(&mut input.entries, self.leaders, version, step));
        births
    }
}
