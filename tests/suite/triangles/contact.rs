//! Contact with triangles is swept and watertight, and nothing catches on a seam.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use super::{
    FALL, any_rotation, brute_force::Soup, first_touches, floor, in_cube, lumpy_ball, places_after,
};
use crate::rig::{Device, Rig, everywhere, on, on_every_path};

/// Spawns a collider under a parent, and returns the two with the collider's transform in the world.
fn spawn_under(
    rig: &mut Rig,
    parent: Transform,
    own: Transform,
    collider: ParticleCollider,
) -> (Entity, GlobalTransform) {
    let root = rig.spawn(parent);
    rig.spawn((collider, own, ChildOf(root)));
    (root, GlobalTransform::from(parent) * own)
}

#[test]
fn a_sweep_stops_where_brute_force_does_under_any_transform() {
    everywhere(|rig| {
        let mut random = fastrand::Rng::with_seed(1);
        let random = &mut random;
        let mut corner = |size: f32| in_cube(random) * size;
        // Small and large triangles, and slivers.
        let corners = (0..90).flat_map(|index| {
            let (first, edge) = (corner(2.0), corner(if index % 9 == 0 { 3.0 } else { 0.7 }));
            [
                first,
                first + edge,
                first + if index % 5 == 0 { 0.4 * edge + corner(1e-4) } else { corner(0.7) },
            ]
        });
        let mesh = Mesh::new(default(), default())
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners.collect::<Vec<_>>());
        // The third is mirrored, and the fourth is sheared as well.
        for (scale, is_turned, radius) in [
            (Vec3::ONE, false, 0.0),
            (Vec3::ONE, true, 0.2),
            (Vec3::new(1.0, -2.0, 0.6), false, 0.05),
            (Vec3::new(-1.5, 0.5, 1.0), true, 0.1),
        ] {
            let parent = Transform {
                translation: in_cube(random) * 5.0,
                rotation: any_rotation(random),
                scale,
            };
            let own = Transform::from_rotation(if is_turned {
                any_rotation(random)
            } else {
                Quat::IDENTITY
            });
            let (root, place) = spawn_under(rig, parent, own, (&mesh).into());
            let soup = Soup::of(&mesh, place);
            let lines = std::iter::repeat_with(|| {
                [place.transform_point(in_cube(random) * 2.5), in_cube(random) * 4.0]
            });
            let lines: Vec<_> = lines
                .filter(|line| soup.distance(line[0]) > f64::from(radius) + 0.01)
                .take(120)
                .collect();
            let mut stopped = 0;
            for (&line @ [start, way], found) in
                lines.iter().zip(first_touches(rig, radius, &lines))
            {
                let share = f64::from((found - start).dot(way) / way.length_squared());
                let [earliest, latest] = [3e-4, -1e-4]
                    .map(|slack| soup.first_within(line, (f64::from(radius) + slack).max(1e-7)));
                assert!(
                    (earliest - 2e-4..latest + 2e-4).contains(&share),
                    "{share} is not from {earliest} to {latest}, at the radius {radius}"
                );
                assert!(found.distance(start + way * share as f32) < 3e-4);
                stopped += u32::from(share < 0.999);
            }
            assert!((10..115).contains(&stopped), "{stopped}");
            rig.world().despawn(root);
        }
    });
}

#[test]
fn nothing_slips_through_an_edge_or_a_corner_from_either_side() {
    on_every_path(|rig| {
        let mut random = fastrand::Rng::with_seed(2);
        let mesh = lumpy_ball(&mut random);
        for (offset, radius, is_inside) in [
            (0.0, 0.0, true),
            (0.0, 0.0, false),
            (300.0, 0.0, true),
            (0.0, 1e-4, true),
            (0.0, 0.05, true),
            (300.0, 0.02, false),
        ] {
            let parent =
                Transform::from_xyz(offset, 0.0, -offset).with_rotation(any_rotation(&mut random));
            let (root, place) = spawn_under(rig, parent, default(), (&mesh).into());
            let soup = Soup::of(&mesh, place);
            // Each is aimed at a corner or at a point of an edge, at a speed of up to 300,000.
            let aim = |(index, [a, b, _]): (usize, &[bevy::math::DVec3; 3])| {
                let target = a.lerp(*b, [0.0, 0.5, random.f64()][index % 3]).as_vec3();
                let outward = if is_inside {
                    Vec3::ZERO
                } else {
                    (target - place.translation()).normalize() * 2.5
                };
                let start = place.translation() + outward + in_cube(&mut random) * 0.2;
                Point::new(start)
                    .with_velocity((target - start) * 30.0 * 1e4_f32.powf(random.f32()))
            };
            let points: Vec<_> = soup.0.iter().enumerate().map(aim).collect();
            for restitution in [0.0, 1.0] {
                let effect = Effect::new(4_096)
                    .with(FALL)
                    .with(Collision::bounce(restitution).radius(radius));
                for found in places_after(rig, effect, &points, 12) {
                    assert_eq!(
                        soup.holds(found),
                        is_inside,
                        "{found} at {offset}, with the radius {radius} and the bounce {restitution}"
                    );
                    assert!(
                        soup.distance(found)
                            > 0.98 * f64::from(radius) - 1e-4 * f64::from(1.0 + offset)
                    );
                }
            }
            rig.world().despawn(root);
        }
    });
}

#[test]
fn a_mesh_that_moves_turns_and_shrinks_keeps_what_is_inside_it() {
    on_every_path(|rig| {
        let mut random = fastrand::Rng::with_seed(3);
        let mesh = lumpy_ball(&mut random);
        let points: Vec<_> = (0..200).map(|_| Point::new(in_cube(&mut random) * 0.25)).collect();
        for (fps, radius, restitution) in [(20, 0.0, 0.0), (144, 0.0, 0.5), (60, 0.03, 0.0)] {
            let drum = rig.spawn(ParticleCollider::from(&mesh));
            let swarm = rig.swarm_of(
                Effect::new(4_096)
                    .with(FALL)
                    .with(Collision::bounce(restitution).friction(0.3).radius(radius)),
                &points,
            );
            rig.settle_all();
            let place = |time: f32| Transform {
                translation: Vec3::new(4.0 * time * time, (9.0 * time).sin(), 0.0),
                rotation: Quat::from_scaled_axis(Vec3::new(3.0, 1.0, 5.0) * time),
                scale: Vec3::new(1.0, 1.0 - 0.4 * (7.0 * time).sin(), 1.0 - 0.3 * time),
            };
            rig.run(1.1, fps, |rig, time| rig.insert(drum, place(time.min(1.0))));
            let soup = Soup::of(&mesh, place(1.0).into());
            let lost = rig
                .particles(swarm)
                .iter()
                .filter(|particle| !soup.holds(particle.position))
                .count();
            assert_eq!(lost, 0, "at {fps} fps");
            [drum, swarm].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
        }
    });
}

#[test]
fn nothing_catches_on_a_flat_seam() {
    on_every_path(|rig| {
        let mut random = fastrand::Rng::with_seed(4);
        let block = rig.add::<Mesh>(Cuboid::new(0.7, 3.0, 0.7));
        for (is_tiled, tilt) in [
            (false, Quat::IDENTITY),
            (true, Quat::IDENTITY),
            (false, any_rotation(&mut random)),
            (true, any_rotation(&mut random)),
        ] {
            let ground = Transform::from_xyz(3.0, 1.0, -2.0).with_rotation(tilt);
            let root = rig.spawn((ground, ParticleCollider::from_meshes()));
            if is_tiled {
                for cell in (0..144).map(|index| IVec2::new(index % 12, index / 12) - 6) {
                    rig.spawn((
                        Mesh3d(block.clone()),
                        Transform::from_translation((cell.as_vec2() * 0.7).extend(-1.5).xzy()),
                        ChildOf(root),
                    ));
                }
            } else {
                let mesh = rig.add::<Mesh>(floor(8.0, 32));
                rig.insert(root, Mesh3d(mesh));
            }
            for radius in [0.0, 0.002, 0.3] {
                // Some run along seams. Some start sunk into the floor.
                let sunk = if is_tiled { 0.5 * radius + 0.001 } else { 0.0 };
                let slide = |index: usize| {
                    let way = [Vec3::X, Vec3::new(1.0, 0.0, 1.0), in_cube(&mut random).with_y(0.0)]
                        [index % 3]
                        * 3.0;
                    let start =
                        if index.is_multiple_of(2) { Vec3::Z * 0.35 } else { in_cube(&mut random) };
                    [start.with_y(if index.is_multiple_of(5) { sunk } else { radius + 0.001 }), way]
                };
                let slides: Vec<_> = (0..60).map(slide).collect();
                let points: Vec<_> = slides
                    .iter()
                    .map(|&[start, way]| Point::new(ground * start).with_velocity(tilt * way))
                    .collect();
                let effect = Effect::new(4_096)
                    .with(Gravity(tilt * FALL.0))
                    .with(Collision::bounce(0.0).radius(radius));
                for ([start, way], found) in
                    slides.iter().zip(places_after(rig, effect, &points, 30))
                {
                    let (found, expected) = (
                        tilt.inverse() * (found - ground.translation),
                        (start + 0.5 * way).with_y(radius),
                    );
                    assert!(
                        found.distance(expected) < 1e-3,
                        "{found} from {start}, not {expected}; tiled {is_tiled}, {tilt}"
                    );
                }
            }
            rig.world().despawn(root);
        }
    });
}

#[test]
fn a_particle_slides_freely_along_a_groove_of_any_angle() {
    on_every_path(|rig| {
        for half_width in [0.1, 0.6, 1.0, 4.0] {
            let across =
                [Vec3::new(0.0, 1.0, -half_width), Vec3::ZERO, Vec3::new(0.0, 1.0, half_width)];
            let vertices =
                [-9.0, 9.0].iter().flat_map(|x| across.map(|own| own + Vec3::X * x)).collect();
            let groove = rig.spawn(ParticleCollider::triangles(
                vertices,
                vec![[0, 1, 3], [1, 4, 3], [1, 2, 4], [2, 5, 4]],
            ));
            for radius in [0.0, 0.02] {
                let bottom = radius * half_width.hypot(1.0) / half_width;
                let effect = Effect::new(4_096)
                    .with(Gravity(Vec3::new(4.0, -10.0, 0.0)))
                    .with(Collision::bounce(0.0).radius(radius));
                let found = places_after(
                    rig,
                    effect,
                    &[Point::new(Vec3::new(0.0, bottom + 0.01, 1e-4))],
                    60,
                )[0];
                assert!(
                    found.distance(Vec3::new(2.0, bottom, 0.0)) < 0.01,
                    "{found} in a groove of {half_width}, with the radius {radius}"
                );
            }
            rig.world().despawn(groove);
        }
    });
}

#[test]
fn a_ball_that_is_born_in_a_corner_gets_out_of_it() {
    on(&[Device::WebGpu, Device::NoRenderer], |rig| {
        let room = Transform::from_translation(Vec3::splat(5.0));
        let walls =
            Vec3::AXES.map(|normal| (Transform::IDENTITY, InfinitePlane3d::new(normal).into()));
        let block = Mesh::from(Cuboid::from_length(20.0));
        let hull =
            ParticleCollider::convex_hull(block.triangles().unwrap().flat_map(|own| own.vertices));
        let hulls =
            Vec3::AXES.map(|normal| (Transform::from_translation(normal * -10.0), hull.clone()));
        for corner in [
            (Transform::IDENTITY, ParticleCollider::compound(hulls)),
            (Transform::IDENTITY, ParticleCollider::compound(walls)),
            (room, (&Mesh::from(Cuboid::from_length(10.0))).into()),
        ] {
            let corner = rig.spawn(corner);
            let ball = Point::new(Vec3::new(0.05, 0.02, 0.03)).with_velocity(Vec3::X);
            let found = places_after(
                rig,
                Effect::new(4_096).with(Collision::bounce(0.0).radius(0.1)),
                &[ball],
                60,
            )[0];
            assert!(found.distance(Vec3::new(1.09, 0.1, 0.1)) < 0.02, "{found}");
            rig.world().despawn(corner);
        }
    });
}

#[test]
fn a_mesh_that_turns_under_an_uneven_scale_keeps_what_is_inside_it() {
    on_every_path(|rig| {
        let (mut random, mesh) =
            (fastrand::Rng::with_seed(5), Mesh::from(Cuboid::from_length(2.0)));
        let points: Vec<_> = (0..60).map(|_| Point::new(in_cube(&mut random) * 0.5)).collect();
        for (fps, scale, radius) in
            [(60, Vec3::new(1.01, 1.0, 1.0), 0.0), (20, Vec3::new(-2.0, 0.7, 1.0), 0.01)]
        {
            let (parent, _) =
                spawn_under(rig, Transform::from_scale(scale), default(), (&mesh).into());
            let drum = rig.get::<Children>(parent)[0];
            let swarm = rig.swarm_of(
                Effect::new(4_096).with(FALL).with(Collision::bounce(0.0).radius(radius)),
                &points,
            );
            rig.settle_all();
            let turned = |time: f32| {
                Transform::from_rotation(Quat::from_scaled_axis(Vec3::new(0.5, 0.8, 2.5) * time))
            };
            rig.run(1.1, fps, |rig, time| rig.insert(drum, turned(time.min(1.0))));
            let soup = Soup::of(&mesh, GlobalTransform::from_scale(scale) * turned(1.0));
            assert!(
                rig.particles(swarm).iter().all(|particle| soup.holds(particle.position)),
                "at {fps} fps"
            );
            [parent, swarm].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
        }
    });
}

#[test]
fn a_ball_gets_out_of_a_polygon_through_a_sharp_notch() {
    on_every_path(|rig| {
        for half_width in [50.0, 29.0, 13.0] {
            let corners = [
                [-200.0, -200.0],
                [200.0, -200.0],
                [200.0, 50.0],
                [half_width, 50.0],
                [0.0, 0.0],
                [-half_width, 50.0],
                [-200.0, 50.0],
            ];
            let block = rig.spawn(ParticleCollider::from(Polygon::new(corners.map(Vec2::from))));
            let balls = [Vec3::X, Vec3::NEG_Y, Vec3::ZERO]
                .map(|way| Point::new(Vec3::new(2.0, -20.0, 0.0)).with_velocity(60.0 * way));
            for found in places_after(
                rig,
                Effect::new(4_096).with(Collision::bounce(0.4).radius(3.0)),
                &balls,
                20,
            ) {
                let side = Vec2::new(-50.0, half_width).normalize();
                assert!(
                    side.dot(found.xy().with_x(found.x.abs())) > 2.9 || found.y > 50.0,
                    "{found} in a notch of {half_width}"
                );
            }
            rig.world().despawn(block);
        }
    });
}
