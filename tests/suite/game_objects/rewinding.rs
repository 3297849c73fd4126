//! What a rewind does to particles, events and emitters. `conditions/replay.rs` puts every feature through one.

use bevy_motes::{RestoreError, ShiftOrigin, SwarmError, TakeStep};

use super::{steps::Game, *};

#[test]
fn a_game_that_keeps_going_back_ends_as_one_that_does_not() {
    on_both_backends(|rig| {
        rig.app.add_systems(MotesStep, Game::play);
        // The game edits the effect in every step, which must cost a swarm with children none of its kept steps.
        let debris = rig.effect(Effect::new(200));
        let effect = units(rig, 200).with(SubEmitter::on_death(debris, 1));
        let [plain, rewound @ ..] = [0, 2, 9].map(|most| {
            let (game, mut random) =
                (Game::start(rig, effect.clone()), fastrand::Rng::with_seed(2));
            rig.insert(game.swarm, KeepSteps::new(9));
            rig.frame();
            for step in 1..=36 {
                rig.step(1);
                let back = random.u32(..=most).min(step);
                if most > 0 && step % 3 == 0 {
                    rig.world().trigger(Rewind::by(back));
                    rig.world().flush();
                    rig.world().resource_mut::<Game>().step -= back;
                    *rig.get_mut(game.car) =
                        Game::pose_after(if (20..24).contains(&(step - back)) {
                            19
                        } else {
                            step - back
                        });
                    (0..back).for_each(|_| TakeStep.apply(rig.world()));
                }
            }
            let (stats, floor) = (rig.stats(game.swarm), rig.get::<Children>(game.car)[0]);
            let outcome = (
                stats.spawned,
                stats.died,
                rig.get::<Hits>(floor).total(),
                state_of(&rig.snapshot(game.swarm)),
            );
            [game.swarm, game.car].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
            outcome
        });
        assert!(plain.1 > 10 && plain.2 > 10);
        rewound.into_iter().for_each(|own| assert_eq!(own, plain));
    });
}

#[test]
fn a_rewind_drops_events_on_their_way_and_later_emitters_and_refuses_to_go_too_far() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(99).with(Rate(60.0)).with(ReportBirths));
        let births = rig.record::<ParticleBorn>();
        rig.insert(swarm, KeepSteps::new(4));
        rig.world().trigger(Burst::new(swarm, 2));
        rig.step(6);
        assert_eq!(rig.get::<KeepSteps>(swarm).available(), 4);
        rig.world().trigger(Rewind::by(5));
        assert_eq!(rig.stats(swarm).step, 6);
        assert!(matches!(
            &rig.take_faults()[..],
            [SwarmError::Restore(RestoreError::TooFar { asked: 5, kept: 4, .. })]
        ));

        let later = rig.spawn(Emitter::new(swarm));
        (0..3).for_each(|_| TakeStep.apply(rig.world()));
        rig.world().trigger(Rewind::by(3));
        rig.step(2);
        let stats = rig.stats(swarm);
        assert_eq!((stats.step, stats.spawned, births().len()), (8, 2, 2));
        assert!(!rig.get::<Emitter>(later).active);
    });
}

#[test]
fn a_rewind_undoes_a_shift_of_the_origin_unless_that_has_moved_the_entities() {
    on_both_backends(|rig| {
        for moves_entities in [true, false] {
            let effect = Effect::new(99)
                .with(Rate(60.0))
                .with(Collision::stick())
                .with(Launch::along(Dir3::Y, 60.0));
            let swarm = rig.swarm(effect);
            rig.insert(swarm, KeepSteps::new(9));
            let gun = rig.spawn((Emitter::new(swarm), Transform::from_xyz(100.0, 0.0, 0.0)));
            let roof = rig.spawn((
                ParticleCollider::from(Cuboid::from_length(1.0)),
                Transform::from_xyz(100.0, 2.0, 0.0),
            ));
            let put_at = |rig: &mut Rig, x: f32| {
                [gun, roof].map(|own| rig.get_mut::<Transform>(own).translation.x = x)
            };
            rig.settle_all();
            rig.step(5);
            let shift = ShiftOrigin::to(Vec3::X * 100.0);
            rig.world().trigger(if moves_entities { shift.with_entities() } else { shift });
            rig.world().flush();
            put_at(rig, 0.0);
            rig.step(2);
            let x = if moves_entities { 0.0 } else { 100.0 };
            for back in [3, 5] {
                rig.world().trigger(Rewind::by(back));
                rig.world().flush();
                put_at(rig, x);
                rig.step(back);
                let particles = rig.particles(swarm);
                assert!(
                    particles.len() >= 7
                        && particles.iter().all(|own| own.position.x == x && own.position.y < 1.51),
                    "{particles:?}"
                );
            }
            [gun, roof, swarm].into_iter().for_each(|own| _ = rig.world().despawn(own));
        }
    });
}
