//! The sparse octree on the CPU. It has the nodes that the GPU's has, and never runs out of room.

mod general;
mod gravity;
mod keys;
mod moments;
mod properties;
pub(crate) mod search;
mod shape;
mod shortlist;
mod ties;
mod walk;

use std::sync::OnceLock;

use bevy::{math::DVec3, prelude::*};
use keys::KeyedIndex;
use moments::Moments;
use properties::CpuProperties;

use super::{
    MAX_DEPTH, is_in_range,
    nodes::{KeySpace, LEAF, Node, NodeBox, TreeHeader},
    properties::OctreePoint,
};
use crate::{backend::Workers, gpu::layout::encode};

/// A node with more points than this is split, as in `types.wgsl`.
const LEAF_SIZE: usize = 16;
/// The number of points that one parallel task handles.
const CHUNK: usize = 4096;

#[derive(Default)]
pub(crate) struct CpuOctree {
    pub key_space: KeySpace,
    /// See [`OctreeBuilder::keeps_key_space`](super::build::OctreeBuilder::keeps_key_space).
    pub keeps_key_space: bool,
    pub header: TreeHeader,
    nodes: Vec<Node>,
    boxes: Vec<NodeBox>,
    /// The second moments of each node. Only gravity fills it.
    moments: Vec<Moments>,
    /// Positions and masses, in the tree's order.
    points: Vec<Vec4>,
    /// The Morton key and the source index of each of `points`.
    order: Vec<KeyedIndex>,
    properties: CpuProperties,
    /// All slots, with those of each crowded spot in the order of their ids. A search makes it if it meets one.
    slots_by_id: OnceLock<Vec<u32>>,
}

/// The box of some points, their mass, and the sum of their masses times their positions.
#[derive(Clone, Copy)]
struct BoundsAndMass {
    low: Vec3A,
    high: Vec3A,
    mass: f64,
    moment: DVec3,
}

impl BoundsAndMass {
    const EMPTY: Self = Self { low: Vec3A::MAX, high: Vec3A::MIN, mass: 0.0, moment: DVec3::ZERO };

    fn of(point: &Vec4) -> Self {
        let position = Vec3A::from_vec4(*point);
        let mass = f64::from(point.w);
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

/// Fills `order` with those of `len` points that are present.
fn sort_by_keys(
    workers: Workers,
    key_space: &KeySpace,
    len: usize,
    present: impl Fn(usize) -> Option<Vec3> + Sync,
    order: &mut Vec<KeyedIndex>,
) {
    order.resize(len, default());
    workers.fill(order, CHUNK, |index| KeyedIndex {
        key: present(index).map_or(u64::MAX, |position| keys::key_of(key_space, position)),
        index: index as u32,
    });
    keys::sort(workers, order);
    order.truncate(key_space.count as usize);
}

impl CpuOctree {
    /// Builds the tree over `len` points. `point` gives the position and mass of each. Points that
    /// are out of range are left out.
    pub fn build(&mut self, workers: Workers, len: usize, point: impl Fn(usize) -> Vec4 + Sync) {
        let present = |index| Some(point(index).xyz()).filter(|&position| is_in_range(position));
        let mut key_space = keys::choose_key_space(workers, len, present);
        if std::mem::take(&mut self.keeps_key_space) {
            key_space = KeySpace { count: key_space.count, ..self.key_space };
        }
        sort_by_keys(workers, &key_space, len, present, &mut self.order);
        self.points.resize(self.order.len(), Vec4::ZERO);
        workers.fill(&mut self.points, CHUNK, |slot| point(self.order[slot].index as usize));

        self.key_space = key_space;
        self.header = default();
        self.slots_by_id.take();
        self.set_shared_properties(OctreePoint::PLAIN);
        self.nodes.clear();
        self.boxes.clear();
        if key_space.count > 0 {
            self.link(0, self.order.len(), 0);
        }
        self.header.node_count = self.nodes.len() as u32;
        self.header.full_depth = self.header.depth;
    }

    /// The indices of those of `len` points that are present and in range, in the order that a tree would have them in.
    pub fn order_of(
        workers: Workers,
        len: usize,
        point: impl Fn(usize) -> Option<Vec3> + Sync,
    ) -> Vec<usize> {
        let present = |index| point(index).filter(|&position| is_in_range(position));
        let key_space = keys::choose_key_space(workers, len, present);
        let mut order = Vec::new();
        sort_by_keys(workers, &key_space, len, present, &mut order);
        order.into_iter().map(|point| point.index as usize).collect()
    }

    /// Adds the node of the sorted points `first..end`, and its subtree.
    fn link(&mut self, first: usize, end: usize, level: u32) -> BoundsAndMass {
        let index = self.nodes.len();
        let count = (end - first) as u32;
        self.nodes.push(Node {
            body: Vec4::ZERO,
            side: 0.0,
            offset: 0.0,
            link: LEAF | count,
            first: first as u32,
        });
        self.boxes.push(NodeBox { low: Vec3::ZERO, count, high: Vec3::ZERO, level });
        self.header.depth = self.header.depth.max(level);
        let mut sum = BoundsAndMass::EMPTY;
        if end - first <= LEAF_SIZE || level == MAX_DEPTH {
            sum = self.points[first..end]
                .iter()
                .map(BoundsAndMass::of)
                .fold(sum, BoundsAndMass::merge);
        } else {
            let shift = 3 * (MAX_DEPTH - 1 - level);
            let mut start = first;
            while start < end {
                let cell = self.order[start].key >> shift;
                let next = start
                    + self.order[start..end].partition_point(|point| point.key >> shift == cell);
                sum = sum.merge(self.link(start, next, level + 1));
                start = next;
            }
            self.nodes[index].link = self.nodes.len() as u32;
        }
        let middle = 0.5 * (sum.low + sum.high);
        let centre = if sum.mass > 0.0 { (sum.moment / sum.mass).as_vec3a() } else { middle };
        let centre = centre.clamp(sum.low, sum.high);
        let node = &mut self.nodes[index];
        node.body = centre.extend(sum.mass as f32);
        node.side = (sum.high - sum.low).max_element();
        node.offset = centre.distance(middle);
        self.boxes[index].low = sum.low.into();
        self.boxes[index].high = sum.high.into();
        sum
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    /// The source index of the point in a slot. A slot is an index into the sorted points.
    pub fn source_of(&self, slot: usize) -> usize {
        self.order[slot].index as usize
    }

    /// Frees the memory that larger trees have left.
    pub fn shrink_to_fit(&mut self) {
        self.nodes.shrink_to_fit();
        self.boxes.shrink_to_fit();
        self.moments.shrink_to_fit();
        self.points.shrink_to_fit();
        self.order.shrink_to_fit();
        self.properties.shrink_to_fit();
    }

    pub fn size_in_bytes(&self) -> u64 {
        (self.nodes.capacity() * size_of::<(Node, NodeBox)>()
            + self.moments.capacity() * size_of::<Moments>()
            + self.properties.size_in_bytes()
            + self.slots_by_id.get().map_or(0, |slots| size_of_val(&slots[..]))
            + self.points.capacity() * (size_of::<Vec4>() + size_of::<KeyedIndex>())) as u64
    }

    /// The bytes of an [`OctreeSnapshot`](crate::OctreeSnapshot) with as many whole levels as fit
    /// in `most` nodes.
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
        let header = TreeHeader { node_count: nodes.len() as u32, depth, ..self.header };
        vec![encode(&[header]), encode(&[self.key_space]), encode(&nodes), encode(&boxes)]
    }
}
