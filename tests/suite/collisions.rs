//! Colliders, against closed forms and distances in `f64`.

use std::f32::consts::FRAC_PI_2;

use bevy::{math::DVec3, prelude::*};
use bevy_motes::{Heightfield, prelude::*};

use crate::{
    reference::uniform,
    rig::{BACKENDS, Rig, everywhere, on_both_backends},
};

fn floor(rig: &mut Rig) -> Entity {
    rig.spawn(ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)))
}

const FALL: Gravity = Gravity(Vec3::new(0.0, -10.0, 0.0));

#[test]
fn a_bounce_peaks_at_the_square_of_its_restitution_and_comes_to_rest() {
    for device in BACKENDS {
        for fps in [30, 60, 240] {
            let mut rig = Rig::new(device);
            floor(&mut rig);
            let swarm = rig.swarm_of(
                Effect::new(1).with(FALL).with(Collision::bounce(0.5)),
                &[Point::new(Vec3::Y * 5.0)],
            );
            rig.run(1.1, fps, |_, _| {});
            let mut peak = 0_f32;
            rig.run(0.8, fps, |rig, _| {
                peak = peak.max(rig.get::<SwarmStats>(swarm).bounds.unwrap().max.y)
            });
            assert!((peak - 1.25).abs() < 0.01, "{peak} at {fps} fps");
            rig.run(2.0, 30, |_, _| {});
            let rest = rig.particles(swarm)[0];
            assert!(
                (0.0..1e-3).contains(&rest.position.y) && rest.velocity.length() < 1e-3,
                "{rest:?}"
            );
        }
    }
}

#[test]
fn fast_particles_do_not_tunnel_through_a_thin_slab() {
    everywhere(|rig| {
        rig.clock().set_timestep(1.0 / 30.0).unwrap();
        rig.spawn((
            ParticleCollider::from(Cuboid::new(100.0, 0.01, 100.0)),
            Transform::from_xyz(0.0, -0.005, 0.0),
        ));
        let marks = rig.effect(Effect::new(2_000).with(Launch::along(Dir3::Y, 1e-4)));
        let rain: Vec<_> = uniform(1_000, 1)
            .iter()
            .map(|point| {
                Point::new(point.position * 5.0 + Vec3::Y * 10.0).with_velocity(Vec3::Y * -100.0)
            })
            .collect();
        let swarm = rig.swarm_of(
            Effect::new(1_000)
                .with(Collision::bounce(0.3).radius(0.05))
                .with(SubEmitter::on_collision(marks, 1)),
            &rain,
        );
        for _ in 0..8 {
            rig.step(1);
            assert!(rig.stats(swarm).bounds.unwrap().min.y >= 0.049);
        }
        assert!(
            rig.particles(swarm)
                .iter()
                .all(|particle| particle.velocity.distance(Vec3::Y * 30.0) < 1e-3)
        );
        let child = rig.get::<Children>(swarm)[0];
        let hits = rig.particles(child);
        assert_eq!(hits.len(), 1_000);
        assert!(hits.iter().all(|hit| (hit.position.y - 0.05).abs() < 1e-3
            && hit.velocity.normalize().distance(Vec3::Y) < 1e-3));
    });
}

#[test]
fn a_moving_wall_pushes_unless_it_teleports() {
    for device in BACKENDS {
        for fps in [30, 60, 144] {
            let mut rig = Rig::new(device);
            let wall = rig.spawn((
                ParticleCollider::from(Cuboid::new(0.2, 4.0, 4.0)),
                Transform::from_xyz(-0.1, 0.0, 0.0),
            ));
            let swarm = rig.swarm_of(
                Effect::new(1).with(Collision::bounce(0.0).radius(0.1)),
                &[Point::new(Vec3::X)],
            );
            rig.run(1.0, fps, |rig, time| {
                rig.insert(wall, Transform::from_xyz(2.0 * time - 0.1, 0.0, 0.0))
            });
            let pushed = rig.particles(swarm)[0];
            assert!(
                (pushed.position.x - 2.1).abs() < 1e-3
                    && pushed.velocity.distance(Vec3::X * 2.0) < 0.01,
                "{pushed:?} at {fps} fps"
            );
            rig.insert(wall, (Transform::from_xyz(50.0, 0.0, 0.0), Teleported));
            rig.step(30);
            assert!((rig.particles(swarm)[0].position.x - 3.1).abs() < 0.01);
        }
    }
}

#[test]
fn friction_stops_a_slide_and_holds_on_a_gentle_slope() {
    on_both_backends(|rig| {
        let ground = floor(rig);
        let rough = Effect::new(1).with(FALL).with(Collision::bounce(0.0).friction(0.5));
        let sliding =
            rig.swarm_of(rough.clone(), &[Point::new(Vec3::ZERO).with_velocity(Vec3::X * 4.0)]);
        rig.step(60);
        let stopped = rig.particles(sliding)[0];
        assert!(
            (stopped.position.x - 1.6).abs() < 0.02 && stopped.velocity.length() < 1e-3,
            "{stopped:?}"
        );
        for angle in [0.4_f32, 0.7] {
            rig.insert(
                ground,
                (Transform::from_rotation(Quat::from_rotation_z(angle)), Teleported),
            );
            let swarm = rig.swarm_of(rough.clone(), &[Point::new(Vec3::ZERO)]);
            rig.step(60);
            let (found, expected) = (
                rig.particles(swarm)[0].position.length(),
                5.0 * (angle.sin() - 0.5 * angle.cos()).max(0.0),
            );
            assert!((found - expected).abs() < 0.01, "{found} for {expected}");
        }
    });
}

#[test]
fn stuck_particles_ride_their_collider_until_it_is_gone() {
    on_both_backends(|rig| {
        let ball = rig.spawn(ParticleCollider::from(Sphere::new(1.0)));
        let swarm = rig.swarm_of(
            Effect::new(1).with(FALL).with(Collision::stick()),
            &[Point::new(Vec3::Y * 1.5)],
        );
        rig.step(30);
        rig.run(1.0, 60, |rig, time| {
            rig.insert(
                ball,
                Transform::from_xyz(5.0 * time, 0.0, 0.0)
                    .with_rotation(Quat::from_rotation_z(time * FRAC_PI_2)),
            )
        });
        rig.step(1);
        assert!(rig.particles(swarm)[0].position.distance(Vec3::X * 4.0) < 1e-3);
        // Another collider takes its slot, and must not take its particles.
        rig.world().despawn(ball);
        rig.spawn((ParticleCollider::from(Sphere::new(1.0)), Transform::from_xyz(50.0, 0.0, 0.0)));
        rig.step(61);
        assert!(rig.particles(swarm)[0].position.distance(Vec3::new(4.0, -5.0, 0.0)) < 0.01);

        let catcher = rig
            .spawn((ParticleCollider::from(Sphere::new(1.0)), Transform::from_xyz(4.0, -7.0, 0.0)));
        rig.step(20);
        rig.insert(catcher, (Transform::from_xyz(100.0, 0.0, 0.0), Teleported));
        rig.step(61);
        assert!(rig.particles(swarm)[0].position.distance(Vec3::new(4.0, -11.0, 0.0)) < 0.01);
    });
}

#[test]
fn layers_choose_the_colliders_and_a_hit_may_kill() {
    on_both_backends(|rig| {
        rig.spawn(
            ParticleCollider::from(Plane3d::new(Vec3::Y, Vec2::ONE))
                .on_layers(Layers(0b100) | Layers(0b010)),
        );
        let drops =
            [0.9, 1.1].map(|x| Point::new(Vec3::new(x, 1.0, 0.0)).with_velocity(Vec3::Y * -9.0));
        let swarms = [0b001, 0b010].map(|layers| {
            rig.swarm_of(Effect::new(2).with(Collision::die()).with(Layers(layers)), &drops)
        });
        rig.step(20);
        assert_eq!(swarms.map(|swarm| rig.stats(swarm).died), [0, 1]);
    });
}

/// The first time in a second at which a moving point has a distance of zero, by sphere tracing.
fn first_touch(start: Point, distance: impl Fn(DVec3) -> f64) -> Option<DVec3> {
    let (origin, velocity, mut time) = (start.position.as_dvec3(), start.velocity.as_dvec3(), 0.0);
    while time < 1.0 {
        let gap = distance(origin + velocity * time);
        if gap < 1e-7 {
            return Some(origin + velocity * time);
        }
        time += gap / velocity.length();
    }
    None
}

/// Shoots sticky particles, and checks that they stop where `distance` says. A few may graze.
fn assert_hits(rig: &mut Rig, effect: Effect, shots: &[Point], distance: impl Fn(DVec3) -> f64) {
    let swarm = rig.swarm_of(effect, shots);
    rig.step(60);
    let (mut hits, mut wrong) = (0, Vec::new());
    for (shot, particle) in shots.iter().zip(rig.particles(swarm)) {
        let touch = first_touch(*shot, &distance).inspect(|_| hits += 1);
        let expected = touch.map_or(shot.position + shot.velocity, DVec3::as_vec3);
        wrong.extend(
            (particle.position.distance(expected) > 5e-3).then_some((expected, particle.position)),
        );
    }
    assert!(hits > shots.len() / 4 && wrong.len() <= shots.len() / 200, "{hits} hits; {wrong:?}");
    rig.world().despawn(swarm);
}

#[test]
fn a_thousand_random_colliders_are_hit_where_brute_force_says() {
    everywhere(|rig| {
        let mut random = fastrand::Rng::with_seed(7);
        let mut shapes = Vec::new();
        for (index, point) in uniform(1_000, 2).into_iter().enumerate() {
            let [a, b, c, turn] = [(); 4].map(|()| 0.05 + 0.4 * random.f32());
            let (collider, half, radius) = match index % 3 {
                0 => (ParticleCollider::from(Sphere::new(a)), Vec3::ZERO, a),
                1 => (Cuboid::new(2.0 * a, 2.0 * b, 2.0 * c).into(), Vec3::new(a, b, c), 0.0),
                _ => (Capsule3d::new(a / 2.0, 2.0 * b).into(), Vec3::Y * b, a / 2.0),
            };
            let transform = Transform::from_translation(point.position * 15.0)
                .with_rotation(Quat::from_scaled_axis(Vec3::new(a, turn, c) * 20.0))
                .with_scale(Vec3::splat(1.5));
            rig.spawn((collider, transform));
            shapes.push((transform, 1.5 * half.as_dvec3(), 1.5 * f64::from(radius)));
        }
        let distance = |place: DVec3| {
            let gaps = shapes.iter().map(|(at, half, radius)| {
                let own = at.rotation.as_dquat().inverse() * (place - at.translation.as_dvec3());
                (own.abs() - half).max(DVec3::ZERO).length() - radius - 0.05
            });
            gaps.fold(f64::MAX, f64::min)
        };
        let shots = uniform(400, 3)
            .into_iter()
            .zip(uniform(400, 4))
            .map(|(from, to)| (from.position * 15.0, to.position * 15.0));
        let shots: Vec<_> = shots
            .filter(|(from, _)| distance(from.as_dvec3()) > 0.01)
            .map(|(from, to)| Point::new(from).with_velocity(to - from))
            .collect();
        assert_hits(rig, Effect::new(400).with(Collision::stick().radius(0.05)), &shots, distance);
    });
}

#[test]
fn a_heightfield_is_hit_on_its_surface_and_holds_a_crowd_above_it() {
    everywhere(|rig| {
        let height = |place: Vec2| (0.9 * place.x).sin() * (0.7 * place.y).cos();
        let terrain = Heightfield::from_fn(UVec2::new(41, 21), Vec2::splat(40.0), height).unwrap();
        rig.spawn((ParticleCollider::from(terrain), Transform::from_xyz(0.0, -1.0, 0.0)));
        let above = |place: DVec3| {
            let cell = (place.xz() / bevy::math::DVec2::new(1.0, 2.0)).floor();
            let (u, v) = (place.x - cell.x, place.z / 2.0 - cell.y);
            let corner = |x: f64, z: f64| {
                f64::from(height(Vec2::new((cell.x + x) as f32, 2.0 * (cell.y + z) as f32)))
            };
            place.y + 1.0
                - corner(0.0, 0.0)
                    .lerp(corner(1.0, 0.0), u)
                    .lerp(corner(0.0, 1.0).lerp(corner(1.0, 1.0), u), v)
        };
        let shots = uniform(600, 5).into_iter().zip(uniform(600, 6)).map(|(from, way)| {
            (from.position.with_y(0.5) * 4.0, (way.position * 12.0).with_y(-4.0))
        });
        let shots: Vec<_> =
            shots.map(|(from, velocity)| Point::new(from).with_velocity(velocity)).collect();
        assert_hits(rig, Effect::new(600).with(Collision::stick()), &shots, |place| {
            above(place) / 2.0
        });

        let swarm = rig.swarm_of(
            Effect::new(600).with(FALL).with(Drag(2.0)).with(Collision::bounce(0.3).friction(0.1)),
            &shots,
        );
        rig.step(240);
        assert_eq!(
            rig.particles(swarm)
                .into_iter()
                .find(|particle| !(-1e-3..0.05).contains(&above(particle.position.as_dvec3()))),
            None
        );
    });
}

#[test]
fn a_crowd_never_leaks_from_a_box_or_from_its_plane() {
    everywhere(|rig| {
        for (size, place) in [(Vec2::new(0.02, 3.0), Vec2::X), (Vec2::new(3.0, 0.02), Vec2::Y)] {
            for side in [-1.0, 1.0] {
                rig.spawn((
                    ParticleCollider::from(Rectangle::from_size(size)),
                    Transform::from_translation((place * side).extend(-3.0)),
                ));
            }
        }
        rig.spawn((ParticleCollider::from(Circle::new(0.3)), Transform::from_xyz(0.4, -0.8, 0.0)));
        let swarm = rig.swarm(
            Effect::new(5_000)
                .with(Planar)
                .with(FALL)
                .with(Launch::any_direction(0.0..300.0))
                .with(Collision::bounce(0.6).radius(0.01)),
        );
        rig.world().trigger(Burst::new(swarm, 5_000).at(Vec3::Z * 2.0));
        rig.step(120);
        let is_inside = |place: Vec3| {
            place.xy().abs().max_element() < 0.9801
                && place.z == 2.0
                && place.xy().distance(Vec2::new(0.4, -0.8)) > 0.305
        };
        let particles = rig.particles(swarm);
        assert_eq!(
            (particles.len(), particles.iter().find(|particle| !is_inside(particle.position))),
            (5_000, None)
        );
    });
}

#[test]
fn a_tilted_plane_has_its_own_size() {
    on_both_backends(|rig| {
        for normal in
            [Vec3::new(1.0, 1.0, 0.0), Vec3::new(-1.0, 1.0, 0.0), Vec3::new(0.0, 1.0, 1.0)]
                .map(Vec3::normalize)
        {
            let plane = rig.spawn((
                ParticleCollider::from(Plane3d::new(normal, Vec2::new(1.0, 0.5))),
                Transform::from_scale(Vec3::splat(2.0)),
            ));
            let shot = |x, z| {
                Point::new(Quat::from_rotation_arc(Vec3::Y, normal) * Vec3::new(x, 0.5, z))
                    .with_velocity(normal * -10.0)
            };
            let swarm = rig.swarm_of(
                Effect::new(3).with(Collision::die()),
                &[shot(1.9, -0.9), shot(2.1, 0.0), shot(0.0, 1.1)],
            );
            rig.step(10);
            assert!(rig.particles(swarm).iter().map(|particle| particle.id.serial()).eq([1, 2]));
            [plane, swarm].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
        }
    });
}
