//! One probe's walk through the tree, as in `search.wgsl`.

use std::{collections::BinaryHeap, ops::Range};

use bevy::prelude::*;

use super::{
    CpuOctree,
    search::CpuSearchTree,
    shape::{BoxShape, BoxTest, RayShape, SphereShape, TreeTest},
};
use crate::octree::{
    nodes::NodeBox,
    query::encoded::{EncodedKind, EncodedProbe, NO_ID, ProbeShape},
};

/// The number of nearby points that a search for the nearest tries before its walk, as in
/// `search.wgsl`.
const SEEDS: usize = 32;

/// What a walk does with the points that it meets.
trait Collector {
    /// A node with no more points than this is not descended into, and all its points are tested.
    const MOST_AT_ONCE: u32;
    /// The largest key that counts.
    fn reach(&self) -> f32;
    /// Offers points that are all inside the shape. Returns true if it has taken them without their keys.
    fn try_take_all(&mut self, slots: Range<usize>) -> bool;
    /// Takes the keys of the points in the slots from `first` on.
    fn take(&mut self, first: usize, keys: impl ExactSizeIterator<Item = f32>);
}

/// For probes that are not ranked: counts all points inside, and lists the slots of the first `max_listed`.
struct ListCollector<'a> {
    source: &'a CpuSearchTree<'a>,
    probe: &'a EncodedProbe,
    /// The points inside, with the one that the probe excludes.
    count: u32,
    /// The number of slots that are listed.
    len: usize,
    /// The index in `listed` at which this probe's slots begin.
    start: usize,
    listed: &'a mut Vec<u32>,
}

impl ListCollector<'_> {
    /// How many more slots it may list.
    fn room(&self) -> usize {
        self.probe.max_listed as usize - self.len
    }

    /// Scratch for `len` entries, right after the slots that are listed.
    fn make_scratch(&mut self, len: usize) -> Range<usize> {
        let end = self.start + self.len;
        if self.listed.len() < end + len {
            self.listed.resize(end + len, 0);
        }
        end..end + len
    }

    /// Lists the first `len` slots of the scratch, but for the excluded one and those that do not fit.
    fn keep(&mut self, mut len: usize) {
        let fresh = &mut self.listed[self.start + self.len..][..len];
        if let Some(at) = self.source.find_excluded(self.probe, fresh) {
            fresh.copy_within(at + 1.., at);
            len -= 1;
        }
        self.len += len.min(self.room());
    }

    /// Searches a shape. Returns whether `work` was enough.
    fn search(&mut self, shape: impl TreeTest, work: i64) -> bool {
        let (source, probe) = (self.source, self.probe);
        let is_done = source.search(shape, probe, 0..0, work, self);
        // The excluded point was counted with the others, since it may be in a node that was taken whole.
        let has_excluded = probe.excluded_id != NO_ID
            && (0.0..=probe.reach).contains(&shape.key_of_excluded(probe));
        self.count -= u32::from(has_excluded && self.count as usize > self.len);
        is_done
    }
}

impl Collector for ListCollector<'_> {
    const MOST_AT_ONCE: u32 = 64;

    fn reach(&self) -> f32 {
        self.probe.reach
    }

    fn try_take_all(&mut self, slots: Range<usize>) -> bool {
        self.count += slots.len() as u32;
        if self.room() > 0 {
            // One of them may be the excluded point.
            let len = slots.len().min(self.room() + 1);
            let scratch = self.make_scratch(len);
            self.listed[scratch]
                .iter_mut()
                .zip(slots)
                .for_each(|(entry, slot)| *entry = slot as u32);
            self.keep(len);
        }
        true
    }

    fn take(&mut self, first: usize, keys: impl ExactSizeIterator<Item = f32>) {
        let reach = self.probe.reach;
        let is_inside = |key: f32| (key >= 0.0) & (key <= reach);
        if self.room() == 0 {
            self.count += keys.map(|key| u32::from(is_inside(key))).sum::<u32>();
            return;
        }
        // Every slot is written and only those inside are kept, since a branch would often be
        // mispredicted.
        let scratch = self.make_scratch(keys.len());
        let fresh = &mut self.listed[scratch];
        let mut kept = 0;
        for (key, slot) in keys.zip(first as u32..) {
            fresh[kept] = slot;
            kept += usize::from(is_inside(key));
        }
        self.count += kept as u32;
        self.keep(kept);
    }
}

/// A point among the nearest so far. Points are ordered by key, and ties go to the lower id.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RankedPoint {
    /// The bits of a key have the order of its value, since no key is negative.
    key_bits: u32,
    id: u64,
    slot: u32,
}

/// For ranked probes: keeps the `max_listed` nearest in a heap, with the farthest on top.
struct NearestCollector<'a> {
    source: &'a CpuSearchTree<'a>,
    probe: &'a EncodedProbe,
    reach: f32,
    found: BinaryHeap<RankedPoint>,
}

impl Collector for NearestCollector<'_> {
    const MOST_AT_ONCE: u32 = 0;

    fn reach(&self) -> f32 {
        self.reach
    }

    fn try_take_all(&mut self, _: Range<usize>) -> bool {
        false
    }

    fn take(&mut self, first: usize, keys: impl ExactSizeIterator<Item = f32>) {
        let max_listed = self.probe.max_listed as usize;
        let excluded_id = self.probe.excluded_id;
        for (key, slot) in keys.zip(first..) {
            if !(key >= 0.0 && key <= self.reach) {
                continue;
            }
            let entry = RankedPoint {
                key_bits: key.to_bits(),
                id: (self.source.id_of)(slot),
                slot: slot as u32,
            };
            if excluded_id != NO_ID && entry.id == u64::from(excluded_id) {
                continue;
            }
            if self.found.len() < max_listed {
                self.found.push(entry);
            } else if let Some(mut farthest) = self.found.peek_mut().filter(|last| entry < **last) {
                *farthest = entry;
            }
            if let Some(farthest) = self.found.peek().filter(|_| self.found.len() == max_listed) {
                self.reach = f32::from_bits(farthest.key_bits);
            }
        }
    }
}

impl CpuOctree {
    fn try_points(
        &self,
        shape: impl TreeTest,
        slots: Range<usize>,
        budget: &mut i64,
        collector: &mut impl Collector,
    ) {
        let end = slots.start + slots.len().min((*budget).max(0) as usize);
        collector.take(slots.start, shape.keys(self, slots.start..end));
        *budget -= slots.len() as i64;
    }

    /// The slots around the leaf that is nearest to a point, on the axes where `axes` is 1.
    fn seeds(&self, centre: Vec3A, axes: Vec3A) -> Range<usize> {
        let gap = |cell: &NodeBox| {
            (axes * (centre - centre.clamp(cell.low.into(), cell.high.into()))).length_squared()
        };
        let after = |node: usize| self.nodes[node].after(node);
        let mut node = 0;
        while self.nodes.get(node).is_some_and(|node| !node.is_leaf()) {
            let end = after(node);
            let children = std::iter::successors(Some(node + 1), |&child| {
                Some(after(child)).filter(|&next| next < end)
            });
            node = children.min_by_key(|&child| gap(&self.boxes[child]).to_bits()).unwrap_or(end);
        }
        let middle = self.nodes.get(node).map_or(0, |leaf| leaf.first + self.boxes[node].count / 2);
        let end = (middle as usize + SEEDS / 2).max(SEEDS).min(self.len());
        end.saturating_sub(SEEDS)..end
    }
}

impl CpuSearchTree<'_> {
    /// Walks the tree, after trying the points in the slots `seeds`. Returns whether the `budget`
    /// of nodes and points was enough.
    fn search<K: Collector>(
        &self,
        shape: impl TreeTest,
        probe: &EncodedProbe,
        seeds: Range<usize>,
        mut budget: i64,
        collector: &mut K,
    ) -> bool {
        let tree = self.tree;
        tree.try_points(shape, seeds.clone(), &mut budget, collector);
        let mut index = 0;
        while index < tree.nodes.len() && budget > 0 {
            let (node, cell) = (&tree.nodes[index], &tree.boxes[index]);
            let is_spot = shape.has_one_key(tree, index);
            let BoxTest { overlaps, is_contained } = if is_spot {
                // One point stands for all, even on the boundary of the shape.
                let is_inside =
                    (0.0..=collector.reach()).contains(&shape.key_at(tree, node.first as usize));
                BoxTest { overlaps: is_inside, is_contained: is_inside }
            } else {
                shape.test_node(tree, index, collector.reach())
            };
            let first_child = index + 1;
            let first = node.first as usize;
            let end = first + cell.count as usize;
            index = node.after(index);
            budget -= 1;
            if !overlaps || (is_contained && collector.try_take_all(first..end)) {
                continue;
            }
            if is_spot {
                // One of the lowest ids may be left out.
                let lowest =
                    self.slots_by_id(first..end).iter().take(probe.max_listed as usize + 1);
                for slot in lowest.map(|&slot| slot as usize).filter(|slot| !seeds.contains(slot)) {
                    tree.try_points(shape, slot..slot + 1, &mut budget, collector);
                }
            } else if !node.is_leaf() && cell.count > K::MOST_AT_ONCE {
                index = first_child;
            } else if seeds.end <= first || end <= seeds.start {
                tree.try_points(shape, first..end, &mut budget, collector);
            } else {
                tree.try_points(shape, first..seeds.start.max(first), &mut budget, collector);
                tree.try_points(shape, seeds.end.min(end)..end, &mut budget, collector);
            }
        }
        index >= tree.nodes.len() && budget >= 0
    }

    /// Adds the slots that a probe finds to `listed`. Returns its count, and whether `work` was
    /// enough to finish the search.
    pub(super) fn walk(
        &self,
        probe: &EncodedProbe,
        shapes: &[ProbeShape],
        work: i64,
        listed: &mut Vec<u32>,
    ) -> (u32, bool) {
        let centre = Vec3A::from(probe.first);
        let start = listed.len();
        let mut list = ListCollector { source: self, probe, count: 0, len: 0, start, listed };
        let mut nearest =
            NearestCollector { source: self, probe, reach: probe.reach, found: default() };
        let is_done = match probe.kind() {
            EncodedKind::Refused => false,
            EncodedKind::Ray | EncodedKind::Nearest if probe.max_listed == 0 => true,
            EncodedKind::Sphere => list.search(SphereShape { centre }, work),
            EncodedKind::Box => list.search(BoxShape::of(probe), work),
            EncodedKind::Ray => self.search(RayShape::of(probe), probe, 0..0, work, &mut nearest),
            EncodedKind::Nearest => {
                let seeds = self.tree.seeds(centre, Vec3A::ONE);
                self.search(SphereShape { centre }, probe, seeds, work, &mut nearest)
            }
            EncodedKind::General => match &shapes[probe.shape_index as usize] {
                shape if !shape.has(ProbeShape::IS_RANKED) => list.search(shape, work),
                _ if probe.max_listed == 0 => true,
                shape => {
                    let seeds = match shape.kind {
                        ProbeShape::RAY => 0..0,
                        _ => self.tree.seeds(shape.origin.into(), shape.measured_axes()),
                    };
                    self.search(shape, probe, seeds, work, &mut nearest)
                }
            },
        };
        let (count, end) = (list.count, start + list.len);
        let ranked = nearest.found.into_sorted_vec();
        listed.truncate(end);
        listed.extend(ranked.iter().map(|point| point.slot));
        (count + ranked.len() as u32, is_done)
    }
}
