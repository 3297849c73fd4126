//! Answers a batch of probes, as `answer.wgsl` does.

use bevy::prelude::*;

use super::{
    CHUNK, CpuOctree, keys,
    region::{Ball, Beam, Block, Region},
    shortlist::Shortlist,
};
use crate::{
    backend::Workers,
    octree::query::{
        answers::{Named, Sheet, Sheets},
        probe::{Encoded, Kind},
    },
};

/// The probes of one task.
pub(in crate::octree) const PER_SHEET: usize = 128;
/// The most probes that share a shortlist.
const RUN: usize = 32;

/// A tree, and the id of the point at each place in its order.
pub(crate) struct CpuSearchTree<'a> {
    pub tree: &'a CpuOctree,
    pub id_of: &'a (dyn Fn(usize) -> u64 + Sync),
    pub workers: Workers,
}

impl CpuSearchTree<'_> {
    /// Each probe may look at so many nodes and points.
    pub(in crate::octree) fn answer(&self, probes: &[Encoded], work: u64) -> Sheets {
        // In the tree's order, probes that follow each other look at the same points.
        let mut order = vec![(0, 0); probes.len()];
        self.workers.fill(&mut order, CHUNK, |index| {
            (keys::key_of(&self.tree.frame, probes[index].first), index as u32)
        });
        keys::sort(self.workers, &mut order);
        let mut sheets =
            self.workers.map(order.chunks(PER_SHEET), |order| self.sheet(probes, order, work));
        let points = self.points_of(&mut sheets);
        Sheets { sheets, points, probes: order.into_iter().map(|(_, index)| index).collect() }
    }

    fn sheet(&self, probes: &[Encoded], order: &[(u64, u32)], work: u64) -> Sheet {
        let probes: Vec<_> = order.iter().map(|&(_, index)| probes[index as usize]).collect();
        let (mut heads, mut listed) = (Vec::with_capacity(order.len()), Vec::new());
        let mut shortlist = Shortlist::default();
        while heads.len() < order.len() {
            let run = &probes[heads.len()..][..keys::first_cell(&order[heads.len()..], RUN)];
            let shortlist = shortlist.fill(self.tree, run);
            for probe in run {
                let start = listed.len();
                let (count, is_done) = shortlist
                    .and_then(|shortlist| shortlist.list(probe, self, &mut listed))
                    .map_or_else(
                        || self.walk(probe, work as i64, &mut listed),
                        |count| (count, true),
                    );
                heads.push([count, (listed.len() - start) as u32, is_done.into(), start as u32]);
            }
        }
        let mut keyed = Vec::with_capacity(listed.len());
        for (probe, &[_, len, _, start]) in probes.iter().zip(&heads) {
            let places = &listed[start as usize..][..len as usize];
            match Kind::ALL[probe.kind as usize] {
                Kind::Ray => keyed.extend(self.keys(Beam::of(probe), places)),
                Kind::Box => keyed.extend(self.keys(Block::of(probe), places)),
                _ => keyed.extend(self.keys(Ball(probe.first.into()), places)),
            }
        }
        Sheet { heads, listed: keyed }
    }

    /// Where in `places` the point is that asks, which its answer leaves out.
    #[inline]
    pub(super) fn own_among(&self, probe: &Encoded, places: &[u32]) -> Option<usize> {
        if probe.own == u32::MAX {
            return None;
        }
        places.iter().position(|&place| (self.id_of)(place as usize) == probe.own.into())
    }

    fn keys(&self, region: impl Region, places: &[u32]) -> impl Iterator<Item = (f32, u32)> {
        let points = &self.tree.points[..];
        places
            .iter()
            .map(move |&place| (region.key_of(Vec3A::from_vec4(points[place as usize])), place))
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
}
