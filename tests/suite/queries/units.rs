//! Entities with radii and layers, on both backends.

use std::collections::HashMap;

use bevy::{
    camera::{CameraProjection, ComputedCameraValues, RenderTargetInfo},
    prelude::*,
};
use bevy_motes::prelude::*;
use fastrand::Rng;

use super::{
    brute_force::{Ball, Case, balls, in_cube},
    entities::{Unit, wait_for_backend, wait_for_fresh_answer},
};
use crate::rig::{BACKENDS, Rig};

/// Runs a test with an entity for each ball, once each backend has built their tree.
fn with_units(balls: &[Ball], test: impl Fn(&mut Rig, &[Entity])) {
    for (device, backend) in BACKENDS.into_iter().zip([Backend::Gpu, Backend::Cpu]) {
        let mut rig =
            Rig::with(device, |app| _ = app.add_plugins(EntityOctreePlugin::<Unit>::default()));
        let units = Vec::from_iter(balls.iter().map(|ball| {
            let unit = rig.spawn((Unit, Transform::from_translation(ball.position)));
            let point = OctreePoint::with_radius(ball.radius).on_layers(Layers(ball.layers));
            if point != OctreePoint::default() {
                rig.world().entity_mut(unit).insert(point);
            }
            unit
        }));
        wait_for_backend(&mut rig, backend);
        test(&mut rig, &units);
    }
}

fn ask(rig: &mut Rig, probes: impl IntoIterator<Item = Probe>) -> Readout<Answers<Entity>> {
    let read = rig.world().resource::<EntityOctree<Unit>>().ask(probes);
    rig.finish(read).unwrap()
}

#[test]
fn probes_that_turn_with_their_units_find_all_others_that_brute_force_does() {
    let mut all = balls(400, 5);
    // Two crowded spots: one of equal balls, and one of unequal ones.
    all[..30].fill(Ball { position: Vec3::splat(0.25), radius: 0.1, layers: 3 });
    all[30..60].iter_mut().for_each(|ball| ball.position = Vec3::splat(-0.25));
    let random = &mut Rng::with_seed(6);
    let cases =
        Vec::from_iter((0..320).map(|index| Case::random(index, all[index].position, random)));
    with_units(&all, |rig, units| {
        for (&unit, case) in units.iter().zip(&cases) {
            let probe = EntityProbe::<Unit>::new(case.local_probe());
            rig.world().entity_mut(unit).insert((case.pose, probe));
        }
        wait_for_fresh_answer(rig, units[0]);
        let indices: HashMap<_, _> = units.iter().copied().zip(0..).collect();
        for (own, case) in cases.iter().enumerate() {
            let others = [&all[..own], &all[own + 1..]].concat();
            let index_of = |unit| {
                assert_ne!(unit, units[own]);
                indices[&unit] - usize::from(indices[&unit] > own)
            };
            let answer = rig.get::<EntityProbe<Unit>>(units[own]).answer().unwrap();
            case.check(&others, answer, index_of, 1e-5);
        }
    });
}

#[test]
fn balls_that_just_touch_are_found_and_limits_agree_with_distances() {
    let ball = Ball { position: vec3(3.0, 4.0, 0.0), radius: 2.0, layers: 1 };
    let touching: [fn(f32) -> Probe; 4] = [
        |limit| Probe::sphere(Vec3::ZERO, limit),
        |limit| Probe::circle(Vec2::ZERO, limit).placed(&GlobalTransform::from_xyz(0.0, 0.0, 9.0)),
        |limit| Probe::cone(Vec3::ZERO, Dir3::Y, 1.0, limit),
        |limit| Probe::swept_sphere(vec3(3.0, 9.0, 0.0), vec3(3.0, 9.0, 0.0), limit),
    ];
    let others =
        balls(50, 7).into_iter().map(|ball| Ball { position: ball.position + 30.0, ..ball });
    with_units(&Vec::from_iter(others.chain([ball])), |rig, _| {
        let answers = ask(rig, touching.iter().flat_map(|probe| [probe(3.0), probe(2.99999)]));
        assert_eq!(Vec::from_iter(answers.iter().map(|answer| answer.count())), [1, 0].repeat(4));

        let random = &mut Rng::with_seed(8);
        let places = Vec::from_iter((0..100).map(|_| 28.0 + 0.2 * in_cube(random)));
        let nearest = ask(rig, places.iter().map(|&at| Probe::nearest_by_edge(at, 1)));
        let spheres = places.iter().zip(nearest.iter()).flat_map(|(&at, answer)| {
            let distance = answer.first().unwrap().distance;
            [distance, distance.next_down()].map(|radius| Probe::sphere(at, radius))
        });
        let counts = Vec::from_iter(ask(rig, spheres).iter().map(|answer| answer.count()));
        assert_eq!(counts, [1, 0].repeat(100));
    });
}

fn camera_with(mut projection: impl CameraProjection) -> Camera {
    projection.update(400.0, 300.0);
    let computed = ComputedCameraValues {
        clip_from_view: projection.get_clip_from_view(),
        target_info: Some(RenderTargetInfo { physical_size: uvec2(800, 600), scale_factor: 2.0 }),
        ..default()
    };
    Camera { computed, ..default() }
}

#[test]
fn a_selection_holds_the_units_that_the_camera_draws_in_its_rectangle() {
    let all = balls(400, 9);
    let rect = Rect::new(170.0, 40.0, 290.0, 160.0);
    let looking = Transform::from_xyz(1.0, 0.7, 2.0).looking_at(Vec3::ZERO, Vec3::Y);
    let zoomed = Transform::from_scale(vec3(-0.005, 0.006, 1.0));
    let views = [
        (camera_with(PerspectiveProjection::default()), looking, false),
        (
            camera_with(PerspectiveProjection::default()),
            looking.with_scale(vec3(1.0, 2.0, 3.0)),
            false,
        ),
        (camera_with(OrthographicProjection::default_2d()), zoomed, false),
        (
            camera_with(OrthographicProjection::default_2d()),
            zoomed.with_rotation(Quat::from_rotation_z(1.0)),
            true,
        ),
    ];
    assert!(Probe::selection(&Camera::default(), rect).is_err());
    with_units(&all, |rig, units| {
        for (camera, transform, ignores_z) in &views {
            let transform = GlobalTransform::from(*transform);
            let probe = Probe::selection(camera, rect).unwrap().ignoring_radii().listing(400);
            let probe = if *ignores_z { probe.ignoring_z() } else { probe };
            let answers = ask(rig, [probe.placed(&transform)]);
            let mut found = Vec::from_iter(answers.get(0).unwrap().points().map(|found| found.id));
            let drawn = units.iter().zip(&all).filter(|(_, ball)| {
                camera
                    .world_to_viewport(&transform, ball.position)
                    .is_ok_and(|at| rect.contains(at))
            });
            let mut drawn = Vec::from_iter(drawn.map(|(unit, _)| *unit));
            found.sort();
            drawn.sort();
            assert!(found == drawn && found.len() > 10, "{found:?} for {drawn:?}");
        }
    });
}

#[test]
fn a_unit_can_change_or_lose_its_radius_and_a_bad_one_is_reported() {
    with_units(&[Ball { position: Vec3::X * 5.0, radius: 2.0, layers: 2 }], |rig, units| {
        let distance = |rig: &mut Rig, point: Option<OctreePoint>| {
            match point {
                Some(point) => _ = rig.world().entity_mut(units[0]).insert(point),
                None => _ = rig.world().entity_mut(units[0]).remove::<OctreePoint>(),
            }
            rig.frame();
            let probe = Probe::nearest_by_edge(Vec3::ZERO, 1).on_layers(Layers::DEFAULT);
            ask(rig, [probe]).get(0).unwrap().first().map(|found| found.distance)
        };
        assert_eq!(distance(rig, Some(OctreePoint::with_radius(1.0).on_layers(Layers(2)))), None);
        assert_eq!(distance(rig, Some(OctreePoint::with_radius(1.0))), Some(4.0));
        assert_eq!(distance(rig, None), Some(5.0));
        assert_eq!(distance(rig, Some(OctreePoint::with_radius(3.0))), Some(2.0));
        assert_eq!(distance(rig, Some(OctreePoint::with_radius(f32::NAN))), Some(5.0));
        let errors = rig.take_errors();
        assert!(matches!(&errors[..], [error] if error.to_string().contains("`OctreePoint`")));
    });
}
