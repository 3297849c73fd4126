//! The scene in one step, laid out as [`data::scene`](crate::simulation::data::scene) describes.

use std::sync::Arc;

use bevy::{math::bounding::BoundingVolume, prelude::*};
use bytemuck::Zeroable;

use super::{
    decode::DecodedFields,
    depth::DepthSurface,
    flock_target::PlacedTarget,
    state::{PlacedField, Scene, SceneFeatures, SceneLayers},
    upload::SceneBuffer,
    work::SceneWork,
};
use crate::{
    effect::Effect,
    forces::images::{FieldImages, IMAGE_SLOTS, decoded::DecodedField},
    gpu::{
        context::Compute,
        error::ComputeError,
        record::{Entries, GpuEnum, Record},
    },
    maths::Placement,
    simulation::{
        colliders::{
            heightfield::PlacedHeightfield,
            record::{ColliderRecord, ColliderRole, tag_of_slot},
        },
        data::{
            bvh::{BvhLeaf, append_tree},
            scene::SceneIndex,
        },
    },
};

#[derive(Clone, Default)]
pub(crate) struct SceneStep {
    pub index: SceneIndex,
    pub heightfields: Arc<[PlacedHeightfield]>,
    /// The entries that follow the heightfields.
    pub entries: Arc<[UVec4]>,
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
        Entries { first: self.index.first_collider, entries: &self.entries }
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

/// Where each collider was at one time, with the uses of its slot.
#[derive(Clone)]
pub(crate) struct ColliderPoses(Arc<[Option<(u32, Isometry3d)>]>);

impl ColliderPoses {
    /// Moves them with the world's origin.
    pub fn shift(&mut self, offset: Vec3) {
        Arc::make_mut(&mut self.0)
            .iter_mut()
            .flatten()
            .for_each(|(_, pose)| pose.translation += Vec3A::from(offset));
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

impl Scene {
    /// The scene with no colliders or fields, for work that moves nothing. `compute` is given if a swarm on
    /// the GPU has the general kernel, which needs a buffer to bind. Swarms that are held up get one of their own.
    pub fn empty_step(&mut self, compute: Option<&Compute>, is_held_up: bool) -> SceneStep {
        let buffer = &mut self.buffers[usize::from(is_held_up)];
        let old = buffer.take().and_then(Result::ok);
        *buffer = compute.map(|compute| SceneBuffer::renew(old, compute));
        SceneStep {
            buffer: buffer.clone(),
            is_held_up,
            decoded: self.decoded.clone(),
            layers: self.layers,
            targets: self.targets.clone(),
            images: self.images.clone(),
            depth: self.depth.clone(),
            ..default()
        }
    }

    /// Lets go of the heightfields, in a frame in which no swarm needs the scene.
    pub fn release(&mut self) {
        self.heightfields = default();
    }

    /// Moves everything through a step of the clock that ends `end` of the way through the frame.
    pub fn advance(&mut self, end: f32) {
        for placed in self.slots.iter_mut().filter_map(|slot| slot.placed.as_mut()) {
            [placed.step_start, _] = placed.poses.step(end);
        }
        self.fields.values_mut().for_each(|placed| _ = placed.poses.step(end));
        self.watchers.iter_mut().for_each(|own| [own.step_start, _] = own.poses.step(end));
    }

    /// Where the colliders were when that step began.
    pub fn poses_before_step(&self) -> ColliderPoses {
        let poses =
            self.slots.iter().map(|slot| Some((slot.uses, slot.placed.as_ref()?.step_start)));
        ColliderPoses(poses.collect())
    }

    /// Adds the records of the colliders and fields to `empty`. If the device has no memory for them, it reports that
    /// and leaves them out, so that the swarms run on.
    pub fn step(&mut self, empty: &SceneStep, sweep: &ColliderSweep) -> SceneStep {
        let mut records = RecordWriter { base: self.place_heightfields(), ..default() };
        let colliders = self.write_colliders(&mut records, sweep);
        let fields = self.write_fields(&mut records);
        let RecordWriter { base, mut entries, work, has_moving_colliders } = records;
        let collider_tree = append_tree(&mut entries, base, colliders);
        let field_tree = append_tree(&mut entries, base, fields);
        let step = SceneStep {
            index: SceneIndex {
                first_collider_node: collider_tree.start,
                end_collider_node: collider_tree.end,
                first_field_node: field_tree.start,
                end_field_node: field_tree.end,
                first_collider: base,
                collider_slots: self.slots.len() as u32,
            },
            heightfields: self.heightfields.clone(),
            entries: entries.into(),
            has_moving_colliders,
            work,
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

    /// Gives each heightfield a place in the buffer, and returns the entry after the last.
    fn place_heightfields(&mut self) -> u32 {
        let wanted: Vec<_> =
            self.colliders().filter_map(|placed| placed.collider.shape.heightfield()).collect();
        let end_of = |placed: &[PlacedHeightfield]| placed.last().map_or(0, PlacedHeightfield::end);
        // The heightfields before the first that has gone stay where they are, and need no upload.
        let mut placed: Vec<_> = (self.heightfields.iter())
            .take_while(|known| wanted.contains(&&known.heightfield))
            .cloned()
            .collect();
        for heightfield in wanted {
            if !placed.iter().any(|known| known.heightfield == *heightfield) {
                let first_entry = end_of(&placed);
                placed.push(PlacedHeightfield { heightfield: heightfield.clone(), first_entry });
            }
        }
        self.heightfields = placed.into();
        end_of(&self.heightfields)
    }

    fn write_colliders(&self, records: &mut RecordWriter, sweep: &ColliderSweep) -> Vec<BvhLeaf> {
        let mut leaves = Vec::new();

        records.entries.reserve(ColliderRecord::ENTRIES as usize * self.slots.len());
        for (index, slot) in (0..).zip(&self.slots) {
            let Some(placed) = &slot.placed else {
                records.add(ColliderRecord::zeroed());
                continue;
            };
            let heightfield = placed.collider.shape.heightfield();
            let first_height = (self.heightfields.iter())
                .find(|known| Some(&known.heightfield) == heightfield)
                .map_or(0, |known| known.first_entry);
            let end = match sweep {
                ColliderSweep::None => placed.poses.path.at(1.0),
                _ => placed.poses.last_step(),
            };
            let start = match sweep {
                ColliderSweep::None => end,
                ColliderSweep::LatestStep => placed.step_start,
                ColliderSweep::Since(ColliderPoses(poses)) => match poses.get(index as usize) {
                    Some(&Some((uses, pose))) if uses == slot.uses => pose,
                    _ => placed.step_start,
                },
            };
            let (mut record, bounds) =
                placed.collider.pack([start, end], placed.scale, first_height);
            records.has_moving_colliders |= start != end;
            record.tag = tag_of_slot(index, slot.uses);
            if let Some(listener) = placed.listener {
                let role =
                    if listener.is_sensor { ColliderRole::Sensor } else { ColliderRole::Solid };
                record.role = role.id();
                record.listener = placed.listener_index;
                record.wishes = listener.wishes();
            }
            records.work.add_collider(heightfield.map_or(0, |field| field.grid().element_sum()));
            // Drawing foresees contacts with it as it goes on for another step.
            let bounds = bounds.merge(&bounds.translated_by(end.translation - start.translation));
            leaves.push(BvhLeaf { bounds, item: records.add(record) });
        }
        leaves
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

/// The records of one step while they are written.
#[derive(Default)]
struct RecordWriter {
    /// The index of the first of `entries` in the buffer.
    base: u32,
    entries: Vec<UVec4>,
    work: SceneWork,
    has_moving_colliders: bool,
}

impl RecordWriter {
    /// Returns the index of the record's first entry in the buffer.
    fn add(&mut self, record: impl Record) -> u32 {
        self.base + record.append_to(&mut self.entries)
    }
}
