//! One tree walk for a run of spheres and boxes that lie close together. It gathers a shortlist of
//! candidate points, which each probe then filters with SIMD tests.

use bevy::prelude::*;

use super::{CpuOctree, search::CpuSearchTree, shape::BoxShape};
use crate::octree::query::encoded::{EncodedKind, EncodedProbe, NO_ID};

/// Up to this many points are quicker to test one by one than through the nodes over them.
const WORTH_TRYING: u32 = 32;
/// With more points than this on a shortlist, a walk for each probe is quicker. Every probe's bound
/// on work is higher than this.
const MOST_POINTS: usize = 1536;
/// The most nodes that gathering visits, since a thin box can overlap many cells and hold none of
/// their points.
const MOST_NODES: usize = 1024;
/// The number of points whose tests fill one bit mask.
const GROUP: usize = u32::BITS as usize;

/// All points in the box around a run's spheres and boxes, in the tree's order.
#[derive(Default)]
pub(super) struct Shortlist {
    /// The slots of the points. Only the start of the vector is in use.
    slots: Vec<u32>,
    /// The positions of the points, four at a time and by axis. The last group is padded with NaN.
    lanes: Vec<[Vec4; 3]>,
    /// Whether a run met too many points or nodes. The runs after it are likely to do so too, and
    /// get no shortlist.
    has_overflowed: bool,
}

impl Shortlist {
    /// Gathers the shortlist for a run of probes. Returns `None` where sharing one would not pay.
    pub fn fill(&mut self, tree: &CpuOctree, run: &[EncodedProbe]) -> Option<&Self> {
        let bounds = || run.iter().filter_map(bounds_of);
        bounds().nth(2).filter(|_| !self.has_overflowed)?;
        let hull = bounds().reduce(|one, other| BoxShape {
            min: one.min.min(other.min),
            max: one.max.max(other.max),
        })?;
        let gathered = self.gather(tree, hull);
        self.has_overflowed = gathered.is_none();
        let len = gathered?;
        let points = |first: usize| {
            [0, 1, 2, 3].map(|lane| {
                let slot = self.slots[..len].get(first + lane);
                slot.map_or(Vec4::NAN, |&slot| tree.points[slot as usize])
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

    /// Finds the slots of the points in a box, and returns their number. Returns `None` if there
    /// are too many points or nodes.
    fn gather(&mut self, tree: &CpuOctree, hull: BoxShape) -> Option<usize> {
        self.slots.resize(MOST_POINTS, 0);
        let mut index = 0;
        let mut len = 0;
        for _ in 0..MOST_NODES {
            let Some((node, cell)) = tree.nodes.get(index).zip(tree.boxes.get(index)) else {
                return Some(len);
            };
            let first_child = index + 1;
            index = node.after(index);
            if !hull.overlaps(cell.low.into(), cell.high.into()) {
                continue;
            }
            if !node.is_leaf() && cell.count > WORTH_TRYING {
                index = first_child;
                continue;
            }
            // Every slot is written and only those inside are kept, since a branch would often be
            // mispredicted.
            let count = cell.count as usize;
            let mut kept = 0;
            let fresh = self.slots.get_mut(len..len + count)?;
            for (&point, slot) in
                tree.points[node.first as usize..][..count].iter().zip(node.first..)
            {
                fresh[kept] = slot;
                kept += usize::from(hull.contains(Vec3A::from_vec4(point)));
            }
            len += kept;
        }
        None
    }

    /// Adds the slots that one probe of the run finds to `listed`, and returns its count. Returns
    /// `None` unless the probe is a sphere or a box.
    pub fn list(
        &self,
        probe: &EncodedProbe,
        source: &CpuSearchTree,
        listed: &mut Vec<u32>,
    ) -> Option<u32> {
        let splat = |vector: Vec3| vector.to_array().map(Vec4::splat);
        let (first, second) = (splat(probe.first), splat(probe.second));
        let reach = Vec4::splat(probe.reach);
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
        match probe.kind() {
            EncodedKind::Sphere => Some(self.filter_points(is_in_sphere, probe, source, listed)),
            EncodedKind::Box => Some(self.filter_points(is_in_box, probe, source, listed)),
            _ => None,
        }
    }

    /// Lists and counts the points that pass `inside`, which tests four points and gives a bit for
    /// each.
    fn filter_points(
        &self,
        inside: impl Fn(&[Vec4; 3]) -> u32,
        probe: &EncodedProbe,
        source: &CpuSearchTree,
        listed: &mut Vec<u32>,
    ) -> u32 {
        let masks = self.lanes.as_chunks::<{ GROUP / 4 }>().0.iter().map(|group| {
            group
                .iter()
                .enumerate()
                .fold(0, |mask, (index, lanes)| mask | inside(lanes) << (4 * index))
        });
        if probe.max_listed == 0 && probe.excluded_id == NO_ID {
            return masks.map(u32::count_ones).sum();
        }
        let start = listed.len();
        for (mut mask, slots) in masks.zip(self.slots.as_chunks::<GROUP>().0) {
            while mask != 0 {
                listed.push(slots[mask.trailing_zeros() as usize]);
                mask &= mask - 1;
            }
        }
        if let Some(at) = source.find_excluded(probe, &listed[start..]) {
            listed.remove(start + at);
        }
        let count = (listed.len() - start) as u32;
        listed.truncate(start + count.min(probe.max_listed) as usize);
        count
    }
}

/// The bounding box of a sphere or a box probe.
fn bounds_of(probe: &EncodedProbe) -> Option<BoxShape> {
    let first = Vec3A::from(probe.first);
    // The margins are there because a squared distance is rounded, and a tiny one becomes zero.
    let radius = 1.000_01 * probe.reach.sqrt() + 1e-18;
    match probe.kind() {
        EncodedKind::Sphere => Some(BoxShape { min: first - radius, max: first + radius }),
        EncodedKind::Box => Some(BoxShape::of(probe)),
        _ => None,
    }
}
