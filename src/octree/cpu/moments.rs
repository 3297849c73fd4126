//! The second moments of the nodes, which give gravity their quadrupoles. As in `moments.wgsl`.

use bevy::prelude::*;

use super::CpuOctree;

/// The second moments of some points about their centre of mass, divided by their mass.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    /// The terms xx, yy and zz.
    pub squares: Vec3,
    /// The terms xy, yz and zx.
    pub pairs: Vec3,
}

impl Moments {
    /// Adds a point or a node to the moments of `whole`. Both bodies are a centre of mass and a mass.
    fn add(&mut self, whole: Vec4, part: Vec4, moments_of_part: Self) {
        let offset = part.xyz() - whole.xyz();
        let weight = if whole.w > 0.0 { part.w / whole.w } else { 0.0 };
        self.squares += weight * (moments_of_part.squares + offset * offset);
        self.pairs += weight * (moments_of_part.pairs + offset * offset.yzx());
    }
}

impl CpuOctree {
    /// Finds the moments of all nodes, from the last to the first so that children come before parents.
    pub(super) fn find_moments(&mut self) {
        self.moments.resize(self.nodes.len(), default());
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let mut moments = Moments::default();
            if node.is_leaf() {
                let points =
                    &self.points[node.first as usize..][..self.boxes[index].count as usize];
                points.iter().for_each(|&point| moments.add(node.body, point, default()));
            }
            let mut child = index + 1;
            while child < node.after(index) {
                moments.add(node.body, self.nodes[child].body, self.moments[child]);
                child = self.nodes[child].after(child);
            }
            self.moments[index] = moments;
        }
    }
}
