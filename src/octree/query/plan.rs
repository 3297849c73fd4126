//! The dispatches that a batch of probes takes on the GPU.

use super::{SHORTEST_ROUND, batch::ProbeBatch, encoded::EncodedKind};
use crate::gpu::{dispatch::slices, kernel::compose::GROUP_SIZE};

/// The longest list that `nearest.wgsl` keeps.
const FEW: u32 = 16;
/// The most nodes and points that a probe looks at in `nearest.wgsl`. Each point counts twice, for
/// its insertion into the list.
const NEAREST_WORK: u32 = 3_000;
/// A general probe takes up to this many times as long over a node or a point as a plain one.
pub(super) const GENERAL_COST: u32 = 4;

/// The nodes and points that a probe may look at in each dispatch that searches.
pub(super) struct QueryPlan {
    /// The work of `nearest.wgsl`, if that is worth a dispatch.
    pub nearest: Option<u32>,
    /// The work of each round of `answer.wgsl`, for the plain probes and for the general ones.
    pub rounds: Vec<u32>,
    pub general_rounds: Vec<u32>,
}

impl QueryPlan {
    /// `nodes` and `points` are upper bounds on the tree, and `most_visits` is the work that fits one dispatch.
    pub fn new(batch: &ProbeBatch, nodes: u32, points: u32, most_visits: u32) -> Self {
        let work = batch.work().min(batch.whole_walk(nodes, points));
        let work = u32::try_from(work).unwrap_or(u32::MAX);
        let has_few_nearest = (batch.probes.iter())
            .any(|probe| probe.kind() == EncodedKind::Nearest && probe.max_listed <= FEW);
        // One workgroup walks a small tree in less time than another dispatch takes.
        let is_small = batch.probes.len() <= GROUP_SIZE as usize && work <= NEAREST_WORK;
        let rounds = |probes: usize, most_visits| match probes {
            0 => Vec::new(),
            _ => slices(work, most_visits).map(|visits| visits.len() as u32).collect(),
        };
        Self {
            nearest: (has_few_nearest && !is_small).then_some(work.min(NEAREST_WORK)),
            rounds: rounds(batch.probes.len() - batch.shapes.len(), most_visits),
            general_rounds: rounds(
                batch.shapes.len(),
                (most_visits / GENERAL_COST).max(SHORTEST_ROUND),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use bevy::prelude::*;

    use super::*;
    use crate::{gpu::journal::Journal, octree::query::probe::Probe};

    #[test]
    fn one_probe_searches_a_tiny_tree_in_one_dispatch() {
        let ray = Probe::ray(Ray3d::new(Vec3::ZERO, Dir3::X), 1.0);
        for probe in [Probe::nearest(Vec3::ZERO, 3), Probe::sphere(Vec3::ZERO, 1.0), ray] {
            let batch = ProbeBatch::new(&Journal::default(), [probe], 20, false);
            let plan = QueryPlan::new(&batch, 40, 20, SHORTEST_ROUND);
            assert_eq!(plan.general_rounds.len(), 0);
            assert_eq!((plan.nearest, plan.rounds.len()), (None, 1), "{probe:?}");
        }
    }
}
