//! One probe's walk through the tree, as in `search.wgsl`.

use std::{collections::BinaryHeap, ops::Range};

use bevy::prelude::*;

use super::{
    CpuOctree,
    search::CpuSearchTree,
    shape::{BoxShape, BoxTest, QueryShape, RayShape, SphereShape},
};
use crate::octree::{
    nodes::NodeBox,
    query::probe::{EncodedProbe, NO_ID, ProbeKind},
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
    /// Offers `count` points that are all inside the shape. Returns true if it has counted them and
    /// need not see them.
    fn try_count(&mut self, count: u32) -> bool;
    /// Takes the keys of the points in the slots from `first` on.
    fn take(&mut self, first: usize, keys: impl ExactSizeIterator<Item = f32>);
}

/// For spheres and boxes: counts all points inside, and lists the slots of the first `max_listed`.
struct ListCollector<'a> {
    source: &'a CpuSearchTree<'a>,
    probe: &'a EncodedProbe,
    count: u32,
    /// The index in `listed` at which this probe's slots begin.
    start: usize,
    listed: &'a mut Vec<u32>,
}

impl ListCollector<'_> {
    fn only_counts(&self) -> bool {
        self.probe.excluded_id == NO_ID && self.count >= self.probe.max_listed
    }

    /// The index in `listed` at which this probe's slots end. Entries beyond it are scratch.
    fn end(&self) -> usize {
        self.start + self.count.min(self.probe.max_listed) as usize
    }
}

impl Collector for ListCollector<'_> {
    const MOST_AT_ONCE: u32 = 64;

    fn reach(&self) -> f32 {
        self.probe.reach
    }

    fn try_count(&mut self, count: u32) -> bool {
        let only_counts = self.only_counts();
        self.count += if only_counts { count } else { 0 };
        only_counts
    }

    fn take(&mut self, first: usize, keys: impl ExactSizeIterator<Item = f32>) {
        let reach = self.probe.reach;
        let end = self.end();
        let is_inside = |key: f32| (key >= 0.0) & (key <= reach);
        if self.only_counts() {
            self.count += keys.map(|key| u32::from(is_inside(key))).sum::<u32>();
            return;
        }
        if self.listed.len() < end + keys.len() {
            self.listed.resize(end + keys.len(), 0);
        }
        // Every slot is written and only those inside are kept, since a branch would often be
        // mispredicted.
        let fresh = &mut self.listed[end..];
        let mut kept = 0;
        for (key, slot) in keys.zip(first as u32..) {
            fresh[kept] = slot;
            kept += usize::from(is_inside(key));
        }
        if let Some(at) = self.source.find_excluded(self.probe, &fresh[..kept]) {
            fresh.copy_within(at + 1..kept, at);
            kept -= 1;
        }
        self.count += kept as u32;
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

/// For rays and nearest points: keeps the `max_listed` nearest in a heap, with the farthest on top.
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

    fn try_count(&mut self, _: u32) -> bool {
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
        shape: impl QueryShape,
        slots: Range<usize>,
        budget: &mut i64,
        collector: &mut impl Collector,
    ) {
        let points = &self.points[slots.start..][..slots.len().min((*budget).max(0) as usize)];
        collector
            .take(slots.start, points.iter().map(|&point| shape.key_of(Vec3A::from_vec4(point))));
        *budget -= slots.len() as i64;
    }

    /// Walks the tree, after trying the points in the slots `seeds`. Returns whether the `budget`
    /// of nodes and points was enough.
    fn search<K: Collector>(
        &self,
        shape: impl QueryShape,
        seeds: Range<usize>,
        mut budget: i64,
        collector: &mut K,
    ) -> bool {
        self.try_points(shape, seeds.clone(), &mut budget, collector);
        let mut index = 0;
        while index < self.nodes.len() && budget > 0 {
            let (node, cell) = (&self.nodes[index], &self.boxes[index]);
            let BoxTest { overlaps, is_contained } =
                shape.test_box(cell.low.into(), cell.high.into(), collector.reach());
            let first_child = index + 1;
            let first = node.first as usize;
            index = node.after(index);
            budget -= 1;
            if !overlaps || (is_contained && collector.try_count(cell.count)) {
                continue;
            }
            let end = first + cell.count as usize;
            if !node.is_leaf() && cell.count > K::MOST_AT_ONCE {
                index = first_child;
            } else if seeds.end <= first || end <= seeds.start {
                self.try_points(shape, first..end, &mut budget, collector);
            } else {
                self.try_points(shape, first..seeds.start.max(first), &mut budget, collector);
                self.try_points(shape, seeds.end.min(end)..end, &mut budget, collector);
            }
        }
        index >= self.nodes.len() && budget >= 0
    }

    /// The slots around the leaf that is nearest to a point.
    fn seeds(&self, centre: Vec3A) -> Range<usize> {
        let gap = |cell: &NodeBox| {
            centre.distance_squared(centre.clamp(cell.low.into(), cell.high.into()))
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
    /// Adds the slots that a probe finds to `listed`. Returns its count, and whether `work` was
    /// enough to finish the search.
    pub(super) fn walk(
        &self,
        probe: &EncodedProbe,
        work: i64,
        listed: &mut Vec<u32>,
    ) -> (u32, bool) {
        let centre = Vec3A::from(probe.first);
        let start = listed.len();
        let mut list = ListCollector { source: self, probe, count: 0, start, listed };
        let mut nearest =
            NearestCollector { source: self, probe, reach: probe.reach, found: default() };
        let is_done = match ProbeKind::ALL[probe.kind as usize] {
            ProbeKind::Refused => false,
            ProbeKind::Ray | ProbeKind::Nearest if probe.max_listed == 0 => true,
            ProbeKind::Sphere => self.tree.search(SphereShape { centre }, 0..0, work, &mut list),
            ProbeKind::Box => self.tree.search(BoxShape::of(probe), 0..0, work, &mut list),
            ProbeKind::Ray => self.tree.search(RayShape::of(probe), 0..0, work, &mut nearest),
            ProbeKind::Nearest => self.tree.search(
                SphereShape { centre },
                self.tree.seeds(centre),
                work,
                &mut nearest,
            ),
        };
        let count = list.count;
        let end = list.end();
        let ranked = nearest.found.into_sorted_vec();
        listed.truncate(end);
        listed.extend(ranked.iter().map(|point| point.slot));
        (count + ranked.len() as u32, is_done)
    }
}
