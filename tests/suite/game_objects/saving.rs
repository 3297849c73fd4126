//! Saves as values and as bytes, and what a rewind does to events and emitters. `conditions/replay.rs` puts every feature through both.

use bevy_motes::{RestoreError, SwarmError, TakeStep};

use super::{steps::Game, *};

pub fn save(rig: &mut Rig, swarm: Entity) -> SwarmSave {
    #[derive(Resource)]
    struct Arrived(SwarmSave);
    let keep = |saved: On<SwarmSaved>, mut commands: Commands| {
        commands.insert_resource(Arrived(saved.save.clone()))
    };
    let observer = rig.world().add_observer(keep).id();
    rig.world().trigger(SaveSwarm::new(swarm));
    let Arrived(save) = rig.until("a save", |rig| rig.world().remove_resource());
    rig.world().despawn(observer);
    save
}

/// The effect that `tests/files/version-1.save` was saved from, and a swarm of it.
fn stored_swarm(rig: &mut Rig) -> Entity {
    let spark = rig.effect(Effect::new(50).with(Launch::along(Dir3::Y, 2.0)));
    let effect = units(rig, 50)
        .with(Rate(30.0))
        .with(Lifetime::seconds(0.4))
        .with(Launch::along(Dir3::X, 3.0));
    let swarm = rig.swarm(effect.with(Trail::new(0.1)).with(SubEmitter::on_death(spark, 1)));
    rig.settle_all();
    swarm
}

#[test]
fn a_save_of_version_1_opens_whole_and_goes_on_as_its_game_did() {
    let unit = Unit { health: 7, heat: 0.5, home: Vec2::ONE, ammo: 9 };
    on_both_backends(|rig| {
        let [played, loaded] = [(); 2].map(|()| stored_swarm(rig));
        let emitter = Emitter::new(played).with_tag(4).with_attributes(unit);
        rig.spawn((emitter, Name::new("tower"), Transform::from_xyz(1.0, 2.0, 3.0)));
        rig.step(31);
        let stored = SwarmSave::from_bytes(include_bytes!("../../files/version-1.save")).unwrap();
        assert_eq!(stored.step(), 31);
        rig.world().trigger(Restore::new(loaded, stored));
        rig.step(5);
        let mut emitters = rig.world().query::<(Entity, &Name, &FeedsSwarm)>();
        let (tower, name, _) =
            emitters.iter(rig.world()).find(|(.., feeds)| feeds.swarm() == loaded).unwrap();
        assert_eq!(name.as_str(), "tower");
        let sparks = [played, loaded].map(|swarm| rig.get::<Children>(swarm)[0]);
        for pair in [[played, loaded], sparks] {
            let [expected, found] = pair.map(|swarm| rig.particles(swarm));
            assert!(found.len() == expected.len() && found.len() > 3);
            for (found, expected) in found.iter().zip(expected) {
                assert_eq!((found.id.serial(), found.tag), (expected.id.serial(), 4));
                assert!(
                    found.position.distance(expected.position) + (found.age - expected.age).abs()
                        < 1e-4
                );
            }
        }
        assert!(attributes_of::<Unit>(rig, loaded).iter().all(|own| *own == unit));
        assert_eq!(rig.snapshot(loaded).data(0).unwrap().emitter, Some(tower));
    });
}

#[test]
fn damaged_bytes_and_saves_of_other_effects_are_errors_that_change_nothing() {
    on_both_backends(|rig| {
        let swarm = stored_swarm(rig);
        rig.world().trigger(Burst::new(swarm, 20));
        rig.step(3);
        let saved = save(rig, swarm);
        let (bytes, mut random) = (saved.to_bytes(), fastrand::Rng::with_seed(1));
        let through_serde: SwarmSave = ron::from_str(&ron::to_string(&saved).unwrap()).unwrap();
        assert_eq!(through_serde.to_bytes(), bytes);
        let error = |bytes: &[u8]| SwarmSave::from_bytes(bytes).unwrap_err();
        assert_eq!(error(b"(version: 1)"), RestoreError::NotASave);
        assert_eq!(error(&[&bytes[..8], &[2], &bytes[9..]].concat()), RestoreError::Version(2));
        for _ in 0..200 {
            let (at, mut changed) = (random.usize(12..bytes.len()), bytes.clone());
            changed[at] ^= 1 << random.u8(..8);
            assert_eq!(
                [error(&changed), error(&bytes[..at])],
                [RestoreError::Damaged, RestoreError::Damaged]
            );
        }

        for other in [Effect::new(50), units(rig, 50), Effect::new(50).with(fighters(rig))] {
            let other = rig.swarm(other.with(Rate(60.0)));
            rig.spawn(Emitter::new(other));
            rig.step(2);
            let before = state_of(&rig.snapshot(other));
            rig.world().trigger(Restore::new(other, saved.clone()));
            assert_eq!((state_of(&rig.snapshot(other)), rig.stats(other).step), (before, 2));
            assert!(matches!(
                &rig.take_faults()[..],
                [SwarmError::Restore(RestoreError::Mismatch(_))]
            ));
        }
    });
}

#[test]
fn a_save_restores_into_a_shared_swarm_that_has_yet_to_start_with_the_same_ids() {
    on_both_backends(|rig| {
        let effect = rig.effect(Effect::new(40).with(Launch::any_direction(1.0)));
        let the_swarm = |rig: &mut Rig| {
            rig.settle_all();
            rig.world().query_filtered::<Entity, With<Swarm>>().single(rig.world()).unwrap()
        };
        (0..75).for_each(|_| rig.world().trigger(Burst::new(&effect, 40)));
        rig.frame();
        let first = the_swarm(rig);
        rig.step(2);
        let saved = save(rig, first);
        rig.step(2);
        let expected = rig.particles(first);
        rig.world().despawn(first);
        let restored = rig.record::<SwarmRestored>();
        rig.world().trigger(Restore::new(&effect, saved));
        rig.frame();
        let second = the_swarm(rig);
        rig.step(2);
        assert_eq!((expected.len(), restored()[0].step), (3_000, 2));
        assert!(rig.particles(second) == expected);
    });
}

#[test]
fn a_game_that_keeps_going_back_ends_as_one_that_does_not() {
    on_both_backends(|rig| {
        rig.app.add_systems(MotesStep, Game::play);
        // The game edits the effect in every step, which must cost a swarm with children none of its kept steps.
        let debris = rig.effect(Effect::new(200));
        let effect = units(rig, 200).with(SubEmitter::on_death(debris, 1));
        let [plain, rewound] = [0, 9].map(|most| {
            let (game, mut random) =
                (Game::start(rig, effect.clone()), fastrand::Rng::with_seed(2));
            rig.insert(game.swarm, KeepSteps::new(9));
            rig.frame();
            for step in 1..=36 {
                rig.step(1);
                let back = random.u32(..=most).min(step);
                if most > 0 && step % 3 == 0 {
                    rig.world().trigger(Rewind::by(back));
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
        assert_eq!(rewound, plain);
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
