//! One probe's walk through the tree, as in `search.wgsl`.

use std::{collections::BinaryHeap, ops::Range};

use bevy::prelude::*;

use super::{
    CpuOctree,
    region::{Ball, Beam, Block, Region},
    search::CpuSearchTree,
};
use crate::octree::{
    nodes::NodeBox,
    query::probe::{Encoded, Kind},
};

/// As in `search.wgsl`.
const SEEDS: usize = 32;

/// What a walk does with the points that it meets.
trait Keeper {
    /// It gets all the points of a node with no more than this.
    const MOST_AT_ONCE: u32;
    /// The largest key that counts.
    fn reach(&self) -> f32;
    /// Counts points that are surely inside, if it has no need to see them.
    fn skims(&mut self, count: u32) -> bool;
    /// The keys are those of the places from `first` on.
    fn take(&mut self, first: usize, keys: impl ExactSizeIterator<Item = f32>);
}

/// Counts all, and keeps the places of the first that it has room for.
struct Lister<'a> {
    source: &'a CpuSearchTree<'a>,
    probe: &'a Encoded,
    count: u32,
    /// Its own part of the list begins here.
    start: usize,
    listed: &'a mut Vec<u32>,
}

impl Lister<'_> {
    fn only_counts(&self) -> bool {
        self.probe.own == u32::MAX && self.count >= self.probe.room
    }

    /// What lies beyond this in the list is waste.
    fn end(&self) -> usize {
        self.start + self.count.min(self.probe.room) as usize
    }
}

impl Keeper for Lister<'_> {
    const MOST_AT_ONCE: u32 = 64;

    fn reach(&self) -> f32 {
        self.probe.reach
    }

    fn skims(&mut self, count: u32) -> bool {
        let skims = self.only_counts();
        self.count += if skims { count } else { 0 };
        skims
    }

    fn take(&mut self, first: usize, keys: impl ExactSizeIterator<Item = f32>) {
        let (reach, end) = (self.probe.reach, self.end());
        let is_inside = |key: f32| (key >= 0.0) & (key <= reach);
        if self.only_counts() {
            self.count += keys.map(|key| u32::from(is_inside(key))).sum::<u32>();
            return;
        }
        if self.listed.len() < end + keys.len() {
            self.listed.resize(end + keys.len(), 0);
        }
        // Each is written and only those inside are kept, since a branch would often be mispredicted.
        let (fresh, mut kept) = (&mut self.listed[end..], 0);
        for (key, place) in keys.zip(first as u32..) {
            fresh[kept] = place;
            kept += usize::from(is_inside(key));
        }
        if let Some(at) = self.source.own_among(self.probe, &fresh[..kept]) {
            fresh.copy_within(at + 1..kept, at);
            kept -= 1;
        }
        self.count += kept as u32;
    }
}

/// Keeps the nearest: the bits of the key, the id and the place of each.
struct Ranker<'a> {
    source: &'a CpuSearchTree<'a>,
    probe: &'a Encoded,
    reach: f32,
    found: BinaryHeap<(u32, u64, u32)>,
}

impl Keeper for Ranker<'_> {
    const MOST_AT_ONCE: u32 = 0;

    fn reach(&self) -> f32 {
        self.reach
    }

    fn skims(&mut self, _: u32) -> bool {
        false
    }

    fn take(&mut self, first: usize, keys: impl ExactSizeIterator<Item = f32>) {
        let (room, own) = (self.probe.room as usize, self.probe.own);
        for (key, place) in keys.zip(first..) {
            if !(key >= 0.0 && key <= self.reach) {
                continue;
            }
            let entry = (key.to_bits(), (self.source.id_of)(place), place as u32);
            if own != u32::MAX && entry.1 == u64::from(own) {
                continue;
            }
            if self.found.len() < room {
                self.found.push(entry);
            } else if let Some(mut farthest) = self.found.peek_mut().filter(|last| entry < **last) {
                *farthest = entry;
            }
            if let Some(farthest) = self.found.peek().filter(|_| self.found.len() == room) {
                self.reach = f32::from_bits(farthest.0);
            }
        }
    }
}

impl CpuOctree {
    fn try_points(
        &self,
        region: impl Region,
        places: Range<usize>,
        budget: &mut i64,
        keeper: &mut impl Keeper,
    ) {
        let points = &self.points[places.start..][..places.len().min((*budget).max(0) as usize)];
        keeper
            .take(places.start, points.iter().map(|&point| region.key_of(Vec3A::from_vec4(point))));
        *budget -= places.len() as i64;
    }

    /// `seeds` are the places to try first. Returns whether the `budget` of nodes and points was enough.
    fn search<K: Keeper>(
        &self,
        region: impl Region,
        seeds: Range<usize>,
        mut budget: i64,
        keeper: &mut K,
    ) -> bool {
        self.try_points(region, seeds.clone(), &mut budget, keeper);
        let mut index = 0;
        while index < self.nodes.len() && budget > 0 {
            let (node, cell) = (&self.nodes[index], &self.boxes[index]);
            let (meets, is_whole) =
                region.verdict(cell.low.into(), cell.high.into(), keeper.reach());
            let (below, first) = (index + 1, node.first as usize);
            index = node.after(index);
            budget -= 1;
            if !meets || (is_whole && keeper.skims(cell.count)) {
                continue;
            }
            let end = first + cell.count as usize;
            if !node.is_leaf() && cell.count > K::MOST_AT_ONCE {
                index = below;
            } else if seeds.end <= first || end <= seeds.start {
                self.try_points(region, first..end, &mut budget, keeper);
            } else {
                self.try_points(region, first..seeds.start.max(first), &mut budget, keeper);
                self.try_points(region, seeds.end.min(end)..end, &mut budget, keeper);
            }
        }
        index >= self.nodes.len() && budget >= 0
    }

    /// The places around the leaf that is nearest to a point.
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
    /// Adds places to `listed`. Returns the count, and whether `work` was enough to see all that it had to.
    pub(super) fn walk(&self, probe: &Encoded, work: i64, listed: &mut Vec<u32>) -> (u32, bool) {
        let (first, start) = (Vec3A::from(probe.first), listed.len());
        let mut lister = Lister { source: self, probe, count: 0, start, listed };
        let mut ranker = Ranker { source: self, probe, reach: probe.reach, found: default() };
        let is_done = match Kind::ALL[probe.kind as usize] {
            Kind::Refused => false,
            Kind::Ray | Kind::Nearest if probe.room == 0 => true,
            Kind::Sphere => self.tree.search(Ball(first), 0..0, work, &mut lister),
            Kind::Box => self.tree.search(Block::of(probe), 0..0, work, &mut lister),
            Kind::Ray => self.tree.search(Beam::of(probe), 0..0, work, &mut ranker),
            Kind::Nearest => {
                self.tree.search(Ball(first), self.tree.seeds(first), work, &mut ranker)
            }
        };
        let (count, end, ranked) = (lister.count, lister.end(), ranker.found.into_sorted_vec());
        listed.truncate(end);
        listed.extend(ranked.iter().map(|&(.., place)| place));
        (count + ranked.len() as u32, is_done)
    }
}
