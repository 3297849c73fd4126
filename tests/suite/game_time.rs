//! Frame rates, hitches, slow motion and `FixedUpdate`.

use std::{f32::consts::TAU, time::Duration};

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    picture::{PIXELS, Picture, SIDE, squares},
    rig::{Device, FRAME, Rig, on_both_backends},
};

fn top_speed(rig: &mut Rig, swarm: Entity) -> f32 {
    rig.particles(swarm).iter().map(|particle| particle.velocity.length()).fold(0.0, f32::max)
}

#[test]
fn slow_motion_and_fast_forward_leave_a_pile_at_rest() {
    on_both_backends(|rig| {
        rig.spawn(ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)));
        for normal in [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z] {
            let wall = ParticleCollider::from(InfinitePlane3d::new(normal));
            rig.spawn((wall, Transform::from_translation(-0.22 * normal)));
        }
        let mut random = fastrand::Rng::with_seed(1);
        let ball = |index: u32| {
            let cell = UVec3::new(index % 4, index / 16, index / 4 % 4).as_vec3();
            let jitter = 0.04 * Vec3::new(random.f32() - 0.5, 0.0, random.f32() - 0.5);
            Point::new(0.105 * (cell + jitter + Vec3::new(-1.5, 0.6, -1.5)))
        };
        let balls = Effect::new(96).with(Gravity(Vec3::Y * -9.8)).with(MutualCollision::new(0.05));
        let swarm = rig.swarm_of(
            balls.with(Collision::bounce(0.2).friction(0.8)),
            &(0..96).map(ball).collect::<Vec<_>>(),
        );
        rig.step(80);
        let at_rest = top_speed(rig, swarm);
        for (time_scale, game_speed, frames) in
            [(0.02, 1.0, 60), (1.0, 0.05, 30), (5.5, 1.0, 4), (1.0, 8.0, 2)]
        {
            let age = rig.particles(swarm)[0].age;
            rig.get_mut::<Swarm>(swarm).time_scale = time_scale;
            rig.set_game_speed(game_speed);
            rig.run(frames as f32 / 60.0, 60, |_, _| {});
            let aged = rig.particles(swarm)[0].age - age;
            assert!(
                (60.0 * aged - frames as f32 * time_scale * game_speed).abs() < 1.01,
                "{aged} s"
            );
            assert!(top_speed(rig, swarm) < at_rest + 0.3, "at {time_scale} and {game_speed}");
        }
    });
}

#[test]
fn a_wall_pushes_at_its_own_speed_however_steps_are_cut_or_skipped() {
    on_both_backends(|rig| {
        let plain = Effect::new(1).with(Collision::bounce(0.0));
        // Its name, the most steps in a frame, the time scale, and the effect.
        let cases = [
            ("a hitch", 256, 1.0, plain.clone()),
            ("skipped steps", 2, 1.0, plain.clone()),
            ("one step for four", 256, 0.25, plain.with(MutualCollision::new(0.01))),
        ];
        for (name, most_steps, time_scale, effect) in cases {
            let shape = ParticleCollider::from(Cuboid::new(0.2, 4.0, 4.0));
            let wall = rig.spawn((shape, Transform::from_xyz(-0.3, 0.0, 0.0)));
            let swarm = rig.swarm_of(effect, &[Point::new(Vec3::ZERO)]);
            rig.get_mut::<Swarm>(swarm).time_scale = time_scale;
            rig.clock().set_max_steps_per_frame(most_steps).unwrap();
            rig.clock().resume();
            for frame in 0..18 {
                let time = if frame == 10 { 15 * FRAME - Duration::from_nanos(5) } else { FRAME };
                rig.set_frame_time(time);
                rig.get_mut::<Transform>(wall).translation.x += 5.0 * time.as_secs_f32();
                rig.frame();
            }
            rig.clock().pause();
            let particle = rig.particles(swarm)[0];
            assert!((particle.velocity.x * time_scale - 5.0).abs() < 0.1, "{name}: {particle:?}");
            assert!(particle.position.x > rig.get::<Transform>(wall).translation.x, "{name}");
            [wall, swarm].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
        }
    });
}

#[test]
fn fast_forward_and_a_slow_server_keep_every_hit() {
    on_both_backends(|rig| {
        let gun = Effect::new(1_000).with(Rate(100.0)).with(Launch::along(Dir3::Y, 100.0));
        let swarm = rig.swarm(gun.with(Collision::die()));
        for (speed, fps) in [(8.0, 60), (16.0, 20), (1.0, 10)] {
            let shape = ParticleCollider::from(Sphere::new(1.0));
            let target = rig.spawn((shape, Hits::default(), Transform::from_xyz(0.0, 1.5, 0.0)));
            let emitter = rig.spawn(Emitter::new(swarm));
            rig.set_game_speed(speed);
            rig.run(1.6 / speed, fps, |_, _| {});
            rig.get_mut::<Emitter>(emitter).active = false;
            rig.step(2);
            rig.frames(4);
            assert_eq!(rig.get::<Hits>(target).total(), 160, "at {speed} and {fps} fps");
            rig.world().despawn(target);
        }
    });
}

#[test]
fn an_emitter_that_moves_in_fixed_update_hands_on_its_velocity_and_leaves_an_even_trail() {
    on_both_backends(|rig| {
        let drive = |time: Res<Time>, mut car: Single<&mut Transform, With<Children>>| {
            car.translation.x += 10.0 * time.delta_secs();
        };
        rig.app.add_systems(FixedUpdate, drive);
        let effect =
            Effect::new(1_000).with(Rate(300.0)).with(Launch::velocity(Vec3::ZERO).inherit(1.0));
        for fps in [20, 144] {
            let swarm = rig.swarm(effect.clone());
            let car = rig.spawn((
                Transform::default(),
                Visibility::default(),
                children![Emitter::new(swarm)],
            ));
            rig.run(0.5, fps, |_, _| {});
            let particles = rig.particles(swarm);
            assert!(
                particles.iter().all(|one| (one.velocity.x - 10.0).abs() < 0.01),
                "{particles:?}"
            );
            // They all keep pace with the car, and so are in one place.
            let lag =
                particles[40..].iter().map(|one| (one.position.x - particles[40].position.x).abs());
            assert!(lag.fold(0.0, f32::max) < 0.01, "at {fps} fps: {particles:?}");
            rig.world().despawn(car);
        }
    });
}

#[test]
fn an_emitter_that_lives_for_one_frame_fires_its_pulse() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(100).with(Pulse::of(1)));
        rig.set_frame_time(Duration::from_secs(1) / 144);
        rig.clock().resume();
        for _ in 0..20 {
            let flash = rig.spawn(Emitter::new(swarm));
            rig.frame();
            rig.world().despawn(flash);
            rig.frames(2);
        }
        rig.clock().pause();
        assert_eq!(rig.stats(swarm).spawned, 20);
    });
}

#[test]
fn what_is_fired_in_a_frame_is_seen_in_that_frame() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let flash = squares(rig, 1.0).with(Lifetime::seconds(0.03));
        let [burst, pulse] =
            [flash.clone(), flash.clone().with(Pulse::of(1))].map(|own| rig.swarm(own));
        let sparks = SubEmitter::on_birth(rig.effect(flash), 1);
        let parent = rig.swarm(Effect::new(10).with(Invisible).with(sparks));
        rig.picture(camera);
        for (speed, fps) in [(0.0, 60), (0.02, 60), (1.0, 240), (1.0, 30), (1.0, 10), (16.0, 60)] {
            rig.set_game_speed(speed);
            rig.set_frame_time(Duration::from_secs(1) / fps);
            rig.clock().resume();
            rig.world().trigger(Burst::new(burst, 1).at(Vec3::X * -2.0));
            rig.world().trigger(Burst::new(parent, 1).at(Vec3::X * 2.0));
            let emitter = rig.spawn(Emitter::new(pulse));
            let [image] = rig.shoot([camera]);
            let seen = [-2.0, 0.0, 2.0].map(|x| Picture::new(image.clone()).at(x, 0.0).x);
            assert_eq!(seen, [1.0; 3], "at {speed} and {fps} fps");
            rig.world().despawn(emitter);
            rig.clock().pause();
            rig.step(3);
            assert_eq!(Picture::of(rig, camera).total(), Vec3::ZERO);
        }
    });
}

#[test]
fn slow_motion_moves_what_a_behaviour_leads_in_every_frame() {
    let mut rig = Rig::new(Device::Native);
    let text = "#import bevy_motes::behaviour::Particle
        fn update(p: ptr<function, Particle>) { (*p).position.x = (*p).time; }";
    let behaviour = Behaviour::new(rig.add(Shader::from_wgsl(text, "led.wgsl")));
    let swarm = rig.swarm_of(Effect::new(1).with(behaviour), &[Point::new(Vec3::ZERO)]);
    rig.set_game_speed(0.1);
    for frame in 1..=5 {
        rig.run(1.0 / 60.0, 60, |_, _| {});
        assert!((rig.particles(swarm)[0].position.x * 600.0 - frame as f32).abs() < 1e-3);
    }
}

#[test]
fn a_spinning_emitter_sprays_an_even_fan() {
    on_both_backends(|rig| {
        let swarm =
            rig.swarm(Effect::new(4_000).with(Rate(3_600.0)).with(Launch::velocity(Vec3::X)));
        let emitter = rig.spawn(Emitter::new(swarm));
        // At two turns a second, there is a birth for each fifth of a degree.
        rig.run(0.6, 30, |rig, time| {
            rig.insert(emitter, Transform::from_rotation(Quat::from_rotation_z(2.0 * TAU * time)));
        });
        let mut angles: Vec<_> = rig
            .particles(swarm)
            .iter()
            .map(|one| one.velocity.xy().to_angle().to_degrees())
            .collect();
        angles.sort_by(f32::total_cmp);
        let gap = angles.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f32::max);
        assert!(gap < 0.21, "a gap of {gap} degrees");
    });
}

#[test]
fn a_particle_still_ages_after_two_days() {
    on_both_backends(|rig| {
        let swarm = rig.swarm_of(Effect::new(1).with(Substeps(4)), &[Point::new(Vec3::ZERO)]);
        rig.clock().set_timestep(48.0 * 3_600.0).unwrap();
        rig.step(1);
        rig.clock().set_timestep(1.0 / 60.0).unwrap();
        let before = rig.particles(swarm)[0].age;
        rig.step(30);
        assert!((rig.particles(swarm)[0].age - before - 0.5).abs() < 0.02);
    });
}

#[test]
fn prewarming_many_quick_pulses_takes_bounded_work() {
    let mut rig = Rig::new(Device::NoRenderer);
    let effect = Effect::new(1_000).with(Cycle::looping(0.001)).with(Prewarm(600.0));
    let swarm = rig.swarm((0..64).fold(effect, |effect, _| effect.with(Pulse::of(1))));
    (0..200).for_each(|_| _ = rig.spawn(Emitter::new(swarm)));
    rig.step(1);
    assert_eq!(rig.stats(swarm).alive, 1_000);
}

#[test]
fn a_stream_makes_as_much_as_it_ran_for_between_steps() {
    let mut rig = Rig::new(Device::NoRenderer);
    for (fps, on, off) in [(240, 1, 3), (240, 2, 5), (144, 3, 1), (50, 1, 1)] {
        let [switched, spawned] =
            [(); 2].map(|()| rig.swarm(Effect::new(20_000).with(Rate(24_000.0))));
        let (tap, mut jet, mut frame) = (rig.spawn(Emitter::new(switched)), None, 0);
        rig.run((10 * (on + off)) as f32 / fps as f32, fps, |rig, _| {
            let is_on = frame % (on + off) < on;
            rig.get_mut::<Emitter>(tap).active = is_on;
            jet.take_if(|_| !is_on).inspect(|&jet| _ = rig.world().despawn(jet));
            jet = jet.or_else(|| is_on.then(|| rig.spawn(Emitter::new(spawned))));
            frame += 1;
        });
        let due = 24_000.0 * (10 * on) as f32 / fps as f32;
        for swarm in [switched, spawned] {
            let born = rig.stats(swarm).spawned as f32;
            assert!(born <= due + 1.0 && born > 0.98 * due, "{born} of {due} at {fps} fps");
        }
    }
}

#[test]
fn shots_in_fixed_update_are_all_fired_however_many_ticks_a_frame_has() {
    #[derive(Component)]
    struct Gun;
    for (fps, speed) in [(144, 1.0), (10, 1.0), (32, 16.0)] {
        let mut rig = Rig::new(Device::NoRenderer);
        let [pooled, spawned] = [(); 2].map(|()| rig.swarm(Effect::new(100).with(Pulse::of(1))));
        rig.spawn((Gun, Emitter::new(pooled)));
        rig.step(1);
        let fire = move |mut commands: Commands,
                         mut gun: Single<&mut Emitter, With<Gun>>,
                         mut ticks: Local<u32>,
                         mut flash: Local<Option<Entity>>| {
            *ticks += 1;
            flash.take().inspect(|&flash| commands.entity(flash).despawn());
            if *ticks <= 60 && ticks.is_multiple_of(2) {
                gun.restart();
                *flash = Some(commands.spawn(Emitter::new(spawned)).id());
            }
        };
        rig.app.add_systems(FixedUpdate, fire);
        rig.set_game_speed(speed);
        rig.run(1.5 / speed, fps, |_, _| {});
        assert_eq!(
            [pooled, spawned].map(|swarm| rig.stats(swarm).spawned),
            [31, 30],
            "at {fps} fps"
        );
    }
}

#[test]
fn a_curve_that_is_driven_in_fixed_update_is_kept_in_fast_forward() {
    let mut rig = Rig::new(Device::NoRenderer);
    let swarm = rig.swarm(Effect::new(1_000).with(RateOverDistance(20.0)));
    rig.spawn((Emitter::new(swarm), Transform::from_xyz(1.0, 0.0, 0.0)));
    rig.step(1);
    let circle = |time: Res<Time>, mut own: Single<&mut Transform, With<Emitter>>| {
        own.translate_around(Vec3::ZERO, Quat::from_rotation_z(2.0 * TAU * time.delta_secs()));
    };
    rig.app.add_systems(FixedUpdate, circle);
    rig.set_game_speed(16.0);
    rig.run(0.1, 30, |_, _| {});
    let particles = rig.particles(swarm);
    assert!(
        (particles.len() as f32 / (20.0 * 3.2 * TAU) - 1.0).abs() < 0.03,
        "{}",
        particles.len()
    );
    assert!(particles.iter().all(|one| one.position.length() > 0.98));
}

#[test]
fn shots_keep_pace_with_a_moving_gun_at_any_frame_rate() {
    let mut rig = Rig::new(Device::NoRenderer);
    for fps in [60, 30, 10] {
        let swarm = rig.swarm(
            Effect::new(100).with(Pulse::of(1)).with(Launch::velocity(Vec3::ZERO).inherit(1.0)),
        );
        let gun = rig.spawn(Emitter::new(swarm));
        rig.run(0.2, fps, |rig, time| {
            rig.get_mut::<Transform>(gun).translation.x = 20.0 * (time - 0.2)
        });
        rig.get_mut::<Swarm>(swarm).clear();
        rig.run(0.3, fps, |rig, time| {
            rig.get_mut::<Transform>(gun).translation.x = 20.0 * time;
            rig.get_mut::<Emitter>(gun).restart();
            rig.world()
                .trigger(Burst::new(swarm, 1).at(Vec3::X * 20.0 * time).moving(Vec3::X * 20.0));
        });
        let particles = rig.particles(swarm);
        assert_eq!(particles.len() as u32, 2 * 3 * fps / 10);
        assert!(particles.iter().all(|one| (one.position.x - 6.0).abs() < 1e-3), "{particles:?}");
    }
}

#[test]
fn a_shot_that_hits_at_once_is_seen_and_so_is_its_flash() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        rig.spawn((
            ParticleCollider::from(InfinitePlane3d::new(Vec3::NEG_X)),
            Transform::from_xyz(3.0, 0.0, 0.0),
        ));
        let flash = squares(rig, 1.0).with(Lifetime::seconds(0.03));
        let flash = SubEmitter::on_collision(rig.effect(flash), 1);
        let shot = squares(rig, 1.0).with(Launch::velocity(Vec3::X * 100.0)).with(Collision::die());
        let swarm = rig.swarm(shot.with(flash));
        rig.picture(camera);
        rig.set_frame_time(Duration::from_millis(100));
        rig.clock().resume();
        rig.world().trigger(Burst::new(swarm, 1));
        let shots = rig.film(camera, 3);
        let seen =
            shots.into_iter().map(Picture::new).map(|own| [0.0, 3.0].map(|x| own.at(x, 0.0).x));
        assert_eq!(seen.collect::<Vec<_>>(), [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]]);
    });
}
