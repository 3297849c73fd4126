//! Answers a batch of probes, as `answer.wgsl` does.

use bevy::prelude::*;

use super::{
    CHUNK, CpuOctree,
    keys::{self, KeyedIndex},
    shape::{BoxShape, RayShape, SphereShape, TreeTest},
    shortlist::Shortlist,
};
use crate::{
    backend::Workers,
    octree::query::{
        answers::{CpuResults, ListedPoint, PointRecord, ResultChunk, ResultHeader},
        encoded::{EncodedKind, EncodedProbe, NO_ID, ProbeShape},
        payload::CpuPayload,
    },
};

/// The number of probes that one parallel task answers.
pub(in crate::octree) const PROBES_PER_CHUNK: usize = 128;
/// The most probes that share a shortlist.
const MOST_IN_RUN: usize = 32;

/// A tree to query, with a function that gives the id of the point in each slot.
pub(crate) struct CpuSearchTree<'a> {
    pub tree: &'a CpuOctree,
    pub id_of: &'a (dyn Fn(usize) -> u64 + Sync),
    pub workers: Workers,
}

impl CpuSearchTree<'_> {
    /// Answers `probes`, of which the general ones have `shapes`. Each may look at no more than `work` nodes and points.
    pub(in crate::octree) fn answer(
        &self,
        probes: &[EncodedProbe],
        shapes: &[ProbeShape],
        payload: &CpuPayload,
        work: u64,
    ) -> CpuResults {
        // Sorted by Morton key, probes that follow each other look at the same points.
        let mut order = vec![KeyedIndex::default(); probes.len()];
        self.workers.fill(&mut order, CHUNK, |index| KeyedIndex {
            key: keys::key_of(&self.tree.key_space, probes[index].first),
            index: index as u32,
        });
        keys::sort(self.workers, &mut order);
        let mut chunks = self.workers.map(order.chunks(PROBES_PER_CHUNK), |order| {
            let mut chunk = self.answer_chunk(probes, shapes, order, work);
            if payload.format.width > 0 {
                for listed in &chunk.listed {
                    (payload.append)(listed.point as usize, &mut chunk.payload);
                }
            }
            chunk
        });
        let points = self.copy_points(&mut chunks);
        CpuResults { chunks, points, probes: order.into_iter().map(|probe| probe.index).collect() }
    }

    fn answer_chunk(
        &self,
        probes: &[EncodedProbe],
        shapes: &[ProbeShape],
        order: &[KeyedIndex],
        work: u64,
    ) -> ResultChunk {
        let probes: Vec<_> = order.iter().map(|probe| probes[probe.index as usize]).collect();
        let mut headers = Vec::with_capacity(order.len());
        let mut listed = Vec::new();
        let mut shortlist = Shortlist::default();
        while headers.len() < order.len() {
            let run =
                &probes[headers.len()..][..keys::first_cell(&order[headers.len()..], MOST_IN_RUN)];
            let shortlist = shortlist.fill(self.tree, run);
            for probe in run {
                let start = listed.len();
                let (count, is_done) = shortlist
                    .and_then(|shortlist| shortlist.list(probe, self, &mut listed))
                    .map_or_else(
                        || self.walk(probe, shapes, work as i64, &mut listed),
                        |count| (count, true),
                    );
                let len = (listed.len() - start) as u32;
                headers.push(ResultHeader { count, len, is_done, first_listed: start as u32 });
            }
        }
        let mut keyed = Vec::with_capacity(listed.len());
        for (probe, header) in probes.iter().zip(&headers) {
            let slots = &listed[header.first_listed as usize..][..header.len as usize];
            match probe.kind() {
                EncodedKind::Ray => keyed.extend(self.with_keys(RayShape::of(probe), slots)),
                EncodedKind::Box => keyed.extend(self.with_keys(BoxShape::of(probe), slots)),
                EncodedKind::General => {
                    keyed.extend(self.with_keys(&shapes[probe.shape_index as usize], slots))
                }
                _ => {
                    keyed.extend(self.with_keys(SphereShape { centre: probe.first.into() }, slots))
                }
            }
        }
        ResultChunk { headers, listed: keyed, payload: Vec::new() }
    }

    /// The index in `slots` of the point that the probe excludes, if it is among them.
    #[inline]
    pub(super) fn find_excluded(&self, probe: &EncodedProbe, slots: &[u32]) -> Option<usize> {
        if probe.excluded_id == NO_ID {
            return None;
        }
        slots.iter().position(|&slot| (self.id_of)(slot as usize) == u64::from(probe.excluded_id))
    }

    fn with_keys(&self, shape: impl TreeTest, slots: &[u32]) -> impl Iterator<Item = ListedPoint> {
        let tree = self.tree;
        slots
            .iter()
            .map(move |&slot| ListedPoint { key: shape.key_at(tree, slot as usize), point: slot })
    }

    /// Copies the ids and positions that the results need, and makes the chunks index those copies.
    /// If the lists are at least as long as the tree, it copies each point of the tree once
    /// instead.
    fn copy_points(&self, chunks: &mut [ResultChunk]) -> Vec<PointRecord> {
        let record_of = |slot: usize| {
            let [x, y, z, _] = self.tree.points[slot].to_array().map(f32::to_bits);
            let id = (self.id_of)(slot);
            [id as u32, (id >> 32) as u32, x, y, z]
        };
        if chunks.iter().map(|chunk| chunk.listed.len()).sum::<usize>() >= self.tree.len() {
            let mut all = vec![PointRecord::default(); self.tree.len()];
            self.workers.fill(&mut all, CHUNK, record_of);
            return all;
        }
        let listed = chunks.iter_mut().flat_map(|chunk| &mut chunk.listed).zip(0..);
        listed
            .map(|(listed, copy)| record_of(std::mem::replace(&mut listed.point, copy) as usize))
            .collect()
    }
}
