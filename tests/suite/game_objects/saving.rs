//! Saves as values and as bytes, and restores. `conditions/replay.rs` puts every feature through them.

use bevy_motes::{RestoreError, ShiftOrigin, SwarmError};

use super::*;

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
        rig.world().trigger(Burst::new(played, 2).with_tag(4).with_attributes(unit));
        let points = SpawnPoints::new(played, [Vec3::Z].into_iter().collect());
        rig.world().trigger(points.with_tag(4).with_attributes([unit]));
        let stored = SwarmSave::from_bytes(include_bytes!("../../files/version-1.save")).unwrap();
        assert_eq!(stored.step(), 31);
        rig.world().trigger(Restore::new(loaded, stored));
        rig.settle_all();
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
fn what_is_done_before_a_restore_is_replaced_and_what_is_done_after_it_holds_even_if_it_waits() {
    let unit = |health| Unit { health, ..default() };
    on_both_backends(|rig| {
        for waits in [false, true] {
            let effect = units(rig, 50).with(Rate(60.0));
            let first = rig.swarm(effect.clone());
            place(rig, first, [0.0, 1.0, 2.0].map(|x| (Point::new(Vec3::X * x), unit(10))));
            let gun = Emitter::new(first).with_attributes(unit(40));
            let gun = rig.spawn((gun, Transform::from_xyz(0.0, 0.0, 9.0)));
            rig.step(1);
            let (ids, saved) = (rig.particles(first), save(rig, first));
            [gun, first].into_iter().for_each(|own| _ = rig.world().despawn(own));

            let (effect, gate) = rig.late_effect(effect);
            let (swarm, gate) = (rig.spawn(Swarm::new(effect)), waits.then_some(gate));
            (!waits).then(|| rig.settle_all());
            let world = rig.world();
            world.trigger(Burst::new(swarm, 7));
            world.trigger(Restore::new(swarm, saved));
            world.flush();
            world.trigger(
                ChangeAttributes::within(swarm, Volume::sphere(Vec3::X, 0.5)).add("health", -1),
            );
            world.trigger(ChangeAttributes::of(ids[2].id).add("health", -2));
            world.trigger(KillParticle::new(ids[0].id));
            world.trigger(Burst::new(swarm, 1).at(Vec3::X * 5.0).with_attributes(unit(20)));
            world.trigger(
                SpawnPoints::new(swarm, [Vec3::X * 6.0].into_iter().collect())
                    .with_attributes([unit(30)]),
            );
            world.trigger(ShiftOrigin::to(Vec3::Y * 100.0).with_entities());
            rig.frames(3);
            drop(gate);
            rig.settle_all();
            rig.frames(2);
            rig.step(2);
            let snapshot = rig.snapshot(swarm);
            let mut found: Vec<_> = snapshot
                .iter()
                .zip(snapshot.attributes::<Unit>().unwrap())
                .map(|(own, unit)| (unit.health, own.position + Vec3::Y * 100.0))
                .collect();
            found.sort_by_key(|(health, _)| *health);
            let of_gun = found.split_off(4);
            assert_eq!(
                found,
                [(8, 2.0), (9, 1.0), (20, 5.0), (30, 6.0)].map(|(health, x)| (health, Vec3::X * x)),
                "waits: {waits}"
            );
            assert_eq!(of_gun, vec![(40, Vec3::Z * 9.0); ids.len() - 3 + 2]);
            let emitters: Vec<_> =
                rig.world().query_filtered::<Entity, With<Emitter>>().iter(rig.world()).collect();
            emitters.into_iter().chain([swarm]).for_each(|own| _ = rig.world().despawn(own));
        }
    });
}

#[test]
fn a_clear_after_a_restore_that_waits_holds() {
    on_both_backends(|rig| {
        let first = rig.swarm(Effect::new(9));
        rig.world().trigger(Burst::new(first, 9));
        rig.step(1);
        let (saved, (effect, gate)) = (save(rig, first), rig.late_effect(Effect::new(9)));
        let swarm = rig.spawn(Swarm::new(effect));
        rig.world().trigger(Restore::new(swarm, saved));
        rig.frame();
        rig.get_mut::<Swarm>(swarm).clear();
        drop(gate);
        rig.settle_all();
        rig.frames(2);
        let stats = rig.stats(swarm);
        assert_eq!((stats.step, stats.alive), (1, 0));
    });
}

#[test]
fn points_that_have_yet_to_be_placed_are_saved() {
    on_both_backends(|rig| {
        let effect = units(rig, 9);
        let [swarm, copy] = [(); 2].map(|()| rig.swarm(effect.clone()));
        let (unit, point) =
            (Unit { health: 3, ..default() }, Point::new(Vec3::X).with_velocity(Vec3::Y));
        let (asset, file) = (
            rig.add::<PointCloud>(PointCloud::from_iter([Vec3::Y])),
            rig.save("late.xyz", "0 0 1"),
        );
        let file = rig.world().resource::<AssetServer>().load(file);
        rig.world().trigger(
            SpawnPoints::new(swarm, [point].into_iter().collect())
                .with_attributes([unit])
                .with_tag(5),
        );
        [asset, file]
            .into_iter()
            .for_each(|own| rig.world().trigger(SpawnPoints::from_asset(swarm, own)));
        let bytes = save(rig, swarm).to_bytes();
        rig.world().trigger(Restore::new(copy, SwarmSave::from_bytes(&bytes).unwrap()));
        rig.settle_all();
        let [expected, found] = [swarm, copy].map(|own| state_of(&rig.snapshot(own)));
        assert_eq!((found.len(), attributes_of::<Unit>(rig, copy)[0]), (3, unit));
        assert_eq!(found, expected);
    });
}
