//! Crowded spots, which are nodes of more points than a leaf should have, all in one place.
//!
//! Their points are all equally near to any probe, so a search for the nearest needs only their lowest ids.

use std::ops::Range;

use super::{LEAF_SIZE, search::CpuSearchTree};
use crate::octree::nodes::NodeBox;

pub(super) fn is_crowded_spot(cell: &NodeBox) -> bool {
    cell.count as usize > LEAF_SIZE && cell.low == cell.high
}

impl CpuSearchTree<'_> {
    /// The `slots` of a crowded spot, in the order of their ids. The first call after a build sorts all spots.
    pub(super) fn slots_by_id(&self, slots: Range<usize>) -> &[u32] {
        let sort_spots = || {
            let mut sorted: Vec<_> = (0..self.tree.len() as u32).collect();
            for (node, cell) in self.tree.nodes.iter().zip(&self.tree.boxes) {
                if node.is_leaf() && is_crowded_spot(cell) {
                    sorted[node.first as usize..][..cell.count as usize]
                        .sort_unstable_by_key(|&slot| (self.id_of)(slot as usize));
                }
            }
            sorted
        };
        &self.tree.slots_by_id.get_or_init(sort_spots)[slots]
    }
}

#[cfg(test)]
mod tests {
    use bevy::{math::bounding::Aabb3d, prelude::*};

    use super::*;
    use crate::octree::{cpu::CpuOctree, query::probe::Probe};

    #[test]
    fn a_probe_in_a_crowded_spot_looks_at_few_of_its_points() {
        const COUNT: u32 = 5_000;
        const WORK: i64 = 100;
        let mut tree = CpuOctree::default();
        tree.build(default(), COUNT as usize, |_| Vec4::W);
        let id_of = &|slot: usize| u64::from(COUNT) - 1 - slot as u64;
        let tree = CpuSearchTree { tree: &tree, id_of, workers: default() };
        let ask = |probe: Probe| {
            let mut slots = Vec::new();
            let mut shapes = Vec::new();
            let probe = probe.leaving_out(1, Vec3::ZERO, default()).encode(0, false, &mut shapes);
            let (count, is_done) = tree.walk(&probe, &shapes, WORK, &mut slots);
            assert!(is_done);
            (count, Vec::from_iter(slots.iter().map(|&slot| id_of(slot as usize))))
        };
        let ray = Probe::ray(Ray3d::new(Vec3::X, Dir3::NEG_X), 0.1);
        for probe in
            [Probe::nearest(Vec3::ZERO, 3), ray.listing(3), ray.listing(3).on_layers(default())]
        {
            assert_eq!(ask(probe), (3, vec![0, 2, 3]));
        }
        let point = Probe::aabb(Aabb3d::new(Vec3::ZERO, Vec3::ZERO));
        for probe in
            [Probe::sphere(Vec3::ZERO, 0.0), Probe::sphere(Vec3::X, 1.0), point, point.ignoring_z()]
        {
            assert_eq!(ask(probe), (COUNT - 1, vec![]));
            assert_eq!(ask(probe.listing(4)).1.len(), 4);
        }
    }
}
