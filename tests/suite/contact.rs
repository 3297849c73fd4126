//! Contact far from the origin, at any scale, and in a squeeze.

use bevy::{
    camera::MainPassResolutionOverride,
    prelude::*,
    render::{RenderApp, sync_world::RenderEntity},
};
use bevy_motes::{ParticleState, prelude::*};

use crate::{
    picture::Picture,
    rig::{Device, Rig, on_both_backends},
    scene::{block, lit_rig, unlit},
};

const GRAVITY: Gravity = Gravity(Vec3::new(0.0, -9.8, 0.0));

#[test]
fn hits_are_counted_at_any_distance_from_the_origin() {
    on_both_backends(|rig| {
        for x in [0.0, 1e4, 1e5] {
            let ground =
                rig.spawn((ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)), Hits::default()));
            let drop = |speed| {
                Point::new(Vec3::new(x, 0.2, 0.0)).with_velocity(Vec3::NEG_Y * speed as f32)
            };
            rig.swarm_of(
                Effect::new(10).with(Collision::bounce(0.0)),
                &(1..=10).map(drop).collect::<Vec<_>>(),
            );
            rig.step(15);
            rig.frames(3);
            assert_eq!(rig.get::<Hits>(ground).total(), 10, "at {x}");
            rig.world().despawn(ground);
        }
    });
}

#[test]
fn the_impulse_of_a_point_goes_by_its_own_mass() {
    on_both_backends(|rig| {
        let ground =
            rig.spawn((ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)), Hits::default()));
        let point = Point::new(Vec3::Y * 0.1).with_velocity(Vec3::Y * -10.0).with_mass(5.0);
        rig.swarm_of(Effect::new(1).with(Mass(2.0)).with(Collision::die()), &[point]);
        rig.step(2);
        rig.frames(3);
        assert!((rig.get::<Hits>(ground).total_impulse().y + 50.0).abs() < 1e-3);
    });
}

#[test]
fn a_walker_treads_no_coin_through_a_thin_floor() {
    on_both_backends(|rig| {
        rig.spawn(ParticleCollider::from(Plane3d::new(Vec3::Y, Vec2::splat(500.0))));
        let coin = |index: u32| {
            Point::new(0.04 * Vec3::new((index % 20) as f32 - 9.5, 1.25, (index / 20) as f32 - 9.5))
        };
        let coins = Effect::new(400).with(Collision::bounce(0.2).friction(0.8).radius(0.02));
        let swarm = rig.swarm_of(coins.with(GRAVITY), &(0..400).map(coin).collect::<Vec<_>>());
        rig.step(10);
        // The second sinks into the floor, and the third is put down on the coins.
        for (height, start) in [(0.9, -2.0), (0.8, -2.0), (0.85, 0.0)] {
            let body = ParticleCollider::from(Capsule3d::new(0.4, 1.0));
            let walker = rig.spawn((body, Transform::from_xyz(start, height, 0.0)));
            rig.run(0.7, 60, |rig, time| {
                rig.get_mut::<Transform>(walker).translation.x = start + 4.0 * time
            });
            assert!(rig.particles(swarm).iter().all(|one| one.position.y >= 0.0), "at {height}");
            rig.world().despawn(walker);
        }
    });
}

#[test]
fn turning_2d_colliders_are_searched_in_their_plane_at_any_scale() {
    // The GPU counts the searches that meet its bound on work.
    let mut rig = Rig::new(Device::Native);
    let mut random = fastrand::Rng::with_seed(1);
    let shape = ParticleCollider::from(Rectangle::new(1.0, 1.0));
    let place = |index: u32| 4.0 * UVec3::new(index % 110, index / 110, 0).as_vec3();
    let rocks: Vec<_> = (0..12_100)
        .map(|index| rig.spawn((shape.clone(), Transform::from_translation(place(index)))))
        .collect();
    let dust = [(); 20].map(|()| {
        Point::new(place(random.u32(..12_100)) + Vec3::new(2.0, 2.0, 0.0)).with_velocity(Vec3::X)
    });
    let swarm = rig.swarm_of(Effect::new(20).with(Planar).with(Collision::bounce(0.5)), &dust);
    for scale in [
        Vec3::ONE,
        Vec3::splat(0.9),
        Vec3::splat(1e-3),
        Vec3::new(-2.0, 0.5, 1.0),
        Vec3::new(1.0, 1.0, 0.1),
    ] {
        for &rock in &rocks {
            let mut transform = rig.get_mut::<Transform>(rock);
            transform.rotate_z(0.02);
            transform.scale = scale;
        }
        rig.step(1);
        assert_eq!(rig.stats(swarm).cut_short, 0, "at {scale}");
    }
    assert!(rig.particles(swarm).iter().all(|one| one.velocity == Vec3::X));
}

#[test]
fn balls_that_burst_from_one_point_spread_out() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(3_000).with(MutualCollision::new(0.05)));
        rig.world().trigger(Burst::new(swarm, 3_000));
        rig.step(3);
        let (stats, particles) = (rig.stats(swarm), rig.particles(swarm));
        assert_eq!((stats.alive, stats.crowded), (3_000, 0));
        for (index, one) in particles.iter().enumerate().step_by(30) {
            let is_deep_in = |other: &&ParticleState| other.position.distance(one.position) < 0.05;
            assert!(
                particles.iter().filter(is_deep_in).count() <= 2 && one.position.length() < 2.0,
                "{index}: {one:?}"
            );
        }
    });
}

#[test]
fn a_pile_rides_a_slow_platform() {
    on_both_backends(|rig| {
        let platform = rig.spawn(ParticleCollider::from(Cuboid::new(4.0, 0.2, 4.0)));
        // A pyramid of 30 balls.
        let layer = |level: u32| {
            let side = 4 - level;
            let place = move |index: u32| {
                UVec3::new(index % side, 0, index / side).as_vec3()
                    + level as f32 * Vec3::new(0.5, 0.71, 0.5)
            };
            (0..side * side).map(move |index| Point::new(0.1 * place(index) + Vec3::Y * 0.151))
        };
        let balls = Effect::new(30).with(GRAVITY).with(MutualCollision::new(0.05).friction(1.0));
        let swarm = rig.swarm_of(
            balls.with(Collision::bounce(0.0).friction(1.0)),
            &(0..4).flat_map(layer).collect::<Vec<_>>(),
        );
        rig.step(20);
        let (before, velocity) = (rig.particles(swarm), Vec3::new(0.1, -0.1, 0.0));
        rig.run(0.5, 60, |rig, time| {
            rig.get_mut::<Transform>(platform).translation = velocity * time
        });
        for (before, after) in before.iter().zip(rig.particles(swarm)) {
            assert!(
                (after.position - before.position).distance(0.5 * velocity) < 0.008,
                "{before:?} {after:?}"
            );
        }
    });
}

#[test]
fn hits_have_their_own_budget_of_events() {
    on_both_backends(|rig| {
        let hits = rig.record::<ParticleHit>();
        rig.spawn((ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)), Hits::with_events()));
        let dust = rig.swarm(Effect::new(5_000).with(ReportBirths));
        let shot = Point::new(Vec3::Y * 0.1).with_velocity(Vec3::Y * -10.0);
        rig.swarm_of(Effect::new(20).with(Collision::die()), &[shot; 20]);
        rig.world().trigger(Burst::new(dust, 5_000));
        rig.step(1);
        rig.frames(3);
        assert_eq!(hits().len(), 20);
    });
}

/// A camera that is the depth collider, and looks at the origin.
fn depth_rig(eye: Vec3) -> (Rig, Entity) {
    let (mut rig, camera) = lit_rig(Device::Native);
    let view = Transform::from_translation(eye).looking_at(Vec3::ZERO, Vec3::Y);
    rig.insert(camera, (DepthCollider::default(), Projection::default(), view));
    (rig, camera)
}

#[test]
fn rain_does_not_splash_on_the_ceiling_under_a_roof() {
    let (mut rig, camera) = depth_rig(Vec3::new(0.0, -4.0, 6.0));
    block(&mut rig, Vec3::new(4.0, 0.2, 4.0), Vec3::Y * 0.1, unlit(Color::WHITE));
    let rain = Effect::new(9).with(GRAVITY).with(Collision::stick().with_depth(0.4));
    let drop = |index: u32| {
        Point::new(Vec3::new(0.2 * index as f32 - 0.8, 1.0 + 0.02 * index as f32, 0.0))
            .with_velocity(Vec3::Y * -8.0)
    };
    let swarm = rig.swarm_of(rain, &(0..9).map(drop).collect::<Vec<_>>());
    rig.picture(camera);
    rig.step(15);
    let particles = rig.particles(swarm);
    assert!(particles.iter().all(|one| (0.05..0.4).contains(&one.position.y)), "{particles:?}");
}

#[test]
fn solid_debris_bounces_off_the_scene_and_not_off_itself_at_any_resolution() {
    let (mut rig, camera) = depth_rig(Vec3::new(0.0, 6.0, 8.0));
    block(&mut rig, Vec3::new(4.0, 1.0, 4.0), Vec3::Y * -0.5, unlit(Color::WHITE));
    let cube = ParticleMesh::new(rig.add(Cuboid::default()));
    let debris =
        Effect::new(1).with(cube).with(Size(0.5)).with(Blend::Opaque).with(Tint(LinearRgba::RED));
    let debris = debris.with(Collision::bounce(1.0).with_depth(0.5).radius(0.1));
    for resolution in [64, 40] {
        rig.frame();
        let view = rig.get::<RenderEntity>(camera).id();
        let render_world = rig.app.sub_app_mut(RenderApp).world_mut();
        render_world.entity_mut(view).insert(MainPassResolutionOverride(UVec2::splat(resolution)));
        let swarm = rig.swarm_of(
            debris.clone(),
            &[Point::new(Vec3::new(1.0, 1.1, 1.0)).with_velocity(Vec3::Y * -4.0)],
        );
        assert!(Picture::of(&mut rig, camera).pixels().any(|(_, light)| light == Vec3::X));
        rig.step(30);
        let particle = rig.particles(swarm)[0];
        assert!(
            particle.position.distance(Vec3::new(1.0, 1.1, 1.0)) < 0.05,
            "at {resolution}: {particle:?}"
        );
        rig.world().despawn(swarm);
    }
}
