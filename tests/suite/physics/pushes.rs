//! What lone particles do to bodies.

use avian3d::prelude::{
    AngularVelocity, Collider, ComputedAngularInertia, ComputedCenterOfMass, ComputedMass,
    LinearVelocity, Physics, PhysicsTime, RigidBody, Rotation, Sleeping,
};
use bevy_motes::BodyCoupling;

use super::*;

/// Fires one particle of some mass along X, which dies where it hits.
fn fire(rig: &mut Rig, from: Vec3, speed: f32, mass: f32) -> Entity {
    let point = Point::new(from).with_velocity(Vec3::X * speed).with_mass(mass);
    rig.swarm_of(Effect::new(1).with(Collision::die()), &[point])
}

#[test]
fn a_shot_gives_a_body_its_momentum_and_its_angular_momentum() {
    on_both(rig_3d, |rig| {
        rig.world().insert_resource(avian3d::prelude::Gravity::ZERO);
        for (fps, origin) in
            [(20, Vec3::ZERO), (60, Vec3::new(0.0, 0.0, 4_096.0)), (144, Vec3::ZERO)]
        {
            let body = rig.spawn((RigidBody::Dynamic, Transform::from_translation(origin)));
            for (height, size) in [(0.0, 2.0), (1.5, 1.0)] {
                rig.spawn((
                    Collider::cuboid(size, size, size),
                    Transform::from_xyz(0.0, height, 0.0),
                    ChildOf(body),
                ));
            }
            // It has fallen asleep by the time that the shot comes.
            play(rig, 0.8, 20, |_, _| {});
            assert!(has::<Sleeping>(rig, body));
            let (start, momentum) = (Vec3::new(-1.0, 1.75, 0.25), Vec3::X * 0.5);
            let swarm = fire(rig, origin + start, 50.0, 0.01);
            play(rig, 0.3, fps, |_, _| {});
            let inertia = rig
                .get::<ComputedAngularInertia>(body)
                .rotated(rig.get::<Rotation>(body).0)
                .value();
            let found = rig.get::<LinearVelocity>(body).0 * rig.get::<ComputedMass>(body).value();
            assert!(found.distance(momentum) < 1e-4, "{found} at {fps}");
            let (found, lever) = (
                inertia * rig.get::<AngularVelocity>(body).0,
                start - rig.get::<ComputedCenterOfMass>(body).0,
            );
            assert!(found.distance(lever.cross(momentum)) < 5e-3, "{found} at {fps}");
            play(rig, 3.5, 20, |_, _| {});
            assert!(!has::<BodyCoupling>(rig, body));
            despawn(rig, [body, swarm]);
        }
    });
}

#[test]
fn a_shot_turns_a_body_in_the_plane() {
    use avian2d::prelude::*;
    on_both(rig_2d, |rig| {
        rig.world().insert_resource(Gravity::ZERO);
        let body = rig.spawn((
            RigidBody::Dynamic,
            Collider::rectangle(2.0, 2.0),
            Transform::from_xyz(0.0, 0.0, 7.0),
        ));
        fire(rig, Vec3::new(-2.0, 0.5, 0.0), 40.0, 0.1);
        play(rig, 0.3, 60, |_, _| {});
        let (velocity, spin) =
            (rig.get::<LinearVelocity>(body).0, rig.get::<AngularVelocity>(body).0);
        // The square has a mass of 4, and an inertia of 8/3.
        assert!(
            velocity.distance(Vec2::X) < 1e-4 && (spin + 0.75).abs() < 1e-4,
            "{velocity} {spin}"
        );
    });
}

#[test]
fn a_jet_of_heavy_particles_drives_a_light_body_no_faster_than_a_bounce_could() {
    on_both(rig_3d, |rig| {
        rig.world().insert_resource(avian3d::prelude::Gravity::ZERO);
        for (fps, collision) in
            [(20, Collision::bounce(0.5)), (60, Collision::stick()), (144, Collision::die())]
        {
            let body = rig.spawn((RigidBody::Dynamic, Collider::sphere(0.2)));
            let jet = rig.effect(
                Effect::new(400)
                    .with(Rate(200.0))
                    .with(Launch::along(Dir3::X, 3.0))
                    .with(collision),
            );
            let emitter = rig.place(&jet, Vec3::NEG_X * 0.4);
            rig.settle_all();
            play(rig, 1.0, fps, |rig, _| {
                let speed = rig.get::<LinearVelocity>(body).x;
                assert!((0.0..6.0).contains(&speed), "{speed} at {fps}");
            });
            assert!(rig.get::<LinearVelocity>(body).x > 2.0);
            let swarm = rig.swarm_fed_by(emitter);
            despawn(rig, [body, emitter, swarm]);
        }
    });
}

#[test]
fn a_body_sleeps_through_a_drizzle_and_under_a_load_but_not_through_a_blow() {
    let rig = &mut rig_3d(Device::WebGl2);
    rig.spawn((RigidBody::Static, Collider::half_space(Vec3::Y)));
    let body = rig.spawn((
        RigidBody::Dynamic,
        Collider::cuboid(1.0, 1.0, 1.0),
        Transform::from_xyz(0.0, 0.5, 0.0),
    ));
    let drizzle = Effect::new(99)
        .with(Rate(50.0))
        .with(Mass(1e-5))
        .with(Collision::die())
        .with(Gravity(FALL));
    let drizzle = rig.effect(drizzle);
    rig.place(&drizzle, Vec3::Y * 2.0);
    let stone = Effect::new(1).with(Collision::bounce(0.0).friction(1.0)).with(Gravity(FALL));
    rig.swarm_of(stone, &[Point::new(Vec3::Y * 1.01).with_mass(0.3)]);
    play(rig, 1.5, 60, |_, _| {});
    play(rig, 1.0, 60, |rig, _| {
        assert!(has::<Sleeping>(rig, body) && has::<BodyCoupling>(rig, body))
    });
    fire(rig, Vec3::new(-1.0, 0.3, 0.0), 100.0, 0.03);
    play(rig, 0.5, 60, |_, _| {});
    assert!(rig.get::<Transform>(body).translation.x > 0.3);
}

#[test]
fn what_hits_a_body_while_physics_is_paused_does_not_pile_up() {
    let rig = &mut rig_3d(Device::WebGl2);
    rig.world().insert_resource(avian3d::prelude::Gravity::ZERO);
    let body = rig.spawn((RigidBody::Dynamic, Collider::cuboid(1.0, 1.0, 1.0)));
    // It would accelerate the body by 1.
    let jet = Effect::new(99).with(Rate(100.0)).with(Mass(1e-3)).with(Launch::along(Dir3::X, 10.0));
    let jet = rig.effect(jet.with(Collision::die()));
    rig.place(&jet, Vec3::NEG_X);
    rig.settle_all();
    rig.world().resource_mut::<Time<Physics>>().pause();
    play(rig, 3.0, 60, |_, _| {});
    rig.world().resource_mut::<Time<Physics>>().unpause();
    play(rig, 0.5, 60, |_, _| {});
    let speed = rig.get::<LinearVelocity>(body).x;
    assert!((speed - 0.5).abs() < 0.05, "{speed}");
}
