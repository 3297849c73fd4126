//! Answers probes as `search.wgsl` and `answer.wgsl` do, in the same words.

use std::{collections::BinaryHeap, ops::Range};

use bevy::prelude::*;

use super::{
    CHUNK, CpuOctree, keys,
    region::{Ball, Beam, Block, Region},
    shortlist::{RUN, Shortlist, WORTH_TRYING},
};
use crate::{
    backend::Workers,
    octree::{
        nodes::{LEAF, NodeBox},
        query::{
            answers::{Named, Sheet, Sheets},
            probe::{Encoded, Kind},
        },
    },
};

/// As in `search.wgsl`.
const SEEDS: usize = 32;
/// The probes of one task.
pub(in crate::octree) const PER_SHEET: usize = 128;

/// A tree, and the id of the point at each place in its order.
pub(crate) struct Searchable<'a> {
    pub tree: &'a CpuOctree,
    pub id_of: &'a (dyn Fn(usize) -> u64 + Sync),
    pub workers: Workers,
}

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

/// Counts all, and keeps the key and the place of the first that it has room for.
struct Lister<'a> {
    source: &'a Searchable<'a>,
    probe: &'a Encoded,
    count: u32,
    /// It is in use up to the count, or the probe's room.
    found: &'a mut Vec<(f32, u32)>,
}

impl Lister<'_> {
    fn only_counts(&self) -> bool {
        self.probe.own == u32::MAX && self.count >= self.probe.room
    }

    fn len(&self) -> usize {
        self.count.min(self.probe.room) as usize
    }
}

impl Keeper for Lister<'_> {
    const MOST_AT_ONCE: u32 = WORTH_TRYING;

    fn reach(&self) -> f32 {
        self.probe.reach
    }

    fn skims(&mut self, count: u32) -> bool {
        let skims = self.only_counts();
        self.count += if skims { count } else { 0 };
        skims
    }

    fn take(&mut self, first: usize, keys: impl ExactSizeIterator<Item = f32>) {
        let (Encoded { reach, own, .. }, len) = (*self.probe, self.len());
        let is_inside = |key: f32| (key >= 0.0) & (key <= reach);
        if self.only_counts() {
            self.count += keys.map(|key| u32::from(is_inside(key))).sum::<u32>();
            return;
        }
        if self.found.len() < len + keys.len() {
            self.found.resize(len + keys.len(), (0.0, 0));
        }
        // Each is written and only those inside are kept, since a branch would often be mispredicted.
        let (fresh, mut kept) = (&mut self.found[len..], 0);
        for (key, place) in keys.zip(first as u32..) {
            fresh[kept] = (key, place);
            kept += usize::from(is_inside(key));
        }
        let is_own = |&(_, place): &(f32, u32)| (self.source.id_of)(place as usize) == own.into();
        if own != u32::MAX
            && let Some(at) = fresh[..kept].iter().position(is_own)
        {
            fresh.copy_within(at + 1..kept, at);
            kept -= 1;
        }
        self.count += kept as u32;
    }
}

/// Keeps the nearest: the bits of the key, the id and the place of each.
struct Ranker<'a> {
    source: &'a Searchable<'a>,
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

    /// As [`search`](Self::search), but with no walk if there is a shortlist.
    fn list(
        &self,
        region: impl Region,
        shortlist: Option<&Shortlist>,
        mut budget: i64,
        lister: &mut Lister,
    ) -> bool {
        let Some(shortlist) = shortlist else {
            return self.search(region, 0..0, budget, lister);
        };
        budget -= shortlist.len() as i64;
        // Cells that follow each other are tried as one.
        let (reach, mut places) = (lister.reach(), 0..0);
        for cell in shortlist.meeting(region, reach) {
            let is_whole = || region.verdict(cell.low, cell.high, reach).1;
            if lister.only_counts() && is_whole() && lister.skims(cell.count) {
                continue;
            }
            let first = cell.first as usize;
            if places.end != first {
                self.try_points(region, places.clone(), &mut budget, lister);
                places.start = first;
            }
            places.end = first + cell.count as usize;
        }
        self.try_points(region, places, &mut budget, lister);
        budget >= 0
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
            index = if node.link >= LEAF { below } else { node.link as usize };
            budget -= 1;
            if !meets || (is_whole && keeper.skims(cell.count)) {
                continue;
            }
            let end = first + cell.count as usize;
            if node.link < LEAF && cell.count > K::MOST_AT_ONCE {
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
        let after = |node: usize| {
            if self.nodes[node].link >= LEAF { node + 1 } else { self.nodes[node].link as usize }
        };
        let mut node = 0;
        while self.nodes.get(node).is_some_and(|node| node.link < LEAF) {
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

impl Searchable<'_> {
    /// Each probe may look at so many nodes and points.
    pub(in crate::octree) fn answer(&self, probes: &[Encoded], work: u64) -> Sheets {
        // In the tree's order, a probe finds in the cache what the last one looked at.
        let mut order = vec![(0, 0); probes.len()];
        self.workers.fill(&mut order, CHUNK, |index| {
            (keys::key_of(&self.tree.frame, probes[index].first), index as u32)
        });
        keys::sort(self.workers, &mut order);
        let mut sheets = self.workers.map(order.chunks(PER_SHEET), |order| {
            let probes: Vec<_> = order.iter().map(|&(_, index)| probes[index as usize]).collect();
            let (mut heads, mut found, mut listed) = (Vec::new(), Vec::new(), Vec::new());
            let mut shortlist = Shortlist::default();
            for run in probes.chunks(RUN) {
                let shortlist = shortlist.fill(self.tree, run);
                for probe in run {
                    let start = listed.len();
                    let (count, is_done) =
                        self.find(probe, shortlist, work as i64, &mut found, &mut listed);
                    let len = (listed.len() - start) as u32;
                    heads.push([count, len, is_done.into(), start as u32]);
                }
            }
            listed.shrink_to_fit();
            Sheet { heads, listed }
        });
        let points = self.points_of(&mut sheets);
        Sheets { sheets, points, probes: order.into_iter().map(|(_, index)| index).collect() }
    }

    /// Copies the points that are listed, or all of them if those are fewer, and makes the sheets name the copies.
    fn points_of(&self, sheets: &mut [Sheet]) -> Vec<Named> {
        let named = |place: usize| {
            let [x, y, z, _] = self.tree.points[place].to_array().map(f32::to_bits);
            let id = (self.id_of)(place);
            [id as u32, (id >> 32) as u32, x, y, z]
        };
        if sheets.iter().map(|sheet| sheet.listed.len()).sum::<usize>() >= self.tree.len() {
            let mut all = vec![Named::default(); self.tree.len()];
            self.workers.fill(&mut all, CHUNK, named);
            return all;
        }
        let listed = sheets.iter_mut().flat_map(|sheet| &mut sheet.listed).zip(0..);
        listed.map(|((_, place), copy)| named(std::mem::replace(place, copy) as usize)).collect()
    }

    /// Adds keys and places to `listed`. Returns the count, and whether it saw all that it had to.
    fn find(
        &self,
        probe: &Encoded,
        shortlist: Option<&Shortlist>,
        work: i64,
        found: &mut Vec<(f32, u32)>,
        listed: &mut Vec<(f32, u32)>,
    ) -> (u32, bool) {
        let (first, second) = (Vec3A::from(probe.first), Vec3A::from(probe.second));
        let mut lister = Lister { source: self, probe, count: 0, found };
        let mut ranker = Ranker { source: self, probe, reach: probe.reach, found: default() };
        let beam = Beam { origin: first, direction: second, radius: probe.radius };
        let is_done = match Kind::ALL[probe.kind as usize] {
            Kind::Refused => false,
            Kind::Ray | Kind::Nearest if probe.room == 0 => true,
            Kind::Sphere => self.tree.list(Ball(first), shortlist, work, &mut lister),
            Kind::Box => self.tree.list(Block(first, second), shortlist, work, &mut lister),
            Kind::Ray => self.tree.search(beam, 0..0, work, &mut ranker),
            Kind::Nearest => {
                self.tree.search(Ball(first), self.tree.seeds(first), work, &mut ranker)
            }
        };
        let ranked = ranker.found.into_sorted_vec();
        listed.extend_from_slice(&lister.found[..lister.len()]);
        listed.extend(ranked.iter().map(|&(key, _, place)| (f32::from_bits(key), place)));
        (lister.count + ranked.len() as u32, is_done)
    }
}
