//! A bounding volume hierarchy over colliders or force fields, in the scene's buffer.
//!
//! Its nodes are in depth-first order, and each knows where its subtree ends, so a walk needs no stack.

use std::ops::Range;

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};
use bytemuck::{Pod, Zeroable};

use super::{NONE, particle::PARTICLE, scene::SCENE_BUFFER};
use crate::gpu::{
    kernel::compose::{EmbeddedShader, embedded_shader},
    record::{Entries, Record},
};

pub(crate) static BVH: EmbeddedShader = embedded_shader!("bvh.wgsl", PARTICLE, SCENE_BUFFER)
    .generating(|wgsl| {
        wgsl.entry_count::<BvhNode>();
        wgsl.loader::<BvhNode>("node_at", "scene_at");
    });

/// A box that holds any particle, for a collider or field with no bounds.
pub(crate) const EVERYWHERE: Aabb3d = Aabb3d { min: Vec3A::splat(-1e30), max: Vec3A::splat(1e30) };

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct BvhNode {
    low: Vec3,
    /// The entry after its last descendant, where a walk goes on if it misses this box.
    subtree_end: u32,
    high: Vec3,
    /// The first entry of a leaf's collider or field, or [`NONE`].
    item: u32,
}

impl BvhNode {
    /// A node whose box nothing meets, so that every walk goes on at `entry`.
    pub fn jump_to(entry: u32) -> Self {
        Self { low: Vec3::MAX, subtree_end: entry, high: Vec3::MIN, item: NONE }
    }
}

/// A collider or a field to put into the tree.
#[derive(Clone, Copy)]
pub(crate) struct BvhLeaf {
    pub bounds: Aabb3d,
    /// The first entry of its record in the scene's buffer.
    pub item: u32,
}

/// Appends a tree to `entries`, whose first has the index `base`, and returns the indices that it takes.
pub(crate) fn append_tree(
    entries: &mut Vec<UVec4>,
    base: u32,
    mut leaves: Vec<BvhLeaf>,
) -> Range<u32> {
    let first = base + entries.len() as u32;
    // A boundless leaf in a branch would make every walk enter that branch.
    let mut boundless: Vec<_> = leaves.extract_if(.., |leaf| leaf.bounds == EVERYWHERE).collect();
    for leaves in boundless.chunks_mut(1).chain([&mut leaves[..]]) {
        append_node(entries, base, leaves);
    }
    first..base + entries.len() as u32
}

/// Splits at the median along the axis on which the leaves' centres spread widest.
fn append_node(entries: &mut Vec<UVec4>, base: u32, leaves: &mut [BvhLeaf]) {
    let Some(bounds) = leaves.iter().map(|leaf| leaf.bounds).reduce(|a, b| a.merge(&b)) else {
        return;
    };
    let at = BvhNode::zeroed().append_to(entries);
    if leaves.len() > 1 {
        let centres = leaves.iter().map(|leaf| leaf.bounds.center());
        let (low, high) = centres.fold((Vec3A::MAX, Vec3A::MIN), |(low, high), centre| {
            (low.min(centre), high.max(centre))
        });
        let axis = (high - low).max_position();
        let middle = leaves.len() / 2;
        leaves.select_nth_unstable_by(middle, |a, b| {
            a.bounds.center()[axis].total_cmp(&b.bounds.center()[axis])
        });
        let (left, right) = leaves.split_at_mut(middle);
        append_node(entries, base, left);
        append_node(entries, base, right);
    }
    let node = BvhNode {
        low: bounds.min.into(),
        subtree_end: base + entries.len() as u32,
        high: bounds.max.into(),
        item: if let [leaf] = leaves { leaf.item } else { NONE },
    };
    node.write_to(&mut entries[at as usize..]);
}

/// The items of a tree whose boxes meet the box from `low` to `high`, as `next_item` finds them in WGSL.
#[inline]
pub(crate) fn items_meeting(
    scene: Entries,
    mut tree: Range<u32>,
    low: Vec3,
    high: Vec3,
) -> impl Iterator<Item = u32> {
    let (low, high) = (Vec3A::from(low), Vec3A::from(high));
    std::iter::from_fn(move || {
        while !tree.is_empty() {
            let node: BvhNode = scene.get(tree.start);
            let meets =
                (Vec3A::from(node.low).cmple(high) & Vec3A::from(node.high).cmpge(low)).all();
            tree.start = if meets { tree.start + BvhNode::ENTRIES } else { node.subtree_end };
            if meets && node.item != NONE {
                return Some(node.item);
            }
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use bevy::math::bounding::IntersectsVolume;

    use super::*;

    #[test]
    fn a_walk_finds_what_brute_force_does_and_looks_at_few_boxes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut cube = |half: f32| {
            Aabb3d::new(
                Vec3::new(random.f32(), random.f32(), random.f32()) * 100.0,
                Vec3::splat(half),
            )
        };
        let leaves: Vec<_> = (0..1_000)
            .map(|item| BvhLeaf { bounds: if item == 7 { EVERYWHERE } else { cube(2.0) }, item })
            .collect();
        let mut entries = Vec::new();
        let tree = append_tree(&mut entries, 10, leaves.clone());
        let scene = Entries { first: 10, entries: &entries };
        let queries = 200;
        let mut looked_at = 0;
        for _ in 0..queries {
            let query = cube(0.5);
            let mut found: Vec<_> =
                items_meeting(scene, tree.clone(), query.min.into(), query.max.into()).collect();
            found.sort();
            let meeting = leaves.iter().filter(|leaf| leaf.bounds.intersects(&query));
            assert!(found.into_iter().eq(meeting.map(|leaf| leaf.item)));

            let mut cursor = tree.start;
            while cursor < tree.end {
                let node: BvhNode = scene.get(cursor);
                let meets =
                    query.intersects(&Aabb3d { min: node.low.into(), max: node.high.into() });
                cursor = if meets { cursor + BvhNode::ENTRIES } else { node.subtree_end };
                looked_at += 1;
            }
        }
        assert!(looked_at < 40 * queries, "{looked_at}");
    }
}
