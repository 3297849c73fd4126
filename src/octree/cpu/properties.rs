//! Gives the points of a tree on the CPU their radii and layers.

use super::{CHUNK, CpuOctree};
use crate::{
    backend::Workers,
    octree::properties::{OctreePoint, PropertySummary},
};

/// The radii and the layers of a tree's points.
#[derive(Default)]
pub(super) struct CpuProperties {
    /// Those of every point, if the vectors are empty.
    shared: OctreePoint,
    /// One for each slot.
    points: Vec<OctreePoint>,
    /// One for each node.
    nodes: Vec<PropertySummary>,
}

impl CpuProperties {
    pub fn of_point(&self, slot: usize) -> OctreePoint {
        self.points.get(slot).copied().unwrap_or(self.shared)
    }

    pub fn of_node(&self, index: usize) -> PropertySummary {
        self.nodes.get(index).copied().unwrap_or(PropertySummary::of(self.shared))
    }

    pub fn shrink_to_fit(&mut self) {
        self.points.shrink_to_fit();
        self.nodes.shrink_to_fit();
    }

    pub fn size_in_bytes(&self) -> usize {
        self.points.capacity() * size_of::<OctreePoint>()
            + self.nodes.capacity() * size_of::<PropertySummary>()
    }
}

impl CpuOctree {
    /// Gives all points of the tree that was just built the same radius and layers.
    pub fn set_shared_properties(&mut self, point: OctreePoint) {
        self.properties.shared = point;
        self.properties.points.clear();
        self.properties.nodes.clear();
    }

    /// Gives each point of the tree that was just built the radius and layers of its source index.
    pub fn set_properties(&mut self, workers: Workers, of: impl Fn(usize) -> OctreePoint + Sync) {
        let CpuProperties { points, nodes: summaries, .. } = &mut self.properties;
        points.resize(self.order.len(), OctreePoint::PLAIN);
        workers.fill(points, CHUNK, |slot| of(self.order[slot].index as usize));
        summaries.resize(self.nodes.len(), PropertySummary::EMPTY);
        // Children follow their parents, so they are summarised first.
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let mut sum = PropertySummary::EMPTY;
            if node.is_leaf() {
                let own = &points[node.first as usize..][..self.boxes[index].count as usize];
                sum = own.iter().fold(sum, |sum, &point| sum.merge(PropertySummary::of(point)));
            }
            let mut child = index + 1;
            while child < node.after(index) {
                sum = sum.merge(summaries[child]);
                child = self.nodes[child].after(child);
            }
            summaries[index] = sum;
        }
    }

    /// Whether any point has a radius.
    pub(in crate::octree) fn has_radii(&self) -> bool {
        self.properties.of_node(0).most_radius > 0.0
    }
}
