//! Turned, mirrored, scaled, distant, hidden and pooled emitters.

use std::f32::consts::FRAC_PI_2;

use bevy::{ecs::entity_disabling::Disabled, prelude::*};
use bevy_motes::{ParticleState, prelude::*};

use crate::{
    picture::{PIXELS, Picture, SIDE, squares, texture},
    rig::{Device, Rig, on_both_backends},
};

/// Births at one place in the emitter's own space.
fn at_offset(rig: &mut Rig, offset: Vec3) -> Shape {
    Shape::points(rig.add([offset].into_iter().collect::<PointCloud>()))
}

#[track_caller]
fn assert_near(found: Vec3, expected: Vec3, slack: f32) {
    assert!(found.distance(expected) <= slack, "{found}, not {expected}");
}

#[test]
fn bodies_turn_with_their_emitter_or_burst_unless_aligned_to_the_world() {
    let quarter = Quat::from_rotation_z(FRAC_PI_2);
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let plain = squares(rig, 1.0).with(Pulse::of(1));
        // Each is 1 wide and 4 tall.
        let bodies = [
            plain.clone().with(ParticleMesh::new(rig.add(Cuboid::new(1.0, 4.0, 1.0)))),
            plain.clone().with(Billboard::flat(Dir3::Z).aspect(4.0)),
            plain.clone().with(Billboard::upright(Dir3::Y).aspect(4.0)),
            plain.with(Billboard::FACING.aspect(4.0)).with(Planar),
        ];
        for (index, body) in bodies.into_iter().enumerate() {
            eprintln!("body {index}");
            let mut check = |effect: Effect, is_turned: bool, play: &dyn Fn(&mut Rig, Entity)| {
                let swarm = rig.swarm(effect);
                rig.settle_all();
                play(rig, swarm);
                rig.step(1);
                let half = if is_turned { Vec2::new(2.0, 0.5) } else { Vec2::new(0.5, 2.0) };
                Picture::of(rig, camera).assert_extent((-half).into(), half.into());
                rig.world().despawn(swarm);
            };
            let turn_later = |rig: &mut Rig, swarm| {
                let emitter = rig.spawn((Emitter::new(swarm), ChildOf(swarm)));
                rig.step(1);
                rig.insert(emitter, Transform::from_rotation(quarter));
            };
            let burst =
                |rig: &mut Rig, swarm| rig.world().trigger(Burst::new(swarm, 1).along(Dir3::X));
            check(body.clone().with(Space::Local), true, &turn_later);
            check(body.clone(), false, &turn_later);
            check(body.clone(), true, &burst);
            check(body.with(Alignment::World), false, &burst);
        }
    });
}

#[test]
fn a_sprite_is_flipped_with_its_emitter() {
    on_both_backends(|rig| {
        let camera = rig.camera_2d(SIDE, PIXELS);
        let image = ParticleTexture::new(texture(rig, 2, &[LinearRgba::RED, LinearRgba::GREEN]));
        let sprite = Effect::new(1).with(image).with(Size(2.0)).with(Planar).with(Pulse::of(1));
        for (space, y) in [(Space::World, 2.0), (Space::Local, -2.0)] {
            let effect = rig.effect(sprite.clone().with(space));
            rig.spawn((
                Emitter::new(effect),
                Transform::from_xyz(0.0, y, 0.0).with_scale(Vec3::new(-1.0, 1.0, 1.0)),
            ));
            rig.settle_all();
            rig.step(1);
            let picture = Picture::of(rig, camera);
            picture.assert_at(0.5, y, [1.0, 0.0, 0.0]);
            picture.assert_at(-0.5, y, [0.0, 1.0, 0.0]);
        }
    });
}

#[test]
fn children_are_turned_and_scaled_as_their_parent_is() {
    on_both_backends(|rig| {
        let child = Effect::new(2).with(Launch::velocity(Vec3::Y)).with(at_offset(rig, Vec3::X));
        let child = SubEmitter::on_birth(rig.effect(child), 1);
        let swarm = rig.swarm(Effect::new(2).with(Pulse::of(1)).with(child));
        let turn = Quat::from_euler(EulerRot::YXZ, 0.4, 1.1, -0.7);
        rig.spawn((Emitter::new(swarm).with_scale(3.0), Transform::from_rotation(turn)));
        rig.world().trigger(Burst::new(swarm, 1).with_rotation(turn).with_scale(3.0));
        rig.step(1);
        let children = rig.get::<Children>(swarm)[0];
        let particles = rig.particles(children);
        assert_eq!(particles.len(), 2);
        for one in particles {
            assert_near(one.velocity, turn * Vec3::Y * 3.0, 1e-3);
            assert_near(one.position - one.velocity * one.age, turn * Vec3::X * 3.0, 1e-3);
        }
    });
}

#[test]
fn a_scaled_effect_is_the_plain_one_magnified() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let plain = Effect::new(40)
            .with(Pulse::of(40))
            .with(Shape::sphere(0.2))
            .with(Launch::any_direction(1.0..2.0));
        let plain = plain.with(Gravity(Vec3::Y * -3.0)).with(Drag(0.5));
        let forced = plain
            .clone()
            .with(Attractor::inverse_square(0.2).softening(0.3))
            .with(Vortex::new(Dir3::Y, 1.0));
        let forced =
            forced.with(Wind::new(Vec3::X)).with(CurlNoise::new(2.0, 0.5)).with(SpeedLimit(1.5));
        for effect in [plain, forced.clone(), forced.with(Space::Local)] {
            let effect = rig.effect(effect.with(Invisible));
            let swarms = [1.0, 4.0].map(|scale| {
                let swarm = rig.spawn(Swarm::new(effect.clone()).with_seed(0));
                rig.spawn(Emitter::new(swarm).with_scale(scale));
                swarm
            });
            rig.settle_all();
            rig.step(20);
            let [small, large] = swarms.map(|swarm| rig.particles(swarm));
            assert_eq!((small.len(), large.len()), (40, 40));
            small
                .iter()
                .zip(large)
                .for_each(|(one, other)| assert_near(other.position, 4.0 * one.position, 1e-3));
        }
        let square = squares(rig, 1.0);
        let swarm = rig.swarm(square);
        rig.world().trigger(Burst::new(swarm, 1).with_scale(4.0));
        rig.step(1);
        Picture::of(rig, camera).assert_extent([-2.0; 2], [2.0; 2]);
    });
}

#[test]
fn local_particles_follow_any_transform_there_and_back() {
    on_both_backends(|rig| {
        let offset = Vec3::new(2.0, 1.0, -0.5);
        let shape = at_offset(rig, offset);
        let swarm = rig.swarm(Effect::new(1).with(Space::Local).with(shape).with(Pulse::of(1)));
        let parent = rig.spawn((Transform::default(), Visibility::default()));
        let emitter = rig.spawn((Emitter::new(swarm), ChildOf(parent)));
        rig.step(1);
        let mut random = fastrand::Rng::with_seed(1);
        let mut vector = || Vec3::new(random.f32(), random.f32(), random.f32()) * 4.0 - 2.0;
        let mut any = || Transform {
            translation: vector(),
            rotation: Quat::from_scaled_axis(vector()),
            scale: vector(),
        };
        let scales = [
            Vec3::new(-1.0, 1.0, 1.0),
            Vec3::new(1.0, -1.0, 1.0),
            Vec3::splat(2.0),
            Vec3::ZERO,
            Vec3::ONE,
        ];
        let scaled = scales.map(|scale| [Transform::from_scale(scale), default()]);
        for [own, of_parent] in scaled.into_iter().chain((0..8).map(|_| [any(), any()])) {
            rig.insert(emitter, own);
            rig.insert(parent, of_parent);
            rig.step(1);
            assert_near(rig.particles(swarm)[0].position, of_parent * (own * offset), 1e-4);
        }
    });
}

#[test]
fn local_particles_do_not_drift_far_from_the_origin() {
    on_both_backends(|rig| {
        let shape = at_offset(rig, Vec3::X);
        let swarm = rig.swarm(Effect::new(1).with(Space::Local).with(shape).with(Pulse::of(1)));
        // A ship 10 km out, where an `f32` resolves a millimetre, turns by a degree a second.
        let pose = |time: f32| {
            Transform::from_translation(Vec3::splat(10_000.0) + Vec3::Z * time)
                .with_rotation(Quat::from_rotation_y(time.to_radians()))
        };
        let emitter = rig.spawn((Emitter::new(swarm), pose(0.0)));
        rig.run(4.0, 20, |rig, time| rig.insert(emitter, pose(time)));
        assert_near(rig.particles(swarm)[0].position, pose(4.0) * Vec3::X, 0.002);
    });
}

#[test]
fn local_particles_are_drawn_with_their_emitter_between_steps_and_hidden_with_it() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let glow = squares(rig, 1.0).with(Space::Local);
        let child = SubEmitter::on_birth(rig.effect(glow.clone()), 1);
        let flash = rig.effect(glow.with(Pulse::of(1)).with(child));
        let gun = rig.spawn((
            Transform::default(),
            Visibility::default(),
            children![Emitter::new(&flash)],
        ));
        rig.place(&flash, Vec3::Y * 3.0);
        rig.settle_all();
        rig.step(1);
        rig.insert(gun, Transform::from_xyz(2.0, -1.0, 0.0).with_scale(Vec3::splat(2.0)));
        Picture::of(rig, camera).assert_extent([-0.5, -2.0], [3.0, 3.5]);
        rig.insert(gun, Visibility::Hidden);
        Picture::of(rig, camera).assert_extent([-0.5, 2.5], [0.5, 3.5]);
        rig.insert(gun, Visibility::Inherited);
        Picture::of(rig, camera).assert_extent([-0.5, -2.0], [3.0, 3.5]);
    });
}

#[test]
fn a_pooled_emitter_starts_where_it_is_and_at_rest() {
    type Change = fn(&mut Rig, Entity);
    let ways: [(&str, Change, Change); _] = [
        ("restarted", |_, _| {}, |rig, own| rig.get_mut::<Emitter>(own).restart()),
        (
            "switched on",
            |rig, own| rig.get_mut::<Emitter>(own).active = false,
            |rig, own| rig.get_mut::<Emitter>(own).active = true,
        ),
        (
            "shown",
            |rig, own| rig.insert(own, Visibility::Hidden),
            |rig, own| rig.insert(own, Visibility::Inherited),
        ),
        (
            "enabled",
            |rig, own| rig.insert(own, Disabled),
            |rig, own| _ = rig.world().entity_mut(own).remove::<Disabled>(),
        ),
        ("teleported", |_, _| {}, |rig, own| rig.insert(own, Teleported)),
    ];
    on_both_backends(|rig| {
        let effect =
            Effect::new(1_000).with(Pulse::of(4)).with(Rate(240.0)).with(RateOverDistance(1.0));
        let swarm = rig.swarm(effect.with(Launch::velocity(Vec3::ZERO).inherit(1.0)));
        for (name, put_away, take_out) in ways {
            let emitter = rig.spawn(Emitter::new(swarm));
            rig.run(0.1, 60, |rig, time| {
                rig.get_mut::<Transform>(emitter).translation.x = 50.0 * time
            });
            put_away(rig, emitter);
            rig.run(if name == "teleported" { 0.0 } else { 0.05 }, 60, |_, _| {});
            rig.get_mut::<Swarm>(swarm).clear();
            rig.insert(emitter, Transform::from_xyz(0.0, 300.0, 0.0));
            take_out(rig, emitter);
            rig.run(0.05, 60, |_, _| {});
            let particles = rig.particles(swarm);
            let is_right =
                |one: &ParticleState| one.position == Vec3::Y * 300.0 && one.velocity == Vec3::ZERO;
            assert!(
                (12..=16).contains(&particles.len()) && particles.iter().all(is_right),
                "{name}: {particles:?}"
            );
            rig.world().despawn(emitter);
        }
    });
}

#[test]
fn the_first_pulse_of_a_moving_emitter_inherits_its_velocity() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(
            Effect::new(4).with(Pulse::of(4)).with(Launch::velocity(Vec3::ZERO).inherit(0.5)),
        );
        let emitter = rig.spawn(Emitter::new(swarm));
        rig.run(0.1, 60, |rig, time| rig.get_mut::<Transform>(emitter).translation.x = 8.0 * time);
        let particles = rig.particles(swarm);
        assert_eq!(particles.len(), 4);
        particles.iter().for_each(|one| assert_near(one.velocity, Vec3::X * 4.0, 1e-3));
    });
}

#[test]
fn an_arrow_keeps_its_heading_once_it_sticks_and_turns_with_its_target() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let arrow = ParticleMesh::new(rig.add(Cuboid::new(0.5, 3.0, 0.5))).along_velocity();
        let wall = ParticleCollider::from(InfinitePlane3d::new(Vec3::NEG_X));
        let wall = rig.spawn((wall, Transform::from_xyz(1.0, 0.0, 0.0)));
        let effect = Effect::new(1).with(arrow).with(Size(1.0)).with(Collision::stick());
        rig.swarm_of(effect, &[Point::new(Vec3::ZERO).with_velocity(Vec3::X * 6.0)]);
        Picture::of(rig, camera).assert_extent([-1.5, -0.25], [1.5, 0.25]);
        rig.step(15);
        Picture::of(rig, camera).assert_extent([-0.5, -0.25], [2.5, 0.25]);
        rig.get_mut::<Transform>(wall).rotate_z(FRAC_PI_2);
        rig.step(2);
        Picture::of(rig, camera).assert_extent([0.75, -1.5], [1.25, 1.5]);
    });
}

#[test]
fn a_flip_is_no_motion_of_what_is_at_an_offset() {
    let mut rig = Rig::new(Device::NoRenderer);
    let effect = Effect::new(1_000)
        .with(Rate(600.0))
        .with(RateOverDistance(10.0))
        .with(Collision::bounce(1.0));
    let swarm = rig.swarm_of(
        effect.with(Launch::velocity(Vec3::ZERO).inherit(1.0)),
        &[Point::new(Vec3::Y * 3.0)],
    );
    let shield = (ParticleCollider::from(Sphere::new(0.5)), Transform::from_xyz(5.0, 3.0, 0.0));
    let hero = rig.spawn((
        Transform::default(),
        Visibility::default(),
        children![(Emitter::new(swarm), Transform::from_xyz(1.0, 0.0, 0.0)), shield],
    ));
    let flips: [fn(&mut Transform); 2] =
        [|own| own.scale.x *= -1.0, |own| own.rotate_y(2.0 * FRAC_PI_2)];
    for (fps, flip) in [30, 144].into_iter().flat_map(|fps| flips.map(|flip| (fps, flip))) {
        rig.run(0.1, fps, |_, _| {});
        flip(&mut rig.get_mut::<Transform>(hero));
    }
    let particles = rig.particles(swarm);
    assert!(
        particles.len() > 200 && particles.iter().all(|one| one.velocity == Vec3::ZERO),
        "{particles:?}"
    );
    assert!(particles[1..].iter().all(|one| (one.position.x.abs() - 1.0).abs() < 1e-4));
}

#[test]
fn local_particles_are_not_carried_through_a_wall_unless_their_emitter_is_teleported() {
    on_both_backends(|rig| {
        let wall = (
            ParticleCollider::from(Cuboid::new(0.05, 4.0, 4.0)),
            Hits::default(),
            Transform::from_xyz(1.1, 0.0, 0.0),
        );
        let wall = rig.spawn(wall);
        let effect =
            Effect::new(1).with(Pulse::of(1)).with(Space::Local).with(Collision::bounce(0.0));
        let swarm = rig.swarm(effect);
        let emitter = rig.spawn(Emitter::new(swarm));
        rig.step(1);
        rig.run(0.2, 60, |rig, time| rig.get_mut::<Transform>(emitter).translation.x = 15.0 * time);
        assert_near(rig.particles(swarm)[0].position, Vec3::X * 1.075, 0.01);
        assert_eq!(rig.get::<Hits>(wall).total(), 1);
        rig.insert(emitter, (Transform::from_xyz(13.0, 0.0, 0.0), Teleported));
        rig.step(1);
        assert!(rig.particles(swarm)[0].position.x > 10.0);
    });
}
