//! Particles that are born in and on things that move fast, and have colliders of their own.

use std::time::Duration;

use bevy::prelude::*;
use bevy_motes::{ParticleState, prelude::*};

use crate::rig::{Device, Rig, on_both_backends};

/// It moves in `Update` or in `FixedUpdate`.
#[derive(Component)]
struct Driven<const IN_TICKS: bool> {
    velocity: Vec3,
    /// In radians a second, about Z.
    spin: f32,
}

fn drive<const IN_TICKS: bool>(
    time: Res<Time>,
    mut vehicles: Query<(&mut Transform, &Driven<IN_TICKS>)>,
) {
    for (mut transform, driven) in &mut vehicles {
        transform.translation += driven.velocity * time.delta_secs();
        transform.rotate_z(driven.spin * time.delta_secs());
    }
}

/// Spawns a vehicle, and lets it get under way.
pub fn vehicle(rig: &mut Rig, velocity: Vec3, fps: u32, in_ticks: bool) -> Entity {
    turning_vehicle(rig, velocity, 0.0, fps, in_ticks)
}

fn turning_vehicle(rig: &mut Rig, velocity: Vec3, spin: f32, fps: u32, in_ticks: bool) -> Entity {
    let vehicle = rig.spawn((Transform::default(), Visibility::default()));
    match in_ticks {
        true => rig.insert(vehicle, Driven::<true> { velocity, spin }),
        false => rig.insert(vehicle, Driven::<false> { velocity, spin }),
    }
    rig.set_frame_time(Duration::from_secs(1) / fps);
    rig.clock().resume();
    vehicle
}

pub fn add_driving(rig: &mut Rig) {
    rig.app.add_systems(Update, drive::<false>).add_systems(FixedUpdate, drive::<true>);
}

pub fn hull(rig: &mut Rig, vehicle: Entity, size: Vec3, place: Vec3) -> Entity {
    let shape = ParticleCollider::from(Cuboid::from_size(size));
    rig.spawn((shape, Hits::default(), Transform::from_translation(place), ChildOf(vehicle)))
}

pub fn idle_emitter(rig: &mut Rig, swarm: Entity, vehicle: Entity) -> Entity {
    let emitter = rig.spawn((Emitter::new(swarm), ChildOf(vehicle)));
    rig.get_mut::<Emitter>(emitter).active = false;
    emitter
}

/// Removes a vehicle and its particles, for the next case.
pub fn clear(rig: &mut Rig, vehicle: Entity, swarm: Entity) {
    rig.world().despawn(vehicle);
    rig.get_mut::<Swarm>(swarm).clear();
    rig.frame();
}

/// Stops the vehicle and the clock, and waits for the hits to come back.
pub fn stop(rig: &mut Rig, vehicle: Entity) {
    rig.clock().pause();
    rig.world().entity_mut(vehicle).remove::<(Driven<true>, Driven<false>)>();
    rig.frames(4);
}

#[test]
fn local_particles_touch_no_wall_of_the_cabin_of_a_fast_ship() {
    on_both_backends(|rig| {
        add_driving(rig);
        let embers = Effect::new(100).with(Space::Local).with(Collision::die());
        let embers = embers.with(Pulse::of(3)).with(Rate(200.0)).with(Launch::along(Dir3::Y, 1.0));
        for (fps, substeps, in_ticks) in
            [(20, 1, false), (61, 3, false), (144, 1, false), (144, 2, true), (30, 1, true)]
        {
            let swarm = rig.swarm(embers.clone().with(Substeps(substeps)));
            let ship = vehicle(rig, Vec3::X * 300.0, fps, in_ticks);
            let walls = [-1.0, 1.0].map(|x| hull(rig, ship, Vec3::new(0.2, 4.0, 4.0), Vec3::X * x));
            let pooled = idle_emitter(rig, swarm, ship);
            for frame in 0..18 {
                if [8, 10, 11, 13].contains(&frame) {
                    rig.get_mut::<Emitter>(pooled).restart();
                }
                if frame == 8 || frame == 9 || ((frame == 5 || frame == 6) && !in_ticks) {
                    rig.spawn((Emitter::new(swarm), ChildOf(ship)));
                }
                rig.frame();
            }
            stop(rig, ship);
            let (stats, hits) = (rig.stats(swarm), walls.map(|wall| rig.get::<Hits>(wall).total()));
            assert!(
                stats.alive > 6 && hits == [0; 2],
                "{hits:?} at {fps} fps, {in_ticks}: {stats:?}"
            );
            [ship, swarm].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
        }
    });
}

/// A gun that fires two bursts in each frame, and starts an emitter.
#[derive(Component)]
struct Gun {
    shots: Entity,
    left: u32,
}

const MUZZLE: Vec3 = Vec3::new(1.1, 0.0, 0.0);

fn fire(mut commands: Commands, mut guns: Query<(Entity, &Transform, &GlobalTransform, &mut Gun)>) {
    for (car, transform, a_frame_ago, mut gun) in guns.iter_mut().filter(|(.., gun)| gun.left > 0) {
        gun.left -= 1;
        for place in [transform.translation, a_frame_ago.translation()] {
            commands.trigger(Burst::new(gun.shots, 1).at(place + MUZZLE));
        }
        commands.spawn((
            Emitter::new(gun.shots),
            Transform::from_translation(MUZZLE),
            ChildOf(car),
        ));
    }
}

#[test]
fn shots_from_a_car_never_hit_that_car() {
    on_both_backends(|rig| {
        add_driving(rig);
        rig.app.add_systems(Update, fire.after(drive::<false>));
        for collision in [Collision::die(), Collision::bounce(0.5)] {
            let shot = Effect::new(100).with(Pulse::of(1)).with(Launch::velocity(Vec3::X * 100.0));
            let shots = rig.swarm(shot.with(collision.radius(0.01)));
            let cases = [(20, false), (61, false), (144, false), (144, true), (61, true)];
            for ((fps, in_ticks), speed) in
                cases.into_iter().flat_map(|own| [(own, 30.0), (own, -30.0)])
            {
                let car = vehicle(rig, Vec3::X * speed, fps, in_ticks);
                let body = hull(rig, car, Vec3::splat(2.0), Vec3::ZERO);
                rig.frames(6);
                rig.insert(car, Gun { shots, left: 4 });
                rig.frames(4 + fps / 24);
                stop(rig, car);
                let speeds: Vec<_> =
                    rig.particles(shots).iter().map(|shot| shot.velocity.x).collect();
                let hits = rig.get::<Hits>(body).total();
                assert_eq!(
                    (hits, speeds),
                    (0, vec![100.0; 12]),
                    "at {speed} and {fps} fps, {in_ticks}"
                );
                clear(rig, car, shots);
            }
        }
    });
}

#[test]
fn a_shot_that_is_fired_between_steps_is_as_old_as_the_time_since() {
    on_both_backends(|rig| {
        let shot = Effect::new(10).with(Launch::velocity(Vec3::X * 240.0)).with(Collision::die());
        let shots = rig.swarm(shot.with(Substeps(2)));
        rig.run(8.0 / 240.0, 240, |rig, time| {
            if time < 3.5 / 240.0 {
                rig.world().trigger(Burst::new(shots, 1));
            }
        });
        for (shot, frames) in rig.particles(shots).iter().zip([7.0, 6.0, 5.0]) {
            let found = Vec2::new(shot.position.x, shot.age * 240.0);
            assert!(found.abs_diff_eq(Vec2::splat(frames), 1e-3), "{shot:?}");
        }
        assert_eq!(rig.stats(shots).alive, 3);
    });
}

#[test]
fn streams_sub_emitters_and_local_bursts_leave_a_car_without_hitting_it() {
    on_both_backends(|rig| {
        add_driving(rig);
        rig.app.add_systems(Update, fire.after(drive::<false>));
        let shot = Effect::new(200).with(Launch::velocity(Vec3::X * 100.0));
        let shot = shot.with(Collision::die().radius(0.01));
        let sparks = SubEmitter::on_birth(rig.effect(shot.clone()), 1);
        let effects = [
            ("stream", shot.clone().with(Rate(600.0))),
            ("sub-emitter", Effect::new(200).with(sparks)),
            ("local burst", shot.with(Space::Local)),
        ];
        for (name, effect) in effects {
            let shots = rig.swarm(effect);
            for (fps, in_ticks, speed) in
                [(31, false, -30.0), (144, false, 30.0), (61, true, -30.0), (144, true, -30.0)]
            {
                let car = vehicle(rig, Vec3::X * speed, fps, in_ticks);
                let body = hull(rig, car, Vec3::splat(2.0), Vec3::ZERO);
                let pooled = rig.spawn((
                    Emitter::new(shots),
                    Transform::from_translation(MUZZLE),
                    ChildOf(car),
                ));
                rig.insert(car, Gun { shots, left: 0 });
                for frame in 0..18 {
                    rig.get_mut::<Emitter>(pooled).active = (5..8).contains(&frame) || frame == 10;
                    rig.get_mut::<Gun>(car).left = u32::from(frame == 6 || frame == 11);
                    rig.frame();
                }
                stop(rig, car);
                assert_eq!(
                    rig.get::<Hits>(body).total(),
                    0,
                    "{name} at {speed} and {fps} fps, {in_ticks}"
                );
                clear(rig, car, shots);
            }
            assert!(rig.stats(shots).spawned >= 16, "{name}");
        }
    });
}

#[test]
fn emitters_start_and_stop_just_clear_of_a_hull_that_drives_or_turns() {
    // Both backends are given the same births, and the other tests here hold them together.
    let rig = &mut Rig::new(Device::WebGl2);
    add_driving(rig);
    let shot = Effect::new(1000).with(Launch::velocity(Vec3::X * 40.0)).with(Pulse::of(1));
    let shot = shot.with(Collision::die().radius(0.01)).with(Rate(600.0));
    let muzzle = Transform::from_xyz(1.05, 0.8, 0.0);
    for space in [Space::World, Space::Local] {
        let shots = rig.swarm(shot.clone().with(space));
        let cases = [(30, true), (60, true), (144, true), (144, false)];
        for ((fps, in_ticks), (speed, spin)) in
            cases.into_iter().flat_map(|own| [(own, (-30.0, 0.0)), (own, (0.0, 10.0))])
        {
            let tank = turning_vehicle(rig, Vec3::X * speed, spin, fps, in_ticks);
            let body = hull(rig, tank, Vec3::splat(2.0), Vec3::ZERO);
            let pooled = idle_emitter(rig, shots, tank);
            rig.insert(pooled, muzzle);
            rig.frames(8);
            for frames in [1, 4, 3] {
                let new = rig.spawn((Emitter::new(shots), muzzle, ChildOf(tank)));
                rig.get_mut::<Emitter>(pooled).restart();
                rig.frames(frames);
                rig.get_mut::<Emitter>(pooled).active = false;
                rig.world().despawn(new);
                rig.frames(3);
            }
            stop(rig, tank);
            let (alive, hits) = (rig.stats(shots).alive, rig.get::<Hits>(body).total());
            let expected = 2.0 * (3.0 + 600.0 * 8.0 / fps as f32);
            assert!(
                hits == 0 && (alive as f32 - expected).abs() <= 6.0,
                "{hits} hits, {alive} of {expected} in {space:?} at {speed}, {spin}, {fps} fps, {in_ticks}"
            );
            clear(rig, tank, shots);
        }
    }
}

#[test]
fn a_flash_that_lives_for_a_frame_and_the_pellets_of_a_stream_leave_a_car() {
    on_both_backends(|rig| {
        add_driving(rig);
        let shot = Effect::new(1000).with(Launch::velocity(Vec3::X * 40.0));
        let shot = shot.with(Collision::die().radius(0.01));
        let pellets = SubEmitter::on_birth(rig.effect(shot.clone()), 1);
        let effects = [
            (1, shot.with(Space::Local).with(Rate(600.0))),
            (4, Effect::new(1000).with(Rate(600.0)).with(pellets)),
        ];
        for (frames, effect) in effects {
            let shots = rig.swarm(effect);
            for (fps, in_ticks, speed) in [(61, false, 30.0), (31, true, -30.0), (61, true, 30.0)] {
                let car = vehicle(rig, Vec3::X * speed, fps, in_ticks);
                let body = hull(rig, car, Vec3::splat(2.0), Vec3::ZERO);
                rig.frames(8);
                let muzzle = Transform::from_xyz(1.05, 0.8, 0.0);
                let gun = rig.spawn((Emitter::new(shots), muzzle, ChildOf(car)));
                rig.frames(frames);
                rig.world().despawn(gun);
                rig.frames(3);
                stop(rig, car);
                let hits = rig.get::<Hits>(body).total();
                assert!(rig.stats(shots).alive >= 9 * frames && hits == 0, "{hits} at {fps} fps");
                clear(rig, car, shots);
            }
        }
    });
}

#[test]
fn an_emitter_that_moves_on_a_vehicle_hands_on_its_own_velocity() {
    let rig = &mut Rig::new(Device::WebGl2);
    add_driving(rig);
    let shell = Effect::new(10).with(Pulse::of(1)).with(Collision::bounce(0.5));
    let shells = rig.swarm(shell.with(Launch::velocity(Vec3::ZERO).inherit(1.0)));
    for (fps, in_ticks) in [(30, false), (144, false), (60, true)] {
        let train = vehicle(rig, Vec3::Z * 5.0, fps, in_ticks);
        hull(rig, train, Vec3::ONE, Vec3::Y * 50.0);
        let runner = vehicle(rig, Vec3::X * 30.0, fps, in_ticks);
        rig.insert(runner, ChildOf(train));
        let pooled = idle_emitter(rig, shells, runner);
        rig.frames(8);
        rig.get_mut::<Emitter>(pooled).restart();
        rig.spawn((Emitter::new(shells), ChildOf(runner)));
        rig.frames(6);
        stop(rig, train);
        let is_right =
            |shell: &&ParticleState| shell.velocity.distance(Vec3::new(30.0, 0.0, 5.0)) < 0.1;
        let found = rig.particles(shells);
        assert_eq!(found.iter().filter(is_right).count(), 2, "{found:?} at {fps} fps");
        clear(rig, train, shells);
    }
}

#[test]
fn a_shot_from_a_muzzle_that_is_poked_into_a_runner_hits() {
    on_both_backends(|rig| {
        add_driving(rig);
        let shot = Effect::new(10).with(Launch::velocity(Vec3::X * 100.0)).with(Collision::die());
        let shots = rig.swarm(shot);
        for speed in [-8.0, 8.0] {
            let runner = vehicle(rig, Vec3::X * speed, 61, false);
            let body = hull(rig, runner, Vec3::ONE, Vec3::ZERO);
            rig.frames(3);
            let muzzle = rig.get::<Transform>(runner).translation + Vec3::X * (speed / 61.0 - 0.4);
            rig.world().trigger(Burst::new(shots, 1).at(muzzle));
            rig.frames(3);
            stop(rig, runner);
            assert_eq!(rig.get::<Hits>(body).total(), 1, "at {speed}");
            rig.world().despawn(runner);
        }
    });
}

#[test]
fn sparks_behind_a_blade_that_turns_in_fixed_update_are_not_hit() {
    on_both_backends(|rig| {
        let turn = |time: Res<Time>, mut blade: Single<&mut Transform, With<Hits>>| {
            blade.rotate_z(15.0 * time.delta_secs());
        };
        let throw = |mut commands: Commands, blade: Single<(&Transform, &mut Gun)>| {
            let (transform, mut gun) = blade.into_inner();
            if gun.left > 0 {
                gun.left -= 1;
                let place = transform.transform_point(Vec3::new(1.5, -0.1, 0.0));
                commands.trigger(Burst::new(gun.shots, 1).at(place));
            }
        };
        rig.app.add_systems(FixedUpdate, turn).add_systems(Update, throw);
        let spark = Effect::new(10).with(Lifetime::seconds(0.08));
        let shots = rig.swarm(spark.with(Collision::bounce(0.5).radius(0.01)));
        let shape = ParticleCollider::from(Cuboid::new(4.0, 0.1, 1.0));
        let blade = rig.spawn((shape, Hits::default(), Gun { shots, left: 0 }));
        rig.run(0.1, 60, |_, _| {});
        rig.get_mut::<Gun>(blade).left = 6;
        rig.run(0.2, 60, |_, _| {});
        assert_eq!((rig.stats(shots).spawned, rig.get::<Hits>(blade).total()), (6, 0));
    });
}
