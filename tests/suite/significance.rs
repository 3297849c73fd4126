//! `Sleep`, `ThinBeyond` and `MaxInstances` act on each emitter and burst.

use bevy::prelude::*;
use bevy_motes::{SwarmLoad, prelude::*};

use crate::{
    picture::{PIXELS, Picture, SIDE},
    rig::{Device, Rig, on_both_backends},
};

/// The ages of the particles near a place, oldest first.
fn ages_at(rig: &mut Rig, swarm: Entity, place: Vec3) -> Vec<f32> {
    rig.particles(swarm)
        .iter()
        .filter(|one| one.position.distance(place) < 1.0)
        .map(|one| one.age)
        .collect()
}

#[test]
fn an_unseen_emitter_sleeps_with_its_children_while_another_runs() {
    on_both_backends(|rig| {
        let camera = rig.camera(8.0, 16);
        let embers = rig.effect(Effect::new(1_000).with(Invisible));
        let fire = Effect::new(100).with(Rate(60.0)).with(Invisible).with(Sleep::UNSEEN);
        let fire = rig.effect(fire.with(SubEmitter::every(1.0 / 60.0, embers, 1)));
        let far = Vec3::X * 50.0;
        let [near, _] = [Vec3::ZERO, far].map(|place| rig.place(&fire, place));
        let swarm = rig.swarm_fed_by(near);
        let child = rig.get::<Children>(swarm)[0];
        rig.step(5);
        rig.frames(62);
        let before = [swarm, child].map(|swarm| ages_at(rig, swarm, far));
        rig.step(5);
        assert_eq!([swarm, child].map(|swarm| ages_at(rig, swarm, far)), before);
        assert_eq!((before[0].len(), ages_at(rig, swarm, Vec3::ZERO).len()), (5, 10));
        assert!(!before[1].is_empty() && !rig.get::<SwarmLoad>(swarm).is_asleep);

        rig.get_mut::<Transform>(camera).translation.x = far.x;
        rig.frames(2);
        rig.step(3);
        let after = ages_at(rig, swarm, far);
        assert!(
            after.len() == 8 && (after[0] - before[0][0] - 3.0 / 60.0).abs() < 1e-5,
            "{after:?}"
        );
    });
}

#[test]
fn a_sleeping_swarm_that_loses_its_emitters_is_freed() {
    on_both_backends(|rig| {
        rig.camera(8.0, 16);
        let smoke = Effect::new(100).with(Rate(60.0)).with(Lifetime::seconds(0.2));
        let smoke = rig.effect(smoke.with(Invisible).with(Sleep::UNSEEN));
        let chimney = rig.place(&smoke, Vec3::X * 500.0);
        let swarm = rig.swarm_fed_by(chimney);
        rig.step(65);
        assert!(rig.get::<SwarmLoad>(swarm).is_asleep && rig.stats(swarm).alive > 0);
        rig.world().despawn(chimney);
        rig.step(85);
        assert!(rig.world().get_entity(swarm).is_err());
        assert_eq!(rig.storage_bytes(), 0);
    });
}

#[test]
fn emission_falls_with_the_square_of_the_distance() {
    on_both_backends(|rig| {
        // It is at z = 100.
        rig.camera(8.0, 16);
        let effect =
            rig.effect(Effect::new(1_000).with(Rate(960.0)).with(Invisible).with(ThinBeyond(50.0)));
        let places = [75.0, 0.0, -100.0].map(|z| Vec3::Z * z);
        let [first, ..] = places.map(|place| rig.place(&effect, place));
        let swarm = rig.swarm_fed_by(first);
        rig.world().trigger(Burst::new(&effect, 900).at(Vec3::Z * -50.0));
        rig.step(10);
        assert_eq!(places.map(|place| ages_at(rig, swarm, place).len()), [160, 40, 10]);
        assert!(ages_at(rig, swarm, Vec3::Z * -50.0).len().abs_diff(100) <= 1);
    });
}

#[test]
fn the_least_significant_instances_are_dropped() {
    on_both_backends(|rig| {
        rig.camera(8.0, 16);
        let effect =
            rig.effect(Effect::new(100).with(Rate(60.0)).with(Invisible).with(MaxInstances(2)));
        // The third is the nearest, but out of view.
        let places = [Vec3::ZERO, Vec3::Z * -30.0, Vec3::new(20.0, 0.0, 90.0), Vec3::Z * 50.0];
        let [nearest, ..] = [0, 1, 2].map(|index| rig.place(&effect, places[index]));
        let swarm = rig.swarm_fed_by(nearest);
        let counts = |rig: &mut Rig| places.map(|place| ages_at(rig, swarm, place).len());
        rig.step(4);
        assert_eq!(counts(rig), [4, 4, 0, 0]);
        rig.world().trigger(Burst::new(&effect, 7).at(places[3]));
        rig.step(4);
        assert_eq!(counts(rig), [8, 0, 0, 7]);
        rig.world().trigger(Burst::new(&effect, 7).at(places[1]));
        rig.step(1);
        assert_eq!(counts(rig), [9, 0, 0, 7]);
    });
}

#[test]
fn an_emitter_whose_transform_is_not_a_number_harms_no_other() {
    on_both_backends(|rig| {
        rig.camera(8.0, 16);
        let effect = Effect::new(100).with(Rate(60.0)).with(Shape::sphere(0.1)).with(Sleep::UNSEEN);
        let effect = rig.effect(effect);
        let sound = rig.place(&effect, Vec3::X * 2.0);
        for broken in [f32::NAN, f32::INFINITY, f32::MAX].map(Vec3::splat) {
            rig.spawn((Emitter::new(&effect), Transform::from_scale(broken)));
            rig.place(&effect, broken);
        }
        let swarm = rig.swarm_fed_by(sound);
        rig.step(5);
        assert_eq!(ages_at(rig, swarm, Vec3::X * 2.0).len(), 5);
    });
}

#[test]
fn thinned_pulses_keep_their_first_particle_and_their_share() {
    on_both_backends(|rig| {
        rig.camera(8.0, 16);
        let rockets = Effect::new(100).with(Pulse::of(1)).with(Cycle::looping(1.0 / 60.0));
        let rockets = rig.effect(rockets.with(Invisible).with(ThinBeyond(50.0)));
        let emitter = rig.place(&rockets, Vec3::ZERO);
        let swarm = rig.swarm_fed_by(emitter);
        rig.step(1);
        assert_eq!(rig.stats(swarm).alive, 1);
        rig.step(38);
        assert_eq!(rig.stats(swarm).alive, 10);
    });
}

#[test]
fn only_what_makes_particles_counts_and_the_newest_wins() {
    on_both_backends(|rig| {
        let effect = Effect::new(100).with(Rate(60.0)).with(Invisible).with(MaxInstances(1));
        let effect = rig.effect(effect);
        rig.world().trigger(Burst::new(&effect, 50));
        rig.settle_all();
        let shown = rig.place(&effect, Vec3::ZERO);
        rig.spawn((Emitter::new(&effect), Visibility::Hidden));
        rig.spawn(Emitter::new(&effect).with_rate(0.0));
        let swarm = rig.swarm_fed_by(shown);
        rig.step(10);
        assert_eq!(rig.stats(swarm).alive, 10);
        rig.world().trigger(Burst::new(&effect, 3));
        rig.step(2);
        assert_eq!(rig.stats(swarm).alive, 3);
    });
}

#[test]
fn sleepers_do_not_keep_a_full_swarm_from_an_emitter_in_view() {
    on_both_backends(|rig| {
        rig.camera(8.0, 16);
        let smoke = Effect::new(30).with(Rate(600.0)).with(Lifetime::between(0.05, 0.15));
        let swarm = rig.swarm(smoke.with(Invisible).with(Sleep::UNSEEN));
        rig.spawn((Emitter::new(swarm), Transform::from_xyz(500.0, 0.0, 0.0)));
        rig.step(70);
        assert!(rig.get::<SwarmLoad>(swarm).is_asleep);
        rig.spawn(Emitter::new(swarm));
        rig.step(20);
        let seen = ages_at(rig, swarm, Vec3::ZERO).len();
        assert!((10..=20).contains(&seen), "{seen}");
    });
}

#[test]
fn an_unseen_emitter_that_has_finished_starts_again_awake() {
    on_both_backends(|rig| {
        rig.camera(8.0, 16);
        let flash = Effect::new(10).with(Pulse::of(5)).with(Lifetime::seconds(0.05));
        let flash = rig.effect(flash.with(Invisible).with(Sleep::UNSEEN));
        let emitter = rig.place(&flash, Vec3::X * 500.0);
        let swarm = rig.swarm_fed_by(emitter);
        for _ in 0..80 {
            // This keeps it from being dormant.
            rig.get_mut::<Swarm>(swarm).set_changed();
            rig.step(1);
        }
        rig.get_mut::<Emitter>(emitter).restart();
        rig.step(1);
        let stats = rig.stats(swarm);
        assert_eq!((stats.spawned, stats.step), (10, 81));
    });
}

#[test]
fn frames_spent_waiting_to_start_do_not_count_towards_sleep() {
    on_both_backends(|rig| {
        rig.camera(SIDE, PIXELS);
        let (late, gate) = rig.late_effect(Effect::new(1));
        let effect = Effect::new(1).with(Pulse::of(1)).with(Sleep::beyond(1.0));
        let effect = rig.effect(effect.with(SubEmitter::on_death(late, 1)));
        let emitter = rig.place(&effect, Vec3::ZERO);
        rig.frames(70);
        let swarm = rig.get::<FeedsSwarm>(emitter).swarm();
        assert_eq!(*rig.get::<SwarmStatus>(swarm), SwarmStatus::Waiting);

        drop(gate);
        rig.settle_all();
        rig.step(30);
        let ages = ages_at(rig, swarm, Vec3::ZERO);
        assert!(matches!(ages[..], [age] if (age - 0.5).abs() < 0.02), "{ages:?}");
    });
}

#[test]
fn a_sleeping_particle_keeps_its_trail_while_another_runs() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let comet =
            Effect::new(1).with(Pulse::of(1)).with(Launch::velocity(Vec3::X * 8.0)).with(Size(0.5));
        let comet =
            rig.effect(comet.with(Trail::new(0.25).segments(15)).with(Sleep::beyond(120.0)));
        let [near, _] = [Vec3::Y * 30.0, Vec3::Z * -50.0].map(|place| rig.place(&comet, place));
        rig.swarm_fed_by(near);
        rig.step(20);
        rig.frames(62);
        let before = Picture::of(rig, camera).extent();
        rig.step(20);
        assert_eq!(Picture::of(rig, camera).extent(), before);
        assert!(before.width() > 1.5, "{before:?}");
    });
}

#[test]
fn local_particles_sleep_while_they_are_hidden_with_their_emitter() {
    let mut rig = Rig::new(Device::Native);
    rig.camera(8.0, 16);
    let ages = [Space::Local, Space::World].map(|space| {
        let swarm = rig.swarm(Effect::new(100).with(Pulse::of(1)).with(space).with(Sleep::UNSEEN));
        let emitter = rig.spawn(Emitter::new(swarm));
        rig.step(2);
        rig.insert(emitter, Visibility::Hidden);
        rig.step(88);
        rig.particles(swarm)[0].age
    });
    assert!((1.0..1.1).contains(&ages[0]) && (ages[1] - 1.5).abs() < 1e-3, "{ages:?}");
}
