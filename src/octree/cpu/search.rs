//! Answers probes as `search.wgsl` and `answer.wgsl` do, in the same words.

use std::{collections::BinaryHeap, ops::Range};

use bevy::prelude::*;

use super::CpuOctree;
use crate::{
    backend::Workers,
    octree::{
        nodes::{LEAF, NodeBox},
        query::{
            answers::{HEAD, RECORD},
            probe::{Encoded, FAR, Kind},
        },
    },
};

/// As in `search.wgsl`.
const SLACK: f32 = 1.000_002;
const SEEDS: usize = 32;
const CHUNK: usize = 128;

/// A tree, and the id of the point at each place in its order.
pub(crate) struct Searchable<'a> {
    pub tree: &'a CpuOctree,
    pub id_of: &'a (dyn Fn(usize) -> u64 + Sync),
    pub workers: Workers,
}

/// What a probe looks for.
trait Region: Copy {
    /// A distance along a ray, or else its square. It is negative for a point that is not inside.
    fn key_of(self, position: Vec3A) -> f32;
    /// Whether a box may hold points within `reach`, and whether it surely holds no others.
    fn verdict(self, low: Vec3A, high: Vec3A, reach: f32) -> (bool, bool);
}

#[derive(Clone, Copy)]
struct Ball(Vec3A);

impl Region for Ball {
    fn key_of(self, position: Vec3A) -> f32 {
        position.distance_squared(self.0)
    }

    fn verdict(self, low: Vec3A, high: Vec3A, reach: f32) -> (bool, bool) {
        let (below, above) = (low - self.0, high - self.0);
        let meets = below.max(-above).max(Vec3A::ZERO).length_squared() <= reach * SLACK;
        (meets, meets && below.abs().max(above.abs()).length_squared() * SLACK < reach)
    }
}

#[derive(Clone, Copy)]
struct Block(Vec3A, Vec3A);

impl Region for Block {
    fn key_of(self, position: Vec3A) -> f32 {
        let is_inside = (position.cmpge(self.0) & position.cmple(self.1)).all();
        if is_inside { position.distance_squared(0.5 * (self.0 + self.1)) } else { -1.0 }
    }

    fn verdict(self, low: Vec3A, high: Vec3A, reach: f32) -> (bool, bool) {
        let is_whole = reach >= FAR * FAR / SLACK && (low.cmpge(self.0) & high.cmple(self.1)).all();
        ((high.cmpge(self.0) & low.cmple(self.1)).all(), is_whole)
    }
}

#[derive(Clone, Copy)]
struct Beam {
    origin: Vec3A,
    direction: Vec3A,
    radius: f32,
}

impl Region for Beam {
    fn key_of(self, position: Vec3A) -> f32 {
        let (offset, squared) = (position - self.origin, self.radius * self.radius);
        let along = offset.dot(self.direction);
        let inside = squared - (offset - along * self.direction).length_squared();
        match () {
            () if offset.length_squared() <= squared => 0.0,
            () if inside >= 0.0 && along > 0.0 => (along - inside.sqrt()).max(0.0),
            () => -1.0,
        }
    }

    fn verdict(self, low: Vec3A, high: Vec3A, reach: f32) -> (bool, bool) {
        let (below, above) = (low - self.origin, high - self.origin);
        let margin =
            self.radius * SLACK + (SLACK - 1.0) * below.abs().max(above.abs()).element_sum();
        let is_parallel = self.direction.abs().cmplt(Vec3A::splat(1e-12));
        let inverse = Vec3A::select(is_parallel, Vec3A::ONE, self.direction).recip();
        let (one, other) = ((below - margin) * inverse, (above + margin) * inverse);
        let alongside =
            Vec3A::select(one.max(-other).cmple(Vec3A::ZERO), Vec3A::splat(FAR), Vec3A::NEG_ONE);
        let enter = Vec3A::select(is_parallel, Vec3A::ZERO, one.min(other)).max_element();
        let leave = Vec3A::select(is_parallel, alongside, one.max(other)).min_element();
        (enter.max(0.0) <= leave.min(reach), false)
    }
}

/// The bits of a point's key, its id and its place.
type Entry = (u32, u64, u32);

/// One probe under way.
struct Walk<'a> {
    source: &'a Searchable<'a>,
    probe: &'a Encoded,
    reach: f32,
    count: u32,
    /// The nodes and points that it may still look at.
    budget: i64,
    found: &'a mut BinaryHeap<Entry>,
}

impl Walk<'_> {
    fn is_ranked(&self) -> bool {
        self.probe.kind >= Kind::Ray as u32
    }

    fn only_counts(&self) -> bool {
        !self.is_ranked()
            && self.probe.own == u32::MAX
            && self.found.len() == self.probe.room as usize
    }

    fn try_points(&mut self, region: impl Region, places: Range<usize>) {
        let (first, len) = (places.start, places.len());
        let points = &self.source.tree.points[first..][..len.min(self.budget.max(0) as usize)];
        let keys = points.iter().map(|&point| region.key_of(Vec3A::from_vec4(point)));
        self.budget -= len as i64;
        if self.only_counts() {
            self.count +=
                keys.map(|key| u32::from((key >= 0.0) & (key <= self.reach))).sum::<u32>();
            return;
        }
        for (place, key) in (first..).zip(keys) {
            if key >= 0.0 && key <= self.reach {
                self.take((key.to_bits(), (self.source.id_of)(place), place as u32));
            }
        }
    }

    fn take(&mut self, entry: Entry) {
        let (room, is_ranked) = (self.probe.room as usize, self.is_ranked());
        if self.probe.own != u32::MAX && entry.1 == u64::from(self.probe.own) {
            return;
        }
        self.count += 1;
        if self.found.len() < room {
            self.found.push(entry);
        } else if let Some(mut farthest) =
            self.found.peek_mut().filter(|farthest| is_ranked && entry < **farthest)
        {
            *farthest = entry;
        }
        if let Some(farthest) = self.found.peek().filter(|_| is_ranked && self.found.len() == room)
        {
            self.reach = f32::from_bits(farthest.0);
        }
    }

    /// `seeds` are the places to try first. Returns whether it saw all that it had to.
    fn run(&mut self, region: impl Region, seeds: Range<usize>) -> bool {
        self.try_points(region, seeds.clone());
        let (CpuOctree { nodes, boxes, .. }, mut index) = (self.source.tree, 0);
        while index < nodes.len() && self.budget > 0 {
            let (node, cell) = (&nodes[index], &boxes[index]);
            let (meets, is_whole) = region.verdict(cell.low.into(), cell.high.into(), self.reach);
            let (first, is_skimmed) = (node.first as usize, is_whole && self.only_counts());
            self.budget -= 1;
            self.count += if is_skimmed { cell.count } else { 0 };
            index = if node.link >= LEAF || (meets && !is_skimmed) {
                index + 1
            } else {
                node.link as usize
            };
            if meets && !is_skimmed && node.link >= LEAF {
                let end = first + cell.count as usize;
                if seeds.end <= first || end <= seeds.start {
                    self.try_points(region, first..end);
                } else {
                    self.try_points(region, first..seeds.start.max(first));
                    self.try_points(region, seeds.end.min(end)..end);
                }
            }
        }
        index >= nodes.len() && self.budget >= 0
    }
}

impl CpuOctree {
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
    /// `words` are zero, and have room for all heads and records. Each probe may do so much `work`.
    pub(in crate::octree) fn answer(&self, probes: &[Encoded], work: u64, words: &mut [u32]) {
        let (heads, records) = words.split_at_mut(HEAD * probes.len());
        let mut records = records.as_chunks_mut().0;
        let shares =
            probes.chunks(CHUNK).zip(heads.chunks_mut(HEAD * CHUNK)).map(|(probes, heads)| {
                let room = probes.iter().map(|probe| probe.room as usize).sum();
                (probes, heads, records.split_off_mut(..room).unwrap_or_default())
            });
        self.workers.map(shares, |(probes, heads, records)| {
            let mut found = BinaryHeap::new();
            for (probe, head) in probes.iter().zip(heads.chunks_mut(HEAD)) {
                let (count, is_done) = self.find(probe, work, &mut found);
                head[..3].copy_from_slice(&[count, found.len() as u32, is_done.into()]);
                let mut sorted = found.into_sorted_vec();
                let own = &mut records[(probe.start - probes[0].start) as usize..];
                own.iter_mut()
                    .zip(sorted.drain(..))
                    .for_each(|(record, entry)| *record = self.record(entry));
                found = sorted.into();
            }
        });
    }

    fn find(&self, probe: &Encoded, work: u64, found: &mut BinaryHeap<Entry>) -> (u32, bool) {
        let mut walk =
            Walk { source: self, probe, reach: probe.reach, count: 0, budget: work as i64, found };
        let (first, second) = (Vec3A::from(probe.first), Vec3A::from(probe.second));
        let is_done = match Kind::ALL[probe.kind as usize] {
            Kind::Refused => false,
            Kind::Ray | Kind::Nearest if probe.room == 0 => true,
            Kind::Sphere => walk.run(Ball(first), 0..0),
            Kind::Box => walk.run(Block(first, second), 0..0),
            Kind::Ray => {
                walk.run(Beam { origin: first, direction: second, radius: probe.radius }, 0..0)
            }
            Kind::Nearest => walk.run(Ball(first), self.tree.seeds(first)),
        };
        (if walk.is_ranked() { walk.found.len() as u32 } else { walk.count }, is_done)
    }

    fn record(&self, (key, id, place): Entry) -> [u32; RECORD] {
        let [x, y, z, _] = self.tree.points[place as usize].to_array().map(f32::to_bits);
        [key, id as u32, (id >> 32) as u32, x, y, z]
    }
}
