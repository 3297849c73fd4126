//! The scene in one step, laid out as [`data::scene`](crate::simulation::data::scene) describes.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    decode::DecodedFields,
    depth::DepthSurface,
    flock_target::PlacedTarget,
    layout::RecordWriter,
    slots::{Slots, Stance},
    state::{PlacedField, Scene, SceneFeatures, SceneLayers},
    upload::SceneBuffer,
    work::SceneWork,
};
use crate::{
    effect::Effect,
    forces::images::{FieldImages, IMAGE_SLOTS, decoded::DecodedField},
    gpu::{context::Compute, error::ComputeError, record::Entries},
    maths::Placement,
    simulation::{
        colliders::{
            built::ShapeMotion,
            record::{ColliderRecord, SLOT_MASK},
            shape_data::PlacedData,
        },
        data::{bvh::BvhLeaf, scene::SceneIndex},
    },
};

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct DataVersion {
    /// How often the data has moved, and the entry after it.
    pub(super) compactions: u64,
    pub(super) end: u32,
}

#[derive(Clone, Default)]
pub(crate) struct SceneStep {
    pub index: SceneIndex,
    pub data: Arc<Vec<PlacedData>>,
    /// That of `data`, which is the same only if all of it is in the same place.
    pub data_version: DataVersion,
    /// The entries that follow the data.
    pub entries: Arc<Vec<UVec4>>,
    pub work: SceneWork,
    pub has_moving_colliders: bool,
    pub(super) buffer: Option<Result<SceneBuffer, ComputeError>>,
    is_held_up: bool,
    pub(super) depth: Option<DepthSurface>,
    decoded: Arc<DecodedFields>,
    layers: SceneLayers,
    targets: Vec<PlacedTarget>,
    images: FieldImages,
}

impl SceneStep {
    pub fn features_for(&self, layers: u32) -> SceneFeatures {
        self.layers.features_for(layers)
    }

    /// The positions of the flock targets on an effect's layers.
    pub fn targets_for(&self, effect: &Effect) -> impl Iterator<Item = Vec3> {
        let met = self.targets.iter().filter(|target| target.layers & effect.layers.0 != 0);
        met.map(|target| target.position)
    }

    pub fn has_depth(&self) -> bool {
        self.depth.is_some()
    }

    /// The records of colliders and fields, for the CPU.
    pub fn records(&self) -> Entries<'_> {
        Entries { first: self.index.first_slot, entries: &self.entries }
    }

    /// The record of the collider that has a tag, unless that is gone.
    pub fn collider_with_tag(&self, tag: u32) -> Option<ColliderRecord> {
        let slot = Some(tag & SLOT_MASK).filter(|&slot| slot < self.index.collider_slots)? as usize;
        let item = Some(self.entries[slot / 4][slot % 4]).filter(|&item| item != 0)?;
        Some(self.records().get::<ColliderRecord>(item)).filter(|own| own.tag == tag)
    }

    /// The image in each slot, for an effect whose own forces have the images `own`.
    pub(super) fn images_for<'a>(
        &'a self,
        own: &'a FieldImages,
    ) -> [Option<&'a Handle<Image>>; IMAGE_SLOTS] {
        // A slot that is only reserved holds a placeholder, which is no strong handle.
        let of_scene = |slot: usize| self.images.0[slot].as_ref().filter(|image| image.is_strong());
        std::array::from_fn(|slot| own.0[slot].as_ref().or(of_scene(slot)))
    }

    /// As [`images_for`](Self::images_for), for the CPU.
    pub fn decoded_fields<'a>(
        &'a self,
        own: &'a FieldImages,
    ) -> [Option<&'a DecodedField>; IMAGE_SLOTS] {
        self.images_for(own).map(|image| self.decoded.get(&image?.id())?.as_deref())
    }
}

/// Where each moving collider was at one time, with its slot and the uses of that, in the order of the slots.
#[derive(Clone)]
pub(crate) struct ColliderPoses(Arc<[((usize, u32), Stance)]>);

impl ColliderPoses {
    /// Moves them with the world's origin.
    pub fn shift(&mut self, offset: Vec3) {
        Arc::make_mut(&mut self.0)
            .iter_mut()
            .for_each(|(_, own)| own.pose.translation += Vec3A::from(offset));
    }
}

impl PartialEq for ColliderPoses {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The way of the colliders that a step covers. That of a step of the clock ends where the latest one has left them.
#[derive(Clone, PartialEq)]
pub(crate) enum ColliderSweep {
    /// They stand where the frame leaves them.
    None,
    LatestStep,
    /// That of several steps of the clock, for a swarm that takes one step for them.
    Since(ColliderPoses),
}

impl ColliderSweep {
    fn motion_of(&self, slot: usize, slots: &Slots) -> ShapeMotion {
        let own = slots.get(slot);
        match self {
            Self::None => ShapeMotion::rigid([own.poses.path.at(1.0); 2], own.stretch),
            Self::LatestStep => own.step_start.motion_to(own.stepped()),
            Self::Since(ColliderPoses(poses)) => {
                let found = poses.binary_search_by_key(&(slot, slots.all[slot].uses), |own| own.0);
                found.map_or(own.rest, |index| poses[index].1).motion_to(own.stepped())
            }
        }
    }
}

impl Scene {
    /// The scene with no colliders or fields, for work that moves nothing. `compute` is given if a swarm on
    /// the GPU has the general kernel, which needs a buffer to bind. Swarms that are held up get one of their own.
    pub fn empty_step(&mut self, compute: Option<&Compute>, is_held_up: bool) -> SceneStep {
        /// A scene of more entries than this stays on the GPU while all swarms are idle.
        const QUICK_TO_UPLOAD: u64 = 1 << 12;
        let is_kept = !is_held_up
            && self.slots.record_entries + u64::from(self.slots.data.used) > QUICK_TO_UPLOAD;
        let buffer = &mut self.buffers[usize::from(is_held_up)];
        let old = buffer.take().and_then(Result::ok);
        *buffer = match compute {
            Some(compute) => Some(SceneBuffer::renew(old, compute)),
            None => old.filter(|_| is_kept).map(Ok),
        };
        SceneStep {
            buffer: compute.and(buffer.clone()),
            is_held_up,
            decoded: self.decoded.clone(),
            layers: self.layers,
            targets: self.targets.clone(),
            images: self.images.clone(),
            depth: self.depth.clone(),
            ..default()
        }
    }

    /// Moves everything through a step of the clock that ends `end` of the way through the frame.
    pub fn advance(&mut self, end: f32) {
        self.slots.advance(end);
        self.fields.values_mut().for_each(|placed| _ = placed.poses.step(end));
        self.sensors.iter_mut().for_each(|own| [own.step_start, _] = own.poses.step(end));
    }

    /// Where the colliders were when that step began.
    pub fn poses_before_step(&self) -> ColliderPoses {
        let poses = self
            .slots
            .moving
            .iter()
            .map(|&slot| ((slot, self.slots.all[slot].uses), self.slots.get(slot).step_start));
        ColliderPoses(poses.collect())
    }

    /// Adds the records of the colliders and fields to `empty`. If the device has no memory for them, it reports that
    /// and leaves them out, so that the swarms run on.
    pub fn step(&mut self, empty: &SceneStep, sweep: &ColliderSweep) -> SceneStep {
        let mut has_moving_colliders = false;
        let (mut records, collider_tree) = self.slots.write_moving(|slot, slots| {
            let motion = sweep.motion_of(slot, slots);
            has_moving_colliders |= !motion.is_still();
            motion
        });
        let fields = self.write_fields(&mut records);
        let field_tree = records.add_tree(fields);
        let Slots { all, data, layout, .. } = &mut self.slots;
        layout.end_step(&records);
        let changes = std::mem::take(&mut layout.changes);
        self.buffers.iter_mut().flatten().flatten().for_each(|buffer| buffer.note(&changes));
        let step = SceneStep {
            index: SceneIndex {
                first_collider_node: collider_tree.start,
                end_collider_node: collider_tree.end,
                first_field_node: field_tree.start,
                end_field_node: field_tree.end,
                first_slot: layout.base,
                collider_slots: all.len() as u32,
            },
            data: data.placed.clone(),
            data_version: DataVersion { compactions: data.compactions, end: data.end },
            entries: layout.entries.clone(),
            has_moving_colliders,
            work: records.work,
            ..empty.clone()
        };
        let Some(Ok(buffer)) = &mut self.buffers[usize::from(empty.is_held_up)] else {
            return step;
        };
        let is_uploaded = buffer.update(&step);
        SceneStep {
            buffer: Some(Ok(buffer.clone())),
            ..if is_uploaded { step } else { empty.clone() }
        }
    }

    fn write_fields(&self, records: &mut RecordWriter) -> Vec<BvhLeaf> {
        let write = |placed: &PlacedField| {
            let pose = placed.poses.last_step();
            let (record, bounds) =
                placed.field.pack(Placement { pose, scale: placed.scale }, placed.image);
            records.work.add_field();
            BvhLeaf { bounds, item: records.add(record) }
        };
        self.fields.values().map(write).collect()
    }
}
