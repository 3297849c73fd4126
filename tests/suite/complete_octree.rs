//! The complete octree, in Rust and in WGSL, against recursive subdivision.

use bevy::prelude::*;
use bevy_motes::{CompleteOctree, OctreeCell};
use fastrand::Rng;

use crate::rig::{Device, Rig, on_both_gpus};

#[test]
fn cells_are_those_of_halving_level_by_level() {
    on_both_gpus(|rig| {
        let compute = rig.compute();
        for (corner, size, depth) in
            [(Vec3::ZERO, 1.0, 2), (Vec3::new(-3.0, 0.5, 100.0), 6.0, 5), (Vec3::ONE, 2.0, 0)]
        {
            let tree = CompleteOctree::new(corner, size, depth).unwrap();
            let mut expected = vec![OctreeCell { anchor: corner, size }];
            for parent in 0..(8_usize.pow(depth) - 1) / 7 {
                let OctreeCell { anchor, size } = expected[parent];
                let shifts = (0..8)
                    .map(|octant| UVec3::new(octant & 1, octant >> 1 & 1, octant >> 2).as_vec3());
                expected.extend(shifts.map(|shift| OctreeCell {
                    anchor: anchor + shift * size / 2.0,
                    size: size / 2.0,
                }));
            }
            assert!(
                compute.read_blocking(&compute.octree_cells(&tree).unwrap()).unwrap() == expected
            );
            assert!((0..).map_while(|node| tree.cell_of(node)).eq(expected));
        }
    });
    let node = CompleteOctree::level_offset(2) + CompleteOctree::morton_encode(UVec3::new(1, 2, 3));
    let cell = CompleteOctree::new(Vec3::ZERO, 1.0, 2).unwrap().cell_of(node).unwrap();
    assert_eq!((node, cell.anchor, cell.size), (9 + 0o65, Vec3::new(0.25, 0.5, 0.75), 0.25));
}

#[test]
fn look_ups_agree_between_rust_and_wgsl_and_with_the_cells() {
    const LOOK_UP: &str = "
        #import bevy_motes::complete_octree::{CompleteOctree, child, level_of, level_offset, locate, morton_decode, morton_encode, parent}
        @group(0) @binding(0) var<uniform> tree: CompleteOctree;
        @group(0) @binding(1) var<storage, read> points: array<vec3<f32>>;
        @group(0) @binding(2) var<storage, read_write> found: array<array<u32, 6>>;
        @compute @workgroup_size(64) fn look_up(@builtin(global_invocation_id) id: vec3<u32>) {
            let node = locate(tree, points[id.x], id.x % 12u);
            found[id.x] = array(node, parent(node), child(tree, node, id.x % 9u), level_of(node), level_offset(id.x % 12u),
                morton_encode(morton_decode(node).zxy));
        }";
    let (corner, mut random) = (Vec3::new(-3.0, 0.5, 8.0), Rng::with_seed(1));
    let tree = CompleteOctree::new(corner, 6.0, 10).unwrap();
    // Many lie exactly on faces, and some outside.
    let mut coordinate =
        || if random.bool() { random.i32(-1..=33) as f32 * 6.0 / 32.0 } else { 6.0 * random.f32() };
    let mut points: Vec<_> =
        (0..20_000).map(|_| corner + Vec3::new(coordinate(), coordinate(), coordinate())).collect();
    points[1].x = f32::NAN;

    let rig = Rig::new(Device::WebGpu);
    let compute = rig.compute();
    let found = compute.zeroed::<[u32; 6]>(points.len()).unwrap();
    let dispatch =
        compute.dispatch(&rig.kernel(LOOK_UP, "look_up"), points.len()).uniform("tree", tree);
    dispatch.bind("points", &compute.buffer(&points).unwrap()).bind("found", &found).run();

    for ((index, point), found) in (0..).zip(points).zip(compute.read_blocking(&found).unwrap()) {
        let (level, or_none) = (index % 12, |node: Option<u32>| node.unwrap_or(u32::MAX));
        let node = tree.locate(point, level);
        let is_inside = point.cmpge(corner).all() && point.cmple(corner + 6.0).all();
        assert_eq!(node.is_some(), is_inside && level <= 10);
        let (parent, child) = (
            node.and_then(CompleteOctree::parent),
            node.and_then(|node| tree.child(node, index % 9)),
        );
        assert_eq!(found[..3], [node, parent, child].map(or_none), "{point} on level {level}");
        assert_eq!(u64::from(found[4]), (8_u64.pow(level) - 1) / 7);
        if let Some(node) = node {
            let OctreeCell { anchor, size } = tree.cell_of(node).unwrap();
            let is_below_top = point.cmplt(anchor + size) | point.cmpeq(corner + 6.0);
            assert!(point.cmpge(anchor).all() && is_below_top.all());
            assert_eq!((found[3], CompleteOctree::level_of(node)), (level, level));
            assert_eq!(
                found[5],
                CompleteOctree::morton_encode(CompleteOctree::morton_decode(node).zxy())
            );
            assert_eq!(parent, level.checked_sub(1).and_then(|above| tree.locate(point, above)));
            assert!(child.is_none_or(|child| CompleteOctree::parent(child) == Some(node)));
        }
    }
}

#[test]
fn a_tree_out_of_range_is_refused() {
    for (corner, size, depth, name) in [
        (0.0, 1.0, 11, "depth"),
        (0.0, 0.0, 1, "size"),
        (0.0, f32::NAN, 1, "size"),
        (f32::NAN, 1.0, 1, "corner"),
    ] {
        assert!(
            CompleteOctree::new(Vec3::splat(corner), size, depth)
                .unwrap_err()
                .to_string()
                .contains(name)
        );
    }
}
