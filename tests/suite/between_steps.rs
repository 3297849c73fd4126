//! What is drawn in the frames between two steps, and while time stands still.

use std::time::Duration;

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    picture::{PIXEL, PIXELS, Picture, SIDE, squares},
    rig::{Rig, everywhere, on_both_backends},
};

/// A solid wall through `place`.
fn wall(rig: &mut Rig, normal: Vec3, place: Vec3) -> Entity {
    let shape = ParticleCollider::from(InfinitePlane3d::new(normal));
    rig.spawn((shape, Transform::from_translation(place)))
}

/// An entity that goes this far in the time of one step.
#[derive(Component)]
struct Moving(Vec3);

fn add_movement(rig: &mut Rig) {
    let advance = |time: Res<Time>,
                   clock: Res<SimulationClock>,
                   mut movers: Query<(&mut Transform, &Moving)>| {
        for (mut transform, moving) in movers.iter_mut().filter(|_| !clock.is_paused()) {
            transform.translation += moving.0 * 60.0 * time.delta_secs();
        }
    };
    rig.app.add_systems(Update, advance);
}

/// Films the time of three steps in twelve frames. From the first step on, the one particle must be where `path` has it
/// after so many steps.
#[track_caller]
fn assert_path(rig: &mut Rig, camera: Entity, name: &str, path: impl Fn(f32) -> Vec2) {
    let speed = rig.world().resource::<Time<Virtual>>().relative_speed_f64();
    rig.picture(camera);
    rig.set_frame_time(Duration::from_secs_f64(1.0 / 240.0 / speed));
    rig.clock().resume();
    for (image, frame) in rig.film_and_pause(camera, 12).into_iter().zip(1_u8..).skip(3) {
        let (drawn, steps) = (Picture::new(image).centre(), f32::from(frame) / 4.0);
        assert!(drawn.abs_diff_eq(path(steps), PIXEL), "{name}: {drawn} after {steps} steps");
    }
}

#[test]
fn a_particle_is_drawn_to_bounce_or_stop_where_it_meets_a_wall() {
    everywhere(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        wall(rig, Vec3::NEG_X, Vec3::X * 2.0);
        // It goes 2 units in a step, and meets the wall a quarter into the second.
        let start = Point::new(Vec3::X * -0.5).with_velocity(Vec3::X * 120.0);
        let cases = [("bounce", Collision::bounce(0.5), 0.5), ("stick", Collision::stick(), 0.0)];
        for (name, collision, restitution) in cases {
            let effect = squares(rig, 0.5).with(collision.radius(0.0));
            let swarm = rig.swarm_of(effect, &[start]);
            assert_path(rig, camera, name, |steps| {
                let past = 2.0 * steps - 2.5;
                Vec2::X * (2.0 + past.min(-restitution * past))
            });
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn a_ball_in_slow_motion_is_drawn_to_bounce_out_of_a_corner() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        wall(rig, Vec3::NEG_X, Vec3::X * 2.25);
        wall(rig, Vec3::Y, Vec3::Y * -2.25);
        let ball = squares(rig, 0.5).with(MutualCollision::new(0.25));
        let start =
            Point::new(Vec3::new(-0.5, 0.5, 0.0)).with_velocity(Vec3::new(120.0, -120.0, 0.0));
        rig.swarm_of(ball.with(Collision::bounce(1.0).friction(0.0)), &[start]);
        rig.set_game_speed(0.25);
        assert_path(rig, camera, "ball", |steps| {
            Vec2::new(1.0, -1.0) * (2.0 - (2.0 * steps - 2.5).abs())
        });
    });
}

#[test]
fn what_rides_in_a_lift_is_drawn_on_its_floor() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        add_movement(rig);
        let rider = squares(rig, 0.5).with(Collision::bounce(0.0).radius(0.0)).with(Pulse::of(1));
        for (space, rise) in
            [(Space::World, 1.0), (Space::World, -1.0), (Space::Local, 1.0), (Space::Local, -1.0)]
        {
            let own_speed = if space == Space::World { 60.0 * rise } else { 0.0 };
            let effect = rider.clone().with(space).with(Launch::velocity(Vec3::Y * own_speed));
            let swarm = rig.swarm(effect);
            let floor = wall(rig, Vec3::Y, Vec3::Y * -0.01);
            rig.insert(floor, Moving(Vec3::Y * rise));
            let emitter = rig.spawn((Emitter::new(swarm), Moving(Vec3::Y * rise)));
            assert_path(rig, camera, &format!("{space:?} at {rise}"), |steps| {
                Vec2::Y * rise * steps
            });
            [swarm, floor, emitter].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
        }
    });
}

#[test]
fn a_shot_that_has_yet_to_take_a_step_is_not_drawn_through_a_wall() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        wall(rig, Vec3::NEG_X, Vec3::X);
        let shot = squares(rig, 0.5).with(Launch::velocity(Vec3::X * 360.0));
        let swarm = rig.swarm(shot.with(Collision::die().radius(0.0)));
        rig.picture(camera);
        rig.set_frame_time(Duration::from_secs(1) / 240);
        rig.clock().resume();
        rig.world().trigger(Burst::new(swarm, 1));
        for (image, x) in rig.film(camera, 3).into_iter().zip([0.0, 1.0, 1.0]) {
            Picture::new(image).assert_extent([x - 0.25, -0.25], [x + 0.25, 0.25]);
        }
    });
}

#[test]
fn a_kill_is_seen_in_its_frame_and_a_push_waits_for_time_to_go_by() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let deaths = rig.record::<ParticleDied>();
        let debris = squares(rig, 1.0).with(Tint(LinearRgba::RED));
        let bat = squares(rig, 1.0).with(SubEmitter::on_death(rig.effect(debris), 1));
        let cases = [(0.0, 60, bat.clone()), (1.0, 1_000, bat.with(ReportDeaths))];
        for (speed, fps, effect) in cases {
            let swarm = rig.swarm_of(effect, &[-2.0, 2.0].map(|x| Point::new(Vec3::X * x)));
            rig.settle_all();
            rig.picture(camera);
            let [killed, pushed] = [0, 1].map(|index| rig.particles(swarm)[index].id);
            rig.set_game_speed(speed);
            rig.set_frame_time(Duration::from_secs(1) / fps);
            rig.clock().resume();
            rig.world().trigger(KillParticle::new(killed));
            rig.world().trigger(PushParticle::new(pushed, Vec3::Y * 60.0));
            let picture = Picture::new(rig.film_and_pause(camera, 1).remove(0));
            picture.assert_at(-2.0, 0.0, [1.0, 0.0, 0.0]);
            assert_eq!(rig.particles(swarm)[0].velocity, Vec3::ZERO);
            rig.step(1);
            let left: Vec<_> =
                rig.particles(swarm).iter().map(|own| (own.id, own.velocity)).collect();
            assert_eq!(left, [(pushed, Vec3::Y * 60.0)]);
            rig.world().despawn(swarm);
        }
        assert_eq!(deaths().len(), 1);
    });
}

#[test]
fn a_paddle_is_drawn_to_push_what_it_reaches() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        add_movement(rig);
        let puck = squares(rig, 0.5).with(Collision::bounce(0.0).radius(0.0));
        rig.swarm_of(puck, &[Point::new(Vec3::ZERO)]);
        let paddle = ParticleCollider::from(Cuboid::new(1.0, 4.0, 4.0));
        rig.spawn((paddle, Transform::from_xyz(-1.75, 0.0, 0.0), Moving(Vec3::X)));
        assert_path(rig, camera, "puck", |steps| Vec2::X * (steps - 1.25).max(0.0));
    });
}

#[test]
fn a_local_dart_is_drawn_to_stay_in_the_wall_of_its_ship() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        add_movement(rig);
        let dart = squares(rig, 0.5).with(Space::Local).with(Pulse::of(1));
        let dart = dart.with(Launch::velocity(Vec3::X * 60.0)).with(Collision::stick().radius(0.0));
        let swarm = rig.swarm(dart);
        let bow = wall(rig, Vec3::NEG_X, Vec3::X * -1.5);
        rig.insert(bow, Moving(Vec3::X));
        rig.spawn((Emitter::new(swarm), Transform::from_xyz(-2.0, 0.0, 0.0), Moving(Vec3::X)));
        assert_path(rig, camera, "dart", |steps| Vec2::X * (steps - 1.5));
    });
}

#[test]
fn a_wall_is_foreseen_for_new_points_and_when_slow_motion_ends() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        wall(rig, Vec3::NEG_X, Vec3::X);
        let dart = squares(rig, 0.5).with(Collision::stick().radius(0.0));
        let start = Point::new(Vec3::X * 0.5).with_velocity(Vec3::X * 180.0);
        rig.set_frame_time(Duration::from_secs(1) / 240);
        for slow_frames in [0, 4] {
            let swarm = rig.swarm_of(dart.clone(), &[start]);
            rig.picture(camera);
            rig.get_mut::<Swarm>(swarm).clear();
            rig.set_game_speed(0.1);
            rig.clock().resume();
            rig.world().trigger(SpawnPoints::new(swarm, [start].into_iter().collect()));
            rig.frames(1 + slow_frames);
            rig.set_game_speed(1.0);
            for image in rig.film_and_pause(camera, 3) {
                Picture::new(image).assert_extent([0.75, -0.25], [1.25, 0.25]);
            }
            rig.world().despawn(swarm);
        }
    });
}
