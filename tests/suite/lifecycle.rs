//! Births, deaths, ids and capacity.

use bevy::{camera::visibility::RenderLayers, ecs::system::RunSystemOnce, prelude::*};
use bevy_motes::prelude::*;
use fastrand::Rng;

use crate::{
    reference::uniform,
    rig::{Device, Rig, SHORT_ROW, everywhere, on_both_backends},
};

#[test]
fn a_full_swarm_drops_and_counts() {
    everywhere(|rig| {
        for capacity in [1, 63, 64, 65, 257, 4_096, 4_097, 8_193] {
            for (count, alive, dropped) in [
                (capacity - 1, capacity - 1, 0),
                (capacity, capacity, 0),
                (capacity + 1, capacity, 1),
            ] {
                let swarm = rig.swarm(Effect::new(capacity));
                rig.world().trigger(Burst::new(swarm, count));
                rig.step(1);
                let stats = rig.stats(swarm);
                assert_eq!(
                    (stats.alive, stats.spawned, stats.dropped),
                    (alive, alive.into(), dropped)
                );
                assert_eq!(rig.snapshot(swarm).len() as u32, alive);
                rig.world().despawn(swarm);
            }
        }
    });
}

/// A model keeps the serial, place and steps left of each particle, and the swarm must agree.
#[test]
fn random_bursts_match_a_model_of_births_and_deaths() {
    const LIFE: u32 = 5;
    everywhere(|rig| {
        let mut random = Rng::with_seed(1);
        for (capacity, tree) in
            [(100, false), (4_096, false), (30_000, false), (100, true), (30_000, true)]
        {
            let mut effect = Effect::new(capacity).with(Lifetime::seconds(LIFE as f32 / 60.0));
            if tree {
                effect.set(Octree::default());
            }
            let swarm = rig.swarm(effect);
            let (mut model, mut serial, mut dropped) = (Vec::new(), 0_u64, 0);
            for step in 1..=25 {
                let bursts: Vec<_> = (0..random.u32(0..4))
                    .map(|_| (random.u32(0..capacity / 2), Vec3::X * random.f32()))
                    .collect();
                bursts.iter().for_each(|&(count, position)| {
                    rig.world().trigger(Burst::new(swarm, count).at(position))
                });
                rig.step(1);
                let found = rig.particles(swarm);
                let asked: u32 = bursts.iter().map(|burst| burst.0).sum();
                let taken = asked.min(capacity - model.len() as u32);
                let mut next = serial;
                // Each burst gets its share of the room, rounded either way.
                for (count, position) in bursts {
                    let born = found
                        .iter()
                        .filter(|p| p.id.serial() >= serial && p.position == position)
                        .count() as u64;
                    assert!(
                        born.abs_diff(
                            u64::from(count) * u64::from(taken) / u64::from(asked.max(1))
                        ) <= 2,
                        "step {step}"
                    );
                    model.extend((next..next + born).map(|serial| (serial, position, LIFE)));
                    next += born;
                }
                assert_eq!(next - serial, u64::from(taken));
                serial += u64::from(asked);
                dropped += u64::from(asked - taken);
                model.retain_mut(|(_, _, left)| std::mem::replace(left, *left - 1) > 1);
                assert!(
                    found
                        .iter()
                        .map(|p| (p.id.serial(), p.position))
                        .eq(model.iter().map(|m| (m.0, m.1))),
                    "step {step}"
                );
                let stats = rig.get::<SwarmStats>(swarm);
                assert_eq!(
                    (stats.step, stats.alive as usize, stats.dropped),
                    (step, model.len(), dropped)
                );
                assert_eq!(stats.spawned, serial - dropped);
            }
            assert!(dropped > 0);
        }
    });
}

#[test]
fn scattered_deaths_leave_the_survivors_whole_and_in_order() {
    const COUNT: u32 = 100_000;
    everywhere(|rig| {
        let points: Vec<_> =
            (0..COUNT).map(|i| Point::new(Vec3::X * i as f32).with_velocity(Vec3::Y)).collect();
        let swarm =
            rig.swarm_of(Effect::new(COUNT).with(Lifetime::between(1e-3, 10.0 / 60.0)), &points);
        for step in 1..=10 {
            rig.step(1);
            let snapshot = rig.snapshot(swarm);
            assert!(
                (snapshot.len() as f32 / COUNT as f32 - (1.0 - step as f32 / 10.0)).abs() < 0.015
            );
            assert!(snapshot.iter().map(|p| p.id).is_sorted_by(|a, b| a < b));
            assert!(snapshot.iter().all(
                |p| p.position.x == p.id.serial() as f32 && (p.position.y - p.age).abs() < 1e-6
            ));
            let xs = || snapshot.iter().map(|p| p.position.x);
            let bounds =
                rig.get::<SwarmStats>(swarm).bounds.map(|bounds| (bounds.min.x, bounds.max.x));
            assert_eq!(bounds, xs().next().zip(xs().next_back()));
        }
    });
}

#[test]
fn ids_stay_distinct_when_their_low_word_wraps() {
    everywhere(|rig| {
        for effect in [Effect::new(4), Effect::new(4).with(Octree::default())] {
            let swarm = rig.swarm_of(effect, &[Point::new(Vec3::X)]);
            let immortal = rig.particles(swarm)[0];
            for wraps in 1..=3 {
                // These are dropped, and take up all the other serial numbers with the same low word.
                rig.world().trigger(Burst::new(swarm, u32::MAX).at(Vec3::NAN));
                rig.step(1);
                rig.world().trigger(Burst::new(swarm, 1).at(Vec3::NEG_X * wraps as f32));
                rig.step(1);
            }
            let particles = rig.particles(swarm);
            let found: Vec<_> = particles.iter().map(|p| (p.id.serial(), p.position.x)).collect();
            assert_eq!(found, [(0, 1.0), (1 << 32, -1.0), (2 << 32, -2.0), (3 << 32, -3.0)]);
            assert_eq!(particles[0].id, immortal.id);
            assert_eq!(rig.stats(swarm).dropped, 3 * u64::from(u32::MAX));
        }
    });
}

#[test]
fn many_bursts_in_one_frame_each_keep_their_place() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(10_000));
        (0..50).for_each(|x| rig.world().trigger(Burst::new(swarm, 20).at(Vec3::X * x as f32)));
        rig.step(1);
        let xs = rig.particles(swarm).into_iter().map(|particle| particle.position.x);
        assert!(xs.eq((0..1_000).map(|index| (index / 20) as f32)));
    });
}

#[test]
fn a_burst_waits_for_its_kernels() {
    on_both_backends(|rig| {
        rig.clock().resume();
        let effect = rig.effect(Effect::new(100).with(Lifetime::seconds(0.1)));
        rig.world().trigger(Burst::new(&effect, 100));
        let mut peak = 0;
        let stats = rig.until("the burst to end", |rig| {
            let stats = rig.world().query::<&SwarmStats>().single(rig.world()).ok()?.clone();
            peak = peak.max(stats.alive);
            (stats.died > 0).then_some(stats)
        });
        assert_eq!((peak, stats.spawned, stats.died, stats.step), (100, 100, 100, 6));
    });
}

#[test]
fn emitters_share_a_swarm_that_outlives_them_and_is_then_freed() {
    on_both_backends(|rig| {
        let effect = rig.effect(Effect::new(1_000).with(Rate(60.0)).with(Lifetime::seconds(2.0)));
        let emitters = [0, 0, 1].map(|layer| {
            rig.world().spawn((Emitter::new(&effect), RenderLayers::layer(layer))).id()
        });
        rig.frame();
        let [first, second, other] = emitters.map(|emitter| rig.get::<FeedsSwarm>(emitter).swarm());
        assert!(first == second && first != other);
        [first, other].into_iter().for_each(|swarm| _ = rig.settle(swarm));

        rig.step(10);
        rig.world().get_mut::<Emitter>(emitters[0]).unwrap().active = false;
        rig.step(10);
        emitters.into_iter().for_each(|emitter| _ = rig.world().despawn(emitter));
        rig.step(90);
        assert_eq!((rig.stats(first).alive, rig.stats(other).alive), (30, 20));
        rig.step(100);
        assert_eq!(rig.world().query::<&Swarm>().iter(rig.world()).count(), 0);
        assert_eq!(rig.storage_bytes(), 0);
    });
}

#[test]
fn a_changed_effect_reaches_its_swarm() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(1_000).with(Rate(60.0)));
        let effect = rig.get::<Swarm>(swarm).effect().clone();
        rig.world().spawn(Emitter::new(swarm));
        rig.step(60);
        rig.edit(&effect, |effect| effect.set(Rate(120.0)));
        rig.step(60);
        assert_eq!(rig.stats(swarm).alive, 180);

        let old = rig.particles(swarm)[0].id;
        rig.edit(&effect, |effect| *effect = Effect::new(500).with(Rate(60.0)));
        rig.step(5);
        let stats = rig.stats(swarm);
        assert_eq!((stats.step, stats.capacity, stats.alive), (125, 500, 5));
        assert_ne!(rig.particles(swarm)[0].id, old);
    });
}

#[test]
fn a_particle_that_overflows_is_removed_and_counted() {
    on_both_backends(|rig| {
        let points =
            [Point::new(Vec3::X * 9.99e17).with_velocity(Vec3::X * 9e17), Point::new(Vec3::Y)];
        let swarm = rig.swarm_of(Effect::new(2), &points);
        rig.step(2);
        let stats = rig.stats(swarm);
        assert_eq!((stats.alive, stats.died, stats.diverged), (1, 1, 1));
        assert_eq!(stats.bounds.unwrap().max, Vec3A::Y);
    });
}

#[test]
fn the_largest_swarm_under_default_limits_all_moves() {
    const COUNT: u32 = 1 << 22;
    let mut rig = Rig::new(Device::WebGpu);
    let swarm = rig.swarm(Effect::new(COUNT).with(Launch::velocity(Vec3::X * 60.0)));
    rig.world().trigger(Burst::new(swarm, COUNT));
    rig.step(2);
    let snapshot = rig.snapshot(swarm);
    assert!(
        snapshot.len() == COUNT as usize
            && snapshot.iter().all(|p| (p.position.x - 2.0).abs() < 1e-5)
    );
}

#[test]
fn one_more_than_a_dispatch_holds_all_move() {
    const COUNT: u32 = 256 * SHORT_ROW + 1;
    let mut rig = Rig::new(Device::ShortRows);
    let points =
        uniform(COUNT as usize, 1).into_iter().map(|point| point.with_velocity(Vec3::X * 6.0));
    let (points, plain) = (points.collect::<Vec<_>>(), Effect::new(COUNT));
    let effects = [
        plain.clone().with(MutualGravity::new(1e-12).softening(0.1)),
        plain.clone().with(MutualCollision::new(1e-5)).with(Substeps(1)),
        plain,
    ];
    for effect in effects {
        let swarm = rig.swarm_of(effect, &points);
        rig.step(2);
        let particles = rig.particles(swarm);
        assert_eq!(
            (particles.len(), rig.get::<SwarmBackend>(swarm).backend),
            (points.len(), Backend::Gpu)
        );
        for (particle, start) in particles.iter().zip(&points) {
            assert!(
                particle.position.distance(start.position + Vec3::X * 0.2) < 1e-5,
                "{particle:?}"
            );
        }
        rig.world().despawn(swarm);
    }
}

#[test]
fn a_swarm_says_when_it_is_ready() {
    let mut rig = Rig::new(Device::Native);
    rig.camera(4.0, 32);
    let are_ready = |rig: &mut Rig| {
        // A game can steer its emitters in the same system.
        let system = |swarms: Swarms, _: Query<&mut Emitter>| swarms.are_ready();
        rig.world().run_system_once(system).unwrap()
    };
    assert!(are_ready(&mut rig));
    let effect = rig.effect(Effect::new(100).with(Rate(60.0)));
    let emitter = rig.spawn(Emitter::new(&effect));
    assert!(!are_ready(&mut rig));
    rig.frame();
    let swarm = rig.get::<FeedsSwarm>(emitter).swarm();
    let changed =
        |rig: &mut Rig| rig.world().entity(swarm).get_ref::<SwarmStatus>().unwrap().last_changed();
    let at_first = changed(&mut rig);

    while !are_ready(&mut rig) {
        assert_eq!(changed(&mut rig), at_first);
        rig.frame();
    }
    assert_eq!(*rig.get::<SwarmStatus>(swarm), SwarmStatus::Running);
}

#[test]
fn shared_swarms_are_named_after_their_effects() {
    let mut rig = Rig::new(Device::NoRenderer);
    let path = rig.save("fx/smoke.motes.ron", "Effect()");
    let from_file = rig.world().resource::<AssetServer>().load::<Effect>(path);
    let effects = [from_file, rig.effect(Effect::new(1)), rig.effect(Effect::new(1))];
    let emitters = effects.map(|effect| rig.spawn(Emitter::new(effect)));
    rig.settle_all();
    let [file, one, other] =
        emitters.map(|emitter| rig.get::<Name>(rig.get::<FeedsSwarm>(emitter).swarm()).as_str());
    assert!(file == "smoke" && one != other, "{file}, {one}, {other}");
}
