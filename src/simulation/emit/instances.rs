//! The instances of a swarm: one for each emitter and burst that may have particles in it. A particle holds the
//! index of its instance.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    platform::collections::HashMap,
    prelude::*,
};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    bounds::{BirthSite, InstanceBounds, MovingBounds, NewParticles, padded},
    emitter_state::next_order,
    frame::{Frame, Leader, Leaders},
    requests::ActiveEmitter,
    travel::{Carry, Travel},
};
use crate::{
    effect::Effect,
    gpu::record::{GpuEnum, Record},
    simulation::{
        compiled::{behaviour::twin::Twin, effect::CompiledEffect, params::InstanceParams},
        data::{
            frame::FrameMotion,
            instance::{Activity, InstanceRecord},
            strip::StripEnd,
            tally::Tally,
        },
        time::clock::PlannedStep,
    },
};

/// With this many live bursts in a swarm, further ones share one instance.
const MOST_BURSTS: u32 = 4096;
/// The same for [distinct](Placing::is_distinct) ones.
const MOST_DISTINCT_BURSTS: u32 = 1 << 16;
/// Instances are numbered anew once the unused indices outnumber them by this many.
const MOST_SPARE_INDICES: usize = 256;

/// What an instance belongs to. The swarm of a sub-emitter has an instance for each owner in its parent.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Emitter(Entity),
    /// A burst, or the points that were placed together. Later ones have higher numbers.
    Burst(u64),
    /// All bursts beyond [`MOST_BURSTS`]. Each has been held to the capacity, so their sum is not.
    Crowd,
}

impl Owner {
    pub fn new_burst() -> Self {
        Self::Burst(next_order())
    }
}

/// What an emitter or a burst multiplies the look of its particles by.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct InstanceStyle {
    pub tint: Vec4,
    pub size: f32,
}

impl InstanceStyle {
    pub const PLAIN: Self = Self { tint: Vec4::ONE, size: 1.0 };
}

/// What an instance takes from its owner.
#[derive(Clone, Copy)]
pub(crate) struct Placing {
    pub owner: Owner,
    /// The entity that events name as the emitter of its particles.
    pub source: Option<Entity>,
    pub position: Vec3A,
    /// What its particles are drawn with, whenever they were born.
    pub style: InstanceStyle,
    pub sort_bias: f32,
    /// Where its beams end.
    pub aim: Option<Vec3>,
    /// Its particles would look or move otherwise among those of the crowd.
    pub is_distinct: bool,
}

pub(crate) struct Instance {
    pub placing: Placing,
    /// Instances that were made earlier have lower numbers.
    pub order: u64,
    pub activity: Activity,
    pub bounds: InstanceBounds,
    /// What its parameters come to, unless it sets none.
    pub(super) params: Option<Arc<InstanceParams>>,
    /// The end of its ribbon, while its emitter lays that.
    pub(super) ribbon_end: Option<Box<StripEnd>>,
    /// It is there in local space, if its owner is an emitter.
    pub(super) travel: Option<Box<Travel>>,
    /// It is in local space, and its emitter is hidden.
    pub is_hidden: bool,
    /// The most size and the most scale of the whole effect that its particles were born with, and at least 1.
    pub(super) birth_size: f32,
    pub(super) birth_scale: f32,
}

impl Instance {
    /// No more particles than this are alive, in a swarm of an effect with this capacity.
    pub fn most_alive(&self, capacity: u32) -> u32 {
        self.within(capacity, self.bounds.most_alive())
    }

    /// The same for an earlier version, which is not before that of the last tally.
    pub(super) fn most_alive_in(&self, version: u64, capacity: u32) -> u32 {
        self.within(capacity, self.bounds.most_alive_in(version))
    }

    fn within(&self, capacity: u32, count: u32) -> u32 {
        if self.placing.owner == Owner::Crowd { count } else { count.min(capacity) }
    }

    pub(super) fn params<'a>(&'a self, compiled: &'a CompiledEffect) -> &'a InstanceParams {
        self.params.as_ref().unwrap_or(&compiled.defaults)
    }

    /// Takes the parameters of its owner, or of its parent's instance.
    pub(super) fn take_params(
        &mut self,
        compiled: &CompiledEffect,
        params: Option<&Arc<InstanceParams>>,
    ) {
        let params = params.filter(|_| self.placing.owner != Owner::Crowd);
        self.params = params.map(|new| {
            compiled.params_for(
                &new.given,
                if new.effect == compiled.id { params } else { self.params.as_ref() },
            )
        });
    }

    /// Where some of its particles can be when they are born.
    pub(super) fn birth_bounds(
        &self,
        compiled: &CompiledEffect,
        site: BirthSite,
    ) -> Option<MovingBounds> {
        let driven = &self.params(compiled).driven;
        BirthSite {
            scale: site.scale * driven.stretch.max_element(),
            launch_factor: site.launch_factor * driven.speed,
            ..site
        }
        .bounds(compiled)
    }

    /// Whether all its particles are within its bounds.
    pub fn has_certain_bounds(&self, compiled: &CompiledEffect) -> bool {
        self.bounds.is_certain() && !compiled.is_unbounded
    }

    /// Makes it follow its emitter, unless it does already or has none.
    /// `last_end` is how far through the frame the swarm's last step ended, if that was in this frame.
    pub(super) fn join(&mut self, leaders: Option<&Leaders>, last_end: Option<f32>) {
        if self.travel.is_none() {
            self.travel = leaders.and_then(|leaders| {
                let leader = leaders.get(&self.placing.owner)?;
                Some(Travel::new(leader.at(last_end)?, leader.shown?).into())
            });
        }
    }

    /// The frame that it is drawn in.
    fn shown(&self) -> &Frame {
        self.travel.as_ref().map_or(&Frame::WORLD, |travel| &travel.shown)
    }

    /// How much its frame scales the whole effect.
    pub(super) fn frame_scale(&self) -> f32 {
        self.shown().scale.abs()
    }

    /// About the most that its effect's forces accelerate its particles, where its bounds are kept.
    fn acceleration(&self, compiled: &CompiledEffect) -> f32 {
        let scale =
            self.birth_scale * self.travel.as_ref().map_or(1.0, |travel| travel.home.scale.abs());
        self.params(compiled).top_acceleration * scale
    }

    /// Widens a box around its particles by where their ribbon or their beams end.
    fn with_ends(&self, effect: &Effect, bounds: Aabb3d) -> Aabb3d {
        let head = self
            .ribbon_end
            .as_ref()
            .map(|end| self.shown().origin + self.shown().axes * Vec3A::from(end.position));
        let end = head.or(effect.look.beam().and(self.placing.aim).map(Vec3A::from));
        end.map_or(bounds, |end| bounds.merge(&Aabb3d { min: end, max: end }))
    }

    /// The motion from where its bounds are kept to where it is drawn.
    fn drawn_motion(&self) -> Option<Carry> {
        self.travel.as_ref().and_then(|travel| Carry::between(&travel.home, &travel.shown))
    }

    /// The box by which it takes its place in depth.
    pub fn core(&self, effect: &Effect) -> Option<Aabb3d> {
        let known = self.bounds.last_known()?;
        let mut core = self.drawn_motion().map_or(known, |carry| carry.bounds(known));
        core = self.with_ends(effect, core);
        let (z, is_emitter) =
            (self.placing.position.z, matches!(self.placing.owner, Owner::Emitter(_)));
        if effect.planar.is_some() && is_emitter && z.is_finite() {
            (core.min.z, core.max.z) = (z, z);
        }
        Some(core)
    }

    /// A box around all that is drawn of it at the swarm's time `time`.
    pub fn drawn_bounds(&mut self, compiled: &CompiledEffect, time: f64) -> Option<Aabb3d> {
        let moving = self
            .bounds
            .drawn(compiled, time, self.acceleration(compiled))?
            .moved(self.drawn_motion());
        let size = self.placing.style.size * self.params(compiled).size * self.birth_size;
        let beam = compiled.effect.look.beam().map_or(0.0, |beam| {
            1.5 * beam.amplitude + if self.placing.aim.is_some() { 0.0 } else { beam.length }
        });
        let reach = (compiled.body_radius * size + beam) * self.birth_scale * self.frame_scale();
        Some(padded(
            self.with_ends(&compiled.effect, moving.bounds),
            Vec3A::splat(reach + compiled.stretch * moving.speed),
        ))
    }

    /// Where its particles can be from some version on, up to the swarm's time `time`.
    pub(super) fn swept_bounds(
        &self,
        compiled: &CompiledEffect,
        version: u64,
        time: f64,
    ) -> Option<MovingBounds> {
        let at_home = self.bounds.at(compiled, time, self.acceleration(compiled))?;
        let Some(travel) = &self.travel else {
            return Some(at_home);
        };
        let stops = travel
            .frames_from(version)
            .map(|frame| at_home.moved(Carry::between(&travel.home, frame)));
        stops.reduce(MovingBounds::merge)
    }

    /// Allows for births within `bounds`, which are in the world if `is_in_world`, and otherwise within its frame.
    pub(super) fn add_births(
        &mut self,
        compiled: &CompiledEffect,
        version: u64,
        new: NewParticles,
        bounds: Option<MovingBounds>,
        is_in_world: bool,
    ) {
        let carry = self.travel.as_ref().and_then(|travel| {
            Carry::between(if is_in_world { &travel.shown } else { &Frame::WORLD }, &travel.home)
        });
        let mut bounds = bounds.map(|bounds| bounds.moved(carry));
        if compiled.effect.has_neighbour_forces() {
            // The newborn are taken to gain the speed that older ones have.
            match (self.bounds.measured_speed(), &mut bounds) {
                (Some(speed), Some(bounds)) => bounds.speed += speed,
                _ => self.bounds.invalidate(version),
            }
        }
        self.bounds.add_births(version, new, bounds);
    }

    fn measure(&mut self, version: u64, time: f64, tally: &Tally) {
        let carry = self.travel.as_mut().and_then(|travel| {
            self.bounds.move_by(travel.move_home_to(version));
            Carry::between(travel.frame_in(version), &travel.home)
        });
        self.bounds.measure(version, time, tally, carry);
    }

    fn record(&self, compiled: &CompiledEffect) -> InstanceRecord {
        let (InstanceStyle { tint, size }, params) = (self.placing.style, self.params(compiled));
        InstanceRecord {
            tint: tint * params.tint,
            size: if self.is_hidden { 0.0 } else { size * params.size },
            activity: self.activity.id(),
            lifetime: params.driven.lifetime,
            padding: 0,
        }
    }
}

#[derive(Default)]
pub(crate) struct Instances {
    /// By index. The last is never `None`.
    all: SmallVec<[Option<Instance>; 1]>,
    by_owner: HashMap<Owner, u32>,
    free: BTreeSet<u32>,
    bursts: u32,
    made: u64,
    /// The index that was last looked up. Emitters take their turns in about the order of their instances.
    last_found: u32,
    /// How often they were numbered anew. A tally from before that is of no use.
    pub numbering: u32,
    /// The id of the compiled effect that their parameters are for.
    effect: Option<u64>,
    /// See [`emitters`](Self::emitters).
    emitters: OnceLock<Arc<[Option<Entity>]>>,
}

impl Instances {
    /// All indices are below this.
    pub fn end(&self) -> u32 {
        self.all.len() as u32
    }

    pub fn len(&self) -> u32 {
        self.by_owner.len() as u32
    }

    /// Each instance with its index.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &Instance)> {
        (0..).zip(&self.all).filter_map(|(index, instance)| Some((index, instance.as_ref()?)))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (u32, &mut Instance)> {
        (0..).zip(&mut self.all).filter_map(|(index, instance)| Some((index, instance.as_mut()?)))
    }

    /// The [source](Placing::source) of each index.
    pub fn emitters(&self) -> Arc<[Option<Entity>]> {
        self.emitters
            .get_or_init(|| {
                self.all.iter().map(|instance| instance.as_ref()?.placing.source).collect()
            })
            .clone()
    }

    pub fn index_of(&self, owner: Owner) -> Option<u32> {
        match &self.all[..] {
            [Some(only)] => (only.placing.owner == owner).then_some(0),
            _ => self.by_owner.get(&owner).copied(),
        }
    }

    /// As [`index_of`](Self::index_of), and quicker for owners that come in order.
    fn find(&mut self, owner: Owner) -> Option<u32> {
        let next = self.last_found + 1;
        let is_next =
            matches!(self.all.get(next as usize), Some(Some(own)) if own.placing.owner == owner);
        self.last_found = if is_next { next } else { self.index_of(owner)? };
        Some(self.last_found)
    }

    /// The instance for some births, with its index. It is made if its owner has none.
    pub(super) fn for_births(&mut self, mut placing: Placing) -> (u32, &mut Instance) {
        let known = self.find(placing.owner);
        let is_burst = matches!(placing.owner, Owner::Burst(_));
        let most = if placing.is_distinct { MOST_DISTINCT_BURSTS } else { MOST_BURSTS };
        if known.is_none() && is_burst && self.bursts >= most {
            (placing.owner, placing.source) = (Owner::Crowd, None);
            return self.for_births(placing);
        }
        let index = known.unwrap_or_else(|| {
            let index = self.free.pop_first().unwrap_or(self.end());
            self.all.resize_with(self.all.len().max(index as usize + 1), || None);
            self.by_owner.insert(placing.owner, index);
            self.bursts += u32::from(is_burst);
            self.made += 1;
            self.emitters.take();
            index
        });
        let new = || Instance {
            placing,
            order: self.made,
            activity: Activity::Awake,
            bounds: default(),
            params: None,
            ribbon_end: None,
            travel: None,
            is_hidden: false,
            birth_size: 1.0,
            birth_scale: 1.0,
        };
        (index, self.all[index as usize].get_or_insert_with(new))
    }

    pub(super) fn get_mut(&mut self, owner: Owner) -> Option<&mut Instance> {
        self.find(owner).and_then(|index| self.all[index as usize].as_mut())
    }

    /// Works out their parameters anew if the effect has changed, and lets go of the ends of their ribbons.
    pub(super) fn begin_frame(&mut self, compiled: &CompiledEffect) {
        if self.effect.replace(compiled.id) != Some(compiled.id)
            || compiled.effect.look.ribbon().is_some()
        {
            for (_, instance) in self.iter_mut() {
                instance.take_params(compiled, instance.params.clone().as_ref());
                instance.ribbon_end = None;
            }
        }
    }

    /// Brings an emitter's instance up to date, if it has one.
    pub(super) fn update(&mut self, compiled: &CompiledEffect, emitter: &ActiveEmitter) {
        let placing = emitter.placing(&compiled.effect);
        if let Some(instance) = self.get_mut(placing.owner) {
            instance.take_params(compiled, emitter.state.params.as_ref());
            instance.ribbon_end = emitter.ribbon_end(&compiled.effect).map(Box::new);
            let position = if placing.position.is_finite() {
                placing.position
            } else {
                instance.placing.position
            };
            instance.placing = Placing { position, ..placing };
        }
    }

    /// Whether an owner may have living particles.
    pub fn may_have_particles(&self, owner: Owner) -> bool {
        let instance = self.index_of(owner).and_then(|index| self.all[index as usize].as_ref());
        instance.is_some_and(|instance| instance.bounds.most_alive() > 0)
    }

    /// Takes in the tallies of some version of the particles, by index.
    pub fn measure(&mut self, version: u64, time: f64, tallies: impl Iterator<Item = Tally>) {
        for (instance, tally) in self.all.iter_mut().zip(tallies) {
            instance.iter_mut().for_each(|instance| instance.measure(version, time, &tally));
        }
    }

    /// Says that in this version any particle may go anywhere.
    pub fn invalidate_bounds(&mut self, version: u64) {
        self.iter_mut().for_each(|(_, instance)| instance.bounds.invalidate(version));
    }

    /// Frees the instances that have no particles. If that leaves many gaps it closes them, and returns the new
    /// index for each old one.
    pub fn free_empty(&mut self) -> Option<Vec<u32>> {
        for (index, slot) in (0..).zip(&mut self.all) {
            if let Some(Instance { placing, .. }) =
                slot.take_if(|instance| instance.bounds.most_alive() == 0)
            {
                self.by_owner.remove(&placing.owner);
                self.bursts -= u32::from(matches!(placing.owner, Owner::Burst(_)));
                self.free.insert(index);
            }
        }
        while matches!(self.all.last(), Some(None)) {
            self.all.pop();
            self.free.pop_last();
        }
        let new_indices =
            (self.free.len() > self.by_owner.len() + MOST_SPARE_INDICES).then(|| self.renumber());
        if self.all.capacity() > 4 * self.all.len() + MOST_SPARE_INDICES {
            self.all.shrink_to_fit();
            self.by_owner.shrink_to_fit();
        }
        new_indices
    }

    /// Replaces all instances with these, by index. Tallies that are on their way are then of no use.
    pub(super) fn replace(&mut self, all: impl Iterator<Item = Option<Instance>>) {
        *self = Self { all: all.collect(), numbering: self.numbering + 1, ..default() };
        for (index, instance) in (0..).zip(&self.all) {
            let Some(Instance { placing, order, .. }) = instance else {
                self.free.insert(index);
                continue;
            };
            self.by_owner.insert(placing.owner, index);
            self.bursts += u32::from(matches!(placing.owner, Owner::Burst(_)));
            self.made = self.made.max(*order);
        }
    }

    pub(super) fn by_index(&self) -> &[Option<Instance>] {
        &self.all
    }

    /// Moves them with the world's origin, and returns for each index whether it has a frame that its particles move with.
    pub fn shift(&mut self, offset: Vec3, version: u64) -> Vec<u32> {
        self.numbering += 1;
        for (_, Instance { placing, bounds, travel, .. }) in self.iter_mut() {
            placing.position += Vec3A::from(offset);
            placing.aim.iter_mut().for_each(|aim| *aim += offset);
            bounds.move_by(Some(Carry::by(offset)));
            bounds.invalidate(version);
            travel.iter_mut().for_each(|travel| travel.shift(offset));
        }
        self.all
            .iter()
            .map(|own| own.as_ref().is_some_and(|own| own.travel.is_some()).into())
            .chain([0])
            .collect()
    }

    fn renumber(&mut self) -> Vec<u32> {
        let before = |count: &mut u32, slot: &Option<_>| {
            Some(std::mem::replace(count, *count + u32::from(slot.is_some())))
        };
        let new_indices: Vec<_> = self.all.iter().scan(0, before).collect();
        self.all.retain(|slot| slot.is_some());
        self.by_owner.values_mut().for_each(|index| *index = new_indices[*index as usize]);
        self.free.clear();
        self.numbering += 1;
        self.emitters.take();
        new_indices
    }

    /// Whether their records would change nothing about their particles.
    pub(super) fn are_plain(&self, compiled: &CompiledEffect) -> bool {
        self.iter().all(|(_, instance)| {
            instance.placing.style == InstanceStyle::PLAIN
                && instance.activity == Activity::Awake
                && !instance.is_hidden
                && instance.params(compiled).looks_plain()
        })
    }

    /// Appends a record for each index to `entries`, and returns the entry of the first.
    fn write_each<R: Record>(
        &mut self,
        entries: &mut Vec<UVec4>,
        mut record: impl FnMut(&mut Instance) -> R,
    ) -> u32 {
        let first = entries.len() as u32;
        for instance in &mut self.all {
            instance.as_mut().map_or(R::zeroed(), &mut record).append_to(entries);
        }
        first
    }

    pub(super) fn write(&mut self, compiled: &CompiledEffect, entries: &mut Vec<UVec4>) -> u32 {
        self.write_each(entries, |instance| instance.record(compiled))
    }

    pub(super) fn write_strip_ends(&mut self, effect: &Effect, entries: &mut Vec<UVec4>) -> u32 {
        self.write_each(entries, |instance| {
            let aim = effect.look.beam().and(instance.placing.aim).map(|position| StripEnd {
                position,
                strand: 0,
                ..StripEnd::NONE
            });
            instance.ribbon_end.as_deref().copied().or(aim).unwrap_or(StripEnd::NONE)
        })
    }

    /// What the parameters come to for each index, or nothing if the defaults do for all.
    fn own_params<'a>(
        &'a self,
        compiled: &'a CompiledEffect,
    ) -> impl Iterator<Item = &'a InstanceParams> {
        let differ = !compiled.effect.parameters.is_empty()
            && self.iter().any(|(_, own)| own.params.is_some());
        let all = self.all.iter().take_while(move |_| differ);
        all.map(|instance| {
            instance.as_ref().map_or(&*compiled.defaults, |own| own.params(compiled))
        })
    }

    /// Appends a block of parameters for each index if they need those, and returns the entry of the first.
    pub(super) fn write_blocks(
        &self,
        compiled: &CompiledEffect,
        entries: &mut Vec<UVec4>,
    ) -> Option<u32> {
        let first = entries.len();
        self.own_params(compiled).for_each(|params| entries.extend_from_slice(&params.block));
        (entries.len() > first).then_some(first as u32)
    }

    /// The twin for each index, or none if that of the effect does for all.
    pub(super) fn twins(&self, compiled: &CompiledEffect) -> Vec<Arc<dyn Twin>> {
        self.own_params(compiled).map_while(|params| params.twin.clone()).collect()
    }

    /// Takes in where the emitters of instances in local space are shown in this frame, and whether they are.
    /// `note` takes in the rest.
    pub(super) fn look_at(
        &mut self,
        leaders: &Leaders,
        mut note: impl FnMut(&mut Travel, &Leader),
    ) {
        for (_, instance) in self.iter_mut() {
            if let Some((leader, travel)) =
                leaders.get(&instance.placing.owner).zip(instance.travel.as_mut())
                && !leader.is_gone
            {
                note(travel, leader);
                (travel.shown, instance.is_hidden) =
                    (leader.shown.unwrap_or(travel.shown), leader.is_hidden);
            }
        }
    }

    /// Writes the frames of a pass that makes `version`. With no `step`, they stay as they are.
    pub(super) fn write_frames(
        &mut self,
        entries: &mut Vec<UVec4>,
        leaders: Option<&Leaders>,
        version: u64,
        step: Option<PlannedStep>,
    ) -> u32 {
        self.write_each(entries, |Instance { travel, placing, activity, .. }| {
            let Some(travel) = travel else {
                return Frame::WORLD.record(&Frame::WORLD);
            };
            let leader = leaders.and_then(|all| all.get(&placing.owner)).filter(|own| !own.is_gone);
            let frame = match step {
                Some(step) => leader
                    .and_then(|leader| leader.at(Some(step.end)))
                    .unwrap_or_else(|| travel.coast(step.seconds() as f32)),
                None => *travel.followed(),
            };
            let mut record = frame.record(travel.followed());
            if travel.has_jumped && record.motion == FrameMotion::Moved.id() {
                record.motion = FrameMotion::Jumped.id();
            }
            if *activity == Activity::Awake && step.is_some() {
                travel.follow(version, frame);
                travel.has_jumped = false;
            }
            record
        })
    }

    /// Writes the frames that they are drawn in. For motion vectors, those of the frame before may follow.
    pub(super) fn write_shown_frames(
        &mut self,
        entries: &mut Vec<UVec4>,
        has_motion_vectors: bool,
    ) -> u32 {
        let first = self.write_each(entries, |instance| {
            instance
                .shown()
                .record(instance.travel.as_ref().map_or(&Frame::WORLD, |travel| travel.followed()))
        });
        if has_motion_vectors {
            self.write_each(entries, |instance| match &mut instance.travel {
                Some(travel) => {
                    std::mem::replace(&mut travel.last_shown, travel.shown).record(&travel.shown)
                }
                None => Frame::WORLD.record(&Frame::WORLD),
            });
        }
        first
    }
}
