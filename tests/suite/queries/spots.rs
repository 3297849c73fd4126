//! Questions about many points in one spot.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use super::{Question, TREES, ask_swarm, check_all, positions, tree_of, with_tree};
use crate::{
    reference::uniform,
    rig::{Device, Rig, on_both_backends},
};

#[test]
fn questions_about_spots_among_other_points_equal_brute_force() {
    let mut random = fastrand::Rng::with_seed(7);
    let spots = [(Vec3::ZERO, 17), (Vec3::X, 40), (Vec3::Y, 300), (Vec3::Z * 2.0, 16)];
    let mut points = positions(uniform(50, 1)).iter().map(|point| *point + 4.0).collect::<Vec<_>>();
    spots.iter().for_each(|&(spot, count)| points.extend(vec![spot; count]));
    random.shuffle(&mut points);
    let questions = spots.iter().flat_map(|&(spot, _)| {
        [
            Question::Sphere(spot, 0.0),
            Question::Sphere(spot, 1.0),
            Question::Box(spot, spot + 1.0),
            Question::Nearest(spot, random.u32(1..=16)),
            Question::Nearest(spot.midpoint(Vec3::ZERO), random.u32(17..100)),
            Question::Ray(spot - Vec3::X * 3.0, Dir3::X, 0.5, random.u32(1..60)),
        ]
    });
    let questions: Vec<_> = questions.collect();
    TREES[1..]
        .iter()
        .for_each(|&device| check_all(&mut Rig::new(device), &points, &questions, 0.0));
}

#[test]
fn ties_go_to_the_lower_id_among_particles_that_meet_in_one_spot() {
    // The tree has them in the opposite order of their ids, until one step brings all to the origin.
    let points = (0..40).map(|index| Vec3::X * (40 - index) as f32);
    let points: Vec<_> = points.map(|at| Point::new(at).with_velocity(at * -64.0)).collect();
    on_both_backends(|rig| {
        rig.clock().set_timestep(1.0 / 64.0).unwrap();
        let swarm = rig.swarm_of(with_tree(40), &points);
        rig.step(1);
        let answers = ask_swarm(rig, swarm, [Probe::nearest(Vec3::ZERO, 3)]);
        let found = answers.get(0).unwrap().points();
        let found: Vec<_> = found.map(|found| (found.id.serial(), found.distance)).collect();
        assert_eq!(found, [(0, 0.0), (1, 0.0), (2, 0.0)]);
    });
}

#[test]
fn a_search_looks_at_few_of_the_points_in_a_spot() {
    const KERNEL: &str = "
        #import bevy_motes::search::{closest, count_points, id_of, in_sphere, is_complete, near, next_point}
        @group(0) @binding(0) var<storage, read_write> found: array<u32>;
        @compute @workgroup_size(1)
        fn look() {
            var search = near(vec3(0.0), 1.0);
            search.budget = 100u;
            found[0] = id_of(closest(&search, 4u).slots[3]);
            found[1] = u32(is_complete(search));
            search = in_sphere(vec3(0.0), 0.0);
            search.budget = 100u;
            found[2] = u32(next_point(&search));
            found[3] = count_points(&search);
        }";
    let rig = &mut Rig::new(Device::WebGpu);
    let compute = rig.compute();
    let (tree, found) = (tree_of(rig, &[Vec3::ZERO; 2_000]), compute.zeroed::<u32>(4).unwrap());
    compute.dispatch(&rig.kernel(KERNEL, "look"), 1).with(&tree).bind("found", &found).run();
    assert_eq!(rig.finish(compute.read(&found)).unwrap()[..], [3, 1, 1, 1_999]);
}
