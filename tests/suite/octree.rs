//! The octree, against brute force and against a recursive octree.

use bevy::{prelude::*, render::render_resource::ShaderType};
use bevy_motes::prelude::*;
use fastrand::Rng;

use crate::{
    reference::{check_nodes, check_tree, plummer, uniform},
    rig::{Rig, on_both_gpus, on_every_path},
};

fn tree_effect(capacity: usize) -> Effect {
    Effect::new(capacity.max(1) as u32).with(Octree::default())
}

fn checked_tree(rig: &mut Rig, swarm: Entity) -> OctreeSnapshot {
    let (tree, particles) = (rig.octree(swarm, ReadOctree::once()), rig.snapshot(swarm));
    check_tree(&tree, &particles).unwrap();
    tree
}

fn build(rig: &mut Rig, points: &[Point]) -> OctreeSnapshot {
    let swarm = rig.swarm_of(tree_effect(points.len()), points);
    let tree = checked_tree(rig, swarm);
    let same = |(particle, point): (&bevy_motes::ParticleState, &Point)| {
        (particle.position, particle.mass) == (point.position, Some(point.mass))
    };
    let particles = rig.particles(swarm);
    assert!(particles.len() == points.len() && particles.iter().zip(points).all(same));
    rig.world().despawn(swarm);
    tree
}

fn largest_leaf(tree: &OctreeSnapshot) -> usize {
    tree.iter().filter(|node| node.is_leaf).map(|node| node.count()).max().unwrap()
}

fn mapped(points: Vec<Point>, map: impl Fn(Vec3) -> Vec3) -> Vec<Point> {
    points.into_iter().map(|point| Point::new(map(point.position))).collect()
}

/// Lists the level and count of each node of the usual recursive octree, depth first.
fn recurse(points: Vec<Vec3>, corner: Vec3, side: f32, level: u32, nodes: &mut Vec<(u32, usize)>) {
    nodes.push((level, points.len()));
    if points.len() > 16 && level < 20 {
        let mut octants: [Vec<Vec3>; 8] = default();
        for point in points {
            octants[point.cmpge(corner + side / 2.0).bitmask() as usize].push(point);
        }
        for (octant, points) in (0..).zip(octants).filter(|(_, points)| !points.is_empty()) {
            let shift = UVec3::new(octant & 1, octant >> 1 & 1, octant >> 2).as_vec3();
            recurse(points, corner + shift * side / 2.0, side / 2.0, level + 1, nodes);
        }
    }
}

#[test]
fn it_is_the_recursive_octree() {
    on_every_path(|rig| {
        for (seed, count) in [(1, 17), (2, 300), (3, 5_000), (4, 70_000)] {
            // In the unit cube, cells are exact in f32. Squaring crowds one corner.
            let mut points = mapped(uniform(count, seed), |position| position * position);
            points[..2].copy_from_slice(&[Vec3::ZERO.into(), Vec3::ONE.into()]);
            let mut expected = Vec::new();
            recurse(
                points.iter().map(|point| point.position).collect(),
                Vec3::ZERO,
                1.0,
                0,
                &mut expected,
            );
            let tree = build(rig, &points);
            assert!(
                tree.iter().map(|node| (node.level, node.count())).eq(expected),
                "{count} points"
            );
            for node in tree.iter() {
                let cell = tree.cell(&node);
                assert_eq!(cell.max - cell.min, Vec3A::splat(0.5_f32.powi(node.level as i32)));
            }
        }
    });
}

#[test]
fn degenerate_clouds_get_right_trees() {
    on_every_path(|rig| {
        assert!(build(rig, &[]).is_empty());
        let spot = Vec3::new(1.0, -2.0, 3.0);
        let one = build(rig, &[Point::new(spot).with_mass(4.0)]);
        assert_eq!(
            (one.len(), one.get(0).map(|root| (root.mass_center, root.mass))),
            (1, Some((spot, 4.0)))
        );

        let coincident = build(rig, &vec![Point::new(spot); 5_000]);
        assert!(coincident.iter().all(|node| node.mass_center == spot && node.count() == 5_000));
        let massless: Vec<_> =
            uniform(500, 1).into_iter().map(|point| point.with_mass(0.0)).collect();
        build(rig, &massless);

        let shapes: [fn(Vec3) -> Vec3; 6] = [
            |p| Vec3::X * p.x,
            |p| Vec3::new(1.0, -2.0, 0.5) * p.x,
            |p| p.with_y(7.0),
            |p| p * 100.0 + Vec3::new(1e6, -3e6, 5e5),
            |p| p * 1e-20,
            |p| (p - 0.5) * 1.9e18,
        ];
        for shape in shapes {
            assert!(largest_leaf(&build(rig, &mapped(uniform(5_000, 2), shape))) <= 16);
        }
    });
}

#[test]
fn strays_leave_the_leaves_small() {
    on_every_path(|rig| {
        let far = [Vec3::X * 1e9, Vec3::NEG_Y * 1e6, Vec3::splat(-1e18), Vec3::Z * 3e4];
        for (count, strays) in [(40, 1), (200, 1), (30_000, 1), (30_000, 4)] {
            let mut points = plummer(count, 3);
            points.extend(far[..strays].iter().copied().map(Point::new));
            assert!(largest_leaf(&build(rig, &points)) <= 16, "{strays} among {count}");
        }
        // A stream that has fallen far behind.
        let mut points = plummer(20_000, 4);
        points.extend((1..500).map(|i| Point::new(Vec3::NEG_Y * 1e4 * (i * i) as f32)));
        assert!(largest_leaf(&build(rig, &points)) <= 16);
    });
}

#[test]
fn random_mixtures_get_right_trees() {
    on_every_path(|rig| {
        let mut random = Rng::with_seed(5);
        for _ in 0..20 {
            let mut points = Vec::new();
            for _ in 0..random.usize(1..6) {
                let [scale, distance] = [(); 2].map(|()| 10_f32.powi(random.i32(-6..7)));
                let centre = (Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5) * distance;
                let clump = uniform(random.usize(1..1_500), random.u64(..));
                points.extend(
                    clump
                        .iter()
                        .map(|p| Point::new(centre + p.position * scale).with_mass(random.f32())),
                );
            }
            build(rig, &points);
        }
    });
}

#[test]
fn nodes_that_do_not_fit_cost_depth_and_are_reported() {
    on_both_gpus(|rig| {
        // Each clump of 17 calls for a chain of nodes down to the last level.
        let points: Vec<_> = uniform(300, 6).into_iter().flat_map(|point| [point; 17]).collect();
        let swarm = rig.swarm_of(tree_effect(points.len()), &points);
        let tree = checked_tree(rig, swarm);
        let stats = rig.stats(swarm).octree.unwrap();
        assert!(stats.missing_levels > 0 && stats.depth + stats.missing_levels == 20);
        assert_eq!((tree.len() as u32, tree.missing_levels()), (stats.nodes, stats.missing_levels));
    });
}

#[test]
fn the_top_of_a_tree_can_be_read_alone() {
    on_every_path(|rig| {
        let swarm = rig.swarm_of(tree_effect(20_000), &plummer(20_000, 7));
        let whole = checked_tree(rig, swarm);
        for limit in [0, 1, 100, 1_000] {
            let top = rig.octree(swarm, ReadOctree::once().at_most(limit));
            check_tree(&top, &rig.snapshot(swarm)).unwrap();
            let down_to = |depth| whole.iter().filter(move |node| node.level <= depth);
            let depth =
                (0..=20).rfind(|&depth| down_to(depth).count() <= limit.max(1) as usize).unwrap();
            assert!(top.iter().map(|node| node.points).eq(down_to(depth).map(|node| node.points)));
        }
    });
}

#[test]
fn the_tree_follows_births_motion_and_deaths() {
    on_every_path(|rig| {
        let effect = tree_effect(9_000)
            .with(Rate(30_000.0))
            .with(Lifetime::between(0.05, 0.3))
            .with(Mass(0.5))
            .with(Launch::any_direction(0.0..5.0));
        let swarm = rig.swarm(effect);
        let emitter = rig.world().spawn(Emitter::new(swarm)).id();
        for _ in 0..6 {
            rig.step(4);
            let root = checked_tree(rig, swarm).get(0).unwrap();
            let stats = rig.stats(swarm);
            assert_eq!((root.count() as u32, Some(root.bounds)), (stats.alive, stats.bounds));
            assert_eq!(root.mass, 0.5 * stats.alive as f32);
        }
        rig.world().despawn(emitter);
        rig.step(20);
        assert!(checked_tree(rig, swarm).is_empty());
    });
}

#[test]
fn a_nan_is_dropped_and_leaves_the_bounds_alone() {
    on_every_path(|rig| {
        let swarm = rig.swarm_of(tree_effect(200), &uniform(100, 8));
        let before = checked_tree(rig, swarm).get(0);
        let bad = [
            Point::new(Vec3::new(f32::NAN, 0.0, 0.0)),
            Point::new(Vec3::Y * f32::INFINITY),
            Point::new(Vec3::splat(5.0)).with_velocity(Vec3::NAN),
            Point::new(Vec3::splat(5.0)).with_mass(-1.0),
        ];
        rig.world().trigger(SpawnPoints::new(swarm, bad.into_iter().collect()));
        rig.world().trigger(Burst::new(swarm, 3).at(Vec3::NAN));
        rig.step(1);
        let stats = rig.stats(swarm);
        assert_eq!((stats.alive, stats.spawned, stats.dropped, stats.died), (100, 100, 7, 0));
        assert_eq!(stats.bounds, before.as_ref().map(|root| root.bounds));
        assert_eq!(checked_tree(rig, swarm).get(0), before);
    });
}

#[test]
fn a_tree_over_any_buffer_names_its_elements() {
    #[derive(Clone, Copy, ShaderType, Reflect)]
    struct Unit {
        team: u32,
        mass: f32,
        position: Vec3,
    }
    fn check<T: bevy_motes::GpuType>(
        compute: &Compute,
        tree: &mut bevy_motes::GpuOctree,
        points: &[Point],
        element: fn(&Point) -> T,
    ) {
        let buffer = compute.buffer(&points.iter().map(element).collect::<Vec<_>>()).unwrap();
        compute.build_octree(tree, &buffer).unwrap();
        let copy = compute.read_blocking(tree).unwrap();
        let mut indices: Vec<_> = copy.get(0).iter().flat_map(|root| copy.indices(root)).collect();
        check_nodes(&copy, &indices.iter().map(|&index| points[index]).collect::<Vec<_>>())
            .unwrap();
        indices.sort();
        assert!(
            indices
                .into_iter()
                .eq((0..points.len()).filter(|&index| points[index].position.is_finite()))
        );
    }
    on_both_gpus(|rig| {
        let compute = rig.compute();
        let (mut heavy, even) = (plummer(9_000, 9), uniform(777, 9));
        heavy[5].position.y = f32::NAN;
        let tree = &mut compute.octree(heavy.len()).unwrap();
        assert!(compute.read_blocking(tree).unwrap().is_empty());
        check(&compute, tree, &heavy, |point| point.position.extend(point.mass));
        check(&compute, tree, &even, |point| point.position);
        check(&compute, tree, &[], |point| point.position);
        check(&compute, tree, &even, |point| point.position.to_array());
        check(&compute, tree, &heavy, |point| Unit {
            team: 3,
            mass: point.mass,
            position: point.position,
        });

        let message =
            |result: Result<(), bevy_motes::ComputeError>| result.unwrap_err().to_string();
        assert!(
            message(compute.build_octree(tree, &compute.zeroed::<Vec2>(4).unwrap()))
                .contains("`Vec2` has no position")
        );
        assert!(
            message(compute.build_octree(tree, &compute.zeroed::<Vec3>(9_001).unwrap()))
                .contains("capacity is 9000")
        );
    });
}
