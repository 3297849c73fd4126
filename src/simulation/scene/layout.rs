//! The records and trees of the scene's buffer, which [`data::scene`](crate::simulation::data::scene) describes.
//!
//! Those of the colliders that stand still are written once. One that leaves is struck out, and those that have come to rest
//! join the others once they have cost as much as it takes to write all anew.

use std::{ops::Range, sync::Arc};

use bevy::{math::bounding::BoundingVolume, prelude::*};

use super::{
    slots::{PlacedCollider, Slots},
    work::SceneWork,
};
use crate::{
    gpu::record::{GpuEnum, Record},
    simulation::{
        colliders::{
            built::ShapeMotion,
            record::{ColliderRecord, ColliderRole, tag_of_slot},
        },
        data::bvh::{BvhLeaf, BvhNode, append_tree},
    },
};

/// A collider that has moved is a moving one for this many steps more. A swarm that takes one step for several then misses none of its way.
const RESTING_STEPS: u64 = 64;

/// Ranges of a buffer that are to be uploaded. Many are merged into one.
#[derive(Clone, Default)]
pub(super) struct Changes(pub Vec<Range<u32>>);

impl Changes {
    pub fn add(&mut self, range: Range<u32>) {
        const MOST: usize = 16;
        let merged = |one: &Range<u32>, other: &Range<u32>| {
            one.start.min(other.start)..one.end.max(other.end)
        };
        // The entries that would be uploaded for nothing, were it merged with another.
        let gap = |other: &Range<u32>| {
            merged(&range, other).len().saturating_sub(range.len() + other.len())
        };
        let is_full = self.0.len() >= MOST;
        match self
            .0
            .iter_mut()
            .min_by_key(|other| gap(other))
            .filter(|other| is_full || gap(other) < 256)
        {
            Some(nearest) => *nearest = merged(&range, nearest),
            None => self.0.push(range),
        }
    }
}

#[derive(Default)]
pub(super) struct SceneLayout {
    /// The first entry of the table of slots. `entries` has all from there on.
    pub base: u32,
    pub entries: Arc<Vec<UVec4>>,
    /// The slots that the table has room for.
    table_slots: usize,
    /// The tree of the still colliders. One more node follows it, which leads on to that of the moving ones.
    still_tree: Range<u32>,
    still_work: SceneWork,
    /// The records that were written with that tree, and how many of those are struck out.
    still_count: usize,
    struck_count: usize,
    /// The records that steps have written or searched for nothing since then.
    waste: usize,
    /// See [`DataLayout::compactions`](crate::simulation::colliders::shape_data::DataLayout::compactions).
    compactions: u64,
    /// What has changed since it was last taken.
    pub changes: Changes,
}

impl SceneLayout {
    fn still_end(&self) -> u32 {
        self.still_tree.end + BvhNode::ENTRIES
    }

    /// Sets a slot's word in the table.
    pub fn point_slot_at(&mut self, slot: usize, record: u32) {
        if slot < self.table_slots && self.entries[slot / 4][slot % 4] != record {
            Arc::make_mut(&mut self.entries)[slot / 4][slot % 4] = record;
            self.changes.add(self.base + slot as u32 / 4..self.base + slot as u32 / 4 + 1);
        }
    }

    /// Takes the records of a still collider off all layers. Their leaves stay in the tree.
    pub fn strike_out(&mut self, records: Range<u32>) {
        Arc::make_mut(&mut self.entries)[(records.start - self.base) as usize..][..records.len()]
            .fill(UVec4::ZERO);
        self.struck_count += records.len() / ColliderRecord::ENTRIES as usize;
        self.changes.add(records);
    }
}

/// Appends records to a run of the buffer.
pub(super) struct RecordWriter {
    /// The index of the first of `entries` in the buffer.
    pub base: u32,
    pub entries: Vec<UVec4>,
    pub work: SceneWork,
}

impl RecordWriter {
    /// The index of the next entry.
    fn end(&self) -> u32 {
        self.base + self.entries.len() as u32
    }

    /// Returns the index of the record's first entry in the buffer.
    pub fn add(&mut self, record: impl Record) -> u32 {
        self.base + record.append_to(&mut self.entries)
    }

    pub fn add_tree(&mut self, leaves: Vec<BvhLeaf>) -> Range<u32> {
        append_tree(&mut self.entries, self.base, leaves)
    }
}

impl Slots {
    /// Writes a collider's records, and lists its leaves. The first record has the pose of the whole.
    fn write(
        &self,
        slot: usize,
        motion: ShapeMotion,
        writer: &mut RecordWriter,
        leaves: &mut Vec<BvhLeaf>,
    ) -> Range<u32> {
        let PlacedCollider { key, layers, shape, listener, listener_index, .. } = self.get(slot);
        let role = if key.is_sensor { ColliderRole::Sensor } else { ColliderRole::Solid };
        let first = writer.end();
        let completed = |record: ColliderRecord, at: u32| ColliderRecord {
            role: if record.role == 0 { 0 } else { role.id() },
            layers: *layers,
            tag: tag_of_slot(slot as u32, self.all[slot].uses),
            listener: *listener_index,
            wishes: listener.map_or(0, |own| own.wishes()),
            owner_offset: at - first,
            ..record
        };
        if !shape.is_simple() {
            writer.add(completed(shape.whole_record(motion), first));
        }
        for (record, bounds) in shape.pack(motion, |data| self.data.first_entry(data)) {
            // Drawing foresees contacts with it as it goes on for another step.
            let bounds =
                bounds.merge(&bounds.translated_by(record.end_position - record.start_position));
            leaves.push(BvhLeaf { bounds, item: writer.add(completed(record, writer.end())) });
        }
        writer.work.add_collider(shape);
        first..writer.end()
    }

    fn rests(&self, slot: usize) -> bool {
        let own = self.get(slot);
        own.stays() && own.last_motion.is_none_or(|step| self.steps - step > RESTING_STEPS)
    }

    /// Writes the table of slots and all still colliders anew, if that is needed or pays.
    fn settle(&mut self) {
        let resting: Vec<_> =
            self.moving.iter().copied().filter(|&slot| self.rests(slot)).collect();
        let waste = self.layout.struck_count
            + resting.iter().map(|&slot| self.get(slot).shape.part_count()).sum::<usize>();
        let layout = &mut self.layout;
        layout.waste += waste;
        let data_stays =
            layout.compactions == self.data.compactions && self.data.end <= layout.base;
        if data_stays
            && self.all.len() < layout.table_slots
            && (waste == 0 || layout.waste < layout.still_count)
        {
            return;
        }
        // There is room for more data, so that not every new shape comes to this.
        let room = self.most_entries.saturating_sub(self.record_entries + u64::from(self.data.end));
        let base = if data_stays {
            layout.base
        } else {
            self.data.end + (room / 2).min(u64::from(self.data.end / 8)) as u32
        };
        let table_slots = (self.all.len() + 1).next_power_of_two().max(4);
        let mut writer =
            RecordWriter { base, entries: vec![UVec4::ZERO; table_slots / 4], work: default() };
        let mut leaves = Vec::new();
        resting.iter().for_each(|slot| _ = self.moving.remove(slot));
        for slot in 0..self.all.len() {
            if self.all[slot].placed.is_some() && !self.moving.contains(&slot) {
                let rest = self.get(slot).shown();
                let records = self.write(slot, rest.motion_to(rest), &mut writer, &mut leaves);
                writer.entries[slot / 4][slot % 4] = records.start;
                let own = self.get_mut(slot);
                (own.rest, own.still_records) = (rest, Some(records));
            }
        }
        let (still_count, still_tree) = (leaves.len(), writer.add_tree(leaves));
        writer.add(BvhNode::jump_to(0));
        self.layout = SceneLayout {
            base,
            changes: default(),
            table_slots,
            still_tree,
            still_work: writer.work,
            still_count,
            struck_count: 0,
            waste: 0,
            compactions: self.data.compactions,
            entries: Arc::new(writer.entries),
        };
        self.layout.changes.add(base..self.layout.still_end());
    }

    /// Begins the part of the buffer that is written for each step, with the moving colliders. Also returns the tree of all colliders.
    pub fn write_moving(
        &mut self,
        mut motion_of: impl FnMut(usize, &Self) -> ShapeMotion,
    ) -> (RecordWriter, Range<u32>) {
        self.settle();
        let mut writer = RecordWriter {
            base: self.layout.still_end(),
            entries: Vec::new(),
            work: self.layout.still_work,
        };
        let mut leaves = Vec::new();
        for slot in self.moving.iter().copied() {
            let records = self.write(slot, motion_of(slot, self), &mut writer, &mut leaves);
            self.layout.point_slot_at(slot, records.start);
        }
        let (still, moving) = (self.layout.still_tree.clone(), writer.add_tree(leaves));
        let tree = match (still.is_empty(), moving.is_empty()) {
            (_, true) => still,
            (true, _) => moving,
            _ => {
                self.layout.overwrite(still.end, &BvhNode::jump_to(moving.start).to_entries::<2>());
                still.start..moving.end
            }
        };
        (writer, tree)
    }
}

impl SceneLayout {
    /// Puts in the part that is written for each step.
    pub fn end_step(&mut self, writer: &RecordWriter) {
        let (start, entries) =
            ((writer.base - self.base) as usize, Arc::make_mut(&mut self.entries));
        if entries[start..] != writer.entries {
            entries.truncate(start);
            entries.extend(&writer.entries);
            self.changes.add(writer.base..writer.end());
        }
    }

    fn overwrite(&mut self, at: u32, new: &[UVec4]) {
        let old = &mut Arc::make_mut(&mut self.entries)[(at - self.base) as usize..][..new.len()];
        if old != new {
            old.copy_from_slice(new);
            self.changes.add(at..at + new.len() as u32);
        }
    }
}
