//! Particles that feel each other.

use bevy::{math::DVec3, prelude::*};
use bevy_motes::{ParticleState, prelude::*};

use crate::{
    behaviour::behaviour,
    reference::{lattice, plummer, tank, uniform},
    rig::{Device, Rig, on_both_backends, on_both_gpus, on_every_path},
};

const FALL: Gravity = Gravity(Vec3::new(0.0, -9.8, 0.0));

/// An effect in space, and in the plane.
fn in_3d_and_2d(effect: Effect) -> [(Effect, bool); 2] {
    [(effect.clone(), false), (effect.with(Planar), true)]
}

/// A software adapter takes long over many steps, so a GPU runs only the first case.
fn cases<T, const N: usize>(rig: &Rig, all: [T; N]) -> impl Iterator<Item = T> + use<T, N> {
    all.into_iter().take(if rig.device == Device::WebGl2 { N } else { 1 })
}

fn mean(particles: &[ParticleState], part: impl Fn(&ParticleState) -> Vec3) -> Vec3 {
    (particles.iter().map(|particle| part(particle).as_dvec3()).sum::<DVec3>()
        / particles.len() as f64)
        .as_vec3()
}

fn closest_pair(particles: &[ParticleState]) -> f32 {
    let gaps = particles.iter().enumerate().flat_map(|(index, one)| {
        particles[..index].iter().map(|other| one.position.distance(other.position))
    });
    gaps.fold(f32::MAX, f32::min)
}

#[test]
fn a_neighbour_loop_meets_what_brute_force_does() {
    const SUMMING: &str = "
        #import bevy_motes::neighbours::{attribute_of, neighbours, next_neighbour}
        struct Attributes { unused: f32, mark: f32 }
        fn spawn(particle: Particle, own: ptr<function, Attributes>) { (*own).mark = f32(particle.id % 7u); }
        fn interact(particle: ptr<function, Particle>, own: ptr<function, Attributes>) {
            var sum = vec3(0.0);
            var other = neighbours();
            while next_neighbour(&other) {
                sum += vec3(1.0, f32(other.id % 100u) + attribute_of(other, 1u), 0.0);
            }
            (*particle).velocity = sum;
            (*own).mark = 1000.0;
        }";
    on_both_gpus(|rig| {
        let summing = behaviour(rig, "summing.wgsl", SUMMING).neighbours_within(1.0);
        let even = |scale: Vec3, shift: f32| {
            uniform(2_500, 1)
                .iter()
                .map(|point| Point::new(point.position * scale + shift))
                .collect::<Vec<_>>()
        };
        let clustered =
            plummer(2_500, 2).iter().map(|point| Point::new(point.position * 2.5)).collect();
        let clouds = [
            even(Vec3::splat(6.0), -3.0),
            even(Vec3::new(900.0, 2.0, 0.0), -5e3),
            clustered,
            [even(Vec3::splat(9.0), 0.0), vec![Point::new(Vec3::splat(1e15))]].concat(),
        ];
        let cases = clouds.into_iter().map(|points| (points, false)).chain([
            (even(Vec3::new(15.0, 15.0, 50.0), -7.0), true),
            (even(Vec3::ONE, 0.0)[..3].to_vec(), false),
        ]);
        for (points, is_planar) in cases {
            let swarm = rig.swarm_of(
                in_3d_and_2d(Effect::new(points.len() as u32).with(summing.clone()))
                    [usize::from(is_planar)]
                .0
                .clone(),
                &points,
            );
            rig.step(1);
            assert_eq!(rig.stats(swarm).crowded, 0);
            for (index, particle) in rig.particles(swarm).iter().enumerate() {
                let offset = |other: &Point| {
                    (other.position - points[index].position)
                        * Vec3::new(1.0, 1.0, f32::from(!is_planar))
                };
                let near = points.iter().enumerate().filter(|(other, point)| {
                    *other != index && offset(point).length_squared() <= 1.0
                });
                assert_eq!(
                    particle.velocity,
                    near.map(|(other, _)| Vec3::new(1.0, (other % 100 + other % 7) as f32, 0.0))
                        .sum::<Vec3>()
                );
            }
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn two_balls_part_at_their_restitution_and_rub_by_their_friction() {
    on_both_backends(|rig| {
        for (restitution, speed, mass) in
            [(0.0, 1.0, 1.0), (0.5, 0.3, 1.0), (0.5, 4.0, 3.0), (0.9, 2.0, 1.0), (1.0, 7.0, 0.2)]
        {
            let pair = [
                Point::new(Vec3::ZERO).with_velocity(Vec3::X * speed),
                Point::new(Vec3::X * 0.223).with_mass(mass),
            ];
            let swarm = rig.swarm_of(
                Effect::new(2).with(MutualCollision::new(0.1).restitution(restitution)),
                &pair,
            );
            rig.step(15);
            let after = rig.particles(swarm);
            assert!(
                ((after[1].velocity - after[0].velocity).x / speed - restitution).abs() < 0.05,
                "{after:?}"
            );
            assert!(
                (after[0].velocity + mass * after[1].velocity).distance(Vec3::X * speed) < 1e-4
            );
            rig.world().despawn(swarm);
        }
        for (friction, lost) in [(0.0, 0.0), (0.2, 0.2), (5.0, 0.5)] {
            let pair = [
                Point::new(Vec3::ZERO).with_velocity(Vec3::new(1.0, 1.0, 0.0)),
                Point::new(Vec3::new(2.01, 0.01, 0.0)),
            ];
            let swarm = rig.swarm_of(
                Effect::new(2).with(MutualCollision::new(1.0).restitution(1.0).friction(friction)),
                &pair,
            );
            rig.step(5);
            assert!((rig.particles(swarm)[1].velocity.y - lost).abs() < 0.01);
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn crowds_keep_their_momentum_and_gain_no_energy() {
    on_every_path(|rig| {
        let balls = Effect::new(3_000).with(MutualCollision::new(0.05).restitution(0.6));
        for (effect, is_planar) in
            [in_3d_and_2d(balls), in_3d_and_2d(Effect::new(3_000).with(Fluid::new(0.1)))].concat()
        {
            let block = lattice(
                if is_planar { UVec3::new(40, 40, 1) } else { UVec3::splat(12) },
                0.115,
                0.1,
            );
            let (middle, has_masses) = (
                block.iter().map(|point| point.position).sum::<Vec3>() / block.len() as f32,
                format!("{effect:?}").contains("mutual_collision: Some"),
            );
            let mass = |index: usize| if has_masses { 1.0 + (index % 3) as f32 } else { 1.0 };
            let points: Vec<_> = block
                .iter()
                .enumerate()
                .map(|(index, point)| {
                    point
                        .with_velocity(2.0 * (middle - point.position) + Vec3::X)
                        .with_mass(mass(index))
                })
                .collect();
            let swarm = rig.swarm_of(effect, &points);
            let totals = |rig: &mut Rig| {
                let particles = rig.particles(swarm);
                let weighed = |particle: &ParticleState| {
                    particle.velocity * mass(particle.id.serial() as usize)
                };
                (
                    mean(&particles, weighed),
                    mean(&particles, |particle| weighed(particle) * particle.velocity)
                        .element_sum(),
                )
            };
            let before = totals(rig);
            rig.step(30);
            let after = totals(rig);
            assert!(
                after.0.distance(before.0) < 1e-4
                    && after.1 < 0.95 * before.1
                    && rig.stats(swarm).crowded == 0,
                "{before:?} {after:?}"
            );
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn under_gravity_only_the_ground_takes_momentum_from_balls() {
    on_both_backends(|rig| {
        rig.spawn(ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)));
        let balls = Effect::new(200).with(MutualCollision::new(0.05)).with(FALL);
        let block = lattice(UVec3::new(6, 4, 6), 0.098, 0.05);
        let block: Vec<_> = block.iter().map(|ball| ball.with_velocity(Vec3::X * 0.3)).collect();
        let swarms = [balls.clone().with(Collision::bounce(0.3)), balls];
        let swarms = swarms.map(|effect| rig.swarm_of(effect, &block));
        rig.step(15);
        let [sliding, falling] =
            swarms.map(|swarm| mean(&rig.particles(swarm), |ball| ball.velocity));
        assert!(sliding.xz().distance(Vec2::X * 0.3) < 1e-4 && sliding.y > -1.0, "{sliding}");
        assert!(falling.distance(Vec3::X * 0.3 + FALL.0 * 0.25) < 1e-4, "{falling}");
    });
}

#[test]
fn a_pile_comes_to_rest_and_keeps_its_volume() {
    on_both_backends(|rig| {
        tank(Vec2::splat(1.0)).into_iter().for_each(|side| _ = rig.spawn(side));
        let balls = Effect::new(1_500)
            .with(MutualCollision::new(0.05))
            .with(Collision::bounce(0.3).friction(0.5))
            .with(FALL);
        for (effect, is_planar) in cases(rig, in_3d_and_2d(balls)) {
            let mut points = lattice(
                if is_planar { UVec3::new(8, 18, 1) } else { UVec3::new(8, 18, 8) },
                0.12,
                0.15,
            );
            points
                .iter_mut()
                .for_each(|point| point.position.z += if is_planar { 0.5 } else { 0.0 });
            // In the plane each ball has fewer below it to share its load.
            let swarm = rig.swarm_of(effect.with(Substeps(if is_planar { 8 } else { 4 })), &points);
            rig.step(300);
            let settled = rig.particles(swarm);
            rig.step(30);
            let later = rig.particles(swarm);
            let mut drifts: Vec<_> = settled
                .iter()
                .zip(&later)
                .map(|(one, other)| one.position.distance(other.position))
                .collect();
            // A few on top may still be rolling off.
            drifts.sort_by(f32::total_cmp);
            let drift = drifts[drifts.len() * 99 / 100];
            let speed = mean(&later, |particle| Vec3::splat(particle.velocity.length())).x;
            let each = if is_planar {
                std::f32::consts::PI * 0.05_f32.powi(2)
            } else {
                Sphere::new(0.05).volume()
            };
            let packing =
                each * points.len() as f32 / (2.0 * mean(&later, |particle| particle.position).y);
            let gap = closest_pair(&later);
            let loose = if is_planar { 0.75 } else { 0.53 };
            assert!(
                speed < 2e-3
                    && drift < 0.01
                    && gap > 0.075
                    && (loose..loose + 0.17).contains(&packing),
                "speed {speed}, drift {drift}, gap {gap}, packing {packing}"
            );
            assert!(later.iter().all(|particle| particle.position.min_element() > 0.049
                && particle.position.xz().max_element() < 0.951));
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn a_flock_lines_up_keeps_its_distance_and_cruises() {
    on_both_backends(|rig| {
        for (effect, _) in cases(
            rig,
            in_3d_and_2d(
                Effect::new(150).with(Shape::sphere(3.0)).with(Launch::any_direction(1.0)),
            ),
        ) {
            let mut fly = |flocking: Flocking| {
                let swarm = rig.swarm(
                    effect.clone().with(flocking).with(Launch::along(Dir3::X, 1.0).spread(1.6)),
                );
                rig.world().trigger(Burst::new(swarm, 150));
                rig.step(120);
                let birds = rig.particles(swarm);
                rig.world().despawn(swarm);
                let middle = mean(&birds, |bird| bird.position);
                let spread = mean(&birds, |bird| Vec3::splat(bird.position.distance(middle))).x;
                (
                    mean(&birds, |bird| bird.velocity.normalize()).length(),
                    mean(&birds, |bird| Vec3::splat(bird.velocity.length())).x,
                    closest_pair(&birds),
                    spread,
                )
            };
            let usual = Flocking::new(2.0, 4.0);
            let [whole, unaligned, close, tight] =
                [usual, usual.alignment(0.0), usual.separation(0.0), usual.cohesion(5.0)]
                    .map(&mut fly);
            assert!(
                whole.0 > 0.8 && unaligned.0 < whole.0 - 0.1 && (whole.1 - 4.0).abs() < 0.4,
                "{whole:?} {unaligned:?}"
            );
            assert!(
                whole.2 > 0.3 && close.2 < 0.5 * whole.2 && tight.3 < 0.9 * whole.3,
                "{whole:?} {close:?} {tight:?}"
            );
        }
    });
}

#[test]
fn a_flock_seeks_the_nearest_target_and_flies_around_a_collider() {
    on_both_backends(|rig| {
        for (x, layers) in [(30.0, 1), (-90.0, 1), (-20.0, 2)] {
            rig.spawn((
                FlockTarget::default().on_layers(Layers(layers)),
                Transform::from_xyz(x, 0.0, 0.0),
            ));
        }
        rig.spawn((ParticleCollider::from(Sphere::new(3.0)), Transform::from_xyz(15.0, 0.0, 0.0)));
        let inside = rig.spawn((ParticleSensor::sphere(2.9), Transform::from_xyz(15.0, 0.0, 0.0)));
        for (avoid, is_planar) in cases(rig, [(1.0, false), (0.0, false), (1.0, true)]) {
            let effect = Effect::new(60)
                .with(Shape::sphere(2.0))
                .with(Launch::any_direction(0.5))
                .with(Flocking::new(2.0, 8.0).seek(3.0).avoid(avoid));
            let swarm = rig.swarm(in_3d_and_2d(effect)[usize::from(is_planar)].0.clone());
            rig.world().trigger(Burst::new(swarm, 60));
            let mut trespasses = 0;
            rig.run(7.0, 30, |rig, _| trespasses += rig.get::<SensorReading>(inside).count);
            let middle = mean(&rig.particles(swarm), |bird| bird.position);
            assert!(
                middle.distance(Vec3::X * 30.0) < 14.0 && (trespasses == 0) == (avoid > 0.0),
                "{middle}, {trespasses}"
            );
            rig.world().despawn(swarm);
        }
    });
}

/// Martin and Moyce (1952): the front of a column of width 1 and height 2, over scaled time.
const FRONT: [(f32, f32); 8] = [
    (0.832, 1.217),
    (1.219, 1.474),
    (1.997, 2.292),
    (2.547, 2.995),
    (3.345, 4.134),
    (4.034, 4.944),
    (4.418, 5.881),
    (5.091, 6.980),
];

#[test]
fn a_dam_breaks_as_in_the_experiment() {
    on_both_backends(|rig| {
        tank(Vec2::new(20.0, 0.4)).into_iter().for_each(|side| _ = rig.spawn(side));
        let water = Effect::new(4_000)
            .with(Fluid::new(0.0625))
            .with(Substeps(8))
            .with(Collision::bounce(0.0).radius(0.03).friction(0.02))
            .with(FALL);
        for (effect, is_planar) in cases(rig, in_3d_and_2d(water)) {
            let mut points =
                lattice(UVec3::new(16, 32, if is_planar { 1 } else { 6 }), 0.0625, 0.05);
            points
                .iter_mut()
                .for_each(|point| point.position.z += if is_planar { 0.2 } else { 0.012 });
            let (swarm, mut steps) = (rig.swarm_of(effect, &points), 0);
            let found = FRONT.map(|(time, front)| {
                let due = (time / (2.0 * 9.8_f32).sqrt() * 60.0).round() as u32;
                rig.step(due - std::mem::replace(&mut steps, due));
                let mut reach: Vec<_> =
                    rig.particles(swarm).iter().map(|drop| drop.position.x).collect();
                reach.sort_by(f32::total_cmp);
                reach[reach.len() * 995 / 1_000] / front
            });
            assert!(found.iter().all(|ratio| (ratio - 1.0).abs() < 0.2), "{found:?}");
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn a_fluid_settles_at_its_depth_at_any_step() {
    on_both_backends(|rig| {
        tank(Vec2::splat(1.0)).into_iter().for_each(|side| _ = rig.spawn(side));
        for (steps, viscosity, tolerance) in
            cases(rig, [(30, 0.0, 0.25), (60, 2.0, 0.12), (60, 1e6, 0.12)])
        {
            rig.clock().set_timestep(1.0 / f64::from(steps)).unwrap();
            let water = Effect::new(1_000)
                .with(Fluid::new(0.1).viscosity(viscosity))
                .with(Collision::bounce(0.0))
                .with(FALL);
            let swarm = rig.swarm_of(water, &lattice(UVec3::new(7, 16, 7), 0.1, 0.2));
            rig.step(5 * steps);
            let drops = rig.particles(swarm);
            let (depth, speed) = (
                2.0 * mean(&drops, |drop| drop.position).y,
                mean(&drops, |drop| Vec3::splat(drop.velocity.length())).x,
            );
            assert!(
                drops.len() == 784 && (depth / 0.784 - 1.0).abs() < tolerance && speed < 0.1,
                "{depth} and {speed} at {steps} steps"
            );
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn all_interactions_combine_and_repeat_bit_for_bit() {
    let run = |device, steps_per_frame: u32| {
        let mut rig = Rig::new(device);
        tank(Vec2::splat(2.0)).into_iter().for_each(|side| _ = rig.spawn(side));
        let effect = Effect::new(600)
            .with(WhenFull::Recycle)
            .with(Rate(2_000.0))
            .with(Lifetime::between(0.1, 1.0))
            .with(Shape::sphere(0.5))
            .with(MutualCollision::new(0.03))
            .with(Substeps(4))
            .with(Fluid::new(0.1))
            .with(Flocking::new(0.3, 1.0).avoid(1.0))
            .with(MutualGravity::new(1e-3).softening(0.1))
            .with(CurlNoise::new(1.0, 1.0))
            .with(Collision::bounce(0.2))
            .with(FALL);
        let swarm = rig.swarm(effect);
        rig.spawn((Emitter::new(swarm), Transform::from_xyz(1.0, 0.6, 1.0)));
        for _ in 0..32 / steps_per_frame {
            (1..steps_per_frame).for_each(|_| rig.clock().step_once());
            rig.step(1);
        }
        let particles = rig.particles(swarm);
        assert!(
            particles.len() > 550
                && particles.iter().all(|particle| particle.position.min_element() > 0.0
                    && particle.velocity.length() < 30.0)
        );
        particles
            .iter()
            .map(|particle| (particle.id.serial(), particle.position, particle.velocity))
            .collect::<Vec<_>>()
    };
    [Device::Native, Device::WebGpu, Device::WebGl2]
        .into_iter()
        .for_each(|device| assert!(run(device, 1) == run(device, 4)));
}

#[test]
fn a_crowd_in_one_spot_meets_the_bound_and_says_so() {
    on_both_backends(|rig| {
        let crowd = || Effect::new(6_000);
        for effect in [
            crowd().with(MutualCollision::new(0.05)),
            crowd().with(Fluid::new(0.1)),
            crowd().with(Flocking::new(1.0, 5.0)),
        ] {
            let swarm = rig.swarm_of(effect, &[Point::new(Vec3::ONE); 6_000]);
            rig.step(2);
            let (stats, fastest) = (
                rig.stats(swarm),
                rig.particles(swarm)
                    .iter()
                    .map(|particle| particle.velocity.length())
                    .fold(0.0, f32::max),
            );
            assert!(
                stats.alive == 6_000 && stats.crowded >= 6_000 && (1e-3..30.0).contains(&fastest),
                "{fastest}: {stats:?}"
            );
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn a_stiff_pile_does_not_shake() {
    let mut rig = Rig::new(Device::NoRenderer);
    tank(Vec2::splat(1.0)).into_iter().for_each(|side| _ = rig.spawn(side));
    let mut points = lattice(UVec3::new(8, 8, 1), 0.12, 0.15);
    points.iter_mut().for_each(|point| point.position.z += 0.5);
    // In each, a ball's weight presses it into another by far less than a hundredth of its width.
    for (substeps, weight) in [(8, 9.8), (16, 9.8), (4, 1.6)] {
        let balls = Effect::new(64)
            .with(Planar)
            .with(MutualCollision::new(0.05))
            .with(Collision::bounce(0.3).friction(0.5))
            .with(Gravity(Vec3::NEG_Y * weight));
        let swarm = rig.swarm_of(balls.with(Substeps(substeps)), &points);
        rig.step(600);
        let speed = mean(&rig.particles(swarm), |ball| Vec3::splat(ball.velocity.length())).x;
        assert!(speed < 2e-3, "{speed} in {substeps} substeps under {weight}");
        rig.world().despawn(swarm);
    }
}
