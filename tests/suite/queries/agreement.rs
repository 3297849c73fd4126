//! Answers that must agree with each other, and say truly whether they are complete.

use bevy::{math::bounding::Aabb3d, prelude::*};
use bevy_motes::prelude::*;

use super::{ask_swarm, positions, tree_of, with_tree};
use crate::{
    reference::uniform,
    rig::{Device, Rig, on_both_backends},
};

#[test]
fn a_ray_that_lists_some_of_its_points_is_cut_short() {
    let row: Vec<_> = (1..=10).map(|index| Point::new(Vec3::X * index as f32)).collect();
    let ray = Probe::ray(Ray3d::new(Vec3::ZERO, Dir3::X), 0.25);
    let cases = [
        (ray, 1, true),
        (ray.listing(0), 0, false),
        (ray.listing(1), 1, false),
        (ray.listing(3), 3, false),
        (ray.listing(9), 9, false),
        (ray.listing(10), 10, true),
        (ray.listing(u32::MAX), 10, true),
        (ray.listing(3).within(3.5), 3, true),
        (Probe::nearest(Vec3::ZERO, 3), 3, true),
    ];
    on_both_backends(|rig| {
        let swarm = rig.swarm_of(with_tree(10), &row);
        let answers = ask_swarm(rig, swarm, cases.map(|case| case.0));
        for (answer, (probe, count, is_complete)) in answers.iter().zip(cases) {
            assert_eq!((answer.count(), answer.is_complete()), (count, is_complete), "{probe:?}");
            assert!(answer.points().map(|found| found.id.serial()).eq(0..count.into()));
        }
    });
}

#[test]
fn a_limit_at_a_reported_distance_holds_the_point_and_the_next_lower_does_not() {
    let places = positions(uniform(200, 2));
    let everything = |at| Probe::aabb(Aabb3d::new(at, Vec3::splat(2.0)));
    let ray = |at: Vec3, radius| Probe::ray(Ray3d::new(at, Dir3::new(0.5 - at).unwrap()), radius);
    // Each is a probe that reports a distance, and one that is limited to it.
    type Pair<'a> = (&'a dyn Fn(Vec3) -> Probe, &'a dyn Fn(Vec3, f32) -> Probe);
    let nearest = &|at| Probe::nearest(at, 1);
    let pairs: [Pair; 5] = [
        (nearest, &Probe::sphere),
        (nearest, &|at, limit| Probe::nearest(at, 20).within(limit)),
        (nearest, &|at, limit| Probe::nearest(at, 1).within(limit)),
        (&|at| everything(at).listing(300), &|at, limit| everything(at).within(limit)),
        (&|at| ray(at - 1.0, 0.2), &|at, limit| ray(at - 1.0, 0.2).within(limit)),
    ];
    on_both_backends(|rig| {
        let swarm = rig.swarm_of(with_tree(300), &uniform(300, 1));
        for (index, (measure, limited)) in pairs.into_iter().enumerate() {
            let measured = ask_swarm(rig, swarm, places.iter().map(|&at| measure(at)));
            let least = measured.iter().map(|answer| {
                answer.points().map(|found| found.distance).reduce(f32::min).unwrap()
            });
            let probes = places.iter().zip(least).flat_map(|(&at, distance)| {
                [limited(at, distance), limited(at, distance.next_down())]
            });
            let answers = ask_swarm(rig, swarm, probes);
            let counts: Vec<_> = answers.iter().map(|answer| answer.count()).collect();
            assert_eq!(counts, [1, 0].repeat(places.len()), "pair {index}");
        }
        // A ray starts inside the nearest point if points are as large as the distance to it.
        let measured = ask_swarm(rig, swarm, places.iter().map(|&at| nearest(at)));
        let rays = (places.iter().zip(measured.iter()))
            .map(|(&at, answer)| ray(at, answer.first().unwrap().distance).within(0.0));
        assert!(ask_swarm(rig, swarm, rays).iter().all(|answer| answer.count() == 1));
    });
}

#[test]
fn a_kernels_searches_agree_with_each_other_and_with_probes() {
    const KERNEL: &str = "
        #import bevy_motes::search::{closest, count_points, in_box, in_sphere, is_complete, near}
        @group(0) @binding(0) var<storage, read> places: array<vec3<f32>>;
        @group(0) @binding(1) var<storage, read_write> found: array<array<u32, 8>>;
        fn count_in(centre: vec3<f32>, radius: f32) -> u32 {
            var search = in_sphere(centre, radius);
            return count_points(&search);
        }
        @compute @workgroup_size(64)
        fn look(@builtin(global_invocation_id) id: vec3<u32>) {
            let here = places[id.x];
            var search = near(here, 1e30);
            let nearest = closest(&search, 20u);
            let last = bitcast<u32>(nearest.distances[15]);
            var exact = near(here, bitcast<f32>(last));
            let exact_count = closest(&exact, 20u).count;
            var all_near = near(here, 1e30);
            var all_boxed = in_box(vec3(-3e38), vec3(3e38));
            found[id.x] = array(
                last,
                count_in(here, bitcast<f32>(last)),
                count_in(here, bitcast<f32>(last - 1u)),
                count_in(here, -1e30),
                u32(is_complete(search)),
                exact_count * u32(is_complete(exact)),
                count_points(&all_near),
                count_points(&all_boxed),
            );
        }";
    let rig = &mut Rig::new(Device::WebGpu);
    let compute = rig.compute();
    let tree = tree_of(rig, &positions(uniform(300, 3)));
    let places = positions(uniform(128, 4));
    let found = compute.zeroed::<[u32; 8]>(places.len()).unwrap();
    compute
        .dispatch(&rig.kernel(KERNEL, "look"), 128)
        .with(&tree)
        .bind("places", &compute.buffer(&places).unwrap())
        .bind("found", &found)
        .run();
    let probes = places.iter().map(|&at| Probe::nearest(at, 16));
    let answers = rig.finish(compute.ask(&tree, probes)).unwrap();
    for (found, answer) in rig.finish(compute.read(&found)).unwrap().iter().zip(answers.iter()) {
        let last = answer.points().last().unwrap().distance;
        assert_eq!(*found, [last.to_bits(), 16, 15, 0, 0, 16, 300, 300]);
    }
}
