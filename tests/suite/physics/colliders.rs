//! Which of Avian's colliders stop particles, as they come, change and go.

use avian3d::prelude::{
    Collider, ColliderDisabled, CollisionLayers, LinearVelocity, RigidBody, Sensor,
    TransformInterpolation,
};
use bevy_motes::{CoupledTo, NoParticleCollider, NoParticlePush};

use super::*;

/// The height at which a particle on some layers stops when it is dropped through the origin.
fn landing(rig: &mut Rig, layers: Layers) -> Option<f32> {
    play(rig, 0.05, 60, |_, _| {});
    let point = Point::new(Vec3::Y * 9.0).with_velocity(Vec3::Y * -1_000.0);
    let swarm = rig.swarm_of(Effect::new(1).with(Collision::stick()).with(layers), &[point]);
    rig.step(1);
    let height = rig.particles(swarm)[0].position.y;
    despawn(rig, [swarm]);
    (height > -5.0).then_some((height * 100.0).round() / 100.0)
}

#[test]
fn particles_follow_a_child_collider_through_its_changes() {
    let rig = &mut rig_3d(Device::WebGl2);
    let body = rig.spawn((
        RigidBody::Kinematic,
        Transform::from_xyz(0.0, 1.0, 0.0).with_scale(Vec3::splat(2.0)),
    ));
    let part =
        rig.spawn((Collider::sphere(0.5), Transform::from_xyz(0.0, 1.0, 0.0), ChildOf(body)));
    let height = |rig: &mut Rig| landing(rig, Layers::DEFAULT);
    assert_eq!(height(rig), Some(4.0));
    rig.get_mut::<Transform>(body).scale = Vec3::ONE;
    assert_eq!(height(rig), Some(2.5));
    rig.insert(part, Collider::cuboid(1.0, 2.0, 1.0));
    assert_eq!(height(rig), Some(3.0));

    fn toggle<C: Component>(rig: &mut Rig, entity: Entity, marker: C) -> [Option<f32>; 2] {
        rig.insert(entity, marker);
        let with = landing(rig, Layers::DEFAULT);
        rig.world().entity_mut(entity).remove::<C>();
        [with, landing(rig, Layers::DEFAULT)]
    }
    assert_eq!(toggle(rig, part, Sensor), [None, Some(3.0)]);
    assert_eq!(toggle(rig, part, ColliderDisabled), [None, Some(3.0)]);
    assert_eq!(toggle(rig, part, NoParticleCollider), [None, Some(3.0)]);
    assert_eq!(toggle(rig, body, NoParticleCollider), [None, Some(3.0)]);
    assert_eq!(toggle(rig, part, ParticleCollider::from(Sphere::new(3.0))), [Some(5.0), Some(3.0)]);

    rig.insert(part, CollisionLayers::from_bits(0b110, 0));
    assert_eq!([Layers::DEFAULT, Layers(4)].map(|layers| landing(rig, layers)), [None, Some(3.0)]);
    rig.world().entity_mut(part).remove::<Collider>();
    assert_eq!(landing(rig, Layers::ALL), None);
}

#[test]
fn a_particle_collider_of_the_users_own_is_never_touched() {
    let rig = &mut rig_3d(Device::WebGl2);
    let own = ParticleCollider::from(Sphere::new(2.0));
    let body = rig.spawn((RigidBody::Dynamic, Collider::sphere(1.0), own.clone()));
    let changes: [fn(&mut EntityWorldMut); 4] = [
        |body| _ = body.insert(Collider::sphere(0.5)),
        |body| _ = body.insert((NoParticleCollider, CollisionLayers::NONE)),
        |body| _ = body.insert(Sensor),
        |body| _ = body.remove::<Collider>(),
    ];
    for (change, is_pushed) in changes.into_iter().zip([true, true, false, false]) {
        change(&mut rig.world().entity_mut(body));
        rig.frames(2);
        assert_eq!(
            (rig.get::<ParticleCollider>(body), has::<CoupledTo>(rig, body)),
            (&own, is_pushed)
        );
    }
}

#[test]
fn only_dynamic_bodies_are_coupled_and_what_does_not_change_is_left_alone() {
    let rig = &mut rig_3d(Device::WebGl2);
    let body = rig.spawn((RigidBody::Static, Transform::default()));
    let part =
        rig.spawn((Collider::sphere(1.0), Transform::from_xyz(1.0, 0.0, 0.0), ChildOf(body)));
    play(rig, 0.1, 60, |_, _| {});
    let last_change = |rig: &mut Rig| {
        rig.world().entity(part).get_ref::<ParticleCollider>().unwrap().last_changed()
    };
    let first_change = last_change(rig);
    assert!(!has::<ContactForce>(rig, part));
    rig.insert(body, RigidBody::Dynamic);
    play(rig, 0.2, 60, |_, _| {});
    assert_eq!(rig.get::<CoupledTo>(part), &CoupledTo(body));
    rig.insert(body, NoParticlePush);
    rig.frame();
    assert_eq!((has::<CoupledTo>(rig, part), last_change(rig)), (false, first_change));
}

#[test]
fn equal_meshes_share_their_data_at_any_scale() {
    let rig = &mut rig_3d(Device::Native);
    let terrain = || {
        Collider::heightfield(vec![(0..40).map(|at| (at as f32).sin()).collect(); 40], Vec3::ONE)
    };
    let mut bytes_with = |copies: u32| {
        for copy in 0..copies {
            rig.spawn((terrain(), Transform::from_scale(Vec3::splat(1.0 + copy as f32))));
        }
        let swarm =
            rig.swarm_of(Effect::new(1).with(Collision::die()), &[Point::new(Vec3::Y * 99.0)]);
        play(rig, 0.1, 60, |_, _| {});
        rig.settle_all();
        rig.step(1);
        let bytes = rig.storage_bytes();
        despawn(rig, [swarm]);
        bytes
    };
    let [none, one, many] = [0, 1, 20].map(&mut bytes_with);
    assert!(one - none > 50_000 && many - none < 3 * (one - none), "{none} {one} {many}");
}

#[test]
fn a_platform_carries_particles_without_a_jolt_whether_or_not_it_is_interpolated() {
    on_both(rig_3d, |rig| {
        for (fps, is_interpolated) in
            [(20, false), (20, true), (60, false), (60, true), (144, false), (144, true)]
        {
            let velocity = Vec3::new(1.0, 2.0, 0.0);
            let platform = rig.spawn((
                RigidBody::Kinematic,
                Collider::cuboid(9.0, 1.0, 9.0),
                LinearVelocity(velocity),
                Hits::default(),
            ));
            if is_interpolated {
                rig.insert(platform, TransformInterpolation);
            }
            let effect = Effect::new(1).with(Collision::bounce(0.3).friction(2.0).radius(0.1));
            let swarm = rig.swarm_of(effect.with(Gravity(FALL)), &[Point::new(Vec3::Y * 0.6)]);
            rig.insert(platform, ContactForce::default());
            play(rig, 0.7, fps, |_, _| {});
            let hits = rig.get::<Hits>(platform).total();
            play(rig, 0.5, fps, |rig, _| {
                let force = rig.get::<ContactForce>(platform).force();
                assert!(force.distance(FALL) < 0.5, "{force} at {fps}, {is_interpolated}");
            });
            assert_eq!(rig.get::<Hits>(platform).total(), hits);
            despawn(rig, [platform, swarm]);
        }
    });
}

#[test]
fn a_stuck_particle_follows_the_scale_of_a_body_and_a_scale_of_zero_lets_it_go() {
    use avian3d::prelude::{Collider, RigidBody};
    let rig = &mut rig_3d(Device::NoRenderer);
    let mesh = Collider::convex_hull(
        (0..8)
            .map(|own| IVec3::new(own & 1, own >> 1 & 1, own >> 2).as_vec3() * 2.0 - 1.0)
            .collect(),
    );
    for shape in [Collider::cuboid(2.0, 2.0, 2.0), mesh.unwrap()] {
        let (spot, scale) = (Vec3::new(0.3, 1.0, 0.1), Vec3::new(2.0, 0.5, 3.0));
        let body = rig.spawn((RigidBody::Kinematic, shape, Transform::default()));
        let dart = Effect::new(1).with(Gravity(FALL)).with(Collision::stick());
        let swarm = rig.swarm_of(dart, &[Point::new(spot + Vec3::Y * 0.2)]);
        play(rig, 0.4, 60, |_, _| {});
        rig.get_mut::<Transform>(body).scale = scale;
        play(rig, 0.2, 60, |_, _| {});
        let found = rig.particles(swarm)[0].position;
        assert!(found.distance(spot * scale) < 1e-3, "{found}");
        rig.get_mut::<Transform>(body).scale = Vec3::ZERO;
        play(rig, 0.8, 60, |_, _| {});
        assert!(rig.particles(swarm)[0].position.y < -1.0);
        despawn(rig, [body, swarm]);
    }
}
