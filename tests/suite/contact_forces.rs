//! The force and the torque that particles put on colliders.

use std::time::Duration;

use bevy::{camera::RenderTarget, math::DVec3, prelude::*};
use bevy_motes::{SwarmLoad, prelude::*};

use crate::rig::{Rig, everywhere, on_both_backends};

const FALL: Vec3 = Vec3::new(0.0, -9.8, 0.0);

fn ground(rig: &mut Rig, transform: Transform) -> Entity {
    let plane = ParticleCollider::from(InfinitePlane3d::new(Vec3::Y));
    rig.spawn((plane, transform, ContactForce::default()))
}

fn force_on(rig: &mut Rig, collider: Entity) -> ContactForce {
    rig.frames(3);
    rig.get::<ContactForce>(collider).clone()
}

fn despawn(rig: &mut Rig, entities: impl IntoIterator<Item = Entity>) {
    entities.into_iter().for_each(|entity| _ = rig.world().despawn(entity));
}

#[track_caller]
fn assert_near(found: impl Into<DVec3>, expected: impl Into<DVec3>, share: f64) {
    let (found, expected) = (found.into(), expected.into());
    assert!(found.distance(expected) <= share * expected.length(), "{found}, not {expected}");
}

/// Points on a lattice, whose first cell has a corner at the origin.
pub fn block(cells: UVec3, spacing: f32) -> Vec<Point> {
    let mut random = fastrand::Rng::with_seed(1);
    let point = |index: u32| {
        let cell =
            UVec3::new(index % cells.x, index / cells.x % cells.y, index / cells.x / cells.y);
        let jitter = 0.02 * Vec3::new(random.f32(), random.f32(), random.f32());
        Point::new((cell.as_vec3() + 0.5 + jitter) * spacing)
    };
    (0..cells.element_product()).map(point).collect()
}

/// A floor and four walls around a box that has a corner at the origin. The floor is first.
pub fn tank(rig: &mut Rig, size: Vec3) -> [Entity; 5] {
    [Vec3::Y, Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z].map(|normal| {
        let place = Transform::from_translation(-normal.min(Vec3::ZERO) * size);
        rig.spawn((
            ParticleCollider::from(InfinitePlane3d::new(normal)),
            place,
            ContactForce::default(),
        ))
    })
}

#[test]
fn colliders_get_all_the_momentum_that_particles_lose() {
    everywhere(|rig| {
        let mut random = fastrand::Rng::with_seed(3);
        let mut vector = || Vec3::from([(); 3].map(|()| 2.0 * random.f32() - 1.0));
        let responses = [
            Collision::bounce(0.6).friction(0.3),
            Collision::bounce(0.0).friction(0.1),
            Collision::stick(),
        ];
        for (collision, substeps) in responses.into_iter().zip([1, 3, 2]) {
            let floor = ground(rig, Transform::from_xyz(3.0, 0.0, 1.0));
            let rock =
                Transform::from_xyz(0.2, 0.1, 0.0).with_rotation(Quat::from_scaled_axis(vector()));
            let rock = rig.spawn((
                ParticleCollider::from(Cuboid::from_length(0.7)),
                rock,
                ContactForce::default(),
            ));
            let points = [(); 200].map(|()| {
                Point::new(0.5 * vector() + 1.4 * Vec3::Y)
                    .with_velocity(vector())
                    .with_mass(1.5 + vector().x)
            });
            let effect = Effect::new(200).with(collision.radius(0.02)).with(Gravity(FALL));
            let swarm = rig.swarm_of(effect.with(Substeps(substeps)), &points);
            rig.run(1.0, 20, |_, _| {});
            let lost = points.iter().zip(rig.particles(swarm)).map(|(start, end)| {
                (start.mass * (start.velocity + FALL - end.velocity)).as_dvec3()
            });
            let lost: DVec3 = lost.sum();
            let [on_floor, on_rock] = [floor, rock].map(|own| force_on(rig, own).total_impulse());
            assert!(on_floor.y < -100.0 && on_rock.y < -100.0, "{on_floor} {on_rock}");
            assert_near(on_floor + on_rock, lost, 1e-4);
            despawn(rig, [floor, rock, swarm]);
        }
    });
}

#[test]
fn torque_is_about_the_colliders_origin_however_far_that_is() {
    on_both_backends(|rig| {
        // The last masses are those of dust, and of a drop in a world of pixels.
        for (origin, mass) in [
            (Vec3::ZERO, 2.0),
            (Vec3::new(65_536.0, 0.0, -32_768.0), 2.0),
            (Vec3::ZERO, 1e-8),
            (Vec3::ZERO, 1e10),
        ] {
            let floor = ground(rig, Transform::from_translation(origin));
            let (lever, velocity) = (Vec3::new(1.5, 0.25, -0.75), Vec3::NEG_Y * 4.0);
            let point = Point::new(origin + lever).with_velocity(velocity).with_mass(mass);
            let effect =
                Effect::new(1).with(Collision::bounce(0.0).radius(0.1)).with(Gravity(FALL));
            let swarm = rig.swarm_of(effect, &[point]);
            rig.step(12);
            let (found, impulse) = (force_on(rig, floor), mass * (velocity + 0.2 * FALL));
            assert_near(found.total_impulse(), impulse, 1e-4);
            assert_near(
                found.total_angular_impulse(),
                lever.as_dvec3().cross(impulse.into()),
                1e-4,
            );
            assert_near(found.force(), mass * FALL, 1e-4);
            assert_near(found.torque(), lever.as_dvec3().cross((mass * FALL).into()), 1e-4);
            despawn(rig, [swarm]);
            rig.step(1);
            assert_eq!(force_on(rig, floor).force(), Vec3::ZERO);
            despawn(rig, [floor]);
        }
    });
}

#[test]
fn a_sliding_particle_drags_its_slope_and_makes_no_hits() {
    on_both_backends(|rig| {
        let tilt = Quat::from_rotation_z(0.5);
        let slope = ground(rig, Transform::from_rotation(tilt));
        rig.insert(slope, Hits::default());
        let effect = Effect::new(1).with(Collision::bounce(0.0).friction(0.2).radius(0.1));
        rig.swarm_of(
            effect.with(Gravity(FALL)),
            &[Point::new(tilt * Vec3::Y * 0.1).with_mass(3.0)],
        );
        rig.step(10);
        let pressing = 3.0 * 9.8 * 0.5_f32.cos();
        assert_near(
            force_on(rig, slope).force(),
            tilt * Vec3::new(-0.2, -1.0, 0.0) * pressing,
            1e-3,
        );
        assert_eq!(rig.get::<Hits>(slope), &Hits::default());
    });
}

#[test]
fn stuck_particles_hang_from_a_ceiling_and_resist_its_acceleration() {
    on_both_backends(|rig| {
        let ceiling = ParticleCollider::from(InfinitePlane3d::new(Vec3::NEG_Y));
        let ceiling = rig.spawn((ceiling, ContactForce::default()));
        let dart =
            Point::new(Vec3::new(2.0, -0.1, 0.0)).with_velocity(Vec3::Y * 9.0).with_mass(0.5);
        rig.swarm_of(Effect::new(1).with(Collision::stick()).with(Gravity(FALL)), &[dart]);
        rig.step(3);
        assert_near(force_on(rig, ceiling).force(), 0.5 * FALL, 1e-4);
        rig.run(0.25, 60, |rig, time| {
            rig.get_mut::<Transform>(ceiling).translation.y = 2.0 * time * time
        });
        let (found, expected) = (force_on(rig, ceiling), 0.5 * (FALL - 4.0 * Vec3::Y));
        assert_near(found.force(), expected, 2e-3);
        assert_near(found.torque(), (2.0 * Vec3::X).cross(expected), 2e-3);
    });
}

#[test]
fn a_particle_that_is_jammed_between_two_walls_weighs_on_them() {
    on_both_backends(|rig| {
        let walls = tank(rig, Vec3::new(0.1, 0.0, 1.0));
        let effect = Effect::new(1).with(Collision::bounce(0.0).radius(0.1)).with(Gravity(FALL));
        let swarm = rig.swarm_of(effect, &[Point::new(Vec3::new(0.05, 9.0, 0.5))]);
        rig.step(30);
        let lost = 0.5 * FALL - rig.particles(swarm)[0].velocity;
        let given: DVec3 = walls.map(|wall| force_on(rig, wall).total_impulse()).iter().sum();
        assert!(given.distance(lost.into()) < 1e-3, "{given}, not {lost}");
    });
}

#[test]
fn a_weight_is_steady_at_any_frame_rate_speed_and_throttling() {
    on_both_backends(|rig| {
        let floor = ground(rig, default());
        let effect = Effect::new(8).with(Collision::bounce(0.0).radius(0.05)).with(Gravity(FALL));
        let points = block(UVec3::new(4, 1, 2), 0.1);
        // Each backend's feedback arrives on its own.
        rig.swarm_of(effect.clone().with(Backend::Cpu), &points);
        let throttled = rig.swarm_of(effect.with(TimeBudget(Duration::from_nanos(1))), &points);
        rig.run(0.3, 60, |_, _| {});
        for is_throttled in [false, true] {
            // Slow frames count as over the budget on a device that has no timers.
            while is_throttled && rig.get::<SwarmLoad>(throttled).step_every < 8 {
                rig.run(0.5, 20, |_, _| {});
            }
            for (fps, speed) in [(20, 1.0), (144, 1.0), (60, 0.25)]
                .into_iter()
                .take(if is_throttled { 1 } else { 3 })
            {
                rig.set_game_speed(speed);
                rig.run(0.4, fps, |_, _| {});
                rig.run(0.3, fps, |rig, _| {
                    if is_throttled || rig.get::<SwarmLoad>(throttled).step_every == 1 {
                        assert_near(rig.get::<ContactForce>(floor).force(), 16.0 * FALL, 1e-3);
                    }
                });
                rig.set_game_speed(1.0);
            }
        }
    });
}

#[test]
fn a_rewind_takes_back_the_impulse_of_its_steps() {
    on_both_backends(|rig| {
        let floor = ground(rig, default());
        let effect = Effect::new(1).with(Collision::bounce(0.0)).with(Gravity(FALL));
        let swarm = rig.swarm_of(effect, &[Point::new(Vec3::X)]);
        rig.insert(swarm, KeepSteps::new(8));
        rig.frame();
        rig.step(10);
        rig.world().trigger(Rewind::by(4));
        let found = force_on(rig, floor);
        assert_near(found.total_impulse(), 0.1 * FALL, 1e-4);
        assert_near(found.total_angular_impulse(), Vec3::X.cross(0.1 * FALL), 1e-4);
    });
}

#[test]
fn water_weighs_on_the_floor_of_its_tank() {
    on_both_backends(|rig| {
        let (cells, spacing) = (UVec3::new(6, 10, 6), 0.1);
        let walls = tank(rig, cells.as_vec3() * spacing);
        let water = Effect::new(360).with(Fluid::new(spacing).density(800.0)).with(Gravity(FALL));
        rig.swarm_of(water.with(Collision::bounce(0.0).radius(0.048)), &block(cells, spacing));
        rig.run(1.0, 20, |_, _| {});
        let before = walls.map(|wall| force_on(rig, wall));
        rig.run(1.0, 20, |_, _| {});
        let after = walls.map(|wall| force_on(rig, wall));
        // Over one second, an impulse is the mean force.
        let force = |wall: usize| after[wall].total_impulse() - before[wall].total_impulse();
        let torque = after[0].total_angular_impulse() - before[0].total_angular_impulse();
        let weight = 800.0 * 0.36 * FALL;
        assert_near(force(0), weight, 0.02);
        assert_near(torque, Vec3::new(0.3, 0.0, 0.3).cross(weight), 0.05);
        // The mean pressure on a wall is that at half the depth.
        assert_near(force(1), Vec3::NEG_X * 800.0 * 9.8 * 0.5 * 0.6, 0.2);
    });
}

#[test]
fn a_pile_gives_the_ground_its_momentum_while_it_is_damped() {
    on_both_backends(|rig| {
        for friction in [0.0, 0.6] {
            let walls = tank(rig, Vec3::splat(0.5));
            let balls = Effect::new(128).with(MutualCollision::new(0.05)).with(Gravity(FALL));
            let points = block(UVec3::new(4, 8, 4), 0.12);
            let swarm =
                rig.swarm_of(balls.with(Collision::bounce(0.1).friction(friction)), &points);
            rig.run(2.0, 20, |_, _| {});
            let lost: Vec3 =
                rig.particles(swarm).iter().map(|ball| 2.0 * FALL - ball.velocity).sum();
            let forces = walls.map(|wall| force_on(rig, wall));
            assert_near(forces.iter().map(ContactForce::total_impulse).sum::<DVec3>(), lost, 0.01);
            assert_near(forces.iter().map(ContactForce::force).sum::<Vec3>(), 128.0 * FALL, 0.05);
            despawn(rig, walls.into_iter().chain([swarm]));
        }
    });
}

#[test]
fn particles_do_not_sleep_while_a_collider_feels_their_weight() {
    on_both_backends(|rig| {
        rig.spawn((
            Camera::default(),
            Camera3d::default(),
            RenderTarget::None { size: UVec2::ONE },
            Transform::from_xyz(0.0, 0.0, 500.0),
        ));
        let plate = rig
            .spawn((ParticleCollider::from(Cuboid::new(2.0, 0.2, 2.0)), ContactForce::default()));
        let floor = rig.spawn((
            ParticleCollider::from(InfinitePlane3d::default()),
            Transform::from_xyz(0.0, -0.1, 0.0),
        ));
        let sand = Effect::new(8)
            .with(Gravity(FALL))
            .with(Collision::bounce(0.0))
            .with(Sleep::beyond(50.0));
        let [on_plate, beside] =
            [0.0, 5.0].map(|x| rig.swarm_of(sand.clone(), &[Point::new(Vec3::new(x, 0.11, 0.0))]));
        rig.step(120);
        assert_near(force_on(rig, plate).force(), FALL, 1e-3);
        let [awake, asleep] = [on_plate, beside].map(|swarm| rig.particles(swarm)[0].age);
        assert!(awake > 1.95 && asleep < 1.5, "{awake} {asleep}");

        rig.insert(floor, ContactForce::default());
        rig.step(10);
        assert_near(force_on(rig, floor).force(), FALL, 1e-3);
    });
}

#[test]
fn a_pile_weighs_the_same_in_every_frame_of_slow_motion() {
    on_both_backends(|rig| {
        let floor = ground(rig, default());
        let balls = Effect::new(9).with(MutualCollision::new(0.04)).with(Gravity(FALL));
        rig.swarm_of(balls.with(Collision::bounce(0.0)), &block(UVec3::new(3, 1, 3), 0.1));
        rig.run(0.3, 60, |_, _| {});
        for (fps, speed) in [(60, 0.5), (144, 0.3), (20, 0.1)] {
            rig.set_game_speed(speed);
            rig.run(0.6, fps, |_, _| {});
            rig.run(0.2, fps, |rig, _| {
                assert_near(rig.get::<ContactForce>(floor).force(), 9.0 * FALL, 0.01)
            });
        }
    });
}
