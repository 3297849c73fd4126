//! The sparse octree on the CPU. It has the nodes that the GPU's has, and never runs out of room.

mod gravity;
mod keys;
mod region;
pub(crate) mod search;
mod shortlist;
mod walk;

use bevy::{math::DVec3, prelude::*};

use super::{
    MAX_DEPTH, is_in_range,
    nodes::{Frame, LEAF, Node, NodeBox, Tree},
};
use crate::{backend::Workers, gpu::layout::encode};

/// As in `types.wgsl`.
const LEAF_SIZE: usize = 16;
const CHUNK: usize = 4096;

#[derive(Default)]
pub(crate) struct CpuOctree {
    frame: Frame,
    pub header: Tree,
    nodes: Vec<Node>,
    boxes: Vec<NodeBox>,
    /// Positions and masses, in the tree's order.
    points: Vec<Vec4>,
    /// The key of each of those, and its index in the source.
    order: Vec<(u64, u32)>,
}

/// The box of some points, their mass, and the sum of their masses times their positions.
#[derive(Clone, Copy)]
struct Summary {
    low: Vec3A,
    high: Vec3A,
    mass: f64,
    moment: DVec3,
}

impl Summary {
    const EMPTY: Self = Self { low: Vec3A::MAX, high: Vec3A::MIN, mass: 0.0, moment: DVec3::ZERO };

    fn of(point: &Vec4) -> Self {
        let (position, mass) = (Vec3A::from_vec4(*point), f64::from(point.w));
        Self { low: position, high: position, mass, moment: position.as_dvec3() * mass }
    }

    fn merge(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            mass: self.mass + other.mass,
            moment: self.moment + other.moment,
        }
    }
}

impl CpuOctree {
    /// `point` gives a position and a mass. Points that are out of range are left out.
    pub fn build(&mut self, workers: Workers, len: usize, point: impl Fn(usize) -> Vec4 + Sync) {
        let present = |index| Some(point(index).xyz()).filter(|&position| is_in_range(position));
        let frame = keys::choose_frame(workers, len, present);
        self.order.resize(len, (0, 0));
        workers.fill(&mut self.order, CHUNK, |index| {
            (
                present(index).map_or(u64::MAX, |position| keys::key_of(&frame, position)),
                index as u32,
            )
        });
        keys::sort(workers, &mut self.order);
        self.order.truncate(frame.count as usize);
        self.points.resize(self.order.len(), Vec4::ZERO);
        workers.fill(&mut self.points, CHUNK, |place| point(self.order[place].1 as usize));

        (self.frame, self.header) = (frame, default());
        self.nodes.clear();
        self.boxes.clear();
        if frame.count > 0 {
            self.link(0, self.order.len(), 0);
        }
        self.header.node_count = self.nodes.len() as u32;
        self.header.full_depth = self.header.depth;
    }

    /// Adds the node of these points, and all below it.
    fn link(&mut self, first: usize, end: usize, level: u32) -> Summary {
        let (index, count) = (self.nodes.len(), (end - first) as u32);
        self.nodes.push(Node {
            body: Vec4::ZERO,
            side: 0.0,
            offset: 0.0,
            link: LEAF | count,
            first: first as u32,
        });
        self.boxes.push(NodeBox { low: Vec3::ZERO, count, high: Vec3::ZERO, level });
        self.header.depth = self.header.depth.max(level);
        let mut sum = Summary::EMPTY;
        if end - first <= LEAF_SIZE || level == MAX_DEPTH {
            sum = self.points[first..end].iter().map(Summary::of).fold(sum, Summary::merge);
        } else {
            let (shift, mut start) = (3 * (MAX_DEPTH - 1 - level), first);
            while start < end {
                let cell = self.order[start].0 >> shift;
                let next =
                    start + self.order[start..end].partition_point(|(key, _)| key >> shift == cell);
                sum = sum.merge(self.link(start, next, level + 1));
                start = next;
            }
            self.nodes[index].link = self.nodes.len() as u32;
        }
        let middle = 0.5 * (sum.low + sum.high);
        let centre = if sum.mass > 0.0 { (sum.moment / sum.mass).as_vec3a() } else { middle };
        let (centre, node) = (centre.clamp(sum.low, sum.high), &mut self.nodes[index]);
        node.body = centre.extend(sum.mass as f32);
        (node.side, node.offset) = ((sum.high - sum.low).max_element(), centre.distance(middle));
        (self.boxes[index].low, self.boxes[index].high) = (sum.low.into(), sum.high.into());
        sum
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    /// The index in the source of the point at a place in the tree's order.
    pub fn source_of(&self, place: usize) -> usize {
        self.order[place].1 as usize
    }

    pub fn size_in_bytes(&self) -> u64 {
        (self.nodes.capacity() * size_of::<(Node, NodeBox)>()
            + self.points.capacity() * size_of::<(Vec4, u64, u64)>()) as u64
    }

    /// The bytes of an [`OctreeSnapshot`](crate::OctreeSnapshot) of as many whole levels as have `most` nodes.
    pub fn snapshot(&self, most: u32) -> Vec<Vec<u8>> {
        let mut counts = [0; MAX_DEPTH as usize + 1];
        self.boxes.iter().for_each(|node| counts[node.level as usize] += 1);
        let fits = |depth: &u32| counts[..=*depth as usize].iter().sum::<u32>() <= most;
        let depth = (1..=self.header.depth).take_while(fits).last().unwrap_or(0);
        let mut kept_before = vec![0];
        for node in &self.boxes {
            kept_before.push(kept_before[kept_before.len() - 1] + u32::from(node.level <= depth));
        }
        let relinked = |(node, cell): (&Node, &NodeBox)| {
            let is_leaf = node.is_leaf() || cell.level == depth;
            (
                Node {
                    link: if is_leaf { LEAF | cell.count } else { kept_before[node.link as usize] },
                    ..*node
                },
                *cell,
            )
        };
        let (nodes, boxes): (Vec<_>, Vec<_>) = self
            .nodes
            .iter()
            .zip(&self.boxes)
            .filter(|(_, cell)| cell.level <= depth)
            .map(relinked)
            .unzip();
        let header = Tree { node_count: nodes.len() as u32, depth, ..self.header };
        vec![encode(&[header]), encode(&[self.frame]), encode(&nodes), encode(&boxes)]
    }
}
