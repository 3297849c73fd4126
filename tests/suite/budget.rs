//! Time budgets and sleep. The budgets here are far under or far over any step's time.

use std::time::Duration;

use bevy::prelude::*;
use bevy_motes::{SwarmLoad, prelude::*};

use crate::rig::{Device, Rig, on_both_backends};

#[test]
fn a_swarm_over_its_budget_thins_and_slows_yet_answers_exactly_and_recovers() {
    on_both_backends(|rig| {
        let mut effect = Effect::new(4_000).with(Rate(480.0)).with(Launch::velocity(Vec3::X));
        // Hundreds of trees would take a software adapter minutes.
        let has_tree = rig.device == Device::WebGl2;
        has_tree.then(|| effect.set(Octree::default()));
        let swarm = rig.swarm(effect.with(TimeBudget(Duration::from_nanos(1))));
        let (effect, near) =
            (rig.get::<Swarm>(swarm).effect().clone(), Probe::sphere(Vec3::ZERO, 1.003));
        rig.spawn(Emitter::new(swarm));
        let probe = has_tree.then(|| rig.spawn(SwarmProbe::new(swarm, near)));
        for (budget, expected) in
            [(Duration::from_nanos(1), (0.125, 8)), (Duration::from_secs(10), (1.0, 1))]
        {
            rig.edit(&effect, |effect| effect.set(TimeBudget(budget)));
            rig.until("the budget to take hold", |rig| {
                rig.step(1);
                let load = rig.get::<SwarmLoad>(swarm);
                ((load.emission, load.step_every) == expected).then_some(())
            });
            rig.step(8);
            let before = (rig.stats(swarm), rig.particles(swarm)[0]);
            rig.step(32);
            let (stats, particles) = (rig.stats(swarm), rig.particles(swarm));
            assert_eq!(stats.step - before.0.step, 32 / u64::from(expected.1));
            assert!(((stats.spawned - before.0.spawned) as f32 - 256.0 * expected.0).abs() <= 1.0);
            assert!((particles[0].position.x - before.1.position.x - 32.0 / 60.0).abs() < 1e-4);
            let inside = particles.iter().filter(|particle| particle.position.x <= 1.003).count();
            probe.inspect(|&probe| {
                assert_eq!(rig.get::<SwarmProbe>(probe).answer().unwrap().count() as usize, inside)
            });
            assert_eq!(rig.get::<SwarmLoad>(swarm).is_degraded(), expected.1 > 1);
        }
    });
}

#[test]
fn an_unseen_or_distant_swarm_sleeps_until_a_camera_comes() {
    on_both_backends(|rig| {
        let camera = rig.camera(8.0, 16);
        let cases = [
            (Sleep::UNSEEN, 0.0),
            (Sleep::UNSEEN, 50.0),
            (Sleep::beyond(105.0), 20.0),
            (Sleep::beyond(105.0), 50.0),
        ];
        let swarms = cases.map(|(sleep, x)| {
            let swarm = rig.swarm(Effect::new(500).with(Rate(60.0)).with(sleep));
            rig.spawn((Emitter::new(swarm), Transform::from_xyz(x, 0.0, 0.0)));
            swarm
        });
        for (x, expected) in
            [(0.0, [false, true, false, true]), (50.0, [true, false, false, false])]
        {
            rig.get_mut::<Transform>(camera).translation.x = x;
            rig.step(70);
            let before = swarms.map(|swarm| rig.stats(swarm).spawned);
            rig.step(10);
            for ((swarm, before), is_asleep) in swarms.into_iter().zip(before).zip(expected) {
                assert_eq!(
                    (rig.get::<SwarmLoad>(swarm).is_asleep, rig.stats(swarm).spawned - before),
                    (is_asleep, if is_asleep { 0 } else { 10 })
                );
            }
        }
    });
}

#[test]
fn balls_and_liquids_keep_their_short_steps_over_a_budget() {
    let mut rig = Rig::new(Device::NoRenderer);
    let strict = Effect::new(10).with(Rate(60.0)).with(TimeBudget(Duration::from_nanos(1)));
    let drops = rig.effect(Effect::new(10).with(Fluid::new(0.1)));
    let effects = [
        strict.clone().with(MutualCollision::new(0.1)),
        strict.with(SubEmitter::on_birth(drops, 1)),
    ];
    for effect in effects {
        let swarm = rig.swarm(effect);
        rig.spawn(Emitter::new(swarm));
        rig.step(150);
        let load = rig.get::<SwarmLoad>(swarm);
        assert_eq!((load.emission, load.step_every), (0.125, 1));
    }
}

#[test]
fn with_no_timers_slow_frames_degrade_a_swarm_and_it_recovers_at_30_frames_a_second() {
    let mut rig = Rig::new(Device::WebGpu);
    let swarm = rig.swarm(Effect::new(10).with(TimeBudget(Duration::from_millis(1))));
    rig.run(0.8, 20, |_, _| {});
    assert!(rig.get::<SwarmLoad>(swarm).is_degraded());
    rig.run(8.0, 30, |_, _| {});
    assert!(!rig.get::<SwarmLoad>(swarm).is_degraded());
}

#[test]
fn a_sleeping_swarm_wakes_to_finish_a_one_shot_and_to_obey() {
    let mut rig = Rig::new(Device::WebGl2);
    rig.camera(8.0, 16);
    let far = Transform::from_xyz(50.0, 0.0, 0.0);
    let swarm = rig.swarm(
        Effect::new(50).with(Pulse::of(10)).with(Lifetime::seconds(3.0)).with(Sleep::UNSEEN),
    );
    rig.spawn((Emitter::new(swarm), far));
    rig.step(70);
    assert!(rig.get::<SwarmLoad>(swarm).is_asleep);
    let victim = rig.particles(swarm)[0].id;
    rig.world().trigger(KillParticle::new(victim));
    rig.step(1);
    assert_eq!(rig.stats(swarm).alive, 9);

    rig.step(70);
    assert!(rig.get::<SwarmLoad>(swarm).is_asleep);
    let once = rig.spawn((Emitter::new(swarm).despawn_when_finished(), far));
    rig.step(200);
    assert!(rig.world().get_entity(once).is_err());
    assert_eq!(rig.stats(swarm).spawned, 20);
}
