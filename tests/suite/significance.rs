//! `Sleep`, `ThinBeyond` and `MaxInstances` act on each emitter and burst.

use bevy::prelude::*;
use bevy_motes::{SwarmLoad, prelude::*};

use crate::rig::{Rig, on_both_backends};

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
