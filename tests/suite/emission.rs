//! When emitters make particles, how they carry them, and how they end.

use std::f32::consts::FRAC_PI_2;

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::rig::{BACKENDS, Rig, everywhere, on_both_backends};

/// The emitters that have finished, in order.
fn finishes(rig: &mut Rig) -> impl Fn() -> Vec<Entity> + use<> {
    let events = rig.record::<EmitterFinished>();
    move || events().iter().map(|event| event.entity).collect()
}

#[test]
fn a_first_shot_waits_for_its_kernels_and_then_finishes_once() {
    on_both_backends(|rig| {
        let finished = finishes(rig);
        rig.clock().resume();
        // It does not load, nor do its kernels start to compile, for 30 frames.
        let (effect, gate) = rig.late_effect(
            Effect::new(100).with(Pulse::of(100)).with(Lifetime::seconds(0.1)).with(Drag(0.0..1.0)),
        );
        let emitter = rig.spawn(Emitter::new(effect));
        rig.frames(30);
        drop(gate);
        let mut peak = 0;
        let stats = rig.until("the emitter to finish", |rig| {
            let stats = rig.world().query::<&SwarmStats>().single(rig.world()).ok()?.clone();
            peak = peak.max(stats.alive);
            (!finished().is_empty()).then_some(stats)
        });
        rig.frames(20);
        assert_eq!((peak, stats.spawned, stats.alive, finished()), (100, 100, 0, vec![emitter]));
    });
}

#[test]
fn each_emitter_finishes_when_its_own_last_particle_dies() {
    on_both_backends(|rig| {
        let finished = finishes(rig);
        let swarm = rig.swarm(
            Effect::new(500).with(Rate(60.0)).with(Cycle::once(0.25)).with(Lifetime::seconds(0.25)),
        );
        let first = rig.spawn(Emitter::new(swarm));
        rig.step(10);
        let second = rig.spawn(Emitter::new(swarm).despawn_when_finished());
        rig.step(19);
        rig.frames(5);
        assert_eq!(finished(), []);
        rig.step(1);
        rig.frames(5);
        assert_eq!(finished(), [first]);
        rig.get_mut::<Emitter>(first).restart();
        rig.step(40);
        assert_eq!((finished(), rig.stats(swarm).spawned), (vec![first, second, first], 45));
        assert!(rig.world().get_entity(second).is_err());
    });
}

#[test]
fn bursts_from_any_schedule_and_a_late_shown_emitter_are_in_place() {
    for device in BACKENDS {
        #[derive(Resource)]
        struct Shot(Handle<Effect>);
        fn fire(mut commands: Commands, shot: Res<Shot>) {
            commands.trigger(Burst::new(&shot.0, 10).at(Vec3::X * 7.0));
        }
        let mut rig = Rig::with(device, |app| {
            let effect = app
                .world_mut()
                .resource_mut::<Assets<Effect>>()
                .add(Effect::new(100).with(Pulse::of(10)));
            app.world_mut().spawn((
                Transform::from_xyz(7.0, 0.0, 0.0),
                Visibility::Hidden,
                children![Emitter::new(&effect)],
            ));
            app.insert_resource(Shot(effect))
                .add_systems(Startup, fire)
                .add_systems(FixedUpdate, fire.run_if(run_once))
                .add_systems(Update, fire.run_if(run_once))
                .add_systems(PostUpdate, fire.run_if(run_once))
                .add_systems(Last, fire.run_if(run_once));
        });
        rig.settle_all();
        let swarm =
            rig.world().query_filtered::<Entity, With<Swarm>>().single(rig.world()).unwrap();
        rig.step(5);
        assert_eq!(rig.stats(swarm).alive, 50);
        rig.world()
            .query::<&mut Visibility>()
            .iter_mut(rig.world())
            .for_each(|mut visibility| *visibility = Visibility::Inherited);
        rig.step(5);
        let particles = rig.particles(swarm);
        assert!(
            particles.len() == 60
                && particles.iter().all(|particle| particle.position == Vec3::X * 7.0)
        );
    }
}

#[test]
fn recycling_keeps_the_newest_with_or_without_an_octree() {
    everywhere(|rig| {
        for (capacity, has_tree) in [(100, false), (100, true), (10_000, false), (10_000, true)] {
            let mut effect =
                Effect::new(capacity).with(WhenFull::Recycle).with(Launch::any_direction(5.0));
            if has_tree {
                effect.set(Octree::default());
            }
            let (swarm, mut born) = (rig.swarm(effect), 0);
            for count in [capacity, 30, 1, 0, capacity - 1, capacity / 2, capacity] {
                rig.world().trigger(Burst::new(swarm, count));
                rig.step(1);
                born += u64::from(count);
                let serials = rig.particles(swarm).into_iter().map(|particle| particle.id.serial());
                assert!(
                    serials.eq(born - u64::from(capacity)..born),
                    "after {count} into {capacity}"
                );
            }
            let stats = rig.stats(swarm);
            assert_eq!((stats.spawned, stats.dropped), (born, 0));
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn recycling_takes_the_places_of_the_dead_first() {
    everywhere(|rig| {
        let effect = |capacity| Effect::new(capacity).with(Lifetime::between(0.02, 0.4));
        let [roomy, tight] =
            [rig.swarm(effect(20_000)), rig.swarm(effect(6_000).with(WhenFull::Recycle))];
        let mut expected: Vec<u64> = Vec::new();
        for step in 0..20 {
            [roomy, tight]
                .into_iter()
                .for_each(|swarm| rig.world().trigger(Burst::new(swarm, 900)));
            rig.step(1);
            let serials = |rig: &mut Rig, swarm| {
                rig.particles(swarm).iter().map(|particle| particle.id.serial()).collect::<Vec<_>>()
            };
            let living = serials(rig, roomy);
            expected.drain(..(expected.len() + 900).saturating_sub(6_000));
            expected.extend(900 * step..900 * (step + 1));
            expected.retain(|serial| living.binary_search(serial).is_ok());
            assert!(serials(rig, tight) == expected, "in step {step}");
        }
    });
}

#[test]
fn clearing_empties_a_swarm_that_then_goes_on() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(
            Effect::new(10_000)
                .with(Rate(6_000.0))
                .with(Lifetime::between(0.01, 1.0))
                .with(Octree::default())
                .with(Trail::new(0.1)),
        );
        rig.spawn(Emitter::new(swarm));
        rig.step(20);
        rig.get_mut::<Swarm>(swarm).clear();
        let stats = rig.stats(swarm);
        assert_eq!((stats.alive, stats.died, stats.bounds), (0, 2_000, None));
        rig.step(1);
        assert!(
            rig.particles(swarm).iter().all(|particle| particle.id.serial() >= 2_000)
                && rig.stats(swarm).alive > 95
        );
    });
}

#[test]
fn distance_spaces_particles_and_a_teleport_leaves_none_on_the_way() {
    for device in BACKENDS {
        for (effect, fps) in [
            (Effect::new(2_000).with(RateOverDistance(10.0)), 144),
            (Effect::new(2_000).with(Rate(600.0)), 30),
        ] {
            let mut rig = Rig::new(device);
            let swarm = rig.swarm(effect);
            let emitter = rig.spawn((
                Transform::default(),
                Visibility::default(),
                children![Emitter::new(swarm)],
            ));
            rig.frame();
            rig.run(1.0, fps, |rig, time| {
                rig.insert(emitter, Transform::from_xyz(60.0 * time, 0.0, 0.0))
            });
            rig.insert(emitter, (Transform::from_xyz(1_000.0, 0.0, 0.0), Teleported));
            rig.run(0.5, fps, |_, _| {});
            let (near, far): (Vec<_>, Vec<_>) = rig
                .particles(swarm)
                .into_iter()
                .map(|particle| particle.position.x)
                .partition(|&x| x < 60.01);
            assert!(
                near.len().abs_diff(600) <= 1
                    && near.windows(2).all(|pair| (pair[1] - pair[0] - 0.1).abs() < 1e-3)
            );
            assert!(
                far.iter().all(|&x| x == 1_000.0)
                    && !rig.world().entity(emitter).contains::<Teleported>()
            );
        }
    }
}

#[test]
fn inherited_velocity_has_no_spike_from_the_first_frame() {
    for device in BACKENDS {
        for fps in [30, 60, 144] {
            let mut rig = Rig::new(device);
            let swarm = rig.swarm(
                Effect::new(500)
                    .with(Rate(120.0))
                    .with(Launch::velocity(Vec3::Y * 2.0).inherit(0.5)),
            );
            let mut emitter = None;
            rig.run(1.0, fps, |rig, time| {
                let emitter = *emitter.get_or_insert_with(|| rig.spawn(Emitter::new(swarm)));
                rig.insert(emitter, Transform::from_xyz(500.0 + 10.0 * time, 0.0, 0.0));
            });
            rig.world().trigger(Burst::new(swarm, 1).moving(Vec3::X * 10.0));
            rig.world().despawn(emitter.unwrap());
            rig.step(1);
            let particles = rig.particles(swarm);
            assert!(particles.len() > 110);
            assert_eq!(
                particles
                    .iter()
                    .find(|particle| particle.velocity.distance(Vec3::new(5.0, 2.0, 0.0)) > 0.01),
                None
            );
        }
    }
}

#[test]
fn rate_and_speed_change_for_one_emitter_at_run_time() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(500).with(Rate(60.0)).with(Launch::velocity(Vec3::X)));
        let [_, changed] = [(); 2].map(|()| rig.spawn(Emitter::new(swarm)));
        rig.step(10);
        let mut emitter = rig.get_mut::<Emitter>(changed);
        (emitter.rate, emitter.speed) = (3.0, 2.0);
        rig.step(10);
        let particles = rig.particles(swarm);
        assert_eq!(
            [1.0, 2.0].map(|speed| particles
                .iter()
                .filter(|particle| particle.velocity == Vec3::X * speed)
                .count()),
            [30, 30]
        );
    });
}

#[test]
fn a_prewarmed_emitter_is_where_a_running_one_would_be() {
    on_both_backends(|rig| {
        rig.spawn((
            ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)),
            Transform::from_xyz(0.0, -1.0, 0.0),
        ));
        let plain = Effect::new(500)
            .with(Rate(50.0))
            .with(Lifetime::seconds(1.51))
            .with(Launch::velocity(Vec3::ONE))
            .with(Gravity(Vec3::Y * -10.0))
            .with(Drag(0.5));
        for effect in [plain.clone(), plain.with(Collision::bounce(0.0))] {
            let swarms = [rig.swarm(effect.clone()), rig.swarm(effect.with(Prewarm(2.0)))];
            rig.spawn(Emitter::new(swarms[0]));
            rig.step(120);
            rig.spawn(Emitter::new(swarms[1]));
            rig.step(1);
            let [ran, warmed] = swarms.map(|swarm| rig.particles(swarm));
            assert_eq!((ran.len(), warmed.len()), (75, 75));
            for (ran, warmed) in ran.iter().zip(&warmed) {
                assert!(
                    ran.position.distance(warmed.position) < 0.01
                        && (ran.age - warmed.age).abs() < 1e-3,
                    "{ran:?} {warmed:?}"
                );
            }
            swarms.into_iter().for_each(|swarm| rig.get_mut::<Swarm>(swarm).paused = true);
        }
    });
}

#[test]
fn particles_in_local_space_follow_their_own_emitter() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(
            Effect::new(10)
                .with(Space::Local)
                .with(Pulse::of(1))
                .with(Launch::velocity(Vec3::X * 6.0)),
        );
        let [moved, _] = [(); 2].map(|()| rig.spawn(Emitter::new(swarm)));
        rig.step(10);
        rig.run(1.0 / 6.0, 144, |rig, time| {
            rig.insert(
                moved,
                Transform::from_xyz(0.0, 0.0, 30.0 * time)
                    .with_rotation(Quat::from_rotation_z(6.0 * time * FRAC_PI_2)),
            )
        });
        rig.world().despawn(moved);
        rig.step(10);
        let particles = rig.particles(swarm);
        assert!(
            particles[0].position.distance(Vec3::new(0.0, 3.0, 5.0)) < 0.01
                && particles[0].velocity.distance(Vec3::Y * 6.0) < 0.01,
            "{particles:?}"
        );
        assert!(particles[1].position.distance(Vec3::X * 3.0) < 1e-5);
    });
}

#[test]
fn an_emitter_plays_again_when_it_is_inserted_anew_or_its_pool_is_replaced() {
    on_both_backends(|rig| {
        let [first, second] =
            [5, 7].map(|count| rig.swarm(Effect::new(100).with(Pulse::of(count))));
        let entity = rig.spawn(());
        for swarm in [first, first, second] {
            rig.insert(entity, Emitter::new(swarm));
            rig.step(5);
        }
        assert_eq!([first, second].map(|swarm| rig.stats(swarm).alive), [10, 7]);
        let effect = rig.get::<Swarm>(second).effect().clone();
        rig.edit(&effect, |effect| effect.set(Attractor::new(5.0).at(Vec3::X)));
        rig.until("the force", |rig| {
            rig.step(1);
            rig.get::<SwarmStats>(second).bounds.filter(|bounds| bounds.min.x > 0.0)
        });
        assert_eq!((rig.stats(second).alive, rig.stats(second).diverged), (7, 0));
    });
}

#[test]
fn an_emitter_that_never_got_to_emit_is_still_despawned() {
    on_both_backends(|rig| {
        let effect = rig.effect(Effect::new(100).with(Rate(60.0)).with(SpeedLimit(1.0)));
        let gone = rig.swarm(Effect::new(100).with(Rate(60.0)));
        let [stopped, orphan] = [Emitter::new(effect), Emitter::new(gone)]
            .map(|emitter| rig.spawn(emitter.despawn_when_finished()));
        rig.frame();
        rig.get_mut::<Emitter>(stopped).active = false;
        rig.world().despawn(gone);
        rig.settle_all();
        rig.frames(2);
        assert!([stopped, orphan].iter().all(|&emitter| rig.world().get_entity(emitter).is_err()));
        assert_eq!(rig.take_faults(), [bevy_motes::SwarmError::NotASwarm]);
    });
}

#[test]
fn bursts_far_apart_in_time_differ() {
    on_both_backends(|rig| {
        let effect = rig
            .effect(Effect::new(1).with(Launch::any_direction(1.0)).with(Lifetime::seconds(0.05)));
        let [first, second] = [(); 2].map(|()| {
            rig.world().trigger(Burst::new(&effect, 1));
            rig.settle_all();
            rig.step(1);
            let swarm =
                rig.world().query_filtered::<Entity, With<Swarm>>().single(rig.world()).unwrap();
            let velocity = rig.particles(swarm)[0].velocity;
            rig.step(80);
            velocity
        });
        assert_ne!(first, second);
    });
}

#[test]
fn a_pulse_that_repeats_as_its_particles_die_leaves_no_step_empty() {
    on_both_backends(|rig| {
        for seconds in [0.1, 0.107] {
            let plain = Effect::new(2).with(Lifetime::seconds(seconds));
            let looping = plain.clone().with(Pulse::of(1)).with(Cycle::looping(seconds));
            for effect in [looping, plain.with(Pulse::of(1).repeated(9, seconds))] {
                let swarm = rig.swarm(effect);
                rig.spawn((Emitter::new(swarm), ChildOf(swarm)));
                for step in 1..=20 {
                    rig.step(1);
                    assert_eq!(
                        rig.stats(swarm).alive,
                        1,
                        "after step {step} with lives of {seconds}"
                    );
                }
                rig.world().despawn(swarm);
            }
        }
    });
}
