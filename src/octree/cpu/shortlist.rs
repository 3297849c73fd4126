//! One walk for several spheres and boxes that lie close together.

use bevy::prelude::*;

use super::{
    CpuOctree,
    region::{Block, Region},
    search::CpuSearchTree,
};
use crate::octree::query::probe::{Encoded, Kind};

/// So many points are quicker to try than the nodes over them.
const WORTH_TRYING: u32 = 32;
/// With more points than this, a walk for each probe is quicker. No probe's bound on work is as low.
const MOST_POINTS: usize = 1536;
/// A thin box can meet many cells and hold none of their points.
const MOST_NODES: usize = 1024;
/// The points of one mask.
const GROUP: usize = u32::BITS as usize;

/// All points in the box around a run's spheres and boxes, in the tree's order.
#[derive(Default)]
pub(super) struct Shortlist {
    /// It is longer than the part that is in use.
    places: Vec<u32>,
    /// Their positions, four at a time and by axis. What fills the last group is not a number.
    lanes: Vec<[Vec4; 3]>,
    /// After one run has met too much, those beside it are likely to, and are not tried.
    has_overflowed: bool,
}

impl Shortlist {
    /// Gives `None` where sharing would not pay.
    pub fn fill(&mut self, tree: &CpuOctree, run: &[Encoded]) -> Option<&Self> {
        let blocks = || run.iter().filter_map(block_around);
        blocks().nth(2).filter(|_| !self.has_overflowed)?;
        let hull = blocks().reduce(|one, other| Block(one.0.min(other.0), one.1.max(other.1)))?;
        let gathered = self.gather(tree, hull);
        self.has_overflowed = gathered.is_none();
        let len = gathered?;
        let points = |first: usize| {
            [0, 1, 2, 3].map(|lane| {
                let place = self.places[..len].get(first + lane);
                place.map_or(Vec4::NAN, |&place| tree.points[place as usize])
            })
        };
        self.lanes.clear();
        self.lanes.extend((0..len.next_multiple_of(GROUP)).step_by(4).map(|first| {
            let [a, b, c, d] = points(first);
            let axes = Mat4::from_cols(a, b, c, d).transpose();
            [axes.x_axis, axes.y_axis, axes.z_axis]
        }));
        Some(self)
    }

    /// Finds the places in a box and returns their number, unless that takes too long.
    fn gather(&mut self, tree: &CpuOctree, hull: Block) -> Option<usize> {
        self.places.resize(MOST_POINTS, 0);
        let (mut index, mut len) = (0, 0);
        for _ in 0..MOST_NODES {
            let Some((node, cell)) = tree.nodes.get(index).zip(tree.boxes.get(index)) else {
                return Some(len);
            };
            let (low, high, below) = (cell.low.into(), cell.high.into(), index + 1);
            index = node.after(index);
            if !hull.verdict(low, high, 0.0).0 {
                continue;
            }
            if !node.is_leaf() && cell.count > WORTH_TRYING {
                index = below;
                continue;
            }
            // Each is written and only those inside are kept, since a branch would often be mispredicted.
            let (count, mut kept) = (cell.count as usize, 0);
            let fresh = self.places.get_mut(len..len + count)?;
            for (&point, place) in
                tree.points[node.first as usize..][..count].iter().zip(node.first..)
            {
                fresh[kept] = place;
                kept += usize::from(hull.holds(Vec3A::from_vec4(point)));
            }
            len += kept;
        }
        None
    }

    /// Adds the places of a sphere or a box of the run to `listed`, and returns its count.
    pub fn list(
        &self,
        probe: &Encoded,
        source: &CpuSearchTree,
        listed: &mut Vec<u32>,
    ) -> Option<u32> {
        let splat = |vector: Vec3| vector.to_array().map(Vec4::splat);
        let (first, second, reach) =
            (splat(probe.first), splat(probe.second), Vec4::splat(probe.reach));
        let is_near = |lanes: &[Vec4; 3], centre: &[Vec4; 3]| {
            let [x, y, z] = [0, 1, 2].map(|axis| lanes[axis] - centre[axis]);
            (x * x + y * y + z * z).cmple(reach)
        };
        let middle = splat(0.5 * (probe.first + probe.second));
        let is_in_box = |lanes: &[Vec4; 3]| {
            let along =
                |axis: usize| lanes[axis].cmpge(first[axis]) & lanes[axis].cmple(second[axis]);
            (along(0) & along(1) & along(2) & is_near(lanes, &middle)).bitmask()
        };
        let is_in_sphere = |lanes: &[Vec4; 3]| is_near(lanes, &first).bitmask();
        match Kind::ALL[probe.kind as usize] {
            Kind::Sphere => Some(self.sift(is_in_sphere, probe, source, listed)),
            Kind::Box => Some(self.sift(is_in_box, probe, source, listed)),
            _ => None,
        }
    }

    /// `inside` gives a bit for each of four points.
    fn sift(
        &self,
        inside: impl Fn(&[Vec4; 3]) -> u32,
        probe: &Encoded,
        source: &CpuSearchTree,
        listed: &mut Vec<u32>,
    ) -> u32 {
        let masks = self.lanes.as_chunks::<{ GROUP / 4 }>().0.iter().map(|group| {
            group
                .iter()
                .enumerate()
                .fold(0, |mask, (index, lanes)| mask | inside(lanes) << (4 * index))
        });
        if probe.room == 0 && probe.own == u32::MAX {
            return masks.map(u32::count_ones).sum();
        }
        let start = listed.len();
        for (mut mask, places) in masks.zip(self.places.as_chunks::<GROUP>().0) {
            while mask != 0 {
                listed.push(places[mask.trailing_zeros() as usize]);
                mask &= mask - 1;
            }
        }
        if let Some(at) = source.own_among(probe, &listed[start..]) {
            listed.remove(start + at);
        }
        let count = (listed.len() - start) as u32;
        listed.truncate(start + count.min(probe.room) as usize);
        count
    }
}

fn block_around(probe: &Encoded) -> Option<Block> {
    let first = Vec3A::from(probe.first);
    // A squared distance is rounded, and a tiny one is zero.
    let radius = 1.000_01 * probe.reach.sqrt() + 1e-18;
    match Kind::ALL[probe.kind as usize] {
        Kind::Sphere => Some(Block(first - radius, first + radius)),
        Kind::Box => Some(Block::of(probe)),
        _ => None,
    }
}
