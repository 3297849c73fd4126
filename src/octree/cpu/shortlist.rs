//! One walk for several spheres and boxes that lie close together.

use bevy::prelude::*;

use super::{
    CpuOctree,
    region::{Block, Region},
};
use crate::octree::{
    nodes::LEAF,
    query::probe::{Encoded, Kind},
};

/// The probes that share a walk.
pub(super) const RUN: usize = 16;
/// So many points are quicker to try than the nodes over them.
pub(super) const WORTH_TRYING: u32 = 64;
/// With more cells than this, a walk for each probe is quicker.
const MOST_CELLS: usize = 128;

/// A node whose points are tried one by one.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub low: Vec3A,
    pub high: Vec3A,
    pub first: u32,
    pub count: u32,
}

/// All cells that may hold what the spheres and boxes of a run look for, in the tree's order.
#[derive(Default)]
pub(super) struct Shortlist(Vec<Cell>);

impl Shortlist {
    /// Gives `None` where sharing would not pay.
    pub fn fill(&mut self, tree: &CpuOctree, run: &[Encoded]) -> Option<&Self> {
        let blocks = || run.iter().filter_map(block_around);
        blocks().nth(2)?;
        let hull = blocks().reduce(|one, other| Block(one.0.min(other.0), one.1.max(other.1)))?;
        self.0.clear();
        let mut index = 0;
        while let Some((node, cell)) = tree.nodes.get(index).zip(tree.boxes.get(index)) {
            let (low, high, below) = (cell.low.into(), cell.high.into(), index + 1);
            index = if node.link >= LEAF { below } else { node.link as usize };
            if !hull.verdict(low, high, 0.0).0 {
                continue;
            }
            if node.link < LEAF && cell.count > WORTH_TRYING {
                index = below;
            } else if self.0.len() < MOST_CELLS {
                self.0.push(Cell { low, high, first: node.first, count: cell.count });
            } else {
                return None;
            }
        }
        Some(self)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Those that may hold points of a region within `reach`.
    pub fn meeting(&self, region: impl Region, reach: f32) -> impl Iterator<Item = &Cell> {
        // They are sifted first and with no branch, which would often be mispredicted.
        let (mut met, mut count) = ([0_u8; MOST_CELLS], 0);
        for (index, cell) in self.0.iter().enumerate() {
            met[count % MOST_CELLS] = index as u8;
            count += usize::from(region.verdict(cell.low, cell.high, reach).0);
        }
        met.into_iter().take(count).map(|index| &self.0[usize::from(index)])
    }
}

fn block_around(probe: &Encoded) -> Option<Block> {
    let first = Vec3A::from(probe.first);
    // A squared distance is rounded, and a tiny one is zero.
    let radius = 1.000_01 * probe.reach.sqrt() + 1e-18;
    match Kind::ALL[probe.kind as usize] {
        Kind::Sphere => Some(Block(first - radius, first + radius)),
        Kind::Box => Some(Block(first, probe.second.into())),
        _ => None,
    }
}
