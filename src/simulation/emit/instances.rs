//! The instances of a swarm: one for each emitter and burst that may have particles in it. A particle holds the
//! index of its instance.

use std::collections::BTreeSet;

use bevy::{math::bounding::Aabb3d, platform::collections::HashMap, prelude::*};
use smallvec::SmallVec;

use super::{
    bounds::{InstanceBounds, MovingBounds, NewParticles, moved},
    emitter::next_order,
    travel::Travel,
};
use crate::{
    effect::{Effect, emission::Space},
    gpu::record::{GpuEnum, Record},
    simulation::{
        compiled::effect::CompiledEffect,
        data::{
            instance::{Activity, InstanceRecord},
            tally::Tally,
        },
    },
};

/// With this many live bursts in a swarm, further ones share one instance.
const MOST_BURSTS: u32 = 4096;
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
#[derive(Clone, Copy, PartialEq)]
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
    pub pose: Isometry3d,
    /// What its particles are drawn with, whenever they were born.
    pub style: InstanceStyle,
    pub sort_bias: f32,
}

pub(crate) struct Instance {
    pub placing: Placing,
    /// Instances that were made earlier have lower numbers.
    pub order: u64,
    pub activity: Activity,
    pub bounds: InstanceBounds,
    travel: Travel,
    /// The most that a burst has scaled its particles by at their birth, and at least 1.
    pub(super) birth_size: f32,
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

    fn has_moved(&self) -> bool {
        self.placing.pose != self.travel.followed()
    }

    /// Whether all its particles are within its bounds.
    pub fn has_certain_bounds(&self, compiled: &CompiledEffect) -> bool {
        self.bounds.is_certain() && !compiled.is_unbounded
    }

    /// Takes a new pose in world space. If the effect becomes local, its particles follow from there.
    pub(super) fn leave_particles_for(&mut self, pose: Isometry3d) {
        self.bounds.move_by(self.travel.out_to(self.travel.followed()));
        (self.placing.pose, self.travel) = (pose, Travel::new(pose));
    }

    /// The pose that its particles are drawn at. In local space they keep up with their emitter between steps too.
    fn drawn_pose(&self, is_local: bool) -> Isometry3d {
        if is_local { self.placing.pose } else { self.travel.followed() }
    }

    /// The motion from where its bounds are kept to where it is drawn.
    fn drawn_motion(&self, effect: &Effect) -> Option<Isometry3d> {
        self.travel.out_to(self.drawn_pose(effect.space == Space::Local))
    }

    /// The box by which it takes its place in depth.
    pub fn core(&self, effect: &Effect) -> Option<Aabb3d> {
        let mut core = moved(self.bounds.last_known()?, self.drawn_motion(effect));
        let (z, is_emitter) =
            (self.placing.pose.translation.z, matches!(self.placing.owner, Owner::Emitter(_)));
        if effect.planar.is_some() && is_emitter && z.is_finite() {
            (core.min.z, core.max.z) = (z, z);
        }
        Some(core)
    }

    /// A box around all that is drawn of it at the swarm's time `time`.
    pub fn drawn_bounds(&mut self, compiled: &CompiledEffect, time: f64) -> Option<Aabb3d> {
        let bounds =
            self.bounds.drawn(compiled, time, self.placing.style.size * self.birth_size)?;
        Some(moved(bounds, self.drawn_motion(&compiled.effect)))
    }

    /// Where its particles can be from some version on, up to the swarm's time `time`.
    pub(super) fn swept_bounds(
        &self,
        compiled: &CompiledEffect,
        version: u64,
        time: f64,
    ) -> Option<MovingBounds> {
        let at_home = self.bounds.at(compiled, time)?;
        let stops =
            self.travel.poses_from(version).map(|pose| at_home.moved(self.travel.out_to(pose)));
        stops.reduce(MovingBounds::merge)
    }

    pub(super) fn add_births(
        &mut self,
        compiled: &CompiledEffect,
        version: u64,
        new: NewParticles,
        bounds: Option<MovingBounds>,
    ) {
        let motion = self.travel.home_from(self.drawn_pose(compiled.effect.space == Space::Local));
        let mut bounds = bounds.map(|bounds| bounds.moved(motion));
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
        self.bounds.move_by(self.travel.move_home_to(version));
        let motion = self.travel.home_from(self.travel.pose_in(version));
        self.bounds.measure(version, time, tally, motion);
    }

    fn record(&self, is_local: bool) -> InstanceRecord {
        let (style, pose, followed) =
            (self.placing.style, self.drawn_pose(is_local), self.travel.followed());
        let rotation = if pose.rotation == followed.rotation {
            Quat::IDENTITY
        } else {
            (pose.rotation * followed.rotation.inverse()).normalize()
        };
        InstanceRecord {
            tint: style.tint,
            rotation,
            pivot: followed.translation.into(),
            size: style.size,
            translation: (pose.translation - followed.translation).into(),
            activity: self.activity.id(),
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
        if known.is_none() && is_burst && self.bursts >= MOST_BURSTS {
            placing.owner = Owner::Crowd;
            return self.for_births(placing);
        }
        let index = known.unwrap_or_else(|| {
            let index = self.free.pop_first().unwrap_or(self.end());
            self.all.resize_with(self.all.len().max(index as usize + 1), || None);
            self.by_owner.insert(placing.owner, index);
            self.bursts += u32::from(is_burst);
            self.made += 1;
            index
        });
        let new = || Instance {
            placing,
            order: self.made,
            activity: Activity::Awake,
            bounds: default(),
            travel: Travel::new(placing.pose),
            birth_size: 1.0,
        };
        (index, self.all[index as usize].get_or_insert_with(new))
    }

    pub(super) fn get_mut(&mut self, owner: Owner) -> Option<&mut Instance> {
        self.find(owner).and_then(|index| self.all[index as usize].as_mut())
    }

    /// Brings an emitter's instance up to date, if it has one.
    pub(super) fn update(&mut self, placing: Placing, is_local: bool) {
        if let Some(instance) = self.get_mut(placing.owner) {
            let pose = if placing.pose.translation.is_finite() {
                placing.pose
            } else {
                instance.placing.pose
            };
            instance.placing = Placing { pose, ..placing };
            if !is_local {
                instance.leave_particles_for(pose);
            }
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

    fn renumber(&mut self) -> Vec<u32> {
        let before = |count: &mut u32, slot: &Option<_>| {
            Some(std::mem::replace(count, *count + u32::from(slot.is_some())))
        };
        let new_indices: Vec<_> = self.all.iter().scan(0, before).collect();
        self.all.retain(|slot| slot.is_some());
        self.by_owner.values_mut().for_each(|index| *index = new_indices[*index as usize]);
        self.free.clear();
        self.numbering += 1;
        new_indices
    }

    /// Whether their records would change nothing about their particles.
    pub(super) fn are_plain(&self, is_local: bool) -> bool {
        self.iter().all(|(_, instance)| {
            instance.placing.style == InstanceStyle::PLAIN
                && instance.activity == Activity::Awake
                && !(is_local && instance.has_moved())
        })
    }

    /// Appends a record for each index to `entries`, and returns the entry of the first. The records
    /// move particles only in local space.
    pub(super) fn write(&self, entries: &mut Vec<UVec4>, is_local: bool) -> u32 {
        let first = entries.len() as u32;
        for instance in &self.all {
            instance
                .as_ref()
                .map_or(bytemuck::Zeroable::zeroed(), |instance| instance.record(is_local))
                .append_to(entries);
        }
        first
    }

    /// If particles in local space must move in the step that makes `version`, appends the records by which they do,
    /// and returns the entry of the first.
    pub(super) fn follow_emitters(
        &mut self,
        version: u64,
        entries: &mut Vec<UVec4>,
    ) -> Option<u32> {
        let must_move =
            |instance: &Instance| instance.activity == Activity::Awake && instance.has_moved();
        let first = self
            .iter()
            .any(|(_, instance)| must_move(instance))
            .then(|| self.write(entries, true))?;
        for (_, instance) in self.iter_mut().filter(|(_, instance)| must_move(instance)) {
            instance.travel.follow(version, instance.placing.pose);
        }
        Some(first)
    }
}
