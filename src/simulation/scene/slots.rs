//! The colliders of the scene. Each keeps a slot for as long as it exists, so that stuck particles can find it.
//!
//! Work is done only for those that change. A collider is *awake* while its poses are followed, and *moving* while its
//! records are written for each step.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    platform::collections::HashMap,
    prelude::*,
};

use super::{layout::SceneLayout, saved::SavedPart};
use crate::{
    gpu::record::Record,
    maths::{Placement, Stretch},
    setting::check::{SettingError, require},
    simulation::{
        colliders::{
            built::{BuiltShape, ShapeMotion},
            collider::ParticleCollider,
            record::ColliderRecord,
            shape_data::DataLayout,
        },
        data::{NONE, bvh::BvhNode},
        feedback::step_feedback::HitListener,
        time::pose_history::{Arrival, FrameTiming, PoseHistory},
    },
};

/// One entity can have both a collider and a consuming sensor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ColliderKey {
    pub entity: Entity,
    pub is_sensor: bool,
}

/// Where a collider is at one moment.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stance {
    pub pose: Isometry3d,
    pub stretch: Stretch,
}

impl Stance {
    pub fn motion_to(self, end: Self) -> ShapeMotion {
        ShapeMotion { poses: [self.pose, end.pose], stretches: [self.stretch, end.stretch] }
    }
}

#[derive(Default)]
pub(super) struct ColliderSlot {
    pub placed: Option<PlacedCollider>,
    /// It goes up when the slot gets a new collider or that is teleported, which lets stuck particles go.
    pub uses: u32,
}

pub(super) struct PlacedCollider {
    pub key: ColliderKey,
    pub layers: u32,
    pub shape: BuiltShape,
    /// What that was built from. There is none until its first shape is built.
    pub source: Option<ParticleCollider>,
    /// The listener for its hits. A consuming sensor always has one.
    pub listener: Option<HitListener>,
    /// The index of that listener in [`Slots::listeners`], or `NONE`.
    pub listener_index: u32,
    /// Its entity's transform, and whether that has jumped there in this round.
    pub placement: Placement,
    pub stretch: Stretch,
    pub is_teleported: bool,
    pub poses: PoseHistory,
    /// Where it was when the latest step began.
    pub step_start: Stance,
    /// Its stretch when that step ended. There is none if it has no past to grow from.
    pub stepped_stretch: Option<Stretch>,
    /// Where it was before it last became a moving one, and the step in which it last moved.
    pub rest: Stance,
    pub last_motion: Option<u64>,
    /// The entries of its records, unless it is a moving one.
    pub still_records: Option<Range<u32>>,
}

impl PlacedCollider {
    /// Where the latest step has left it.
    pub fn stepped(&self) -> Stance {
        Stance {
            pose: self.poses.last_step(),
            stretch: self.stepped_stretch.unwrap_or(self.stretch),
        }
    }

    /// Where the game has it.
    pub fn shown(&self) -> Stance {
        Stance { pose: self.poses.shown, stretch: self.stretch }
    }

    /// A box around it where the game has it, if it has any parts.
    pub fn bounds(&self) -> Option<Aabb3d> {
        let parts = self.shape.pack(self.shown().motion_to(self.shown()), |_| 0);
        parts.map(|(_, bounds)| bounds).reduce(|one, other| one.merge(&other))
    }

    /// Whether it stays in one place in all steps of this round, and was there in the step before.
    pub fn stays(&self) -> bool {
        let shown = self.shown();
        self.poses.path.is_still()
            && self.poses.path.at(1.0) == shown.pose
            && self.stepped() == shown
            && self.step_start == shown
    }
}

/// The entries of a shape's records, with two nodes of the tree for each part and one entry for the table of slots.
fn entries_of(shape: &BuiltShape) -> u64 {
    let each = u64::from(ColliderRecord::ENTRIES + 2 * BvhNode::ENTRIES);
    each * (shape.part_count() as u64 + u64::from(!shape.is_simple())) + 1
}

#[derive(Default)]
pub(super) struct Slots {
    pub all: Vec<ColliderSlot>,
    index_of: HashMap<ColliderKey, usize>,
    vacant: BTreeSet<usize>,
    awake: BTreeSet<usize>,
    pub moving: BTreeSet<usize>,
    /// The listeners of all colliders, and the slot of each.
    pub listeners: Vec<HitListener>,
    pub listener_slots: Vec<usize>,
    pub data: DataLayout,
    /// The most entries that all records take, and the most that these and the data may.
    pub record_entries: u64,
    pub most_entries: u64,
    pub layout: SceneLayout,
    /// The steps so far.
    pub steps: u64,
    /// Those that are not awake, as they were last saved.
    pub saved_sleepers: Option<Arc<[SavedPart]>>,
}

impl Slots {
    pub fn len(&self) -> usize {
        self.index_of.len()
    }

    pub fn find(&self, key: ColliderKey) -> Option<usize> {
        self.index_of.get(&key).copied()
    }

    /// # Panics
    /// If the slot is vacant.
    pub fn get(&self, slot: usize) -> &PlacedCollider {
        self.all[slot].placed.as_ref().expect("the slot is in use")
    }

    pub fn get_mut(&mut self, slot: usize) -> &mut PlacedCollider {
        self.all[slot].placed.as_mut().expect("the slot is in use")
    }

    pub fn awake(&self) -> impl Iterator<Item = usize> {
        self.awake.iter().copied()
    }

    pub fn sleeping(&self) -> impl Iterator<Item = usize> {
        (0..self.all.len()).filter(|&slot| self.all[slot].placed.is_some() && !self.is_awake(slot))
    }

    pub fn is_awake(&self, slot: usize) -> bool {
        self.awake.contains(&slot)
    }

    pub fn wake(&mut self, slot: usize) {
        if self.awake.insert(slot) {
            self.saved_sleepers = None;
        }
    }

    /// The slot of a collider. A new one has no shape or place yet.
    pub fn find_or_add(&mut self, key: ColliderKey) -> usize {
        if let Some(slot) = self.find(key) {
            return slot;
        }
        let slot = self.vacant.pop_first().unwrap_or_else(|| {
            self.all.push(default());
            self.all.len() - 1
        });
        let rest = Stance { pose: Isometry3d::IDENTITY, stretch: Stretch::NONE };
        let placed = PlacedCollider {
            key,
            layers: 0,
            shape: default(),
            source: None,
            listener: None,
            listener_index: NONE,
            placement: Placement::IDENTITY,
            stretch: Stretch::NONE,
            is_teleported: false,
            poses: default(),
            step_start: rest,
            stepped_stretch: None,
            rest,
            last_motion: None,
            still_records: None,
        };
        self.record_entries += entries_of(&placed.shape);
        self.all[slot] =
            ColliderSlot { placed: Some(placed), uses: self.all[slot].uses.wrapping_add(1) };
        self.index_of.insert(key, slot);
        self.awake.insert(slot);
        self.moving.insert(slot);
        slot
    }

    pub fn remove(&mut self, key: ColliderKey) {
        let Some(slot) = self.index_of.remove(&key) else {
            return;
        };
        self.set_listener(slot, None);
        self.replace_shape(slot, default());
        self.record_entries -= entries_of(&default());
        self.layout.point_slot_at(slot, 0);
        self.moving.remove(&slot);
        if !self.awake.remove(&slot) {
            self.saved_sleepers = None;
        }
        self.all[slot].placed = None;
        self.vacant.insert(slot);
    }

    /// The keys of all colliders.
    pub fn keys(&self) -> impl Iterator<Item = ColliderKey> {
        self.all.iter().filter_map(|slot| Some(slot.placed.as_ref()?.key))
    }

    /// Makes it a moving one, so that its records are written anew.
    pub fn unsettle(&mut self, slot: usize) {
        if let Some(records) = self.get_mut(slot).still_records.take() {
            self.layout.strike_out(records);
            self.moving.insert(slot);
        }
    }

    pub fn set_uses(&mut self, slot: usize, uses: u32) {
        if std::mem::replace(&mut self.all[slot].uses, uses) != uses {
            self.unsettle(slot);
            self.wake(slot);
        }
    }

    pub fn set_listener(&mut self, slot: usize, listener: Option<HitListener>) {
        let placed = self.get_mut(slot);
        let (old, index) =
            (std::mem::replace(&mut placed.listener, listener), placed.listener_index as usize);
        match (old, listener) {
            (None, None) => {}
            (Some(_), Some(new)) => self.listeners[index] = new,
            (None, Some(new)) => {
                self.get_mut(slot).listener_index = self.listeners.len() as u32;
                self.listeners.push(new);
                self.listener_slots.push(slot);
            }
            (Some(_), None) => {
                placed.listener_index = NONE;
                self.listeners.swap_remove(index);
                self.listener_slots.swap_remove(index);
                if let Some(&other) = self.listener_slots.get(index) {
                    self.get_mut(other).listener_index = index as u32;
                    self.unsettle(other);
                }
            }
        }
        if old.map(|own| own.wishes()) != listener.map(|own| own.wishes()) {
            self.unsettle(slot);
        }
    }

    /// Fails if the shape does not fit in what the others leave of the buffer on the GPU.
    pub fn set_shape(&mut self, slot: usize, shape: BuiltShape) -> Result<(), SettingError> {
        self.replace_shape(slot, default());
        let entries = entries_of(&shape) + self.data.lacks(shape.data());
        require(
            self.record_entries + u64::from(self.data.used) + entries <= self.most_entries,
            "the size in bytes of `ParticleCollider`",
            entries * size_of::<UVec4>() as u64,
            "within what the others leave of the device's largest buffer; use fewer or coarser meshes and heightfields",
        )?;
        self.replace_shape(slot, shape);
        Ok(())
    }

    fn replace_shape(&mut self, slot: usize, shape: BuiltShape) {
        self.unsettle(slot);
        shape.data().for_each(|data| self.data.add_user(&data));
        self.record_entries += entries_of(&shape);
        let old = std::mem::replace(&mut self.get_mut(slot).shape, shape);
        old.data().for_each(|data| self.data.remove_user(&data));
        self.record_entries -= entries_of(&old);
    }

    /// Lets those sleep that another round would not change. Call it before any is woken for this one.
    pub fn let_sleep(&mut self) {
        let count = self.awake.len();
        self.awake.retain(|&slot| {
            self.all[slot]
                .placed
                .as_ref()
                .is_some_and(|own| !(own.poses.is_at_rest() && own.stays()))
        });
        self.saved_sleepers.take_if(|_| self.awake.len() != count);
    }

    /// Follows those that are awake into this round, and frees the data that none uses.
    pub fn begin_round(&mut self, timing: &FrameTiming) {
        for slot in self.awake().collect::<Vec<_>>() {
            let own = self.get_mut(slot);
            let is_teleported = std::mem::take(&mut own.is_teleported);
            own.poses.begin_frame(
                own.key.entity,
                own.placement,
                Arrival::teleported_if(is_teleported),
                timing,
            );
            let has_no_past = is_teleported || own.stepped_stretch.is_none();
            if has_no_past || own.poses.has_jumped {
                own.stepped_stretch = Some(own.stretch);
            }
            own.step_start = own.stepped();
            let has_left = !own.stays() || own.shown() != own.rest;
            if has_no_past {
                own.rest = own.step_start;
            }
            if has_left {
                self.unsettle(slot);
            }
        }
        let DataLayout { end, used, .. } = self.data;
        if end - used > used
            || (end > used && u64::from(end) + self.record_entries > self.most_entries)
        {
            self.data.compact();
        }
    }

    /// Moves them through a step of the clock that ends `end` of the way through the frame.
    pub fn advance(&mut self, end: f32) {
        self.steps += 1;
        for &slot in &self.awake {
            if let Some(own) = &mut self.all[slot].placed {
                own.step_start = own.stepped();
                own.poses.step(end);
                own.stepped_stretch = Some(own.stretch);
                if own.step_start != own.stepped() {
                    own.last_motion = Some(self.steps);
                }
            }
        }
    }

    /// Moves all poses with the world's origin.
    pub fn shift(&mut self, offset: Vec3) {
        for slot in 0..self.all.len() {
            if let Some(own) = &mut self.all[slot].placed {
                own.poses.shift(offset);
                own.placement.pose.translation += Vec3A::from(offset);
                [&mut own.rest, &mut own.step_start]
                    .into_iter()
                    .for_each(|own| own.pose.translation += Vec3A::from(offset));
                self.wake(slot);
                self.unsettle(slot);
            }
        }
    }
}
