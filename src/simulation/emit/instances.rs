//! The instance that each emitter has in its swarm. Particles hold its index, so it lives until the emitter's
//! last particle has died.

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use crate::{gpu::record::Record, simulation::data::instance::InstanceRecord};

/// What an emitter or a burst multiplies the look of its particles by.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct InstanceStyle {
    pub tint: Vec4,
    pub size: f32,
}

impl InstanceStyle {
    pub const PLAIN: Self = Self { tint: Vec4::ONE, size: 1.0 };
}

#[derive(Clone)]
struct EmitterInstance {
    style: InstanceStyle,
    /// The emitter's pose now.
    pose: Isometry3d,
    /// The pose that its particles were last moved to, in local space.
    followed: Isometry3d,
    /// The version of the particles in which it last asked for births, unless none of those is left.
    last_birth: Option<u64>,
    /// The frame in which its emitter was last seen.
    seen: u64,
}

#[derive(Default)]
pub(crate) struct EmitterInstances {
    instances: Vec<EmitterInstance>,
    by_emitter: EntityHashMap<u32>,
    /// The index of the instance for bursts, points and the births of sub-emitters.
    shared: Option<u32>,
    /// The indices that can be reused.
    free: Vec<u32>,
    frame: u64,
    /// Whether something waits to learn which instances still have particles.
    pub wants_live_check: bool,
}

impl EmitterInstances {
    pub fn len(&self) -> usize {
        self.instances.len()
    }

    fn allocate(&mut self, style: InstanceStyle, pose: Isometry3d) -> u32 {
        let instance =
            EmitterInstance { style, followed: pose, pose, last_birth: None, seen: self.frame };
        match self.free.pop() {
            Some(index) => {
                self.instances[index as usize] = instance;
                index
            }
            None => {
                self.instances.push(instance);
                self.instances.len() as u32 - 1
            }
        }
    }

    /// The instance of particles that have no emitter. It is made on first use.
    pub fn shared(&mut self) -> u32 {
        let index = self
            .shared
            .unwrap_or_else(|| self.allocate(InstanceStyle::PLAIN, Isometry3d::IDENTITY));
        *self.shared.insert(index)
    }

    /// The instance for the births that an emitter asks for in this version of the particles.
    pub(super) fn for_births(
        &mut self,
        emitter: Entity,
        style: InstanceStyle,
        pose: Isometry3d,
        version: u64,
    ) -> u32 {
        let index =
            self.by_emitter.get(&emitter).copied().unwrap_or_else(|| self.allocate(style, pose));
        self.by_emitter.insert(emitter, index);
        self.instances[index as usize].last_birth = Some(version);
        index
    }

    pub(super) fn update(&mut self, emitter: Entity, style: InstanceStyle, pose: Isometry3d) {
        if let Some(&index) = self.by_emitter.get(&emitter) {
            let instance = &mut self.instances[index as usize];
            instance.style = style;
            instance.seen = self.frame;
            instance.pose = if pose.translation.is_finite() { pose } else { instance.pose };
        }
    }

    pub fn may_have_particles(&self, emitter: Entity) -> bool {
        let index = self.by_emitter.get(&emitter);
        index.is_some_and(|&index| self.instances[index as usize].last_birth.is_some())
    }

    /// Frees the empty instances of emitters that were not seen in this frame.
    pub fn end_frame(&mut self) {
        self.by_emitter.retain(|_, &mut index| {
            let instance = &self.instances[index as usize];
            let is_orphan = instance.seen != self.frame;
            let is_empty = instance.last_birth.is_none();
            self.wants_live_check |= is_orphan && !is_empty;
            self.free.extend((is_orphan && is_empty).then_some(index));
            !(is_orphan && is_empty)
        });
        self.frame += 1;
    }

    /// Takes in a word for each instance, which is 0 if it had no living particle in some version of the particles.
    pub fn note_live(&mut self, version: u64, is_live: &[u32]) {
        for (instance, _) in self.instances.iter_mut().zip(is_live).filter(|(_, word)| **word == 0)
        {
            instance.last_birth.take_if(|born| *born <= version);
        }
    }

    /// The most that an emitter scales its particles by, and at least 1.
    pub fn largest_size(&self) -> f32 {
        self.instances.iter().map(|instance| instance.style.size).fold(1.0, f32::max)
    }

    pub(super) fn are_plain(&self) -> bool {
        self.instances.iter().all(|instance| instance.style == InstanceStyle::PLAIN)
    }

    pub(super) fn have_moved(&self) -> bool {
        self.instances.iter().any(|instance| instance.pose != instance.followed)
    }

    /// Appends a record for each instance to `entries`, and returns the index of the first. The records
    /// move particles only in local space.
    pub(super) fn write(&self, entries: &mut Vec<UVec4>, is_local: bool) -> u32 {
        let first = entries.len() as u32;
        for EmitterInstance { style, followed, pose, .. } in &self.instances {
            let pose = if is_local { pose } else { followed };
            let rotation = if pose.rotation == followed.rotation {
                Quat::IDENTITY
            } else {
                (pose.rotation * followed.rotation.inverse()).normalize()
            };
            let record = InstanceRecord {
                tint: style.tint,
                rotation,
                pivot: followed.translation.into(),
                size: style.size,
                translation: (pose.translation - followed.translation).into(),
                padding: 0,
            };
            record.append_to(entries);
        }
        first
    }

    /// Notes that a step moves the particles as the records last written say.
    pub(super) fn mark_followed(&mut self) {
        self.instances.iter_mut().for_each(|instance| instance.followed = instance.pose);
    }
}
