//! Cones, frusta, swept spheres and 2D probes, in trees over buffers of points with radii and layers.

use std::f32::consts::PI;

use bevy::{math::bounding::Aabb3d, prelude::*};
use bevy_motes::{GpuOctree, OctreeFields, prelude::*};
use fastrand::Rng;

use super::brute_force::{Ball, Case, Region, balls, in_cube};
use crate::rig::{Device, Rig};

fn tree_with(rig: &Rig, balls: &[Ball], fields: OctreeFields) -> GpuOctree {
    let compute = rig.compute();
    let mut tree = compute.octree_with(balls.len() + 9, fields).unwrap();
    compute.build_octree(&mut tree, &compute.buffer(balls).unwrap()).unwrap();
    tree
}

fn random_cases(count: usize, seed: u64) -> Vec<Case> {
    let random = &mut Rng::with_seed(seed);
    (0..count).map(|index| Case::random(index, in_cube(random), random)).collect()
}

#[test]
fn random_probes_among_balls_equal_brute_force() {
    let rig = &mut Rig::new(Device::WebGpu);
    let all = balls(500, 1);
    let changed = |change: fn(Ball) -> Ball| Vec::from_iter(all.iter().copied().map(change));
    let in_spots = changed(|ball| Ball { position: ball.position.round() * 0.5, ..ball });
    let both = OctreeFields::RadiusAndLayers;
    // Each has what the tree is built over, the fields that it reads, and what it then holds.
    let trees = [
        (&all[..], both, all.clone()),
        (&all, OctreeFields::Radius, changed(|ball| Ball { layers: 1, ..ball })),
        (&all, OctreeFields::Layers, changed(|ball| Ball { radius: 0.0, ..ball })),
        (&all, OctreeFields::None, changed(|ball| Ball { radius: 0.0, layers: 1, ..ball })),
        (&in_spots, both, in_spots.clone()),
        (&all[..17], both, all[..17].to_vec()),
        (&[], both, Vec::new()),
    ];
    let mut found = [0; 8];
    for (seed, (source, fields, held)) in (0..).zip(trees) {
        let (tree, cases) = (tree_with(rig, source, fields), random_cases(96, seed));
        let answers = rig.finish(rig.compute().ask(&tree, cases.iter().map(Case::probe))).unwrap();
        for (index, (case, answer)) in cases.iter().zip(answers.iter()).enumerate() {
            found[index % 8] += case.check(&held, answer, |id| id as usize, 1e-5);
        }
    }
    assert!(found.iter().all(|&found| found > 100), "each region holds many: {found:?}");
}

#[test]
fn a_large_tree_is_searched_over_several_dispatches() {
    let rig = &mut Rig::new(Device::WebGpu);
    let (all, cases) = (balls(9_000, 2), random_cases(16, 20));
    let tree = tree_with(rig, &all, OctreeFields::RadiusAndLayers);
    let everything =
        Case { region: Region::Sphere { radius: 9.0 }, layers: Some(1), closest: None, ..cases[0] };
    let cases = [&cases[..], &[Case { within: 9.0, listing: u32::MAX, ..everything }]].concat();
    let answers = rig.finish(rig.compute().ask(&tree, cases.iter().map(Case::probe))).unwrap();
    for (case, answer) in cases.iter().zip(answers.iter()) {
        case.check(&all, answer, |id| id as usize, 1e-5);
    }
    assert!(answers.get(16).unwrap().count() > 4_000);
}

#[test]
fn a_kernel_finds_the_same_shapes_and_still_has_three_storage_bindings() {
    const KERNEL: &str = "
        #import bevy_motes::search::{box_shape, cone_shape, frustum_shape, ray_shape, sphere_shape, swept_sphere_shape}
        #import bevy_motes::search::{closest_in, count_in, id_of, ignoring_radii, ignoring_z, layers_of, on_layers, radius_of, search_for}
        @group(0) @binding(0) var<storage, read> cases: array<array<vec4<f32>, 4>>;
        @group(0) @binding(1) var<storage, read> choices: array<vec4<u32>>;
        @group(0) @binding(2) var<storage, read_write> found: array<array<u32, 14>>;
        @compute @workgroup_size(64)
        fn look(@builtin(global_invocation_id) id: vec3<u32>) {
            let here = cases[id.x][0].xyz;
            let ahead = cases[id.x][1].xyz;
            let size = cases[id.x][3];
            var shape = sphere_shape(here, size.x);
            switch id.x % 8u {
                case 1u: { shape = box_shape(here - size.xyz, here + size.xyz); }
                case 2u: { shape = cone_shape(here, 3.0 * ahead, size.x, size.y); }
                case 3u: { shape = frustum_shape(here, ahead, cases[id.x][2].xyz, size.xy, size.zw); }
                case 4u: { shape = ray_shape(here, ahead, size.x, 100.0); }
                case 5u: { shape = swept_sphere_shape(here, here + size.y * ahead, size.x); }
                default: {}
            }
            let choice = choices[id.x];
            if choice.x != 0u { shape = on_layers(shape, choice.x); }
            if choice.y != 0u { shape = ignoring_z(shape); }
            if choice.z != 0u { shape = ignoring_radii(shape); }
            var search = search_for(shape);
            found[id.x][0] = count_in(&search, shape);
            search = search_for(shape);
            var first = closest_in(&search, shape, 3u);
            found[id.x][1] = first.count;
            for (var rank = 0u; rank < first.count; rank++) {
                let slot = first.slots[rank];
                found[id.x][2u + 4u * rank] = id_of(slot);
                found[id.x][3u + 4u * rank] = bitcast<u32>(first.distances[rank]);
                found[id.x][4u + 4u * rank] = bitcast<u32>(radius_of(slot));
                found[id.x][5u + 4u * rank] = layers_of(slot);
            }
        }";
    let rig = &mut Rig::new(Device::WebGpu);
    let (all, mut cases, compute) = (balls(300, 3), random_cases(96, 30), rig.compute());
    let (mut numbers, mut choices) = (Vec::new(), Vec::new());
    for case in &mut cases {
        case.within = f32::INFINITY;
        let size = match &mut case.region {
            Region::Sphere { radius } | Region::Ray { radius } => Vec4::splat(*radius),
            Region::Box { half_size } => half_size.extend(0.0),
            Region::Cone { half_angle: x, range: y }
            | Region::SweptSphere { radius: x, length: y } => vec4(*x, *y, 0.0, 0.0),
            Region::Frustum { section, near, far, has_perspective } => {
                *section = Rect::from_center_half_size(Vec2::ZERO, section.max.abs());
                (*has_perspective, case.ignores_z) = (true, false);
                vec4(section.max.x.atan(), section.max.y.atan(), *near, *far)
            }
            Region::Nearest | Region::NearestByEdge => Vec4::splat(1e30),
        };
        case.ignores_radii |= matches!(case.region, Region::Nearest);
        let pose = [case.pose.translation, *case.pose.forward(), *case.pose.up()];
        let [here, ahead, up] = pose.map(|vector| vector.extend(0.0));
        numbers.push([here, ahead, up, size]);
        let layers = case.layers.unwrap_or(0);
        choices.push(uvec4(layers, case.ignores_z.into(), case.ignores_radii.into(), 0));
    }
    let found = compute.zeroed::<[u32; 14]>(cases.len()).unwrap();
    compute
        .dispatch(&rig.kernel(KERNEL, "look"), cases.len() as u32)
        .with(&tree_with(rig, &all, OctreeFields::RadiusAndLayers))
        .bind("cases", &compute.buffer(&numbers).unwrap())
        .bind("choices", &compute.buffer(&choices).unwrap())
        .bind("found", &found)
        .run();
    for (case, [count, len, list @ ..]) in
        cases.iter().zip(rig.finish(compute.read(&found)).unwrap().iter())
    {
        let list =
            list.as_chunks().0[..*len as usize].iter().map(|&[id, distance, radius, layers]| {
                let ball = all[id as usize];
                assert_eq!((f32::from_bits(radius), layers), (ball.radius, ball.layers));
                (id as usize, f32::from_bits(distance))
            });
        let case = Case { closest: Some(3), ..*case };
        let sure = case.check_found(&all, *len, &Vec::from_iter(list), 1e-4);
        assert!((sure..sure + 3).contains(&(*count as usize)), "{case:?}: {count} for {sure}");
    }
}

#[test]
fn one_huge_ball_makes_no_search_look_at_much_of_the_tree() {
    const KERNEL: &str = "
        #import bevy_motes::search::{closest_in, cone_shape, count_in, is_complete, search_for, sphere_shape}
        @group(0) @binding(0) var<storage, read_write> found: array<vec4<u32>>;
        @compute @workgroup_size(64)
        fn look(@builtin(global_invocation_id) id: vec3<u32>) {
            let here = vec3(f32(id.x) / 64.0, 0.1, 0.2);
            let sight = cone_shape(here, vec3(1.0), 0.5, 0.1);
            var counted = search_for(sight);
            let everywhere = sphere_shape(here, 1e30);
            var ranked = search_for(everywhere);
            let count = count_in(&counted, sight);
            let first = closest_in(&ranked, everywhere, 2u);
            found[id.x] = vec4(count, u32(first.distances[0] == 0.0), 65536u - counted.budget, 65536u - ranked.budget);
        }";
    let rig = &mut Rig::new(Device::WebGpu);
    let compute = rig.compute();
    let mut all = balls(30_000, 4);
    all.iter_mut().for_each(|ball| ball.radius = 0.001);
    all[0].radius = 1e6;
    let found = compute.zeroed::<UVec4>(32).unwrap();
    compute
        .dispatch(&rig.kernel(KERNEL, "look"), 32)
        .with(&tree_with(rig, &all, OctreeFields::Radius))
        .bind("found", &found)
        .run();
    for found in rig.finish(compute.read(&found)).unwrap().iter() {
        assert!(found.x >= 1 && found.y == 1 && found.zw().max_element() < 600, "{found}");
    }
}

#[test]
fn bad_probes_and_bad_elements_give_errors() {
    let rig = &mut Rig::new(Device::WebGpu);
    let compute = rig.compute();
    // In a `Vec4`, the radius takes the place of the mass.
    let radii = [2.0, -1.0, f32::NAN, f32::INFINITY, 2e18].map(|radius| Vec3::X.extend(radius));
    let mut tree = compute.octree_with(5, OctreeFields::Radius).unwrap();
    compute.build_octree(&mut tree, &compute.buffer(&radii).unwrap()).unwrap();
    let root = rig.finish(compute.read(&tree)).unwrap().get(0).unwrap();
    assert_eq!((root.count(), root.mass), (1, 1.0));

    let perspective = Probe::frustum(Mat4::perspective_infinite_reverse_rh(1.0, 1.0, 0.1));
    let flattened = GlobalTransform::from_scale(vec3(1.0, 0.0, 1.0));
    let cone = |half_angle, range| Probe::cone(Vec3::ZERO, Dir3::Z, half_angle, range);
    for (probe, word) in [
        (cone(45.0, 1.0), "half angle"),
        (cone(PI, f32::NAN), "a distance"),
        (cone(1.0, 1.0).ignoring_z(), "along Z"),
        (Probe::swept_sphere(Vec3::ZERO, Vec3::INFINITY, 1.0), "a position"),
        (perspective.placed(&flattened), "flattens"),
        (perspective.ignoring_z(), "orthographic one"),
        (Probe::rect(Rect { min: Vec2::ONE, max: Vec2::ZERO }), "minimum"),
    ] {
        let answers = rig.finish(compute.ask(&tree, [probe])).unwrap();
        assert!(answers.iter().all(|answer| answer.count() == 0 && !answer.is_complete()));
        let errors = rig.take_errors();
        assert!(matches!(&errors[..], [error] if error.to_string().contains(word)), "{errors:?}");
    }
    let not_projections = [Mat4::ZERO, Mat4::NAN, Mat4::from_rotation_x(1.0)].map(Probe::frustum);
    let answers = rig.finish(compute.ask(&tree, not_projections)).unwrap();
    assert!(answers.iter().all(|answer| !answer.is_complete()));
    let endless = [
        cone(PI, f32::INFINITY),
        perspective,
        Probe::swept_sphere(Vec3::splat(-1e18), Vec3::splat(1e18), 1e18),
        Probe::aabb(Aabb3d { min: Vec3A::NEG_INFINITY, max: Vec3A::INFINITY }),
    ];
    let answers = rig.finish(compute.ask(&tree, endless)).unwrap();
    assert!(
        answers.iter().all(|answer| answer.count() == 1 && answer.is_complete()),
        "{answers:?}"
    );

    for (fields, word) in [(OctreeFields::Radius, "radius"), (OctreeFields::Layers, "layers")] {
        let mut tree = compute.octree_with(1, fields).unwrap();
        let built = compute.build_octree(&mut tree, &compute.buffer(&[Vec3::X]).unwrap());
        assert!(built.is_err_and(|error| error.to_string().contains(&format!("has no {word}"))));
    }
}
